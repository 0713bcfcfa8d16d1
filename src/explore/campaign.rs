//! All runs of one scenario and variant.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::finding::Finding;
use super::history::Keep;
use super::job::{Plan, Subject};
use super::lane::{Isolation, Lane, Venue};
use super::pool::Pool;
use super::real_time::ran_out;
use super::results::Results;
use super::search::{Method, Search, Shard};
use super::tally::{Stop, Tally, accept};
use super::worker::Relaunch;
use crate::check::{self, Probe};
use crate::choice::Faults;
use crate::json::Text;
use crate::scenario::InputError;

/// A plan may depend on any run that is this far behind it. Being fixed, it makes results the same
/// on any number of cores.
const WINDOW: u64 = 64;
/// Every so many runs, one is repeated to see that it comes out the same.
const SAMPLE_EVERY: u64 = 200;

#[derive(Clone)]
pub struct Effort {
    pub runs: u64,
    pub time: Option<Duration>,
    pub seed: u64,
    /// By default one for each core; but programs that listen on a fixed port cannot run side by
    /// side, so in real time one.
    pub jobs: Option<usize>,
    pub shard: Shard,
    pub faults: Faults,
    pub method: Method,
    /// Stops at the first failure of this check, or of any if it is empty.
    pub until: Option<Text>,
}

impl Default for Effort {
    fn default() -> Effort {
        let (time, seed, jobs, shard, method, until) = Default::default();
        Effort { runs: 1000, time, seed, jobs, shard, faults: Faults::DEFAULT, method, until }
    }
}

impl Effort {
    /// How many runs a search makes if it is not told.
    pub fn usual_runs(subject: &Subject) -> u64 {
        if subject.is_real_time() { 30 } else { Effort::default().runs }
    }

    /// How many runs are made at once, unless told. Programs in real time would compete for ports.
    pub fn usual_jobs(subject: &Subject) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        if subject.is_real_time() { 1 } else { cores() }
    }

    fn lanes(&self, subject: &Subject) -> usize {
        self.jobs.unwrap_or_else(|| Effort::usual_jobs(subject)).clamp(1, WINDOW as usize)
    }
}

#[derive(Clone, Copy)]
pub struct Progress {
    pub runs: u64,
    pub findings: usize,
}

pub struct Campaign<'a> {
    pub subject: &'a Subject,
    pub relaunch: &'a Relaunch,
    /// The least that will be used.
    pub isolation: Isolation,
    pub keep: Keep,
    pub progress: &'a (dyn Fn(Progress) + Sync),
    /// Once set, the campaign ends with what it has.
    pub interrupted: &'a AtomicBool,
}

impl Campaign<'_> {
    /// One run. It is made twice, to see that it comes out the same.
    pub fn once(&self, plan: &Plan) -> Result<Results, InputError> {
        self.isolating(|venue, results| {
            let outcome = Tally::new(venue, results, self.interrupted).first(plan, false)?;
            results.keep_whole(self.subject, plan, &outcome);
            Ok(())
        })
    }

    pub fn replay(&self, finding: &Finding) -> Result<Results, InputError> {
        self.isolating(|venue, results| {
            let learned = if check::compares(&finding.check) {
                Tally::new(venue, results, self.interrupted).learn()?
            } else {
                None
            };
            let venue = Venue { baseline: learned.as_ref().map(|(baseline, _)| baseline), ..venue };
            let outcome = Tally::new(venue, results, self.interrupted).replay(finding)?;
            results.review(finding, &outcome);
            results.keep_whole(self.subject, &finding.plan(), &outcome);
            Ok(())
        })
    }

    /// Replays `saved`, and then searches.
    pub fn search(&self, effort: &Effort, saved: &[Finding]) -> Result<Results, InputError> {
        let deadline = effort.time.and_then(|time| Instant::now().checked_add(time));
        self.isolating(|venue, results| {
            let mut learner = Tally::new(venue, results, self.interrupted);
            // Learning in real time must leave some of it for the search.
            learner.deadline = effort.time.zip(deadline).map(|(time, end)| end - time / 3);
            let calm = learner.first(&Plan::default(), true)?;
            // A calm run that fails is no yardstick.
            let learned = if calm.broken.is_empty() { learner.learn()? } else { None };
            drop(learner);
            results.keep_whole(self.subject, &Plan::default(), &calm);
            let probes = learned
                .iter()
                .flat_map(|(_, calm)| Probe::all(&self.subject.setup, calm))
                .collect();
            let venue = Venue { baseline: learned.as_ref().map(|(baseline, _)| baseline), ..venue };
            let mut tally = Tally::new(venue, results, self.interrupted);
            tally.deadline = deadline;
            saved.iter().try_for_each(|finding| tally.revisit(finding))?;
            let search = Search::new(effort, &calm, probes);
            let lanes = (0..effort.lanes(self.subject)).map(|_| Lane::new(venue));
            Pool::scope(lanes, |pool| self.explore(&mut tally, pool, search, effort))
        })
    }

    fn explore(
        &self,
        tally: &mut Tally<'_>,
        pool: &mut Pool,
        mut search: Search,
        effort: &Effort,
    ) -> Result<(), Stop> {
        let runs = effort.shard.share(effort.runs);
        tally.results.partial = effort.shard != Shard::default();
        // In real time nothing repeats anyway, and no run must wait in a queue.
        let real_time = self.subject.is_real_time();
        let window = if real_time { effort.lanes(self.subject) as u64 } else { WINDOW };
        // Each further hang would cost seconds, and tell nothing new.
        let ends = |check: &Text| {
            effort.until.as_ref().is_some_and(|until| until.is_empty() || until == check)
                || check == check::NO_HANG
        };
        loop {
            if tally.is_over() || tally.results.found.iter().any(|found| ends(&found.broken.check))
            {
                tally.results.partial |= self.interrupted.load(Ordering::Relaxed);
                return Ok(());
            }
            let mut exhausted = false;
            while !exhausted
                && pool.outstanding() < window
                && tally.results.runs + pool.outstanding() < runs
            {
                exhausted = search.next().map(|job| pool.send(job)).is_none();
            }
            let Some((job, outcome)) = pool.receive() else {
                tally.results.complete = exhausted;
                return Ok(());
            };
            let outcome = accept(outcome)?;
            tally.results.count(&outcome);
            if tally.results.unsure.is_none() {
                tally.results.unsure = ran_out(&outcome, &job.plan);
            }
            for name in check::of_some_runs(&self.subject.setup) {
                let judged = outcome.judged_by.iter().any(|judge| judge == name);
                *tally.results.judged.entry(name.into()).or_default() += u64::from(judged);
            }
            search.learn(&job.plan, &outcome);
            if tally.results.runs % SAMPLE_EVERY == 5 && !outcome.fatal {
                tally.repeat(&job.plan, &outcome)?;
            }
            outcome
                .broken
                .iter()
                .try_for_each(|broken| tally.investigate(&job.plan, &outcome, broken))?;
            (self.progress)(Progress {
                runs: tally.results.runs,
                findings: tally.results.found.len(),
            });
        }
    }

    /// Does `work`, and if its runs diverge does it again with a process for each.
    fn isolating(
        &self,
        work: impl Fn(Venue<'_>, &mut Results) -> Result<(), Stop>,
    ) -> Result<Results, InputError> {
        let mut venue = Venue {
            subject: self.subject,
            relaunch: self.relaunch,
            isolation: self.isolation,
            keep: self.keep,
            baseline: None,
            interrupted: self.interrupted,
        };
        loop {
            let isolated = venue.isolation == Isolation::Process;
            let mut results =
                Results { isolated, real_time: self.subject.is_real_time(), ..Results::default() };
            match work(venue, &mut results) {
                Ok(()) => {}
                Err(Stop::BadInput(error)) => return Err(error),
                Err(Stop::Doubt(doubt)) => results.doubt = Some(doubt),
                Err(Stop::Diverged(plan)) if isolated => {
                    let doubt = Tally::new(venue, &mut results, self.interrupted).divergence(plan);
                    results.doubt = Some(doubt);
                }
                Err(Stop::Diverged(_)) => {
                    venue.isolation = Isolation::Process;
                    continue;
                }
            }
            results.weigh_unsure();
            return Ok(results);
        }
    }
}
