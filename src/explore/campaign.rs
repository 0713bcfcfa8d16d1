//! All runs of one scenario and variant, and what they came to.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::finding::{Finding, Found};
use super::job::{Broken, Job, Outcome, Plan, Subject};
use super::lane::{Isolation, Lane};
use super::pool::Pool;
use super::search::{Method, Search, Shard};
use super::shrink::shrink;
use super::trace::Trace;
use super::worker::Relaunch;
use crate::choice::{Departure, Fault, Faults};
use crate::json::Text;
use crate::scenario::InputError;

/// A plan may depend on any run that is this far behind it. Being fixed, it makes results the same
/// on any number of cores.
const WINDOW: u64 = 64;
/// Every so many runs, one is repeated to see that it comes out the same.
const SAMPLE_EVERY: u64 = 200;
const CAUSES_PER_CHECK: usize = 5;
const SHRINK_RUNS: u32 = 400;
/// A hang costs seconds each time.
const SHRINK_RUNS_FATAL: u32 = 6;

#[derive(Clone)]
pub struct Effort {
    pub runs: u64,
    pub time: Option<Duration>,
    pub seed: u64,
    pub jobs: usize,
    pub shard: Shard,
    pub faults: Faults,
    pub method: Method,
    /// Stops at the first failure of this check.
    pub until: Option<Text>,
}

#[derive(Clone, Copy)]
pub struct Progress {
    pub runs: u64,
    pub findings: usize,
}

/// How a saved finding fares on today's code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Status {
    StillThere,
    Fixed,
    /// The run passed, but no longer has the steps of these departures.
    Stale(Vec<Departure>),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Results {
    pub runs: u64,
    pub steps: u64,
    pub digest: u64,
    /// The checks that failed in the first run.
    pub first_failed: Vec<Text>,
    pub found: Vec<Found>,
    /// What became of each saved finding, in their order.
    pub reviewed: Vec<Status>,
    /// Why there is no verdict.
    pub doubt: Option<String>,
    pub warnings: BTreeSet<String>,
    /// In how many runs each kind of fault struck.
    pub exercised: BTreeMap<Fault, u64>,
    /// The trace of the first run.
    pub trace: Option<Trace>,
    /// Whether each run needed a process of its own.
    pub isolated: bool,
    /// Whether an exhaustive search tried everything within its bound.
    pub complete: bool,
}

pub struct Campaign<'a> {
    pub subject: &'a Subject,
    pub relaunch: &'a Relaunch,
    /// The least that will be used.
    pub isolation: Isolation,
    pub progress: &'a (dyn Fn(Progress) + Sync),
    /// Once set, the campaign ends with what it has.
    pub interrupted: &'a AtomicBool,
}

/// Why a campaign stops short.
enum Stop {
    BadInput(InputError),
    Doubt(String),
    /// Two runs of this plan differed.
    Diverged(Plan),
}

impl Campaign<'_> {
    /// One run. It is made twice, to see that it comes out the same.
    pub fn once(&self, plan: &Plan) -> Result<Results, InputError> {
        self.isolating(|tally| {
            let outcome = tally.first(plan, false)?;
            tally.keep_whole(plan, outcome);
            Ok(())
        })
    }

    pub fn replay(&self, finding: &Finding) -> Result<Results, InputError> {
        self.isolating(|tally| {
            let outcome = tally.first(&finding.plan(), false)?;
            tally.review(finding, &outcome);
            tally.keep_whole(&finding.plan(), outcome);
            Ok(())
        })
    }

    /// Replays `saved`, and then searches.
    pub fn search(&self, effort: &Effort, saved: &[Finding]) -> Result<Results, InputError> {
        let deadline = effort.time.map(|time| Instant::now() + time);
        self.isolating(|tally| {
            let calm = tally.first(&Plan::default(), true)?;
            tally.keep_whole(&Plan::default(), calm.clone());
            for finding in saved {
                let outcome = tally.run(&Job { plan: finding.plan(), trace: true, ..Job::default() })?;
                tally.review(finding, &outcome);
                tally.keep_whole(&finding.plan(), outcome);
            }
            let search = Search::new(effort.method, effort.seed, effort.shard, effort.faults, &calm);
            let isolation = tally.isolation;
            let lanes = (0..effort.jobs.max(1)).map(|_| Lane::new(self.subject, self.relaunch, isolation));
            Pool::scope(lanes, |pool| self.explore(tally, pool, search, effort, deadline))
        })
    }

    fn explore(&self, tally: &mut Tally<'_>, pool: &mut Pool, mut search: Search, effort: &Effort, deadline: Option<Instant>) -> Result<(), Stop> {
        let runs = effort.shard.share(effort.runs);
        loop {
            // Each further hang would cost seconds, and tell nothing new.
            let ends = |check: &Text| Some(check) == effort.until.as_ref() || check == crate::check::NO_HANG;
            let over = self.interrupted.load(Ordering::Relaxed) || deadline.is_some_and(|deadline| Instant::now() >= deadline);
            if over || tally.results.found.iter().any(|found| ends(&found.broken.check)) {
                return Ok(());
            }
            let mut exhausted = false;
            while !exhausted && pool.outstanding() < WINDOW && tally.results.runs + pool.outstanding() < runs {
                exhausted = search.next().map(|job| pool.send(job)).is_none();
            }
            let Some((job, outcome)) = pool.receive() else {
                tally.results.complete = exhausted;
                return Ok(());
            };
            let outcome = tally.count(accept(outcome)?);
            search.learn(&job.plan, &outcome);
            if tally.results.runs % SAMPLE_EVERY == 5 && !outcome.fatal {
                tally.repeat(&job.plan, &outcome)?;
            }
            for broken in &outcome.broken {
                tally.investigate(&job.plan, &outcome, broken)?;
            }
            (self.progress)(Progress { runs: tally.results.runs, findings: tally.results.found.len() });
        }
    }

    /// Does `work`, and if its runs diverge does it again with a process for each.
    fn isolating(&self, work: impl Fn(&mut Tally<'_>) -> Result<(), Stop>) -> Result<Results, InputError> {
        let mut isolation = self.isolation;
        loop {
            let lane = Lane::new(self.subject, self.relaunch, isolation);
            let results = Results { isolated: isolation == Isolation::Process, ..Results::default() };
            let mut tally = Tally { campaign: self, isolation, lane, results };
            match work(&mut tally) {
                Ok(()) => {}
                Err(Stop::BadInput(error)) => return Err(error),
                Err(Stop::Doubt(doubt)) => tally.results.doubt = Some(doubt),
                Err(Stop::Diverged(plan)) if isolation == Isolation::Process => tally.results.doubt = Some(tally.divergence(plan)),
                Err(Stop::Diverged(_)) => {
                    isolation = Isolation::Process;
                    continue;
                }
            }
            return Ok(tally.results);
        }
    }
}

fn accept(mut outcome: Outcome) -> Result<Outcome, Stop> {
    match (outcome.doubt.take(), outcome.bad_input.take()) {
        (Some(doubt), _) => Err(Stop::Doubt(doubt)),
        (None, Some(error)) => Err(Stop::BadInput(error)),
        (None, None) => Ok(outcome),
    }
}

/// A campaign in progress.
struct Tally<'a> {
    campaign: &'a Campaign<'a>,
    isolation: Isolation,
    /// For the runs beside the search: repeats, and shrinking.
    lane: Lane<'a>,
    results: Results,
}

impl Tally<'_> {
    fn run(&mut self, job: &Job) -> Result<Outcome, Stop> {
        accept(self.lane.run(job))
    }

    fn first(&mut self, plan: &Plan, points: bool) -> Result<Outcome, Stop> {
        let outcome = self.run(&Job { plan: plan.clone(), points, trace: true })?;
        if !outcome.fatal {
            self.repeat(plan, &outcome)?;
        }
        self.results.first_failed = outcome.broken.iter().map(|broken| broken.check.clone()).collect();
        self.results.trace.clone_from(&outcome.trace);
        Ok(self.count(outcome))
    }

    fn repeat(&mut self, plan: &Plan, before: &Outcome) -> Result<(), Stop> {
        let again = self.run(&Job { plan: plan.clone(), ..Job::default() })?;
        if again.digest == before.digest { Ok(()) } else { Err(Stop::Diverged(plan.clone())) }
    }

    fn count(&mut self, outcome: Outcome) -> Outcome {
        let results = &mut self.results;
        results.runs += 1;
        results.steps += u64::from(outcome.steps);
        let mut digest = rustc_hash::FxHasher::with_seed(results.digest as usize);
        digest.write_u64(outcome.digest);
        results.digest = digest.finish();
        results.warnings.extend(outcome.warnings.iter().filter(|_| results.runs == 1).cloned());
        for fault in outcome.faults.iter().collect::<BTreeSet<_>>() {
            *results.exercised.entry(*fault).or_default() += 1;
        }
        outcome
    }

    /// Counts `broken` if its cause has been seen. True if so.
    fn recognise(&mut self, broken: &Broken) -> bool {
        self.results.found.iter_mut().find(|found| found.broken.is_like(broken)).map(|found| found.runs += 1).is_some()
    }

    /// Keeps each failure of a traced run as it is.
    fn keep_whole(&mut self, plan: &Plan, outcome: Outcome) {
        for broken in &outcome.broken {
            if !self.recognise(broken) {
                self.keep(plan, &outcome, broken);
            }
        }
    }

    fn keep(&mut self, plan: &Plan, outcome: &Outcome, broken: &Broken) {
        self.results.found.push(Found {
            finding: Finding::new(self.campaign.subject.id(), broken, Plan::exactly(plan.entropy, outcome.departures.clone())),
            broken: broken.clone(),
            beside: outcome.broken.iter().map(|other| other.check.clone()).filter(|check| *check != broken.check).collect(),
            trace: outcome.trace.clone(),
            first_run: self.results.runs,
            runs: 1,
        });
    }

    fn review(&mut self, finding: &Finding, outcome: &Outcome) {
        let unused: Vec<Departure> = finding.departures.iter().filter(|taken| !outcome.departures.contains(taken)).cloned().collect();
        self.results.reviewed.push(match outcome.broken.iter().any(|broken| broken.check == finding.check) {
            true => Status::StillThere,
            false if unused.is_empty() => Status::Fixed,
            false => Status::Stale(unused),
        });
    }

    /// Shrinks a failure with a new cause, and keeps it if a new process shows it too.
    fn investigate(&mut self, plan: &Plan, outcome: &Outcome, broken: &Broken) -> Result<(), Stop> {
        let causes = self.results.found.iter().filter(|found| found.broken.check == broken.check).count();
        if self.recognise(broken) || causes >= CAUSES_PER_CHECK {
            return Ok(());
        }
        let shows = |outcome: &Outcome| outcome.broken.iter().find(|other| other.is_like(broken)).cloned();
        let attempts = if outcome.fatal && broken.check == crate::check::NO_HANG { SHRINK_RUNS_FATAL } else { SHRINK_RUNS };
        let (lane, interrupted) = (&mut self.lane, self.campaign.interrupted);
        let mut digest = outcome.digest;
        let plan = shrink(Plan::exactly(plan.entropy, outcome.departures.clone()), attempts, |plan| {
            let job = (!interrupted.load(Ordering::Relaxed)).then(|| Job { plan: plan.clone(), ..Job::default() })?;
            Some(lane.run(&job)).filter(|outcome| outcome.doubt.is_none() && shows(outcome).is_some())
        });
        if plan.departures != outcome.departures || plan.entropy == 0 {
            digest = self.run(&Job { plan: plan.clone(), ..Job::default() })?.digest;
        }
        let mut fresh = Lane::new(self.campaign.subject, self.campaign.relaunch, self.isolation);
        let replayed = accept(fresh.run(&Job { plan: plan.clone(), trace: true, ..Job::default() }))?;
        let broken = shows(&replayed).filter(|_| replayed.digest == digest).ok_or_else(|| Stop::Diverged(plan.clone()))?;
        self.keep(&plan, &replayed, &broken);
        Ok(())
    }

    /// Runs a plan until two of its traces differ, and says where.
    fn divergence(&mut self, plan: Plan) -> String {
        let job = Job { plan, trace: true, ..Job::default() };
        let mut lines = || {
            let trace = self.lane.run(&job).trace.unwrap_or_default();
            let told = trace.lines.into_iter().filter(|line| line.role != super::Role::Log);
            told.map(|line| (line.step, format!("{} {}{}", line.actor, line.text, line.detail()))).collect::<Vec<_>>()
        };
        let first = lines();
        let difference = (0..5).find_map(|_| first.iter().cloned().zip(lines()).find(|(one, other)| one != other));
        let place = difference.map_or_else(
            || "in the content of a request".into(),
            |((step, one), (_, other))| format!("first at step {step}:\n    once: {one}\n    then: {other}"),
        );
        format!(
            "the same run comes out differently even in new processes, {place}\n  \
             The usual causes are threads, real I/O, and maps that are ordered by address, such as hashbrown's."
        )
    }
}
