//! Finds the objects that select a pod, without trying the selector of each.

use rustc_hash::FxHashMap;

use super::controller::versions;
use crate::api::{Change, Key, KindId, LabelSelector, Object};
use crate::cluster::index::{Groups, Label, labels, versions_if};
use crate::json::{Json, Text};

/// A namespace, and a label that a selector there requires. The empty label stands for none.
type Shelf = (Text, Label);

/// The selectors of all objects of one kind.
#[derive(Default)]
pub struct Selectors {
    shelves: Groups<Shelf>,
    selectors: FxHashMap<Key, (Shelf, LabelSelector)>,
}

impl Selectors {
    pub fn observe(&mut self, change: &Change, selector_of: impl Fn(&Json) -> Json) {
        let key = change.key();
        for (object, present) in versions_if(change, |object| &object["spec"]) {
            if let Some((shelf, _)) = self.selectors.remove(key) {
                self.shelves.set(shelf, key, false);
            }
            let selector = selector_of(object);
            if present
                && !selector.is_null()
                && let Ok(parsed) = LabelSelector::from_json(&selector)
            {
                let shelves =
                    labels(&selector["matchLabels"]).map(|label| (key.namespace.clone(), label));
                let emptiest = shelves.min_by_key(|shelf| self.shelves.count(shelf));
                let shelf = emptiest.unwrap_or_else(|| (key.namespace.clone(), Label::default()));
                self.shelves.set(shelf.clone(), key, true);
                self.selectors.insert(key.clone(), (shelf, parsed));
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.selectors.is_empty()
    }

    /// Those that select the pod of `change`, before it or after.
    pub fn selecting_pod(&self, change: &Change) -> Vec<Key> {
        let pods = versions(change).filter(|object| object.key().kind == KindId::POD);
        pods.flat_map(|pod| self.selecting(pod)).collect()
    }

    pub fn selecting<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = Key> {
        labels(object.labels())
            .chain([Label::default()])
            .flat_map(|label| self.shelves.get(&(object.namespace().clone(), label)))
            .filter(|key| self.selectors[*key].1.matches(object.labels()))
            .cloned()
    }
}
