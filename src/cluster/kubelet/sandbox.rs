//! The life of one pod on its node: volumes, init containers, the others, and the end.

use std::time::Duration;

use jiff::Timestamp;

use super::container::{Container, Role, TIME_TO_STOP, later};
use super::mounts::lack_of_volumes;
use super::resize::Resize;
use crate::api::{Key, Object};
use crate::cluster::actor::{Turn, after};
use crate::cluster::pods::{containers, is_finished, is_sidecar};
use crate::json::{Json, Text};

pub struct Sandbox {
    pub started_at: Timestamp,
    /// Empty until the sandbox is up.
    pub address: Text,
    /// In the order of [`containers`].
    pub containers: Vec<Container>,
    pub resize: Resize,
    pub past_deadline: bool,
    mounted: bool,
    /// When the containers will have stopped, once they were told to.
    stop_at: Option<Timestamp>,
}

impl Sandbox {
    /// Takes over from what the status of `pod` says, which for a new pod is nothing.
    pub fn of(pod: &Object, turn: &Turn<'_>) -> Sandbox {
        let inits = pod["spec"]["initContainers"].items().len();
        let containers = containers(pod).enumerate().map(|(at, spec)| {
            let role = match at < inits {
                true if is_sidecar(spec) => Role::Sidecar,
                true => Role::Init,
                false => Role::Main,
            };
            Container::of(pod, spec, role, turn)
        });
        let address = pod["status"]["podIP"].text();
        Sandbox {
            started_at: pod["status"]["startTime"].as_time().unwrap_or(turn.now()),
            containers: containers.collect(),
            resize: Resize::None,
            past_deadline: false,
            mounted: !address.is_empty(),
            address,
            stop_at: None,
        }
    }

    /// Does what is due. Returns the objects that it has to wait for.
    pub fn advance(&mut self, pod: &Object, node: &Object, turn: &mut Turn<'_>) -> Vec<Key> {
        let now = turn.now();
        if self.stop_at.is_none() {
            self.past_deadline = self.deadline(pod).is_some_and(|deadline| deadline <= now);
        }
        if self.past_deadline || pod.is_terminating() || is_finished(pod) {
            // A second delete may shorten the grace period.
            let stop_at =
                later(now, self.time_to_stop(pod)).min(self.stop_at.unwrap_or(Timestamp::MAX));
            self.stop_at = Some(stop_at);
            if stop_at <= now {
                self.containers.iter_mut().for_each(|container| container.stop(pod, now));
            }
            return Vec::new();
        }
        if !self.mounted
            && let Some(lack) = lack_of_volumes(pod, turn.server)
        {
            turn.warn(pod, "FailedMount", &lack.message);
            return vec![lack.key];
        }
        self.mounted = true;
        self.resize.advance(&mut self.containers, pod, node, turn);
        let mut awaited = Vec::from_iter(self.resize.is_pending().then(|| node.key().clone()));
        for (container, spec) in self.containers.iter_mut().zip(containers(pod)) {
            awaited.extend(container.advance(pod, spec, turn));
            if container.role != Role::Main && !container.lets_others_start() {
                break;
            }
        }
        if self.has_failed_to_initialize()
            || self.with_role(Role::Main).all(|main| main.final_code().is_some())
        {
            let sidecars = self
                .containers
                .iter_mut()
                .filter(|other| other.role == Role::Sidecar && other.has_run());
            sidecars.for_each(|sidecar| sidecar.stop(pod, now));
        }
        awaited
    }

    /// When it next does something by itself.
    pub fn due(&self, pod: &Json) -> Option<Timestamp> {
        if self.has_ended() {
            return None;
        }
        let timers = self
            .containers
            .iter()
            .map(Container::due)
            .chain([self.resize.due(), self.deadline(pod)]);
        self.stop_at.or_else(|| timers.flatten().min())
    }

    pub fn is_up(&self) -> bool {
        self.containers.iter().any(Container::was_tried)
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase(), "Succeeded" | "Failed")
    }

    pub fn phase(&self) -> &'static str {
        let mains = || self.with_role(Role::Main);
        if mains().all(|main| main.final_code() == Some(0)) && !self.past_deadline {
            "Succeeded"
        } else if self.has_failed_to_initialize() || mains().all(|main| main.final_code().is_some())
        {
            "Failed"
        } else if mains().all(Container::has_run) {
            "Running"
        } else {
            "Pending"
        }
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = &Container> {
        self.containers.iter().filter(move |container| container.role == role)
    }

    fn has_failed_to_initialize(&self) -> bool {
        self.with_role(Role::Init).any(|init| init.final_code().is_some_and(|code| code != 0))
    }

    fn deadline(&self, pod: &Json) -> Option<Timestamp> {
        Some(after(self.started_at, pod["spec"]["activeDeadlineSeconds"].as_i64()?))
    }

    /// A `preStop` sleep adds to it, and the grace period caps it.
    fn time_to_stop(&self, pod: &Json) -> Duration {
        let seconds = |field: &Json| Duration::from_secs(field.int().unsigned_abs());
        let running = self
            .containers
            .iter()
            .zip(containers(pod))
            .filter(|(container, _)| container.is_running());
        let needed = running.map(|(_, spec)| {
            TIME_TO_STOP + seconds(&spec["lifecycle"]["preStop"]["sleep"]["seconds"])
        });
        let grace = pod["metadata"]
            .get("deletionGracePeriodSeconds")
            .unwrap_or(&pod["spec"]["terminationGracePeriodSeconds"]);
        needed.max().unwrap_or_default().min(seconds(grace))
    }
}
