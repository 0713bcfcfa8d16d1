//! What the runs of a campaign came to.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;

use serde::{Deserialize, Serialize};

use super::finding::{Finding, Found};
use super::job::{Broken, Cost, Outcome, Plan, Subject};
use super::real_time::ran_out;
use super::trace::Trace;
use crate::choice::{Departure, Fault};
use crate::json::Text;
use crate::scenario::InputError;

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
    pub cost: Cost,
    /// The checks that failed in the first run.
    pub first_failed: Vec<Text>,
    pub found: Vec<Found>,
    /// What became of each saved finding, in their order.
    pub reviewed: Vec<Status>,
    /// Why there is no verdict.
    pub doubt: Option<String>,
    /// In real time, why the first run of a search that could not be judged was not.
    pub unsure: Option<String>,
    pub warnings: BTreeSet<String>,
    /// In how many runs each kind of fault struck.
    pub exercised: BTreeMap<Fault, u64>,
    /// For each check that judges only some runs, how many.
    pub judged: BTreeMap<Text, u64>,
    /// The trace of the first run.
    pub trace: Option<Trace>,
    /// Whether each run needed a process of its own.
    pub isolated: bool,
    pub real_time: bool,
    /// Whether the search was one shard of a campaign, or was interrupted.
    pub partial: bool,
    /// Whether an exhaustive search tried everything within its bound.
    pub complete: bool,
}

impl Results {
    /// The results of a single traced run.
    pub fn of_one(subject: &Subject, plan: &Plan, outcome: Outcome) -> Result<Results, InputError> {
        let doubt = outcome.doubt.clone().or_else(|| ran_out(&outcome, plan));
        let mut results = Results { doubt, ..Results::default() };
        results.count(&outcome);
        if results.doubt.is_none() {
            results.keep_whole(subject, plan, &outcome);
        }
        outcome.bad_input.map_or(Ok(results), Err)
    }

    pub(super) fn count(&mut self, outcome: &Outcome) {
        if self.runs == 0 {
            self.first_failed = outcome.broken.iter().map(|broken| broken.check.clone()).collect();
            self.trace.clone_from(&outcome.trace);
            self.warnings.extend(outcome.warnings.iter().cloned());
        }
        self.runs += 1;
        self.steps += u64::from(outcome.steps);
        self.cost.whole += outcome.cost.whole;
        self.cost.in_controllers += outcome.cost.in_controllers;
        let mut digest = rustc_hash::FxHasher::with_seed(self.digest as usize);
        digest.write_u64(outcome.digest);
        self.digest = digest.finish();
        for fault in outcome.faults.iter().collect::<BTreeSet<_>>() {
            *self.exercised.entry(*fault).or_default() += 1;
        }
    }

    /// A run that could not be judged takes nothing from a finding, but spoils a pass.
    pub(super) fn weigh_unsure(&mut self) {
        match self.unsure.take() {
            Some(unsure) if self.found.is_empty() => _ = self.doubt.get_or_insert(unsure),
            Some(unsure) => self
                .warnings
                .extend(unsure.lines().next().map(|it| format!("in another run, {it}"))),
            None => {}
        }
    }

    /// Counts `broken` if its cause has been seen. True if so.
    pub(super) fn recognise(&mut self, broken: &Broken) -> bool {
        self.found
            .iter_mut()
            .find(|found| found.broken.is_like(broken))
            .map(|found| found.runs += 1)
            .is_some()
    }

    /// Keeps each failure of a traced run as it is.
    pub(super) fn keep_whole(&mut self, subject: &Subject, plan: &Plan, outcome: &Outcome) {
        for broken in &outcome.broken {
            if !self.recognise(broken) {
                self.keep(subject, plan, outcome, broken);
            }
        }
    }

    pub(super) fn keep(
        &mut self,
        subject: &Subject,
        plan: &Plan,
        outcome: &Outcome,
        broken: &Broken,
    ) {
        self.found.push(Found {
            finding: Finding::new(subject.id(), broken, plan.exactly(outcome.departures.clone())),
            broken: broken.clone(),
            trace: outcome.trace.clone(),
            first_run: self.runs,
            runs: 1,
        });
    }

    pub(super) fn review(&mut self, finding: &Finding, outcome: &Outcome) {
        let unused: Vec<Departure> = finding
            .departures
            .iter()
            .filter(|taken| !outcome.departures.contains(taken))
            .cloned()
            .collect();
        self.reviewed.push(
            match outcome.broken.iter().any(|broken| broken.check == finding.check) {
                true => Status::StillThere,
                false if unused.is_empty() => Status::Fixed,
                false => Status::Stale(unused),
            },
        );
    }
}
