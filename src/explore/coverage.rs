//! What the controllers were seen to do, as a guide to which runs are worth varying.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::driver::Activity;
use crate::engine::{Entry, What};

/// Each pair of requests in a row within a reconcile stands in for a branch of the controller's code.
#[derive(Default)]
pub struct Coverage {
    last: FxHashMap<u32, u64>,
    features: FxHashSet<u64>,
}

impl Coverage {
    pub fn see(&mut self, entry: &Entry) {
        match &entry.what {
            What::Request(served) => {
                let kind = served.key.as_ref().map(|key| key.kind);
                let effect = (
                    served.code,
                    entry.changes.is_empty(),
                    served.unseen.first().map(|(_, object)| object.key().kind),
                );
                self.add(
                    served.reconcile,
                    (&entry.actor, served.verb, kind, &served.subresource, effect),
                );
            }
            What::Call(called) => {
                let kind = entry.changes.first().map(|change| change.key().kind);
                self.add(called.reconcile, (&entry.actor, called.code, called.is_notable, kind));
            }
            What::Did(Activity::Ended { reconcile }) => {
                self.features.extend(self.last.remove(reconcile))
            }
            _ => {}
        }
    }

    fn add(&mut self, reconcile: u32, request: impl Hash) {
        let request = FxBuildHasher.hash_one(request);
        let before = self.last.insert(reconcile, request).filter(|_| reconcile != 0);
        self.features.insert(FxBuildHasher.hash_one((before, request)));
    }

    pub fn into_features(self) -> Vec<u64> {
        self.features.into_iter().collect()
    }
}
