//! Starts Jobs on a schedule.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::controller::Controller;
use super::job::ending;
use super::owned;
use crate::api::{KindId, Object, Propagation, Schedule};
use crate::aside::aside;
use crate::cluster::actor::{Turn, after};
use crate::cluster::writes::reference;
use crate::json::Json;

const SCHEDULED_AT: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";

#[derive(Default)]
pub struct CronJobs;

impl Controller for CronJobs {
    const NAME: &'static str = "cronjob-controller";
    const KIND: KindId = KindId::CRON_JOB;
    const OWNS: &'static [KindId] = &[KindId::JOB];

    fn sync(&mut self, cron: &Object, turn: &mut Turn<'_>) -> Option<()> {
        let mut jobs = owned::controlled(turn, cron, KindId::JOB);
        jobs.sort_by_cached_key(|job| (job["status"]["startTime"].as_time(), job.name().clone()));
        let mut tick = Tick { turn, cron, status: cron["status"].clone(), active: Vec::new() };
        tick.review(&jobs);
        tick.prune(&jobs, "Complete", "successfulJobsHistoryLimit");
        tick.prune(&jobs, "Failed", "failedJobsHistoryLimit");
        if !cron.is_terminating() && !cron["spec"]["suspend"].is_true() {
            tick.start();
        }
        let Tick { mut status, active, .. } = tick;
        status.set("active", (!active.is_empty()).then_some(active));
        turn.update_status(cron, status).map(drop)
    }
}

/// One sync of a CronJob.
struct Tick<'a, 'b> {
    turn: &'a mut Turn<'b>,
    cron: &'a Object,
    status: Json,
    /// References to the Jobs that still run.
    active: Vec<Json>,
}

impl Tick<'_, '_> {
    fn review(&mut self, jobs: &[Object]) {
        for listed in self.cron["status"]["active"].items() {
            let name = listed["name"].str();
            match jobs.iter().find(|job| listed["uid"] == job.uid()).map(|job| ending(job)) {
                None => self.turn.note(
                    self.cron,
                    "MissingJob",
                    &format!("Active job went missing: {name}"),
                ),
                Some(None) => self.active.push(listed.clone()),
                Some(Some(end)) => {
                    let message =
                        format!("Saw completed job: {name}, condition: {}", end["type"].str());
                    self.turn.note(self.cron, "SawCompletedJob", &message);
                }
            }
        }
        let successes = jobs.iter().map(|job| job["status"]["completionTime"].as_time());
        let last = successes.max().flatten().max(self.status["lastSuccessfulTime"].as_time());
        self.status.set("lastSuccessfulTime", last);
    }

    fn prune(&mut self, jobs: &[Object], end: &str, limit: &str) {
        let limit = usize::try_from(self.cron["spec"][limit].int()).unwrap_or(usize::MAX);
        let ended: Vec<_> =
            jobs.iter().filter(|job| ending(job).is_some_and(|it| it["type"] == end)).collect();
        for job in &ended[..ended.len().saturating_sub(limit)] {
            self.delete(job);
        }
    }

    /// Starts the Job of the latest time that has come, and sets a timer for the next.
    fn start(&mut self) -> Option<()> {
        let (spec, now) = (&self.cron["spec"], self.turn.now());
        let schedule = Schedule::parse(spec["schedule"].str()).ok()?;
        let zone = self.zone()?;
        let last = self
            .status
            .get("lastScheduleTime")
            .unwrap_or(&self.cron["metadata"]["creationTimestamp"])
            .as_time()?;
        let due = schedule.latest(last, now, &zone);
        if let Some(next) = schedule.next(due.unwrap_or(last), &zone) {
            self.turn.queue.add_at(self.cron.key().clone(), next);
        }
        let deadline = spec["startingDeadlineSeconds"].as_i64();
        let due = due.filter(|due| deadline.is_none_or(|seconds| now < after(*due, seconds)))?;
        match spec["concurrencyPolicy"].str() {
            "Forbid" if !self.active.is_empty() => {
                let message = "Not starting job because prior execution is running and concurrency policy is Forbid";
                self.turn.note(self.cron, "JobAlreadyActive", message);
                return None;
            }
            "Replace" => {
                let active = std::mem::take(&mut self.active);
                let jobs = owned::controlled(self.turn, self.cron, KindId::JOB);
                let running =
                    jobs.iter().filter(|job| active.iter().any(|it| it["uid"] == job.uid()));
                running.for_each(|job| self.delete(job));
            }
            _ => {}
        }
        self.create(due, &zone)
    }

    fn create(&mut self, due: Timestamp, zone: &TimeZone) -> Option<()> {
        let template = &self.cron["spec"]["jobTemplate"];
        let mut metadata = owned::metadata(self.cron, template);
        metadata["name"] = format!("{}-{}", self.cron.name(), due.as_second() / 60).into();
        let local = due.display_with_offset(zone.to_offset(due)).to_string();
        metadata["annotations"][SCHEDULED_AT] = local.replace("+00:00", "Z").into();
        match self
            .turn
            .create(KindId::JOB, map! {"metadata" => metadata, "spec" => &template["spec"]})
        {
            Ok(job) => {
                self.turn.note(
                    self.cron,
                    "SuccessfulCreate",
                    &format!("Created job {}", job.name()),
                );
                let mut listed = reference(&job);
                listed.set("resourceVersion", &job["metadata"]["resourceVersion"]);
                self.active.push(listed);
            }
            // Names go by the minute, so a shorter period meets its last Job.
            Err(error) if error.reason == "AlreadyExists" => {}
            Err(error) => {
                self.turn.warn(self.cron, "FailedCreate", &format!("Error creating job: {error}"));
                return None;
            }
        }
        self.status.set("lastScheduleTime", due);
        Some(())
    }

    fn delete(&mut self, job: &Object) {
        if !job.is_terminating() && self.turn.delete_with(job, Some(Propagation::Background), None)
        {
            self.turn.note(self.cron, "SuccessfulDelete", &format!("Deleted job {}", job.name()));
        }
    }

    fn zone(&mut self) -> Option<TimeZone> {
        let Some(name) = self.cron["spec"]["timeZone"].as_str() else { return Some(TimeZone::UTC) };
        let zone = aside(|| TimeZone::get(name)).ok();
        if zone.is_none() {
            self.turn.warn(self.cron, "UnknownTimeZone", &format!("invalid timeZone: \"{name}\""));
        }
        zone
    }
}
