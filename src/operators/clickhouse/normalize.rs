//! From an installation as it was written to numbered hosts and complete pod templates.

use std::collections::BTreeMap;

use kube::ResourceExt;

use super::Fixes;
use super::resource::{ClickHouseInstallation, Cluster, Distribution, PodTemplate, Rule, Scope};

const DEFAULT_TOPOLOGY_KEY: &str = "kubernetes.io/hostname";

/// One ClickHouse server, which gets a StatefulSet of its own.
#[derive(Default)]
pub struct Host {
    pub namespace: String,
    pub installation: String,
    pub cluster: String,
    pub shard: usize,
    pub replica: usize,
    pub template: Option<String>,
    pub in_installation: Position,
    pub in_cluster: Position,
}

impl Host {
    pub fn stateful_set_name(&self) -> String {
        format!("chi-{}-{}-{}-{}", self.installation, self.cluster, self.shard, self.replica)
    }
}

/// A place in a row of hosts that is cut into cycles. The pods of one cycle repel each other, so
/// no node holds more pods than there are cycles.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub index: usize,
    /// Zero means one endless cycle.
    pub cycle_size: usize,
}

impl Position {
    pub fn cycle(self) -> usize {
        self.index.checked_div(self.cycle_size).unwrap_or(0)
    }

    pub fn offset(self) -> usize {
        self.index.checked_rem(self.cycle_size).unwrap_or(self.index)
    }

    /// The index of the host to share a node with: for the head of a later cycle the tail of the
    /// one before, and for any other host itself.
    pub fn previous_tail(self) -> usize {
        if self.offset() == 0 { self.index.saturating_sub(1) } else { self.index }
    }
}

pub struct Normalized {
    /// Cluster by cluster and shard by shard.
    pub hosts: Vec<Host>,
    /// The pod templates that have been normalised, by name.
    index: BTreeMap<String, PodTemplate>,
    /// The replica count of the first cluster.
    replicas: i64,
    fixes: Fixes,
}

impl Normalized {
    pub fn new(installation: &ClickHouseInstallation, fixes: Fixes) -> Normalized {
        let default = [Cluster { name: "cluster".into(), ..Cluster::default() }];
        let clusters = &installation.spec.configuration.clusters[..];
        let clusters = if clusters.is_empty() { &default } else { clusters };
        let templates = &installation.spec.templates.pod_templates;
        let mut normalized = Normalized {
            hosts: clusters.iter().flat_map(|cluster| hosts(installation, cluster)).collect(),
            index: BTreeMap::new(),
            replicas: clusters[0].layout.replicas_count.max(1) as i64,
            fixes,
        };
        normalized.number_hosts(templates);
        templates.iter().for_each(|template| normalized.add_template(template.clone()));
        normalized
    }

    pub fn template_of(&self, host: &Host) -> Option<&PodTemplate> {
        self.index.get(host.template.as_ref()?)
    }

    fn number_hosts(&mut self, listed: &[PodTemplate]) {
        let templates = listed.iter().filter_map(|template| match self.fixes.numbering {
            true => Some(template),
            false => self.index.get(&template.name),
        });
        let entries = templates.flat_map(|template| &template.pod_distribution);
        let mut limits = entries.filter_map(|entry| match entry.rule {
            Rule::MaxNumberPerNode => Some(entry.number),
            Rule::CircularReplication if self.fixes.circular_count => Some(self.replicas),
            _ => None,
        });
        let cycle_size = match limits.next_back() {
            Some(per_node @ 2..) => self.hosts.len().div_ceil(per_node as usize),
            _ => 0,
        };
        for (index, host) in self.hosts.iter_mut().enumerate() {
            host.in_installation.index = index;
            host.in_cluster.cycle_size = cycle_size;
        }
    }

    fn add_template(&mut self, mut template: PodTemplate) {
        let mut expanded = Vec::new();
        for entry in &mut template.pod_distribution {
            apply_defaults(entry);
            if entry.rule == Rule::CircularReplication {
                expanded.extend(self.expand_circular(entry));
            }
        }
        template.pod_distribution.extend(expanded);
        self.index.insert(template.name.clone(), template);
    }

    fn expand_circular(&self, shortcut: &Distribution) -> [Distribution; 7] {
        let rules = [
            Rule::ShardAntiAffinity,
            Rule::ReplicaAntiAffinity,
            Rule::MaxNumberPerNode,
            Rule::PreviousTailAffinity,
            Rule::NamespaceAffinity,
            Rule::ClickHouseInstallationAffinity,
            Rule::ClusterAffinity,
        ];
        rules.map(|rule| Distribution {
            rule,
            scope: shortcut.scope,
            number: self.replicas,
            topology_key: match self.fixes.topology_key {
                true => shortcut.topology_key.clone(),
                false => String::new(),
            },
        })
    }
}

fn hosts(installation: &ClickHouseInstallation, cluster: &Cluster) -> Vec<Host> {
    let replicas = cluster.layout.replicas_count.max(1);
    let default = &installation.spec.defaults.templates.pod_template;
    let host = |index| Host {
        namespace: installation.namespace().unwrap_or_default(),
        installation: installation.name_any(),
        cluster: cluster.name.clone(),
        shard: index / replicas,
        replica: index % replicas,
        template: cluster.templates.pod_template.as_ref().or(default.as_ref()).cloned(),
        in_installation: Position::default(),
        in_cluster: Position { index, cycle_size: 0 },
    };
    (0..cluster.layout.shards_count.max(1) * replicas).map(host).collect()
}

fn apply_defaults(entry: &mut Distribution) {
    if entry.topology_key.is_empty() {
        entry.topology_key = DEFAULT_TOPOLOGY_KEY.into();
    }
    let is_scoped_by_default = matches!(
        entry.rule,
        Rule::ClickHouseAntiAffinity
            | Rule::ShardAntiAffinity
            | Rule::ReplicaAntiAffinity
            | Rule::CircularReplication
    );
    if is_scoped_by_default && entry.scope == Scope::Unspecified {
        entry.scope = Scope::Cluster;
    }
}
