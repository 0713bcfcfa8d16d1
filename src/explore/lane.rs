//! Where runs take place, one after another.

use std::sync::atomic::AtomicBool;
use std::time::Instant;

use super::history::Keep;
use super::job::{Job, Outcome, Plan, Subject};
use super::worker::{Relaunch, Worker};
use crate::check::Baseline;

/// What keeps one run from the next.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Isolation {
    /// A new thread of this process.
    Thread,
    /// A new thread of a worker, which may die without harm.
    Worker,
    /// A new process. This cures statics and process-wide counters too, but is the slowest.
    Process,
}

/// What all lanes of a campaign have in common.
#[derive(Clone, Copy)]
pub struct Venue<'a> {
    pub subject: &'a Subject,
    pub relaunch: &'a Relaunch,
    pub isolation: Isolation,
    /// What traced runs keep.
    pub keep: Keep,
    /// What runs are held against, once it has been learned.
    pub baseline: Option<&'a Baseline>,
    pub interrupted: &'a AtomicBool,
}

pub struct Lane<'a> {
    pub venue: Venue<'a>,
    worker: Option<Worker>,
}

impl<'a> Lane<'a> {
    pub fn new(venue: Venue<'a>) -> Lane<'a> {
        Lane { venue, worker: None }
    }

    pub fn traced(&self, plan: &Plan) -> Job {
        Job { trace: true, keep: self.venue.keep, ..Job::of(plan) }
    }

    pub fn run(&mut self, job: &Job) -> Outcome {
        let began = Instant::now();
        let mut outcome = if self.venue.isolation == Isolation::Thread {
            self.venue.subject.run(job, self.venue.baseline, &mut job.plan.chooser())
        } else {
            self.run_in_worker(job)
                .unwrap_or_else(|doubt| Outcome { doubt: Some(doubt), ..Outcome::default() })
        };
        outcome.cost.whole = began.elapsed();
        outcome
    }

    fn run_in_worker(&mut self, job: &Job) -> Result<Outcome, String> {
        let Venue { subject, relaunch, isolation, baseline, interrupted, .. } = self.venue;
        let mut worker = self
            .worker
            .take()
            .map_or_else(|| Worker::start(relaunch, &subject.id(), baseline), Ok)?;
        let outcome = worker.run(job, subject.is_real_time().then_some(interrupted))?;
        if isolation == Isolation::Worker && !outcome.fatal {
            self.worker = Some(worker);
        }
        Ok(outcome)
    }
}
