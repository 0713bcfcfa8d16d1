//! One pass over one set: read, scale or update, report.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::api::{Patch, PatchParams};
use kube::core::{Selector, SelectorExt};
use kube::runtime::controller::Action;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::budget::{Budget, Limits};
use super::pod::{self, Member};
use super::resource::CloneSet;
use super::revisions::Revisions;
use super::{Context, Error, Result, unless_gone};
use crate::operators::common::is_controlled_by;

/// What a pass knows. It is all read before the pass writes to any pod.
pub struct Pass<'a> {
    pub context: &'a Context,
    pub api: Api<Pod>,
    pub set: &'a CloneSet,
    pub selector: Selector,
    pub revisions: Revisions,
    /// By name.
    pub pods: Vec<Member>,
    pub limits: Limits,
    pub budget: Budget,
}

/// The status condition that reports an error, and the error.
pub type Failure = (&'static str, Error);

pub async fn reconcile(set: Arc<CloneSet>, context: Arc<Context>) -> Result<Action> {
    // Whatever was made now, the garbage collector would have to take away again.
    if set.metadata.deletion_timestamp.is_some() {
        return Ok(Action::await_change());
    }
    let is_member =
        |pod: &Pod| is_controlled_by(&pod.metadata, &set.metadata) && pod::is_active(pod);
    let owned = context.pods.state_filter(is_member);
    if let Some(wait) = context.expectations.unmet(&set, &owned) {
        return Ok(wait);
    }
    let pass = Pass::read(&set, owned, &context).await?;
    let failure = pass.sync().await.err();
    let reported = pass.report(failure.as_ref()).await;
    failure.map_or(reported, |(_, error)| Err(error))?;
    pass.revisions.trim(&set, &pass.pods).await?;
    context.backoff.succeeded(&set.metadata);

    // No event tells when a ready pod has been so for long enough.
    let proving = Duration::from_secs(set.spec.min_ready_seconds.into());
    let is_proving = |member: &Member| pod::is_serving(&member.pod) && !member.available;
    let proven = (!proving.is_zero() && pass.pods.iter().any(is_proving)).then_some(proving);
    let again = proven.or(context.expectations.reminder(&set));
    Ok(again.map_or(Action::await_change(), Action::requeue))
}

pub fn retry(set: Arc<CloneSet>, error: &Error, context: Arc<Context>) -> Action {
    if error.is_stale_view() {
        return Action::await_change();
    }
    tracing::warn!(%error, "reconcile failed");
    context.backoff.failed(&set.metadata)
}

impl<'a> Pass<'a> {
    async fn read(
        set: &'a CloneSet,
        mut owned: Vec<Arc<Pod>>,
        context: &'a Context,
    ) -> Result<Pass<'a>> {
        let api = Api::namespaced(context.client.clone(), &set.namespace().unwrap_or_default());
        let selector = selector(set)?;
        owned.sort_by(|a, b| a.metadata.name.cmp(&b.metadata.name));
        let strays: Vec<_> = owned.extract_if(.., |pod| !selector.matches(pod.labels())).collect();
        for stray in strays {
            release(&api, set, &stray).await?;
        }
        let revisions = Revisions::resolve(set, &selector, &owned, context).await?;
        let member = |pod| Member::new(pod, &set.spec, revisions.update.name());
        let pods: Vec<_> = owned.into_iter().map(member).collect();
        let limits = Limits::of(&set.spec);
        let budget = Budget::of(&limits, &pods, context.variant);
        tracing::debug!(?limits, ?budget);
        Ok(Pass { context, api, set, selector, revisions, pods, limits, budget })
    }

    /// Scales, and updates unless that created or deleted a pod.
    async fn sync(&self) -> Result<(), Failure> {
        let scaled = self.scale().await;
        let updated = if scaled.changed { Ok(()) } else { self.update().await };
        scaled.error.map_or(Ok(()), |error| Err(("FailedScale", error)))?;
        updated.map_err(|error| ("FailedUpdate", error))
    }

    /// Sends a strategic merge patch, and holds later passes back until the cache shows it.
    pub async fn patch(&self, pod: &Pod, patch: Value) -> Result<()> {
        let patch = Patch::Strategic(patch);
        self.await_write(self.api.patch(&pod.name_any(), &PatchParams::default(), &patch).await)
    }

    /// As [`Pass::patch`], for status conditions. Refused if the pod has changed since it was read.
    pub async fn set_conditions(&self, pod: &Pod, conditions: &[Value]) -> Result<()> {
        let patch = Patch::Strategic(json!({
            "metadata": {"resourceVersion": pod.metadata.resource_version},
            "status": {"conditions": conditions},
        }));
        let name = pod.name_any();
        self.await_write(self.api.patch_status(&name, &PatchParams::default(), &patch).await)
    }

    fn await_write(&self, written: kube::Result<Pod>) -> Result<()> {
        self.context.expectations.expect_version(self.set, &written?);
        Ok(())
    }
}

/// Upstream's webhook refuses a selector that would have the set release each pod that it makes.
fn selector(set: &CloneSet) -> Result<Selector> {
    let labels = set.spec.template["metadata"]["labels"].clone();
    let labels = serde_json::from_value::<Option<_>>(labels)?.unwrap_or_default();
    Selector::try_from(set.spec.selector.clone())
        .ok()
        .filter(|selector| !selector.selects_all() && selector.matches(&labels))
        .ok_or(Error::Selector)
}

async fn release(api: &Api<Pod>, set: &CloneSet, pod: &Pod) -> Result<()> {
    let reference = json!({"$patch": "delete", "uid": set.metadata.uid});
    let patch = Patch::Strategic(json!({"metadata": {"ownerReferences": [reference]}}));
    unless_gone(api.patch(&pod.name_any(), &PatchParams::default(), &patch).await)?;
    Ok(())
}
