//! Faults that take something out of the cluster.

use super::agenda::Item;
use super::{FAULT, Halt, Run, What};
use crate::api::{KindId, Object, Request, Verb};
use crate::choice::Twist;
use crate::driver::Millis;

/// Long enough for a lost node's pods to be evicted, which takes five minutes by default.
const NODE_OUTAGE: Millis = 600_000;

impl Run<'_> {
    /// The losses that could befall `object` now.
    pub(super) fn losses_for(&self, object: &Object) -> [Option<Twist>; 2] {
        let is_pod = object.key().kind == KindId::POD;
        let is_child = is_pod || !object["metadata"]["ownerReferences"].items().is_empty();
        let lives = is_child
            && self.server.get(object.key()).is_some_and(|stored| !stored.is_terminating());
        let placed = is_pod && !object["spec"]["nodeName"].is_null();
        [lives.then_some(Twist::Lose), (lives && placed).then_some(Twist::LoseNode)]
    }

    pub(super) fn lose(&mut self, object: &Object) -> Result<(), Halt> {
        match self.call(&Request::new(FAULT, Verb::Delete, object.key().clone()))? {
            Ok(_) => self.record(FAULT.into(), What::Write, None),
            Err(_) => Ok(()),
        }
    }

    pub(super) fn lose_node_of(&mut self, pod: &Object) {
        let node = pod["spec"]["nodeName"].text();
        self.cluster.lose_node(&self.server, &node);
        let at = self.hold_for(NODE_OUTAGE);
        self.agenda.push_at(at, Item::RecoverNode(node), None);
    }

    pub(super) fn recover_node(&mut self, node: &str) -> Result<(), Halt> {
        self.cluster.recover_node(&self.server, node);
        Ok(())
    }
}
