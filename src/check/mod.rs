//! What a run is judged by: the scenario's invariants, and the checks that need no code.

mod baseline;
mod deletion_ends;
mod invariants;
mod keeps_running;
mod no_extra_harm;
mod no_leftovers;
mod no_lost_update;
mod no_stuck_error;
mod outline;
mod owners;
mod probe;
mod same_end;
mod state;
mod together;

use crate::choice::Faults;
use crate::engine::{Setup, verdicts};
use crate::json::Text;
use crate::scenario::{Expectation, InputError, Scenario, StepKind};
pub use baseline::{Baseline, Sample};
pub use invariants::{Holds, Invariant};
pub use outline::is_furniture;
pub use probe::Probe;
pub use state::{Request, State};
pub use together::Checks;

pub const NO_HANG: &str = verdicts::NO_HANG;
pub const KEEPS_RUNNING: &str = keeps_running::NAME;

/// When a built-in check applies.
#[derive(Clone, Copy, PartialEq)]
enum Applies {
    Always,
    InSearch,
    /// In a search, if the scenario asks for it: some correct controllers fail it.
    OnRequest,
}

const BUILT_IN: &[(&str, Applies)] = &[
    (verdicts::QUIET, Applies::Always),
    (verdicts::NO_PANIC, Applies::Always),
    (verdicts::STEPS_APPLY, Applies::Always),
    (verdicts::DRAIN_ENDS, Applies::Always),
    (NO_HANG, Applies::Always),
    (keeps_running::NAME, Applies::Always),
    (no_stuck_error::NAME, Applies::Always),
    (deletion_ends::NAME, Applies::Always),
    (no_lost_update::NAME, Applies::Always),
    (same_end::NAME, Applies::InSearch),
    (no_extra_harm::NAME, Applies::InSearch),
    (probe::RESTART, Applies::InSearch),
    (no_leftovers::NAME, Applies::InSearch),
    (probe::NO_HISTORY, Applies::OnRequest),
    (probe::REPAIR, Applies::OnRequest),
    (probe::DRAINABLE, Applies::OnRequest),
];

/// Whether a check holds a run against the fault-free ones.
pub fn compares(check: &str) -> bool {
    [same_end::NAME, no_extra_harm::NAME, probe::RESTART, probe::NO_HISTORY].contains(&check)
}

/// Whether a built-in check applies to a scenario.
pub fn is_on(setup: &Setup, check: &str) -> bool {
    let asked_for = setup.scenario.checks.iter().any(|(name, _)| name == check);
    let is_moot = check == no_leftovers::NAME && setup.scenario.stand_ins.is_empty();
    (asked_for || !BUILT_IN.contains(&(check, Applies::OnRequest)))
        && !setup.waives(check)
        && !is_moot
}

/// The names of the checks that judge every run.
pub fn of_every_run(setup: &Setup, more: &[Invariant]) -> Vec<Text> {
    let drains = setup.scenario.steps.iter().any(|step| matches!(step.kind, StepKind::Drain(_)));
    let built_in =
        BUILT_IN.iter().filter(|(name, applies)| *applies == Applies::Always && is_on(setup, name));
    let built_in =
        built_in.map(|(name, _)| *name).filter(|name| drains || *name != verdicts::DRAIN_ENDS);
    let names: indexmap::IndexSet<&str> = own_names(&setup.scenario)
        .chain(more.iter().map(Invariant::name))
        .chain(built_in)
        .collect();
    names.into_iter().map(Text::from).collect()
}

/// The names of the checks that are on, but judge only some runs of a search.
pub fn of_some_runs(setup: &Setup) -> impl Iterator<Item = &'static str> {
    BUILT_IN
        .iter()
        .filter(|(name, applies)| *applies != Applies::Always && is_on(setup, name))
        .map(|(name, _)| *name)
}

/// The faults that a search of this scenario may inject.
pub fn faults(scenario: &Scenario) -> Result<Faults, InputError> {
    let Some(names) = &scenario.faults else { return Ok(Faults::DEFAULT) };
    names.iter().try_fold(Faults::ORDERINGS, |faults, (name, place)| {
        faults.with(name).map_err(|cause| place.error(cause))
    })
}

/// Refuses names of checks and faults that do not exist. `more` are the invariants written in Rust.
pub fn validate(scenario: &Scenario, more: &[Invariant]) -> Result<(), InputError> {
    let refuse = |name: &str, place: &crate::scenario::Place, known: &[&str]| match known
        .contains(&name)
    {
        true => Ok(()),
        false => {
            Err(place.error(format!("there is no check `{name}` (known: {})", known.join(", "))))
        }
    };
    faults(scenario)?;
    let mut known: Vec<&str> = BUILT_IN.iter().map(|(name, _)| *name).collect();
    let waived = scenario.waive.iter().map(|(name, _, place)| (name, place));
    for (name, place) in scenario.checks.iter().map(|(name, place)| (name, place)).chain(waived) {
        refuse(name, place, &known)?;
    }
    known.splice(0..0, own_names(scenario).chain(more.iter().map(Invariant::name)));
    scenario.variants.iter().try_for_each(|variant| match &variant.expectation {
        Expectation::Passes => Ok(()),
        Expectation::Fails(name) | Expectation::FailsUnderSearch(name) => {
            refuse(name, &variant.place, &known)
        }
    })
}

fn own_names(scenario: &Scenario) -> impl Iterator<Item = &str> {
    let of_steps =
        scenario.setup.iter().chain(&scenario.steps).filter_map(|step| match &step.kind {
            StepKind::Until(named)
            | StepKind::Eventually(named)
            | StepKind::Expect(named)
            | StepKind::Remember(named) => Some(&named.name),
            StepKind::Refused { name, .. } => Some(name),
            _ => None,
        });
    of_steps
        .chain(scenario.always.iter().chain(&scenario.requests).map(|named| &named.name))
        .map(|name| name.as_str())
}
