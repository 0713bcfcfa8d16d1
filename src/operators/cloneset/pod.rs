//! A set's pods: how they are labelled, and how they are judged.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ContainerStatus, Pod, PodCondition};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::resource::Spec;

pub const INSTANCE_ID: &str = "apps.kruise.io/cloneset-instance-id";
pub const REVISION: &str = "controller-revision-hash";
pub const TEMPLATE_HASH: &str = "pod-template-hash";
pub const SPECIFIED_DELETE: &str = "apps.kruise.io/specified-delete";
pub const LIFECYCLE: &str = "lifecycle.apps.kruise.io/state";
pub const PREPARING_NORMAL: &str = "PreparingNormal";
pub const NORMAL: &str = "Normal";
pub const UPDATING: &str = "Updating";
/// The readiness gate that keeps a pod out of service while its containers are replaced.
pub const IN_PLACE_READY: &str = "InPlaceUpdateReady";

/// An active pod of a set, as one pass sees it.
#[derive(Default)]
pub struct Member {
    pub pod: Arc<Pod>,
    /// On the update revision.
    pub new: bool,
    /// In service.
    pub ready: bool,
    /// In service for `minReadySeconds`.
    pub available: bool,
    /// To be deleted and replaced.
    pub marked: bool,
}

impl Member {
    pub fn new(pod: Arc<Pod>, spec: &Spec, update_revision: &str) -> Member {
        let ready = label(&pod, LIFECYCLE).is_none_or(|state| state == NORMAL) && is_serving(&pod);
        let proving = Duration::from_secs(spec.min_ready_seconds.into());
        let is_proven = proving.is_zero()
            || ready_since(&pod).is_some_and(|since| since + proving <= Timestamp::now());
        Member {
            new: label(&pod, REVISION) == Some(update_revision),
            ready,
            available: ready && is_proven,
            marked: label(&pod, SPECIFIED_DELETE).is_some()
                || spec.scale_strategy.pods_to_delete.contains(&pod.name_any()),
            pod,
        }
    }
}

pub fn count(pods: &[Member], test: impl Fn(&Member) -> bool) -> i64 {
    pods.iter().filter(|pod| test(pod)).count() as i64
}

pub fn label<'a>(pod: &'a Pod, key: &str) -> Option<&'a str> {
    pod.labels().get(key).map(String::as_str)
}

pub fn node(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

pub fn phase(pod: &Pod) -> Option<&str> {
    pod.status.as_ref()?.phase.as_deref()
}

pub fn containers(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    pod.status.iter().flat_map(|status| status.container_statuses.iter().flatten())
}

pub fn condition<'a>(pod: &'a Pod, name: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.iter().flatten().find(|condition| condition.type_ == name)
}

pub fn is_true(pod: &Pod, name: &str) -> bool {
    condition(pod, name).is_some_and(|condition| condition.status == "True")
}

pub fn ready_since(pod: &Pod) -> Option<Timestamp> {
    let ready = condition(pod, "Ready").filter(|ready| ready.status == "True")?;
    Some(ready.last_transition_time.as_ref()?.0)
}

pub fn is_active(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_none() && !matches!(phase(pod), Some("Succeeded" | "Failed"))
}

/// Running and Ready, whatever its lifecycle state.
pub fn is_serving(pod: &Pod) -> bool {
    phase(pod) == Some("Running")
        && is_true(pod, "Ready")
        && condition(pod, IN_PLACE_READY).is_none_or(|gate| gate.status == "True")
}
