//! A controller's open watches. Each delivers in order, at a pace of its own.

use std::collections::{BTreeMap, VecDeque};

use super::agenda::{Item, Life};
use super::{Halt, Run, What};
use crate::api::{Change, EventType, Object, Server, Watch, WatchEvent};
use crate::choice::{Site, Stage, Twist};
use crate::driver::{CallId, Input, Millis};

pub type StreamId = u32;

#[derive(Default)]
pub struct Streams {
    open: BTreeMap<StreamId, Stream>,
    opened: StreamId,
}

struct Stream {
    life: Life,
    call: CallId,
    watch: Watch,
    /// Events that have yet to arrive, each with the time at which it was sent.
    events: VecDeque<(WatchEvent, Millis)>,
    /// Set while its next delivery is on the agenda, or must not come.
    blocked: bool,
    /// When its server stops lagging.
    lagging_until: Option<Millis>,
}

impl Streams {
    pub fn close(&mut self, life: Life, call: CallId) {
        self.open.retain(|_, stream| (stream.life, stream.call) != (life, call));
    }

    pub fn undelivered(&self, life: Life) -> Vec<(EventType, Object)> {
        let events = self
            .open
            .values()
            .filter(|stream| stream.life == life)
            .flat_map(|stream| &stream.events);
        events
            .filter_map(|(event, _)| Some((event.event_type, event.object.clone()?)))
            .take(3)
            .collect()
    }

    pub fn close_all(&mut self, controller: usize) {
        self.open.retain(|_, stream| stream.life.controller != controller);
    }
}

impl Stream {
    fn fill(&mut self, server: &Server, now: Millis) {
        while let Some(event) = self.watch.next(server) {
            self.events.push_back((event, now));
        }
    }

    /// Whether a delivery should be put on the agenda now.
    fn claim_turn(&mut self) -> bool {
        let due = !self.blocked && (!self.events.is_empty() || self.watch.is_over());
        self.blocked |= due;
        due
    }
}

impl Run<'_> {
    /// It delivers nothing before `release_stream`.
    pub(super) fn open_stream(
        &mut self,
        life: Life,
        call: CallId,
        watch: Watch,
        lagging_until: Option<Millis>,
    ) -> StreamId {
        self.streams.opened += 1;
        let id = self.streams.opened;
        self.agenda.push_at(self.when(watch.deadline()), Item::TimeOut(life, id), None);
        let mut stream =
            Stream { life, call, watch, events: VecDeque::new(), blocked: true, lagging_until };
        stream.fill(&self.server, self.now);
        self.streams.open.insert(id, stream);
        id
    }

    pub(super) fn release_stream(&mut self, id: StreamId) {
        let Some(stream) = self.streams.open.get_mut(&id) else { return };
        if let Some(until) = stream.lagging_until.take() {
            return self.agenda.push_at(until, Item::Flush(stream.life, id), None);
        }
        stream.blocked = false;
        if stream.claim_turn() {
            self.agenda.push(Item::Event(stream.life, id));
        }
    }

    pub(super) fn feed_watches(&mut self, changes: &[Change]) {
        if changes.is_empty() {
            return;
        }
        for (id, stream) in &mut self.streams.open {
            stream.fill(&self.server, self.now);
            if stream.claim_turn() {
                self.agenda.push(Item::Event(stream.life, *id));
            }
        }
    }

    pub(super) fn offer_event(
        &mut self,
        life: Life,
        id: StreamId,
        asked: Option<Site>,
    ) -> Result<(), Halt> {
        let Some(stream) = self.streams.open.get(&id) else { return Ok(()) };
        let Some((event, _)) = stream.events.front() else { return self.end_stream(life, id) };
        let (Some(object), None) = (event.object.clone(), &asked) else {
            self.deliver(life, id, asked)?;
            self.release_stream(id);
            return Ok(());
        };
        let action = match event.event_type {
            EventType::Added => "sees added",
            EventType::Deleted => "sees deleted",
            _ => "sees modified",
        };
        let site = self.choices.site(
            &self.name_of(life.controller),
            action,
            self.names.of(&self.server, object.key()),
        );
        let losses = self.losses_for(&object);
        let applies = |twist| {
            !matches!(twist, Twist::Lose | Twist::LoseNode) || losses.contains(&Some(twist))
        };
        let twist =
            self.ask_or_inject(&site, Stage::Event, ("event", Some(object.key())), applies)?;
        match twist {
            Some(Twist::Delay(delay)) => self.postpone(delay, Item::Event(life, id), site),
            Some(Twist::Batch(delay)) => self.postpone(delay, Item::Flush(life, id), site),
            Some(Twist::CrashBefore) => self.crash(life)?,
            Some(Twist::RestartBehind(revisions)) => self.crash_behind(life, revisions, false)?,
            Some(Twist::RestartKindBehind(revisions)) => {
                self.crash_behind(life, revisions, true)?
            }
            Some(Twist::CloseWatch) => self.end_stream(life, id)?,
            Some(Twist::Silence) => self.silence(id),
            Some(Twist::Expire) => self.expire(life, id)?,
            _ => {
                self.deliver(life, id, Some(site))?;
                self.release_stream(id);
                match twist {
                    Some(Twist::CrashAfter) => {
                        self.run_controller(life.controller)?;
                        self.crash(life)?;
                    }
                    Some(Twist::Lose) => self.lose(&object)?,
                    Some(Twist::LoseNode) => self.lose_node_of(&object),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Hands over all events of a watch before the controller gets to run.
    pub(super) fn flush(&mut self, life: Life, id: StreamId) -> Result<(), Halt> {
        while self.streams.open.get(&id).is_some_and(|stream| !stream.events.is_empty()) {
            self.deliver(life, id, None)?;
        }
        self.release_stream(id);
        Ok(())
    }

    pub(super) fn time_out(&mut self, life: Life, id: StreamId) -> Result<(), Halt> {
        let Some(stream) = self.streams.open.get(&id) else { return Ok(()) };
        if !stream.blocked
            && let Some(bookmark) = stream.watch.bookmark(&self.server)
        {
            self.send(life, Input::Chunk(stream.call, bookmark.line));
        }
        self.end_stream(life, id)
    }

    fn deliver(&mut self, life: Life, id: StreamId, site: Option<Site>) -> Result<(), Halt> {
        let Some(stream) = self.streams.open.get_mut(&id) else { return Ok(()) };
        let Some((WatchEvent { event_type, object, line }, sent)) = stream.events.pop_front()
        else {
            return Ok(());
        };
        let (call, kind) = (stream.call, stream.watch.kind());
        let point = site.filter(|_| self.is_open()).map(|site| (site, Stage::Event));
        self.record(
            self.name_of(life.controller),
            What::Event { event_type, kind, object, sent },
            point,
        )?;
        self.send(life, Input::Chunk(call, line));
        Ok(())
    }

    /// The stream stays blocked, so that only its timeout ends the silence.
    fn silence(&mut self, id: StreamId) {
        let deadline =
            self.streams.open.get(&id).map_or(0, |stream| self.when(stream.watch.deadline()));
        self.hold_for(deadline.saturating_sub(self.now));
    }

    fn expire(&mut self, life: Life, id: StreamId) -> Result<(), Halt> {
        if let Some(stream) = self.streams.open.get_mut(&id) {
            stream.events = VecDeque::from([(stream.watch.expire(&self.server), self.now)]);
        }
        self.flush(life, id)
    }

    fn end_stream(&mut self, life: Life, id: StreamId) -> Result<(), Halt> {
        let Some(stream) = self.streams.open.remove(&id) else { return Ok(()) };
        self.record(self.name_of(life.controller), What::WatchEnded(stream.watch.kind()), None)?;
        self.send(life, Input::End(stream.call));
        Ok(())
    }
}
