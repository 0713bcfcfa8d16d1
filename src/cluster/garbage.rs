//! The garbage collector: objects follow their owners, in the background or the foreground, or are
//! left as orphans.

use rustc_hash::FxHashSet;

use super::actor::{Actor, Turn};
use super::index::versions_if;
use super::queue::Queue;
use super::writes::has_finalizer;
use crate::api::{Change, Key, KindId, Object, Propagation, Server};
use crate::json::{Json, Text};

const FOREGROUND: &str = "foregroundDeletion";
const ORPHAN: &str = "orphan";

#[derive(Default)]
pub struct Collector {
    /// The group and kind of each deleted definition. Owners of such a kind are known to be gone.
    retired: FxHashSet<(Text, Text)>,
}

#[derive(PartialEq)]
enum Owner {
    Present,
    /// It is being deleted in the foreground.
    Waiting(Key),
    Gone,
    /// Its kind is not served, or cannot own the object. Nothing may be concluded from that.
    Unknown,
}

impl Actor for Collector {
    fn name(&self) -> &'static str {
        "garbage-collector"
    }

    fn observe(&mut self, change: &Change, server: &Server, queue: &mut Queue<'_>) {
        let (key, object) = (change.key(), change.object());
        let began = |finalizer| {
            let waits = |version: &Option<Object>| {
                version.as_ref().is_some_and(|object| waits_for(object, finalizer))
            };
            waits(&change.new) && !waits(&change.old)
        };
        if change.new.is_none() || began(FOREGROUND) {
            queue.index.dependents(object.uid()).for_each(|dependent| queue.add(dependent.clone()));
        }
        if began(FOREGROUND) || began(ORPHAN) {
            queue.add(key.clone());
        }
        if key.kind == KindId::CUSTOM_RESOURCE_DEFINITION && change.new.is_none() {
            self.retired
                .insert((object["spec"]["group"].text(), object["spec"]["names"]["kind"].text()));
        }
        for (version, is_new) in
            versions_if(change, |object| &object["metadata"]["ownerReferences"])
        {
            for reference in references(version) {
                match self.owner(version, reference, server) {
                    Owner::Waiting(owner) if !is_new => queue.add(owner),
                    Owner::Waiting(_) | Owner::Gone if is_new => queue.add(key.clone()),
                    _ => {}
                }
            }
        }
    }

    fn act(&mut self, key: &Key, turn: &mut Turn<'_>) {
        let Some(object) = turn.get(key) else { return };
        if waits_for(&object, ORPHAN) {
            orphan_dependents(&object, turn);
        } else if waits_for(&object, FOREGROUND) {
            let mut dependents =
                turn.index.dependents(object.uid()).filter_map(|key| turn.server.get(key));
            let blocks = |reference: &Json| {
                reference["uid"] == object.uid() && reference["blockOwnerDeletion"].is_true()
            };
            let is_blocked = dependents.any(|dependent| references(dependent).iter().any(blocks));
            if !is_blocked {
                turn.set_finalizer(&object, FOREGROUND, false);
            }
        } else if !object.is_terminating() {
            self.follow_owners(&object, turn);
        }
    }
}

impl Collector {
    fn owner(&self, dependent: &Object, reference: &Json, server: &Server) -> Owner {
        let api_version = reference["apiVersion"].str();
        let Some(kind) = server.kind_of(api_version, reference["kind"].str()) else {
            let group = api_version.split_once('/').unwrap_or_default().0;
            let is_retired = self.retired.contains(&(group.into(), reference["kind"].text()));
            return if is_retired { Owner::Gone } else { Owner::Unknown };
        };
        if kind.namespaced && dependent.namespace().is_empty() {
            return Owner::Unknown;
        }
        let namespace =
            if kind.namespaced { dependent.namespace().clone() } else { Text::default() };
        let key = Key::new(kind.id, namespace, reference["name"].text());
        match server.get(&key).filter(|owner| reference["uid"] == owner.uid()) {
            Some(owner) if waits_for(owner, FOREGROUND) => Owner::Waiting(key),
            Some(_) => Owner::Present,
            None => Owner::Gone,
        }
    }

    /// Deletes `object` if no owner is left, and otherwise makes it forget those that are not.
    fn follow_owners(&self, object: &Object, turn: &mut Turn<'_>) {
        let owners: Vec<Owner> = references(object)
            .iter()
            .map(|reference| self.owner(object, reference, turn.server))
            .collect();
        if owners.is_empty() || owners.contains(&Owner::Unknown) {
            return;
        }
        if owners.contains(&Owner::Present) {
            let kept = references(object)
                .iter()
                .zip(&owners)
                .filter(|(_, owner)| **owner == Owner::Present);
            turn.set_metadata_list(
                object,
                "ownerReferences",
                kept.map(|(reference, _)| reference.clone()),
            );
            return;
        }
        let dependents = turn.fetch(turn.index.dependents(object.uid()));
        let is_awaited = owners.iter().any(|owner| *owner != Owner::Gone);
        let propagation = if is_awaited && !dependents.is_empty() {
            // Owners that form a ring would wait for each other for ever.
            if dependents.iter().any(|dependent| waits_for(dependent, FOREGROUND)) {
                unblock_owners(object, turn);
            }
            Propagation::Foreground
        } else if has_finalizer(object, ORPHAN) {
            Propagation::Orphan
        } else if has_finalizer(object, FOREGROUND) {
            Propagation::Foreground
        } else {
            Propagation::Background
        };
        turn.delete_with(object, Some(propagation), None);
    }
}

fn references(object: &Json) -> &[Json] {
    object["metadata"]["ownerReferences"].items()
}

fn waits_for(object: &Object, finalizer: &str) -> bool {
    object.is_terminating() && has_finalizer(object, finalizer)
}

fn orphan_dependents(owner: &Object, turn: &mut Turn<'_>) {
    for dependent in turn.fetch(turn.index.dependents(owner.uid())) {
        let others =
            references(&dependent).iter().filter(|reference| reference["uid"] != owner.uid());
        turn.set_metadata_list(&dependent, "ownerReferences", others.cloned());
    }
    if !turn.retry {
        turn.set_finalizer(owner, ORPHAN, false);
    }
}

fn unblock_owners(object: &Object, turn: &mut Turn<'_>) {
    let unblocked = references(object).iter().cloned().map(|mut reference| {
        if reference["blockOwnerDeletion"].is_true() {
            reference.set("blockOwnerDeletion", false);
        }
        reference
    });
    turn.set_metadata_list(object, "ownerReferences", unblocked);
}
