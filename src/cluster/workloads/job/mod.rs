//! Runs pods until enough of them have succeeded.
//!
//! A pod holds a finalizer until its end is counted in the status, so the counts outlive the pods.

mod indexes;
mod launch;
mod verdict;

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use rustc_hash::FxHashMap;

use super::controller::{Controller, alters_standing, owner};
use super::owned::{self, count, nonzero};
use crate::api::{Change, Key, KindId, Object, Propagation, Server};
use crate::cluster::actor::{Turn, after};
use crate::cluster::conditions::{condition, holds, new_condition, set_condition};
use crate::cluster::index::alters;
use crate::cluster::pods::{is_active, is_finished, is_ready, phase};
use crate::cluster::writes::has_finalizer;
use crate::json::Json;
use indexes::Indexes;
use verdict::Verdict;

const TRACKING: &str = "batch.kubernetes.io/job-tracking";

/// Failures in a row: of each index if the Job limits them by index, or else of the whole Job.
type Streaks = BTreeMap<Option<i64>, Streak>;

#[derive(Clone, Copy)]
struct Streak {
    failures: i64,
    last: Timestamp,
}

#[derive(Default)]
pub struct Jobs(FxHashMap<Key, Streaks>);

impl Controller for Jobs {
    const NAME: &'static str = "job-controller";
    const KIND: KindId = KindId::JOB;
    const OWNS: &'static [KindId] = &[KindId::POD];
    const LAG: SignedDuration = SignedDuration::from_secs(1);

    fn sync(&mut self, job: &Object, turn: &mut Turn<'_>) -> Option<()> {
        job["spec"]
            .get("managedBy")
            .is_none_or(|by| *by == "kubernetes.io/job-controller")
            .then_some(())?;
        if ending(job).is_some() {
            self.forget(job);
            return owned::controlled(turn, job, KindId::POD)
                .iter()
                .try_for_each(|pod| release(turn, pod));
        }
        let pods = owned::claim(turn, job, KindId::POD, |_| true)?;
        let status = &job["status"];
        let run = Run {
            turn,
            job,
            pods,
            status: status.clone(),
            completed: Indexes::parse(status["completedIndexes"].str()),
            failed: Indexes::parse(status["failedIndexes"].str()),
            streaks: self.0.entry(job.key().clone()).or_default(),
        };
        run.sync()
    }

    fn forget(&mut self, gone: &Object) {
        self.0.remove(gone.key());
    }

    /// Restarts count against the backoff limit too.
    fn minds(change: &Change) -> bool {
        alters_standing(change)
            || alters(change, |pod| &pod["status"]["containerStatuses"])
            || alters(change, |pod| &pod["status"]["initContainerStatuses"])
    }

    fn leftover(change: &Change, server: &Server) -> Option<Key> {
        let pod = change
            .new
            .as_ref()
            .filter(|new| new.key().kind == KindId::POD && has_finalizer(new, TRACKING))?;
        owner(pod, KindId::JOB, server).is_none().then(|| pod.key().clone())
    }

    fn tidy(pod: &Object, turn: &mut Turn<'_>) {
        release(turn, pod);
    }
}

/// One sync of a Job.
struct Run<'a, 'b> {
    turn: &'a mut Turn<'b>,
    job: &'a Object,
    pods: Vec<Object>,
    status: Json,
    completed: Indexes,
    failed: Indexes,
    streaks: &'a mut Streaks,
}

impl Run<'_, '_> {
    fn sync(mut self) -> Option<()> {
        if self.status["startTime"].is_null() && !self.is_suspended() {
            self.status.set("startTime", self.turn.now());
        }
        let ended = self.count_ended();
        let mut verdict = self.verdict(&ended);
        if let Some(verdict) = &verdict {
            self.abandon(verdict);
        } else if !self.job.is_terminating() {
            self.launch();
            self.report_suspension();
        }
        verdict = verdict.or_else(|| self.completion());
        self.count_running();
        if let Some(verdict) = &verdict {
            self.conclude(verdict);
        }
        self.turn.update_status(self.job, self.status.clone())?;
        let tracked = if self.job.is_terminating() { &self.pods } else { &ended };
        tracked.iter().try_for_each(|pod| release(self.turn, pod))
    }

    /// Adds the pods that have ended since the last sync to the counts, and returns them.
    fn count_ended(&mut self) -> Vec<Object> {
        let has_ended = |pod: &&Object| {
            is_finished(pod) || (pod.is_terminating() && !self.waits_for_terminating())
        };
        let ended: Vec<_> = self
            .pods
            .iter()
            .filter(|pod| has_finalizer(pod, TRACKING))
            .filter(has_ended)
            .cloned()
            .collect();
        for pod in &ended {
            if phase(pod) == "Succeeded" {
                self.count_success(pod)
            } else {
                self.count_failure(pod)
            }
        }
        if self.is_indexed() {
            self.completed.truncate(self.job["spec"]["completions"].int());
            self.status.set("succeeded", nonzero(self.completed.count()));
            self.status.set(
                "completedIndexes",
                (self.completed.count() > 0).then(|| self.completed.to_string()),
            );
            self.status.set("failedIndexes", self.index_limit().map(|_| self.failed.to_string()));
        }
        ended
    }

    fn count_success(&mut self, pod: &Object) {
        self.streaks.remove(&self.streak_of(pod));
        match self.index(pod) {
            Some(index) if !self.failed.contains(index) => self.completed.insert(index),
            _ => self.add("succeeded", 1),
        }
    }

    fn count_failure(&mut self, pod: &Object) {
        let action = verdict::failure_rule(self.job, pod).map(|(rule, _)| rule["action"].str());
        let (name, last) = (self.streak_of(pod), self.turn.now());
        let counts = i64::from(action != Some("Ignore"));
        let streak = self.streaks.entry(name).or_insert(Streak { failures: 0, last });
        *streak = Streak { failures: streak.failures + counts, last };
        if let Some(index) = name.filter(|index| !self.completed.contains(*index))
            && (Some(streak.failures) > self.index_limit() || action == Some("FailIndex"))
        {
            self.failed.insert(index);
        }
        self.add("failed", counts);
    }

    /// Ends the pods that still run when the outcome is known.
    fn abandon(&mut self, verdict: &Verdict) {
        let active = self.active();
        if !verdict.succeeded {
            self.add("failed", count(&active, |pod| has_finalizer(pod, TRACKING)));
        }
        active.iter().for_each(|pod| self.dismiss(pod));
    }

    /// Deletes a pod whose end will not count.
    fn dismiss(&mut self, pod: &Object) {
        if release(self.turn, pod).is_some() {
            owned::delete_pod(self.turn, self.job, pod);
        }
    }

    fn count_running(&mut self) {
        self.pods = self.turn.fetch(self.pods.iter().map(Object::key));
        self.status.set("active", nonzero(count(&self.pods, is_active)));
        self.status.set("ready", count(&self.pods, |pod| is_active(pod) && is_ready(pod)));
        self.status.set("terminating", self.terminating().count());
        self.status.set("uncountedTerminatedPods", map! {});
    }

    /// The outcome is announced at once, and is final when the last pod has stopped.
    fn conclude(&mut self, verdict: &Verdict) {
        let Verdict { succeeded, reason, message } = verdict;
        let [interim, last] = verdict::CONDITIONS[usize::from(*succeeded)];
        self.set_condition(interim, true, reason, message);
        if self.pods.iter().all(|pod| is_finished(pod)) {
            self.set_condition(last, true, reason, message);
            if *succeeded {
                self.status.set("completionTime", self.turn.now());
                self.turn.note(self.job, "Completed", "Job completed");
            } else {
                self.turn.warn(self.job, reason, message);
            }
        }
    }

    fn report_suspension(&mut self) {
        let suspended = self.is_suspended();
        if suspended != holds(self.job, "Suspended") {
            let (event, message) =
                if suspended { ("Suspended", "Job suspended") } else { ("Resumed", "Job resumed") };
            self.set_condition("Suspended", suspended, &format!("Job{event}"), message);
            self.turn.note(self.job, event, message);
            if !suspended {
                self.status.set("startTime", self.turn.now());
            }
        }
    }

    fn set_condition(&mut self, name: &str, truth: bool, reason: &str, message: &str) {
        let mut new = new_condition(name, truth, reason, message);
        if condition(self.job, name)["status"] != new["status"] {
            new.set("lastProbeTime", self.turn.now());
            set_condition(&mut self.status, new, self.turn.now());
        }
    }

    fn add(&mut self, counter: &str, amount: i64) {
        self.status.set(counter, nonzero(self.status[counter].int() + amount));
    }

    fn active(&self) -> Vec<Object> {
        self.pods.iter().filter(|pod| is_active(pod)).cloned().collect()
    }

    fn terminating(&self) -> impl Iterator<Item = &Object> {
        self.pods.iter().filter(|pod| pod.is_terminating() && !is_finished(pod))
    }

    /// Whether a pod that is being deleted keeps its place until it has stopped.
    fn waits_for_terminating(&self) -> bool {
        self.job["spec"]["podReplacementPolicy"] == "Failed"
    }

    fn is_suspended(&self) -> bool {
        self.job["spec"]["suspend"].is_true()
    }

    fn is_indexed(&self) -> bool {
        self.job["spec"]["completionMode"] == "Indexed"
    }

    fn index_limit(&self) -> Option<i64> {
        self.job["spec"]["backoffLimitPerIndex"].as_i64()
    }

    /// The index of a pod, if the Job has such an index.
    fn index(&self, pod: &Object) -> Option<i64> {
        let index = pod["metadata"]["annotations"][launch::INDEX].str().parse().ok()?;
        (self.is_indexed() && (0..self.job["spec"]["completions"].int()).contains(&index))
            .then_some(index)
    }

    fn streak_of(&self, pod: &Object) -> Option<i64> {
        self.index_limit().and(self.index(pod))
    }
}

fn release(turn: &mut Turn<'_>, pod: &Object) -> Option<()> {
    turn.get(pod.key()).map_or(Some(()), |pod| turn.set_finalizer(&pod, TRACKING, false).map(drop))
}

/// The condition, `Complete` or `Failed`, with which a Job has ended.
pub fn ending(job: &Json) -> Option<&Json> {
    ["Complete", "Failed"]
        .into_iter()
        .find(|name| holds(job, name))
        .map(|name| condition(job, name))
}

/// Deletes Jobs whose time to live has run out.
#[derive(Default)]
pub struct Expiry;

impl Controller for Expiry {
    const NAME: &'static str = "ttl-after-finished-controller";
    const KIND: KindId = KindId::JOB;

    fn heeds(job: &Object, _: bool) -> bool {
        !job["spec"]["ttlSecondsAfterFinished"].is_null() && ending(job).is_some()
    }

    fn sync(&mut self, job: &Object, turn: &mut Turn<'_>) -> Option<()> {
        let seconds = job["spec"]["ttlSecondsAfterFinished"].as_i64()?;
        let expiry = after(ending(job)?["lastTransitionTime"].as_time()?, seconds);
        if !job.is_terminating() && turn.is_due(job.key(), expiry) {
            turn.delete_with(job, Some(Propagation::Foreground), None);
        }
        Some(())
    }

    fn selector(_: &Json) -> Json {
        Json::Null
    }
}
