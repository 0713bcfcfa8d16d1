//! Which run to try next.

use std::str::FromStr;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashSet;

use super::campaign::Effort;
use super::chance::Chance;
use super::exhaustive::Exhaustive;
use super::job::{Job, Outcome, Plan};
use super::noise::Noise;
use super::singles::{singles, volleys};
use crate::check::Probe;
use crate::choice::Faults;

/// How many runs that showed something new are kept to be varied.
const CORPUS_MAX: usize = 512;
/// So many of the listed runs come before any random one.
const OPENING: u64 = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Method {
    /// Single departures from the calm run, random runs, and variations of those that showed something new.
    #[default]
    Mixed,
    /// Any twist at any step, as a yardstick for the rest.
    Uniform,
    /// Every combination of up to this many departures.
    Exhaustive(usize),
}

/// One of several parts of a campaign, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    pub fn owns(self, index: usize) -> bool {
        index % self.count == self.index
    }

    /// This shard's part of a number of runs.
    pub fn share(self, runs: u64) -> u64 {
        (runs / self.count as u64) + u64::from((self.index as u64) < runs % self.count as u64)
    }
}

impl Default for Shard {
    fn default() -> Shard {
        Shard { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = String;

    /// Both 0 to N-1 and 1 to N number all the shards, since N is the same as 0.
    fn from_str(text: &str) -> Result<Shard, String> {
        match text
            .split_once('/')
            .map(|(index, count)| (index.parse::<usize>(), count.parse::<usize>()))
        {
            Some((Ok(index), Ok(count))) if count > 0 && index <= count => {
                Ok(Shard { index: index % count, count })
            }
            _ => Err("expected I/N, such as 1/4, with I from 1 to N (or from 0 to N-1)".into()),
        }
    }
}

pub enum Search {
    Random(Box<Random>),
    Exhaustive(Exhaustive),
}

pub struct Random {
    uniform: bool,
    faults: Faults,
    points: usize,
    random: ChaCha8Rng,
    /// The single departures and the probes that are yet to be tried.
    listed: std::vec::IntoIter<Plan>,
    probes: Vec<Probe>,
    seen: FxHashSet<u64>,
    corpus: Vec<Plan>,
    planned: u64,
}

impl Search {
    pub fn new(effort: &Effort, calm: &Outcome, probes: Vec<Probe>) -> Search {
        let Effort { method, seed, shard, faults, .. } = *effort;
        if let Method::Exhaustive(bound) = method {
            return Search::Exhaustive(Exhaustive::new(bound, faults, &calm.points, shard));
        }
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(shard.index as u64);
        let listed = listed(&calm.points, faults, &probes).into_iter();
        Search::Random(Box::new(Random {
            uniform: method == Method::Uniform,
            faults,
            points: calm.points.len(),
            random,
            listed: Vec::from_iter(listed.skip(shard.index).step_by(shard.count)).into_iter(),
            probes,
            seen: calm.features.iter().copied().collect(),
            corpus: Vec::new(),
            planned: 0,
        }))
    }

    /// None if there is nothing to try until more has been learned.
    pub fn next(&mut self) -> Option<Job> {
        let (plan, points) = match self {
            Search::Random(search) => (search.next(), false),
            Search::Exhaustive(search) => search.next()?,
        };
        Some(Job { plan, points, ..Job::default() })
    }

    /// Must be told of runs in the order in which they were planned.
    pub fn learn(&mut self, plan: &Plan, outcome: &Outcome) {
        match self {
            Search::Random(search) => search.learn(plan, outcome),
            Search::Exhaustive(search) => search.learn(plan, outcome),
        }
    }
}

/// The runs that follow from the calm one, likeliest first.
fn listed(points: &[Chance], faults: Faults, probes: &[Probe]) -> Vec<Plan> {
    let probing = |probe: Option<&Probe>| Plan { probe: probe.copied(), ..Plan::default() };
    // Most probes begin where the scenario ends, so they can share a run with a volley.
    let (alone, after): (Vec<_>, Vec<_>) = probes.iter().partition(|it| **it == Probe::LateStart);
    let mut plans: Vec<Plan> = alone.into_iter().map(Some).map(probing).collect();
    let mut riders = after.iter().copied();
    plans.extend(volleys(points, faults).into_iter().map(|it| probing(riders.next()).exactly(it)));
    // Each also gets a run of its own, since a fault can hide what it would show.
    let mut singles = singles(points, faults).into_iter().map(|it| probing(None).exactly(vec![it]));
    for probe in after {
        plans.push(probing(Some(probe)));
        plans.extend(singles.next());
    }
    plans.extend(singles);
    plans
}

impl Random {
    fn next(&mut self) -> Plan {
        self.planned += 1;
        let (seed, faults, points) = (self.random.random(), self.faults, self.points);
        let probe =
            self.probes.choose(&mut self.random).copied().filter(|_| self.random.random_bool(0.2));
        if self.uniform {
            return Plan { probe, ..Plan::noisy(seed, Noise::sparse(seed, faults, points)) };
        }
        // The likeliest singles get most of the first runs, and the rest of them half.
        let listed_turn = self.planned <= OPENING
            || !self.planned.is_multiple_of(if self.planned <= 64 { 4 } else { 2 });
        if let Some(plan) = listed_turn.then(|| self.listed.next()).flatten() {
            return plan;
        }
        match self.corpus.choose(&mut self.random).filter(|_| seed % 3 == 0) {
            Some(parent) => {
                let departures = parent
                    .departures
                    .iter()
                    .filter(|_| self.random.random_bool(0.9))
                    .cloned()
                    .collect();
                Plan {
                    noise: Some(Noise::sparse(seed, faults, points / 2)),
                    ..parent.exactly(departures)
                }
            }
            None => {
                Plan { probe, ..Plan::noisy(seed, Noise::varied(&mut self.random, faults, points)) }
            }
        }
    }

    fn learn(&mut self, plan: &Plan, outcome: &Outcome) {
        let known = self.seen.len();
        self.seen.extend(&outcome.features);
        // Faults must stay few, however many generations add to them.
        let faults = outcome.faults.iter().filter(|fault| !Faults::ORDERINGS.has(**fault)).count();
        if self.seen.len() > known
            && outcome.broken.is_empty()
            && faults <= 3
            && self.corpus.len() < CORPUS_MAX
        {
            self.corpus.push(plan.exactly(outcome.departures.clone()));
        }
    }
}
