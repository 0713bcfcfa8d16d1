//! Renders a ComponentParameter into ConfigMaps, and reports how far they have been rolled out.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::runtime::controller::Action;
use serde_json::json;

use super::{CONFIG_LABEL, LAST_APPLIED, Schema, file, rollout, workload_of};
use crate::operators::common::fingerprint;
use crate::operators::kubeblocks::manager::{Controller, DONE, Error, Meta, Result};
use crate::operators::kubeblocks::types::*;
use crate::operators::kubeblocks::{Context, component, to_json};

/// The files of each config.
type Configs = BTreeMap<String, Files>;

pub fn controller(cx: &Context) -> Controller {
    Controller::new(&cx.component_parameters, reconcile)
        .owns(&cx.config_maps)
        .watches(&cx.components, workload_of)
        .watches(&cx.config_maps, component::users_of_template)
        .watches(&cx.parameters_definitions, |cx, _| cx.component_parameters.keys())
        .watches(&cx.component_definitions, |cx, _| cx.component_parameters.keys())
}

async fn reconcile(parameter: Arc<ComponentParameter>, cx: Arc<Context>) -> Result<Action> {
    let schema =
        Schema::resolve(&*cx.components.get(parameter.namespace(), parameter.name())?, &cx)?;
    if parameter.is_terminating() || schema.is_empty() {
        return DONE;
    }
    let mut templates = Configs::new();
    for config in schema.configs() {
        let template = cx.config_maps.get(&config.namespace, &config.template)?;
        templates.insert(config.name.clone(), template.spec.clone());
    }
    let mut status = ComponentParameterStatus {
        observed_generation: parameter.generation(),
        ..Default::default()
    };
    match merge(&templates, &parameter.spec.desired.assignments, &schema) {
        Ok(rendered) => {
            for config in schema.configs() {
                let (template, files) = (&templates[&config.name], &rendered[&config.name]);
                status
                    .configuration_status
                    .push(publish(&parameter, config, template, files, &cx).await?);
            }
            let finished = status
                .configuration_status
                .iter()
                .all(|config| config.phase == ParameterPhase::Finished);
            status.phase =
                Some(if finished { ParameterPhase::Finished } else { ParameterPhase::Running });
        }
        Err(error) => {
            status.phase = Some(ParameterPhase::MergeFailed);
            status.message = error.to_string();
        }
    }
    cx.api.set_status(&parameter, status).await?;
    DONE
}

/// Puts each assignment into the file that knows its key, or else into the first.
fn merge(templates: &Configs, assignments: &Strings, schema: &Schema) -> Result<Configs> {
    let mut rendered = templates.clone();
    for (key, value) in assignments {
        if key.contains(['\n', '=', ' ']) || value.contains('\n') {
            return Err(Error::Fatal(format!("parameter {key:?} does not fit on one line")));
        }
        let knows = |file: &&ParametersDefinitionSpec| {
            let text =
                templates.get(&file.template_name).and_then(|files| files.get(&file.file_name));
            file.dynamic_parameters.contains(key)
                || file.static_parameters.contains(key)
                || text.is_some_and(|text| file::mentions(text, key))
        };
        let home = schema.files().find(knows).or(schema.files().next()).and_then(|file| {
            let text = rendered.get_mut(&file.template_name)?.get_mut(&file.file_name)?;
            Some((text, &file.file_format_config))
        });
        let (text, format) = home.ok_or_else(|| {
            Error::Fatal(format!("no externally managed file takes parameter {key:?}"))
        })?;
        *text = file::assign(text, format, key, value);
    }
    Ok(rendered)
}

/// Writes one config's ConfigMap.
async fn publish(
    parameter: &ComponentParameter,
    config: &ConfigTemplate,
    template: &Files,
    files: &Files,
    cx: &Context,
) -> Result<ConfigStatus> {
    let name = config.rendered_name(parameter.name());
    let hash = fingerprint(json!(files));
    let status = |phase, reconcile_detail| {
        Ok(ConfigStatus { name: config.name.clone(), phase, reconcile_detail })
    };
    let Ok(existing) = cx.config_maps.get(parameter.namespace(), &name) else {
        let mut new = parameter.child(&name, inherited_labels(parameter), files.clone());
        new.metadata.set_label(CONFIG_LABEL, &config.name);
        new.metadata.set_label(CONFIG_HASH, &hash);
        // So an assignment takes the same way whether it came before the first rendering or after.
        new.metadata.annotate(LAST_APPLIED, &to_json(template));
        cx.api.confirm(parameter).await?;
        cx.api.create(&new).await?;
        return status(ParameterPhase::Init, Rollout::default());
    };
    cx.api.claim(parameter, &existing).await?;
    let mut updated = ConfigMap { spec: files.clone(), ..ConfigMap::clone(&existing) };
    updated.metadata.set_label(CONFIG_HASH, &hash);
    if updated != *existing {
        cx.api.update(&updated).await?;
    }
    match rollout(&updated) {
        Some(rollout) if rollout.is_finished() => status(ParameterPhase::Finished, rollout),
        rollout => status(ParameterPhase::Upgrading, rollout.unwrap_or_default()),
    }
}
