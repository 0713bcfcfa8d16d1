//! The counts and conditions of a Deployment.

use super::{Rollout, actual, available, replicas};
use crate::cluster::actor::after;
use crate::cluster::conditions::{condition, new_condition, remove_condition};
use crate::cluster::workloads::owned::nonzero;
use crate::json::Json;

const PROGRESSING: &str = "Progressing";
const REPLICA_FAILURE: &str = "ReplicaFailure";

const COMPLETE: &str = "NewReplicaSetAvailable";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";
const PAUSED: &str = "DeploymentPaused";

impl Rollout<'_, '_> {
    pub(super) fn report_counts(&mut self) -> Option<()> {
        self.write_status(self.counts())
    }

    /// Pausing stops the deadline's clock, and resuming starts it afresh.
    pub(super) fn report_pause(&mut self) -> Option<()> {
        let reason = &condition(&self.deployment, PROGRESSING)["reason"];
        let mut status = self.deployment["status"].clone();
        match (self.deployment["spec"]["paused"].is_true(), reason.str()) {
            (_, TIMED_OUT) => {}
            (true, _) => self.set_progress(&mut status, "Unknown", PAUSED, "Deployment is paused"),
            (false, PAUSED) => {
                self.set_progress(
                    &mut status,
                    "Unknown",
                    "DeploymentResumed",
                    "Deployment is resumed",
                );
            }
            (false, _) => {}
        }
        self.write_status(status)
    }

    pub(super) fn report_progress(&mut self) -> Option<()> {
        let mut status = self.counts();
        if self.has_deadline() {
            self.judge_progress(&mut status);
        } else {
            remove_condition(&mut status, PROGRESSING);
        }
        let mut failures =
            self.new.iter().chain(&self.old).map(|set| condition(set, REPLICA_FAILURE));
        match failures.find(|failure| !failure.is_null()) {
            Some(failure) => self.set_condition(&mut status, failure.clone()),
            None => remove_condition(&mut status, REPLICA_FAILURE),
        }
        self.write_status(status)
    }

    fn judge_progress(&mut self, status: &mut Json) {
        let before = condition(&self.deployment, PROGRESSING).clone();
        // Once a rollout has completed, only a new template starts another.
        if before["reason"] == COMPLETE && status["replicas"] == status["updatedReplicas"] {
            return;
        }
        let subject = match &self.new {
            Some(set) => format!("ReplicaSet \"{}\"", set.name()),
            None => format!("Deployment \"{}\"", self.deployment.name()),
        };
        if self.is_complete(status) {
            self.set_progress(
                status,
                "True",
                COMPLETE,
                &format!("{subject} has successfully progressed."),
            );
        } else if has_advanced(&self.deployment["status"], status) {
            let mut progress = new_condition(
                PROGRESSING,
                true,
                "ReplicaSetUpdated",
                &format!("{subject} is progressing."),
            );
            progress.set(
                "lastTransitionTime",
                (before["status"] == "True").then_some(&before["lastTransitionTime"]),
            );
            // Each advance restarts the deadline's clock.
            remove_condition(status, PROGRESSING);
            self.set_condition(status, progress);
        } else if before["reason"] != COMPLETE
            && let Some(since) = before["lastUpdateTime"].as_time()
            && self.turn.is_due(self.deployment.key(), after(since, self.deadline_seconds() + 1))
        {
            self.set_progress(
                status,
                "False",
                TIMED_OUT,
                &format!("{subject} has timed out progressing."),
            );
        }
    }

    fn counts(&self) -> Json {
        let (total, available) = (self.total(replicas), self.total(available));
        let mut status = map! {
            "observedGeneration" => &self.deployment["metadata"]["generation"],
            "replicas" => nonzero(self.total(actual)),
            "updatedReplicas" => self.new.as_ref().map(actual).and_then(nonzero),
            "readyReplicas" => nonzero(self.total(|set| set["status"]["readyReplicas"].int())),
            "availableReplicas" => nonzero(available),
            "unavailableReplicas" => nonzero((total - available).max(0)),
            "collisionCount" => &self.deployment["status"]["collisionCount"],
            "conditions" => &self.deployment["status"]["conditions"],
        };
        let enough = available >= self.wanted() - self.max_unavailable();
        let (reason, message) = match enough {
            true => ("MinimumReplicasAvailable", "Deployment has minimum availability."),
            false => {
                ("MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
            }
        };
        self.set_condition(&mut status, new_condition("Available", enough, reason, message));
        status
    }

    pub(super) fn is_complete(&self, status: &Json) -> bool {
        let counts = ["replicas", "updatedReplicas", "availableReplicas"];
        counts.iter().all(|count| status[*count].int() == self.wanted())
            && status["observedGeneration"].int() >= self.deployment["metadata"]["generation"].int()
    }

    fn deadline_seconds(&self) -> i64 {
        self.deployment["spec"]["progressDeadlineSeconds"].int()
    }

    pub(super) fn has_deadline(&self) -> bool {
        self.deadline_seconds() != i64::from(i32::MAX)
    }

    /// Sets the `Progressing` condition, which only a Deployment with a deadline has.
    pub(super) fn set_progress(&self, status: &mut Json, truth: &str, reason: &str, message: &str) {
        if self.has_deadline() {
            let progress = map! {"type" => PROGRESSING, "status" => truth, "reason" => reason, "message" => message};
            self.set_condition(status, progress);
        }
    }

    /// Unlike those of other kinds, a Deployment's condition stays as it is unless its status or
    /// reason changes, and then moves to the end of the list.
    fn set_condition(&self, status: &mut Json, mut new: Json) {
        let old = status["conditions"].find("type", new["type"].str());
        if old["status"] == new["status"] {
            if old["reason"] == new["reason"] {
                return;
            }
            new.set("lastTransitionTime", &old["lastTransitionTime"]);
        } else if new.get("lastTransitionTime").is_none() {
            new.set("lastTransitionTime", self.turn.now());
        }
        new.set("lastUpdateTime", self.turn.now());
        remove_condition(status, new["type"].str());
        status["conditions"].list_mut().push(new);
    }

    fn write_status(&mut self, status: Json) -> Option<()> {
        self.deployment = self.turn.update_status(&self.deployment, status)?;
        Some(())
    }
}

fn has_advanced(before: &Json, now: &Json) -> bool {
    let outdated = |status: &Json| status["replicas"].int() - status["updatedReplicas"].int();
    let counts = ["updatedReplicas", "readyReplicas", "availableReplicas"];
    outdated(now) < outdated(before)
        || counts.iter().any(|count| now[*count].int() > before[*count].int())
}
