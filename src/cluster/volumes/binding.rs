//! Finding or making a volume for a claim, and tying the two together.

use super::{class_name, requested, volume_key};
use crate::api::{KindId, LabelSelector, Object, Quantity};
use crate::cluster::actor::Turn;
use crate::cluster::kubelet::node::ZONE_LABEL;
use crate::cluster::placement::selects_node;
use crate::cluster::pods::node_key;
use crate::cluster::writes::reference;
use crate::json::Json;

pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
pub const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";
const BOUND_BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";

pub fn is_bound(claim: &Json) -> bool {
    !claim["spec"]["volumeName"].str().is_empty()
        && !claim["metadata"]["annotations"][BIND_COMPLETED].is_null()
}

pub fn waits_for_consumer(class: &Json) -> bool {
    class["volumeBindingMode"] == "WaitForFirstConsumer"
}

/// Every provisioner is taken to be running.
pub fn provisions(class: &Json) -> bool {
    class["provisioner"] != "kubernetes.io/no-provisioner"
}

pub fn provisions_for(class: &Json, node: &Json) -> bool {
    provisions(class) && selects_node(&allowed_nodes(class), node)
}

/// Whether the `claimRef` of `volume` names `claim`.
pub fn is_reserved_for(volume: &Json, claim: &Object) -> bool {
    let holder = &volume["spec"]["claimRef"];
    holder["name"] == claim.name().as_str()
        && holder["namespace"] == claim.namespace().as_str()
        && holder["uid"].as_str().is_none_or(|uid| uid == claim.uid())
}

/// The volumes that `claim` could be bound to: the one that it names, or one that is reserved for
/// it, or else those that are free, the smallest first.
pub fn volumes_for(claim: &Object, turn: &Turn<'_>) -> Vec<Object> {
    let spec = &claim["spec"];
    let mut volumes = match spec["volumeName"].str() {
        "" => turn.fetch(turn.index.unbound_volumes()),
        name => Vec::from_iter(turn.get(&volume_key(name))),
    };
    volumes.retain(|volume| {
        let modes = volume["spec"]["accessModes"].items();
        !volume.is_terminating()
            && capacity(volume) >= requested(claim)
            && volume["spec"]["volumeMode"] == spec["volumeMode"]
            && spec["accessModes"].items().iter().all(|mode| modes.contains(mode))
    });
    if let Some(reserved) = volumes.iter().find(|volume| is_reserved_for(volume, claim)) {
        return vec![reserved.clone()];
    }
    let selector = spec.get("selector").filter(|_| spec["volumeName"].str().is_empty());
    let selector =
        selector.and_then(|selector| LabelSelector::from_json(selector).ok()).unwrap_or_default();
    volumes.retain(|volume| {
        volume["spec"]["claimRef"].is_null()
            && class_name(volume) == class_name(claim)
            && selector.matches(volume.labels())
    });
    volumes.sort_by_key(|volume| capacity(volume));
    volumes
}

pub fn capacity(volume: &Json) -> Quantity {
    Quantity::of(&volume["spec"]["capacity"]["storage"])
}

/// Makes a volume for `claim` and binds it. Returns the bound claim.
pub fn provision(claim: &Object, class: &Object, turn: &mut Turn<'_>) -> Option<Object> {
    let (name, spec, provisioner) =
        (format!("pvc-{}", claim.uid()), &claim["spec"], &class["provisioner"]);
    let volume = map! {
        "metadata" => map! {"name" => name.as_str(), "annotations" => map! {PROVISIONED_BY => provisioner}},
        "spec" => map! {
            "accessModes" => &spec["accessModes"],
            "capacity" => map! {"storage" => &spec["resources"]["requests"]["storage"]},
            "claimRef" => reference(claim),
            "csi" => map! {"driver" => super::DRIVER, "volumeHandle" => name.as_str()},
            "mountOptions" => &class["mountOptions"],
            "nodeAffinity" => reach(claim, class, turn).map(|selector| map! {"required" => selector}),
            "persistentVolumeReclaimPolicy" => &class["reclaimPolicy"],
            "storageClassName" => class.name(),
            "volumeMode" => &spec["volumeMode"],
        },
    };
    let volume = turn.create(KindId::PERSISTENT_VOLUME, volume).ok()?;
    bind(claim, &volume, turn)
}

/// Returns the bound claim.
pub fn bind(claim: &Object, volume: &Object, turn: &mut Turn<'_>) -> Option<Object> {
    let mut body = volume.json().clone();
    if volume["spec"]["claimRef"].is_null() {
        body["metadata"]["annotations"].set(BOUND_BY_CONTROLLER, "yes");
    }
    body["spec"].set("claimRef", reference(claim));
    let volume = turn.update(volume, body)?;
    let volume = super::set_phase(&volume, "Bound", turn)?;

    let mut body = claim.json().clone();
    if claim["spec"]["volumeName"].str().is_empty() {
        body["metadata"]["annotations"].set(BOUND_BY_CONTROLLER, "yes");
    }
    if let Some(provisioner) = volume["metadata"]["annotations"].get(PROVISIONED_BY) {
        body["metadata"]["annotations"]
            .set("volume.kubernetes.io/storage-provisioner", provisioner);
    }
    body["metadata"]["annotations"].set(BIND_COMPLETED, "yes");
    body["spec"].set("volumeName", volume.name());
    let claim = turn.update(claim, body)?;

    let mut status = claim["status"].clone();
    status.set("phase", "Bound");
    status.set("accessModes", &volume["spec"]["accessModes"]);
    status.set("capacity", &volume["spec"]["capacity"]);
    turn.update_status(&claim, status)
}

/// The nodes from which a new volume can be used: the zone of its first consumer, if it has one.
fn reach(claim: &Json, class: &Json, turn: &Turn<'_>) -> Option<Json> {
    let node = turn.server.get(&node_key(claim["metadata"]["annotations"][SELECTED_NODE].str()));
    match node.and_then(|node| node.labels().get(ZONE_LABEL)) {
        Some(zone) => {
            let test = map! {"key" => ZONE_LABEL, "operator" => "In", "values" => list![zone]};
            Some(map! {"nodeSelectorTerms" => list![map! {"matchExpressions" => list![test]}]})
        }
        None => Some(allowed_nodes(class)).filter(|selector| !selector.is_null()),
    }
}

/// The `allowedTopologies` of a class as a node selector, or `Null` if it allows all.
fn allowed_nodes(class: &Json) -> Json {
    let terms = class["allowedTopologies"].items().iter().map(|term| {
        let tests = term["matchLabelExpressions"].items().iter();
        let tests = tests.map(
            |test| map! {"key" => &test["key"], "operator" => "In", "values" => &test["values"]},
        );
        map! {"matchExpressions" => tests.collect::<Json>()}
    });
    let terms: Vec<Json> = terms.collect();
    (!terms.is_empty()).then(|| map! {"nodeSelectorTerms" => terms}).into()
}
