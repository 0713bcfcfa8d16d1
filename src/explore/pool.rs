//! Runs on all cores, with outcomes handed back in the order of their jobs.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, PoisonError};

use super::job::{Job, Outcome};
use super::lane::Lane;

type Finished = (u64, std::thread::Result<(Job, Outcome)>);

pub struct Pool {
    jobs: Sender<(u64, Job)>,
    finished: Receiver<Finished>,
    early: BTreeMap<u64, (Job, Outcome)>,
    sent: u64,
    received: u64,
}

impl Pool {
    /// Jobs that are still waiting when `work` returns are not run.
    pub fn scope<'a, T>(
        lanes: impl Iterator<Item = Lane<'a>>,
        work: impl FnOnce(&mut Pool) -> T,
    ) -> T {
        let ((jobs, queue), (finish, finished)) = (mpsc::channel::<(u64, Job)>(), mpsc::channel());
        let queue = Mutex::new(queue);
        let next_job = || queue.lock().unwrap_or_else(PoisonError::into_inner).recv();
        std::thread::scope(|scope| {
            for mut lane in lanes {
                let finish: Sender<Finished> = finish.clone();
                scope.spawn(move || {
                    while let Ok((index, job)) = next_job() {
                        let outcome = panic::catch_unwind(AssertUnwindSafe(|| lane.run(&job)));
                        if finish.send((index, outcome.map(|outcome| (job, outcome)))).is_err() {
                            return;
                        }
                    }
                });
            }
            work(&mut Pool { jobs, finished, early: BTreeMap::new(), sent: 0, received: 0 })
        })
    }

    pub fn send(&mut self, job: Job) {
        self.jobs.send((self.sent, job)).expect("the queue outlives the pool");
        self.sent += 1;
    }

    pub fn outstanding(&self) -> u64 {
        self.sent - self.received
    }

    /// Waits for the oldest job that is outstanding, if there is one.
    pub fn receive(&mut self) -> Option<(Job, Outcome)> {
        while self.outstanding() > 0 {
            if let Some(done) = self.early.remove(&self.received) {
                self.received += 1;
                return Some(done);
            }
            let (index, done) = self.finished.recv().ok()?;
            self.early.insert(index, done.unwrap_or_else(|panic| panic::resume_unwind(panic)));
        }
        None
    }
}
