//! Whatever is marked for deletion goes away.

use std::collections::{BTreeMap, BTreeSet};

use super::owners::{owner, references};
use crate::api::{Key, Object};
use crate::driver::Millis;
use crate::engine::{Entry, Failure, Observer, SCENARIO, View, What};
use crate::json::{Json, Text};
use crate::scenario::InputError;

pub const NAME: &str = "deletion ends";

const FOREGROUND: &str = "foregroundDeletion";
/// More children than a reconcile that was under way, or a clean-up, makes for a departing owner.
const REBUILDS: u32 = 50;
/// For so long after a fault, a controller may not know that an owner is being deleted.
const UNAWARE: Millis = 300_000;

#[derive(Default)]
pub struct DeletionEnds {
    terminating: BTreeSet<Key>,
    /// Finalizers that the scenario set, which are no controller's to remove.
    of_scenario: BTreeSet<Text>,
    /// By the uid of an owner that is being deleted in the foreground.
    rebuilds: BTreeMap<Text, u32>,
    unaware_until: Millis,
}

impl Observer for DeletionEnds {
    fn see(&mut self, entry: &Entry, view: &mut View<'_>) -> Result<(), InputError> {
        if matches!(entry.what, What::Departure(..)) {
            self.unaware_until = entry.at + UNAWARE;
        }
        let by_aware_controller =
            matches!(entry.what, What::Request(_)) && entry.at >= self.unaware_until;
        for change in &entry.changes {
            if by_aware_controller && change.old.is_none() {
                self.count_rebuild(change.object(), &entry.actor, view);
            }
            if change.writer == SCENARIO {
                let before = change.old.as_ref().map(finalizers).unwrap_or_default();
                self.of_scenario.extend(
                    finalizers(change.object())
                        .iter()
                        .filter(|name| !before.contains(name))
                        .map(Json::text),
                );
            }
            if change.new.as_ref().is_some_and(Object::is_terminating) {
                self.terminating.insert(change.key().clone());
            } else {
                self.terminating.remove(change.key());
            }
        }
        Ok(())
    }

    fn needs_time(&mut self, view: &View<'_>) -> bool {
        !view.setup.waives(NAME) && self.stuck(view).is_some()
    }

    fn finish(&mut self, view: &mut View<'_>) {
        if let Some((object, finalizer)) = self.stuck(view) {
            let message = format!(
                "{} never goes away: nothing removes its finalizer {finalizer}",
                view.name(object.key())
            );
            view.fail(Failure::new(NAME, message).about([object.key().clone()]).overdue());
        }
    }
}

impl DeletionEnds {
    /// The object that a controller's finalizer has held for longest, and that finalizer.
    fn stuck<'a>(&self, view: &View<'a>) -> Option<(&'a Object, &'a str)> {
        let server = view.all_running.then_some(view.server)?;
        let objects = self.terminating.iter().filter_map(|key| server.get(key));
        objects
            .flat_map(|object| finalizers(object).iter().map(move |name| (object, name.str())))
            .filter(|(_, name)| !is_of_kubernetes(name) && !self.of_scenario.contains(*name))
            .min_by_key(|(object, _)| object.revision())
    }

    /// A foreground deletion ends only if the garbage collector wins the race for each child.
    fn count_rebuild(&mut self, child: &Object, author: &Text, view: &mut View<'_>) {
        let blocking = references(child).iter().filter(|it| it["blockOwnerDeletion"].is_true());
        let mut owners = blocking.filter_map(|reference| owner(child, reference, view.server));
        let waits = |owner: &&Object| finalizers(owner).iter().any(|name| *name == FOREGROUND);
        let Some(owner) = owners.find(waits) else { return };
        let count = self.rebuilds.entry(owner.uid().into()).or_default();
        *count += 1;
        if *count == REBUILDS {
            let message = format!(
                "{author} keeps making children for {}, whose deletion waits for them to go",
                view.name(owner.key())
            );
            view.fail(Failure::new(NAME, message).about([owner, child].map(|it| it.key().clone())));
        }
    }
}

fn finalizers(object: &Object) -> &[Json] {
    object["metadata"]["finalizers"].items()
}

/// Kubernetes' own finalizers only wait for something else.
fn is_of_kubernetes(finalizer: &str) -> bool {
    let own =
        [FOREGROUND, "orphan", "kubernetes.io/", "batch.kubernetes.io/", "customresourcecleanup."];
    own.iter().any(|prefix| finalizer.starts_with(prefix))
}
