//! The revisions of a pod template.

use super::owned::{self, is_controlled_by};
use crate::api::{Key, KindId, Object};
use crate::cluster::actor::Turn;
use crate::json::Json;

/// The label that ties a pod to its ControllerRevision.
pub const REVISION_LABEL: &str = "controller-revision-hash";

/// Names a template, in the form that Kubernetes does: a 32-bit FNV-1a hash, its digits written
/// with characters that spell no words. The value differs, as theirs hashes a dump of Go structs.
pub fn template_hash(template: &Json, collisions: i64) -> String {
    let bytes = template.to_vec().into_iter().chain(collisions.to_le_bytes());
    let hash = bytes
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    hash.to_string()
        .bytes()
        .map(|digit| char::from(b"456789bcdf"[usize::from(digit - b'0')]))
        .collect()
}

/// The ControllerRevisions of a StatefulSet or a DaemonSet.
pub struct History {
    /// The oldest first.
    earlier: Vec<Object>,
    /// The revision of the template as it is now.
    pub latest: Object,
    pub collisions: i64,
}

impl History {
    /// Makes the template of `owner` its latest revision. `hash_label` gets the template's hash.
    pub fn record(turn: &mut Turn<'_>, owner: &Object, hash_label: &str) -> Option<History> {
        let mut earlier = owned::claim(turn, owner, KindId::CONTROLLER_REVISION, |_| true)?;
        earlier.sort_by_key(|revision| (revision["revision"].int(), owned::by_age(revision)));
        let next = earlier.last().map_or(1, |last| last["revision"].int().saturating_add(1));
        let mut template = owner["spec"]["template"].clone();
        template["$patch"] = "replace".into();
        let data = map! {"spec" => map! {"template" => template}};
        let mut collisions = owner["status"]["collisionCount"].int();
        let latest = match earlier.iter().rposition(|revision| revision["data"] == data) {
            Some(at) if at + 1 == earlier.len() => earlier.remove(at),
            // A rollback: the old revision moves to the front.
            Some(at) => turn.patch(&earlier.remove(at), map! {"revision" => next})?,
            None if owner.is_terminating() => earlier.pop()?,
            None => loop {
                let hash = template_hash(&data, collisions);
                let name = format!("{:.223}-{hash}", owner.name().as_str());
                match turn.get(&Key::new(
                    KindId::CONTROLLER_REVISION,
                    owner.namespace().clone(),
                    &name,
                )) {
                    // One that a deleted namesake left behind, for the garbage collector to find.
                    Some(taken) if taken["data"] == data && !is_controlled_by(&taken, owner) => {
                        break taken;
                    }
                    Some(_) => collisions += 1,
                    None => {
                        let mut metadata = owned::metadata(owner, owner);
                        metadata["name"] = name.into();
                        metadata["labels"] =
                            owner["spec"]["template"]["metadata"]["labels"].clone();
                        metadata["labels"][hash_label] = hash.into();
                        let revision =
                            map! {"metadata" => metadata, "data" => data, "revision" => next};
                        break turn.create(KindId::CONTROLLER_REVISION, revision).ok()?;
                    }
                }
            },
        };
        Some(History { earlier, latest, collisions })
    }

    /// The revision of this name, or else the latest.
    pub fn named(&self, name: &str) -> &Object {
        self.earlier.iter().find(|revision| revision.name() == name).unwrap_or(&self.latest)
    }

    /// Deletes the oldest revisions that are not in use, down to the owner's limit.
    pub fn truncate(&self, turn: &mut Turn<'_>, owner: &Object, in_use: impl Fn(&Object) -> bool) {
        let limit =
            usize::try_from(owner["spec"]["revisionHistoryLimit"].int()).unwrap_or(usize::MAX);
        if self.earlier.len() > limit {
            let unused: Vec<_> = self.earlier.iter().filter(|revision| !in_use(revision)).collect();
            for revision in &unused[..unused.len().saturating_sub(limit)] {
                turn.delete(revision);
            }
        }
    }
}

pub fn template_of(revision: &Object) -> &Json {
    &revision["data"]["spec"]["template"]
}
