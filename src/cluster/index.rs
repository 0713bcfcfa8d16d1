//! Ways to find objects without a scan, which all actors share.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::pods::node_name;
use crate::api::{Change, Key, KindId, Object};
use crate::json::{Json, Text};

/// Sets of members, each under a name. A set is in order, and an empty one takes no room.
pub struct Groups<N, M = Key>(FxHashMap<N, BTreeSet<M>>);

impl<N, M> Default for Groups<N, M> {
    fn default() -> Self {
        Groups(FxHashMap::default())
    }
}

impl<N: Hash + Eq, M: Ord + Clone> Groups<N, M> {
    /// Puts `member` into the group `name`, or takes it out.
    pub fn set(&mut self, name: N, member: &M, present: bool) {
        if present {
            self.0.entry(name).or_default().insert(member.clone());
        } else if let Some(group) = self.0.get_mut(&name) {
            group.remove(member);
            if group.is_empty() {
                self.0.remove(&name);
            }
        }
    }

    pub fn get<'a, Q>(&'a self, name: &Q) -> impl Iterator<Item = &'a M> + use<'a, N, M, Q>
    where
        N: Borrow<Q>,
        Q: Hash + Eq + ?Sized,
    {
        self.0.get(name).into_iter().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self, name: &N) -> usize {
        self.0.get(name).map_or(0, BTreeSet::len)
    }

    /// Empties the group `name`, and returns what it held.
    pub fn take(&mut self, name: &N) -> BTreeSet<M> {
        self.0.remove(name).unwrap_or_default()
    }
}

/// The key and the value of a label.
pub type Label = (Text, Text);

const ADOPTABLE: [KindId; 4] =
    [KindId::POD, KindId::REPLICA_SET, KindId::CONTROLLER_REVISION, KindId::JOB];

#[derive(Default)]
pub struct Index {
    by_owner_uid: Groups<Text>,
    orphans: Groups<(KindId, Text)>,
    pods_by_node: Groups<Text>,
    pods_by_label: Groups<Label>,
    pods_by_claim: Groups<Key>,
    unbound_volumes: BTreeSet<Key>,
}

impl Index {
    pub fn observe(&mut self, change: &Change) {
        let key = change.key();
        for (object, present) in
            versions_if(change, |object| &object["metadata"]["ownerReferences"])
        {
            for owner in object["metadata"]["ownerReferences"].items() {
                self.by_owner_uid.set(owner["uid"].text(), key, present);
            }
            if ADOPTABLE.contains(&key.kind) && object.controller().is_none() {
                self.orphans.set((key.kind, key.namespace.clone()), key, present);
            }
        }
        if key.kind == KindId::PERSISTENT_VOLUME {
            match change.new.as_ref().filter(|volume| volume["status"]["phase"] != "Bound") {
                Some(_) => self.unbound_volumes.insert(key.clone()),
                None => self.unbound_volumes.remove(key),
            };
        }
        if key.kind != KindId::POD {
            return;
        }
        for (pod, present) in versions_if(change, Object::labels) {
            for label in labels(pod.labels()) {
                self.pods_by_label.set(label, key, present);
            }
        }
        for (pod, present) in versions_if(change, |pod| &pod["spec"]["nodeName"]) {
            if !node_name(pod).is_empty() {
                self.pods_by_node.set(node_name(pod).into(), key, present);
            }
            for claim in super::pods::claims(pod) {
                self.pods_by_claim.set(claim, key, present);
            }
        }
    }

    pub fn dependents<'a>(&'a self, owner_uid: &str) -> impl Iterator<Item = &'a Key> + use<'a> {
        self.by_owner_uid.get(owner_uid)
    }

    pub fn orphans<'a>(
        &'a self,
        kind: KindId,
        namespace: &Text,
    ) -> impl Iterator<Item = &'a Key> + use<'a> {
        self.orphans.get(&(kind, namespace.clone()))
    }

    pub fn pods_on<'a>(&'a self, node: &str) -> impl Iterator<Item = &'a Key> + use<'a> {
        self.pods_by_node.get(node)
    }

    pub fn pods_using<'a>(&'a self, claim: &Key) -> impl Iterator<Item = &'a Key> + use<'a> {
        self.pods_by_claim.get(claim)
    }

    pub fn unbound_volumes(&self) -> impl Iterator<Item = &Key> {
        self.unbound_volumes.iter()
    }

    /// The fewest pods among which are all that `selector` selects, unless that takes a scan.
    pub fn pods_that_may_match(&self, selector: &Json) -> Option<impl Iterator<Item = &Key>> {
        let narrowest = self.narrowest(selector)?;
        let keys: BTreeSet<&Key> =
            narrowest.iter().flat_map(|label| self.pods_by_label.get(label)).collect();
        Some(keys.into_iter())
    }

    /// Labels of which each pod that `selector` selects has one, and few other pods have any.
    fn narrowest(&self, selector: &Json) -> Option<Vec<Label>> {
        let exact = labels(&selector["matchLabels"]).map(|label| vec![label]);
        let among =
            selector["matchExpressions"].items().iter().filter(|test| test["operator"] == "In");
        let among = among.map(|test| {
            test["values"].items().iter().map(|value| (test["key"].text(), value.text())).collect()
        });
        exact.chain(among).min_by_key(|labels: &Vec<Label>| {
            labels.iter().map(|label| self.pods_by_label.count(label)).sum::<usize>()
        })
    }
}

/// The entries of a map of labels.
pub fn labels(map: &Json) -> impl Iterator<Item = Label> {
    map.entries().iter().map(|(key, value)| (key.clone(), value.text()))
}

/// Whether `change` makes or removes the object, or alters the part of it that `part` reads.
pub fn alters(change: &Change, part: impl Fn(&Object) -> &Json) -> bool {
    change.old.as_ref().map(&part) != change.new.as_ref().map(&part)
}

/// The old version with `false` and then the new one with `true`, if `change` alters `part`.
pub fn versions_if(
    change: &Change,
    part: impl Fn(&Object) -> &Json,
) -> impl Iterator<Item = (&Object, bool)> {
    let altered = alters(change, part);
    let old = change.old.iter().map(|old| (old, false));
    old.chain(change.new.iter().map(|new| (new, true))).filter(move |_| altered)
}
