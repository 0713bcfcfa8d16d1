//! Keeps one Component for each component of a Cluster, and sums up their phases.

use std::sync::Arc;

use kube::runtime::controller::Action;

use super::Context;
use super::manager::{Controller, DONE, Meta, Result};
use super::types::*;
use crate::operators::common::is_controlled_by;

pub fn controller(cx: &Context) -> Controller {
    Controller::new(&cx.clusters, reconcile).owns(&cx.components)
}

async fn reconcile(cluster: Arc<Cluster>, cx: Arc<Context>) -> Result<Action> {
    if cluster.is_terminating() {
        return DONE;
    }
    let mut status =
        ClusterStatus { observed_generation: cluster.generation(), ..Default::default() };
    for wanted in &cluster.spec.component_specs {
        let name = workload_name(cluster.name(), &wanted.name);
        let existing = cx.components.get(cluster.namespace(), &name).ok();
        let labels = component_labels(cluster.name(), &wanted.name);
        let desired = cluster.child(&name, labels, component_spec(wanted, existing.as_deref()));
        let in_sync = cx.api.sync(&cluster, existing.as_deref(), desired).await?;
        let summary = existing.map(|component| ClusterComponentStatus {
            phase: component.status.phase,
            up_to_date: in_sync && component.status.observed_generation == component.generation(),
        });
        status.components.insert(wanted.name.clone(), summary.unwrap_or_default());
    }
    for component in cx.components.list(|component| is_controlled_by(component, &cluster)) {
        if cluster.spec.component(membership(&component).1).is_none() {
            cx.api.delete(&component).await?;
        }
    }
    let phases: Vec<_> =
        status.components.values().map(|component| component.phase.unwrap_or_default()).collect();
    status.phase = Some(overall(&phases));
    cx.api.set_status(&cluster, status).await?;
    DONE
}

/// Keeps what the template extension has filled in, where the Cluster says nothing.
fn component_spec(wanted: &ClusterComponent, existing: Option<&Component>) -> ComponentSpec {
    let mut settings = wanted.settings.clone();
    let configs = existing.iter().flat_map(|component| &component.spec.settings.configs);
    for filled in configs.filter(|config| config.config_map.is_some()) {
        let config = settings.config_mut(&filled.name);
        if config.config_hash.is_empty() {
            *config = ComponentConfig { config_map: config.config_map.take(), ..filled.clone() };
        }
        config.config_map = config.config_map.take().or_else(|| filled.config_map.clone());
    }
    ComponentSpec { comp_def: wanted.component_def.clone(), settings }
}

fn overall(phases: &[Phase]) -> Phase {
    use Phase::*;
    let all = |among: &[Phase]| phases.iter().all(|phase| among.contains(phase));
    match () {
        _ if all(&[Stopped]) => Stopped,
        _ if all(&[Running, Stopped]) => Running,
        _ if all(&[Creating]) => Creating,
        _ if all(&[Failed]) => Failed,
        _ if phases.contains(&Failed) => Abnormal,
        _ if phases.contains(&Stopping) => Stopping,
        _ => Updating,
    }
}
