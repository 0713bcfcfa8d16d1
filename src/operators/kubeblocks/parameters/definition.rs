//! Checks a ParametersDefinition, and marks it as available.

use std::sync::Arc;

use kube::runtime::controller::Action;

use crate::operators::kubeblocks::Context;
use crate::operators::kubeblocks::manager::{Controller, DONE, Meta, Result};
use crate::operators::kubeblocks::types::*;

pub fn controller(cx: &Context) -> Controller {
    Controller::new(&cx.parameters_definitions, reconcile)
        .watches(&cx.component_definitions, |cx, _| cx.parameters_definitions.keys())
}

async fn reconcile(definition: Arc<ParametersDefinition>, cx: Arc<Context>) -> Result<Action> {
    let status = DefinitionStatus::new(&definition, check(&definition.spec, &cx));
    cx.api.set_status(&definition, status).await?;
    DONE
}

fn check(spec: &ParametersDefinitionSpec, cx: &Context) -> Result<(), String> {
    for component in
        cx.component_definitions.list(|component| super::covers(spec, component.name()))
    {
        if component.spec.configs.iter().all(|config| config.name != spec.template_name) {
            let (name, config) = (component.name(), &spec.template_name);
            return Err(format!("ComponentDefinition \"{name}\" has no config \"{config}\""));
        }
    }
    Ok(())
}
