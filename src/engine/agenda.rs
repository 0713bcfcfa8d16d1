//! The steps that are waiting, and the order in which the calm run takes them.

use std::collections::{BTreeMap, VecDeque};

use super::requests::{Call, Reply};
use super::watches::StreamId;
use crate::api;
use crate::choice::Site;
use crate::cluster::Move;
use crate::driver::{Millis, ReviewId};
use crate::json::Text;

pub enum Item {
    Serve(Life, Box<Call>),
    Reply(Life, Box<Reply>),
    /// The oldest event of a watch.
    Event(Life, StreamId),
    /// All events of a watch at once.
    Flush(Life, StreamId),
    TimeOut(Life, StreamId),
    /// What came of calling a webhook.
    Verdict(ReviewId, Box<api::Reply>),
    Move(Move),
    /// A controller that has been down since this life comes back.
    Revive(Life),
    /// The turn of a standing writer.
    Tick(usize),
    RecoverNode(Text),
}

/// One life of one controller. What was meant for an earlier life is dropped.
#[derive(Clone, Copy, PartialEq)]
pub struct Life {
    pub controller: usize,
    pub number: u32,
}

pub struct Waiting {
    pub item: Item,
    /// Set once the chooser has been asked about it.
    pub asked: Option<Site>,
}

impl Item {
    pub fn life(&self) -> Option<Life> {
        match self {
            Item::Serve(life, _) | Item::Reply(life, _) | Item::Revive(life) => Some(*life),
            Item::Event(life, _) | Item::Flush(life, _) | Item::TimeOut(life, _) => Some(*life),
            Item::Verdict(..) | Item::Move(_) | Item::Tick(_) | Item::RecoverNode(_) => None,
        }
    }

    /// Events go before replies, so that in the calm run a controller's caches hold its own writes
    /// by the time that it hears of them. That is the best case, against which other runs are judged.
    fn rank(&self) -> usize {
        match self {
            Item::Event(..) | Item::Flush(..) => 0,
            Item::Reply(..) => 1,
            _ => 2,
        }
    }
}

#[derive(Default)]
pub struct Agenda {
    due: [VecDeque<Waiting>; 3],
    later: BTreeMap<(Millis, u64), Waiting>,
    added: u64,
}

impl Agenda {
    pub fn push(&mut self, item: Item) {
        self.resume(Waiting { item, asked: None });
    }

    pub fn resume(&mut self, waiting: Waiting) {
        self.due[waiting.item.rank()].push_back(waiting);
    }

    pub fn push_at(&mut self, at: Millis, item: Item, asked: Option<Site>) {
        self.added += 1;
        self.later.insert((at, self.added), Waiting { item, asked });
    }

    pub fn pop(&mut self, now: Millis) -> Option<Waiting> {
        while let Some(first) = self.later.first_entry().filter(|first| first.key().0 <= now) {
            let waiting = first.remove();
            self.resume(waiting);
        }
        self.due.iter_mut().find_map(VecDeque::pop_front)
    }

    pub fn due(&self) -> usize {
        self.due.iter().map(VecDeque::len).sum()
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.later.first_key_value().map(|((at, _), _)| *at)
    }
}
