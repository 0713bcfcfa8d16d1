//! Who owns the replicas, as the `scale` subresource shows and changes it.

use super::entries::{Entries, Entry, Owner};
use super::set;
use crate::json::{Json, Text};

fn owns(entry: &Entry, field: &Json) -> bool {
    !set::intersection(&entry.fields, field).is_null()
}

/// The managed fields of the `Scale` of `parent`, whose replicas are at the path `replicas`.
pub fn of_scale(parent: &Json, replicas: &[&str]) -> Json {
    let replicas = set::of_path(replicas);
    let owners = Entries::of(parent).0.into_iter().filter(|entry| owns(entry, &replicas));
    let in_scale = |entry: Entry| {
        let owner = Owner { api_version: "autoscaling/v1".into(), ..entry.owner };
        Entry::new(owner, entry.time, set::of_path(&["spec", "replicas"]))
    };
    Entries(owners.map(in_scale).collect()).into_json()
}

/// Carries the managed fields of a written `scale` over to its `parent`.
pub fn adopt_scale(parent: &mut Json, replicas: &[&str], scale: &Json) {
    let (replicas, in_scale) = (set::of_path(replicas), set::of_path(&["spec", "replicas"]));
    let mut owners = Entries::of(scale);
    let mut entries = Entries::of(parent);
    // The real server knows an updater by its version too, and so misses it among those of the scale.
    // One that keeps the replicas gets a second entry, without a time, which the next write drops.
    for entry in entries.0.iter_mut().filter(|entry| owns(entry, &replicas)) {
        if owners.take(&entry.owner).is_none() {
            entry.fields = set::difference(&entry.fields, &replicas);
        }
    }
    for Entry { owner, .. } in owners.0.into_iter().filter(|entry| owns(entry, &in_scale)) {
        let time = entries.take(&owner).map_or(Text::default(), |entry| entry.time);
        let owner = Owner { api_version: parent["apiVersion"].text(), ..owner };
        entries.0.push(Entry::new(owner, time, replicas.clone()));
    }
    entries.write_to(parent);
}
