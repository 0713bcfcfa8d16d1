//! Keeps a number of like pods running.

use std::cmp::Reverse;

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::controller::{Controller, owner};
use super::owned::{self, BURST, count, nonzero};
use crate::api::{Error, KindId, Object};
use crate::cluster::actor::Turn;
use crate::cluster::conditions::{holds, new_condition, remove_condition, set_condition};
use crate::cluster::pods::{is_active, is_ready, node_name};
use crate::json::{Json, Text};

const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

#[derive(Default)]
pub struct ReplicaSets;

impl Controller for ReplicaSets {
    const NAME: &'static str = "replicaset-controller";
    const KIND: KindId = KindId::REPLICA_SET;
    const OWNS: &'static [KindId] = &[KindId::POD];

    fn heeds(_: &Object, is_own: bool) -> bool {
        !is_own
    }

    fn sync(&mut self, set: &Object, turn: &mut Turn<'_>) -> Option<()> {
        let pods = owned::claim(turn, set, KindId::POD, is_active)?;
        let failure = if set.is_terminating() { None } else { resize(turn, set, &pods).err() };
        // The status tells of the pods as they were found, so it lags one sync behind.
        let mut status = status(turn, set, &pods);
        match failure {
            None => remove_condition(&mut status, "ReplicaFailure"),
            Some(_) if holds(set, "ReplicaFailure") => {}
            Some(error) => {
                let failure = new_condition("ReplicaFailure", true, "FailedCreate", &error.message);
                set_condition(&mut status, failure, turn.now());
            }
        }
        turn.update_status(set, status).map(drop)
    }
}

fn resize(turn: &mut Turn<'_>, set: &Object, pods: &[Object]) -> Result<(), Error> {
    let wanted = usize::try_from(set["spec"]["replicas"].int()).unwrap_or_default();
    if pods.len() < wanted {
        let pod = owned::new_pod(set, &set["spec"]["template"]);
        for _ in (pods.len()..wanted).take(BURST) {
            owned::create_pod(turn, set, pod.clone())?;
        }
    } else if pods.len() > wanted {
        for pod in deletion_order(turn, set, pods).iter().take(BURST.min(pods.len() - wanted)) {
            owned::delete_pod(turn, set, pod);
        }
    }
    Ok(())
}

fn deletion_order(turn: &Turn<'_>, set: &Object, pods: &[Object]) -> Vec<Object> {
    let crowding = siblings_by_node(turn, set);
    // Ages count by their order of magnitude, and the uid breaks ties at random.
    let magnitude =
        |since: Option<Timestamp>| turn.now().duration_since(since?).as_nanos().checked_ilog2();
    let mut pods = pods.to_vec();
    pods.sort_by_cached_key(|pod| {
        let metadata = &pod["metadata"];
        (
            owned::progress(pod),
            metadata["annotations"][DELETION_COST].str().parse::<i32>().unwrap_or_default(),
            Reverse(crowding.get(node_name(pod)).copied()),
            magnitude(owned::ready_since(pod)),
            owned::by_restarts(pod),
            magnitude(metadata["creationTimestamp"].as_time()),
            metadata["uid"].text(),
        )
    });
    pods
}

/// How many pods of the same Deployment each node has.
fn siblings_by_node(turn: &Turn<'_>, set: &Object) -> FxHashMap<Text, usize> {
    let deployment = owner(set, KindId::DEPLOYMENT, turn.server).and_then(|key| turn.get(&key));
    let sets = deployment.iter().flat_map(|it| owned::controlled(turn, it, KindId::REPLICA_SET));
    let mut counts = FxHashMap::default();
    for pod in sets.flat_map(|set| owned::controlled(turn, &set, KindId::POD)).filter(is_active) {
        *counts.entry(node_name(&pod).into()).or_default() += 1;
    }
    counts
}

fn status(turn: &mut Turn<'_>, set: &Object, pods: &[Object]) -> Json {
    let labels = set["spec"]["template"]["metadata"]["labels"].entries();
    let has_labels =
        |pod: &Object| labels.iter().all(|(key, value)| pod.labels()[key.as_str()] == *value);
    map! {
        "observedGeneration" => &set["metadata"]["generation"],
        "replicas" => pods.len(),
        "fullyLabeledReplicas" => nonzero(count(pods, has_labels)),
        "readyReplicas" => nonzero(count(pods, |pod| is_ready(pod))),
        "availableReplicas" => nonzero(count(pods, |pod| owned::is_available(turn, set, pod))),
        "conditions" => &set["status"]["conditions"],
    }
}
