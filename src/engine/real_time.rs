//! What is different in a run with a program whose clock we do not own.
//!
//! Time passes at its real pace, so windows are short, and what a virtual hour would have shown
//! has to be told from what is pending: a program that is starting, or a timer of the cluster.

use std::time::{Duration, Instant};

use bytes::Bytes;
use jiff::Timestamp;

use super::agenda::Item;
use super::controllers::Controller;
use super::waiting::whole_millis;
use super::{Halt, Run};
use crate::api::{Route, Verb};
use crate::choice::Twist;
use crate::driver::{self, Millis};

/// For so long a program may seem idle, and yet be about to act on what it has heard.
pub const GRACE: Millis = 50;
/// How long a program stays down after an exit.
const BACKOFF: Millis = 1_000;
/// A program that has opened no watch this long after its first request is taken to poll.
const FIRST_WATCH_WITHIN: Millis = 10_000;

pub fn takes_minutes(twist: Twist) -> bool {
    matches!(twist, Twist::Silence | Twist::LoseNode)
}

/// Ties the run's clock to the real one.
pub struct RealClock {
    began: Instant,
    /// When the run began, on the scale of [`driver::timestamp`].
    origin: Millis,
}

impl RealClock {
    pub fn start() -> RealClock {
        RealClock { began: Instant::now(), origin: driver::millis(Timestamp::now()) }
    }

    /// Sleeps until `at`, and tells the time.
    pub fn reach(&self, at: Millis) -> Millis {
        std::thread::sleep(Duration::from_millis(at).saturating_sub(self.began.elapsed()));
        whole_millis(self.began.elapsed()).max(at)
    }

    pub fn origin(clock: Option<&RealClock>) -> Millis {
        clock.map_or(0, |clock| clock.origin)
    }
}

/// A program between its start and its first watch.
pub struct Starting {
    limit: Millis,
    /// When it will be taken to poll, once it has made a request.
    polls_at: Option<Millis>,
}

impl Starting {
    pub fn until(limit: Millis) -> Starting {
        Starting { limit, polls_at: None }
    }
}

impl Run<'_> {
    pub(super) fn is_real_time(&self) -> bool {
        self.clock.is_some()
    }

    /// How far the clocks of the server and the controllers are ahead of the run's.
    pub(super) fn origin(&self) -> Millis {
        RealClock::origin(self.clock.as_ref())
    }

    /// The run's time when the server's clock reads `time`.
    pub(super) fn when(&self, time: Timestamp) -> Millis {
        driver::millis(time).saturating_sub(self.origin())
    }

    /// Whether it is a program that has yet to make a request.
    pub(super) fn is_silent(&self, index: usize) -> bool {
        matches!(self.controllers[index].starting, Some(Starting { polls_at: None, .. }))
    }

    pub(super) fn note_progress_of_start(&mut self, index: usize, request: &http::Request<Bytes>) {
        let controller = &mut self.controllers[index];
        let Some(Starting { polls_at, .. }) = &mut controller.starting else { return };
        match Route::of(request) {
            Some(route) if route.verb == Verb::Watch => controller.starting = None,
            // It may have to wait for the lease of its last life to run out.
            Some(route) if route.plural == "leases" => {
                *polls_at = Some(self.now + FIRST_WATCH_WITHIN)
            }
            _ => _ = polls_at.get_or_insert(self.now + FIRST_WATCH_WITHIN),
        }
    }

    /// Brings the clock up to date after a program has run, and keeps the quiet window from
    /// opening while it starts.
    pub(super) fn keep_pace_with(&mut self, index: usize) -> Result<(), Halt> {
        self.set_clock(self.now);
        let Some(Starting { limit, polls_at }) = self.controllers[index].starting else {
            return Ok(());
        };
        self.stillness.disturb(self.now);
        if self.now >= polls_at.map_or(limit, |at| at.min(limit)) {
            self.controllers[index].starting = None;
            if polls_at.is_none() {
                let (name, horizon) = (self.name_of(index), self.setup.scenario.settling.horizon);
                self.ending.lacking.get_or_insert(format!(
                    "{name} made no request within {horizon:?} of its start; does it read KUBECONFIG?"
                ));
                return Err(Halt::Failed);
            }
        }
        Ok(())
    }

    /// Starts a program again soon after its exit, which the cluster does not settle without.
    pub(super) fn restart_in_real_time(&mut self, index: usize) -> Result<(), Halt> {
        // A crash loop has shown itself, and would only take time.
        if !self.failures().is_empty() {
            return Err(Halt::Failed);
        }
        let at = self.hold_for(BACKOFF);
        self.agenda.push_at(at, Item::Revive(self.life_of(index)), None);
        Ok(())
    }

    /// Steps until no program is starting.
    pub(super) fn await_starts(&mut self) -> Result<(), Halt> {
        let is_starting = |one: &Controller| one.starting.is_some() && one.is_running();
        while self.controllers.iter().any(is_starting) {
            self.step(self.now + GRACE)?;
        }
        Ok(())
    }

    /// Whether a window that seemed to have passed has further to go.
    pub(super) fn is_more_to_come(&mut self) -> Result<bool, Halt> {
        if !self.is_real_time() {
            return Ok(false);
        }
        let horizon = whole_millis(self.setup.scenario.settling.horizon);
        let soon = self.now..=self.stillness.last_change() + horizon;
        let timer = self.cluster.next_timer().map(|time| self.when(time));
        timer.filter(|at| soon.contains(at)).into_iter().for_each(|at| self.stillness.disturb(at));
        // The window may also have ended between two requests of one piece of work.
        Ok(self.now < self.stillness.quiet_at() || self.step(self.now + GRACE / 4)?)
    }
}
