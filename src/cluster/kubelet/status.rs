//! The status that a kubelet writes for a pod. Fields and conditions of others stay as they are.

use jiff::Timestamp;

use super::container::{Container, Role};
use super::node;
use super::resize::Resize;
use super::sandbox::Sandbox;
use crate::cluster::conditions::{condition, new_condition, remove_condition, set_condition};
use crate::cluster::pods::{self, containers, is_finished};
use crate::json::Json;

/// Whether a condition holds, its reason and its message.
type Verdict = (bool, &'static str, String);

const HOLDS: Verdict = (true, "", String::new());

pub fn of(pod: &Json, node: &Json, sandbox: &Sandbox, now: Timestamp) -> Json {
    let mut status = pod["status"].clone();
    let phase = if is_finished(pod) { pods::phase(pod) } else { sandbox.phase() };
    status.set("phase", phase);
    status.set("observedGeneration", &pod["metadata"]["generation"]);
    status.set("startTime", sandbox.started_at);
    if sandbox.past_deadline && sandbox.has_ended() {
        status.set("reason", "DeadlineExceeded");
        status.set("message", "Pod was active on the node longer than the specified deadline");
    }
    for (one, all, address) in [
        ("hostIP", "hostIPs", node::address(node).text()),
        ("podIP", "podIPs", sandbox.address.clone()),
    ] {
        if !address.is_empty() && status[one] != address.as_str() {
            status.set(all, list![map! {"ip" => &address}]);
            status.set(one, address);
        }
    }
    set_containers(&mut status, pod, sandbox);
    set_conditions(&mut status, pod, sandbox, phase, now);
    status
}

fn set_containers(status: &mut Json, pod: &Json, sandbox: &Sandbox) {
    let inits = pod["spec"]["initContainers"].items().len();
    let untried = if inits == 0 { "ContainerCreating" } else { "PodInitializing" };
    let all = sandbox.containers.iter().zip(containers(pod));
    let mut init_statuses: Vec<Json> =
        all.map(|(container, spec)| container.status(spec, untried)).collect();
    let mut statuses = init_statuses.split_off(inits);
    // The real kubelet sorts them too, which trips those who take them to be in the spec's order.
    statuses.sort_by(|a, b| a["name"].str().cmp(b["name"].str()));
    status.set("containerStatuses", statuses);
    status.set("initContainerStatuses", (inits > 0).then_some(init_statuses));
}

fn set_conditions(status: &mut Json, pod: &Json, sandbox: &Sandbox, phase: &str, now: Timestamp) {
    let containers_ready = containers_ready(pod, sandbox, phase);
    let ready = if containers_ready.0 { gates_open(pod) } else { containers_ready.clone() };
    let pending = match &sandbox.resize {
        Resize::Pending { reason, message } => Some((true, *reason, message.clone())),
        _ => None,
    };
    let is_up = sandbox.is_up() && !sandbox.has_ended();
    for (condition_type, verdict) in [
        ("PodResizePending", pending),
        ("PodResizeInProgress", sandbox.resize.due().map(|_| HOLDS)),
        ("PodReadyToStartContainers", Some((is_up, "", String::new()))),
        ("Initialized", Some(initialized(pod, sandbox, phase))),
        ("Ready", Some(ready)),
        ("ContainersReady", Some(containers_ready)),
        ("PodScheduled", Some(HOLDS)),
    ] {
        let Some((holds, reason, message)) = verdict else {
            remove_condition(status, condition_type);
            continue;
        };
        let mut new = new_condition(condition_type, holds, reason, &message);
        new.set("observedGeneration", &pod["metadata"]["generation"]);
        set_condition(status, new, now);
    }
}

fn initialized(pod: &Json, sandbox: &Sandbox, phase: &str) -> Verdict {
    match names(pod, sandbox, |container| {
        container.role != Role::Main && !container.lets_others_start()
    }) {
        _ if phase == "Succeeded" => (true, "PodCompleted", String::new()),
        Some(names) => (
            false,
            "ContainersNotInitialized",
            format!("containers with incomplete status: [{names}]"),
        ),
        None => HOLDS,
    }
}

fn containers_ready(pod: &Json, sandbox: &Sandbox, phase: &str) -> Verdict {
    match names(pod, sandbox, |container| container.role != Role::Init && !container.is_ready()) {
        _ if phase == "Succeeded" => (false, "PodCompleted", String::new()),
        _ if phase == "Failed" => (false, "PodFailed", String::new()),
        Some(names) => {
            (false, "ContainersNotReady", format!("containers with unready status: [{names}]"))
        }
        None => HOLDS,
    }
}

fn gates_open(pod: &Json) -> Verdict {
    let gates =
        pod["spec"]["readinessGates"].items().iter().map(|gate| gate["conditionType"].str());
    let closed: Vec<String> = gates
        .filter_map(|gate| match condition(pod, gate)["status"].as_str() {
            Some("True") => None,
            Some(other) => Some(format!(
                "the status of pod readiness gate {gate:?} is not \"True\", but {other}"
            )),
            None => Some(format!(
                "corresponding condition of pod readiness gate {gate:?} does not exist."
            )),
        })
        .collect();
    if closed.is_empty() { HOLDS } else { (false, "ReadinessGatesNotReady", closed.join(", ")) }
}

/// The names of the containers that pass `test`, if any do.
fn names(pod: &Json, sandbox: &Sandbox, test: impl Fn(&Container) -> bool) -> Option<String> {
    let passing =
        sandbox.containers.iter().zip(containers(pod)).filter(|(container, _)| test(container));
    let names: Vec<&str> = passing.map(|(_, spec)| spec["name"].str()).collect();
    (!names.is_empty()).then(|| names.join(" "))
}
