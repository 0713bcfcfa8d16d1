//! Builds a Component's InstanceSet from its definition, and reports how it is doing.

use std::sync::Arc;

use kube::core::ObjectMeta;
use kube::runtime::controller::Action;
use serde_json::json;

use super::Context;
use super::manager::{Controller, DONE, Error, Key, Meta, Result};
use super::types::*;

pub fn controller(cx: &Context) -> Controller {
    Controller::new(&cx.components, reconcile)
        .owns(&cx.instance_sets)
        .owns(&cx.config_maps)
        .watches(&cx.component_definitions, |cx, _| cx.components.keys())
        .watches(&cx.config_maps, users_of_template)
}

pub fn definition_controller(cx: &Context) -> Controller {
    Controller::new(&cx.component_definitions, check_definition)
}

/// The workloads whose definitions render files from this ConfigMap.
pub fn users_of_template(cx: &Context, config_map: &ObjectMeta) -> Vec<Key> {
    let names_it = |config: &ConfigTemplate| {
        config.template == config_map.name() && config.namespace == config_map.namespace()
    };
    let mut components = cx.components.list(|_| true);
    components.retain(|component| {
        let definition = cx.component_definitions.get("", &component.spec.comp_def);
        definition.is_ok_and(|definition| definition.spec.configs.iter().any(names_it))
    });
    components.iter().map(|component| component.key()).collect()
}

async fn check_definition(
    definition: Arc<ComponentDefinition>,
    cx: Arc<Context>,
) -> Result<Action> {
    let verdict = match definition.spec.runtime.containers.is_empty() {
        true => Err("the runtime has no containers".to_owned()),
        false => Ok(()),
    };
    cx.api.set_status(&definition, DefinitionStatus::new(&definition, verdict)).await?;
    DONE
}

async fn reconcile(component: Arc<Component>, cx: Arc<Context>) -> Result<Action> {
    if component.is_terminating() {
        return DONE;
    }
    let status = match build_workload(&component, &cx).await {
        Ok(desired) => {
            let existing = cx.instance_sets.get(component.namespace(), component.name()).ok();
            let in_sync = cx.api.sync(&component, existing.as_deref(), desired).await?;
            status(&component, existing.as_deref().filter(|_| in_sync))
        }
        // Each thing that can be missing is watched.
        Err(missing @ (Error::NotFound { .. } | Error::NotYet(_))) => ComponentStatus {
            conditions: vec![Condition::new(
                "Progressing",
                false,
                "WaitingForDependency",
                missing.to_string(),
            )],
            ..component.status.clone()
        },
        Err(error) => return Err(error),
    };
    cx.api.set_status(&component, status).await?;
    DONE
}

async fn build_workload(component: &Component, cx: &Context) -> Result<InstanceSet> {
    let definition = cx.component_definitions.get("", &component.spec.comp_def)?;
    if !definition.status.is_available(&definition) {
        return Err(Error::NotYet(format!(
            "ComponentDefinition \"{}\" is not available",
            definition.name()
        )));
    }
    let settings = &component.spec.settings;
    let mut template = pod_template(component, &definition.spec);
    if cx.variant.zero_limits {
        template.spec.containers.iter_mut().for_each(add_zero_limits);
    }
    let mut configs = Vec::new();
    for config in &definition.spec.configs {
        let source = config_source(component, config, cx).await?;
        if !config.volume_name.is_empty() {
            template
                .spec
                .volumes
                .push(json!({"name": config.volume_name, "configMap": {"name": source}}));
        }
        configs.extend(settings.config(&config.name).map(|wanted| InstanceConfig {
            name: wanted.name.clone(),
            config_hash: wanted.config_hash.clone(),
            restart: wanted.restart,
            reconfigure: config.reconfigure.clone().filter(|_| wanted.reconfigure),
        }));
    }
    let spec = InstanceSetSpec {
        layout: settings.layout.clone(),
        template,
        volume_claim_templates: settings.volume_claim_templates.clone(),
        pod_update_policy: settings.pod_update_policy.unwrap_or_default(),
        pod_management_policy: definition.spec.pod_management_policy,
        max_unavailable: None,
        min_ready_seconds: definition.spec.min_ready_seconds,
        roles: definition.spec.roles.clone(),
        configs,
    };
    Ok(component.child(component.name(), inherited_labels(component), spec))
}

fn pod_template(component: &Component, definition: &ComponentDefinitionSpec) -> PodTemplate {
    let settings = &component.spec.settings;
    let mut spec = definition.runtime.clone();
    if settings.resources != Resources::default() {
        spec.containers[0].resources = settings.resources.clone();
    }
    let mut labels = settings.labels.clone();
    labels.extend(inherited_labels(component));
    PodTemplate {
        metadata: TemplateMetadata { labels, annotations: settings.annotations.clone() },
        spec,
    }
}

fn add_zero_limits(Container { resources, .. }: &mut Container) {
    for name in ["cpu", "memory"] {
        if !resources.requests.contains_key(name) {
            resources.limits.entry(name.to_owned()).or_default();
        }
    }
}

/// The ConfigMap to mount. It is made here, unless it is managed externally.
async fn config_source(
    component: &Component,
    config: &ConfigTemplate,
    cx: &Context,
) -> Result<String> {
    let supplied =
        component.spec.settings.config(&config.name).and_then(|config| config.config_map.as_ref());
    if let Some(config_map) = supplied {
        return Ok(config_map.name.clone());
    }
    if config.external_managed {
        return Err(Error::NotYet(format!("nothing has supplied config \"{}\"", config.name)));
    }
    let files = cx.config_maps.get(&config.namespace, &config.template)?.spec.clone();
    let name = config.rendered_name(component.name());
    let existing = cx.config_maps.get(component.namespace(), &name).ok();
    let desired = component.child(&name, inherited_labels(component), files);
    cx.api.sync(component, existing.as_deref(), desired).await?;
    Ok(name)
}

/// `workload` is `None` until the InstanceSet is seen to have the Component's spec.
fn status(component: &Component, workload: Option<&InstanceSet>) -> ComponentStatus {
    let layout = &component.spec.settings.layout;
    let seen = workload
        .filter(|set| set.status.observed_generation == set.generation())
        .map(|set| &set.status);
    let updated = seen.is_some_and(|seen| layout.stop || seen.updated_replicas == layout.replicas);
    let phase = match seen {
        Some(seen) if layout.stop && seen.replicas == 0 => Phase::Stopped,
        _ if layout.stop => Phase::Stopping,
        Some(seen) if updated && is_running(seen, layout.replicas) => Phase::Running,
        Some(seen) if seen.instance_status.iter().any(|instance| instance.failed) => Phase::Failed,
        _ => match component.status.phase {
            None | Some(Phase::Creating) => Phase::Creating,
            Some(Phase::Stopping | Phase::Stopped | Phase::Starting) => Phase::Starting,
            _ => Phase::Updating,
        },
    };
    let reason = if updated { "WorkloadUpdated" } else { "WorkloadNotUpdated" };
    ComponentStatus {
        observed_generation: component.generation(),
        phase: Some(phase),
        conditions: vec![Condition::new("Progressing", !updated, reason, String::new())],
    }
}

fn is_running(workload: &InstanceSetStatus, replicas: u32) -> bool {
    workload.replicas == replicas
        && workload.ready_replicas == replicas
        && !workload.instance_status.iter().any(|instance| instance.volume_expansion)
}
