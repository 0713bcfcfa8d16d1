//! Running counts of bound pods by topology domain, for affinity and spreading.
//!
//! There is one tally for each selector and topology key that some pod has used. Tallies are filed
//! by the labels that they ask for, so that a pod meets only those that could concern it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::affinity;
use super::nodes::{Node, Nodes};
use crate::api::{Key, KindId, LabelSelector, Object, Server};
use crate::cluster::actor::Turn;
use crate::cluster::index::{Label, labels};
use crate::cluster::pods::{node_name, occupies_node};
use crate::json::{Json, Text};

/// A set of pods, as an affinity term or a spread constraint describes it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PodSet {
    pub selector: Json,
    pub namespaces: Vec<Text>,
    pub namespace_selector: Json,
}

/// What a tally counts: the pods that are in all of `sets`, of which there is at least one.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Question {
    pub sets: Vec<PodSet>,
    pub topology_key: Text,
    pub with_terminating: bool,
}

#[derive(Clone, Copy)]
pub struct TallyId(usize);

/// Sums by name, of which none is zero.
#[derive(Default)]
pub struct Counts(FxHashMap<Text, i64>);

impl Counts {
    pub fn get(&self, name: &str) -> i64 {
        self.0.get(name).copied().unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn add(&mut self, name: &str, amount: i64) {
        let sum = self.0.entry(name.into()).or_default();
        *sum += amount;
        if *sum == 0 {
            self.0.remove(name);
        }
    }
}

pub struct Tally {
    question: Question,
    /// The selectors of pods and of namespaces of each set. One that is invalid selects nothing.
    selectors: Vec<[Option<LabelSelector>; 2]>,
    /// Whether the members are counted. That begins when a pod to be placed first asks.
    counting: bool,
    pub members_by_domain: Counts,
    pub members_by_node: Counts,
    /// By domain, the pods that will not have a member near.
    pub repelling: Counts,
    /// By domain, the weight of the pods that would like a member near, less those that would not.
    pub attracting: Counts,
}

impl Tally {
    pub fn topology_key(&self) -> &str {
        &self.question.topology_key
    }

    /// What `counts` has for the domain of `node`.
    pub fn near(&self, node: &Node, counts: &Counts) -> i64 {
        node.domain(self.topology_key()).map_or(0, |domain| counts.get(domain))
    }

    pub fn admits(&self, pod: &Object, server: &Server) -> bool {
        let namespace = || server.get(&Key::new(KindId::NAMESPACE, "", pod.namespace().clone()));
        let selects = |selector: &Option<LabelSelector>, object: &Object| {
            selector.as_ref().is_some_and(|selector| selector.matches(object.labels()))
        };
        self.question.sets.iter().zip(&self.selectors).all(|(set, [of_pods, of_namespaces])| {
            selects(of_pods, pod)
                && (set.namespaces.contains(pod.namespace())
                    || namespace().is_some_and(|namespace| selects(of_namespaces, namespace)))
        })
    }

    fn count_member(&mut self, pod: &Object, node: &Node, sign: i64, server: &Server) {
        if let Some(domain) = node.domain(&self.question.topology_key)
            && (self.question.with_terminating || !pod.is_terminating())
            && self.admits(pod, server)
        {
            self.members_by_domain.add(domain, sign);
            self.members_by_node.add(&node.name, sign);
        }
    }
}

#[derive(Default)]
pub struct Census {
    tallies: Vec<Tally>,
    ids: FxHashMap<Question, TallyId>,
    by_labels: FxHashMap<Vec<Label>, Vec<TallyId>>,
    /// The keys of each entry of `by_labels`. There are few, however many selectors there are.
    label_keys: BTreeSet<Vec<Text>>,
    reads_namespaces: bool,
    stale: bool,
}

impl std::ops::Index<TallyId> for Census {
    type Output = Tally;

    fn index(&self, id: TallyId) -> &Tally {
        &self.tallies[id.0]
    }
}

impl Census {
    /// Whether some count depends on the labels of namespaces.
    pub fn reads_namespaces(&self) -> bool {
        self.reads_namespaces
    }

    /// Drops all counts, after a change of the labels of a node or a namespace.
    pub fn invalidate(&mut self) {
        *self = Census { stale: true, ..Census::default() };
    }

    /// Counts afresh, if the counts were dropped.
    pub fn refresh(&mut self, nodes: &Nodes, server: &Server) {
        if std::mem::take(&mut self.stale) {
            for pod in server.list(KindId::POD, "").filter(|pod| occupies_node(pod)) {
                if let Some(node) = nodes.get(node_name(pod)) {
                    self.count(pod, node, 1, server);
                }
            }
        }
    }

    /// Adds a bound pod for a `sign` of 1, and takes it away for -1.
    pub fn count(&mut self, pod: &Object, node: &Node, sign: i64, server: &Server) {
        if self.stale {
            return;
        }
        for TallyId(at) in self.concerning(pod) {
            if self.tallies[at].counting {
                self.tallies[at].count_member(pod, node, sign, server);
            }
        }
        for (question, pull) in affinity::terms(pod) {
            let Some(domain) = node.domain(&question.topology_key) else { continue };
            let TallyId(at) = self.file(question);
            match pull {
                affinity::Pull::Forbids => self.tallies[at].repelling.add(domain, sign),
                pull => self.tallies[at].attracting.add(domain, sign * pull.weight()),
            }
        }
    }

    /// The tally that answers `question`, now and from now on.
    pub fn ask(&mut self, question: Question, nodes: &Nodes, turn: &Turn<'_>) -> TallyId {
        let id = self.file(question);
        let tally = &mut self.tallies[id.0];
        if !std::mem::replace(&mut tally.counting, true) {
            for pod in turn.pods_selected("", &tally.question.sets[0].selector) {
                if let Some(node) = nodes.get(node_name(&pod)).filter(|_| occupies_node(&pod)) {
                    tally.count_member(&pod, node, 1, turn.server);
                }
            }
        }
        id
    }

    /// The tallies that may admit `pod`.
    pub fn concerning(&self, pod: &Object) -> Vec<TallyId> {
        let filed = self.label_keys.iter().filter_map(|keys| {
            let labels = keys.iter().map(|key| Some((key.clone(), pod.labels().get(key)?.text())));
            self.by_labels.get(&labels.collect::<Option<Vec<Label>>>()?)
        });
        filed.flatten().copied().collect()
    }

    fn file(&mut self, question: Question) -> TallyId {
        if let Some(id) = self.ids.get(&question) {
            return *id;
        }
        let id = TallyId(self.tallies.len());
        let required = required_labels(&question.sets[0].selector);
        self.label_keys.insert(required.iter().map(|(key, _)| key.clone()).collect());
        self.by_labels.entry(required).or_default().push(id);
        self.reads_namespaces |= question.sets.iter().any(|set| !set.namespace_selector.is_null());
        self.ids.insert(question.clone(), id);
        let parse = |selector: &Json| LabelSelector::from_json(selector).ok();
        self.tallies.push(Tally {
            selectors: question
                .sets
                .iter()
                .map(|set| [&set.selector, &set.namespace_selector].map(parse))
                .collect(),
            question,
            counting: false,
            members_by_domain: Counts::default(),
            members_by_node: Counts::default(),
            repelling: Counts::default(),
            attracting: Counts::default(),
        });
        id
    }
}

/// The labels that every pod has which `selector` selects.
fn required_labels(selector: &Json) -> Vec<Label> {
    let tests = selector["matchExpressions"].items().iter();
    let exact = tests.filter(|test| test["operator"] == "In" && test["values"].items().len() == 1);
    labels(&selector["matchLabels"])
        .chain(exact.map(|test| (test["key"].text(), test["values"][0].text())))
        .collect()
}
