//! Notices silent nodes, and keeps each node's taints in step with its conditions.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::api::{Change, Key, KindId, Object, Server};
use crate::cluster::actor::{Actor, Turn, after};
use crate::cluster::conditions::{condition, holds, set_condition};
use crate::cluster::kubelet::node::{HEALTHY, SILENT};
use crate::cluster::pods::is_ready;
use crate::cluster::queue::Queue;
use crate::json::Json;

pub const NAME: &str = "node-controller";

/// The default of `--node-monitor-grace-period`.
const SECONDS_OF_SILENCE: i64 = 50;

const CORDON: &str = "node.kubernetes.io/unschedulable";
/// A condition, a status, and the taint that a node has while they match.
const TAINTS: [(&str, &str, &str); 6] = [
    ("Ready", "False", "node.kubernetes.io/not-ready"),
    ("Ready", "Unknown", "node.kubernetes.io/unreachable"),
    ("MemoryPressure", "True", "node.kubernetes.io/memory-pressure"),
    ("DiskPressure", "True", "node.kubernetes.io/disk-pressure"),
    ("PIDPressure", "True", "node.kubernetes.io/pid-pressure"),
    ("NetworkUnavailable", "True", "node.kubernetes.io/network-unavailable"),
];

#[derive(Default)]
pub struct Lifecycle {
    unready: BTreeSet<Key>,
    ready: usize,
}

impl Actor for Lifecycle {
    fn name(&self) -> &'static str {
        NAME
    }

    fn observe(&mut self, change: &Change, server: &Server, queue: &mut Queue<'_>) {
        let key = change.key();
        if key.kind != KindId::NODE {
            return;
        }
        let is_ready =
            |node: &Option<Object>| node.as_ref().is_some_and(|node| holds(node, "Ready"));
        let had_ready = self.ready > 0;
        self.ready =
            self.ready + usize::from(is_ready(&change.new)) - usize::from(is_ready(&change.old));
        self.unready.remove(key);
        if had_ready != (self.ready > 0) {
            self.unready.iter().for_each(|node| queue.add(node.clone()));
        }
        let Some(node) = &change.new else { return };
        if !holds(node, "Ready") {
            self.unready.insert(key.clone());
        }
        if self.taints(node, server.now()) != node["spec"]["taints"].items() {
            queue.add(key.clone());
        }
    }

    fn act(&mut self, key: &Key, turn: &mut Turn<'_>) {
        let Some(node) = turn.get(key) else { return };
        let silent_since = turn
            .behaviours
            .lost_since(&key.name)
            .filter(|_| condition(&node, "Ready")["reason"] != SILENT);
        if silent_since.is_some_and(|since| turn.is_due(key, after(since, SECONDS_OF_SILENCE))) {
            return give_up_on(&node, turn);
        }
        let taints = self.taints(&node, turn.now());
        let mut body = node.json().clone();
        body["spec"].set("taints", (!taints.is_empty()).then_some(taints));
        turn.update(&node, body);
    }
}

impl Lifecycle {
    /// The taints that `node` should have. With no node ready the fault is more likely the control
    /// plane's, so that nothing is evicted.
    fn taints(&self, node: &Json, now: Timestamp) -> Vec<Json> {
        let mut wanted = Vec::new();
        for (condition_type, status, key) in TAINTS {
            if condition(node, condition_type)["status"] == status {
                wanted.push((key, "NoSchedule"));
                wanted.extend(
                    (condition_type == "Ready" && self.ready > 0).then_some((key, "NoExecute")),
                );
            }
        }
        wanted.extend(node["spec"]["unschedulable"].is_true().then_some((CORDON, "NoSchedule")));
        // Until its kubelet has reported, a node keeps the taint that it was admitted with.
        let has_reported = !condition(node, "Ready").is_null();
        let is_ours = |key: &str| {
            key == CORDON || (has_reported && TAINTS.iter().any(|(_, _, ours)| *ours == key))
        };
        let mut taints = node["spec"]["taints"].items().to_vec();
        taints.retain(|taint| {
            !is_ours(taint["key"].str())
                || wanted.contains(&(taint["key"].str(), taint["effect"].str()))
        });
        for (key, effect) in wanted {
            if !taints.iter().any(|taint| taint["key"] == key && taint["effect"] == effect) {
                taints.push(map! {"key" => key, "effect" => effect, "timeAdded" => now});
            }
        }
        taints
    }
}

/// Says that nothing is known of a silent node, and that its pods are not ready.
fn give_up_on(node: &Object, turn: &mut Turn<'_>) {
    let now = turn.now();
    let mut status = node["status"].clone();
    for (condition_type, ..) in HEALTHY {
        let unknown = map! {
            "type" => condition_type,
            "status" => "Unknown",
            "reason" => SILENT,
            "message" => "Kubelet stopped posting node status.",
            "lastHeartbeatTime" => &condition(node, condition_type)["lastHeartbeatTime"],
        };
        set_condition(&mut status, unknown, now);
    }
    turn.update_status(node, status);
    turn.note(node, "NodeNotReady", &format!("Node {} status is now: NodeNotReady", node.name()));
    for pod in turn.pods_on(node.name()).iter().filter(|pod| is_ready(pod)) {
        let (mut status, mut ready) = (pod["status"].clone(), condition(pod, "Ready").clone());
        ready.set("status", "False");
        set_condition(&mut status, ready, now);
        turn.update_status(pod, status);
        turn.warn(pod, "NodeNotReady", "Node is not ready");
    }
}
