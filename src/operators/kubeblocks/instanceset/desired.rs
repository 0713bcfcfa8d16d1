//! The pods and claims that a spec asks for.

use serde_json::json;

use super::SET_LABEL;
use super::resources::RESIZABLE;
use crate::operators::common::fingerprint;
use crate::operators::kubeblocks::manager::Meta;
use crate::operators::kubeblocks::to_json;
use crate::operators::kubeblocks::types::*;

pub fn pod(set: &InstanceSet, name: &str, template: &str) -> Pod {
    let PodTemplate { metadata, mut spec } = set.spec.template.clone();
    if let Some(resources) = set.spec.layout.own_resources(template)
        && let Some(main) = spec.containers.first_mut()
    {
        main.resources.requests.extend(resources.requests.clone());
        main.resources.limits.extend(resources.limits.clone());
    }
    let revision = revision(&spec, metadata.annotations.get(RESTART_ANNOTATION));
    for claim in &set.spec.volume_claim_templates {
        let source = json!({"claimName": claim.claim_name(name)});
        spec.volumes.push(json!({"name": claim.name, "persistentVolumeClaim": source}));
    }

    let mut pod = set.child(name, metadata.labels, spec);
    pod.metadata.annotations = Some(metadata.annotations).filter(|all| !all.is_empty());
    pod.metadata.set_label(SET_LABEL, set.name());
    pod.metadata.set_label(POD_NAME_LABEL, name);
    pod.metadata.set_label(TEMPLATE_LABEL, template);
    pod.metadata.set_label(REVISION_LABEL, &revision);
    let hashed = set.spec.configs.iter().filter(|config| !config.config_hash.is_empty());
    let hashes: Strings =
        hashed.map(|config| (config.name.clone(), config.config_hash.clone())).collect();
    if !hashes.is_empty() {
        pod.metadata.annotate(CONFIG_HASH, &to_json(&hashes));
    }
    pod
}

pub fn claim(set: &InstanceSet, pod: &str, template: &ClaimTemplate) -> PersistentVolumeClaim {
    let labels = set.labels.clone().unwrap_or_default();
    let mut claim = set.child(&template.claim_name(pod), labels, template.spec.clone());
    claim.metadata.set_label(SET_LABEL, set.name());
    claim.metadata.set_label(POD_NAME_LABEL, pod);
    claim.metadata.set_label(CLAIM_TEMPLATE_LABEL, &template.name);
    claim
}

/// The hash of each config that a pod has loaded.
pub fn loaded_configs(pod: &Pod) -> Strings {
    pod.annotation(CONFIG_HASH)
        .and_then(|hashes| serde_json::from_str(hashes).ok())
        .unwrap_or_default()
}

/// Covers only what cannot change in a running pod.
fn revision(spec: &PodSpec, restarted_at: Option<&String>) -> String {
    let mut fixed = PodSpec { tolerations: Vec::new(), ..spec.clone() };
    for Container { image, resources, .. } in &mut fixed.containers {
        image.clear();
        for amounts in [&mut resources.requests, &mut resources.limits] {
            amounts.retain(|name, _| !RESIZABLE.contains(&name.as_str()));
        }
    }
    fingerprint(json!([fixed, restarted_at]))
}
