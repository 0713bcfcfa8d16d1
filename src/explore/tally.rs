//! The runs beside a search, which make its results trustworthy: repeats, samples and shrinking.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::finding::Finding;
use super::history::Keep;
use super::job::{Broken, Job, Outcome, Plan};
use super::lane::{Lane, Venue};
use super::noise::Noise;
use super::real_time::{self, REPEATS, confirm, first_such};
use super::results::Results;
use super::shrink::shrink;
use crate::check::{self, Baseline, Sample};
use crate::choice::Fault;
use crate::engine::{Pace, verdicts};
use crate::scenario::InputError;

const CAUSES_PER_CHECK: usize = 5;
const SHRINK_RUNS: u32 = 400;
/// A hang costs seconds each time.
const SHRINK_RUNS_HANG: u32 = 4;
/// How many fault-free runs a baseline is learned from; more if the scenario's timing matters.
const SAMPLES: u64 = 6;
const SAMPLES_HURRIED: u64 = 16;
/// How many more get the chance to show a difference, before a fault is blamed for it.
const SECOND_LOOKS: u64 = 12;
/// In real time every run costs seconds, so there are fewer of each.
const SHRINK_RUNS_REAL: u32 = 8;
const SAMPLES_REAL: u64 = 4;
const SECOND_LOOKS_REAL: u64 = 2;

/// Why a campaign stops short.
pub enum Stop {
    BadInput(InputError),
    Doubt(String),
    /// Two runs of this plan differed.
    Diverged(Plan),
}

pub fn accept(mut outcome: Outcome) -> Result<Outcome, Stop> {
    match (outcome.doubt.take(), outcome.bad_input.take()) {
        (Some(doubt), _) => Err(Stop::Doubt(doubt)),
        (None, Some(error)) => Err(Stop::BadInput(error)),
        (None, None) => Ok(outcome),
    }
}

pub struct Tally<'a> {
    lane: Lane<'a>,
    pub results: &'a mut Results,
    interrupted: &'a AtomicBool,
    pub deadline: Option<Instant>,
    /// Differences that turned out to need no fault, and so are arbitrary after all.
    excused: Vec<Broken>,
}

impl<'a> Tally<'a> {
    pub fn new(
        venue: Venue<'a>,
        results: &'a mut Results,
        interrupted: &'a AtomicBool,
    ) -> Tally<'a> {
        Tally { lane: Lane::new(venue), results, interrupted, deadline: None, excused: Vec::new() }
    }

    pub fn is_over(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn is_real_time(&self) -> bool {
        self.lane.venue.subject.is_real_time()
    }

    fn run(&mut self, job: &Job) -> Result<Outcome, Stop> {
        accept(self.lane.run(job))
    }

    pub fn first(&mut self, plan: &Plan, points: bool) -> Result<Outcome, Stop> {
        let traced = Job { points, ..self.lane.traced(plan) };
        let is_lazy = traced.keep == Keep::Failures && !self.is_real_time();
        let mut outcome = self.run(&Job { trace: !is_lazy, ..traced.clone() })?;
        if self.is_real_time() {
            confirm(&mut self.lane, plan, &mut outcome)
                .inspect_err(|_| self.results.count(&outcome))?;
        } else if is_lazy && !outcome.broken.is_empty() && outcome.steps > 0 {
            // A run that took its process down tells no steps, traced or not.
            let first = std::mem::replace(&mut outcome, self.run(&traced)?);
            if !(first.fatal && outcome.fatal) && first.digest != outcome.digest {
                return Err(Stop::Diverged(plan.clone()));
            }
        } else if !outcome.fatal {
            self.repeat(plan, &outcome)?;
        }
        if outcome.broken.iter().any(|broken| broken.check == verdicts::STEPS_APPLY) {
            // If the calm run cannot take the step either, the scenario is at fault.
            self.run(&Job::default())?;
        }
        self.results.count(&outcome);
        Ok(outcome)
    }

    /// The run of a saved finding. In real time it gets a few chances to fail.
    pub fn replay(&mut self, finding: &Finding) -> Result<Outcome, Stop> {
        if !self.is_real_time() {
            return self.first(&finding.plan(), false);
        }
        let outcome = self.rerun(finding)?;
        self.results.count(&outcome);
        real_time::ran_out(&outcome, &finding.plan())
            .map_or(Ok(outcome), |why| Err(Stop::Doubt(why)))
    }

    fn rerun(&mut self, finding: &Finding) -> Result<Outcome, Stop> {
        let attempts = if self.is_real_time() { REPEATS } else { 1 };
        let job = self.lane.traced(&finding.plan());
        first_such(&mut self.lane, &job, attempts, |run| run.fails(&finding.check))
    }

    pub fn repeat(&mut self, plan: &Plan, before: &Outcome) -> Result<(), Stop> {
        // Only a controller can make two runs differ, and in real time it is bound to.
        let is_moot = self.lane.venue.subject.setup.controllers.is_empty() || self.is_real_time();
        if is_moot || self.run(&Job::of(plan))?.digest == before.digest {
            Ok(())
        } else {
            Err(Stop::Diverged(plan.clone()))
        }
    }

    /// The baseline and the calm run's sample, unless that run fails.
    pub fn learn(&mut self) -> Result<Option<(Baseline, Sample)>, Stop> {
        let (real_time, mut cut_short) = (self.is_real_time(), false);
        let mut sample = |plan: Plan, pace| {
            cut_short = real_time && self.is_over();
            if cut_short {
                return Ok(None);
            }
            let outcome = self.run(&Job { sample: Some(pace), ..Job::of(&plan) })?;
            Ok(outcome.sample.filter(|_| outcome.broken.is_empty() && outcome.overdue.is_empty()))
        };
        let Some(calm) = sample(Plan::default(), Pace::AsWritten)? else { return Ok(None) };
        let mut samples = vec![calm.clone()];
        for (entropy, pace) in [(1, Pace::Patient), (2, Pace::Eager)] {
            samples.extend(sample(Plan { entropy, ..Plan::default() }, pace)?);
        }
        let count = match (real_time, calm.hurried) {
            (false, true) => SAMPLES_HURRIED,
            (true, false) => SAMPLES_REAL,
            _ => SAMPLES,
        };
        for seed in 3..count {
            let plan = Plan::noisy(seed, Noise::surroundings(seed, calm.hurried));
            samples.extend(sample(plan, Pace::AsWritten)?);
        }
        // What was cut short has not seen all that may differ.
        Ok((!cut_short).then(|| (Baseline::learn(&samples), calm)))
    }

    pub fn revisit(&mut self, finding: &Finding) -> Result<(), Stop> {
        let outcome = self.rerun(finding)?;
        self.results.review(finding, &outcome);
        self.results.keep_whole(self.lane.venue.subject, &finding.plan(), &outcome);
        Ok(())
    }

    /// Shrinks a failure with a new cause, and keeps it if a fresh replay shows it too.
    pub fn investigate(
        &mut self,
        plan: &Plan,
        outcome: &Outcome,
        broken: &Broken,
    ) -> Result<(), Stop> {
        // Saved findings do not count, or enough known ones would hide all others.
        let searched = self.results.found.iter().filter(|found| found.first_run > 1);
        let causes = searched.filter(|found| found.broken.check == broken.check).count();
        // A loop that needs no fault is in every run, and which of its writes stands out is chance.
        let is_the_calm_loop =
            broken.check == verdicts::QUIET && self.results.first_failed.contains(&broken.check);
        if self.results.recognise(broken)
            || is_the_calm_loop
            || causes >= CAUSES_PER_CHECK
            || self.excused.iter().any(|other| other.is_like(broken))
        {
            return Ok(());
        }
        let shows =
            |outcome: &Outcome| outcome.broken.iter().find(|other| other.is_like(broken)).cloned();
        let (attempts, repeats) = match broken.check.as_str() {
            check::NO_HANG => (SHRINK_RUNS_HANG, 1),
            _ if self.is_real_time() => (SHRINK_RUNS_REAL, REPEATS),
            _ => (SHRINK_RUNS, 1),
        };
        let plan = shrink(plan.exactly(outcome.departures.clone()), attempts, |plan| {
            let job = (!self.is_over()).then(|| Job::of(plan))?;
            Some(self.lane.run(&job))
                .filter(|outcome| outcome.doubt.is_none() && shows(outcome).is_some())
        });
        let replayed = first_such(
            &mut Lane::new(self.lane.venue),
            &self.lane.traced(&plan),
            repeats,
            |run| shows(run).is_some(),
        )?;
        if self.is_real_time() && shows(&replayed).is_none() {
            self.results.unsure.get_or_insert_with(|| real_time::unconfirmed(broken, &plan));
            return Ok(());
        }
        if !replayed.fatal {
            self.repeat(&plan, &replayed)?;
        }
        let broken = shows(&replayed).ok_or_else(|| Stop::Diverged(plan.clone()))?;
        if check::compares(&broken.check)
            && plan.probe.is_none()
            && self.is_arbitrary(&broken, &replayed.faults)
        {
            self.excused.push(broken);
        } else {
            self.results.keep(self.lane.venue.subject, &plan, &replayed, &broken);
        }
        Ok(())
    }

    /// Whether the cluster's own pace and choices are enough to make a run differ in this way.
    fn is_arbitrary(&mut self, difference: &Broken, faults: &[Fault]) -> bool {
        let looks = if self.is_real_time() { SECOND_LOOKS_REAL } else { SECOND_LOOKS };
        let shows = |seed| {
            let job = Job::of(&Plan::noisy(seed, Noise::surroundings(seed, false)));
            self.lane.run(&job).broken.iter().any(|other| other.is_like(difference))
        };
        faults.iter().all(|fault| matches!(fault, Fault::Placement | Fault::SlowCluster))
            || (SAMPLES_HURRIED..SAMPLES_HURRIED + looks).any(shows)
    }

    /// Runs a plan until two of its traces differ, and says where.
    pub fn divergence(&mut self, plan: Plan) -> String {
        let job = Job { plan, trace: true, ..Job::default() };
        let mut lines = || {
            let trace = self.lane.run(&job).trace.unwrap_or_default();
            let told = trace.lines.into_iter().filter(|line| line.role != super::Role::Log);
            told.map(|line| (line.step, format!("{} {}{}", line.actor, line.text, line.detail())))
                .collect::<Vec<_>>()
        };
        let first = lines();
        let difference = (0..5)
            .find_map(|_| first.iter().cloned().zip(lines()).find(|(one, other)| one != other));
        let place = difference.map_or_else(
            || "in the content of a request".into(),
            |((step, one), (_, other))| {
                format!("first at step {step}:\n    once: {one}\n    then: {other}")
            },
        );
        format!(
            "the same run comes out differently even in new processes, {place}\n  \
             The usual causes are threads, real I/O, and maps that are ordered by address, such as hashbrown's."
        )
    }
}
