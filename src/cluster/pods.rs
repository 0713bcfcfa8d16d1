//! What the parts of the cluster ask about a pod.

use jiff::Timestamp;

use super::actor::after;
use super::conditions::{condition, holds};
use crate::api::{Key, KindId, Object};
use crate::json::Json;

/// Empty until the pod is bound.
pub fn node_name(pod: &Json) -> &str {
    pod["spec"]["nodeName"].str()
}

pub fn node_key(name: &str) -> Key {
    Key::new(KindId::NODE, "", name)
}

pub fn phase(pod: &Json) -> &str {
    pod["status"]["phase"].str()
}

/// Whether the pod has succeeded or failed, for good.
pub fn is_finished(pod: &Json) -> bool {
    matches!(phase(pod), "Succeeded" | "Failed")
}

/// Whether the pod is neither finished nor being deleted.
pub fn is_active(pod: &Object) -> bool {
    !is_finished(pod) && !pod.is_terminating()
}

pub fn is_ready(pod: &Json) -> bool {
    holds(pod, "Ready")
}

/// When a ready pod has been ready for `min_ready_seconds`.
pub fn available_at(pod: &Json, min_ready_seconds: i64) -> Option<Timestamp> {
    let ready = condition(pod, "Ready");
    match min_ready_seconds {
        _ if ready["status"] != "True" => None,
        0 => Some(Timestamp::MIN),
        _ => Some(after(ready["lastTransitionTime"].as_time()?, min_ready_seconds)),
    }
}

/// The init containers, and then the others.
pub fn containers(pod: &Json) -> impl Iterator<Item = &Json> {
    pod["spec"]["initContainers"].items().iter().chain(pod["spec"]["containers"].items())
}

/// Whether an init container keeps running beside the others.
pub fn is_sidecar(init_container: &Json) -> bool {
    init_container["restartPolicy"] == "Always"
}

/// The claims that the pod mounts.
pub fn claims(pod: &Object) -> impl Iterator<Item = Key> {
    pod["spec"]["volumes"].items().iter().filter_map(|volume| claim_of(pod, volume))
}

/// The claim behind a volume of `pod`. That of an ephemeral volume is named after both.
pub fn claim_of(pod: &Object, volume: &Json) -> Option<Key> {
    let name = match volume["ephemeral"] {
        Json::Null => volume.get("persistentVolumeClaim")?["claimName"].text(),
        _ => smol_str::format_smolstr!("{}-{}", pod.name(), volume["name"].str()),
    };
    Some(Key::new(KindId::PERSISTENT_VOLUME_CLAIM, pod.namespace().clone(), name))
}

/// What the kubelet has reported of a container of `pod`, or `Null`.
pub fn container_status<'a>(pod: &'a Json, container: &Json) -> &'a Json {
    let name = container["name"].str();
    match pod["status"]["containerStatuses"].find("name", name) {
        Json::Null => pod["status"]["initContainerStatuses"].find("name", name),
        status => status,
    }
}

/// Whether the pod takes up room on a node.
pub fn occupies_node(pod: &Json) -> bool {
    !node_name(pod).is_empty() && !is_finished(pod)
}
