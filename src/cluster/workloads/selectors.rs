//! Finds the objects that select a pod, without trying the selector of each.

use rustc_hash::FxHashMap;

use crate::api::{Change, Key, LabelSelector, Object};
use crate::cluster::index::{Groups, Label, labels, versions_if};
use crate::json::{Json, Text};

/// A namespace, and a label that a selector there requires. The empty label stands for none.
type Shelf = (Text, Label);

/// The selectors of all objects of one kind.
#[derive(Default)]
pub struct Selectors {
    shelves: Groups<Shelf>,
    selectors: FxHashMap<Key, (Shelf, Option<LabelSelector>)>,
}

impl Selectors {
    pub fn observe(&mut self, change: &Change, selector_of: impl Fn(&Json) -> Json) {
        let key = change.key();
        for (object, present) in versions_if(change, |object| &object["spec"]) {
            if let Some((shelf, _)) = self.selectors.remove(key) {
                self.shelves.set(shelf, key, false);
            }
            if present {
                let selector = selector_of(object);
                let shelves =
                    labels(&selector["matchLabels"]).map(|label| (key.namespace.clone(), label));
                let emptiest = shelves.min_by_key(|shelf| self.shelves.count(shelf));
                let shelf = emptiest.unwrap_or_else(|| (key.namespace.clone(), Label::default()));
                self.shelves.set(shelf.clone(), key, !selector.is_null());
                self.selectors
                    .insert(key.clone(), (shelf, LabelSelector::from_json(&selector).ok()));
            }
        }
    }

    /// Whether there is no object of the kind.
    pub fn is_empty(&self) -> bool {
        self.selectors.is_empty()
    }

    pub fn selecting<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = Key> {
        let selects = |key: &&Key| {
            self.selectors[*key].1.as_ref().is_some_and(|s| s.matches(object.labels()))
        };
        labels(object.labels())
            .chain([Label::default()])
            .flat_map(|label| self.shelves.get(&(object.namespace().clone(), label)))
            .filter(selects)
            .cloned()
    }
}
