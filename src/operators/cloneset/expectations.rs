//! Writes that the pod cache has yet to show. Acting before it does would repeat them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::runtime::controller::Action;
use kube::runtime::reflector::{ObjectRef, Store};
use tokio::time::Instant;

use super::Variant;
use super::resource::CloneSet;
use crate::operators::common::{Change, controller_of};

const TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Scale {
    Create,
    Delete,
}

pub struct Expectations {
    /// By the set's UID.
    awaited: Mutex<BTreeMap<String, Awaited>>,
    sets: Store<CloneSet>,
    variant: Variant,
}

struct Awaited {
    set: ObjectRef<CloneSet>,
    /// Pod names.
    scale: BTreeSet<(Scale, String)>,
    /// The least resourceVersion of each pod that was written, by UID.
    versions: BTreeMap<Option<String>, u64>,
    unmet_since: Option<Instant>,
}

impl Expectations {
    pub fn new(sets: Store<CloneSet>, variant: Variant) -> Expectations {
        Expectations { awaited: Mutex::default(), sets, variant }
    }

    /// Call this before the request, since its event may arrive ahead of its reply.
    pub fn expect(&self, set: &CloneSet, scale: Scale, pod: &str) {
        self.of(set, |awaited| awaited.scale.insert((scale, pod.into())));
    }

    pub fn withdraw(&self, set: &CloneSet, scale: Scale, pod: &str) {
        self.of(set, |awaited| awaited.scale.remove(&(scale, pod.into())));
    }

    pub fn expect_version(&self, set: &CloneSet, written: &Pod) {
        self.of(set, |awaited| awaited.versions.insert(written.uid(), version(written)));
    }

    pub fn observe(&self, Change { object: pod, deleted }: &Change<Pod>) {
        let mut all = self.awaited.lock().unwrap();
        if let Some(awaited) = controller_of(&pod.metadata).and_then(|set| all.get_mut(&set.uid)) {
            awaited.scale.remove(&(Scale::Create, pod.name_any()));
            if *deleted || pod.metadata.deletion_timestamp.is_some() {
                awaited.scale.remove(&(Scale::Delete, pod.name_any()));
            }
        }
    }

    /// What to do in place of a reconcile, if `pods` (just read from the cache) are not fresh.
    pub fn unmet(&self, set: &CloneSet, pods: &[Arc<Pod>]) -> Option<Action> {
        self.forget_deleted_sets();
        self.of(set, |awaited| {
            let is_behind = |pod: &Arc<Pod>| {
                awaited.versions.get(&pod.metadata.uid).is_some_and(|least| version(pod) < *least)
            };
            if !awaited.scale.is_empty() || pods.iter().any(is_behind) {
                let waited = awaited.unmet_since.get_or_insert_with(Instant::now).elapsed();
                if waited < TIMEOUT {
                    return Some(Action::requeue(TIMEOUT - waited));
                }
                // Upstream waits on, so one lost event wedges the set until a restart.
                if self.variant != Variant::Fixed {
                    return Some(Action::await_change());
                }
            }
            *awaited = Awaited::nothing(set);
            None
        })
    }

    /// When to look again if no event comes, since a timeout that nothing wakes for never ends.
    pub fn reminder(&self, set: &CloneSet) -> Option<Duration> {
        let is_waiting = self.of(set, |awaited| !awaited.scale.is_empty());
        (is_waiting && self.variant == Variant::Fixed).then_some(TIMEOUT)
    }

    fn forget_deleted_sets(&self) {
        self.awaited.lock().unwrap().retain(|uid, awaited| {
            self.sets.get(&awaited.set).is_some_and(|set| set.metadata.uid.as_ref() == Some(uid))
        });
    }

    fn of<T>(&self, set: &CloneSet, with: impl FnOnce(&mut Awaited) -> T) -> T {
        let mut all = self.awaited.lock().unwrap();
        with(all.entry(set.uid().unwrap_or_default()).or_insert_with(|| Awaited::nothing(set)))
    }
}

impl Awaited {
    fn nothing(set: &CloneSet) -> Awaited {
        let set = ObjectRef::from_obj(set);
        Awaited { set, scale: BTreeSet::new(), versions: BTreeMap::new(), unmet_since: None }
    }
}

fn version(pod: &Pod) -> u64 {
    pod.metadata.resource_version.as_ref().and_then(|version| version.parse().ok()).unwrap_or(0)
}
