//! What wakes a workload controller.

use jiff::SignedDuration;

use super::selectors::Selectors;
use crate::api::{Change, Key, KindId, Object, Server};
use crate::cluster::actor::{Actor, Turn};
use crate::cluster::conditions::condition;
use crate::cluster::index::alters;
use crate::cluster::queue::Queue;
use crate::json::Json;

/// A controller looks at all the pods of an object at once. Up to this many it does so after each
/// change. Beyond, changes pile up for a time in proportion, as they do behind a real controller
/// at work, and the total effort stays linear.
const PROMPT_PODS_MAX: i64 = 50;
const LAG_MICROS_PER_POD: i64 = 500;
const LAG_MICROS_MAX: i64 = 2_000_000;

/// Brings the objects of one kind to what their specs ask for.
pub trait Controller: Default + Send {
    const NAME: &'static str;
    const KIND: KindId;
    /// The kinds whose objects it controls, and adopts by its selector.
    const OWNS: &'static [KindId] = &[];
    /// How long it lets changes to its pods pile up, however few they are.
    const LAG: SignedDuration = SignedDuration::ZERO;

    /// Gives up at a refused write, which the turn notes for a retry.
    fn sync(&mut self, object: &Object, turn: &mut Turn<'_>) -> Option<()>;

    /// Drops what it remembers of an object that is gone.
    fn forget(&mut self, _gone: &Object) {}

    /// The `{matchLabels, matchExpressions}` of an object.
    fn selector(object: &Json) -> Json {
        object["spec"]["selector"].clone()
    }

    /// Whether there is anything to do about a new version of one of its objects. `is_own` says
    /// that the controller wrote it.
    fn heeds(_object: &Object, _is_own: bool) -> bool {
        true
    }

    /// Whether a change to a pod can change what it does.
    fn minds(change: &Change) -> bool {
        alters_standing(change)
    }

    /// The objects that `change` concerns, other than by ownership.
    fn concerned(_change: &Change, _server: &Server, _selectors: &Selectors) -> Vec<Key> {
        Vec::new()
    }

    /// An object of another kind that `change` leaves without a keeper, for [`Controller::tidy`].
    fn leftover(_change: &Change, _server: &Server) -> Option<Key> {
        None
    }

    fn tidy(_leftover: &Object, _turn: &mut Turn<'_>) {}

    /// About how many pods a sync of `object` looks at.
    fn size(&self, object: &Object) -> i64 {
        let counts = ["replicas", "desiredNumberScheduled", "active", "succeeded", "expectedPods"];
        let counted = counts.iter().map(|count| object["status"][*count].int()).sum::<i64>();
        counted.max(object["spec"]["replicas"].int())
    }
}

/// A controller as a part of the cluster.
#[derive(Default)]
pub struct Workload<C> {
    controller: C,
    selectors: Selectors,
}

impl<C: Controller> Actor for Workload<C> {
    fn name(&self) -> &'static str {
        C::NAME
    }

    fn observe(&mut self, change: &Change, server: &Server, queue: &mut Queue<'_>) {
        let key = change.key();
        if let Some(leftover) = C::leftover(change, server) {
            queue.add(leftover);
        }
        if key.kind == C::KIND {
            self.selectors.observe(change, C::selector);
            if let Some(new) = &change.new {
                if C::heeds(new, change.writer == C::NAME) {
                    queue.add(key.clone());
                }
                return;
            }
            self.controller.forget(change.object());
            return queue.cancel(key.clone());
        }
        if key.kind == KindId::POD && (self.selectors.is_empty() || !C::minds(change)) {
            return;
        }
        let mut concerned = C::concerned(change, server, &self.selectors);
        if C::OWNS.contains(&key.kind) {
            concerned.extend(versions(change).filter_map(|object| owner(object, C::KIND, server)));
            let orphan = change.new.as_ref().filter(|new| new.controller().is_none());
            concerned
                .extend(orphan.into_iter().flat_map(|orphan| self.selectors.selecting(orphan)));
        }
        for object in concerned.iter().filter_map(|key| server.get(key)) {
            match self.lag(object) {
                SignedDuration::ZERO => queue.add(object.key().clone()),
                lag => queue.add_at(object.key().clone(), server.now() + lag),
            }
        }
    }

    fn act(&mut self, key: &Key, turn: &mut Turn<'_>) {
        let Some(object) = turn.get(key) else { return };
        if key.kind == C::KIND {
            self.controller.sync(&object, turn);
        } else {
            C::tidy(&object, turn);
        }
    }
}

impl<C: Controller> Workload<C> {
    fn lag(&self, object: &Object) -> SignedDuration {
        let excess = (self.controller.size(object) - PROMPT_PODS_MAX).max(0);
        C::LAG + SignedDuration::from_micros((excess * LAG_MICROS_PER_POD).min(LAG_MICROS_MAX))
    }
}

/// The old version and the new, as far as they exist.
pub fn versions(change: &Change) -> impl Iterator<Item = &Object> {
    change.old.iter().chain(&change.new)
}

/// The controller of `object`, if it is of this kind and still there.
pub fn owner(object: &Object, kind: KindId, server: &Server) -> Option<Key> {
    let reference = object.controller()?;
    (reference["kind"] == *server.kind(kind).name).then_some(())?;
    let key = Key::new(kind, object.namespace().clone(), reference["name"].text());
    server.get(&key).is_some_and(|owner| reference["uid"] == owner.uid()).then_some(key)
}

/// Whether a change bears on whose a pod is, or on how it counts.
pub fn alters_standing(change: &Change) -> bool {
    alters(change, |pod| &pod["status"]["phase"])
        || alters(change, |pod| &condition(pod, "Ready")["status"])
        || alters(change, |pod| &pod["metadata"]["deletionTimestamp"])
        || alters(change, |pod| &pod["metadata"]["ownerReferences"])
        || alters(change, Object::labels)
}
