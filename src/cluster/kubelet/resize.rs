//! Changing the resources of a pod that runs.

use jiff::Timestamp;

use super::container::{Container, TIME_TO_START, later};
use crate::api::{Object, Quantity};
use crate::cluster::actor::Turn;
use crate::cluster::pods::{containers, is_finished};
use crate::cluster::resources::Resources;
use crate::json::Json;

pub enum Resize {
    None,
    /// The node has no room for it: for now (`Deferred`), or at all (`Infeasible`).
    Pending {
        reason: &'static str,
        message: String,
    },
    InProgress {
        until: Timestamp,
    },
}

impl Resize {
    pub fn advance(
        &mut self,
        running: &mut [Container],
        pod: &Object,
        node: &Object,
        turn: &mut Turn<'_>,
    ) {
        let now = turn.now();
        let is_new = |(container, spec): (&Container, &Json)| {
            spec.get("resources").is_some_and(|wanted| *wanted != container.allocated)
        };
        if running.iter().zip(containers(pod)).any(is_new) {
            *self = refusal(pod, node, turn)
                .unwrap_or(Resize::InProgress { until: later(now, TIME_TO_START) });
            if !self.is_pending() {
                for (container, spec) in running.iter_mut().zip(containers(pod)) {
                    container.allocated = spec["resources"].clone();
                }
            }
        } else if self.is_pending() || self.due().is_some_and(|until| until <= now) {
            *self = Resize::None;
            for (container, spec) in running.iter_mut().zip(containers(pod)) {
                if container.is_running() && needs_restart(container, spec) {
                    container.replace(pod, now);
                } else {
                    container.applied = container.allocated.clone();
                }
            }
        }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self, Resize::Pending { .. })
    }

    pub fn due(&self) -> Option<Timestamp> {
        match self {
            Resize::InProgress { until } => Some(*until),
            _ => None,
        }
    }
}

fn refusal(pod: &Object, node: &Object, turn: &Turn<'_>) -> Option<Resize> {
    let wanted = Resources::of_pod(pod, Resources::wanted_by);
    let room = Resources::of(&node["status"]["allocatable"]);
    let mut used = Resources::default();
    if let Some(name) = wanted.exceeding(&room, &used).next() {
        let (wanted, room) = (wanted.get(name), room.get(name));
        let message = format!(
            "Node didn't have enough capacity: {name}, requested: {wanted}, capacity: {room}"
        );
        return Some(Resize::Pending { reason: "Infeasible", message });
    }
    for other in turn
        .pods_on(node.name())
        .iter()
        .filter(|other| other.key() != pod.key() && !is_finished(other))
    {
        used.add(&allocated_to(other), 1);
    }
    let name = wanted.exceeding(&room, &used).next()?;
    let (wanted, used, room) = (wanted.get(name), used.get(name), room.get(name));
    let message = format!(
        "Node didn't have enough resource: {name}, requested: {wanted}, used: {used}, capacity: {room}"
    );
    Some(Resize::Pending { reason: "Deferred", message })
}

/// A pod whose own resize is pending holds only what it had before.
fn allocated_to(pod: &Json) -> Resources {
    if crate::cluster::conditions::holds(pod, "PodResizePending") {
        Resources::of_pod(pod, |spec| Resources::in_use_by(pod, spec).unwrap_or_default())
    } else {
        Resources::requested_by(pod)
    }
}

fn needs_restart(container: &Container, spec: &Json) -> bool {
    let restarting = spec["resizePolicy"]
        .items()
        .iter()
        .filter(|policy| policy["restartPolicy"] == "RestartContainer");
    restarting.map(|policy| policy["resourceName"].str()).any(|name| {
        let amounts = |resources: &Json| {
            ["requests", "limits"].map(|side| Quantity::of(&resources[side][name]))
        };
        amounts(&container.applied) != amounts(&container.allocated)
    })
}
