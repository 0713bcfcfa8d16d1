//! Affinity and anti-affinity between pods.

use super::census::{Census, PodSet, Question, TallyId};
use super::filter::Obstacle;
use super::nodes::{Node, Nodes};
use crate::api::Object;
use crate::cluster::actor::Turn;
use crate::cluster::placement::{PREFERRED, REQUIRED};
use crate::json::Json;

/// What a term says about having the pods that it selects near.
#[derive(Clone, Copy, PartialEq)]
pub enum Pull {
    Requires,
    Forbids,
    /// Negative for anti-affinity.
    Prefers(i64),
}

impl Pull {
    /// What the term of a bound pod adds to the score of the nodes near it.
    pub fn weight(self) -> i64 {
        match self {
            Pull::Requires => 1,
            Pull::Forbids => 0,
            Pull::Prefers(weight) => weight,
        }
    }
}

/// All terms of `pod`.
pub fn terms(pod: &Object) -> impl Iterator<Item = (Question, Pull)> {
    let sides = [("podAffinity", Pull::Requires, 1), ("podAntiAffinity", Pull::Forbids, -1)];
    sides.into_iter().flat_map(move |(side, hard, sign)| {
        let side = &pod["spec"]["affinity"][side];
        let required = side[REQUIRED].items().iter().map(move |term| (question(pod, term), hard));
        required.chain(side[PREFERRED].items().iter().map(move |weighted| {
            (
                question(pod, &weighted["podAffinityTerm"]),
                Pull::Prefers(sign * weighted["weight"].int()),
            )
        }))
    })
}

fn question(pod: &Object, term: &Json) -> Question {
    let mut namespaces: Vec<_> = term["namespaces"].items().iter().map(Json::text).collect();
    if namespaces.is_empty() && term["namespaceSelector"].is_null() {
        namespaces.push(pod.namespace().clone());
    }
    let set = PodSet {
        selector: term["labelSelector"].clone(),
        namespaces,
        namespace_selector: term["namespaceSelector"].clone(),
    };
    Question { sets: vec![set], topology_key: term["topologyKey"].text(), with_terminating: true }
}

/// The tallies that bear on one pod.
#[derive(Default)]
pub struct Affinities {
    required: Vec<TallyId>,
    /// No pod anywhere meets the required terms, and this one does: it may found the group.
    is_first: bool,
    forbidden: Vec<TallyId>,
    preferred: Vec<(TallyId, i64)>,
    /// The terms of bound pods that select this one.
    repelling: Vec<TallyId>,
    attracting: Vec<TallyId>,
}

impl Affinities {
    pub fn of(pod: &Object, nodes: &Nodes, census: &mut Census, turn: &Turn<'_>) -> Affinities {
        let mut affinities = Affinities::default();
        let mut required = Vec::new();
        for (question, pull) in terms(pod) {
            match pull {
                Pull::Requires => required.push(question),
                Pull::Forbids => affinities.forbidden.push(census.ask(question, nodes, turn)),
                Pull::Prefers(weight) => {
                    affinities.preferred.push((census.ask(question, nodes, turn), weight))
                }
            }
        }
        // Only a pod that meets all the required terms counts for any of them.
        let sets: Vec<PodSet> =
            required.iter().flat_map(|question| question.sets.clone()).collect();
        for question in required {
            affinities.required.push(census.ask(
                Question { sets: sets.clone(), ..question },
                nodes,
                turn,
            ));
        }
        affinities.is_first = affinities.required.iter().all(|id| {
            census[*id].members_by_domain.is_empty() && census[*id].admits(pod, turn.server)
        });
        for id in
            census.concerning(pod).into_iter().filter(|id| census[*id].admits(pod, turn.server))
        {
            affinities.repelling.extend((!census[id].repelling.is_empty()).then_some(id));
            affinities.attracting.extend((!census[id].attracting.is_empty()).then_some(id));
        }
        affinities
    }

    pub fn obstacle(&self, node: &Node, census: &Census) -> Option<Obstacle> {
        let members = |id: &TallyId| census[*id].near(node, &census[*id].members_by_domain);
        let is_met = |id: &TallyId| {
            members(id) > 0 || (self.is_first && node.domain(census[*id].topology_key()).is_some())
        };
        if !self.required.iter().all(is_met) {
            Some(Obstacle::Affinity)
        } else if self.forbidden.iter().any(|id| members(id) > 0) {
            Some(Obstacle::AntiAffinity)
        } else if self.repelling.iter().any(|id| census[*id].near(node, &census[*id].repelling) > 0)
        {
            Some(Obstacle::OthersAntiAffinity)
        } else {
            None
        }
    }

    /// The higher the better.
    pub fn appeal(&self, node: &Node, census: &Census) -> i64 {
        let own = self
            .preferred
            .iter()
            .map(|(id, weight)| weight * census[*id].near(node, &census[*id].members_by_domain));
        let others =
            self.attracting.iter().map(|id| census[*id].near(node, &census[*id].attracting));
        own.chain(others).sum()
    }
}
