//! The steps at which a run could have departed, and what each of them meant.

use serde::{Deserialize, Serialize};

use crate::api::{EventType, KindId, Revision, Verb};
use crate::choice::{Site, Stage};
use crate::engine::{Cause, Entry, SCENARIO, View, What};

#[derive(Clone, Serialize, Deserialize)]
pub struct Chance {
    pub site: Site,
    pub stage: Stage,
    pub cue: Cue,
    /// The store's revision after it.
    pub revision: Revision,
    /// The revision of the user's last change, which names a phase of the scenario.
    pub phase: Revision,
    /// How many departures came before it.
    pub departures: usize,
}

/// What a step meant, as far as that hints at the twists that could expose a bug.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Cue {
    /// A controller hears that its own creation or deletion took place.
    OwnObject,
    /// It hears of another of its writes.
    OwnUpdate,
    /// It hears of the user's write.
    UserNews,
    /// It hears of someone else's write.
    News,
    Deletes,
    Updates,
    Creates,
    /// It reads something in order to decide.
    LooksUp,
    /// It fills a cache, and takes stale data for that.
    AcceptsStale,
    UserActs,
    /// A write that changes nothing, or anything about Events and Leases.
    Idle,
    Other,
}

#[derive(Default)]
pub struct Scout {
    pub chances: Vec<Chance>,
    phase: Revision,
    departures: usize,
}

impl Scout {
    pub fn see(&mut self, entry: &Entry, view: &View<'_>) {
        let revision = view.server.revision();
        if entry.actor == SCENARIO && !entry.changes.is_empty() {
            self.phase = revision;
        }
        if let Some((site, stage)) = entry.point.clone() {
            let (cue, phase, departures) = (Cue::of(entry, view), self.phase, self.departures);
            self.chances.push(Chance { site, stage, cue, revision, phase, departures });
        }
        self.departures += usize::from(matches!(entry.what, What::Departure(_, Cause::Search)));
    }
}

impl Cue {
    fn of(entry: &Entry, view: &View<'_>) -> Cue {
        let is_chatter = |kind| matches!(kind, KindId::EVENT | KindId::LEASE);
        match &entry.what {
            What::Script(_) => Cue::UserActs,
            What::Event { kind, .. } if is_chatter(*kind) => Cue::Idle,
            What::Event { event_type, object: Some(object), .. } => {
                let change = view.server.change(object.revision());
                let by_user = change.as_ref().is_some_and(|it| it.writer == SCENARIO);
                match change.filter(|it| it.writer == entry.actor) {
                    None if by_user => Cue::UserNews,
                    None => Cue::News,
                    Some(_) if *event_type != EventType::Modified || object.is_terminating() => {
                        Cue::OwnObject
                    }
                    Some(_) => Cue::OwnUpdate,
                }
            }
            What::Request(served) => match (served.verb, entry.changes.first()) {
                _ if served.key.as_ref().is_some_and(|key| is_chatter(key.kind)) => Cue::Idle,
                (Verb::Delete | Verb::DeleteCollection, Some(_)) => Cue::Deletes,
                (_, Some(change)) if change.old.is_none() => Cue::Creates,
                (_, Some(_)) => Cue::Updates,
                (verb, None) if verb.writes() => Cue::Idle,
                _ if served.accepts_stale() => Cue::AcceptsStale,
                (Verb::Get, _) if served.new.is_some() => Cue::LooksUp,
                (Verb::List, _) if served.reconcile != 0 && !served.items.is_empty() => {
                    Cue::LooksUp
                }
                _ => Cue::Other,
            },
            What::Call(_) => match entry.changes.first() {
                Some(change) if change.old.is_none() => Cue::Creates,
                Some(change) if change.new.is_none() => Cue::Deletes,
                Some(_) => Cue::Updates,
                None => Cue::Other,
            },
            _ => Cue::Other,
        }
    }
}
