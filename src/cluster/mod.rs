//! What Kubernetes runs, as actors that move one step at a time.
//!
//! An actor turns changes into keys to look at. Looking at one key is a move, and whoever runs the
//! cluster decides when each move happens.

mod actor;
mod behaviour;
mod conditions;
mod events;
mod furnish;
mod garbage;
mod index;
mod kubelet;
mod namespaces;
mod nodes;
mod placement;
mod pods;
mod queue;
mod quotas;
mod resources;
mod scheduler;
mod volumes;
mod workloads;
mod writes;

use jiff::Timestamp;

use crate::api::{Change, KindId, Server};
use actor::{Actor, Sender, Turn};
pub use behaviour::{Behaviour, Behaviours, PodMatch};
use events::Allowances;
pub use furnish::furnish;
use index::Index;
pub use kubelet::node::node_manifest;
pub use queue::Move;
use queue::{Agenda, Queue};

#[derive(Default)]
pub struct Cluster {
    actors: Vec<Box<dyn Actor>>,
    agenda: Agenda,
    index: Index,
    behaviours: Behaviours,
    allowances: Allowances,
}

impl Cluster {
    /// A cluster that takes over what `server` already holds.
    pub fn new(server: &Server) -> Cluster {
        let mut actors: Vec<Box<dyn Actor>> = vec![
            Box::<kubelet::Kubelet>::default(),
            Box::<scheduler::Scheduler>::default(),
            Box::<garbage::Collector>::default(),
            Box::<namespaces::Namespaces>::default(),
            Box::<volumes::Volumes>::default(),
            Box::<nodes::Lifecycle>::default(),
            Box::<nodes::TaintEviction>::default(),
            Box::<nodes::PodCollector>::default(),
        ];
        actors.extend(workloads::actors());
        actors.push(Box::<quotas::Quotas>::default());
        Cluster::of(actors, server)
    }

    /// Only the kubelets, for a server whose controllers and scheduler run elsewhere.
    pub fn of_kubelets(server: &Server) -> Cluster {
        Cluster::of(vec![Box::<kubelet::Kubelet>::default()], server)
    }

    fn of(actors: Vec<Box<dyn Actor>>, server: &Server) -> Cluster {
        let (agenda, index, behaviours, allowances) = Default::default();
        let mut cluster = Cluster { actors, agenda, index, behaviours, allowances };
        for object in server.objects() {
            let (revision, new) = (object.revision(), Some(object.clone()));
            cluster.observe(server, &Change { revision, writer: "".into(), old: None, new });
        }
        cluster
    }

    /// Must see each change once, in order, before the next move.
    pub fn observe(&mut self, server: &Server, change: &Change) {
        if change.key().kind == KindId::EVENT && change.new.is_some() {
            return;
        }
        if change.new.is_none() {
            self.allowances.forget(change.key());
        }
        self.index.observe(change);
        for (number, actor) in self.actors.iter_mut().enumerate() {
            actor.observe(change, server, &mut self.agenda.queue(number, &self.index));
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

    /// The names under which the actors write.
    pub fn parts(&self) -> impl Iterator<Item = &'static str> {
        self.actors.iter().map(|actor| actor.name())
    }

    /// The name under which the mover writes.
    pub fn mover(&self, next: &Move) -> &'static str {
        self.actors[next.actor].name()
    }

    /// Makes a move. Where Kubernetes leaves a choice among `n`, `pick(n)` makes it; 0 is the usual one.
    pub fn make(&mut self, next: &Move, server: &mut Server, pick: &mut dyn FnMut(usize) -> usize) {
        self.make_through(next, server, pick, &mut Server::call);
    }

    /// As `make`, with each write sent through `send`.
    pub fn make_through(
        &mut self,
        next: &Move,
        server: &mut Server,
        pick: &mut dyn FnMut(usize) -> usize,
        send: &mut Sender<'_>,
    ) {
        self.agenda.begin(next);
        let actor = &mut self.actors[next.actor];
        let mut turn = Turn {
            name: actor.name(),
            server,
            queue: self.agenda.queue(next.actor, &self.index),
            index: &self.index,
            behaviours: &self.behaviours,
            allowances: &mut self.allowances,
            pick,
            send,
            retry: false,
        };
        actor.act(&next.key, &mut turn);
        let retry = turn.retry;
        self.agenda.end(next, retry, server.now());
    }

    /// From now on the pods that match behave so, those that are running too.
    pub fn behave(&mut self, server: &Server, pods: PodMatch, behaviour: Behaviour) {
        let concerned = server.list(KindId::POD, "").filter(|pod| {
            pods::occupies_node(pod)
                && pods::containers(pod)
                    .any(|container| pods.matches(pod, container["image"].str()))
        });
        if let Some(mut queue) = self.queue_of(kubelet::NAME) {
            concerned.for_each(|pod| queue.add(pod.key().clone()));
        }
        self.behaviours.set(pods, behaviour);
    }

    /// The kubelet of the node `name` stops answering.
    pub fn lose_node(&mut self, server: &Server, name: &str) {
        self.behaviours.lose(name, server.now());
        if let Some(mut queue) = self.queue_of(nodes::LIFECYCLE) {
            queue.add(pods::node_key(name));
        }
    }

    /// The kubelet of a lost node answers again.
    pub fn recover_node(&mut self, server: &Server, name: &str) {
        self.behaviours.recover(name);
        if let Some((node, mut queue)) =
            server.get(&pods::node_key(name)).zip(self.queue_of(kubelet::NAME))
        {
            queue.add(node.key().clone());
        }
    }

    fn queue_of(&mut self, name: &str) -> Option<Queue<'_>> {
        let number = self.actors.iter().position(|actor| actor.name() == name)?;
        Some(self.agenda.queue(number, &self.index))
    }
}
