//! The affinity terms that a template's `zone` and `podDistribution` stand for.

use k8s_openapi::api::core::v1::{
    Affinity, NodeSelectorRequirement, NodeSelectorTerm, PodAffinityTerm, WeightedPodAffinityTerm,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use super::labels::{self, Labels, key};
use super::normalize::Host;
use super::resource::{Distribution, PodTemplate, Rule, Scope, Zone};

const DEFAULT_ZONE_KEY: &str = "topology.kubernetes.io/zone";

/// Adds the host's terms to those that the template's pod spec has already.
pub fn extend(affinity: &mut Affinity, template: &PodTemplate, host: &Host) {
    require_zone(affinity, &template.zone);
    // The terms select on the scope labels whether or not pods carry them.
    let own = labels::identity(host).into_iter().chain(labels::scope(host)).collect();
    for entry in &template.pod_distribution {
        Terms { entry, own: &own }.add_to(affinity, host);
    }
}

/// Makes the terms of one entry for the host whose labels are `own`.
struct Terms<'a> {
    entry: &'a Distribution,
    own: &'a Labels,
}

impl Terms<'_> {
    fn add_to(&self, affinity: &mut Affinity, host: &Host) {
        match self.entry.rule {
            Rule::ClickHouseAntiAffinity => repel(affinity, self.same_in_scope("app")),
            Rule::ShardAntiAffinity => repel(affinity, self.same_in_scope("shard")),
            Rule::ReplicaAntiAffinity => repel(affinity, self.same_in_scope("replica")),
            Rule::MaxNumberPerNode => repel(affinity, self.same_in_scope("clusterScopeCycleIndex")),
            Rule::AnotherNamespaceAntiAffinity => repel(affinity, self.another("namespace")),
            Rule::AnotherClickHouseInstallationAntiAffinity => repel(affinity, self.another("chi")),
            Rule::AnotherClusterAntiAffinity => repel(affinity, self.another("cluster")),
            Rule::NamespaceAffinity => prefer(affinity, self.same(&["namespace"])),
            Rule::ClickHouseInstallationAffinity => prefer(affinity, self.same(&["chi"])),
            Rule::ClusterAffinity => prefer(affinity, self.same(&["cluster"])),
            Rule::ShardAffinity => prefer(affinity, self.same(&["shard"])),
            Rule::ReplicaAffinity => prefer(affinity, self.same(&["replica"])),
            Rule::PreviousTailAffinity => {
                let tail = host.in_cluster.previous_tail().to_string();
                let term = self.matching([(key("clusterScopeIndex"), tail)].into());
                require(affinity, term.clone());
                prefer(affinity, term);
            }
            Rule::CircularReplication | Rule::Unspecified => {}
        }
    }

    fn same_in_scope(&self, label: &str) -> PodAffinityTerm {
        let scope: &[&str] = match self.entry.scope {
            Scope::Shard => &["namespace", "chi", "cluster", "shard"],
            Scope::Replica => &["namespace", "chi", "cluster", "replica"],
            Scope::Cluster => &["namespace", "chi", "cluster"],
            Scope::ClickHouseInstallation => &["namespace", "chi"],
            Scope::Namespace => &["namespace"],
            Scope::Global | Scope::Unspecified => &[],
        };
        self.same(&[&[label], scope].concat())
    }

    fn same(&self, labels: &[&str]) -> PodAffinityTerm {
        let own = |label: &&str| (key(label), self.own[&key(label)].clone());
        self.matching(labels.iter().map(own).collect())
    }

    fn matching(&self, labels: Labels) -> PodAffinityTerm {
        self.term(LabelSelector { match_labels: Some(labels), match_expressions: None })
    }

    fn another(&self, label: &str) -> PodAffinityTerm {
        let values = Some(vec![self.own[&key(label)].clone()]);
        let differs =
            LabelSelectorRequirement { key: key(label), operator: "NotIn".into(), values };
        self.term(LabelSelector { match_labels: None, match_expressions: Some(vec![differs]) })
    }

    fn term(&self, selector: LabelSelector) -> PodAffinityTerm {
        let topology_key = self.entry.topology_key.clone();
        PodAffinityTerm { label_selector: Some(selector), topology_key, ..Default::default() }
    }
}

fn repel(affinity: &mut Affinity, term: PodAffinityTerm) {
    let terms = affinity.pod_anti_affinity.get_or_insert_default();
    add(terms.required_during_scheduling_ignored_during_execution.get_or_insert_default(), term);
}

fn require(affinity: &mut Affinity, term: PodAffinityTerm) {
    let terms = affinity.pod_affinity.get_or_insert_default();
    add(terms.required_during_scheduling_ignored_during_execution.get_or_insert_default(), term);
}

fn prefer(affinity: &mut Affinity, term: PodAffinityTerm) {
    let terms = affinity.pod_affinity.get_or_insert_default();
    let term = WeightedPodAffinityTerm { weight: 1, pod_affinity_term: term };
    add(terms.preferred_during_scheduling_ignored_during_execution.get_or_insert_default(), term);
}

fn require_zone(affinity: &mut Affinity, zone: &Zone) {
    if zone.values.is_empty() {
        return;
    }
    let in_zone = NodeSelectorRequirement {
        key: zone.key.as_deref().unwrap_or(DEFAULT_ZONE_KEY).into(),
        operator: "In".into(),
        values: Some(zone.values.clone()),
    };
    let nodes = affinity.node_affinity.get_or_insert_default();
    let required =
        nodes.required_during_scheduling_ignored_during_execution.get_or_insert_default();
    let term = NodeSelectorTerm { match_expressions: Some(vec![in_zone]), match_fields: None };
    add(&mut required.node_selector_terms, term);
}

fn add<T: PartialEq>(terms: &mut Vec<T>, term: T) {
    if !terms.contains(&term) {
        terms.push(term);
    }
}
