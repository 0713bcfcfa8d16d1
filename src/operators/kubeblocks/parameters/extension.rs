//! Points a Component's externally managed configs at the ConfigMaps rendered for them.

use std::sync::Arc;

use kube::runtime::controller::Action;

use super::{CONFIG_LABEL, workload_of};
use crate::operators::common::is_controlled_by;
use crate::operators::kubeblocks::Context;
use crate::operators::kubeblocks::manager::{Controller, DONE, Meta, Result};
use crate::operators::kubeblocks::types::*;

pub fn controller(cx: &Context) -> Controller {
    Controller::new(&cx.components, reconcile)
        .watches(&cx.component_parameters, workload_of)
        .watches(&cx.config_maps, workload_of)
}

async fn reconcile(component: Arc<Component>, cx: Arc<Context>) -> Result<Action> {
    let parameter = cx.component_parameters.get(component.namespace(), component.name());
    let Some(parameter) =
        parameter.ok().filter(|parameter| is_controlled_by(parameter, &component))
    else {
        return DONE;
    };
    let mut extended = Component::clone(&component);
    for rendered in cx.config_maps.list(|config_map| is_controlled_by(config_map, &parameter)) {
        let Some((name, hash)) = rendered.label(CONFIG_LABEL).zip(rendered.label(CONFIG_HASH))
        else {
            continue;
        };
        let config = extended.spec.settings.config_mut(name);
        config.config_map.get_or_insert_with(|| Named { name: rendered.name().to_owned() });
        // Every later hash comes by way of the Cluster.
        if config.config_hash.is_empty() {
            config.config_hash = hash.to_owned();
        }
    }
    if extended.spec != component.spec {
        cx.api.update(&extended).await?;
    }
    DONE
}
