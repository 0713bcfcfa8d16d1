//! The default scheduler: it filters the nodes, scores those that are left, and binds the pod.

mod affinity;
mod census;
mod claims;
mod filter;
mod nodes;
mod score;
mod spread;

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::actor::{Actor, Turn, after};
use super::conditions::{new_condition, set_condition};
use super::index::alters;
use super::pods::{is_active, node_name, occupies_node};
use super::queue::Queue;
use super::resources::Resources;
use crate::api::{Change, Key, KindId, Object, Server, Verb};
use census::Census;
use filter::{Demands, Obstacles};
use nodes::{Node, Nodes};

const NAME: &str = "default-scheduler";

/// Like the real one in a large cluster, it stops at this many feasible nodes, and goes on from
/// there for the next pod.
const ENOUGH_NODES: usize = 100;
const BACKOFF_SECONDS: i64 = 1;

#[derive(Default)]
pub struct Scheduler {
    nodes: Nodes,
    census: Census,
    next_node: usize,
    /// The pods that fit nowhere, and the earliest time at which each is tried again.
    parked: BTreeMap<Key, Timestamp>,
    /// Those among them that another pod could help by arriving.
    sociable: Vec<Key>,
}

impl Actor for Scheduler {
    fn name(&self) -> &'static str {
        NAME
    }

    fn observe(&mut self, change: &Change, server: &Server, queue: &mut Queue<'_>) {
        let may_help = match change.key().kind {
            KindId::POD => return self.observe_pod(change, server, queue),
            KindId::NODE => {
                let has_pods = self.nodes.observe(change);
                if has_pods && alters(change, Object::labels) {
                    self.census.invalidate();
                }
                alters(change, Object::labels)
                    || alters(change, |node| &node["spec"])
                    || alters(change, |node| &node["status"]["allocatable"])
            }
            KindId::NAMESPACE
                if self.census.reads_namespaces() && alters(change, Object::labels) =>
            {
                self.census.invalidate();
                true
            }
            KindId::PERSISTENT_VOLUME_CLAIM => {
                for pod in queue.index.pods_using(change.key()) {
                    self.unpark(pod, queue);
                }
                false
            }
            KindId::PERSISTENT_VOLUME => {
                change.new.as_ref().is_some_and(|volume| volume["status"]["phase"] == "Available")
            }
            KindId::STORAGE_CLASS => true,
            _ => false,
        };
        if may_help {
            self.unpark_all(queue);
        }
    }

    fn act(&mut self, key: &Key, turn: &mut Turn<'_>) {
        self.parked.remove(key);
        let Some(pod) = turn.get(key).filter(awaits_scheduling) else { return };
        self.census.refresh(&self.nodes, turn.server);
        if let Err(message) = self.place(&pod, turn) {
            self.park(&pod, &message, turn);
        }
    }
}

impl Scheduler {
    fn observe_pod(&mut self, change: &Change, server: &Server, queue: &mut Queue<'_>) {
        let key = change.key();
        if change.new.as_ref().is_some_and(awaits_scheduling) {
            if alters(change, |pod| &pod["spec"]) || alters(change, Object::labels) {
                queue.add(key.clone());
            }
        } else {
            self.parked.remove(key);
        }
        let [old, new] =
            [&change.old, &change.new].map(|pod| pod.as_ref().filter(|pod| occupies_node(pod)));
        match (old, new) {
            (None, None) => return,
            (Some(old), Some(new)) if counts_the_same(old, new) => return,
            (Some(_), _) => self.unpark_all(queue),
            (None, Some(_)) => {
                std::mem::take(&mut self.sociable).iter().for_each(|pod| self.unpark(pod, queue))
            }
        }
        for (pod, sign) in [(old, -1), (new, 1)] {
            if let Some(pod) = pod {
                let node = self.nodes.count(pod, sign);
                self.census.count(pod, node, sign, server);
            }
        }
    }

    /// Binds `pod`, or says why no node will do.
    fn place(&mut self, pod: &Object, turn: &mut Turn<'_>) -> Result<(), String> {
        let total = self.nodes.len();
        if total == 0 {
            return Err("no nodes available to schedule pods".into());
        }
        let demands = Demands::of(pod, &self.nodes, &mut self.census, turn)
            .map_err(|reason| Obstacles::for_all(&reason, total))?;
        let candidates = demands.named_nodes(&self.nodes);
        let mut feasible: Vec<&Node> = match &candidates {
            Some(named) => named
                .iter()
                .copied()
                .filter(|node| demands.obstacle(node, &self.census).is_none())
                .collect(),
            None => {
                let start =
                    if total > ENOUGH_NODES { self.next_node + turn.choose(total) } else { 0 };
                let around =
                    self.nodes.around(start).inspect(|node| self.next_node = node.slot + 1);
                around
                    .filter(|node| demands.obstacle(node, &self.census).is_none())
                    .take(ENOUGH_NODES)
                    .collect()
            }
        };
        if feasible.is_empty() {
            let mut obstacles = Obstacles::default();
            match candidates {
                Some(named) => {
                    named.into_iter().for_each(|node| obstacles.add(&demands, node, &self.census))
                }
                None => self
                    .nodes
                    .around(0)
                    .for_each(|node| obstacles.add(&demands, node, &self.census)),
            }
            return Err(obstacles.explain(total));
        }
        score::put_best_first(&mut feasible, &demands, &self.census);
        let node = feasible[turn.choose(feasible.len())];
        if demands.claims.bind(node, turn) {
            let binding = map! {
                "apiVersion" => "v1",
                "kind" => "Binding",
                "metadata" => map! {"name" => pod.name(), "namespace" => pod.namespace()},
                "target" => map! {"kind" => "Node", "name" => &node.name},
            };
            let request = turn.request(Verb::Create, pod.key().clone());
            turn.call(&request.subresource("binding").body(binding)).ok();
        }
        Ok(())
    }

    fn park(&mut self, pod: &Object, message: &str, turn: &mut Turn<'_>) {
        self.parked.insert(pod.key().clone(), after(turn.now(), BACKOFF_SECONDS));
        let spec = &pod["spec"];
        if !spec["affinity"]["podAffinity"].is_null()
            || !spec["topologySpreadConstraints"].is_null()
        {
            self.sociable.push(pod.key().clone());
        }
        let mut unscheduled = new_condition("PodScheduled", false, "Unschedulable", message);
        unscheduled.set("observedGeneration", &pod["metadata"]["generation"]);
        let mut status = pod["status"].clone();
        set_condition(&mut status, unscheduled, turn.now());
        turn.warn(pod, "FailedScheduling", message);
        turn.update_status(pod, status);
    }

    fn unpark(&mut self, pod: &Key, queue: &mut Queue<'_>) {
        if let Some((pod, at)) = self.parked.remove_entry(pod) {
            queue.add_at(pod, at);
        }
    }

    fn unpark_all(&mut self, queue: &mut Queue<'_>) {
        self.sociable.clear();
        for (pod, at) in std::mem::take(&mut self.parked) {
            queue.add_at(pod, at);
        }
    }
}

fn awaits_scheduling(pod: &Object) -> bool {
    let spec = &pod["spec"];
    node_name(pod).is_empty()
        && spec["schedulerName"] == NAME
        && spec["schedulingGates"].items().is_empty()
        && is_active(pod)
}

/// Whether two versions of a bound pod are alike in all that other pods could mind.
fn counts_the_same(old: &Object, new: &Object) -> bool {
    old.labels() == new.labels()
        && old.is_terminating() == new.is_terminating()
        && (new["metadata"]["generation"].int() <= 1
            || Resources::requested_by(old) == Resources::requested_by(new))
        && old["spec"] == new["spec"]
}
