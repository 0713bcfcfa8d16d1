//! What a check may do to a run beyond its scenario.

use serde::{Deserialize, Serialize};

use super::waiting::whole_millis;
use super::{FAULT, Halt, Run, SCENARIO, What};
use crate::api::{KindId, Request};
use crate::driver::Millis;
use crate::scenario::{Step, StepKind};

/// How far each unit of entropy moves the clock of a run that is played at a [`Pace`].
const DRIFT: Millis = 13_000;

/// How the user times the scenario's actions. To a controller that a fault holds up, the user
/// seems eager; to the cluster behind it, patient.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Pace {
    AsWritten,
    /// Lets as much time pass before each as a search may inject.
    Patient,
    /// Waits for nothing but conditions and for the cluster to settle.
    Eager,
}

impl Run<'_> {
    /// As `play`, from a time and a resourceVersion that vary with the entropy.
    pub fn play_at(&mut self, pace: Pace) -> Result<(), Halt> {
        self.drift(self.entropy % 16)?;
        self.set_up()?;
        let scenario = &self.setup.scenario;
        let acts = |step: &Step| matches!(step.kind, StepKind::Act(_));
        for (index, step) in scenario.steps.iter().enumerate() {
            let action_follows = scenario.steps.get(index + 1).is_some_and(acts);
            match (pace, &step.kind) {
                (Pace::Patient, StepKind::Act(_)) => {
                    self.wait(whole_millis(scenario.settling.delay))?
                }
                (Pace::Eager, StepKind::Act(_)) => self.stirred = false,
                (Pace::Eager, StepKind::Wait(_)) if action_follows => continue,
                _ => {}
            }
            self.perform(step)?;
        }
        self.wind_down()
    }

    fn drift(&mut self, units: u64) -> Result<(), Halt> {
        let node = self.server.list(KindId::NODE, "").next().map(|node| node.key().clone());
        for _ in 0..units {
            node.iter().for_each(|node| self.server.touch(node, FAULT));
            self.record(FAULT.into(), What::Write, None)?;
        }
        self.wait(if self.is_real_time() { 0 } else { units * DRIFT })
    }

    /// `searched` lets the chooser have its say in what follows.
    pub fn begin_probe(&mut self, summary: &str, searched: bool) -> Result<(), Halt> {
        self.choices.searching = searched;
        self.note(SCENARIO.into(), What::Probe(summary.into()))
    }

    /// Sends requests as the user would. They may be refused.
    pub fn intervene(&mut self, requests: &[Request]) -> Result<(), Halt> {
        self.stillness.begin_phase(self.now);
        requests.iter().try_for_each(|request| self.insist(request, None).map(drop))?;
        self.record(SCENARIO.into(), What::Write, None)
    }

    pub fn restart_all(&mut self) -> Result<(), Halt> {
        self.stillness.begin_phase(self.now);
        (0..self.controllers.len()).try_for_each(|controller| self.restart(controller))?;
        self.await_starts()
    }

    /// Takes the scenario's actions with no controller running, and only then starts them.
    pub fn play_unattended(&mut self) -> Result<(), Halt> {
        self.stock_stand_ins()?;
        let scenario = &self.setup.scenario;
        for step in scenario.setup.iter().chain(&scenario.steps) {
            match &step.kind {
                // One that is aimed at what a controller makes finds nothing there.
                StepKind::Act(action) => {
                    let _ = self.carry_out(action, SCENARIO)?;
                    self.record(SCENARIO.into(), What::Script(step.summary.clone()), None)?;
                    self.until_idle(u32::MAX)?;
                }
                StepKind::Upgrade { controller, variant } => {
                    let index = self.controller_named(controller, step)?;
                    self.controllers[index].variant = variant.clone();
                }
                StepKind::Behave(..)
                | StepKind::Every { .. }
                | StepKind::Script(_)
                | StepKind::Alter(..) => self.perform(step)?,
                StepKind::Stop(name) => _ = self.end_writer(name),
                _ => {}
            }
        }
        self.restart_all()?;
        self.settle()
    }
}
