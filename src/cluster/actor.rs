//! What every part of the cluster is, and what it has at hand.

use super::Behaviours;
use super::queue::Queue;
use crate::api::{Change, Key, Server};

pub trait Actor: Send {
    /// The writer that traces show, such as `kubelet`.
    fn name(&self) -> &'static str;

    /// Keeps its indexes, and queues the keys that `change` concerns. It sees every change, so it
    /// must leave at once if the kind is not its own. `server` may be ahead of `change`.
    fn observe(&mut self, change: &Change, server: &Server, queue: &mut Queue<'_>);

    /// Looks at one key, and makes the few writes that the real one would make in one go.
    fn act(&mut self, key: &Key, turn: &mut Turn<'_>);
}

pub struct Turn<'a> {
    pub name: &'static str,
    pub server: &'a mut Server,
    pub queue: Queue<'a>,
    pub behaviours: &'a Behaviours,
    /// Chooses among `n` outcomes that Kubernetes allows. The calm run takes 0.
    pub pick: &'a mut dyn FnMut(usize) -> usize,
}
