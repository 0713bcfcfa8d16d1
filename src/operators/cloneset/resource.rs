//! The CloneSet resource. `crd.yaml` holds its schema.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::CustomResource;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, CustomResource, Debug, Default, Deserialize, Serialize)]
#[kube(group = "apps.kruise.io", version = "v1beta1", kind = "CloneSet", namespaced)]
#[kube(status = "Status", schema = "disabled")]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub replicas: Option<i64>,
    pub selector: LabelSelector,
    /// Untyped, so that one set's bad template cannot stop the watch of all sets.
    pub template: Value,
    pub scale_strategy: ScaleStrategy,
    pub update_strategy: UpdateStrategy,
    pub min_ready_seconds: u32,
    pub revision_history_limit: Option<usize>,
}

impl Spec {
    pub fn replicas(&self) -> i64 {
        self.replicas.unwrap_or(1)
    }

    pub fn rolling_update(&self) -> Option<&RollingUpdate> {
        self.update_strategy.rolling_update.as_ref()
    }

    pub fn is_paused(&self) -> bool {
        self.rolling_update().is_some_and(|rolling| rolling.paused)
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ScaleStrategy {
    pub max_unavailable: Option<IntOrString>,
    pub pods_to_delete: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UpdateStrategy {
    pub rolling_update: Option<RollingUpdate>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RollingUpdate {
    pub partition: Option<IntOrString>,
    pub max_surge: Option<IntOrString>,
    pub max_unavailable: Option<IntOrString>,
    pub pod_update_policy: Policy,
    pub paused: bool,
    pub priority_strategy: Priority,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub enum Policy {
    #[default]
    ReCreate,
    InPlaceIfPossible,
    InPlaceOnly,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Priority {
    pub weight_priority: Vec<WeightTerm>,
    pub order_priority: Vec<OrderTerm>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WeightTerm {
    pub weight: i64,
    pub match_selector: LabelSelector,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OrderTerm {
    pub ordered_key: String,
}

/// The status, less its conditions: a change in those alone is not worth a write.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub replicas: i64,
    pub ready_replicas: i64,
    pub available_replicas: i64,
    pub updated_replicas: i64,
    pub updated_ready_replicas: i64,
    pub updated_available_replicas: i64,
    pub expected_updated_replicas: i64,
    pub update_revision: String,
    pub current_revision: String,
    pub collision_count: i64,
    pub label_selector: String,
}
