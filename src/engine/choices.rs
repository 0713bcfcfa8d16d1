//! Asking the chooser, within the bounds that keep a run fair.

use rustc_hash::FxHashMap;

use super::agenda::Item;
use super::real_time::takes_minutes;
use super::{Cause, Halt, Run, What};
use crate::api::Key;
use crate::choice::{Chooser, Departure, Fault, Point, Site, Stage, Twist};
use crate::driver::Millis;
use crate::json::Text;
use crate::scenario::{Aim, Injection, Settling};

pub struct Choices<'a> {
    chooser: &'a mut dyn Chooser,
    counts: FxHashMap<(Text, Text, Text), u32>,
    delay_left: u32,
    pub departures: Vec<Departure>,
    pub faults: Vec<Fault>,
    /// Scripted faults that have yet to strike, each with the step that set it.
    pub injections: Vec<(Injection, Text)>,
    /// False during set-up, and once the scenario is over.
    pub searching: bool,
    /// When the last step that was held back goes ahead.
    pub held_until: Millis,
}

impl<'a> Choices<'a> {
    pub fn new(chooser: &'a mut dyn Chooser, settling: &Settling) -> Choices<'a> {
        Choices {
            chooser,
            counts: FxHashMap::default(),
            delay_left: u32::try_from(settling.delay.as_millis()).unwrap_or(u32::MAX),
            departures: Vec::new(),
            faults: Vec::new(),
            injections: Vec::new(),
            searching: false,
            held_until: 0,
        }
    }

    pub fn site(&mut self, actor: &Text, action: impl Into<Text>, object: Text) -> Site {
        let action = action.into();
        let count = self.counts.entry((actor.clone(), action.clone(), object.clone())).or_default();
        *count += 1;
        Site { actor: actor.clone(), action, object, nth: *count }
    }

    /// The chooser's twist, if it is one that can happen here.
    pub fn ask(
        &mut self,
        site: &Site,
        stage: Stage,
        applies: impl Fn(Twist) -> bool,
    ) -> Option<Twist> {
        let twist = self.chooser.choose(&Point { site, stage, delay_left: self.delay_left })?;
        let fault = twist.fault(stage).filter(|_| applies(twist))?;
        self.delay_left = self.delay_left.checked_sub(twist.delay())?;
        self.faults.push(fault);
        self.departures.push(Departure { at: site.clone(), twist });
        Some(twist)
    }
}

impl Run<'_> {
    /// Whether the chooser has a say. Faults stop before convergence is judged.
    pub fn is_open(&self) -> bool {
        self.choices.searching && self.stillness.is_lively(self.now)
    }

    pub(super) fn ask(
        &mut self,
        site: &Site,
        stage: Stage,
        applies: impl Fn(Twist) -> bool,
    ) -> Result<Option<Twist>, Halt> {
        let in_real_time = self.is_real_time();
        let applies = |twist| applies(twist) && !(in_real_time && takes_minutes(twist));
        let twist = self.is_open().then(|| self.choices.ask(site, stage, applies)).flatten();
        self.noted(site, twist, Cause::Search)
    }

    /// The first scripted fault that waits for this actor's action on this key.
    pub(super) fn injection_for(
        &self,
        site: &Site,
        (action, key): (&str, Option<&Key>),
        fits: impl Fn(Twist) -> bool,
    ) -> Option<usize> {
        self.choices.injections.iter().position(|(injection, _)| {
            (injection.controller == site.actor
                && injection.action == action
                && fits(injection.twist))
                && match &injection.aim {
                    Aim::Objects(target) => key.is_some_and(|key| target.covers(&self.server, key)),
                    Aim::Calls(pattern) => pattern.matches(&site.object),
                }
        })
    }

    /// As `ask`, for a step that a scripted fault may be waiting for.
    pub(super) fn ask_or_inject(
        &mut self,
        site: &Site,
        stage: Stage,
        step: (&str, Option<&Key>),
        applies: impl Fn(Twist) -> bool,
    ) -> Result<Option<Twist>, Halt> {
        match self.injection_for(site, step, |twist| twist.fault(stage).is_some() && applies(twist))
        {
            Some(index) => {
                let twist = self.choices.injections.remove(index).0.twist;
                self.noted(site, Some(twist), Cause::Scenario)
            }
            None => self.ask(site, stage, applies),
        }
    }

    fn noted(
        &mut self,
        site: &Site,
        twist: Option<Twist>,
        cause: Cause,
    ) -> Result<Option<Twist>, Halt> {
        if let Some(twist) = twist {
            self.note_departure(Departure { at: site.clone(), twist }, cause)?;
        }
        Ok(twist)
    }

    pub(super) fn note_departure(
        &mut self,
        departure: Departure,
        cause: Cause,
    ) -> Result<(), Halt> {
        self.stillness.disturb(self.now);
        self.note(departure.at.actor.clone(), What::Departure(departure, cause))
    }

    pub(super) fn postpone(&mut self, delay: u32, item: Item, site: Site) {
        let at = self.hold_for(delay.into());
        self.agenda.push_at(at, item, Some(site));
    }

    /// Notes that something is on its way, so that the cluster has not settled before it comes.
    pub(super) fn hold_for(&mut self, delay: Millis) -> Millis {
        let at = self.now + delay;
        self.choices.held_until = self.choices.held_until.max(at);
        self.stillness.hold(self.now, at);
        at
    }
}
