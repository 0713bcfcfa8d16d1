//! The queue of requests in a Cluster's annotation.

use kube::core::ObjectMeta;
use serde_json::json;

use super::{Pass, ended};
use crate::operators::kubeblocks::manager::{Error, Meta, Result};
use crate::operators::kubeblocks::to_json;
use crate::operators::kubeblocks::types::*;

const ANNOTATION: &str = "kubeblocks.io/ops-request";
const CAPACITY: usize = 20;

pub fn read(cluster: &ObjectMeta) -> Vec<QueueEntry> {
    cluster
        .annotation(ANNOTATION)
        .and_then(|queue| serde_json::from_str(queue).ok())
        .unwrap_or_default()
}

impl Pass<'_> {
    /// Moves the request up, and returns whether the cached Cluster shows it as running. That
    /// version of the Cluster then has all that earlier requests did to it.
    pub(super) async fn take_turn(&self) -> Result<bool> {
        let spec = &self.request.spec;
        let mut queue = read(self.cluster);
        let place = self.place_in(&queue).unwrap_or(queue.len());
        let queue_by_self = spec.r#type == OpsType::VolumeExpansion;
        let jumps = self.is_forced() && !spec.enqueue_on_force;
        let is_ahead = |(index, other): (usize, &QueueEntry)| {
            other.queue_by_self == queue_by_self
                && (index < place || index > place && !other.in_queue)
        };
        let in_queue = !jumps && queue.iter().enumerate().any(is_ahead);
        match queue.get_mut(place) {
            Some(entry) if !entry.in_queue => return Ok(true),
            Some(_) if in_queue => return Ok(false),
            Some(entry) => entry.in_queue = false,
            None if place >= CAPACITY => {
                return Err(Error::Fatal(format!("the Cluster has {CAPACITY} requests already")));
            }
            None => {
                let name = self.request.name().to_owned();
                queue.push(QueueEntry { name, r#type: spec.r#type, in_queue, queue_by_self });
            }
        }
        self.write_queue(&queue).await.and(Ok(false))
    }

    /// A failure at the head takes every waiting request with it.
    pub(super) async fn leave_queue(&self) -> Result<()> {
        let mut queue = read(self.cluster);
        let Some(place) = self.place_in(&queue) else { return Ok(()) };
        queue.remove(place);
        if place == 0 && self.request.status.phase == Some(OpsPhase::Failed) {
            for entry in queue.extract_if(.., |entry| entry.in_queue).collect::<Vec<_>>() {
                self.cancel_waiting(&entry.name).await?;
            }
        }
        self.write_queue(&queue).await
    }

    async fn cancel_waiting(&self, name: &str) -> Result<()> {
        let waiting = self.cx.requests.get(self.request.namespace(), name).ok();
        let Some(waiting) = waiting.filter(|waiting| !waiting.status.has_ended()) else {
            return Ok(());
        };
        let message = format!("request \"{}\" failed ahead of it", self.request.name());
        let status =
            ended(waiting.status.clone(), OpsPhase::Cancelled, "EarlierRequestFailed", message);
        self.cx.api.set_status(&waiting, status).await
    }

    fn place_in(&self, queue: &[QueueEntry]) -> Option<usize> {
        queue.iter().position(|entry| entry.name == self.request.name())
    }

    async fn write_queue(&self, queue: &[QueueEntry]) -> Result<()> {
        let text = (!queue.is_empty()).then(|| to_json(&queue));
        self.cx
            .api
            .amend(self.cluster, json!({"metadata": {"annotations": {ANNOTATION: text}}}))
            .await
    }
}
