//! Updating a pod without replacing it: the kubelet restarts a container whose image changes.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde_json::{Map, Value, json};

use super::pod;
use super::revisions::Revision;

/// The annotation that records the last update, and the images that it replaced.
const STATE: &str = "apps.kruise.io/inplace-update-state";

/// The strategic merge patch that takes `pod` between two revisions, if they differ only in images
/// and metadata.
pub fn patch(pod: &Pod, from: &Revision, to: &Revision) -> Option<Value> {
    let (old, new) = (from.template(), to.template());
    let images = changed_images(&old["spec"], &new["spec"])?;
    let replaced: Map<_, _> = pod::containers(pod)
        .filter(|running| images.iter().any(|container| container["name"] == *running.name))
        .map(|running| (running.name.clone(), json!({"imageID": running.image_id})))
        .collect();
    let state = json!({
        "revision": to.name(),
        "updateTimestamp": Time(Timestamp::now()),
        "lastContainerStatuses": replaced,
    });

    let changed = |field| changed_entries(&old["metadata"][field], &new["metadata"][field]);
    let (mut labels, mut annotations) = (changed("labels"), changed("annotations"));
    let own = to.labels().into_iter().chain([(pod::LIFECYCLE, pod::UPDATING)]);
    labels.extend(own.map(|(key, value)| (key.into(), value.into())));
    annotations.insert(STATE.into(), state.to_string().into());
    Some(json!({
        "metadata": {"labels": labels, "annotations": annotations},
        "spec": {"containers": images},
    }))
}

/// Whether each container that the last update changed has come back on its new image.
pub fn is_finished(pod: &Pod) -> bool {
    let state = pod.annotations().get(STATE).and_then(|text| serde_json::from_str(text).ok());
    let state: Value = state.unwrap_or_default();
    let mut wanted = pod.spec.iter().flat_map(|spec| &spec.containers);
    wanted.all(|wanted| {
        let before = &state["lastContainerStatuses"][&wanted.name]["imageID"];
        before.is_null()
            || pod::containers(pod).any(|running| {
                let has_image = Some(&running.image) == wanted.image.as_ref();
                running.name == wanted.name && (has_image || *before != *running.image_id)
            })
    })
}

/// The name and new image of each container that has one. `None` if anything else differs.
fn changed_images(old: &Value, new: &Value) -> Option<Vec<Value>> {
    let mut updated = old.clone();
    let containers = updated.get_mut("containers")?.as_array_mut()?;
    let mut changed = Vec::new();
    for (container, wanted) in containers.iter_mut().zip(new["containers"].as_array()?) {
        if container["image"] != wanted["image"] {
            *container.get_mut("image")? = wanted["image"].clone();
            changed.push(json!({"name": wanted["name"], "image": wanted["image"]}));
        }
    }
    (updated == *new).then_some(changed)
}

/// The merge patch between two maps of strings.
fn changed_entries(old: &Value, new: &Value) -> Map<String, Value> {
    let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    keys.filter(|key| old[key] != new[key]).map(|key| (key.clone(), new[key].clone())).collect()
}
