//! Ends the pods that no kubelet will ever end.

use super::{Countdowns, disrupted};
use crate::api::{Change, Key, KindId, Object, Server};
use crate::cluster::actor::{Actor, Turn};
use crate::cluster::conditions::holds;
use crate::cluster::index::alters;
use crate::cluster::pods::{is_finished, node_key, node_name};
use crate::cluster::queue::Queue;

/// The real collector makes its round this often, and gives a missing node two more to appear.
const SECONDS_A_ROUND: i64 = 20;
const SECONDS_FOR_A_MISSING_NODE: i64 = 3 * SECONDS_A_ROUND;

#[derive(Default)]
pub struct PodCollector {
    countdowns: Countdowns,
}

impl Actor for PodCollector {
    fn name(&self) -> &'static str {
        "pod-garbage-collector"
    }

    fn observe(&mut self, change: &Change, server: &Server, queue: &mut Queue<'_>) {
        let key = change.key();
        let may_strand = || {
            alters(change, |pod| &pod["spec"])
                || alters(change, |pod| &pod["metadata"]["deletionTimestamp"])
        };
        match (key.kind, &change.new) {
            (KindId::NODE, new) if new.as_ref().is_none_or(is_out_of_service) => {
                queue.add_pods_on(&key.name)
            }
            (KindId::POD, None) if self.countdowns.stop(key) => queue.cancel(key.clone()),
            (KindId::POD, Some(pod)) if may_strand() && reprieve(pod, server).is_some() => {
                queue.add(key.clone())
            }
            _ => {}
        }
    }

    fn act(&mut self, key: &Key, turn: &mut Turn<'_>) {
        let Some(pod) = turn.get(key) else { return };
        let Some(seconds) = reprieve(&pod, turn.server) else {
            self.countdowns.stop(key);
            return;
        };
        if !self.countdowns.has_run_out(key, seconds, turn) {
            return;
        }
        if !is_finished(&pod) {
            let mut status = match seconds {
                SECONDS_FOR_A_MISSING_NODE => {
                    disrupted(&pod, "DeletionByPodGC", "PodGC: node no longer exists", turn.now())
                }
                _ => pod["status"].clone(),
            };
            status.set("phase", "Failed");
            turn.update_status(&pod, status);
        }
        turn.delete_with(&pod, None, Some(0));
    }
}

/// After how many seconds `pod` is collected, if it is stranded.
fn reprieve(pod: &Object, server: &Server) -> Option<i64> {
    let is_stuck = match (node_name(pod), server.get(&node_key(node_name(pod)))) {
        ("", _) => true,
        (_, Some(node)) => is_out_of_service(node),
        (_, None) => return Some(SECONDS_FOR_A_MISSING_NODE),
    };
    (is_stuck && pod.is_terminating()).then_some(SECONDS_A_ROUND)
}

fn is_out_of_service(node: &Object) -> bool {
    !holds(node, "Ready")
        && !node["spec"]["taints"].find("key", "node.kubernetes.io/out-of-service").is_null()
}
