//! Which nodes a pod fits on, and why not on the others.

use std::collections::{BTreeMap, BTreeSet};

use super::affinity::Affinities;
use super::census::Census;
use super::claims::Claims;
use super::nodes::{HostPort, Node, Nodes};
use super::spread::Spread;
use crate::api::Object;
use crate::cluster::actor::Turn;
use crate::cluster::placement::{REPELLING, REQUIRED, tolerates, untolerated, wants_node};
use crate::cluster::resources::Resources;
use crate::json::Json;

const NO_VICTIMS: &str = "No preemption victims found for incoming pod";
const NO_USE: &str = "Preemption is not helpful for scheduling";

/// The first reason, in the real scheduler's order, for which a node is ruled out.
#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    Cordon,
    Taint,
    NodeAffinity,
    Ports,
    Room,
    ClaimInUse,
    VolumeAffinity,
    NoVolume,
    NoTopologyLabel,
    Skew,
    Affinity,
    AntiAffinity,
    OthersAntiAffinity,
}

/// What a pod asks of a node, worked out once for all nodes.
pub struct Demands<'a> {
    pub pod: &'a Object,
    pub tolerations: &'a Json,
    pub requests: Resources,
    pub claims: Claims,
    pub spread: Spread,
    pub affinities: Affinities,
    ports: Vec<HostPort>,
    selects_nodes: bool,
}

impl<'a> Demands<'a> {
    /// Fails with a reason that rules out all nodes at once.
    pub fn of(
        pod: &'a Object,
        nodes: &Nodes,
        census: &mut Census,
        turn: &Turn<'_>,
    ) -> Result<Demands<'a>, String> {
        let spec = &pod["spec"];
        Ok(Demands {
            pod,
            tolerations: &spec["tolerations"],
            requests: Resources::requested_by(pod),
            claims: Claims::of(pod, turn)?,
            spread: Spread::of(pod, nodes, census, turn),
            affinities: Affinities::of(pod, nodes, census, turn),
            ports: HostPort::of(pod).collect(),
            selects_nodes: !(spec["nodeSelector"].is_null()
                && spec["affinity"]["nodeAffinity"].is_null()),
        })
    }

    /// The only nodes worth a look, if the pod names them, as the pods of a DaemonSet do.
    pub fn named_nodes<'n>(&self, nodes: &'n Nodes) -> Option<Vec<&'n Node>> {
        let mut names = BTreeSet::new();
        for term in
            self.pod["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"].as_list()?
        {
            names.extend(
                term["matchFields"].find("operator", "In")["values"]
                    .as_list()?
                    .iter()
                    .map(Json::str),
            );
        }
        Some(names.into_iter().filter_map(|name| nodes.get(name)).collect())
    }

    pub fn obstacle(&self, node: &Node, census: &Census) -> Option<Obstacle> {
        if node.cordoned && !self.tolerates_cordon() {
            Some(Obstacle::Cordon)
        } else if self.repelling_taint(node).is_some() {
            Some(Obstacle::Taint)
        } else if self.selects_nodes && !wants_node(&self.pod["spec"], &node.object) {
            Some(Obstacle::NodeAffinity)
        } else if self
            .ports
            .iter()
            .any(|port| node.ports.iter().any(|held| held.clashes_with(port)))
        {
            Some(Obstacle::Ports)
        } else if !self.requests.fits(&node.room, &node.requested) {
            Some(Obstacle::Room)
        } else {
            let obstacle = self.claims.obstacle(node).or_else(|| self.spread.obstacle(node));
            obstacle.or_else(|| self.affinities.obstacle(node, census))
        }
    }

    fn repelling_taint<'n>(&'n self, node: &'n Node) -> Option<&'n Json> {
        untolerated(&node.taints, self.tolerations, REPELLING).next()
    }

    fn tolerates_cordon(&self) -> bool {
        let cordon = map! {"key" => "node.kubernetes.io/unschedulable", "effect" => "NoSchedule"};
        self.tolerations.items().iter().any(|toleration| tolerates(toleration, &cordon))
    }
}

/// How many nodes were ruled out for each reason.
#[derive(Default)]
pub struct Obstacles {
    reasons: BTreeMap<String, usize>,
    nodes: usize,
    /// The nodes that would do if other pods made way.
    crowded: usize,
}

impl Obstacles {
    /// The message for a `reason` that has nothing to do with any one node. The real one has this
    /// odd ending too.
    pub fn for_all(reason: &str, total: usize) -> String {
        format!("0/{total} nodes are available: {reason}. not found")
    }

    pub fn add(&mut self, demands: &Demands<'_>, node: &Node, census: &Census) {
        use Obstacle::*;
        let Some(obstacle) = demands.obstacle(node, census) else { return };
        self.nodes += 1;
        self.crowded += usize::from(match obstacle {
            Room => demands.requests.fits(&node.room, &Resources::default()),
            other => matches!(other, Ports | ClaimInUse | Skew | AntiAffinity | OthersAntiAffinity),
        });
        let mut count = |reason: String| *self.reasons.entry(reason).or_default() += 1;
        count(String::from(match obstacle {
            Room => {
                return demands.requests.exceeding(&node.room, &node.requested).for_each(|name| {
                    count(if name == "pods" {
                        "Too many pods".into()
                    } else {
                        format!("Insufficient {name}")
                    })
                });
            }
            Cordon => "node(s) were unschedulable",
            Taint => "node(s) had untolerated taint(s)",
            NodeAffinity => "node(s) didn't match Pod's node affinity/selector",
            Ports => "node(s) didn't have free ports for the requested pod ports",
            ClaimInUse => {
                "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
            }
            VolumeAffinity => "node(s) didn't match PersistentVolume's node affinity",
            NoVolume => "node(s) didn't find available persistent volumes to bind",
            NoTopologyLabel => {
                "node(s) didn't match pod topology spread constraints (missing required label)"
            }
            Skew => "node(s) didn't match pod topology spread constraints",
            Affinity => "node(s) didn't match pod affinity rules",
            AntiAffinity => "node(s) didn't match pod anti-affinity rules",
            OthersAntiAffinity => "node(s) didn't satisfy existing pods anti-affinity rules",
        }));
    }

    /// The real scheduler's message, as it is when no pod has a lower priority.
    pub fn explain(&self, total: usize) -> String {
        let unnamed = ("node(s) didn't satisfy plugin(s) [NodeAffinity]", total - self.nodes);
        let reasons = self.reasons.iter().map(|(reason, count)| (reason.as_str(), *count));
        let filtering = summary(total, reasons.chain([unnamed]));
        let preemption =
            summary(total, [(NO_VICTIMS, self.crowded), (NO_USE, total - self.crowded)]);
        format!("{filtering} no new claims to deallocate, preemption: {preemption}")
    }
}

fn summary<'a>(total: usize, counts: impl IntoIterator<Item = (&'a str, usize)>) -> String {
    let counts = counts.into_iter().filter(|(_, count)| *count > 0);
    let mut parts: Vec<String> =
        counts.map(|(reason, count)| format!("{count} {reason}")).collect();
    parts.sort();
    format!("0/{total} nodes are available: {}.", parts.join(", "))
}
