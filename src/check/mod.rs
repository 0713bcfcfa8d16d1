//! What a run is judged by: the scenario's invariants, and the checks that need no code.

mod deletion_ends;
mod invariants;
mod keeps_running;
mod no_stuck_error;
mod state;

use crate::engine::{Entry, Observer, Setup, View, verdicts};
use crate::scenario::{Expectation, InputError, Scenario, StepKind};
pub use invariants::{Holds, Invariant};
pub use state::{Request, State};

pub const NO_HANG: &str = "no hang";
pub const KEEPS_RUNNING: &str = keeps_running::NAME;

/// The built-in checks, and whether each is on unless a scenario waives it.
const BUILT_IN: &[(&str, bool)] = &[
    (verdicts::QUIET, true),
    (verdicts::NO_PANIC, true),
    (verdicts::STEPS_APPLY, true),
    (verdicts::DRAIN_ENDS, true),
    (NO_HANG, true),
    (keeps_running::NAME, true),
    (no_stuck_error::NAME, true),
    (deletion_ends::NAME, true),
];

/// Whether a built-in check applies to a scenario.
pub fn is_on(setup: &Setup, check: &str) -> bool {
    let asked_for = setup.scenario.checks.iter().any(|(name, _)| name == check);
    (asked_for || BUILT_IN.contains(&(check, true))) && !setup.waives(check)
}

/// Refuses names of checks that do not exist. `more` are the invariants written in Rust.
pub fn validate(scenario: &Scenario, more: &[Invariant]) -> Result<(), InputError> {
    let refuse = |name: &str, place: &crate::scenario::Place, known: &[&str]| match known.contains(&name) {
        true => Ok(()),
        false => Err(place.error(format!("there is no check `{name}` (known: {})", known.join(", ")))),
    };
    let mut known: Vec<&str> = BUILT_IN.iter().map(|(name, _)| *name).collect();
    let waived = scenario.waive.iter().map(|(name, _, place)| (name, place));
    for (name, place) in scenario.checks.iter().map(|(name, place)| (name, place)).chain(waived) {
        refuse(name, place, &known)?;
    }
    known.splice(0..0, own_names(scenario).chain(more.iter().map(Invariant::name)));
    scenario.variants.iter().try_for_each(|variant| match &variant.expectation {
        Expectation::Passes => Ok(()),
        Expectation::Fails(name) | Expectation::FailsUnderSearch(name) => refuse(name, &variant.place, &known),
    })
}

fn own_names(scenario: &Scenario) -> impl Iterator<Item = &str> {
    let of_steps = scenario.setup.iter().chain(&scenario.steps).filter_map(|step| match &step.kind {
        StepKind::Until(named) | StepKind::Eventually(named) | StepKind::Expect(named) | StepKind::Remember(named) => Some(&named.name),
        StepKind::Refused { name, .. } => Some(name),
        _ => None,
    });
    of_steps.chain(scenario.always.iter().chain(&scenario.requests).map(|named| &named.name)).map(|name| name.as_str())
}

/// All checks of one run.
pub struct Checks<'a>(Vec<Box<dyn Observer + 'a>>);

impl<'a> Checks<'a> {
    pub fn new(invariants: &'a [Invariant]) -> Checks<'a> {
        Checks(vec![
            Box::new(invariants::Invariants::new(invariants)),
            Box::new(keeps_running::KeepsRunning::default()),
            Box::new(no_stuck_error::NoStuckError::default()),
            Box::new(deletion_ends::DeletionEnds::default()),
        ])
    }
}

impl Observer for Checks<'_> {
    fn see(&mut self, entry: &Entry, view: &mut View<'_>) -> Result<(), InputError> {
        self.0.iter_mut().try_for_each(|check| check.see(entry, view))
    }

    fn finish(&mut self, view: &mut View<'_>) {
        self.0.iter_mut().for_each(|check| check.finish(view));
    }
}
