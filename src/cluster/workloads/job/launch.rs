//! Starts and stops the pods of a Job that is under way.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Run, TRACKING};
use crate::api::Object;
use crate::cluster::actor::after;
use crate::cluster::workloads::owned::{self, BURST};
use crate::json::Json;

pub const INDEX: &str = "batch.kubernetes.io/job-completion-index";
const INDEX_FAILURES: &str = "batch.kubernetes.io/job-index-failure-count";
const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";

const BACKOFF_SECONDS_FIRST: i64 = 10;
const BACKOFF_SECONDS_MAX: i64 = 600;
/// The longest `generateName` that the server keeps whole.
const PREFIX_MAX: usize = 58;

impl Run<'_, '_> {
    pub(super) fn launch(&mut self) {
        let mut active = self.active();
        let wanted = usize::try_from(self.wanted(active.len() as i64)).unwrap_or_default();
        // The pods that have come furthest go first, and are the ones to keep.
        active.sort_by_cached_key(|pod| {
            let age = (
                Reverse(owned::ready_since(pod)),
                owned::by_restarts(pod),
                Reverse(owned::by_age(pod)),
            );
            Reverse((owned::progress(pod), age))
        });
        let mut taken = BTreeSet::new();
        let (mut kept, mut excess): (Vec<Object>, Vec<Object>) =
            active.into_iter().partition(|pod| {
                !self.is_indexed() || self.index(pod).is_some_and(|index| taken.insert(index))
            });
        excess.extend(kept.split_off(wanted.min(kept.len())));
        if !excess.is_empty() {
            return excess.iter().take(BURST).for_each(|pod| self.dismiss(pod));
        }
        let stopping: Vec<_> =
            self.terminating().filter(|_| self.waits_for_terminating()).collect();
        taken.extend(stopping.iter().filter_map(|pod| self.index(pod)));
        let missing = wanted.saturating_sub(kept.len() + stopping.len()).min(BURST);
        if missing == 0 || !self.has_backed_off(None) {
            return;
        }
        for index in self.vacancies(missing, &taken) {
            let pod = self.new_pod(index);
            if self.has_backed_off(index) {
                let Ok(pod) = owned::create_pod(self.turn, self.job, pod) else { return };
                self.pods.push(pod);
            }
        }
    }

    fn wanted(&self, active: i64) -> i64 {
        let (spec, succeeded) = (&self.job["spec"], self.status["succeeded"].int());
        match spec["completions"].as_i64() {
            _ if self.is_suspended() => 0,
            Some(completions) => spec["parallelism"].int().min(completions - succeeded),
            // A work queue: one success means that it is empty, and the others finish by themselves.
            None if succeeded > 0 => active,
            None => spec["parallelism"].int(),
        }
    }

    /// The indexes, if the Job has them, of up to `count` new pods.
    fn vacancies(&self, count: usize, taken: &BTreeSet<i64>) -> Vec<Option<i64>> {
        if !self.is_indexed() {
            return vec![None; count];
        }
        let is_open = |index: &i64| {
            !(taken.contains(index)
                || self.completed.contains(*index)
                || self.failed.contains(*index))
        };
        (0..self.job["spec"]["completions"].int()).filter(is_open).take(count).map(Some).collect()
    }

    /// Each failure in a row doubles the wait for the next pod.
    fn has_backed_off(&mut self, streak: Option<i64>) -> bool {
        self.streaks.get(&streak).is_none_or(|streak| {
            let seconds = (BACKOFF_SECONDS_FIRST << (streak.failures - 1).clamp(0, 16))
                .min(BACKOFF_SECONDS_MAX);
            self.turn.is_due(self.job.key(), after(streak.last, seconds))
        })
    }

    fn new_pod(&self, index: Option<i64>) -> Json {
        let mut pod = owned::new_pod(self.job, &self.job["spec"]["template"]);
        pod["metadata"]["finalizers"].list_mut().push(TRACKING.into());
        let Some(index) = index else { return pod };
        let (name, suffix) = (self.job.name().as_str(), format!("-{index}-"));
        let metadata = &mut pod["metadata"];
        metadata.set("generateName", format!("{name:.*}{suffix}", PREFIX_MAX - suffix.len()));
        metadata["labels"].set(INDEX, index.to_string());
        metadata["annotations"].set(INDEX, index.to_string());
        let failures = self.streaks.get(&Some(index)).map_or(0, |streak| streak.failures);
        metadata["annotations"]
            .set(INDEX_FAILURES, self.index_limit().map(|_| failures.to_string()));
        pod["spec"].set("hostname", format!("{name}-{index}"));
        let source =
            map! {"fieldRef" => map! {"fieldPath" => format!("metadata.labels['{INDEX}']")}};
        for list in ["initContainers", "containers"] {
            for container in pod["spec"].get_mut(list).into_iter().flat_map(Json::list_mut) {
                if container["env"].find("name", INDEX_VARIABLE).is_null() {
                    container["env"]
                        .list_mut()
                        .push(map! {"name" => INDEX_VARIABLE, "valueFrom" => &source});
                }
            }
        }
        pod
    }
}
