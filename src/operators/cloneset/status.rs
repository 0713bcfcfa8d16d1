//! What a pass writes back to its set.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use serde_json::json;

use super::Result;
use super::pod::{count, is_serving};
use super::reconcile::{Failure, Pass};
use super::resource::{CloneSet, Status};

impl Pass<'_> {
    /// Writes the status, and drops the names of dead pods from `podsToDelete`.
    pub async fn report(&self, failure: Option<&Failure>) -> Result<()> {
        let (name, namespace) = (self.set.name_any(), self.set.namespace().unwrap_or_default());
        let api = Api::<CloneSet>::namespaced(self.context.client.clone(), &namespace);
        let params = PatchParams::default();
        // Both writes name the version that they follow from, so a stale view undoes nothing.
        let mut version = self.set.resource_version();

        let status = self.status();
        if self.set.status.as_ref() != Some(&status) {
            let mut patch = json!({"metadata": {"resourceVersion": version}, "status": status});
            let failure = failure.filter(|(_, error)| !error.is_stale_view());
            patch["status"]["conditions"] = json!(failure.map(|(condition, error)| [json!({
                "type": condition,
                "status": "True",
                "message": error.to_string(),
                "lastTransitionTime": Time(Timestamp::now()),
            })]));
            version =
                api.patch_status(&name, &params, &Patch::Merge(patch)).await?.resource_version();
        }

        let named = &self.set.spec.scale_strategy.pods_to_delete;
        let is_alive =
            |name: &&String| self.pods.iter().any(|member| member.pod.name_any() == **name);
        let alive: Vec<_> = named.iter().filter(is_alive).collect();
        if alive.len() < named.len() {
            let patch = json!({
                "metadata": {"resourceVersion": version},
                "spec": {"scaleStrategy": {"podsToDelete": alive}},
            });
            api.patch(&name, &params, &Patch::Merge(patch)).await?;
        }
        Ok(())
    }

    fn status(&self) -> Status {
        let Pass { pods, revisions, limits, .. } = self;
        let (replicas, updated_replicas) = (pods.len() as i64, count(pods, |member| member.new));
        let is_rolled_out = replicas == limits.replicas && updated_replicas == replicas;
        let current = if is_rolled_out { &revisions.update } else { &revisions.current };
        Status {
            observed_generation: self.set.metadata.generation.unwrap_or(0),
            replicas,
            ready_replicas: count(pods, |member| is_serving(&member.pod)),
            available_replicas: count(pods, |member| member.available),
            updated_replicas,
            updated_ready_replicas: count(pods, |member| member.new && is_serving(&member.pod)),
            updated_available_replicas: count(pods, |member| member.new && member.available),
            expected_updated_replicas: limits.replicas - limits.partition,
            update_revision: revisions.update.name().into(),
            current_revision: current.name().into(),
            collision_count: revisions.collisions,
            label_selector: self.selector.to_string(),
        }
    }
}
