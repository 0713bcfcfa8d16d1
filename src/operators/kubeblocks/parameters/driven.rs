//! Gives a Component a ComponentParameter for as long as a ParametersDefinition matches it.

use std::sync::Arc;

use kube::runtime::controller::Action;

use super::Schema;
use crate::operators::kubeblocks::Context;
use crate::operators::kubeblocks::manager::{Controller, DONE, Error, Meta, Result};
use crate::operators::kubeblocks::types::*;

pub fn controller(cx: &Context) -> Controller {
    Controller::new(&cx.components, reconcile)
        .owns(&cx.component_parameters)
        .watches(&cx.parameters_definitions, |cx, _| cx.components.keys())
        .watches(&cx.component_definitions, |cx, _| cx.components.keys())
}

async fn reconcile(component: Arc<Component>, cx: Arc<Context>) -> Result<Action> {
    if component.is_terminating() {
        return DONE;
    }
    let supported = match Schema::resolve(&component, &cx) {
        // The watch says when it is available. Failing until then would leave the next error a
        // backoff that outlasts a request's deadline.
        Err(Error::NotYet(_)) => return DONE,
        schema => !schema?.is_empty(),
    };
    match cx.component_parameters.get(component.namespace(), component.name()) {
        Ok(existing) if supported => cx.api.claim(&component, &existing).await?,
        Ok(existing) => cx.api.delete(&existing).await?,
        Err(_) if supported => {
            let (cluster, name) = membership(&component);
            let spec = ComponentParameterSpec {
                cluster_name: cluster.to_owned(),
                component_name: name.to_owned(),
                desired: DesiredParameters::default(),
            };
            cx.api.confirm(&component).await?;
            cx.api
                .create(&component.child(component.name(), inherited_labels(&component), spec))
                .await?;
        }
        Err(_) => {}
    }
    DONE
}
