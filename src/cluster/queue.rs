//! The moves that are due, now or later.

use std::collections::{BTreeSet, VecDeque};

use jiff::{SignedDuration, Timestamp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::index::Index;
use crate::api::Key;

/// The backoff of client-go's work queues.
const FIRST_RETRY: SignedDuration = SignedDuration::from_millis(5);
const LONGEST_RETRY: SignedDuration = SignedDuration::from_secs(1000);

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
    /// How long the moves that failed last time were made to wait.
    backoffs: FxHashMap<Move, SignedDuration>,
}

impl Agenda {
    pub fn queue<'a>(&'a mut self, actor: usize, index: &'a Index) -> Queue<'a> {
        Queue { agenda: self, actor, index }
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

    /// Ends a move. One that has to be tried again waits twice as long each time.
    pub fn end(&mut self, made: &Move, retry: bool, now: Timestamp) {
        let waited = self.backoffs.remove(made);
        if retry {
            let wait = waited.map_or(FIRST_RETRY, |waited| LONGEST_RETRY.min(waited * 2));
            self.backoffs.insert(made.clone(), wait);
            self.push_at(made.clone(), now + wait);
        }
    }

    fn push_at(&mut self, next: Move, at: Timestamp) {
        if let Some(&set) = self.timer_of.get(&next) {
            if set <= at {
                return;
            }
            self.timers.remove(&(set, next.clone()));
        }
        self.timer_of.insert(next.clone(), at);
        self.timers.insert((at, next));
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
    /// For finding the keys that a change concerns. It has seen that change already.
    pub index: &'a Index,
}

impl Queue<'_> {
    pub fn add(&mut self, key: Key) {
        self.agenda.push(Move { actor: self.actor, key });
    }

    /// Queues `key` at a later time. Of two timers for one key the earlier stands, as in client-go.
    pub fn add_at(&mut self, key: Key, at: Timestamp) {
        self.agenda.push_at(Move { actor: self.actor, key }, at);
    }

    pub fn add_pods_on(&mut self, node: &str) {
        self.index.pods_on(node).for_each(|pod| self.add(pod.clone()));
    }

    /// Drops the timer of `key`, if it has one.
    pub fn cancel(&mut self, key: Key) {
        let next = Move { actor: self.actor, key };
        if let Some(at) = self.agenda.timer_of.remove(&next) {
            self.agenda.timers.remove(&(at, next));
        }
    }
}
