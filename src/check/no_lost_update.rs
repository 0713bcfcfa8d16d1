//! No write drops another writer's entry that its author had not yet seen.

use rustc_hash::FxHashMap;

use crate::api::{Change, Key, KindId, PatchType, Revision, Verb};
use crate::driver::Activity;
use crate::engine::{Entry, Failure, Observer, SCENARIO, Served, View, What};
use crate::json::{Json, Text};
use crate::scenario::InputError;

pub const NAME: &str = "no lost update";

/// Where several writers each keep entries of their own, and what tells the entries of a list apart.
const SHARED: &[(&str, &str, &str)] = &[
    ("metadata", "finalizers", ""),
    ("metadata", "ownerReferences", "uid"),
    ("metadata", "labels", ""),
    ("metadata", "annotations", ""),
    ("status", "conditions", "type"),
];

#[derive(Default)]
pub struct NoLostUpdate {
    /// For each controller and kind: up to which revision its cache had come, at each step that moved it.
    heard: FxHashMap<(Text, KindId), Vec<(u32, Revision)>>,
    open: FxHashMap<(Text, u32), Reconcile>,
}

#[derive(Default)]
struct Reconcile {
    began_at_step: u32,
    began_at_revision: Revision,
    /// The versions that its own requests returned.
    read: FxHashMap<Key, Revision>,
}

impl NoLostUpdate {
    /// The latest version of `key` that a request's author can have gone by.
    fn known(&self, actor: &Text, served: &Served, key: &Key) -> Revision {
        let reconcile = self.open.get(&(actor.clone(), served.reconcile));
        let began = reconcile
            .filter(|_| served.reconcile != 0)
            .map_or(u32::MAX, |reconcile| reconcile.began_at_step);
        let heard = self
            .heard
            .get(&(actor.clone(), key.kind))
            .and_then(|heard| heard.iter().rfind(|(step, _)| *step <= began));
        heard
            .map(|(_, revision)| *revision)
            .max(reconcile.and_then(|reconcile| reconcile.read.get(key).copied()))
            .unwrap_or_default()
    }

    fn judge(&self, entry: &Entry, served: &Served, view: &mut View<'_>) {
        // An apply removes only what its own manager set, and a resourceVersion proves what was seen.
        let blind =
            matches!(served.verb, Verb::Update | Verb::Patch(PatchType::Merge | PatchType::Json))
                && served.body["metadata"]["resourceVersion"].is_null();
        let (Some(old), Some(new), true) = (&served.old, &served.new, blind) else { return };
        for (section, field, key) in SHARED
            .iter()
            .filter(|(section, field, _)| old[*section][*field] != new[*section][*field])
        {
            let has = |object: &Json, name: &str| {
                entries(&object[*section][*field], key).any(|entry| entry == name)
            };
            for name in entries(&old[*section][*field], key)
                .filter(|name| !has(new, name) && !names_it(&served.body, name))
            {
                let unseen = (self.known(&entry.actor, served, old.key()) + 1..=old.revision())
                    .filter_map(|revision| view.server.change(revision));
                let adds = |change: &&Change| {
                    change.key() == old.key()
                        && change.old.as_ref().is_some_and(|before| !has(before, name))
                        && has(change.object(), name)
                };
                // What Kubernetes notes on an object, it notes again.
                let matters = |change: &&Change| {
                    !matches!(*field, "labels" | "annotations")
                        || view.setup.is_controller(&change.writer)
                };
                if let Some(added) = unseen
                    .filter(adds)
                    .filter(matters)
                    .find(|change| self.is_another(change, &entry.actor, served, field))
                {
                    let (actor, object) = (&entry.actor, view.name(old.key()));
                    let message = format!(
                        "{actor} dropped {name} from {section}.{field} of {object}, without having seen that {} had added it",
                        added.writer
                    );
                    return view.fail(Failure::new(NAME, message).about([old.key().clone()]));
                }
            }
        }
    }

    fn is_another(&self, change: &Change, actor: &Text, served: &Served, field: &str) -> bool {
        if change.writer != *actor {
            // Undoing a user's edit may be just what the controller is for.
            return change.writer != SCENARIO || field == "finalizers";
        }
        // Reconciles of one object overlap only if they are of different controllers in one process.
        self.open
            .get(&(actor.clone(), served.reconcile))
            .is_some_and(|open| served.reconcile != 0 && change.revision > open.began_at_revision)
    }
}

impl Observer for NoLostUpdate {
    fn see(&mut self, entry: &Entry, view: &mut View<'_>) -> Result<(), InputError> {
        let mut hear = |kind, revision| {
            self.heard.entry((entry.actor.clone(), kind)).or_default().push((entry.step, revision))
        };
        match &entry.what {
            What::Event { kind, object: Some(object), .. } => hear(*kind, object.revision()),
            What::Request(served) if served.verb == Verb::List && served.reconcile == 0 => {
                served.key.iter().for_each(|key| hear(key.kind, view.server.revision()));
            }
            What::Request(served) if served.refusal.is_none() => {
                self.judge(entry, served, view);
                let read = served
                    .new
                    .iter()
                    .chain(&served.items)
                    .map(|object| (object.key().clone(), object.revision()));
                self.open
                    .entry((entry.actor.clone(), served.reconcile))
                    .or_default()
                    .read
                    .extend(read);
            }
            What::Did(Activity::Began { reconcile, .. }) => {
                let began = Reconcile {
                    began_at_step: entry.step,
                    began_at_revision: view.server.revision(),
                    ..Reconcile::default()
                };
                self.open.insert((entry.actor.clone(), *reconcile), began);
            }
            What::Did(Activity::Ended { reconcile }) => {
                drop(self.open.remove(&(entry.actor.clone(), *reconcile)))
            }
            _ => {}
        }
        Ok(())
    }
}

fn entries<'a>(shared: &'a Json, key: &'a str) -> impl Iterator<Item = &'a str> {
    let items = shared
        .items()
        .iter()
        .map(move |item| if key.is_empty() { item.str() } else { item[key].str() });
    items.chain(shared.entries().iter().map(|(name, _)| name.as_str()))
}

/// A patch that spells an entry out removes it on purpose.
fn names_it(body: &Json, name: &str) -> bool {
    let text = body.to_string();
    text.contains(&format!("\"{name}\""))
        || text.contains(&format!("/{}\"", name.replace('/', "~1")))
}
