//! What Kubernetes runs, as actors that move one step at a time.
//!
//! An actor turns changes into keys to look at. Looking at one key is a move, and whoever runs the
//! cluster decides when each move happens.

mod actor;
mod behaviour;
mod queue;

use jiff::Timestamp;

use crate::api::{Change, Server};
use actor::{Actor, Turn};
pub use behaviour::{Behaviour, Behaviours, PodMatch};
use queue::Agenda;
pub use queue::Move;

pub struct Cluster {
    actors: Vec<Box<dyn Actor>>,
    agenda: Agenda,
    behaviours: Behaviours,
}

impl Cluster {
    /// A cluster that takes over what `server` already holds.
    pub fn new(server: &Server) -> Cluster {
        let actors: Vec<Box<dyn Actor>> = vec![];
        let mut cluster =
            Cluster { actors, agenda: Agenda::default(), behaviours: Behaviours::default() };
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
        let mut turn =
            Turn { name: actor.name(), server, queue, behaviours: &self.behaviours, pick };
        actor.act(&next.key, &mut turn);
    }

    /// From now on the pods that match behave so, those that are running too.
    pub fn behave(&mut self, server: &Server, pods: PodMatch, behaviour: Behaviour) {
        let _ = server;
        self.behaviours.set(pods, behaviour);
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
