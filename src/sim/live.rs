//! A run that a test drives by hand.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::time::Duration;

use super::session::declared;
use crate::check::State;
use crate::engine::{Halt, Run};
use crate::explore::{Job, Plan, Results, Subject};
use crate::json::Json;
use crate::report::{Judgement, Mode};
use crate::scenario::{InputError, Place, Scenario, Step, StepKind};

/// A simulated cluster that moves only when told to. See [`Sim::drive`](crate::Sim::drive).
///
/// Targets and paths are written as in a scenario.
pub struct Live<'r, 'a>(&'r mut Run<'a>);

impl Live<'_, '_> {
    /// Applies a manifest: YAML or JSON text, or the path of a file or folder.
    pub fn apply(&mut self, manifest: &str) {
        self.perform(&format!("Apply({manifest:?})"));
    }

    /// Sends a merge patch, written as YAML.
    pub fn patch(&mut self, target: &str, patch: &str) {
        self.perform(&format!("Patch({target:?}, {patch:?})"));
    }

    /// Deletes what the target names.
    pub fn delete(&mut self, target: &str) {
        self.perform(&format!("Delete({target:?})"));
    }

    /// Takes any step on objects, pods or nodes, written as in a scenario: `Drain("node-1")`.
    pub fn perform(&mut self, step: &str) {
        let text = format!("Scenario(steps: [{step}])");
        let scenarios = unless_halted(
            crate::aside::aside(|| Scenario::parse(&text, Path::new("<step>"))).map_err(Halt::from),
        );
        for step in scenarios.iter().flat_map(|scenario| &scenario.steps) {
            unless_halted(self.0.perform(step));
        }
    }

    /// Ends a controller and all that it spawned.
    pub fn crash(&mut self, controller: &str) {
        self.control("stop", controller, StepKind::Stop(controller.into()));
    }

    /// Starts a controller afresh, ending it first if it runs.
    pub fn restart(&mut self, controller: &str) {
        self.control("restart", controller, StepKind::Restart(controller.into()));
    }

    /// Freezes a controller, and holds its requests, replies and events.
    pub fn pause(&mut self, controller: &str) {
        self.control("pause", controller, StepKind::Pause(controller.into()));
    }

    /// Lets a paused controller go on.
    pub fn resume(&mut self, controller: &str) {
        self.control("resume", controller, StepKind::Resume(controller.into()));
    }

    fn control(&mut self, verb: &str, controller: &str, kind: StepKind) {
        let place = Place { file: "<step>".into(), ..Place::default() };
        unless_halted(self.0.perform(&Step {
            kind,
            summary: format!("{verb} {controller}").into(),
            place,
        }));
    }

    /// Takes one step: a request, a reply, a watch event or a move of the cluster. False if the
    /// cluster has settled instead.
    pub fn step(&mut self) -> bool {
        unless_halted(self.0.step_unless_settled())
    }

    /// Runs for this much virtual time.
    pub fn wait(&mut self, duration: Duration) {
        unless_halted(self.0.perform(&Step {
            kind: StepKind::Wait(duration),
            summary: format!("wait {duration:?}").into(),
            place: Place::default(),
        }));
    }

    /// Runs until stored state has stayed the same for the quiet window.
    pub fn settle(&mut self) {
        unless_halted(self.0.settle());
    }

    /// Runs until the moment that `holds` is true.
    ///
    /// # Panics
    /// If it is not by the scenario's horizon.
    #[track_caller]
    pub fn run_until(&mut self, mut holds: impl FnMut(&State<'_>) -> bool) {
        let held = unless_halted(
            self.0.until(self.0.horizon(), |scope| Ok(holds(&State::new(scope.server)))),
        );
        assert!(held, "the condition of `run_until` did not hold by the horizon");
    }

    /// The stored objects, as they are now.
    pub fn state(&self) -> State<'_> {
        State::new(self.0.server())
    }

    /// A copy of the object that the target names.
    #[track_caller]
    pub fn get(&self, target: &str) -> Option<Json> {
        self.state().get(target).cloned()
    }

    /// Copies of the objects that the target selects.
    #[track_caller]
    pub fn list(&self, target: &str) -> Vec<Json> {
        self.state().list(target).into_iter().cloned().collect()
    }
}

/// Leaves the script when the run cannot go on. `drive` catches it.
fn unless_halted<T>(result: Result<T, Halt>) -> T {
    result.unwrap_or_else(|halt| panic::resume_unwind(Box::new(halt)))
}

pub(super) fn drive(
    subject: &Subject,
    seed: Option<u64>,
    script: impl FnOnce(&mut Live<'_, '_>) + Send,
) -> Result<Judgement, InputError> {
    let job =
        Job { plan: seed.map(Plan::ordered_by).unwrap_or_default(), trace: true, ..Job::default() };
    let outcome = subject.drive(&job, None, &mut job.plan.chooser(), |run| {
        run.set_up()?;
        subject.setup.scenario.steps.iter().try_for_each(|step| run.perform(step))?;
        match panic::catch_unwind(AssertUnwindSafe(|| script(&mut Live(run)))) {
            Ok(()) => run.wind_down(),
            Err(payload) => Err(payload
                .downcast()
                .map_or_else(|panic| panic::resume_unwind(panic), |halt| *halt)),
        }
    });
    let mode = if seed.is_some() { Mode::Seeded } else { Mode::Calm };
    Ok(Judgement::new(
        subject.id(),
        declared(subject),
        mode,
        Results::of_one(subject, &job.plan, outcome)?,
    ))
}
