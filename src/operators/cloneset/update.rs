//! Moving pods through their lifecycle, and on to the update revision.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::pod::{self, Member};
use super::reconcile::Pass;
use super::resource::Policy;
use super::{Error, Result, in_place, order};

impl Pass<'_> {
    pub async fn update(&self) -> Result<()> {
        let mut advanced = false;
        for member in &self.pods {
            advanced |= self.refresh(&member.pod).await?;
        }
        if advanced || self.set.spec.is_paused() {
            return Ok(());
        }
        let rolling = self.set.spec.rolling_update().cloned().unwrap_or_default();
        let candidates = order::for_update(&self.pods, &rolling.priority_strategy);
        for member in self.budget.select(&self.limits, &self.pods, candidates, self.context.variant)
        {
            self.update_pod(member, rolling.pod_update_policy).await?;
        }
        Ok(())
    }

    /// Lets a pod into service when it is fit for it. Tells whether its lifecycle state changed.
    async fn refresh(&self, pod: &Pod) -> Result<bool> {
        let is_finished = in_place::is_finished(pod);
        if is_finished && !pod::is_true(pod, pod::IN_PLACE_READY) {
            self.set_conditions(pod, &[condition(pod::IN_PLACE_READY, "True", None)]).await?;
        }
        let advances = match pod::label(pod, pod::LIFECYCLE) {
            Some(pod::PREPARING_NORMAL) => pod::node(pod).is_some(),
            Some(pod::UPDATING) => is_finished,
            _ => false,
        };
        if advances {
            self.set_label(pod, pod::LIFECYCLE, pod::NORMAL).await?;
        }
        Ok(advances)
    }

    async fn update_pod(&self, Member { pod, marked, .. }: &Member, policy: Policy) -> Result<()> {
        let from = self.revisions.of(pod).filter(|_| policy != Policy::ReCreate);
        match from.and_then(|from| in_place::patch(pod, from, &self.revisions.update)) {
            Some(patch) => {
                let closed = |name| condition(name, "False", Some("StartInPlaceUpdate"));
                self.set_conditions(pod, &[pod::IN_PLACE_READY, "Ready"].map(closed)).await?;
                self.patch(pod, patch).await
            }
            None if policy == Policy::InPlaceOnly => Err(Error::NotInPlace(pod.name_any())),
            None if *marked => Ok(()),
            // One later pass deletes it, and another replaces it.
            None => self.set_label(pod, pod::SPECIFIED_DELETE, "true").await,
        }
    }

    async fn set_label(&self, pod: &Pod, key: &str, value: &str) -> Result<()> {
        self.patch(pod, json!({"metadata": {"labels": {key: value}}})).await
    }
}

fn condition(name: &str, status: &str, reason: Option<&str>) -> Value {
    let now = Time(Timestamp::now());
    json!({"type": name, "status": status, "reason": reason, "lastTransitionTime": now})
}
