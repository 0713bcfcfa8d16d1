//! Cutting a failing run down to the fewest departures that still make it fail.

use super::job::{Outcome, Plan};
use super::menu::LONG;
use crate::choice::Twist;

/// Takes a plan that names its departures. `fails` runs one, and returns the outcome if it shows the failure.
pub fn shrink(
    mut best: Plan,
    attempts: u32,
    mut fails: impl FnMut(&Plan) -> Option<Outcome>,
) -> Plan {
    let mut left = attempts;
    let mut improves = |best: &mut Plan, candidate: Plan| {
        let Some(fewer) = left.checked_sub(1) else { return false };
        left = fewer;
        // The departures that no longer find their step go for free.
        fails(&candidate).map(|outcome| *best = candidate.exactly(outcome.departures)).is_some()
    };
    loop {
        let before = best.departures.len();
        remove_departures(&mut best, &mut improves);
        // Many short delays often add up to what one long one does.
        for index in 0..best.departures.len() {
            let lengthened =
                best.departures.get(index).filter(|_| best.departures.len() > 1).and_then(
                    |departure| match departure.twist {
                        Twist::Delay(delay) if delay < LONG => {
                            Some(with_twist(&best, index, Twist::Delay(LONG)))
                        }
                        _ => None,
                    },
                );
            let mut trial = best.clone();
            if lengthened.is_some_and(|candidate| improves(&mut trial, candidate)) {
                remove_departures(&mut trial, &mut improves);
                if trial.departures.len() < best.departures.len() {
                    best = trial;
                }
            }
        }
        if best.departures.len() == before {
            break;
        }
    }
    if best.probe.is_some() {
        let unprobed = Plan { probe: None, ..best.clone() };
        improves(&mut best, unprobed);
    }
    if best.entropy != 0 {
        let plain = Plan { entropy: 0, ..best.clone() };
        improves(&mut best, plain);
    }
    best
}

fn with_twist(plan: &Plan, index: usize, twist: Twist) -> Plan {
    let mut plan = plan.clone();
    plan.departures[index].twist = twist;
    plan
}

/// Tries without all, then without each half, and so on down to each one.
fn remove_departures(best: &mut Plan, improves: &mut impl FnMut(&mut Plan, Plan) -> bool) {
    let mut chunk = best.departures.len();
    while chunk > 0 {
        // From the end, since a later departure cannot be what an earlier one's step depends on.
        let mut end = best.departures.len();
        while end > 0 {
            let mut candidate = best.clone();
            candidate.departures.drain(end.saturating_sub(chunk)..end);
            improves(best, candidate);
            end = end.saturating_sub(chunk).min(best.departures.len());
        }
        chunk = if chunk == 1 { 0 } else { chunk.div_ceil(2).min(best.departures.len()) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::choice::{Departure, Site};

    fn delay(nth: u32, millis: u32) -> Departure {
        Departure {
            at: Site { actor: "a".into(), action: "get".into(), object: "pods".into(), nth },
            twist: Twist::Delay(millis),
        }
    }

    fn shrunk(departures: Vec<Departure>, fails: impl Fn(&[Departure]) -> bool) -> Plan {
        shrink(Plan { entropy: 7, departures, ..Plan::default() }, 500, |plan| {
            fails(&plan.departures)
                .then(|| Outcome { departures: plan.departures.clone(), ..Outcome::default() })
        })
    }

    #[test]
    fn only_the_departures_that_matter_remain() {
        let needed = [delay(13, 1), delay(70, 1)];
        let plan = shrunk((0..100).map(|nth| delay(nth, 1)).collect(), |taken| {
            needed.iter().all(|one| taken.contains(one))
        });
        assert_eq!((plan.entropy, plan.departures), (0, needed.to_vec()));
    }

    #[test]
    fn short_delays_that_add_up_become_one_long_one() {
        let total = |taken: &[Departure]| {
            taken.iter().map(|departure| departure.twist.delay()).sum::<u32>()
        };
        let plan =
            shrunk((0..10).map(|nth| delay(nth, 100)).collect(), |taken| total(taken) >= 1000);
        assert_eq!(plan.departures.len(), 1);
    }
}
