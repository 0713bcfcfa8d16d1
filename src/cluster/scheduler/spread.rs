//! Topology spread constraints.

use rustc_hash::{FxHashMap, FxHashSet};

use super::census::{Census, PodSet, Question, TallyId};
use super::filter::Obstacle;
use super::nodes::{Node, Nodes};
use crate::api::{Key, KindId, Object};
use crate::cluster::actor::Turn;
use crate::cluster::kubelet::node::{HOSTNAME_LABEL, ZONE_LABEL};
use crate::cluster::placement::{REPELLING, untolerated, wants_node};
use crate::json::{Json, Text};

/// The topology keys and skews by which the pods of a workload spread, if they name none.
const DEFAULT_CONSTRAINTS: [(&str, i64); 2] = [(HOSTNAME_LABEL, 3), (ZONE_LABEL, 5)];

#[derive(Default)]
pub struct Spread {
    hard: Vec<Limit>,
    /// With the skew of each.
    soft: Vec<(TallyId, i64)>,
    is_default: bool,
}

/// A constraint that must be kept.
struct Limit {
    topology_key: Text,
    members: FxHashMap<Text, i64>,
    /// The most members that a domain may have, and still take this pod.
    most: i64,
}

impl Spread {
    pub fn of(pod: &Object, nodes: &Nodes, census: &mut Census, turn: &Turn<'_>) -> Spread {
        let constraints = pod["spec"]["topologySpreadConstraints"].items();
        let mut ask = |selector: &Json, topology_key: Text| {
            let namespaces = vec![pod.namespace().clone()];
            let set =
                PodSet { selector: selector.clone(), namespaces, namespace_selector: Json::Null };
            census.ask(
                Question { sets: vec![set], topology_key, with_terminating: false },
                nodes,
                turn,
            )
        };
        if constraints.is_empty() {
            let Some(selector) = workload_selector(pod, turn) else { return Spread::default() };
            let soft = DEFAULT_CONSTRAINTS.map(|(key, skew)| (ask(selector, key.into()), skew));
            return Spread { hard: Vec::new(), soft: soft.into(), is_default: true };
        }
        let asked = constraints.iter().map(|constraint| {
            // Though it selects this pod, an empty selector counts no others.
            let selector =
                Some(&constraint["labelSelector"]).filter(|selector| !is_empty(selector));
            (constraint, ask(selector.unwrap_or(&Json::Null), constraint["topologyKey"].text()))
        });
        let (hard, soft): (Vec<_>, Vec<_>) =
            asked.partition(|(constraint, _)| constraint["whenUnsatisfiable"] == "DoNotSchedule");
        let has_all_keys = |node: &&Node| {
            hard.iter().all(|(_, id)| node.domain(census[*id].topology_key()).is_some())
        };
        let limits = hard.iter().map(|(constraint, id)| {
            let (tally, selector) = (&census[*id], &constraint["labelSelector"]);
            let mut members = FxHashMap::<Text, i64>::default();
            for node in nodes
                .around(0)
                .filter(has_all_keys)
                .filter(|node| is_eligible(node, pod, constraint))
            {
                *members.entry(node.labels[tally.topology_key()].text()).or_default() +=
                    tally.members_by_node.get(&node.name);
            }
            let has_enough_domains = members.len() as i64 >= constraint["minDomains"].int();
            let fewest =
                members.values().copied().min().filter(|_| has_enough_domains).unwrap_or_default();
            let is_member =
                tally.admits(pod, turn.server) || (!selector.is_null() && is_empty(selector));
            let most = fewest + constraint["maxSkew"].int() - i64::from(is_member);
            Limit { topology_key: tally.topology_key().into(), members, most }
        });
        let soft = soft.iter().map(|(constraint, id)| (*id, constraint["maxSkew"].int()));
        Spread { hard: limits.collect(), soft: soft.collect(), is_default: false }
    }

    pub fn obstacle(&self, node: &Node) -> Option<Obstacle> {
        self.hard.iter().find_map(|limit| match node.domain(&limit.topology_key) {
            None => Some(Obstacle::NoTopologyLabel),
            Some(domain) => limit
                .members
                .get(domain)
                .is_some_and(|members| *members > limit.most)
                .then_some(Obstacle::Skew),
        })
    }

    /// How crowded each of `nodes` is, the lower the better. One that lacks a key has no figure.
    pub fn crowding(&self, nodes: &[&Node], census: &Census) -> Vec<Option<i64>> {
        let has_all_keys = |node: &Node| {
            self.soft.iter().all(|(id, _)| node.domain(census[*id].topology_key()).is_some())
        };
        let mut sums: Vec<Option<f64>> = nodes
            .iter()
            .map(|node| (self.is_default || has_all_keys(node)).then_some(0.0))
            .collect();
        for (id, skew) in &self.soft {
            let tally = &census[*id];
            let domains: Vec<_> =
                nodes.iter().map(|node| node.domain(tally.topology_key())).collect();
            let rated = domains.iter().zip(&sums).filter(|(_, sum)| sum.is_some());
            let distinct = match tally.topology_key() {
                HOSTNAME_LABEL => rated.count(),
                _ => rated.map(|(domain, _)| domain).collect::<FxHashSet<_>>().len(),
            };
            let weight = (distinct as f64 + 2.0).ln();
            for (domain, sum) in domains.iter().zip(&mut sums) {
                if let (Some(domain), Some(sum)) = (domain, sum) {
                    *sum += tally.members_by_domain.get(domain) as f64 * weight + (skew - 1) as f64;
                }
            }
        }
        sums.into_iter().map(|sum| sum.map(|sum| sum.round() as i64)).collect()
    }
}

fn is_empty(selector: &Json) -> bool {
    selector["matchLabels"].entries().is_empty() && selector["matchExpressions"].items().is_empty()
}

/// Whether the pods on `node` count towards the skew.
fn is_eligible(node: &Node, pod: &Json, constraint: &Json) -> bool {
    (constraint["nodeAffinityPolicy"] == "Ignore" || wants_node(&pod["spec"], &node.object))
        && (constraint["nodeTaintsPolicy"] != "Honor"
            || untolerated(&node.taints, &pod["spec"]["tolerations"], REPELLING).next().is_none())
}

fn workload_selector<'a>(pod: &Object, turn: &'a Turn<'_>) -> Option<&'a Json> {
    let owner = pod.controller().filter(|owner| owner["apiVersion"] == "apps/v1")?;
    let kind = match owner["kind"].str() {
        "ReplicaSet" => KindId::REPLICA_SET,
        "StatefulSet" => KindId::STATEFUL_SET,
        _ => return None,
    };
    let owner = turn.server.get(&Key::new(kind, pod.namespace().clone(), owner["name"].text()))?;
    Some(&owner["spec"]["selector"])
}
