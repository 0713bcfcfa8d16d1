//! The rules that turn the state of instances into rows of progress, and rows into a verdict.

use std::time::Duration;

use super::Target;
use crate::operators::kubeblocks::instanceset::belongs_to;
use crate::operators::kubeblocks::manager::{Meta, Result};
use crate::operators::kubeblocks::naming::Instances;
use crate::operators::kubeblocks::types::*;

#[derive(Default)]
pub struct Progress {
    pub rows: Vec<Row>,
    /// How many rows have to complete, if that is known.
    pub expected: Option<usize>,
    /// What has yet to happen. `None` when the work is done.
    pub awaited: Option<String>,
    /// When to look again, though nothing that is watched has changed.
    pub poll: Option<Duration>,
}

impl Progress {
    pub fn awaiting(what: impl Into<String>) -> Progress {
        Progress { awaited: Some(what.into()), ..Progress::default() }
    }

    /// The instances are not known yet.
    pub fn unknown() -> Progress {
        Progress::awaiting("waiting for the InstanceSet to report")
    }

    pub fn add(&mut self, other: Progress) {
        self.rows.extend(other.rows);
        self.expected = self.expected.into_iter().chain(other.expected).reduce(|a, b| a + b);
        self.awaited = self.awaited.take().or(other.awaited);
        self.poll = self.poll.into_iter().chain(other.poll).min();
    }

    pub fn completed(&self) -> usize {
        self.rows.iter().filter(|row| row.is_complete()).count()
    }

    pub fn failure(&self) -> Option<&Row> {
        self.rows.iter().find(|row| row.status == RowStatus::Failed)
    }
}

impl Row {
    fn is_complete(&self) -> bool {
        matches!(self.status, RowStatus::Succeed | RowStatus::Failed)
    }

    pub fn summary(&self) -> String {
        format!("{}: {}", self.object_key, self.message)
    }
}

pub fn pod_row(pod: &str, status: RowStatus, message: impl Into<String>) -> Row {
    Row { object_key: format!("Pod/{pod}"), status, message: message.into() }
}

impl Target<'_> {
    /// The work is done when all rows are complete and, if it `needs_phase`, the component rests.
    /// The variants that observe always need the phase, and need it to speak of the present spec.
    pub fn judge(&self, rows: Vec<Row>, expected: usize, needs_phase: bool) -> Progress {
        let cluster = self.pass.cluster;
        let summary = cluster.status.components.get(self.name).cloned().unwrap_or_default();
        let rests = matches!(summary.phase, Some(Phase::Running | Phase::Stopped | Phase::Failed));
        let agrees = match self.observes() {
            true => {
                rests
                    && summary.up_to_date
                    && cluster.status.observed_generation == cluster.generation()
            }
            false => !needs_phase || rests && (expected > 0 || self.settings.layout.replicas == 0),
        };
        let awaited = match rows.iter().find(|row| !row.is_complete()) {
            Some(row) => Some(row.summary()),
            None if rows.len() != expected => {
                Some(format!("found {} of {expected} instances", rows.len()))
            }
            None => {
                (!agrees).then(|| format!("waiting for component {} to come to rest", self.name))
            }
        };
        Progress { rows, expected: Some(expected), awaited, poll: None }
    }

    /// Applies one rule to every instance.
    pub fn follow_all(&self, rule: impl Fn(&str) -> Row) -> Result<Progress> {
        let Some(instances) = self.instances(&self.settings.layout)? else {
            return Ok(Progress::unknown());
        };
        Ok(self.judge(instances.keys().map(|pod| rule(pod)).collect(), instances.len(), true))
    }

    /// The create rule. Nothing checks that the pod is new.
    pub fn created(&self, pod: &str) -> Row {
        let (status, message) = if !self.exists(pod) {
            (RowStatus::Pending, "waiting for the pod to be created")
        } else if self.is_named_by(INSTANCE_FAILURE, pod) {
            (RowStatus::Failed, "the pod has failed")
        } else if self.is_named_by(INSTANCE_READY, pod) || self.is_named_by(INSTANCE_AVAILABLE, pod)
        {
            (RowStatus::Processing, "waiting for the pod to be available")
        } else {
            (RowStatus::Succeed, "created")
        };
        pod_row(pod, status, message)
    }

    /// The delete rule. Nothing checks that the pod ever existed.
    pub fn deleted(&self, pod: &str) -> Row {
        if !self.exists(pod) {
            return pod_row(pod, RowStatus::Succeed, "deleted");
        }
        let status = if self.is_named_by(INSTANCE_READY, pod) {
            RowStatus::Processing
        } else {
            RowStatus::Pending
        };
        pod_row(pod, status, "waiting for the pod to be deleted")
    }

    /// The rolling rule: a row for each real pod, or for those of them that are `among` some.
    pub fn rolled(
        &self,
        among: Option<&Instances>,
        done: &str,
        is_applied: impl Fn(&Pod) -> bool,
    ) -> Vec<Row> {
        let pods = self.pass.cx.pods.list(|pod| {
            belongs_to(pod, self.namespace(), &self.workload)
                && among.is_none_or(|among| among.contains_key(pod.name()))
        });
        let waiting = format!("waiting for the pod to be {done}");
        let row = |pod: &Pod| {
            let (status, message) = match is_applied(pod) {
                true if self.is_available(pod) => (RowStatus::Succeed, done),
                true if pod.has_failed() => (RowStatus::Failed, "the pod has failed"),
                true => (RowStatus::Processing, "waiting for the pod to be available"),
                false if self.is_new(pod) || pod.is_terminating() => {
                    (RowStatus::Processing, &*waiting)
                }
                false => (RowStatus::Pending, &*waiting),
            };
            pod_row(pod.name(), status, message)
        };
        pods.iter().map(|pod| row(pod)).collect()
    }

    pub fn is_new(&self, pod: &Pod) -> bool {
        pod.creation_timestamp.as_ref().is_some_and(|created| created.0 >= self.pass.started())
    }

    pub fn is_available(&self, pod: &Pod) -> bool {
        pod.is_available(self.set.as_ref().map_or(0, |set| set.spec.min_ready_seconds))
    }

    fn exists(&self, pod: &str) -> bool {
        self.set.as_ref().is_some_and(|set| set.status.current_revisions.contains_key(pod))
    }

    fn is_named_by(&self, condition: &str, pod: &str) -> bool {
        self.set
            .as_ref()
            .is_some_and(|set| set.status.named_by(condition).iter().any(|name| name == pod))
    }
}
