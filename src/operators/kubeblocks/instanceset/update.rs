//! Bringing existing pods up to date, in place where that is possible.

use std::cmp::Reverse;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Tree, Write, desired, resources};
use crate::operators::kubeblocks::manager::Meta;
use crate::operators::kubeblocks::types::*;
use crate::operators::kubeblocks::variant::MetadataWrite;
use crate::operators::kubeblocks::{Context, naming};

#[derive(Clone, Copy, PartialEq)]
enum Policy {
    UpToDate,
    Resize,
    Amend,
    Recreate,
}

impl Tree<'_> {
    /// Plans the writes. Reload actions run here, before anything has been written.
    pub(super) async fn update(&self, cx: &Context) -> Vec<Write<'_>> {
        if !self.pods.keys().eq(self.desired.keys()) {
            return Vec::new();
        }
        let pods = self.in_update_order();
        if let Some(pod) =
            pods.iter().find(|pod| pod.status.phase == "Pending" && !self.is_up_to_date(pod))
        {
            return vec![Write::DeletePod(pod)];
        }
        let unavailable = pods.iter().filter(|pod| !self.is_available(pod)).count();
        let budget =
            (self.set.spec.max_unavailable.unwrap_or(1) as usize).saturating_sub(unavailable);
        let ready = pods.into_iter().take_while(|pod| pod.is_ready());
        let due: Vec<&Pod> = ready.filter(|pod| !self.is_up_to_date(pod)).take(budget).collect();

        let mut writes = Vec::new();
        for pod in due {
            let policy = self.policy(pod);
            if policy == Policy::Recreate {
                writes.push(Write::DeletePod(pod));
                continue;
            }
            for config in self.changed_configs(pod) {
                reload(pod, config, cx).await;
            }
            writes.extend(self.write_in_place(pod, policy));
        }
        writes
    }

    pub(super) fn is_up_to_date(&self, pod: &Pod) -> bool {
        self.desired.contains_key(pod.name()) && self.policy(pod) == Policy::UpToDate
    }

    /// Names the next pod to be updated, and what is amiss with it.
    pub(super) fn next_update(&self) -> Option<String> {
        let mut pods =
            self.in_update_order().into_iter().filter(|pod| self.desired.contains_key(pod.name()));
        let pod = pods.find(|pod| !self.is_up_to_date(pod))?;
        let difference =
            self.resource_difference(pod).unwrap_or_else(|| "is out of date".to_owned());
        Some(format!("{} {difference}", pod.name()))
    }

    fn resource_difference(&self, pod: &Pod) -> Option<String> {
        containers(pod, &self.desired[pod.name()]).find_map(|(live, wanted)| {
            resources::difference(&live.resources, &wanted.resources, self.variant.omitted_request)
        })
    }

    fn in_update_order(&self) -> Vec<&Pod> {
        let priority = |pod: &Pod| {
            let role =
                self.set.spec.roles.iter().find(|role| pod.label(ROLE_LABEL) == Some(&role.name));
            role.map_or(0, |role| role.update_priority)
        };
        let mut pods: Vec<&Pod> = self.pods.values().map(AsRef::as_ref).collect();
        pods.sort_by_key(|pod| (priority(pod), Reverse(naming::rank(pod.name()))));
        pods
    }

    fn changed_configs(&self, pod: &Pod) -> Vec<&InstanceConfig> {
        let loaded = desired::loaded_configs(pod);
        let hashed = self.set.spec.configs.iter().filter(|config| !config.config_hash.is_empty());
        hashed.filter(|config| loaded.get(&config.name) != Some(&config.config_hash)).collect()
    }

    fn policy(&self, pod: &Pod) -> Policy {
        let desired = &self.desired[pod.name()];
        if self.changed_configs(pod).iter().any(|config| config.restart)
            || pod.label(REVISION_LABEL) != desired.label(REVISION_LABEL)
        {
            return Policy::Recreate;
        }
        let policy = match self.resource_difference(pod).is_some() {
            true if self.resizes_in_place => Policy::Resize,
            true => Policy::Recreate,
            false if metadata_patch(pod, desired).is_some() || spec_differs(pod, desired) => {
                Policy::Amend
            }
            false => return Policy::UpToDate,
        };
        match self.set.spec.pod_update_policy {
            PodUpdatePolicy::PreferInPlace => policy,
            PodUpdatePolicy::ReCreate => Policy::Recreate,
        }
    }

    /// `None` if the merge leaves the pod as it is.
    fn write_in_place<'a>(&self, pod: &'a Pod, policy: Policy) -> Option<Write<'a>> {
        let desired = &self.desired[pod.name()];
        let mut merged = amended(pod, desired);
        if policy == Policy::Resize {
            for live in &mut merged.spec.containers {
                if let Some(wanted) = container(desired, &live.name) {
                    resources::merge(
                        &mut live.resources,
                        &wanted.resources,
                        self.variant.omitted_request,
                    );
                }
            }
            return (merged != *pod).then_some(Write::ResizePod(merged));
        }
        if self.variant.metadata_write == MetadataWrite::Patch && !spec_differs(pod, desired) {
            return metadata_patch(pod, desired).map(|patch| Write::PatchPod(pod, patch));
        }
        Some(Write::UpdatePod(merged))
    }
}

fn container<'a>(pod: &'a Pod, name: &str) -> Option<&'a Container> {
    pod.spec.containers.iter().find(|container| container.name == name)
}

/// Each live container, with the desired one of the same name.
fn containers<'a>(
    pod: &'a Pod,
    desired: &'a Pod,
) -> impl Iterator<Item = (&'a Container, &'a Container)> {
    pod.spec.containers.iter().filter_map(|live| Some((live, container(desired, &live.name)?)))
}

fn missing_tolerations<'a>(pod: &'a Pod, desired: &'a Pod) -> impl Iterator<Item = &'a Value> {
    desired.spec.tolerations.iter().filter(|wanted| !pod.spec.tolerations.contains(wanted))
}

fn spec_differs(pod: &Pod, desired: &Pod) -> bool {
    containers(pod, desired).any(|(live, wanted)| live.image != wanted.image)
        || missing_tolerations(pod, desired).next().is_some()
}

/// The desired labels and annotations that the pod lacks, if there are any.
fn metadata_patch(pod: &Pod, desired: &Pod) -> Option<Value> {
    let lacking = |live: &Option<Strings>, wanted: &Option<Strings>| -> Strings {
        let has = |key, value| live.as_ref().is_some_and(|live| live.get(key) == Some(value));
        let entries = wanted.iter().flatten().filter(|(key, value)| !has(*key, *value));
        entries.map(|(key, value)| (key.clone(), value.clone())).collect()
    };
    let labels = lacking(&pod.labels, &desired.labels);
    let annotations = lacking(&pod.annotations, &desired.annotations);
    let changes = TemplateMetadata { labels, annotations };
    (changes != TemplateMetadata::default()).then(|| json!({"metadata": changes}))
}

/// The live pod, with the desired labels, annotations, images and tolerations laid over it.
fn amended(pod: &Pod, desired: &Pod) -> Pod {
    let mut merged = pod.clone();
    for (key, value) in desired.labels.iter().flatten() {
        merged.metadata.set_label(key, value);
    }
    for (key, value) in desired.annotations.iter().flatten() {
        merged.metadata.annotate(key, value);
    }
    for live in &mut merged.spec.containers {
        if let Some(wanted) = container(desired, &live.name) {
            live.image.clone_from(&wanted.image);
        }
    }
    merged.spec.tolerations.extend(missing_tolerations(pod, desired).cloned());
    merged
}

/// Stands in for the agent in the pod, which would run the command: `sleep N` takes N seconds, and
/// any other succeeds at once.
async fn reload(pod: &Pod, config: &InstanceConfig, cx: &Context) {
    let Some(action) = &config.reconfigure else { return };
    if let [program, seconds] = action.exec.command.as_slice()
        && program == "sleep"
        && let Ok(seconds) = seconds.parse::<u32>()
    {
        tokio::time::sleep(Duration::from_secs(seconds.into())).await;
    }
    cx.api
        .note(
            pod,
            "Reloaded",
            format!("loaded config \"{}\" at {}", config.name, config.config_hash),
        )
        .await;
}
