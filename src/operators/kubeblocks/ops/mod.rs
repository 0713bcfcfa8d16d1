//! Takes an OpsRequest through its phases: it waits for its turn, acts, and follows the result.

mod admission;
mod horizontal;
mod progress;
mod queue;
mod rebuild;
mod reconfigure;
mod target;
mod vertical;
mod volume;

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::core::ObjectMeta;
use kube::runtime::controller::Action;
use serde_json::json;

use super::Context;
use super::manager::{Controller, DONE, Error, Key, Meta, Result};
use super::types::*;
use super::variant::MissingParameter;
use progress::Progress;
use target::{Change, Target};

const FINALIZER: &str = "opsrequest.kubeblocks.io/finalizer";
const TYPE_LABEL: &str = "operations.kubeblocks.io/ops-type";

/// Neither pods nor ParametersDefinitions wake it.
pub fn controller(cx: &Context) -> Controller {
    Controller::new(&cx.requests, reconcile)
        .watches(&cx.clusters, |_, cluster| queued(cluster, |_| true))
        .watches(&cx.instance_sets, |cx, set| queued_for_owner(cx, set, |_| true))
        .watches(&cx.component_parameters, |cx, parameter| {
            queued_for_owner(cx, parameter, |_| true)
        })
        .watches(&cx.claims, |cx, claim| {
            queued_for_owner(cx, claim, |kind| kind == OpsType::VolumeExpansion)
        })
}

fn queued(cluster: &ObjectMeta, wanted: fn(OpsType) -> bool) -> Vec<Key> {
    let entries = queue::read(cluster).into_iter().filter(|entry| wanted(entry.r#type));
    entries.map(|entry| cluster.sibling(&entry.name)).collect()
}

fn queued_for_owner(cx: &Context, child: &ObjectMeta, wanted: fn(OpsType) -> bool) -> Vec<Key> {
    let cluster = cx.clusters.get(child.namespace(), membership(child).0);
    cluster.map(|cluster| queued(&cluster, wanted)).unwrap_or_default()
}

/// One pass over a request whose Cluster exists.
#[derive(Clone, Copy)]
struct Pass<'a> {
    cx: &'a Context,
    request: &'a OpsRequest,
    cluster: &'a Cluster,
}

async fn reconcile(request: Arc<OpsRequest>, cx: Arc<Context>) -> Result<Action> {
    let cluster = find_cluster(&request, &cx).await?;
    let pass = cluster.as_deref().map(|cluster| Pass { cx: &cx, request: &request, cluster });
    let is_under_way = pass.is_some() && request.status.phase == Some(OpsPhase::Running);
    if request.is_terminating() && !is_under_way {
        if let Some(pass) = pass {
            pass.leave_queue().await?;
        }
        return release(&request, &cx).await;
    }
    let Some(pass) = pass else {
        if !request.status.has_ended() {
            let message = format!("Cluster \"{}\" not found", request.spec.cluster_name);
            cx.api
                .set_status(
                    &request,
                    ended(request.status.clone(), OpsPhase::Failed, "ClusterNotFound", message),
                )
                .await?;
        }
        return DONE;
    };
    match request.status.phase {
        None => pass.adopt().await,
        Some(OpsPhase::Pending) => pass.admit().await,
        Some(OpsPhase::Creating) => pass.conclude(pass.act().await, "DoActionFailed").await,
        Some(OpsPhase::Running | OpsPhase::Cancelling) => {
            pass.conclude(pass.follow().await, "ReconcileStatusFailed").await
        }
        Some(_) => pass.leave_queue().await.and(DONE),
    }
}

/// The request's Cluster, unless that is gone or going.
async fn find_cluster(request: &OpsRequest, cx: &Context) -> Result<Option<Arc<Cluster>>> {
    let (namespace, name) = (request.namespace(), &request.spec.cluster_name);
    let owner = request.owner_references.iter().flatten().find(|owner| owner.kind == "Cluster");
    let is_it = |cluster: &Arc<Cluster>| {
        !cluster.is_terminating() && owner.is_none_or(|owner| owner.uid == cluster.uid())
    };
    // Neither failing for want of a Cluster nor dropping the finalizer can be taken back.
    match cx.clusters.get(namespace, name).ok().filter(is_it) {
        Some(cluster) if !request.is_terminating() => Ok(Some(cluster)),
        _ => Ok(cx.api.fetch(namespace, name).await?.map(Arc::new).filter(is_it)),
    }
}

async fn release(request: &OpsRequest, cx: &Context) -> Result<Action> {
    let all = request.finalizers.as_deref().unwrap_or_default();
    let others: Vec<_> = all.iter().filter(|finalizer| *finalizer != FINALIZER).collect();
    if others.len() < all.len() {
        cx.api.amend(request, json!({"metadata": {"finalizers": others}})).await?;
    }
    DONE
}

fn ended(
    status: OpsRequestStatus,
    phase: OpsPhase,
    reason: &str,
    message: String,
) -> OpsRequestStatus {
    // A request that has failed says `Failed=False`.
    let holds = phase != OpsPhase::Failed;
    OpsRequestStatus {
        phase: Some(phase),
        completion_timestamp: Some(Time(Timestamp::now())),
        conditions: vec![Condition::new(&format!("{phase:?}"), holds, reason, message.clone())],
        message,
        ..status
    }
}

impl Pass<'_> {
    fn status(&self) -> OpsRequestStatus {
        self.request.status.clone()
    }

    async fn save(&self, status: OpsRequestStatus) -> Result<Action> {
        self.cx.api.set_status(self.request, status).await.and(DONE)
    }

    async fn end(&self, phase: OpsPhase, reason: &str, message: String) -> Result<Action> {
        self.save(ended(self.status(), phase, reason, message)).await
    }

    /// Ties a new request to its Cluster, and then makes it pending.
    async fn adopt(&self) -> Result<Action> {
        let mut finalizers = self.request.finalizers.clone().unwrap_or_default();
        if finalizers.iter().any(|finalizer| finalizer == FINALIZER) {
            let progress = "-/-".to_owned();
            return self
                .save(OpsRequestStatus {
                    phase: Some(OpsPhase::Pending),
                    progress,
                    ..self.status()
                })
                .await;
        }
        finalizers.push(FINALIZER.to_owned());
        let mut owners = self.request.owner_references.clone().unwrap_or_default();
        owners.retain(|owner| owner.uid != self.cluster.uid());
        owners.push(self.cluster.owner_reference());
        let labels =
            json!({CLUSTER_LABEL: self.cluster.name(), TYPE_LABEL: self.request.spec.r#type});
        let metadata =
            json!({"finalizers": finalizers, "labels": labels, "ownerReferences": owners});
        self.cx.api.amend(self.request, json!({"metadata": metadata})).await.and(DONE)
    }

    /// Deals with an error of the action or of the progress step.
    async fn conclude(&self, outcome: Result<Action>, reason: &str) -> Result<Action> {
        let waits = self.cx.variant.missing_parameter == MissingParameter::WaitUntilDeadline;
        match outcome {
            Ok(action) => Ok(action),
            Err(Error::Fatal(message)) => self.end(OpsPhase::Failed, reason, message).await,
            Err(missing @ Error::NotFound { .. }) if waits => self.await_dependency(&missing).await,
            Err(error) => match self.cx.api.report(self.request, reason, error).await {
                // Taken for an object that was deleted on purpose, so only an event retries it.
                error if error.is_not_found() => DONE,
                error => Err(error),
            },
        }
    }

    /// Absence says nothing of the future, so only a deadline ends the wait.
    async fn await_dependency(&self, missing: &Error) -> Result<Action> {
        let left = self.timeout_in().unwrap_or_else(|| self.time_left(300));
        if left.is_zero() {
            return self.end(OpsPhase::Aborted, "DependencyMissing", missing.to_string()).await;
        }
        let waiting = Condition::new("Waiting", true, "DependencyMissing", missing.to_string());
        self.save(OpsRequestStatus { conditions: vec![waiting], ..self.status() })
            .await
            .and(Ok(Action::requeue(left)))
    }

    /// May be repeated, so every action is a function of the saved configuration.
    async fn act(&self) -> Result<Action> {
        self.refuse_cancel().await;
        let mut edited = self.cluster.clone();
        for target in self.targets()? {
            let settings = target.settings_in(&mut edited);
            match target.change {
                Change::Scale(change) => settings.layout = horizontal::act(&target, change)?,
                Change::Start => settings.layout.stop = false,
                Change::Stop => settings.layout.stop = true,
                Change::Resize(change) => vertical::apply(change, settings)?,
                Change::Expand(change) => volume::apply(change, settings)?,
                Change::Rebuild(change) => rebuild::check(&target, change)?,
                Change::Restart => {
                    let time = self.started().strftime("%Y-%m-%dT%H:%M:%SZ");
                    settings.annotations.insert(RESTART_ANNOTATION.to_owned(), time.to_string());
                }
                Change::Reconfigure(change) => reconfigure::act(&target, change).await?,
            }
        }
        self.enter(OpsPhase::Running, &edited).await
    }

    async fn cancel(&self) -> Result<Action> {
        let mut edited = self.cluster.clone();
        for target in self.targets()? {
            let settings = target.settings_in(&mut edited);
            *settings = target.last_settings();
        }
        self.enter(OpsPhase::Cancelling, &edited).await
    }

    async fn refuse_cancel(&self) {
        if self.request.spec.cancel && !self.can_cancel() {
            let note = format!("a {:?} request cannot be cancelled", self.request.spec.r#type);
            self.cx.api.warn(self.request, "CancelNotSupported", note).await;
        }
    }

    fn can_cancel(&self) -> bool {
        matches!(self.request.spec.r#type, OpsType::HorizontalScaling | OpsType::VerticalScaling)
    }

    fn is_cancelling(&self) -> bool {
        self.request.status.phase == Some(OpsPhase::Cancelling)
    }

    /// Writes the Cluster, and then the phase that follows what was written.
    async fn enter(&self, phase: OpsPhase, edited: &Cluster) -> Result<Action> {
        let cluster_generation = match self.request.spec.r#type {
            // Its action is in the ComponentParameter, so no generation of the Cluster marks it.
            OpsType::Reconfiguring => 0,
            _ => self.write_cluster(edited).await?,
        };
        self.save(OpsRequestStatus {
            phase: Some(phase),
            cluster_generation,
            conditions: Vec::new(),
            ..self.status()
        })
        .await
    }

    /// Returns the generation that has the edit.
    async fn write_cluster(&self, edited: &Cluster) -> Result<i64> {
        match edited.spec == self.cluster.spec {
            true => Ok(self.cluster.generation()),
            false => self.cx.api.update(edited).await,
        }
    }

    async fn follow(&self) -> Result<Action> {
        if self.cluster.generation() < self.request.status.cluster_generation {
            return DONE;
        }
        if self.request.spec.cancel && self.can_cancel() && !self.is_cancelling() {
            return self.cancel().await;
        }
        self.refuse_cancel().await;
        let mut status = OpsRequestStatus { conditions: Vec::new(), ..self.status() };
        let mut total = Progress::default();
        for target in self.targets()? {
            let progress = target.progress().await?;
            if !progress.rows.is_empty() {
                let progress_details = progress.rows.clone();
                status
                    .components
                    .insert(target.name.to_owned(), ComponentProgress { progress_details });
            }
            total.add(progress);
        }
        if let Some(expected) = total.expected {
            status.progress = format!("{}/{expected}", total.completed());
        }
        self.decide(status, total).await
    }

    async fn decide(&self, status: OpsRequestStatus, progress: Progress) -> Result<Action> {
        let timeout = self.timeout_in();
        let (phase, reason, message) = match (progress.awaited.clone(), progress.failure()) {
            (Some(awaited), _) if timeout == Some(Duration::ZERO) => {
                (OpsPhase::Aborted, "Timeout", awaited)
            }
            (Some(message), _) => {
                self.save(OpsRequestStatus { message, ..status }).await?;
                return timeout
                    .into_iter()
                    .chain(progress.poll)
                    .min()
                    .map_or(DONE, |timer| Ok(Action::requeue(timer)));
            }
            _ if self.is_cancelling() => (OpsPhase::Cancelled, "Cancelled", String::new()),
            (None, Some(row)) => (OpsPhase::Failed, "InstanceFailed", row.summary()),
            (None, None) => (OpsPhase::Succeed, "Completed", String::new()),
        };
        self.save(ended(status, phase, reason, message)).await
    }

    fn started(&self) -> Timestamp {
        self.request.status.start_timestamp.as_ref().map_or_else(Timestamp::now, |time| time.0)
    }

    /// What remains of so many seconds from the start.
    fn time_left(&self, seconds: u32) -> Duration {
        Duration::from_secs(seconds.into()).saturating_sub(elapsed(&Time(self.started())))
    }

    fn timeout_in(&self) -> Option<Duration> {
        let seconds = self.request.spec.timeout_seconds;
        (seconds > 0).then(|| self.time_left(seconds))
    }
}

impl Target<'_> {
    async fn progress(&self) -> Result<Progress> {
        match self.change {
            Change::Scale(change) => horizontal::progress(self, change),
            Change::Start => self.follow_all(|pod| self.created(pod)),
            Change::Stop => self.follow_all(|pod| self.deleted(pod)),
            Change::Resize(change) => vertical::progress(self, change),
            Change::Expand(change) => volume::progress(self, change),
            Change::Rebuild(change) => rebuild::progress(self, change).await,
            Change::Restart => {
                let rows = self.rolled(None, "restarted", |pod| self.is_new(pod));
                Ok(self.judge(rows, self.settings.layout.replicas as usize, true))
            }
            Change::Reconfigure(change) => reconfigure::progress(self, change).await,
        }
    }
}
