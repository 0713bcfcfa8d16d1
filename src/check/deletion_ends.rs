//! Whatever is marked for deletion goes away.

use std::collections::BTreeSet;

use crate::api::{Key, Object};
use crate::engine::{Entry, Failure, Observer, SCENARIO, View};
use crate::json::{Json, Text};
use crate::scenario::InputError;

pub const NAME: &str = "deletion ends";

#[derive(Default)]
pub struct DeletionEnds {
    terminating: BTreeSet<Key>,
    /// Finalizers that the scenario set, which are no controller's to remove.
    of_scenario: BTreeSet<Text>,
}

impl Observer for DeletionEnds {
    fn see(&mut self, entry: &Entry, _: &mut View<'_>) -> Result<(), InputError> {
        for change in &entry.changes {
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

    fn finish(&mut self, view: &mut View<'_>) {
        let stuck = self
            .terminating
            .iter()
            .filter(|_| view.all_running)
            .filter_map(|key| view.server.get(key));
        let held = stuck
            .flat_map(|object| finalizers(object).iter().map(move |name| (object, name.str())));
        let blamed =
            held.filter(|(_, name)| !is_of_kubernetes(name) && !self.of_scenario.contains(*name));
        if let Some((object, finalizer)) = blamed.min_by_key(|(object, _)| object.revision()) {
            let message = format!(
                "{} never goes away: nothing removes its finalizer {finalizer}",
                view.name(object.key())
            );
            view.fail(Failure::new(NAME, message).about([object.key().clone()]));
        }
    }
}

fn finalizers(object: &Object) -> &[Json] {
    object["metadata"]["finalizers"].items()
}

/// Kubernetes' own finalizers only wait for something else.
fn is_of_kubernetes(finalizer: &str) -> bool {
    let own = [
        "foregroundDeletion",
        "orphan",
        "kubernetes.io/",
        "batch.kubernetes.io/",
        "customresourcecleanup.",
    ];
    own.iter().any(|prefix| finalizer.starts_with(prefix))
}
