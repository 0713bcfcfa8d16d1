//! Random departures, from a seed.

use std::hash::BuildHasher;

use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::menu::menu;
use crate::choice::{Chooser, Fault, Faults, Point, Stage, Twist};

/// A run takes no more twists from the menu than this, so that faults do stop.
const STRIKES_MAX: u32 = 6;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Noise {
    seed: u64,
    faults: Faults,
    /// The chance that a step lets others go first.
    jitter: f64,
    /// The chance that a step takes any twist of its menu.
    strike: f64,
    /// The share of watches and actors that have a low priority throughout.
    slow: f64,
}

impl Noise {
    pub fn orderings(seed: u64) -> Noise {
        Noise { seed, faults: Faults::ORDERINGS, jitter: 0.2, strike: 0.01, slow: 0.1 }
    }

    /// One of many moods, for a run that has about `points` steps. Leaving some faults out lets
    /// the others be seen.
    pub fn varied(random: &mut ChaCha8Rng, faults: Faults, points: usize) -> Noise {
        let faults = faults
            .iter()
            .filter(|fault| Faults::ORDERINGS.has(*fault) || random.random_bool(0.5))
            .collect();
        let strike = f64::from(random.random_range(1..=4)) / points.max(8) as f64;
        let (jitter, slow) = (
            [0.0, 0.03, 0.15, 0.4][random.random_range(0..4)],
            [0.0, 0.1, 0.3][random.random_range(0..3)],
        );
        Noise { seed: random.random(), faults, jitter, strike, slow }
    }

    /// Varies only what is not the controller's: the cluster's pace and choices, and the user's
    /// timing if `hurried`.
    pub fn surroundings(seed: u64, hurried: bool) -> Noise {
        let faults = [Fault::SlowCluster, Fault::Placement]
            .into_iter()
            .chain(hurried.then_some(Fault::UserTiming))
            .collect();
        Noise { seed, faults, jitter: 0.3, strike: 0.02, slow: 0.2 }
    }

    /// About one more twist, each as likely as any other.
    pub fn sparse(seed: u64, faults: Faults, points: usize) -> Noise {
        Noise { seed, faults, jitter: 0.0, strike: 1.0 / points.max(2) as f64, slow: 0.0 }
    }

    pub fn chooser(&self) -> impl Chooser + Send + use<> {
        Random { noise: self.clone(), random: ChaCha8Rng::seed_from_u64(self.seed), strikes: 0 }
    }
}

struct Random {
    noise: Noise,
    random: ChaCha8Rng,
    strikes: u32,
}

impl Chooser for Random {
    fn choose(&mut self, point: &Point<'_>) -> Option<Twist> {
        self.draw(point).filter(|twist| {
            twist.fault(point.stage).is_some_and(|fault| self.noise.faults.has(fault))
        })
    }
}

impl Random {
    fn draw(&mut self, point: &Point<'_>) -> Option<Twist> {
        if self.strikes < STRIKES_MAX && self.random.random_bool(self.noise.strike) {
            self.strikes += 1;
            return match menu(point.stage, self.noise.faults).choose(&mut self.random)? {
                (Twist::RestartBehind(_), _) => Some(Twist::RestartBehind(self.spread(8))),
                (twist, _) => Some(twist),
            };
        }
        let jitter = self.noise.jitter;
        match point.stage {
            Stage::Pick(count) if jitter > 0.0 => {
                Some(self.random.random_range(0..count)).filter(|index| *index > 0).map(Twist::Pick)
            }
            Stage::Script if jitter > 0.0 && self.random.random_bool(0.5) => {
                Some(Twist::Early(self.spread(6) - 1))
            }
            Stage::Script if self.random.random_bool(jitter) => {
                Some(Twist::Delay(self.spread(12).min(point.delay_left / 4)))
            }
            _ if self.random.random_bool(jitter) => Some(Twist::Delay(self.delay(point))),
            Stage::Event | Stage::Move => self.lateness(point).map(Twist::Delay),
            _ => None,
        }
    }

    /// From 1 to 2 to the `bits`, with each order of magnitude as likely as the next.
    fn spread(&mut self, bits: u32) -> u32 {
        let top = 1 << self.random.random_range(0..=bits);
        self.random.random_range(top / 2 + 1..=top)
    }

    /// Mostly a few steps, and now and then seconds, but never much of what is left.
    fn delay(&mut self, point: &Point<'_>) -> u32 {
        let bits = if self.random.random_bool(0.1) { 12 } else { 5 };
        self.spread(bits).min(point.delay_left / 8).max(1)
    }

    /// How late a step is whose watch or actor drew a low priority.
    fn lateness(&mut self, point: &Point<'_>) -> Option<u32> {
        let kind = point.site.object.split('/').next();
        let lot = FxBuildHasher.hash_one((self.noise.seed, &point.site.actor, kind));
        let is_slow = ((lot >> 8) % 1000) as f64 / 1000.0 < self.noise.slow;
        is_slow
            .then(|| (8 << ((lot >> 32) % 7)).min(point.delay_left / 16))
            .filter(|delay| *delay > 0)
    }
}
