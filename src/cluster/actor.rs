//! What every part of the cluster is, and what it has at hand.

use jiff::{SignedDuration, Timestamp};

use super::Behaviours;
use super::events::Allowances;
use super::index::Index;
use super::queue::Queue;
use crate::api::{Answer, Change, Error, Key, KindId, LabelSelector, Object, Request, Server};
use crate::json::{Json, Text};

pub trait Actor: Send {
    /// The writer that traces show, such as `kubelet`.
    fn name(&self) -> &'static str;

    /// Keeps its indexes, and queues the keys that `change` concerns. It sees every change, so it
    /// must leave at once if the kind is not its own. `server` may be ahead of `change`.
    fn observe(&mut self, change: &Change, server: &Server, queue: &mut Queue<'_>);

    /// Looks at one key, and makes the few writes that the real one would make in one go.
    fn act(&mut self, key: &Key, turn: &mut Turn<'_>);
}

pub type Sender<'a> = dyn FnMut(&mut Server, &Request) -> Result<Answer, Error> + 'a;

/// What an actor has at hand during one move.
pub struct Turn<'a> {
    pub name: &'static str,
    pub server: &'a mut Server,
    pub queue: Queue<'a>,
    pub index: &'a Index,
    pub behaviours: &'a Behaviours,
    pub allowances: &'a mut Allowances,
    /// Chooses among `n` outcomes that Kubernetes allows. The calm run takes 0.
    pub pick: &'a mut dyn FnMut(usize) -> usize,
    /// Takes each write to the server, by way of any webhooks.
    pub send: &'a mut Sender<'a>,
    /// Set once a write was refused. The move is then made again, after a backoff.
    pub retry: bool,
}

impl Turn<'_> {
    pub fn now(&self) -> Timestamp {
        self.server.now()
    }

    pub fn get(&self, key: &Key) -> Option<Object> {
        self.server.get(key).cloned()
    }

    /// The objects of `kind` that name `owner` in an owner reference, in the order of their names.
    pub fn dependents(&self, owner: &Object, kind: KindId) -> Vec<Object> {
        self.fetch(self.index.dependents(owner.uid()).filter(|key| key.kind == kind))
    }

    /// The objects of `kind` in `namespace` that have no controller, and so could be adopted.
    /// Knows pods, ReplicaSets, ControllerRevisions and Jobs.
    pub fn orphans(&self, kind: KindId, namespace: &Text) -> Vec<Object> {
        self.fetch(self.index.orphans(kind, namespace))
    }

    /// The pods that are bound to `node`.
    pub fn pods_on(&self, node: &str) -> Vec<Object> {
        self.fetch(self.index.pods_on(node))
    }

    /// The pods of `namespace` (of all, for `""`) that `{matchLabels, matchExpressions}` selects.
    pub fn pods_selected(&self, namespace: &str, selector: &Json) -> Vec<Object> {
        let Ok(parsed) = LabelSelector::from_json(selector) else { return Vec::new() };
        let mut pods = match self.index.pods_that_may_match(selector) {
            Some(keys) => self.fetch(keys),
            None => self.server.list(KindId::POD, namespace).cloned().collect(),
        };
        pods.retain(|pod| {
            (namespace.is_empty() || pod.namespace() == namespace) && parsed.matches(pod.labels())
        });
        pods
    }

    /// Whether the time `at` has come. If not, `key` is looked at again when it does.
    pub fn is_due(&mut self, key: &Key, at: Timestamp) -> bool {
        let due = at <= self.now();
        if !due {
            self.queue.add_at(key.clone(), at);
        }
        due
    }

    /// Chooses one of `n`. With nothing to choose from, it records no choice.
    pub fn choose(&mut self, n: usize) -> usize {
        if n > 1 { (self.pick)(n) } else { 0 }
    }

    pub fn fetch<'k>(&self, keys: impl Iterator<Item = &'k Key>) -> Vec<Object> {
        keys.filter_map(|key| self.get(key)).collect()
    }
}

/// The time `seconds` after `start`, or the end of time: objects may hold any number.
pub fn after(start: Timestamp, seconds: i64) -> Timestamp {
    start.saturating_add(SignedDuration::from_secs(seconds)).unwrap_or(Timestamp::MAX)
}
