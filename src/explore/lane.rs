//! Where runs take place, one after another.

use super::job::{Job, Outcome, Subject};
use super::worker::{Relaunch, Worker};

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

pub struct Lane<'a> {
    subject: &'a Subject,
    relaunch: &'a Relaunch,
    isolation: Isolation,
    worker: Option<Worker>,
}

impl<'a> Lane<'a> {
    pub fn new(subject: &'a Subject, relaunch: &'a Relaunch, isolation: Isolation) -> Lane<'a> {
        Lane { subject, relaunch, isolation, worker: None }
    }

    pub fn run(&mut self, job: &Job) -> Outcome {
        if self.isolation == Isolation::Thread {
            return self.subject.run(job, &mut job.plan.chooser());
        }
        self.run_in_worker(job).unwrap_or_else(|doubt| Outcome { doubt: Some(doubt), ..Outcome::default() })
    }

    fn run_in_worker(&mut self, job: &Job) -> Result<Outcome, String> {
        let mut worker = self.worker.take().map_or_else(|| Worker::start(self.relaunch, &self.subject.id()), Ok)?;
        let outcome = worker.run(job)?;
        if self.isolation == Isolation::Worker && !outcome.fatal {
            self.worker = Some(worker);
        }
        Ok(outcome)
    }
}
