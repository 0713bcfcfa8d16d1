//! The Events that actors record, held to client-go's limit on how many one object gets.

use std::hash::BuildHasher;

use jiff::Timestamp;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::actor::{Turn, after};
use super::writes::{creation, reference};
use crate::api::{Key, KindId, Object, PatchType, Verb};

/// One writer may say this much about one object in a row, and then one thing in a while.
const BURST: i64 = 25;
const SECONDS_PER_EVENT: i64 = 300;

/// For each object, and each writer and type of event: when its allowance is whole again.
#[derive(Default)]
pub struct Allowances(FxHashMap<Key, FxHashMap<(&'static str, &'static str), Timestamp>>);

impl Allowances {
    pub fn forget(&mut self, gone: &Key) {
        self.0.remove(gone);
    }

    fn spend(&mut self, about: &Key, source: (&'static str, &'static str), now: Timestamp) -> bool {
        let whole_at = self.0.entry(about.clone()).or_default().entry(source).or_insert(now);
        let then = after(now.max(*whole_at), SECONDS_PER_EVENT);
        let allowed = then <= after(now, BURST * SECONDS_PER_EVENT);
        if allowed {
            *whole_at = then;
        }
        allowed
    }
}

impl Turn<'_> {
    /// Records an Event of type `Normal`.
    pub fn note(&mut self, about: &Object, reason: &str, message: &str) {
        self.event(about, "Normal", reason, message);
    }

    /// Records an Event of type `Warning`.
    pub fn warn(&mut self, about: &Object, reason: &str, message: &str) {
        self.event(about, "Warning", reason, message);
    }

    /// An event that comes again is counted in the first one. One that is refused is dropped.
    fn event(&mut self, about: &Object, event_type: &'static str, reason: &str, message: &str) {
        let now = self.now();
        if !self.allowances.spend(about.key(), (self.name, event_type), now) {
            return;
        }
        let namespace = if about.namespace().is_empty() { "default" } else { about.namespace() };
        let hash = FxBuildHasher.hash_one((about.uid(), reason, message));
        let name = format!("{:.236}.{hash:016x}", about.name().as_str());
        let key = Key::new(KindId::EVENT, namespace, name);
        let request = if let Some(earlier) = self.server.get(&key) {
            let patch = map! {"count" => earlier["count"].int() + 1, "lastTimestamp" => now};
            self.request(Verb::Patch(PatchType::Merge), key).body(patch)
        } else {
            let event = map! {
                "metadata" => map! {"name" => key.name, "namespace" => namespace},
                "involvedObject" => reference(about),
                "type" => event_type,
                "reason" => reason,
                "message" => message,
                "source" => map! {"component" => self.name},
                "reportingComponent" => self.name,
                "firstTimestamp" => now,
                "lastTimestamp" => now,
                "count" => 1,
            };
            creation(self.server, self.name, KindId::EVENT, event)
        };
        (self.send)(self.server, &request).ok();
    }
}
