//! What a check may do to a run beyond its scenario.

use super::{Halt, Run, SCENARIO, What};
use crate::api::Request;
use crate::scenario::StepKind;

impl Run<'_> {
    /// `searched` lets the chooser have its say in what follows.
    pub fn begin_probe(&mut self, summary: &str, searched: bool) -> Result<(), Halt> {
        self.choices.searching = searched;
        self.note(SCENARIO.into(), What::Probe(summary.into()))
    }

    /// Sends requests as the user would. They may be refused.
    pub fn intervene(&mut self, requests: &[Request]) -> Result<(), Halt> {
        self.stillness.begin_phase(self.now);
        requests.iter().for_each(|request| drop(self.server.call(request)));
        self.record(SCENARIO.into(), What::Write, None)
    }

    pub fn restart_all(&mut self) -> Result<(), Halt> {
        self.stillness.begin_phase(self.now);
        (0..self.controllers.len()).try_for_each(|controller| self.restart(controller))
    }

    /// Takes the scenario's actions with no controller running, and only then starts them.
    pub fn play_unattended(&mut self) -> Result<(), Halt> {
        let scenario = &self.setup.scenario;
        for step in scenario.setup.iter().chain(&scenario.steps) {
            match &step.kind {
                // One that is aimed at what a controller makes finds nothing there.
                StepKind::Act(action) => {
                    let _ = self.carry_out(action, SCENARIO);
                    self.record(SCENARIO.into(), What::Script(step.summary.clone()), None)?;
                    self.until_idle(u32::MAX)?;
                }
                StepKind::Upgrade { controller, variant } => {
                    let index = self.controller_named(controller, step)?;
                    self.controllers[index].variant = variant.clone();
                }
                StepKind::Behave(..) | StepKind::Every { .. } => self.perform(step)?,
                StepKind::Stop(name) => _ = self.end_writer(name),
                _ => {}
            }
        }
        self.restart_all()?;
        self.settle()
    }
}
