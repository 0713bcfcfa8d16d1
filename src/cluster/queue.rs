//! The moves that are due, now or later.

use std::collections::{BTreeSet, VecDeque};

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::Key;

/// One actor's look at one key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Move {
    pub(super) actor: usize,
    pub key: Key,
}

#[derive(Default)]
pub struct Agenda {
    due: VecDeque<Move>,
    /// Due, or taken and not yet made. Queueing one of these again adds nothing.
    waiting: FxHashSet<Move>,
    timers: BTreeSet<(Timestamp, Move)>,
    timer_of: FxHashMap<Move, Timestamp>,
}

impl Agenda {
    pub fn queue(&mut self, actor: usize) -> Queue<'_> {
        Queue { agenda: self, actor }
    }

    pub fn pop(&mut self, now: Timestamp) -> Option<Move> {
        while self.next_timer().is_some_and(|at| at <= now) {
            let (_, next) = self.timers.pop_first()?;
            self.timer_of.remove(&next);
            self.push(next);
        }
        self.due.pop_front()
    }

    pub fn next_timer(&self) -> Option<Timestamp> {
        self.timers.first().map(|(at, _)| *at)
    }

    pub fn begin(&mut self, next: &Move) {
        self.waiting.remove(next);
    }

    fn push(&mut self, next: Move) {
        if self.waiting.insert(next.clone()) {
            self.due.push_back(next);
        }
    }
}

/// One actor's way to ask for moves.
pub struct Queue<'a> {
    agenda: &'a mut Agenda,
    actor: usize,
}

impl Queue<'_> {
    pub fn add(&mut self, key: Key) {
        self.agenda.push(Move { actor: self.actor, key });
    }

    /// Queues `key` at a later time. Of two timers for one key the earlier stands, as in client-go.
    pub fn add_at(&mut self, key: Key, at: Timestamp) {
        let next = Move { actor: self.actor, key };
        if let Some(&set) = self.agenda.timer_of.get(&next) {
            if set <= at {
                return;
            }
            self.agenda.timers.remove(&(set, next.clone()));
        }
        self.agenda.timer_of.insert(next.clone(), at);
        self.agenda.timers.insert((at, next));
    }
}
