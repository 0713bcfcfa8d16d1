//! Deletes the pods that do not tolerate a `NoExecute` taint of their node, or no longer do.

use super::{Countdowns, disrupted};
use crate::api::{Change, Key, KindId, Object, Server};
use crate::cluster::actor::{Actor, Turn};
use crate::cluster::index::alters;
use crate::cluster::placement::tolerates;
use crate::cluster::pods::{node_key, node_name};
use crate::cluster::queue::Queue;
use crate::json::Json;

#[derive(Default)]
pub struct TaintEviction {
    countdowns: Countdowns,
}

impl Actor for TaintEviction {
    fn name(&self) -> &'static str {
        "taint-eviction-controller"
    }

    fn observe(&mut self, change: &Change, server: &Server, queue: &mut Queue<'_>) {
        let key = change.key();
        match (key.kind, &change.new) {
            (KindId::NODE, new) if !evicting(change.old.as_ref()).eq(evicting(new.as_ref())) => {
                queue.add_pods_on(&key.name);
            }
            (KindId::POD, None) if self.countdowns.stop(key) => queue.cancel(key.clone()),
            (KindId::POD, Some(pod))
                if alters(change, |pod| &pod["spec"]) && patience(pod, server).is_some() =>
            {
                queue.add(key.clone());
            }
            _ => {}
        }
    }

    fn act(&mut self, key: &Key, turn: &mut Turn<'_>) {
        let Some(pod) = turn.get(key).filter(|pod| !pod.is_terminating()) else { return };
        let Some(seconds) = patience(&pod, turn.server) else {
            self.countdowns.stop(key);
            return turn.queue.cancel(key.clone());
        };
        if self.countdowns.has_run_out(key, seconds, turn) {
            turn.note(
                &pod,
                "TaintManagerEviction",
                &format!("Marking for deletion Pod {}/{}", key.namespace, key.name),
            );
            let message = "Taint manager: deleting due to NoExecute taint";
            if let Some(pod) = turn
                .update_status(&pod, disrupted(&pod, "DeletionByTaintManager", message, turn.now()))
            {
                turn.delete(&pod);
            }
        }
    }
}

fn evicting(node: Option<&Object>) -> impl Iterator<Item = &Json> {
    let taints = node.into_iter().flat_map(|node| node["spec"]["taints"].items());
    taints.filter(|taint| taint["effect"] == "NoExecute")
}

/// For how many seconds `pod` puts up with the taints of its node, unless it does for ever.
fn patience(pod: &Json, server: &Server) -> Option<i64> {
    let tolerations = pod["spec"]["tolerations"].items();
    let limits = evicting(server.get(&node_key(node_name(pod)))).filter_map(|taint| {
        let toleration = tolerations.iter().find(|toleration| tolerates(toleration, taint));
        toleration.map_or(Some(0), |toleration| toleration["tolerationSeconds"].as_i64())
    });
    limits.min()
}
