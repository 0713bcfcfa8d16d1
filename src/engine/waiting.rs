//! Letting a run go on: for a time, until it is idle, until something holds, until it settles.

use std::time::Duration;

use super::real_time::GRACE;
use super::{Failure, Halt, Run, SCENARIO, What};
use crate::driver::Millis;
use crate::scenario::{InputError, Named, Scope, Truth};

/// How long the scenario waits for a busy cluster to go idle before it acts anyway.
const PATIENCE: Millis = 2_000;

pub fn whole_millis(duration: Duration) -> Millis {
    // A bound far past any horizon keeps sums of times from overflowing.
    duration.as_millis().min(1 << 44) as Millis
}

impl Run<'_> {
    pub fn horizon(&self) -> Millis {
        self.now + whole_millis(self.setup.scenario.settling.horizon)
    }

    pub fn quiet_window(&self) -> Millis {
        whole_millis(self.setup.scenario.settling.quiet)
    }

    pub fn wait(&mut self, duration: Millis) -> Result<(), Halt> {
        let end = self.now + duration;
        self.stillness.paced_changes_are_free = true;
        while self.now < end && self.step(end)? {}
        self.stillness.paced_changes_are_free = false;
        Ok(())
    }

    /// Takes the steps that are due without any time passing for them, but no more than `most`.
    pub(super) fn until_idle(&mut self, most: u32) -> Result<(), Halt> {
        let grace = if self.is_real_time() { GRACE } else { 0 };
        if most == u32::MAX {
            self.await_starts()?;
        }
        let (end, last) = (self.now + PATIENCE, self.steps.saturating_add(most));
        while self.now < end && self.steps < last && self.step(self.now + grace)? {}
        Ok(())
    }

    /// Waits for what the last action set going, the steps that were held back included.
    pub(super) fn catch_up(&mut self) -> Result<(), Halt> {
        while std::mem::take(&mut self.stirred) {
            self.until_idle(u32::MAX)?;
            self.stirred = self.now < self.choices.held_until;
            self.wait(self.choices.held_until.saturating_sub(self.now))?;
        }
        Ok(())
    }

    /// Steps until `holds`, which is asked after each step. False if that was not so by `limit`.
    pub fn until(
        &mut self,
        limit: Millis,
        mut holds: impl FnMut(Scope<'_>) -> Result<bool, InputError>,
    ) -> Result<bool, Halt> {
        self.stirred = false;
        while !holds(self.scope())? {
            if self.now >= limit || !self.step(limit)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Takes one step. False if the cluster has settled instead.
    pub fn step_unless_settled(&mut self) -> Result<bool, Halt> {
        self.stirred = false;
        let stepped =
            self.now < self.stillness.quiet_at() && self.step(self.stillness.quiet_at())?;
        Ok(stepped || self.is_more_to_come()?)
    }

    /// Steps until stored state has stayed the same for the quiet window.
    pub fn settle(&mut self) -> Result<(), Halt> {
        self.settle_by(self.horizon())?;
        self.note(SCENARIO.into(), What::Settled)
    }

    fn settle_by(&mut self, horizon: Millis) -> Result<(), Halt> {
        self.stirred = false;
        while self.step(self.stillness.quiet_at())? || self.is_more_to_come()? {
            if self.stillness.last_change() > horizon {
                return Err(self.never_settles());
            }
            // Polling may leave no idle moment. In real time it takes longer to tell it from spinning.
            let patience = if self.is_real_time() { 10 * PATIENCE } else { PATIENCE };
            if self.now > self.stillness.quiet_at() + patience {
                break;
            }
        }
        Ok(())
    }

    fn until_condition(&mut self, limit: Millis, named: &Named) -> Result<bool, Halt> {
        let mut seen = None;
        self.until(limit, |scope| {
            let (server, latest) = (scope.server, scope.server.revision());
            let matters = |at| {
                server.change(at).is_none_or(|change| named.condition.affected_by(server, change))
            };
            let stale = seen.replace(latest).is_none_or(|seen| (seen + 1..=latest).any(matters));
            Ok(stale && named.condition.truth(scope)? == Truth::Holds)
        })
    }

    pub(super) fn expect_soon(&mut self, named: &Named) -> Result<(), Halt> {
        let waited = self.until_condition(self.horizon(), named).map(drop);
        self.conclude(Some(waited), named, "never became true")
    }

    pub(super) fn expect_eventually(&mut self, named: &Named) -> Result<(), Halt> {
        let horizon = self.horizon();
        let mut wait = || loop {
            self.settle_by(horizon)?;
            // Operators have long timers, so a false condition gets until the horizon.
            let settled_at = self.steps;
            if !self.until_condition(horizon, named)? || self.steps == settled_at {
                return self.note(SCENARIO.into(), What::Settled);
            }
        };
        let waited = wait();
        self.conclude(Some(waited), named, "is still false")
    }

    /// Judges a condition after the wait for it, if there was one, however that ended.
    pub(super) fn conclude(
        &mut self,
        waited: Option<Result<(), Halt>>,
        named: &Named,
        outcome: &str,
    ) -> Result<(), Halt> {
        let (overdue, waited) = (waited.is_some(), waited.unwrap_or(Ok(())));
        if matches!(waited, Err(Halt::BadInput(_))) {
            return waited;
        }
        if named.condition.truth(self.scope())? == Truth::Holds {
            waited?;
            return self.note(SCENARIO.into(), What::Held(named.name.clone()));
        }
        let failure = Failure::of_condition(named, outcome, self.scope());
        self.view().fail(Failure { overdue, ..failure });
        if waited.is_ok() && self.now >= self.stillness.quiet_at() {
            self.judge();
        }
        Err(Halt::Failed)
    }
}
