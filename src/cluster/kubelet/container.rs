//! The life of one container.

use std::hash::{BuildHasher, Hash};
use std::time::Duration;

use jiff::Timestamp;
use rustc_hash::FxBuildHasher;

use super::mounts::lack_of_environment;
use crate::api::{Key, Object};
use crate::cluster::Behaviour;
use crate::cluster::actor::Turn;
use crate::cluster::pods::container_status;
use crate::json::{Json, Text};

pub const TIME_TO_START: Duration = Duration::from_millis(800);
pub const TIME_TO_STOP: Duration = Duration::from_millis(500);
/// How long a probe takes to pass, an init container to finish, and a crashing one to crash.
const MOMENT: Duration = Duration::from_millis(200);
/// How long the containers of a Job run, unless the scenario says otherwise.
const TIME_FOR_A_JOB: Duration = Duration::from_secs(2);

const FIRST_BACKOFF: Duration = Duration::from_secs(10);
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
/// A run of this length makes the kubelet forget earlier crashes.
const GOOD_RUN: Duration = Duration::from_secs(600);

const CREATING: &str = "ContainerCreating";
const PULL_FAILED: &str = "ErrImagePull";
const PULL_BACKOFF: &str = "ImagePullBackOff";

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Init,
    Sidecar,
    Main,
}

pub struct Container {
    pub role: Role,
    state: State,
    /// The image that the spec named at the last look.
    image: Text,
    /// The image and the ids of the latest run, as the status shows them.
    identity: Option<Identity>,
    restarts: i64,
    /// How the run before the present state ended.
    last_exit: Json,
    backoff: Duration,
    /// The `resources` that the node has set aside, and those that are in force.
    pub allocated: Json,
    pub applied: Json,
}

struct Identity {
    image: Text,
    image_id: Text,
    container_id: Text,
}

enum State {
    /// Its turn has not come.
    Queued,
    /// Without `until`, it tries again whenever the pod is looked at.
    Waiting {
        reason: &'static str,
        message: Json,
        until: Option<Timestamp>,
    },
    Running(Run),
    Exited {
        exit: Json,
        restart_at: Option<Timestamp>,
    },
}

struct Run {
    started_at: Timestamp,
    behaviour: Behaviour,
    ready: bool,
    ready_at: Option<Timestamp>,
    /// When it ends by itself, and with what code.
    exit: Option<(Timestamp, i64)>,
    /// When it has been stopped to make way for a new image or size.
    replaced_at: Option<Timestamp>,
}

impl Container {
    /// Takes over from what the status of `pod` says, which for a new pod is nothing.
    pub fn of(pod: &Object, spec: &Json, role: Role, turn: &Turn<'_>) -> Container {
        let status = container_status(pod, spec);
        let resources = status.get("resources").or(spec.get("resources")).cloned();
        let resources = resources.unwrap_or_else(|| map! {});
        let mut container = Container {
            role,
            state: State::Queued,
            image: status.get("image").unwrap_or(&spec["image"]).text(),
            identity: status.get("containerID").map(|id| Identity {
                image: status["image"].text(),
                image_id: status["imageID"].text(),
                container_id: id.text(),
            }),
            restarts: status["restartCount"].int(),
            last_exit: status["lastState"]["terminated"].clone(),
            backoff: Duration::ZERO,
            allocated: resources.clone(),
            applied: resources,
        };
        if let Some(started_at) = status["state"]["running"]["startedAt"].as_time() {
            let behaviour = container.behaviour(pod, turn);
            let run = Run::new(started_at, behaviour, MOMENT);
            container.state = State::Running(Run { ready: status["ready"].is_true(), ..run });
        } else if let Some(exit) = status["state"].get("terminated") {
            let restart_at =
                container.restarts_after(pod, exit["exitCode"].int()).then(|| turn.now());
            container.state = State::Exited { exit: exit.clone(), restart_at };
        }
        container
    }

    /// Does what is due. Returns the object that it has to wait for, if any.
    pub fn advance(&mut self, pod: &Object, spec: &Json, turn: &mut Turn<'_>) -> Option<Key> {
        let now = turn.now();
        if spec["image"] != self.image.as_str() {
            self.image = spec["image"].text();
            self.replace(pod, now);
        }
        match &self.state {
            State::Queued => self.wait(CREATING, Json::Null, Some(later(now, TIME_TO_START))),
            State::Running(_) => return self.run(pod, spec, turn),
            State::Exited { restart_at: None, .. } => {}
            _ if self.due().is_some_and(|due| now < due) => {}
            State::Waiting { reason: PULL_FAILED, .. } => {
                let message = format!("Back-off pulling image \"{}\"", self.image);
                let until = later(now, self.next_backoff());
                self.wait(PULL_BACKOFF, message.into(), Some(until));
            }
            _ => return self.start(pod, spec, turn),
        }
        None
    }

    /// When it next does something by itself.
    pub fn due(&self) -> Option<Timestamp> {
        match &self.state {
            State::Queued => None,
            State::Waiting { until, .. } => *until,
            State::Exited { restart_at, .. } => *restart_at,
            State::Running(run) => {
                let ready_at = run.ready_at.filter(|_| !run.ready);
                [ready_at, run.exit.map(|(at, _)| at), run.replaced_at].into_iter().flatten().min()
            }
        }
    }

    /// Makes it start afresh, with no backoff, as after a change of its image.
    pub fn replace(&mut self, pod: &Object, now: Timestamp) {
        self.backoff = Duration::ZERO;
        let may_restart = self.restarts_after(pod, 1);
        match &mut self.state {
            State::Running(run) if may_restart => run.replaced_at = Some(later(now, TIME_TO_STOP)),
            State::Running(run) => run.exit = Some((later(now, TIME_TO_STOP), killed_code(pod))),
            State::Waiting { reason: PULL_FAILED, message, .. } => {
                let message = std::mem::take(message);
                self.wait(PULL_BACKOFF, message, None);
            }
            State::Waiting { reason, until, .. } if *reason != CREATING => *until = None,
            _ => {}
        }
    }

    /// Ends it for good, along with its pod.
    pub fn stop(&mut self, pod: &Object, now: Timestamp) {
        let exit = match &self.state {
            State::Running(run) if self.role == Role::Sidecar => self.exit_record(run, 0, now),
            State::Running(run) if self.role == Role::Init => self.exit_record(run, 143, now),
            State::Running(run) => self.exit_record(run, killed_code(pod), now),
            State::Exited { exit, .. } => exit.clone(),
            _ if !self.last_exit.is_null() => self.last_exit.clone(),
            _ => map! {
                "exitCode" => 137,
                "reason" => "ContainerStatusUnknown",
                "message" => "The container could not be located when the pod was terminated",
            },
        };
        self.state = State::Exited { exit, restart_at: None };
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running(_))
    }

    pub fn has_run(&self) -> bool {
        self.identity.is_some()
    }

    /// Whether the kubelet has got as far as trying to start it.
    pub fn was_tried(&self) -> bool {
        self.has_run() || matches!(self.state, State::Waiting { reason, .. } if reason != CREATING)
    }

    /// The code with which it has exited for good.
    pub fn final_code(&self) -> Option<i64> {
        match &self.state {
            State::Exited { exit, restart_at: None } => Some(exit["exitCode"].int()),
            _ => None,
        }
    }

    pub fn is_ready(&self) -> bool {
        match self.role {
            Role::Init => self.final_code() == Some(0),
            _ => matches!(&self.state, State::Running(run) if run.ready),
        }
    }

    /// Whether the containers behind this init container may start.
    pub fn lets_others_start(&self) -> bool {
        if self.role == Role::Sidecar { self.has_run() } else { self.is_ready() }
    }

    /// Its entry in `containerStatuses`. Until it is tried it waits for the reason `untried`.
    pub fn status(&self, spec: &Json, untried: &'static str) -> Json {
        let state = match &self.state {
            State::Queued | State::Waiting { reason: CREATING, .. } => {
                map! {"waiting" => map! {"reason" => untried}}
            }
            State::Waiting { reason, message, .. } => {
                map! {"waiting" => map! {"message" => message, "reason" => *reason}}
            }
            State::Running(run) => map! {"running" => map! {"startedAt" => run.started_at}},
            State::Exited { exit, .. } => map! {"terminated" => exit},
        };
        let identity = self.identity.as_ref();
        map! {
            "allocatedResources" => identity.map(|_| &self.allocated["requests"]),
            "containerID" => identity.map(|identity| &identity.container_id),
            "image" => identity.map_or_else(|| spec["image"].text(), |identity| identity.image.clone()),
            "imageID" => identity.map(|identity| identity.image_id.clone()).unwrap_or_default(),
            "lastState" => map! {"terminated" => &self.last_exit},
            "name" => &spec["name"],
            "ready" => self.is_ready(),
            "resources" => identity.map(|_| &self.applied),
            "restartCount" => self.restarts,
            "started" => self.is_running(),
            "state" => state,
        }
    }

    fn start(&mut self, pod: &Object, spec: &Json, turn: &mut Turn<'_>) -> Option<Key> {
        let now = turn.now();
        if let State::Exited { exit, .. } = &self.state {
            self.last_exit = exit.clone();
        }
        let behaviour = self.behaviour(pod, turn);
        if behaviour == Behaviour::PullFailure {
            let message = format!("Failed to pull image \"{}\": not found", self.image);
            turn.warn(pod, "Failed", &message);
            self.wait(PULL_FAILED, message.into(), Some(later(now, TIME_TO_START)));
            return None;
        }
        if let Some(lack) = lack_of_environment(pod, spec, turn.server) {
            turn.warn(pod, "Failed", &format!("Error: {}", lack.message));
            self.wait("CreateContainerConfigError", lack.message.into(), None);
            return Some(lack.key);
        }
        self.restarts += i64::from(self.has_run());
        let container_id = digest((pod.uid(), &spec["name"], self.restarts));
        self.identity = Some(Identity {
            image: self.image.clone(),
            image_id: image_id(&self.image),
            container_id: format!("containerd://{container_id}").into(),
        });
        self.applied = self.allocated.clone();
        self.state = State::Running(Run::new(now, behaviour, self.time_to_be_ready(spec)));
        self.run(pod, spec, turn)
    }

    fn run(&mut self, pod: &Object, spec: &Json, turn: &mut Turn<'_>) -> Option<Key> {
        let (now, behaviour) = (turn.now(), self.behaviour(pod, turn));
        let State::Running(run) = &mut self.state else { return None };
        // What runs has its image already, and one that is being replaced has the old one.
        if behaviour != run.behaviour
            && behaviour != Behaviour::PullFailure
            && run.replaced_at.is_none()
        {
            *run = Run {
                started_at: run.started_at,
                ready: run.ready,
                ..Run::new(now, behaviour, MOMENT)
            };
        }
        run.ready = run.ready_at.is_some_and(|at| run.ready || at <= now);
        let State::Running(run) = &self.state else { return None };
        if run.replaced_at.is_some_and(|at| at <= now) {
            self.last_exit = self.exit_record(run, 0, now);
            return self.start(pod, spec, turn);
        }
        if let Some((_, code)) = run.exit.filter(|(at, _)| *at <= now) {
            let exit = self.exit_record(run, code, now);
            if later(run.started_at, GOOD_RUN) <= now {
                self.backoff = Duration::ZERO;
            }
            self.exit(pod, spec, exit, turn);
        }
        None
    }

    /// The first restart comes at once, and each further one after a longer wait.
    fn exit(&mut self, pod: &Object, spec: &Json, exit: Json, turn: &mut Turn<'_>) {
        let now = turn.now();
        if !self.restarts_after(pod, exit["exitCode"].int()) {
            self.state = State::Exited { exit, restart_at: None };
        } else if self.backoff.is_zero() {
            self.backoff = FIRST_BACKOFF / 2;
            self.state = State::Exited { exit, restart_at: Some(later(now, TIME_TO_START)) };
        } else {
            let wait = self.next_backoff();
            let (name, namespace, uid) = (pod.name(), pod.namespace(), pod.uid());
            let (container, whole) = (spec["name"].str(), format!("{name}_{namespace}({uid})"));
            turn.warn(
                pod,
                "BackOff",
                &format!("Back-off restarting failed container {container} in pod {whole}"),
            );
            let message = format!(
                "back-off {} restarting failed container={container} pod={whole}",
                go_duration(wait)
            );
            self.last_exit = exit;
            self.wait("CrashLoopBackOff", message.into(), Some(later(now, wait)));
        }
    }

    fn wait(&mut self, reason: &'static str, message: Json, until: Option<Timestamp>) {
        self.state = State::Waiting { reason, message, until };
    }

    fn next_backoff(&mut self) -> Duration {
        self.backoff = (self.backoff * 2).clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
        self.backoff
    }

    fn behaviour(&self, pod: &Object, turn: &Turn<'_>) -> Behaviour {
        use Behaviour::{NeverReady, Ready, ReadyAfter, Succeeds};
        let is_of_job = || {
            pod.controller()
                .is_some_and(|owner| owner["kind"] == "Job" && owner["apiVersion"] == "batch/v1")
        };
        match (self.role, turn.behaviours.of(pod, &self.image)) {
            (Role::Init, None | Some(Ready | ReadyAfter(_) | NeverReady)) => Succeeds(MOMENT),
            (_, Some(behaviour)) => behaviour,
            (Role::Main, None) if is_of_job() => Succeeds(TIME_FOR_A_JOB),
            (_, None) => Ready,
        }
    }

    fn restarts_after(&self, pod: &Json, exit_code: i64) -> bool {
        match (self.role, pod["spec"]["restartPolicy"].str()) {
            (Role::Sidecar, _) | (Role::Main, "Always") => true,
            (_, "Never") => false,
            _ => exit_code != 0,
        }
    }

    /// No probe passes before its initial delay. A restart always shows as a moment of unreadiness.
    fn time_to_be_ready(&self, spec: &Json) -> Duration {
        let probes =
            ["startupProbe", "readinessProbe"].into_iter().filter_map(|probe| spec.get(probe));
        let delay = probes
            .map(|probe| Duration::from_secs(probe["initialDelaySeconds"].int().unsigned_abs()))
            .max();
        match delay {
            None if self.restarts == 0 => Duration::ZERO,
            delay => MOMENT.max(delay.unwrap_or_default()),
        }
    }

    fn exit_record(&self, run: &Run, code: i64, now: Timestamp) -> Json {
        map! {
            "containerID" => self.identity.as_ref().map(|identity| &identity.container_id),
            "exitCode" => code,
            "finishedAt" => now,
            "reason" => if code == 0 { "Completed" } else { "Error" },
            "startedAt" => run.started_at,
        }
    }
}

impl Run {
    fn new(now: Timestamp, behaviour: Behaviour, time_to_be_ready: Duration) -> Run {
        let (ready_after, exit) = match behaviour {
            Behaviour::Ready | Behaviour::PullFailure => (Some(time_to_be_ready), None),
            Behaviour::ReadyAfter(time) => (Some(time), None),
            Behaviour::NeverReady => (None, None),
            Behaviour::CrashLoop => (None, Some((MOMENT, 1))),
            Behaviour::Succeeds(time) => (Some(time_to_be_ready), Some((time, 0))),
            Behaviour::Fails(time) => (Some(time_to_be_ready), Some((time, 1))),
        };
        Run {
            started_at: now,
            behaviour,
            ready: false,
            ready_at: ready_after.map(|time| later(now, time)),
            exit: exit.map(|(time, code)| (later(now, time), code)),
            replaced_at: None,
        }
    }
}

/// A server shuts down cleanly when asked. A task that is cut short has failed.
fn killed_code(pod: &Json) -> i64 {
    if pod["spec"]["restartPolicy"] == "Always" { 0 } else { 143 }
}

pub fn later(start: Timestamp, time: Duration) -> Timestamp {
    start.saturating_add(time).unwrap_or(Timestamp::MAX)
}

fn go_duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m{}s", seconds / 60, seconds % 60),
    }
}

fn image_id(image: &Text) -> Text {
    if image.contains('@') {
        return image.clone();
    }
    let repository = image
        .rsplit_once(':')
        .filter(|(_, tag)| !tag.contains('/'))
        .map_or(image.as_str(), |(name, _)| name);
    format!("{repository}@sha256:{}", digest(image)).into()
}

/// Looks like a SHA-256.
fn digest(content: impl Hash) -> String {
    let [a, b, c, d] = [0u8, 1, 2, 3].map(|part| FxBuildHasher.hash_one((part, &content)));
    format!("{a:016x}{b:016x}{c:016x}{d:016x}")
}
