//! Playing a scenario's steps.

use super::waiting::whole_millis;
use super::{Failure, Halt, Run, SCENARIO, What, verdicts};
use crate::api::{Key, KindId};
use crate::json::Text;
use crate::scenario::{Action, Step, StepKind};

impl Run<'_> {
    /// Starts the controllers and plays the set-up, calmly.
    pub fn set_up(&mut self) -> Result<(), Halt> {
        self.stock_stand_ins()?;
        let setup = &self.setup.scenario.setup;
        // A program that misses its namespace or configuration exits, and restarts take real time.
        let is_early = |step: &&Step| {
            self.is_real_time() && matches!(step.kind, StepKind::Act(Action::Apply(_)))
        };
        let (early, rest) = setup.split_at(setup.iter().take_while(is_early).count());
        early.iter().try_for_each(|step| self.perform(step))?;
        (0..self.controllers.len()).try_for_each(|controller| self.start(controller))?;
        self.await_starts()?;
        rest.iter().try_for_each(|step| self.perform(step))?;
        if !setup.is_empty() {
            self.settle()?;
        }
        self.choices.searching = true;
        self.stillness.begin_phase(self.now);
        self.note(SCENARIO.into(), What::Began)
    }

    /// Plays the whole scenario, lets the cluster settle, and has the checks judge it.
    pub fn play(&mut self) -> Result<(), Halt> {
        self.set_up()?;
        self.setup.scenario.steps.iter().try_for_each(|step| self.perform(step))?;
        self.wind_down()
    }

    /// Lets the cluster settle for the last time, and has the checks judge it. No fault follows.
    pub fn wind_down(&mut self) -> Result<(), Halt> {
        if self.now < self.stillness.quiet_at() {
            self.settle()?;
        }
        self.choices.searching = false;
        if self.checks_need_time() {
            self.wait(self.horizon() - self.now)?;
            self.settle()?;
        }
        self.judge();
        Ok(())
    }

    pub fn perform(&mut self, step: &Step) -> Result<(), Halt> {
        match &step.kind {
            StepKind::Act(action) => self.act(step, action),
            StepKind::Wait(duration) => {
                self.stirred = false;
                self.note(SCENARIO.into(), What::Script(step.summary.clone()))?;
                self.wait(whole_millis(*duration))
            }
            StepKind::Settle => self.settle(),
            StepKind::Until(named) => self.expect_soon(named),
            StepKind::Eventually(named) => self.expect_eventually(named),
            _ => {
                self.catch_up()?;
                self.perform_now(step)
            }
        }
    }

    fn perform_now(&mut self, step: &Step) -> Result<(), Halt> {
        match &step.kind {
            StepKind::Expect(named) => return self.conclude(None, named, "is false"),
            StepKind::Refused { name, action, message } => {
                return self.expect_refusal(step, name, action, message);
            }
            StepKind::Remember(named) => {
                let Some(value) = named.condition.value(self.scope())? else {
                    let failure =
                        Failure::of_condition(named, "has no value to remember", self.scope());
                    self.view().fail(failure);
                    return Err(Halt::Failed);
                };
                self.remembered.insert(named.name.clone(), value);
                return Ok(());
            }
            StepKind::Alter(name, patch) => self.alter(name, patch)?,
            _ => {}
        }
        self.stillness.begin_phase(self.now);
        self.record(SCENARIO.into(), What::Script(step.summary.clone()), None)?;
        self.stirred = !matches!(step.kind, StepKind::Pause(_) | StepKind::Inject(_));
        match &step.kind {
            StepKind::Every { name, period, actions } => {
                self.begin_writer(name, whole_millis(*period), actions, &step.place)
            }
            StepKind::Stop(name) if self.end_writer(name) => {}
            StepKind::Stop(name) => self.stop(self.controller_named(name, step)?)?,
            StepKind::Start(name) => self.start(self.controller_named(name, step)?)?,
            StepKind::Restart(name) => self.restart(self.controller_named(name, step)?)?,
            StepKind::Upgrade { controller, variant } => {
                let index = self.controller_named(controller, step)?;
                self.controllers[index].variant = variant.clone();
                self.restart(index)?;
            }
            StepKind::Pause(name) => {
                let index = self.controller_named(name, step)?;
                self.controllers[index].held.get_or_insert_default();
            }
            StepKind::Resume(name) => self.resume(self.controller_named(name, step)?),
            StepKind::Behave(pods, behaviour) => {
                self.cluster.behave(&self.server, pods.clone(), *behaviour)
            }
            StepKind::Drain(node) => {
                self.drain(self.node_named(node, step)?, verdicts::DRAIN_ENDS)?
            }
            StepKind::LoseNode(node) => {
                self.cluster.lose_node(&self.server, self.node_named(node, step)?)
            }
            StepKind::RecoverNode(node) => self.recover_node(self.node_named(node, step)?)?,
            StepKind::Inject(injection) => {
                self.choices.injections.push((injection.clone(), step.summary.clone()))
            }
            StepKind::Script(scripted) => self.scripted.push(scripted.clone()),
            StepKind::Alter(..) => {}
            _ => unreachable!("the other steps are taken above"),
        }
        Ok(())
    }

    pub(super) fn restart(&mut self, controller: usize) -> Result<(), Halt> {
        self.stop(controller)?;
        self.start(controller)
    }

    pub(super) fn controller_named(&self, name: &Text, step: &Step) -> Result<usize, Halt> {
        let names =
            || self.setup.controllers.iter().map(|controller| controller.spec.name.as_str());
        names().position(|known| known == name).ok_or_else(|| {
            let known = names().collect::<Vec<_>>().join(", ");
            step.place.error(format!("`{name}` is not a controller here (known: {known})")).into()
        })
    }

    fn node_named<'n>(&self, name: &'n Text, step: &Step) -> Result<&'n Text, Halt> {
        match self.server.get(&Key::new(KindId::NODE, "", name.clone())) {
            Some(_) => Ok(name),
            None => Err(step.place.error(format!("there is no node `{name}`")).into()),
        }
    }
}
