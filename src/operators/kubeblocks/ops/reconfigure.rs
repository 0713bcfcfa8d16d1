//! Reconfiguring.

use std::sync::Arc;

use super::{Progress, Target};
use crate::operators::kubeblocks::manager::{Error, Meta, Result};
use crate::operators::kubeblocks::parameters::Schema;
use crate::operators::kubeblocks::types::*;
use crate::operators::kubeblocks::variant::MissingParameter;

pub async fn act(target: &Target<'_>, change: &Reconfigure) -> Result<()> {
    let parameter = component_parameter(target)?;
    let merged = merged(&parameter, change);
    if merged.spec != parameter.spec {
        target.pass.cx.api.update(&merged).await?;
    }
    Ok(())
}

pub async fn progress(target: &Target<'_>, change: &Reconfigure) -> Result<Progress> {
    let parameter = component_parameter(target)?;
    let has_change =
        |parameter: &ComponentParameter| merged(parameter, change).spec == parameter.spec;
    let unfinished = Progress::awaiting("waiting for the pods to load the parameters");
    if !has_change(&parameter) {
        // Most likely the cache is behind, and its phase is that of the previous change.
        let live = target.pass.cx.api.fetch(target.namespace(), &target.workload).await?;
        return match live.is_some_and(|live| !has_change(&live)) {
            true => Err(Error::Fatal("the parameters have since been set otherwise".to_owned())),
            false => Ok(unfinished),
        };
    }
    let status = &parameter.status;
    match status.phase.filter(|_| status.observed_generation == parameter.generation()) {
        Some(ParameterPhase::Finished) => Ok(Progress::default()),
        Some(ParameterPhase::MergeFailed | ParameterPhase::FailedAndPause) => {
            Err(Error::Fatal(status.message.clone()))
        }
        _ => Ok(unfinished),
    }
}

fn merged(parameter: &ComponentParameter, change: &Reconfigure) -> ComponentParameter {
    let mut merged = parameter.clone();
    let assignments = &mut merged.spec.desired.assignments;
    for Parameter { key, value } in change.parameters.clone() {
        match value {
            Some(value) => assignments.insert(key, value),
            None => assignments.remove(&key),
        };
    }
    merged
}

fn component_parameter(target: &Target) -> Result<Arc<ComponentParameter>> {
    let cx = target.pass.cx;
    let found = cx.component_parameters.get(target.namespace(), &target.workload);
    if found.is_err()
        && cx.variant.missing_parameter == MissingParameter::FailFast
        && let Ok(component) = cx.components.get(target.namespace(), &target.workload)
        && Schema::resolve(&component, cx).is_ok_and(|schema| schema.is_empty())
    {
        let message = format!(
            "component \"{}\" does not support parameters: no ParametersDefinition matches it",
            target.name
        );
        return Err(Error::Fatal(message));
    }
    found
}
