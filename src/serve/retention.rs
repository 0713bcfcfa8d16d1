//! What a long-lived server forgets: old changes, and old Events.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use crate::api::{Change, Key, KindId, Object, Request, Revision, Server, Verb};

/// As etcd is compacted and Events expire under kube-apiserver's defaults.
const HISTORY_AGE_MAX: SignedDuration = SignedDuration::from_mins(5);
const EVENT_AGE_MAX: SignedDuration = SignedDuration::from_hours(1);
/// Counted as JSON. Keeps a fast writer from filling memory within the five minutes.
const HISTORY_BYTES_MAX: usize = 32 << 20;

#[derive(Default)]
pub struct Retention {
    history: VecDeque<Written>,
    history_bytes: usize,
    events: VecDeque<(Timestamp, Key, Revision)>,
}

struct Written {
    at: Timestamp,
    revision: Revision,
    bytes: usize,
}

impl Retention {
    pub fn observe(&mut self, change: &Change, now: Timestamp) {
        let bytes = change.object().encoded().len();
        self.history.push_back(Written { at: now, revision: change.revision, bytes });
        self.history_bytes += bytes;
        if change.key().kind == KindId::EVENT && change.new.is_some() {
            self.events.push_back((now, change.key().clone(), change.revision));
        }
    }

    /// Deletes the Events that nobody has written to for an hour.
    pub fn expire_events(&mut self, server: &mut Server) {
        let horizon = server.now() - EVENT_AGE_MAX;
        while let Some((_, key, revision)) = self.events.pop_front_if(|(at, ..)| *at <= horizon) {
            if server.get(&key).map(Object::revision) == Some(revision) {
                let _ = server.call(&Request::new("etcd", Verb::Delete, key));
            }
        }
    }

    /// Drops the observed changes that are too old or too many.
    pub fn compact(&mut self, server: &mut Server) {
        let horizon = server.now() - HISTORY_AGE_MAX;
        while let Some(oldest) = self
            .history
            .pop_front_if(|oldest| oldest.at <= horizon || self.history_bytes > HISTORY_BYTES_MAX)
        {
            self.history_bytes -= oldest.bytes;
            server.compact(oldest.revision);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::PatchType;
    use crate::json::Json;

    struct Kept(Server, Retention);

    impl Kept {
        fn new() -> Kept {
            Kept(Server::new(Timestamp::constant(1_700_000_000, 0), 0), Retention::default())
        }

        fn write(&mut self, kind: KindId, name: &str, mut body: Json) -> Revision {
            let key = Key::new(kind, "default", name);
            body["metadata"]["name"] = name.into();
            let request = match self.0.get(&key) {
                Some(_) => Request::new("test", Verb::Patch(PatchType::Merge), key),
                None => Request::new("test", Verb::Create, Key::new(kind, "default", "")),
            };
            self.0.call(&request.body(body)).unwrap();
            let revision = self.0.revision();
            self.1.observe(self.0.change(revision).unwrap(), self.0.now());
            self.1.compact(&mut self.0);
            revision
        }

        fn wait(&mut self, minutes: i64) {
            self.0.set_now(self.0.now() + SignedDuration::from_mins(minutes));
            self.1.expire_events(&mut self.0);
            self.1.compact(&mut self.0);
        }
    }

    #[test]
    fn changes_are_kept_for_five_minutes() {
        let mut kept = Kept::new();
        let old = kept.write(KindId::CONFIG_MAP, "old", map! {});
        kept.wait(4);
        let new = kept.write(KindId::CONFIG_MAP, "new", map! {});
        assert!(kept.0.change(old).is_some());
        kept.wait(2);
        assert!(kept.0.change(old).is_none() && kept.0.change(new).is_some());
    }

    #[test]
    fn an_event_expires_an_hour_after_its_last_write() {
        let event = |count| {
            let subject = map! {"kind" => "Pod", "namespace" => "default", "name" => "web"};
            map! {"involvedObject" => subject, "count" => count}
        };
        let mut kept = Kept::new();
        kept.write(KindId::EVENT, "once", event(1));
        kept.write(KindId::EVENT, "again", event(1));
        kept.wait(59);
        kept.write(KindId::EVENT, "again", event(2));
        assert_eq!(kept.0.list(KindId::EVENT, "").count(), 2);
        kept.wait(2);
        assert_eq!(kept.0.list(KindId::EVENT, "").map(Object::name).collect::<Vec<_>>(), ["again"]);
    }
}
