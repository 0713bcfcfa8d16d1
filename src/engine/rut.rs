//! Tells a loop in real time, where thousands of steps would take too long to wait for.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::driver::Millis;
use crate::json::Text;

/// A loop is at least so many changes, which go on for so many quiet windows.
const CHANGES: u32 = 12;
const WINDOWS: Millis = 7;
/// Fewer do for a loop that an earlier run has shown, and for steps that change nothing.
const WINDOWS_FEW: Millis = 3;
/// Or so many steps that change nothing, and more for each object that there is to look at.
const SPINS: usize = 200;
const SPINS_PER_OBJECT: usize = 20;

/// The changes that controllers have made since the cluster last got anywhere.
#[derive(Default)]
pub struct Rut {
    quiet: Millis,
    pub is_expected: bool,
    /// The uids of the objects that have changed since the scenario last acted.
    touched: FxHashSet<Text>,
    first: Millis,
    last: Millis,
    changes: u32,
    /// The times of the steps since the last change or idle moment.
    spun: Range<Millis>,
}

impl Rut {
    pub fn new(quiet: Millis) -> Rut {
        Rut { quiet, ..Rut::default() }
    }

    pub fn begin_phase(&mut self) {
        self.touched.clear();
        self.changes = 0;
    }

    /// Work moves on to further objects. So does a loop that replaces one for ever, but it soon has
    /// touched many more than there are.
    pub fn touch(&mut self, uid: &str, objects: usize) {
        if self.touched.insert(uid.into()) && self.touched.len() <= 4 * objects {
            self.changes = 0;
        }
    }

    pub fn count(&mut self, now: Millis) {
        if self.changes == 0 || now - self.last >= self.quiet {
            (self.first, self.changes) = (now, 0);
        }
        (self.last, self.changes) = (now, self.changes + 1);
    }

    /// `spins` is how many steps have come just before this one, and changed nothing.
    pub fn step(&mut self, spins: usize, now: Millis) {
        self.spun = if spins == 0 { now } else { self.spun.start }..now;
    }

    pub fn is_a_spin(&self, spins: usize, objects: usize) -> bool {
        spins > SPINS + SPINS_PER_OBJECT * objects
            && self.spun.end - self.spun.start >= WINDOWS_FEW * self.quiet
    }

    pub fn is_a_loop(&self) -> bool {
        let windows = if self.is_expected { WINDOWS_FEW } else { WINDOWS };
        self.changes >= CHANGES && self.last - self.first >= windows * self.quiet
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When changes at this period are called a loop. The `n`th is to the object `uid(n)`.
    fn called_at(period: Millis, objects: usize, uid: fn(u64) -> u64) -> Option<Millis> {
        let mut rut = Rut::new(2_000);
        let looping = (0..60_000 / period).find(|n| {
            rut.touch(&uid(*n).to_string(), objects);
            rut.count(n * period);
            rut.is_a_loop()
        });
        looping.map(|n| n * period)
    }

    #[test]
    fn rewriting_or_replacing_one_object_is_a_loop_within_twenty_seconds() {
        assert_eq!(called_at(10, 4, |_| 0), Some(14_000));
        assert_eq!(called_at(1_000, 4, |_| 0), Some(14_000));
        assert_eq!(called_at(100, 4, |n| n / 2), Some(17_000));
    }

    #[test]
    fn a_long_rollout_or_a_slow_timer_is_no_loop() {
        assert_eq!(called_at(100, 60, |n| n / 10), None);
        assert_eq!(called_at(2_500, 4, |_| 0), None);
    }
}
