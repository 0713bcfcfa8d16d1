//! One run, and its loop.

use std::hash::{Hash, Hasher};
use std::time::Duration;

use rustc_hash::FxHasher;

use super::admitting::Admitting;
use super::agenda::{Agenda, Item, Waiting};
use super::choices::Choices;
use super::controllers::Controller;
use super::observer::Origins;
use super::real_time::RealClock;
use super::stand_ins::StandIns;
use super::stillness::Stillness;
use super::user::Standing;
use super::watches::Streams;
use super::webhooks::Webhooks;
use super::{Entry, Failure, Names, Observer, Setup, View, What, verdicts};
use crate::api::{Change, KindId, Revision, Server};
use crate::choice::{Chooser, Departure, Fault, Site, Stage};
use crate::cluster::{Cluster, PodMatch};
use crate::driver::{Millis, timestamp};
use crate::json::Text;
use crate::scenario::{InputError, Remembered, Scope, Scripted};

/// How many changes the server keeps, at least, for watches and pages that resume.
const HISTORY: Revision = 10_000;

const CROWD: u32 = 32;

/// Must be made, used and dropped on a thread from [`crate::driver::rust::on_fresh_thread`].
pub struct Run<'a> {
    pub(super) setup: &'a Setup,
    pub(super) server: Server,
    pub(super) cluster: Cluster,
    pub(super) controllers: Vec<Controller>,
    pub(super) streams: Streams,
    pub(super) standing: Vec<Standing>,
    pub(super) webhooks: Webhooks,
    pub(super) admitting: Admitting,
    pub(super) stand_ins: StandIns,
    /// What pods answer, the latest last.
    pub(super) scripted: Vec<Scripted>,
    pub(super) agenda: Agenda,
    pub(super) choices: Choices<'a>,
    pub(super) stillness: Stillness<'a>,
    pub(super) names: Names,
    pub(super) remembered: Remembered,
    pub(super) now: Millis,
    /// None if time is virtual.
    pub(super) clock: Option<RealClock>,
    pub(super) steps: u32,
    pub(super) entropy: u64,
    pub(super) logs: bool,
    /// Whether the scenario's last step set something going that it has not waited for.
    pub(super) stirred: bool,
    pub(super) digest: FxHasher,
    pub(super) ending: Ending,
    observer: &'a mut dyn Observer,
    /// The last revision that has been recorded.
    pub(super) seen: Revision,
    origins: Origins,
}

/// Why a run cannot go on.
#[derive(Debug)]
pub enum Halt {
    /// The failure is among the run's.
    Failed,
    BadInput(InputError),
}

impl From<InputError> for Halt {
    fn from(error: InputError) -> Halt {
        Halt::BadInput(error)
    }
}

/// What a run came to.
#[derive(Default)]
pub struct Ending {
    pub failures: Vec<Failure>,
    pub departures: Vec<Departure>,
    /// The kind of each departure.
    pub faults: Vec<Fault>,
    /// The first thing asked for that the simulator lacks. It makes any verdict doubtful.
    pub lacking: Option<String>,
    /// The real addresses that the controllers tried to reach.
    pub escapes: Vec<String>,
    /// Steps of the scenario that came to nothing.
    pub in_vain: Vec<String>,
    pub requests: u32,
    pub steps: u32,
    pub digest: u64,
    /// The real time that the controllers took. It is reported, and decides nothing.
    pub in_controllers: Duration,
}

impl<'a> Run<'a> {
    /// `logs` asks the controllers for their log lines.
    pub fn new(
        setup: &'a Setup,
        entropy: u64,
        logs: bool,
        chooser: &'a mut dyn Chooser,
        observer: &'a mut dyn Observer,
    ) -> Run<'a> {
        let mut server = setup.server.clone();
        server.reseed(entropy.wrapping_add(1));
        let clock = setup.scenario.is_real_time().then(RealClock::start);
        server.set_now(timestamp(RealClock::origin(clock.as_ref())));
        let mut cluster = Cluster::new(&server);
        for (image, behaviour) in &setup.scenario.images {
            cluster.behave(&server, PodMatch::Image(image.clone()), *behaviour);
        }
        Run {
            setup,
            cluster,
            controllers: setup
                .controllers
                .iter()
                .map(|_| Controller::new(&setup.variant))
                .collect(),
            streams: Streams::default(),
            standing: Vec::new(),
            webhooks: Webhooks::default(),
            admitting: Admitting::default(),
            stand_ins: StandIns::default(),
            scripted: Vec::new(),
            agenda: Agenda::default(),
            choices: Choices::new(chooser, &setup.scenario.settling),
            stillness: Stillness::new(setup),
            names: Names::default(),
            remembered: Remembered::new(),
            now: 0,
            clock,
            steps: 0,
            entropy,
            logs,
            stirred: true,
            digest: FxHasher::default(),
            ending: Ending::default(),
            observer,
            origins: Origins::default(),
            seen: server.revision(),
            server,
        }
    }

    /// Says that an earlier run in real time looped, so that this one need not wait as long.
    pub fn expect_loop(&mut self) {
        self.stillness.expect_loop();
    }

    pub fn server(&self) -> &Server {
        &self.server
    }

    pub fn failures(&self) -> &[Failure] {
        &self.ending.failures
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope { server: &self.server, remembered: &self.remembered, request: None }
    }

    pub fn view(&mut self) -> View<'_> {
        self.observed().1
    }

    fn observed(&mut self) -> (&mut dyn Observer, View<'_>) {
        let all_running = self.controllers.iter().all(Controller::is_running);
        let Run { setup, server, names, remembered, origins, steps, now, ending, observer, .. } =
            self;
        let (step, now, failures) = (*steps, *now, &mut ending.failures);
        (
            *observer,
            View { setup, server, names, remembered, origins, all_running, step, now, failures },
        )
    }

    pub(super) fn checks_need_time(&mut self) -> bool {
        let (observer, view) = self.observed();
        observer.needs_time(&view)
    }

    /// Has the checks judge the state, which must be the settled end of the scenario.
    pub fn judge(&mut self) {
        let (observer, mut view) = self.observed();
        observer.finish(&mut view);
    }

    pub fn end(mut self) -> Ending {
        let (observer, view) = self.observed();
        observer.end(&view);
        let Choices { departures, faults, injections, .. } = self.choices;
        let unstruck = injections.iter().map(|(_, step)| format!("no step matched `{step}`"));
        let in_vain = unstruck.chain(self.standing.iter().filter_map(Standing::in_vain)).collect();
        let mut ending = Ending {
            lacking: self.ending.lacking.or_else(|| self.server.lacked().map(ToString::to_string)),
            departures,
            faults,
            in_vain,
            steps: self.steps,
            digest: self.digest.finish(),
            ..self.ending
        };
        self.webhooks.report(&mut ending);
        ending
    }

    /// Takes the next step, letting time pass for it up to `limit`. False if there was none by then.
    pub fn step(&mut self, limit: Millis) -> Result<bool, Halt> {
        let before = self.steps;
        while self.steps == before {
            self.wake_controllers()?;
            while let Some(next) = self.cluster.next_move(self.server.now()) {
                self.agenda.push(Item::Move(next));
            }
            if let Some(waiting) = self.agenda.pop(self.now) {
                self.take(waiting)?;
                continue;
            }
            if self.now >= limit {
                return Ok(false);
            }
            let next = self.next_timer(limit).max(self.now + 1);
            self.stillness.idle(next - self.now);
            self.set_clock(next);
        }
        if self.stillness.is_runaway() {
            return Err(self.never_settles());
        }
        Ok(true)
    }

    pub(super) fn never_settles(&mut self) -> Halt {
        let failure = self.stillness.explain(&self.server, &self.names);
        let overdue = !self.stillness.is_runaway();
        self.view().fail(Failure { check: verdicts::QUIET.into(), overdue, ..failure });
        Halt::Failed
    }

    /// When something is next to be done, or `limit` if that is earlier.
    fn next_timer(&mut self, limit: Millis) -> Millis {
        let own = [self.agenda.next_due(), self.cluster.next_timer().map(|at| self.when(at))];
        let until = own.into_iter().flatten().fold(limit, Millis::min);
        if self.clock.is_none() {
            self.coast(until);
        }
        self.controllers.iter().filter_map(Controller::next_timer).fold(until, Millis::min)
    }

    pub(super) fn set_clock(&mut self, now: Millis) {
        self.now = self.clock.as_ref().map_or(now, |clock| clock.reach(now));
        self.server.set_now(timestamp(self.origin() + self.now));
    }

    fn take(&mut self, waiting: Waiting) -> Result<(), Halt> {
        if self.admitting.parks(&waiting.item) {
            self.admitting.parked.push(waiting);
            return Ok(());
        }
        if let Some(life) = waiting.item.life() {
            let controller = &mut self.controllers[life.controller];
            if controller.lives != life.number {
                return Ok(());
            }
            if let Some(held) = &mut controller.held {
                held.push(waiting);
                return Ok(());
            }
        }
        match waiting.item {
            Item::Serve(life, call) => self.serve(life, call, waiting.asked),
            Item::Reply(life, reply) => self.reply(life, reply, waiting.asked),
            Item::Event(life, stream) => self.offer_event(life, stream, waiting.asked),
            Item::Flush(life, stream) => self.flush(life, stream),
            Item::TimeOut(life, stream) => self.time_out(life, stream),
            Item::Verdict(id, reply) => self.end_review(id, reply, waiting.asked),
            Item::Move(next) => self.offer_move(next, waiting.asked),
            Item::Revive(life) => self.start(life.controller),
            Item::Tick(writer) => self.tick(writer),
            Item::RecoverNode(node) => self.recover_node(&node),
        }
    }

    /// Records a step, with whatever changed since the last one, and passes the changes on.
    pub(super) fn record(
        &mut self,
        actor: Text,
        what: What,
        point: Option<(Site, Stage)>,
    ) -> Result<(), Halt> {
        let first = std::mem::replace(&mut self.seen, self.server.revision()) + 1;
        let changes: Vec<Change> =
            (first..=self.seen).filter_map(|at| self.server.change(at).cloned()).collect();
        self.steps += 1;
        (self.now, &actor, std::mem::discriminant(&what)).hash(&mut self.digest);
        for change in &changes {
            change.key().hash(&mut self.digest);
            self.names.meet(&self.server, change);
            if change.old.is_none() && change.key().kind != KindId::EVENT {
                self.origins.insert(change.key().clone(), change.writer.clone());
            }
            self.cluster.observe(&self.server, change);
            self.stillness.see(&self.server, change, self.now);
        }
        self.feed_watches(&changes);
        let entry = Entry { step: self.steps, at: self.now, actor, what, changes, point };
        self.stillness.step(&entry);
        self.tell(&entry)?;
        if self.seen / HISTORY > (first - 1) / HISTORY {
            self.server.compact(self.seen - HISTORY);
        }
        // A real server works on many requests at once, so a crowd of steps shares its milliseconds.
        if self.steps.is_multiple_of(1 + self.agenda.due() as u32 / CROWD) {
            self.set_clock(self.now + 1);
        }
        Ok(())
    }

    /// Records a step if anything has changed since the last one.
    pub(super) fn record_writes(&mut self, actor: Text) -> Result<(), Halt> {
        if self.server.revision() > self.seen {
            self.record(actor, What::Write, None)
        } else {
            Ok(())
        }
    }

    /// Records something that is no step.
    pub(super) fn note(&mut self, actor: Text, what: What) -> Result<(), Halt> {
        self.tell(&Entry {
            step: self.steps,
            at: self.now,
            actor,
            what,
            changes: Vec::new(),
            point: None,
        })
    }

    fn tell(&mut self, entry: &Entry) -> Result<(), Halt> {
        let (observer, mut view) = self.observed();
        Ok(observer.see(entry, &mut view)?)
    }
}
