//! Whether a Job has succeeded or failed, and why.

use super::Run;
use super::indexes::Indexes;
use crate::api::Object;
use crate::cluster::actor::after;
use crate::cluster::conditions::{condition, holds};
use crate::cluster::pods::{is_active, phase};
use crate::json::Json;

/// The conditions of a failure and of a success: the one that announces it, and the final one.
pub const CONDITIONS: [[&str; 2]; 2] =
    [["FailureTarget", "Failed"], ["SuccessCriteriaMet", "Complete"]];

pub struct Verdict {
    pub succeeded: bool,
    pub reason: String,
    pub message: String,
}

impl Verdict {
    fn new(succeeded: bool, reason: &str, message: &str) -> Verdict {
        Verdict { succeeded, reason: reason.into(), message: message.into() }
    }
}

impl Run<'_, '_> {
    /// The outcome, if it is settled while pods may still run. `ended` are the pods just counted.
    pub(super) fn verdict(&mut self, ended: &[Object]) -> Option<Verdict> {
        for (succeeded, [interim, _]) in [false, true].into_iter().zip(CONDITIONS) {
            if holds(self.job, interim) {
                let known = condition(self.job, interim);
                return Some(Verdict::new(
                    succeeded,
                    known["reason"].str(),
                    known["message"].str(),
                ));
            }
        }
        let failures = ended.iter().filter(|pod| phase(pod) != "Succeeded");
        let mut rules = failures.filter_map(|pod| failure_rule(self.job, pod));
        if let Some((_, message)) = rules.find(|(rule, _)| rule["action"] == "FailJob") {
            return Some(Verdict::new(false, "PodFailurePolicy", &message));
        }
        let broken =
            self.broken_limit().map(|(reason, message)| Verdict::new(false, reason, message));
        broken.or_else(|| self.early_success())
    }

    pub(super) fn completion(&self) -> Option<Verdict> {
        let enough =
            self.status["succeeded"].int() >= self.job["spec"]["completions"].as_i64().unwrap_or(1);
        (enough && !self.pods.iter().any(is_active)).then(|| {
            Verdict::new(true, "CompletionsReached", "Reached expected number of succeeded pods")
        })
    }

    fn broken_limit(&mut self) -> Option<(&'static str, &'static str)> {
        let (spec, failed) = (&self.job["spec"], self.failed.count());
        let limit = spec["backoffLimit"].int();
        if self.status["failed"].int() > limit || self.restarts() >= limit.max(1) {
            Some(("BackoffLimitExceeded", "Job has reached the specified backoff limit"))
        } else if self.is_past_deadline() {
            Some(("DeadlineExceeded", "Job was active longer than specified deadline"))
        } else if spec["maxFailedIndexes"].as_i64().is_some_and(|most| failed > most) {
            Some((
                "MaxFailedIndexesExceeded",
                "Job has exceeded the specified maximal number of failed indexes",
            ))
        } else if failed > 0 && failed + self.completed.count() >= spec["completions"].int() {
            Some(("FailedIndexes", "Job has failed indexes"))
        } else {
            None
        }
    }

    /// Under `restartPolicy: OnFailure` it is containers that fail, and not pods.
    fn restarts(&self) -> i64 {
        let pods = self.pods.iter().filter(|pod| pod["spec"]["restartPolicy"] == "OnFailure");
        let running = pods.filter(|pod| matches!(phase(pod), "Pending" | "Running"));
        running.flat_map(container_statuses).map(|status| status["restartCount"].int()).sum()
    }

    fn is_past_deadline(&mut self) -> bool {
        let deadline = self.status["startTime"]
            .as_time()
            .zip(self.job["spec"]["activeDeadlineSeconds"].as_i64());
        // The clock starts afresh when the Job resumes.
        let stopped = self.is_suspended() || holds(self.job, "Suspended");
        !stopped
            && deadline.is_some_and(|(start, seconds)| {
                self.turn.is_due(self.job.key(), after(start, seconds))
            })
    }

    fn early_success(&self) -> Option<Verdict> {
        let is_met = |rule: &Json| {
            let named = rule["succeededIndexes"].as_str().map(Indexes::parse);
            let named = named.as_ref().unwrap_or(&self.completed);
            named.overlap(&self.completed)
                >= rule["succeededCount"].as_i64().unwrap_or(named.count()).max(1)
        };
        let at = self.job["spec"]["successPolicy"]["rules"].items().iter().position(is_met)?;
        Some(Verdict::new(true, "SuccessPolicy", &format!("Matched rules at index {at}")))
    }
}

/// The first rule of the pod failure policy that a failed pod matches, and how it does.
pub fn failure_rule<'a>(job: &'a Object, pod: &Object) -> Option<(&'a Json, String)> {
    job["spec"]["podFailurePolicy"]["rules"].items().iter().enumerate().find_map(|(at, rule)| {
        let how = matching_exit(&rule["onExitCodes"], pod)
            .or_else(|| matching_condition(&rule["onPodConditions"], pod))?;
        Some((rule, format!("{how} matching {} rule at index {at}", rule["action"].str())))
    })
}

fn matching_exit(test: &Json, pod: &Object) -> Option<String> {
    container_statuses(pod).find_map(|status| {
        let code = &status["state"]["terminated"]["exitCode"];
        let listed = test["values"].items().contains(code);
        let matches = code.int() != 0
            && test["operator"] == if listed { "In" } else { "NotIn" }
            && test.get("containerName").is_none_or(|name| *name == status["name"]);
        let (container, namespace, name) = (status["name"].str(), pod.namespace(), pod.name());
        matches.then(|| {
            format!("Container {container} for pod {namespace}/{name} failed with exit code {code}")
        })
    })
}

fn matching_condition(tests: &Json, pod: &Object) -> Option<String> {
    let test = tests
        .items()
        .iter()
        .find(|test| condition(pod, test["type"].str())["status"] == test["status"])?;
    Some(format!("Pod {}/{} has condition {}", pod.namespace(), pod.name(), test["type"].str()))
}

fn container_statuses(pod: &Object) -> impl Iterator<Item = &Json> {
    ["containerStatuses", "initContainerStatuses"]
        .into_iter()
        .flat_map(|list| pod["status"][list].items())
}
