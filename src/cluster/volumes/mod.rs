//! Persistent volumes and their claims: binding, provisioning, expansion, protection and reclaim.

pub mod binding;

use std::collections::BTreeSet;

use super::actor::{Actor, Turn, after};
use super::conditions::{condition, new_condition, remove_condition, set_condition};
use super::pods::{claim_of, claims, node_name};
use super::queue::Queue;
use super::writes::controller_reference;
use crate::api::{Change, Key, KindId, Object, Quantity, Server};
use crate::json::Json;

pub const NAME: &str = "persistentvolume-controller";
/// The provisioner of the default class, and the driver of every volume that is made.
pub const DRIVER: &str = "settle";
pub const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";

const CLAIM_PROTECTION: &str = "kubernetes.io/pvc-protection";
const VOLUME_PROTECTION: &str = "kubernetes.io/pv-protection";
const SECONDS_TO_EXPAND: i64 = 2;

#[derive(Default)]
pub struct Volumes {
    /// The claims that a new class or volume could help.
    pending: BTreeSet<Key>,
}

impl Actor for Volumes {
    fn name(&self) -> &'static str {
        NAME
    }

    fn observe(&mut self, change: &Change, server: &Server, queue: &mut Queue<'_>) {
        let object = change.object();
        match change.key().kind {
            KindId::PERSISTENT_VOLUME_CLAIM if change.new.is_none() => {
                self.pending.remove(change.key());
                if let Some(name) = object["spec"]["volumeName"].as_str() {
                    queue.add(volume_key(name));
                }
                queue.index.pods_using(change.key()).for_each(|pod| queue.add(pod.clone()));
            }
            KindId::PERSISTENT_VOLUME_CLAIM if change.writer != NAME => {
                queue.add(change.key().clone())
            }
            KindId::PERSISTENT_VOLUME if change.writer != NAME => {
                queue.add(change.key().clone());
                holder(object).into_iter().for_each(|claim| queue.add(claim));
                self.wake_pending(queue);
            }
            KindId::STORAGE_CLASS => self.wake_pending(queue),
            KindId::POD if change.new.is_none() => {
                let freed = claims(object)
                    .filter(|claim| server.get(claim).is_some_and(Object::is_terminating));
                freed.for_each(|claim| queue.add(claim));
            }
            KindId::POD if change.old.is_none() && ephemeral_volumes(object).next().is_some() => {
                queue.add(change.key().clone());
            }
            _ => {}
        }
    }

    fn act(&mut self, key: &Key, turn: &mut Turn<'_>) {
        let Some(object) = turn.get(key) else { return };
        match key.kind {
            KindId::POD => make_ephemeral_claims(&object, turn),
            KindId::PERSISTENT_VOLUME => sync_volume(&object, turn),
            _ if object.is_terminating() => {
                let users = turn.fetch(turn.index.pods_using(key));
                if users.iter().all(|pod| node_name(pod).is_empty()) {
                    turn.set_finalizer(&object, CLAIM_PROTECTION, false);
                }
            }
            _ if binding::is_bound(&object) => sync_bound_claim(&object, turn),
            _ => {
                if find_volume(&object, turn).is_none() {
                    self.pending.insert(key.clone());
                }
            }
        }
    }
}

impl Volumes {
    fn wake_pending(&mut self, queue: &mut Queue<'_>) {
        std::mem::take(&mut self.pending).into_iter().for_each(|claim| queue.add(claim));
    }
}

pub fn volume_key(name: &str) -> Key {
    Key::new(KindId::PERSISTENT_VOLUME, "", name)
}

pub fn requested(claim: &Json) -> Quantity {
    Quantity::of(&claim["spec"]["resources"]["requests"]["storage"])
}

pub fn class_of(claim: &Json, turn: &Turn<'_>) -> Option<Object> {
    turn.get(&Key::new(KindId::STORAGE_CLASS, "", class_name(claim)))
}

/// The class of a claim or a volume. The annotation is older than the field, and outranks it.
fn class_name(object: &Json) -> &str {
    let annotation =
        object["metadata"]["annotations"].get("volume.beta.kubernetes.io/storage-class");
    annotation.unwrap_or(&object["spec"]["storageClassName"]).str()
}

fn holder(volume: &Json) -> Option<Key> {
    let claim = volume["spec"].get("claimRef")?;
    Some(Key::new(KindId::PERSISTENT_VOLUME_CLAIM, claim["namespace"].text(), claim["name"].text()))
}

fn set_phase(object: &Object, phase: &str, turn: &mut Turn<'_>) -> Option<Object> {
    let mut status = object["status"].clone();
    status.set("phase", phase);
    turn.update_status(object, status)
}

/// Returns the claim once it is bound.
fn find_volume(claim: &Object, turn: &mut Turn<'_>) -> Option<Object> {
    let (class, names_volume) =
        (class_of(claim, turn), !claim["spec"]["volumeName"].str().is_empty());
    let waits = class.as_ref().is_some_and(|class| binding::waits_for_consumer(class));
    if let Some(volume) = binding::volumes_for(claim, turn).first()
        && (!waits || names_volume || binding::is_reserved_for(volume, claim))
    {
        return binding::bind(claim, volume, turn);
    }
    let has_consumer = !claim["metadata"]["annotations"][binding::SELECTED_NODE].is_null();
    match (class, class_name(claim)) {
        _ if names_volume => {}
        (Some(_), _) if waits && !has_consumer => {
            turn.note(
                claim,
                "WaitForFirstConsumer",
                "waiting for first consumer to be created before binding",
            );
        }
        (Some(class), _) if binding::provisions(&class) => {
            return binding::provision(claim, &class, turn);
        }
        (Some(_), _) => turn.warn(
            claim,
            "ProvisioningFailed",
            "no volume plugin matched name: kubernetes.io/no-provisioner",
        ),
        (None, "") => return find_volume(&give_default_class(claim, turn)?, turn),
        (None, name) => {
            turn.warn(
                claim,
                "ProvisioningFailed",
                &format!("storageclass.storage.k8s.io \"{name}\" not found"),
            );
        }
    }
    None
}

/// A claim that was made when there was no default class gets the newest one.
fn give_default_class(claim: &Object, turn: &mut Turn<'_>) -> Option<Object> {
    let defaults = turn
        .server
        .list(KindId::STORAGE_CLASS, "")
        .filter(|class| class["metadata"]["annotations"][DEFAULT_CLASS] == "true");
    let newest = defaults
        .min_by_key(|class| std::cmp::Reverse(class["metadata"]["creationTimestamp"].str()));
    let Some(class) = newest.filter(|_| claim["spec"]["storageClassName"].is_null()).cloned()
    else {
        turn.note(
            claim,
            "FailedBinding",
            "no persistent volumes available for this claim and no storage class is set",
        );
        return None;
    };
    turn.patch(claim, map! {"spec" => map! {"storageClassName" => class.name()}})
        .filter(|claim| !class_name(claim).is_empty())
}

fn sync_bound_claim(claim: &Object, turn: &mut Turn<'_>) {
    let volume = turn.get(&volume_key(claim["spec"]["volumeName"].str()));
    match volume
        .filter(|volume| holder(volume).is_none() || binding::is_reserved_for(volume, claim))
    {
        None => drop(turn.update_status(claim, map! {"phase" => "Lost"})),
        Some(volume) if claim["status"]["phase"] != "Bound" || holder(&volume).is_none() => {
            drop(binding::bind(claim, &volume, turn))
        }
        Some(volume)
            if requested(claim) > Quantity::of(&claim["status"]["capacity"]["storage"]) =>
        {
            expand(claim, &volume, turn)
        }
        Some(_) => {}
    }
}

/// As a driver does it that needs no step on the node.
fn expand(claim: &Object, volume: &Object, turn: &mut Turn<'_>) {
    let size = map! {"storage" => &claim["spec"]["resources"]["requests"]["storage"]};
    let began = condition(claim, "Resizing")["lastTransitionTime"].as_time().unwrap_or(turn.now());
    let mut status = claim["status"].clone();
    status.set("allocatedResources", &size);
    if turn.is_due(claim.key(), after(began, SECONDS_TO_EXPAND)) {
        if turn.patch(volume, map! {"spec" => map! {"capacity" => &size}}).is_none() {
            return;
        }
        status.set("capacity", size);
        status.remove("allocatedResourceStatuses");
        remove_condition(&mut status, "Resizing");
    } else {
        status.set("allocatedResourceStatuses", map! {"storage" => "ControllerResizeInProgress"});
        set_condition(&mut status, new_condition("Resizing", true, "", ""), began);
    }
    turn.update_status(claim, status);
}

fn sync_volume(volume: &Object, turn: &mut Turn<'_>) {
    let claim = holder(volume).and_then(|claim| turn.get(&claim));
    let phase = match volume["spec"]["claimRef"]["uid"].str() {
        "" => "Available",
        uid if claim.is_some_and(|claim| claim.uid() == uid) => return,
        _ => "Released",
    };
    let Some(volume) = set_phase(volume, phase, turn) else { return };
    if volume.is_terminating() {
        turn.set_finalizer(&volume, VOLUME_PROTECTION, false);
    } else if phase == "Released"
        && volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
        && turn.delete(&volume)
    {
        turn.queue.add(volume.key().clone());
    }
}

fn ephemeral_volumes(pod: &Json) -> impl Iterator<Item = &Json> {
    pod["spec"]["volumes"].items().iter().filter(|volume| !volume["ephemeral"].is_null())
}

fn make_ephemeral_claims(pod: &Object, turn: &mut Turn<'_>) {
    for volume in ephemeral_volumes(pod).filter(|_| !pod.is_terminating()) {
        let Some(key) = claim_of(pod, volume).filter(|key| turn.server.get(key).is_none()) else {
            continue;
        };
        let mut claim = volume["ephemeral"]["volumeClaimTemplate"].clone();
        claim["metadata"].set("name", key.name);
        claim["metadata"].set("namespace", key.namespace);
        claim["metadata"].set("ownerReferences", list![controller_reference(pod)]);
        turn.on_behalf_of("ephemeral-volume-controller", |turn| {
            turn.create(KindId::PERSISTENT_VOLUME_CLAIM, claim).ok()
        });
    }
}
