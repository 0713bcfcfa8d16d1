//! Starting, running and stopping the controllers under test.

use std::hash::Hash;
use std::time::Instant;

use super::agenda::{Item, Life, Waiting};
use super::real_time::Starting;
use super::requests::Call;
use super::{Failure, Halt, Run, SCENARIO, What, verdicts};
use crate::api::{KindId, Revision};
use crate::driver::{Boot, Driver, Input, Millis, Output};
use crate::json::Text;

/// How long a crashed controller stays down.
const DOWNTIME: Millis = 2_000;
/// A kubelet's backoff for a container that keeps exiting.
const BACKOFF_FIRST: Millis = 10_000;
const BACKOFF_MAX: Millis = 300_000;
/// In real time, so many exits are spared that backoff.
const QUICK_RESTARTS: u32 = 20;

#[derive(Default)]
pub struct Controller {
    driver: Option<Box<dyn Driver>>,
    pub variant: Text,
    /// Goes up with each start and each stop.
    pub lives: u32,
    wake_at: Option<Millis>,
    exits: u32,
    /// While it is paused, what would have reached it.
    pub held: Option<Vec<Waiting>>,
    pub lagging: Option<Lag>,
    pub starting: Option<Starting>,
    outputs: Vec<Output>,
}

/// How a controller's server is behind.
#[derive(Clone, Copy)]
pub struct Lag {
    pub revision: Revision,
    pub until: Millis,
    /// A server has a cache for each kind, and this may be the only one that lags.
    pub kind: Option<KindId>,
}

impl Controller {
    pub fn new(variant: &Text) -> Controller {
        Controller { variant: variant.clone(), ..Controller::default() }
    }

    /// Whether it is neither stopped nor paused.
    pub fn is_running(&self) -> bool {
        self.driver.is_some() && self.held.is_none()
    }

    pub fn next_timer(&self) -> Option<Millis> {
        self.wake_at.filter(|_| self.held.is_none())
    }
}

impl Run<'_> {
    pub(super) fn name_of(&self, controller: usize) -> Text {
        self.setup.controllers[controller].spec.name.clone()
    }

    pub(super) fn life_of(&self, controller: usize) -> Life {
        Life { controller, number: self.controllers[controller].lives }
    }

    pub(super) fn start(&mut self, index: usize) -> Result<(), Halt> {
        let (now, horizon) = (self.origin() + self.now, self.horizon());
        let (attached, controller) = (&self.setup.controllers[index], &mut self.controllers[index]);
        if controller.driver.is_some() {
            return Ok(());
        }
        controller.lives += 1;
        let entropy = self.entropy ^ (u64::from(controller.lives) << 48) ^ ((index as u64) << 40);
        let hosts = self.setup.scenario.stand_ins.iter().flat_map(|it| &it.hosts);
        let hosts = hosts.map(|pattern| pattern.0.clone()).collect();
        let boot =
            Boot { hosts, entropy, now, logs: self.logs, ..attached.boot(&controller.variant) };
        controller.driver = Some(
            attached.launcher.launch(&boot).map_err(|cause| attached.spec.place.error(cause))?,
        );
        controller.wake_at = Some(self.now);
        controller.starting = attached.spec.is_real_time().then(|| Starting::until(horizon));
        self.note(boot.name, What::Started)
    }

    pub(super) fn stop(&mut self, index: usize) -> Result<(), Halt> {
        let controller = &mut self.controllers[index];
        let was_running = controller.driver.is_some();
        *controller = Controller {
            lives: controller.lives + 1,
            exits: controller.exits,
            ..Controller::new(&controller.variant)
        };
        self.streams.close_all(index);
        self.break_reviews(index);
        if was_running { self.note(self.name_of(index), What::Stopped) } else { Ok(()) }
    }

    pub(super) fn crash(&mut self, life: Life) -> Result<(), Halt> {
        self.stop(life.controller)?;
        let at = self.hold_for(DOWNTIME);
        self.agenda.push_at(at, Item::Revive(self.life_of(life.controller)), None);
        Ok(())
    }

    /// Crashes it, and has the server that it comes back to lag for a few seconds.
    pub(super) fn crash_behind(
        &mut self,
        life: Life,
        revisions: u32,
        one_kind: bool,
    ) -> Result<(), Halt> {
        self.crash(life)?;
        let revision = self
            .server
            .revision()
            .saturating_sub(revisions.into())
            .max(self.setup.server.revision());
        let unseen = (revision..=self.server.revision()).filter_map(|at| self.server.change(at));
        let users = unseen.filter(|change| one_kind && change.writer == SCENARIO);
        let kind = users.map(|change| change.key().kind).next();
        let until = self.hold_for(2 * DOWNTIME);
        self.controllers[life.controller].lagging = Some(Lag { revision, until, kind });
        Ok(())
    }

    pub(super) fn resume(&mut self, index: usize) {
        for waiting in self.controllers[index].held.take().unwrap_or_default() {
            self.agenda.resume(waiting);
        }
    }

    /// Hands something to a controller, which acts on it before the next step.
    pub(super) fn send(&mut self, life: Life, input: Input) {
        let controller = &mut self.controllers[life.controller];
        if let Some(driver) = &mut controller.driver {
            driver.send(input);
            controller.wake_at = Some(self.now);
        }
    }

    pub(super) fn wake_controllers(&mut self) -> Result<(), Halt> {
        for index in 0..self.controllers.len() {
            if self.controllers[index].next_timer().is_some_and(|at| at <= self.now) {
                self.run_controller(index)?;
            }
        }
        Ok(())
    }

    /// Lets the controller with the earliest timer go ahead, for as long as nothing else happens.
    /// Only controllers have anything to do before `until`.
    pub(super) fn coast(&mut self, until: Millis) {
        let timers = || self.controllers.iter().map(Controller::next_timer).zip(0..);
        let timers = || timers().filter_map(|(at, index): (_, usize)| Some((at?, index)));
        let Some((from, first)) = timers().min() else { return };
        let others = timers().filter(|(_, index)| *index != first);
        let until = others.fold(until, |until, (at, _)| until.min(at));
        let (began, controller) = (Instant::now(), &mut self.controllers[first]);
        if let Some(driver) = controller.driver.as_mut().filter(|_| self.now < from && from < until)
        {
            controller.wake_at = driver.coast(from, until);
        }
        self.ending.in_controllers += began.elapsed();
    }

    pub(super) fn run_controller(&mut self, index: usize) -> Result<(), Halt> {
        let (life, origin) = (self.life_of(index), self.origin());
        let controller = &mut self.controllers[index];
        let mut outputs = std::mem::take(&mut controller.outputs);
        let (began, driver) = (Instant::now(), controller.driver.as_mut());
        let wake_at = driver.and_then(|driver| driver.run(origin + self.now, &mut outputs));
        controller.wake_at = wake_at.map(|at| at.saturating_sub(origin));
        self.ending.in_controllers += began.elapsed();
        for output in outputs.drain(..) {
            if self.life_of(index) == life {
                self.hear(life, output)?;
            }
        }
        self.controllers[index].outputs = outputs;
        if self.is_real_time() { self.keep_pace_with(index) } else { Ok(()) }
    }

    pub(super) fn hear(&mut self, life: Life, output: Output) -> Result<(), Halt> {
        let name = self.name_of(life.controller);
        match output {
            Output::Request { id, request, reconcile } => {
                (request.method(), request.uri().path(), request.body()).hash(&mut self.digest);
                self.note_progress_of_start(life.controller, &request);
                self.agenda.push(Item::Serve(life, Box::new(Call::new(id, *request, reconcile))));
            }
            Output::Call { id, request, reconcile } => {
                (request.method(), request.uri().path(), request.body()).hash(&mut self.digest);
                let call = Call { is_elsewhere: true, ..Call::new(id, *request, reconcile) };
                self.agenda.push(Item::Serve(life, Box::new(call)));
            }
            Output::Listening => self.webhooks.listen(life),
            Output::Reviewed(id, response) => self.hear_review(id, *response),
            Output::StoodIn(answer) => self.stand_ins.answer = Some(*answer),
            Output::Closed(id) => self.streams.close(life, id),
            Output::Did(activity) => self.note(name, What::Did(activity))?,
            Output::Escaped(address) if self.ending.escapes.contains(&address) => {}
            Output::Escaped(address) => self.ending.escapes.push(address),
            Output::Panicked(message) if !self.setup.waives(verdicts::NO_PANIC) => {
                self.view()
                    .fail(Failure::new(verdicts::NO_PANIC, format!("{name} panicked: {message}")));
                return Err(Halt::Failed);
            }
            Output::Exited(cause) if life.number == 1 && self.is_silent(life.controller) => {
                let place = &self.setup.controllers[life.controller].spec.place;
                let cause = format!("{name} ended before its first request, with {cause}");
                return Err(place.error(cause).into());
            }
            Output::Hung { cause, stack } => {
                let message = format!("{name} hangs: {cause}");
                let values = stack.into_iter().map(|frame| ("in".into(), frame)).collect();
                self.view().fail(Failure { values, ..Failure::new(verdicts::NO_HANG, message) });
                return Err(Halt::Failed);
            }
            Output::Panicked(cause) | Output::Exited(cause) => {
                self.note(name, What::Exited(cause))?;
                self.restart_after_exit(life.controller)?;
            }
        }
        Ok(())
    }

    fn restart_after_exit(&mut self, index: usize) -> Result<(), Halt> {
        self.stop(index)?;
        let exits = &mut self.controllers[index].exits;
        let backoff = (BACKOFF_FIRST << (*exits).min(8)).min(BACKOFF_MAX);
        *exits += 1;
        if *exits <= QUICK_RESTARTS && self.is_real_time() {
            return self.restart_in_real_time(index);
        }
        self.agenda.push_at(self.now + backoff, Item::Revive(self.life_of(index)), None);
        Ok(())
    }
}
