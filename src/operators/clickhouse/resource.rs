//! The ClickHouseInstallation resource. `crds.yaml` holds its schema.

use kube::CustomResource;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, CustomResource, Debug, Default, Deserialize, Serialize)]
#[kube(group = "clickhouse.altinity.com", version = "v1", kind = "ClickHouseInstallation")]
#[kube(namespaced, status = "Status", schema = "disabled")]
#[serde(default)]
pub struct Spec {
    pub configuration: Configuration,
    pub defaults: Defaults,
    pub templates: Templates,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Configuration {
    pub clusters: Vec<Cluster>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Cluster {
    pub name: String,
    pub layout: Layout,
    pub templates: TemplateNames,
}

/// A count that is absent or zero means one.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Layout {
    pub shards_count: usize,
    pub replicas_count: usize,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Defaults {
    pub templates: TemplateNames,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TemplateNames {
    pub pod_template: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Templates {
    pub pod_templates: Vec<PodTemplate>,
}

/// `metadata` and `spec` are untyped, so that a bad one cannot stop the watch of all installations.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodTemplate {
    pub name: String,
    pub metadata: Value,
    pub spec: Value,
    pub zone: Zone,
    pub pod_distribution: Vec<Distribution>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Zone {
    pub key: Option<String>,
    pub values: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Distribution {
    #[serde(rename = "type")]
    pub rule: Rule,
    pub scope: Scope,
    pub number: i64,
    pub topology_key: String,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub enum Rule {
    ClickHouseAntiAffinity,
    ShardAntiAffinity,
    ReplicaAntiAffinity,
    MaxNumberPerNode,
    AnotherNamespaceAntiAffinity,
    AnotherClickHouseInstallationAntiAffinity,
    AnotherClusterAntiAffinity,
    NamespaceAffinity,
    ClickHouseInstallationAffinity,
    ClusterAffinity,
    ShardAffinity,
    ReplicaAffinity,
    PreviousTailAffinity,
    CircularReplication,
    #[default]
    #[serde(other)]
    Unspecified,
}

/// Whose pods an anti-affinity rule keeps away.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub enum Scope {
    Shard,
    Replica,
    Cluster,
    ClickHouseInstallation,
    Namespace,
    Global,
    #[default]
    #[serde(other)]
    Unspecified,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub status: Phase,
    pub observed_generation: Option<i64>,
    pub hosts: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub enum Phase {
    #[default]
    InProgress,
    Completed,
    Aborted,
    Terminating,
}
