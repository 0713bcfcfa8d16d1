//! The nodes, each with the sum of what its pods hold.

use rustc_hash::FxHashMap;

use crate::api::{Change, Object};
use crate::cluster::pods::{containers, is_sidecar, node_name};
use crate::cluster::resources::Resources;
use crate::json::{Json, Text};

/// What scores assume of a container that requests nothing, so that such pods spread too.
const ASSUMED_CPU_MILLIS: i64 = 100;
const ASSUMED_MEMORY: i64 = 200 << 20;

#[derive(Default)]
pub struct Node {
    pub name: Text,
    /// Its place among the nodes, which it keeps for good.
    pub slot: usize,
    /// `Null` for a node that pods name and that does not exist.
    pub object: Json,
    pub labels: Json,
    pub taints: Json,
    pub cordoned: bool,
    pub room: Resources,
    pub requested: Resources,
    /// As [`assumed_use`] counts.
    pub assumed: Resources,
    pub ports: Vec<HostPort>,
}

#[derive(Default)]
pub struct Nodes {
    all: Vec<Node>,
    slots: FxHashMap<Text, usize>,
    existing: usize,
}

impl Nodes {
    /// Takes in the change of a node. Says whether there are pods on it.
    pub fn observe(&mut self, change: &Change) -> bool {
        self.existing =
            self.existing + usize::from(change.new.is_some()) - usize::from(change.old.is_some());
        let node = self.entry(&change.key().name);
        let object = change.new.as_ref().map(Object::json).cloned().unwrap_or_default();
        node.labels = object["metadata"]["labels"].clone();
        node.taints = object["spec"]["taints"].clone();
        node.cordoned = object["spec"]["unschedulable"].is_true();
        node.room = Resources::of(&object["status"]["allocatable"]);
        node.object = object;
        node.requested.pods > 0
    }

    /// Adds a pod to its node for a `sign` of 1, and takes it away for -1.
    pub fn count(&mut self, pod: &Object, sign: i64) -> &Node {
        let node = self.entry(node_name(pod));
        node.requested.add(&Resources::requested_by(pod), sign);
        node.assumed.add(&assumed_use(pod), sign);
        for port in HostPort::of(pod) {
            if sign > 0 {
                node.ports.push(port);
            } else if let Some(at) = node.ports.iter().position(|held| *held == port) {
                node.ports.swap_remove(at);
            }
        }
        node
    }

    pub fn len(&self) -> usize {
        self.existing
    }

    pub fn get(&self, name: &str) -> Option<&Node> {
        self.slots.get(name).map(|slot| &self.all[*slot]).filter(|node| !node.object.is_null())
    }

    /// All nodes, beginning at the slot `start` and wrapping around.
    pub fn around(&self, start: usize) -> impl Iterator<Item = &Node> {
        let (before, from) = self.all.split_at(start % self.all.len().max(1));
        from.iter().chain(before).filter(|node| !node.object.is_null())
    }

    fn entry(&mut self, name: &str) -> &mut Node {
        let slot = *self.slots.entry(name.into()).or_insert(self.all.len());
        if slot == self.all.len() {
            self.all.push(Node { name: name.into(), slot, ..Node::default() });
        }
        &mut self.all[slot]
    }
}

impl Node {
    /// The value that the node has for a topology key.
    pub fn domain(&self, topology_key: &str) -> Option<&str> {
        self.labels[topology_key].as_str()
    }
}

/// What `pod` requests, with a little for each container that does not say.
pub fn assumed_use(pod: &Json) -> Resources {
    Resources::of_pod(pod, |container| {
        let (mut used, requests) =
            (Resources::wanted_by(container), &container["resources"]["requests"]);
        if requests["cpu"].is_null() {
            used.cpu_millis = ASSUMED_CPU_MILLIS;
        }
        if requests["memory"].is_null() {
            used.memory = ASSUMED_MEMORY;
        }
        used
    })
}

#[derive(PartialEq)]
pub struct HostPort {
    port: i64,
    protocol: Text,
    /// Empty for all addresses.
    address: Text,
}

impl HostPort {
    pub fn of(pod: &Json) -> impl Iterator<Item = HostPort> {
        let inits = pod["spec"]["initContainers"].items().len();
        let lasting = containers(pod)
            .enumerate()
            .filter(move |(at, container)| *at >= inits || is_sidecar(container));
        let ports = lasting.flat_map(|(_, container)| container["ports"].items());
        ports.filter(|port| port["hostPort"].int() > 0).map(|port| HostPort {
            port: port["hostPort"].int(),
            protocol: port["protocol"].text(),
            address: if port["hostIP"] == "0.0.0.0" {
                Text::default()
            } else {
                port["hostIP"].text()
            },
        })
    }

    pub fn clashes_with(&self, other: &HostPort) -> bool {
        (self.port, &self.protocol) == (other.port, &other.protocol)
            && (self.address.is_empty()
                || other.address.is_empty()
                || self.address == other.address)
    }
}
