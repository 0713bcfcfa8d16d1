//! Every combination of departures up to a bound, fewest first.

use std::collections::VecDeque;

use super::chance::Chance;
use super::job::{Outcome, Plan};
use super::menu::menu;
use super::search::Shard;
use crate::choice::{Departure, Faults, Stage, Twist};

pub struct Exhaustive {
    bound: usize,
    faults: Faults,
    /// Runs whose successors are yet to be tried, each with the departures that could come next.
    frontier: VecDeque<(Vec<Departure>, std::vec::IntoIter<Departure>)>,
}

impl Exhaustive {
    pub fn new(bound: usize, faults: Faults, calm: &[Chance], shard: Shard) -> Exhaustive {
        let first = successors(calm, faults)
            .enumerate()
            .filter(|(index, _)| bound > 0 && shard.owns(*index));
        let first: Vec<Departure> = first.map(|(_, departure)| departure).collect();
        Exhaustive { bound, faults, frontier: VecDeque::from([(Vec::new(), first.into_iter())]) }
    }

    /// The plan, and whether its points are needed.
    pub fn next(&mut self) -> Option<(Plan, bool)> {
        loop {
            let (taken, rest) = self.frontier.front_mut()?;
            if let Some(next) = rest.next() {
                return Some((
                    Plan::default().exactly([taken.as_slice(), &[next]].concat()),
                    taken.len() + 1 < self.bound,
                ));
            }
            self.frontier.pop_front();
        }
    }

    /// Only steps after the last departure are varied, so that each combination comes up once.
    pub fn learn(&mut self, plan: &Plan, outcome: &Outcome) {
        if outcome.departures.len() == plan.departures.len() && plan.departures.len() < self.bound {
            let later =
                outcome.points.iter().filter(|chance| chance.departures == plan.departures.len());
            let later: Vec<Chance> = later
                .filter(|chance| plan.departures.iter().all(|taken| taken.at != chance.site))
                .cloned()
                .collect();
            self.frontier.push_back((
                plan.departures.clone(),
                successors(&later, self.faults).collect::<Vec<_>>().into_iter(),
            ));
        }
    }
}

fn successors(points: &[Chance], faults: Faults) -> impl Iterator<Item = Departure> {
    points.iter().flat_map(move |Chance { site, stage, .. }| {
        let twists: Vec<Twist> = match stage {
            Stage::Pick(count) => (1..*count).map(Twist::Pick).collect(),
            _ => menu(*stage, faults).map(|(twist, _)| twist).collect(),
        };
        twists.into_iter().map(|twist| Departure { at: site.clone(), twist })
    })
}
