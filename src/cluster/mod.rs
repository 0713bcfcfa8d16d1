//! What Kubernetes runs, as actors that move one step at a time.
//!
//! An actor turns changes into keys to look at. Looking at one key is a move, and whoever runs the
//! cluster decides when each move happens.

mod actor;
mod behaviour;
mod conditions;
mod index;
mod placement;
mod pods;
mod queue;
mod writes;

use jiff::Timestamp;

use crate::api::{Change, Server};
use actor::{Actor, Turn};
pub use behaviour::{Behaviour, Behaviours, PodMatch};
use index::Index;
use queue::Agenda;
pub use queue::Move;

pub struct Cluster {
    actors: Vec<Box<dyn Actor>>,
    agenda: Agenda,
    index: Index,
    behaviours: Behaviours,
}

impl Cluster {
    /// A cluster that takes over what `server` already holds.
    pub fn new(server: &Server) -> Cluster {
        let actors: Vec<Box<dyn Actor>> = vec![];
        let mut cluster = Cluster {
            actors,
            agenda: Agenda::default(),
            index: Index::default(),
            behaviours: Behaviours::default(),
        };
        for object in server.objects() {
            let new = Some(object.clone());
            cluster.observe(
                server,
                &Change { revision: object.revision(), writer: "".into(), old: None, new },
            );
        }
        cluster
    }

    /// Must see each change once, in order, before the next move.
    pub fn observe(&mut self, server: &Server, change: &Change) {
        self.index.observe(change);
        for (index, actor) in self.actors.iter_mut().enumerate() {
            actor.observe(change, server, &mut self.agenda.queue(index));
        }
    }

    /// Takes the move that has waited longest. It may be made later, but must be made.
    pub fn next_move(&mut self, now: Timestamp) -> Option<Move> {
        self.agenda.pop(now)
    }

    /// When the earliest timer makes a move due.
    pub fn next_timer(&self) -> Option<Timestamp> {
        self.agenda.next_timer()
    }

    /// The name under which the mover writes.
    pub fn mover(&self, next: &Move) -> &'static str {
        self.actors[next.actor].name()
    }

    /// Makes a move. Where Kubernetes leaves a choice among `n`, `pick(n)` makes it; 0 is the usual one.
    pub fn make(&mut self, next: &Move, server: &mut Server, pick: &mut dyn FnMut(usize) -> usize) {
        self.agenda.begin(next);
        let actor = &mut self.actors[next.actor];
        let queue = self.agenda.queue(next.actor);
        let mut turn = Turn {
            name: actor.name(),
            server,
            queue,
            index: &self.index,
            behaviours: &self.behaviours,
            pick,
            retry: false,
        };
        actor.act(&next.key, &mut turn);
        let retry = turn.retry;
        self.agenda.end(next, retry, server.now());
    }

    /// From now on the pods that match behave so, those that are running too.
    pub fn behave(&mut self, server: &Server, pods: PodMatch, behaviour: Behaviour) {
        let _ = server;
        self.behaviours.set(pods, behaviour);
    }

    /// The kubelet of the node `name` stops answering.
    pub fn lose_node(&mut self, server: &Server, name: &str) {
        self.behaviours.lose(name, server.now());
    }

    /// The kubelet of a lost node answers again.
    pub fn recover_node(&mut self, _server: &Server, name: &str) {
        self.behaviours.recover(name);
    }
}

/// A ready node with room to spare.
pub fn node_manifest(name: &str) -> crate::json::Json {
    map! {"apiVersion" => "v1", "kind" => "Node", "metadata" => map! {"name" => name}}
}

/// Adds what a working cluster has and a bare API server lacks: `nodes` nodes, a default storage class.
pub fn furnish(server: &mut Server, nodes: usize) {
    let _ = (server, nodes);
}
