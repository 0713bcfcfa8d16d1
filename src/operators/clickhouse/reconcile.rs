//! One reconcile for each generation of an installation, and the status that records it.

use std::sync::Arc;

use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::normalize::Normalized;
use super::resource::{ClickHouseInstallation, Phase, Status};
use super::rollout::Rollout;
use super::{Context, Error, Result};
use crate::operators::common::refused_with;

pub async fn reconcile(chi: Arc<ClickHouseInstallation>, context: Arc<Context>) -> Result<Action> {
    let api = Api::namespaced(context.client.clone(), &chi.namespace().unwrap_or_default());
    let normalized = Normalized::new(&chi, context.fixes);
    let status = |status, error| Status {
        status,
        observed_generation: chi.metadata.generation,
        hosts: normalized.hosts.len(),
        error,
    };
    // The write fails on a stale view, which might otherwise start a finished generation again.
    let begin = |phase| {
        let version = &chi.metadata.resource_version;
        let unchanged =
            json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version});
        write_status(&api, &chi, unchanged, status(phase, None))
    };
    if chi.metadata.deletion_timestamp.is_some() {
        begin(Phase::Terminating).await?;
    } else if !is_finished(&chi) {
        begin(Phase::InProgress).await?;
        let end = match Rollout::run(&chi, &normalized, &context).await {
            Ok(()) => status(Phase::Completed, None),
            Err(error @ (Error::Template(_) | Error::UpdateTimedOut(_))) => {
                status(Phase::Aborted, Some(error.to_string()))
            }
            Err(error) => return Err(error),
        };
        let same = json!({"op": "test", "path": "/metadata/uid", "value": chi.metadata.uid});
        write_status(&api, &chi, same, end).await?;
    }
    context.backoff.succeeded(&chi.metadata);
    Ok(Action::await_change())
}

pub fn retry(chi: Arc<ClickHouseInstallation>, error: &Error, context: Arc<Context>) -> Action {
    if matches!(error, Error::Superseded) {
        return Action::await_change();
    }
    tracing::warn!(%error, "reconcile failed");
    context.backoff.failed(&chi.metadata)
}

/// Neither a completed nor an aborted generation is looked at again.
fn is_finished(chi: &ClickHouseInstallation) -> bool {
    chi.status.as_ref().is_some_and(|status| {
        status.observed_generation == chi.metadata.generation && status.status != Phase::InProgress
    })
}

/// `guard` is a JSON patch operation that makes the write conditional.
async fn write_status(
    api: &Api<ClickHouseInstallation>,
    chi: &ClickHouseInstallation,
    guard: Value,
    status: Status,
) -> Result<()> {
    let operations = json!([guard, {"op": "add", "path": "/status", "value": status}]);
    let patch = Patch::<Value>::Json(serde_json::from_value(operations)?);
    match api.patch_status(&chi.name_any(), &PatchParams::default(), &patch).await {
        Err(error) if refused_with(&error, 409) || refused_with(&error, 404) => {
            Err(Error::Superseded)
        }
        written => Ok(written.map(drop)?),
    }
}
