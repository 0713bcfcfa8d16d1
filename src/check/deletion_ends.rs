//! Whatever is marked for deletion goes away.

use std::collections::BTreeSet;

use crate::api::{Key, KindId, Object};
use crate::engine::{Entry, Failure, Observer, View};
use crate::scenario::InputError;

pub const NAME: &str = "deletion ends";

#[derive(Default)]
pub struct DeletionEnds {
    terminating: BTreeSet<Key>,
}

impl Observer for DeletionEnds {
    fn see(&mut self, entry: &Entry, _: &mut View<'_>) -> Result<(), InputError> {
        for change in &entry.changes {
            if change.new.as_ref().is_some_and(Object::is_terminating) {
                self.terminating.insert(change.key().clone());
            } else {
                self.terminating.remove(change.key());
            }
        }
        Ok(())
    }

    fn finish(&mut self, view: &mut View<'_>) {
        let stuck = self.terminating.iter().filter_map(|key| view.server.get(key));
        // Kubernetes' own finalizers, and a pod on a lost node, only wait for something else.
        let held = stuck.flat_map(|object| object["metadata"]["finalizers"].items().iter().map(move |name| (object, name.str())));
        if let Some((object, finalizer)) = held.filter(|(object, name)| !is_of_kubernetes(object, name)).min_by_key(|(object, _)| object.revision()) {
            let message = format!("{} never goes away: nothing removes its finalizer {finalizer}", view.name(object.key()));
            view.fail(Failure::new(NAME, message).about([object.key().clone()]));
        }
    }
}

fn is_of_kubernetes(object: &Object, finalizer: &str) -> bool {
    let domain = finalizer.split('/').next().unwrap_or_default();
    matches!(finalizer, "foregroundDeletion" | "orphan") || domain.ends_with("kubernetes.io") || object.key().kind == KindId::CUSTOM_RESOURCE_DEFINITION
}
