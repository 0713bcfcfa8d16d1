//! What a kubelet reports of its node.

use std::net::Ipv4Addr;

use jiff::Timestamp;

use super::address_text;
use crate::api::{Object, Revision};
use crate::cluster::actor::Turn;
use crate::cluster::conditions::{condition, new_condition, set_condition};
use crate::json::Json;

pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

/// The reason that the node controller gives for the conditions of a silent node.
pub const SILENT: &str = "NodeStatusUnknown";

/// The type, status, reason and message of each condition of a healthy node.
pub const HEALTHY: [(&str, bool, &str, &str); 4] = [
    (
        "MemoryPressure",
        false,
        "KubeletHasSufficientMemory",
        "kubelet has sufficient memory available",
    ),
    ("DiskPressure", false, "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
    ("PIDPressure", false, "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
    ("Ready", true, "KubeletReady", "kubelet is posting ready status"),
];

/// What a node has of whatever its manifest does not mention.
const ROOM: [(&str, &str); 4] =
    [("cpu", "64"), ("ephemeral-storage", "1Ti"), ("memory", "256Gi"), ("pods", "1k")];

const PLATFORM_LABELS: [(&str, &str); 4] = [
    ("beta.kubernetes.io/arch", "amd64"),
    ("beta.kubernetes.io/os", "linux"),
    ("kubernetes.io/arch", "amd64"),
    ("kubernetes.io/os", "linux"),
];

const FIRST_NODE_ADDRESS: u32 = Ipv4Addr::new(172, 16, 0, 0).to_bits();
const NODE_ADDRESSES: Revision = 1 << 20;

/// A node that its kubelet will make ready, with room to spare.
pub fn node_manifest(name: &str) -> Json {
    labelled(map! {"apiVersion" => "v1", "kind" => "Node", "metadata" => map! {"name" => name}})
}

pub fn is_reported(node: &Json) -> bool {
    let ready = condition(node, "Ready");
    !ready.is_null()
        && ready["reason"] != SILENT
        && !address(node).is_null()
        && ROOM.iter().all(|(name, _)| node["status"]["allocatable"].get(name).is_some())
}

pub fn address(node: &Json) -> &Json {
    &node["status"]["addresses"].find("type", "InternalIP")["address"]
}

pub fn report(node: &Object, turn: &mut Turn<'_>) {
    if let Some(node) = turn.update(node, labelled(node.json().clone())) {
        turn.update_status(&node, status(&node, node.revision(), turn.now()));
    }
}

/// The status of `node` with its gaps filled, so that what a user has written there stands.
/// Its address comes from `serial`, which no other node may share.
pub fn status(node: &Json, serial: Revision, now: Timestamp) -> Json {
    let mut status = node["status"].clone();
    for (name, amount) in ROOM {
        let allocatable = status["allocatable"].get(name).cloned();
        fill(&mut status["capacity"], name, allocatable.unwrap_or_else(|| amount.into()));
    }
    for (name, amount) in status["capacity"].clone().entries() {
        fill(&mut status["allocatable"], name, amount);
    }
    if address(node).is_null() {
        let internal = address_text(FIRST_NODE_ADDRESS + (serial % NODE_ADDRESSES) as u32);
        status["addresses"].list_mut().extend([
            map! {"type" => "InternalIP", "address" => internal},
            map! {"type" => "Hostname", "address" => &node["metadata"]["name"]},
        ]);
    }
    for (condition_type, holds, reason, message) in HEALTHY {
        let old = condition(node, condition_type);
        if old.is_null() || old["reason"] == SILENT {
            let mut new = new_condition(condition_type, holds, reason, message);
            new["lastHeartbeatTime"] = now.into();
            set_condition(&mut status, new, now);
        }
    }
    for (field, value) in
        [("architecture", "amd64"), ("operatingSystem", "linux"), ("kubeletVersion", "v1.34.3")]
    {
        fill(&mut status["nodeInfo"], field, value);
    }
    status
}

fn labelled(mut node: Json) -> Json {
    let hostname = format!("{:.63}", node["metadata"]["name"].str());
    let labels = &mut node["metadata"]["labels"];
    fill(labels, HOSTNAME_LABEL, hostname.trim_end_matches(['-', '.']));
    for (label, value) in PLATFORM_LABELS {
        fill(labels, label, value);
    }
    node
}

fn fill(map: &mut Json, key: &str, value: impl Into<Json>) {
    if map.get(key).is_none_or(|old| old.str().is_empty()) {
        map[key] = value.into();
    }
}
