//! Works out how many evictions a PodDisruptionBudget allows.

use std::collections::{BTreeMap, BTreeSet};

use super::controller::{Controller, owner};
use super::owned::{Round, count, scaled};
use super::selectors::Selectors;
use crate::api::{Answer, Change, Key, KindId, Object, Server, Verb};
use crate::cluster::actor::{Turn, after};
use crate::cluster::conditions::{new_condition, set_condition};
use crate::cluster::pods::is_ready;
use crate::json::{Json, Map};

/// How long an evicted pod counts as disrupted before its deletion shows.
const EVICTION_SECONDS: i64 = 120;

#[derive(Default)]
pub struct Budgets;

impl Controller for Budgets {
    const NAME: &'static str = "disruption-controller";
    const KIND: KindId = KindId::POD_DISRUPTION_BUDGET;

    fn heeds(_: &Object, is_own: bool) -> bool {
        !is_own
    }

    fn sync(&mut self, budget: &Object, turn: &mut Turn<'_>) -> Option<()> {
        let pods = turn.pods_selected(budget.namespace(), &budget["spec"]["selector"]);
        if pods.is_empty() {
            turn.note(budget, "NoPods", "No matching pods found");
        }
        let mut status = budget["status"].clone();
        let (allowed, reason, message) = match count_pods(turn, budget, &pods, &mut status) {
            Ok(0) => (0, "InsufficientPods", String::new()),
            Ok(allowed) => (allowed, "SufficientPods", String::new()),
            Err(error) => {
                let message = format!("Failed to calculate the number of expected pods: {error}");
                turn.warn(budget, "CalculateExpectedPodCountFailed", &message);
                (0, "SyncFailed", error)
            }
        };
        status.set("disruptionsAllowed", allowed);
        let mut verdict = new_condition("DisruptionAllowed", allowed > 0, reason, "");
        verdict.set("message", message);
        verdict.set("observedGeneration", &status["observedGeneration"]);
        set_condition(&mut status, verdict, turn.now());
        turn.update_status(budget, status).map(drop)
    }

    fn concerned(change: &Change, _: &Server, selectors: &Selectors) -> Vec<Key> {
        selectors.selecting_pod(change)
    }
}

/// Writes the counts into `status`, and returns how many pods can be spared.
fn count_pods(
    turn: &mut Turn<'_>,
    budget: &Object,
    pods: &[Object],
    status: &mut Json,
) -> Result<i64, String> {
    let (least, most) = (&budget["spec"]["minAvailable"], &budget["spec"]["maxUnavailable"]);
    let expected = match (least, most) {
        (Json::Null, Json::Null) => 0,
        (Json::Int(_), _) => pods.len() as i64,
        _ => expected_scale(turn, pods)?,
    };
    let desired = match most {
        Json::Null => scaled(least, expected, Round::Up),
        _ => (expected - scaled(most, expected, Round::Up)).max(0),
    };
    let live = pods.iter().filter(|pod| !pod.is_terminating());
    let evicted = live.clone().filter_map(|pod| {
        let at = &budget["status"]["disruptedPods"][pod.name().as_str()];
        let lapsed = turn.is_due(budget.key(), after(at.as_time()?, EVICTION_SECONDS));
        (!lapsed).then(|| (pod.name().clone(), at.clone()))
    });
    let evicted: Map = evicted.collect();
    let healthy = count(live, |pod| is_ready(pod) && evicted.get(pod.name()).is_none());
    status.set("disruptedPods", (!evicted.is_empty()).then_some(evicted));
    status.set("observedGeneration", &budget["metadata"]["generation"]);
    status.set("expectedPods", expected);
    status.set("desiredHealthy", desired);
    status.set("currentHealthy", healthy);
    Ok(if expected > 0 { (healthy - desired).max(0) } else { 0 })
}

/// The replicas that the controllers of `pods` want.
fn expected_scale(turn: &mut Turn<'_>, pods: &[Object]) -> Result<i64, String> {
    let by_controller: BTreeMap<_, _> =
        pods.iter().filter_map(|pod| Some((pod.controller()?["uid"].str(), pod))).collect();
    let workloads = by_controller.values().map(|pod| {
        workload(turn.server, pod)
            .ok_or_else(|| format!("found no controllers for pod \"{}\"", pod.name()))
    });
    let workloads: BTreeSet<Key> = workloads.collect::<Result<_, _>>()?;
    let scale = |key: Key| {
        let kind = turn.server.kind(key.kind).clone();
        match turn.server.call(&turn.request(Verb::Get, key).subresource("scale")) {
            Ok(Answer::Other { body, .. }) => Ok(body["spec"]["replicas"].int()),
            _ => Err(format!(
                "{}.{} does not implement the scale subresource",
                kind.plural, kind.group
            )),
        }
    };
    workloads.into_iter().map(scale).sum()
}

/// The controller of a pod, or the Deployment above that.
fn workload(server: &Server, pod: &Object) -> Option<Key> {
    let reference = pod.controller()?;
    let kind = server.kind_of(reference["apiVersion"].str(), reference["kind"].str())?.id;
    let key = owner(pod, kind, server)?;
    let deployment = owner(server.get(&key)?, KindId::DEPLOYMENT, server);
    Some(deployment.filter(|_| kind == KindId::REPLICA_SET).unwrap_or(key))
}
