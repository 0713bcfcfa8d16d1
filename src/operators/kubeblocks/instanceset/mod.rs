//! Runs the pods and claims of an InstanceSet.
//!
//! A pass works out its status and all its writes from what it read at the start. It then writes
//! the children, and the status last, and stops at the first error.

mod align;
mod desired;
mod resources;
mod status;
mod update;

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::core::ObjectMeta;
use kube::runtime::controller::Action;
use serde_json::Value;

use super::manager::{Cache, Controller, DONE, Error, Meta, Object, Result, Spec};
use super::types::*;
use super::variant::Variant;
use super::{Context, naming};

/// Names the InstanceSet on its pods and claims, so that it finds them again if they are orphaned.
const SET_LABEL: &str = "workloads.kubeblocks.io/instance";

pub fn controller(cx: &Context) -> Controller {
    Controller::new(&cx.instance_sets, reconcile).owns(&cx.pods).owns(&cx.claims).watches(
        &cx.config_maps,
        |cx, changed| match changed.namespace() {
            super::OPERATOR_NAMESPACE => cx.instance_sets.keys(),
            _ => Vec::new(),
        },
    )
}

/// What one pass has read.
struct Tree<'a> {
    set: &'a InstanceSet,
    variant: Variant,
    resizes_in_place: bool,
    /// Every instance of the spec, even while the set is stopped.
    instances: naming::Instances,
    /// The pods that there should be.
    desired: BTreeMap<String, Pod>,
    pods: Children<PodSpec>,
    claims: Children<ClaimSpec>,
}

type Children<S> = BTreeMap<String, Arc<Object<S>>>;

enum Write<'a> {
    CreateClaim(PersistentVolumeClaim),
    UpdateClaim(PersistentVolumeClaim),
    DeleteClaim(&'a PersistentVolumeClaim),
    CreatePod(&'a Pod),
    UpdatePod(Pod),
    ResizePod(Pod),
    PatchPod(&'a Pod, Value),
    DeletePod(&'a Pod),
}

async fn reconcile(set: Arc<InstanceSet>, cx: Arc<Context>) -> Result<Action> {
    if set.is_terminating() {
        return DONE;
    }
    match pass(&set, &cx).await {
        Ok(action) => Ok(action),
        Err(error) => match cx.api.report(&set, "FailedReconcile", error).await {
            Error::Fatal(_) => DONE,
            error => Err(error),
        },
    }
}

async fn pass(set: &InstanceSet, cx: &Context) -> Result<Action> {
    let tree = Tree::load(set, cx).await?;
    if tree.instances.len() < set.spec.layout.replicas as usize {
        let note = format!("only {} instances have an ordinal", tree.instances.len());
        cx.api.warn(set, "OrdinalsNotEnough", note).await;
    }
    let is_new_spec = set.status.observed_generation != set.generation();
    let status = if is_new_spec { tree.status_for_new_spec() } else { tree.status() };
    let next_available =
        tree.pods.values().filter_map(|pod| pod.available_in(set.spec.min_ready_seconds));
    let timer = next_available.filter(|wait| !wait.is_zero()).min();

    let mut writes = tree.align();
    writes.extend(tree.update(cx).await);
    if writes.iter().any(|write| matches!(write, Write::CreateClaim(_) | Write::CreatePod(_))) {
        cx.api.confirm(set).await?;
    }
    for write in writes {
        commit(write, cx).await?;
    }
    cx.api.set_status(set, status).await?;
    Ok(timer.map_or(Action::await_change(), Action::requeue))
}

async fn commit(write: Write<'_>, cx: &Context) -> Result<()> {
    match write {
        Write::CreateClaim(claim) => cx.api.create(&claim).await,
        Write::UpdateClaim(claim) => cx.api.update(&claim).await.map(drop),
        Write::DeleteClaim(claim) => cx.api.delete(claim).await,
        Write::CreatePod(pod) => cx.api.create(pod).await,
        Write::UpdatePod(pod) => cx.api.update(&pod).await.map(drop),
        Write::ResizePod(pod) => cx.api.resize(&pod).await,
        Write::PatchPod(pod, patch) => cx.api.patch(pod, patch).await,
        Write::DeletePod(pod) => cx.api.delete(pod).await,
    }
}

impl<'a> Tree<'a> {
    async fn load(set: &'a InstanceSet, cx: &Context) -> Result<Tree<'a>> {
        let layout = &set.spec.layout;
        let instances = naming::instances(set.name(), layout, &set.status.assigned_ordinals)
            .map_err(Error::Fatal)?;
        let running = instances.iter().filter(|_| !layout.stop);
        Ok(Tree {
            set,
            variant: cx.variant,
            resizes_in_place: cx.resizes_in_place(),
            desired: running
                .map(|(name, template)| (name.clone(), desired::pod(set, name, template)))
                .collect(),
            instances,
            pods: children(set, &cx.pods, cx).await?,
            claims: children(set, &cx.claims, cx).await?,
        })
    }

    fn is_available(&self, pod: &Pod) -> bool {
        pod.is_available(self.set.spec.min_ready_seconds)
    }
}

/// Whether a pod or claim is labelled as one of this workload's.
pub fn belongs_to(child: &ObjectMeta, namespace: &str, workload: &str) -> bool {
    child.label(SET_LABEL) == Some(workload) && child.namespace() == namespace
}

async fn children<S: Spec>(
    set: &InstanceSet,
    cache: &Cache<S>,
    cx: &Context,
) -> Result<Children<S>> {
    let mut children = Children::new();
    for child in cache.list(|child| belongs_to(child, set.namespace(), set.name())) {
        cx.api.claim(set, &child).await?;
        children.insert(child.name().to_owned(), child);
    }
    Ok(children)
}
