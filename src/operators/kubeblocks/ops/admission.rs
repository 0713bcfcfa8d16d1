//! What a pending request has to pass before it may act.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::runtime::controller::Action;

use super::{Pass, ended};
use crate::operators::kubeblocks::manager::{DONE, Error, Meta, Result};
use crate::operators::kubeblocks::types::*;

impl Pass<'_> {
    pub(super) async fn admit(&self) -> Result<Action> {
        if self.request.spec.cancel {
            return self.end(OpsPhase::Cancelled, "Cancelled", String::new()).await;
        }
        match self.try_admit().await {
            Err(Error::Fatal(message)) => {
                let live = self
                    .cx
                    .api
                    .fetch::<ClusterSpec>(self.cluster.namespace(), self.cluster.name())
                    .await?;
                if live.is_none_or(|live| live.resource_version != self.cluster.resource_version) {
                    return Err(Error::NotYet("the cached Cluster is out of date".to_owned()));
                }
                self.save(ended(self.status(), OpsPhase::Failed, "ValidateFailed", message)).await
            }
            outcome => outcome,
        }
    }

    async fn try_admit(&self) -> Result<Action> {
        let targets = self.targets()?;
        if !self.take_turn().await? {
            return DONE;
        }
        if !self.passes_gate()? {
            return Ok(Action::requeue(Duration::from_secs(1)));
        }
        let mut status = self.status();
        for target in targets {
            let Some(last) = target.snapshot() else { return DONE };
            status.last_configuration.components.insert(target.name.to_owned(), last);
        }
        status.phase = Some(OpsPhase::Creating);
        status.start_timestamp = Some(Time(Timestamp::now()));
        self.save(status).await
    }

    pub(super) fn is_forced(&self) -> bool {
        self.request.spec.force && self.request.spec.r#type != OpsType::Start
    }

    /// Whether the Cluster's phase suits the request. It is fatal once the deadline has passed.
    fn passes_gate(&self) -> Result<bool> {
        use Phase::*;
        let spec = &self.request.spec;
        let accepted: &[Phase] = match spec.r#type {
            OpsType::VolumeExpansion => return Ok(true),
            OpsType::HorizontalScaling | OpsType::VerticalScaling | OpsType::Restart => {
                &[Running, Abnormal, Failed]
            }
            OpsType::Stop | OpsType::Reconfiguring => &[Running, Abnormal, Failed, Updating],
            OpsType::Start => &[Running, Abnormal, Failed, Updating, Stopping, Stopped],
            OpsType::RebuildInstance => &[Abnormal, Failed, Updating],
        };
        let phase = self.cluster.status.phase.unwrap_or_default();
        if self.is_forced() || accepted.contains(&phase) {
            return Ok(true);
        }
        let age = self.request.creation_timestamp.as_ref().map(elapsed).unwrap_or_default();
        if age.as_secs() < spec.pre_condition_deadline_seconds.into() {
            return Ok(false);
        }
        Err(Error::Fatal(format!(
            "{:?} is not allowed while the Cluster is {phase:?}",
            spec.r#type
        )))
    }
}
