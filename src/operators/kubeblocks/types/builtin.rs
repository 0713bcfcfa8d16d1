//! The parts of pods, claims and ConfigMaps that matter here. A spec keeps its other fields as they
//! came, so that an update loses none.

use std::collections::BTreeMap;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use super::{Meta, Quantity, Strings};

kind!(Pod(PodSpec, PodStatus) in "" / "v1" / "pods");
kind!(PersistentVolumeClaim(ClaimSpec, ClaimStatus) in "" / "v1" / "persistentvolumeclaims");
kind!(ConfigMap(Files, ()) in "" / "v1" / "configmaps" as "data");

/// The data of a ConfigMap.
pub type Files = Strings;
pub type Quantities = BTreeMap<String, Quantity>;
type OtherFields = BTreeMap<String, Value>;

api_structs! {
    struct PodSpec {
        containers: Vec<Container>,
        volumes: Vec<Value>,
        tolerations: Vec<Value>,
        #[serde(flatten)]
        other: OtherFields,
    }

    struct Container {
        name: String,
        image: String,
        resources: Resources,
        #[serde(flatten)]
        other: OtherFields,
    }

    struct Resources {
        requests: Quantities,
        limits: Quantities,
    }

    struct PodStatus {
        phase: String,
        conditions: Vec<Condition>,
        container_statuses: Vec<ContainerStatus>,
    }

    struct ContainerStatus {
        ready: bool,
        restart_count: u32,
        state: BTreeMap<String, ContainerState>,
    }

    struct ContainerState {
        reason: String,
    }

    struct Condition {
        r#type: String,
        status: String,
        reason: String,
        message: String,
        last_transition_time: Option<Time>,
    }

    struct ClaimSpec {
        resources: Resources,
        #[serde(flatten)]
        other: OtherFields,
    }

    struct ClaimStatus {
        phase: String,
        capacity: Quantities,
    }
}

impl Condition {
    pub fn new(kind: &str, holds: bool, reason: &str, message: String) -> Condition {
        Condition {
            r#type: kind.to_owned(),
            status: if holds { "True" } else { "False" }.to_owned(),
            reason: reason.to_owned(),
            message,
            last_transition_time: None,
        }
    }
}

impl Pod {
    fn ready_condition(&self) -> Option<&Condition> {
        let ready = self.status.conditions.iter().find(|condition| condition.r#type == "Ready");
        ready.filter(|ready| ready.status == "True" && !self.is_terminating())
    }

    pub fn is_ready(&self) -> bool {
        self.ready_condition().is_some()
    }

    /// How much longer a ready pod has to stay ready. `None` if it is not ready.
    pub fn available_in(&self, min_ready_seconds: u32) -> Option<Duration> {
        let since = self.ready_condition()?.last_transition_time.as_ref();
        let ready_for = since.map_or(Duration::ZERO, elapsed);
        Some(Duration::from_secs(min_ready_seconds.into()).saturating_sub(ready_for))
    }

    pub fn is_available(&self, min_ready_seconds: u32) -> bool {
        self.available_in(min_ready_seconds) == Some(Duration::ZERO)
    }

    pub fn has_failed(&self) -> bool {
        let broken = |container: &ContainerStatus| {
            let reason = container.state.get("waiting").map_or("", |waiting| &waiting.reason);
            let stuck = reason.ends_with("BackOff") || reason.contains("Err");
            stuck || !container.ready && container.restart_count > 1
        };
        self.status.phase == "Failed" || self.status.container_statuses.iter().any(broken)
    }
}

impl ClaimSpec {
    pub fn storage(&self) -> Quantity {
        self.resources.requests.get("storage").cloned().unwrap_or_default()
    }

    pub fn set_storage(&mut self, storage: Quantity) {
        self.resources.requests.insert("storage".to_owned(), storage);
    }
}

impl PersistentVolumeClaim {
    pub fn is_bound(&self) -> bool {
        self.status.phase == "Bound"
    }

    pub fn holds(&self, storage: &Quantity) -> bool {
        self.status.capacity.get("storage").is_some_and(|capacity| capacity >= storage)
    }
}

/// The time since `then`, or zero if that is still to come.
pub fn elapsed(then: &Time) -> Duration {
    Timestamp::now().duration_since(then.0).try_into().unwrap_or_default()
}
