//! OpenKruise's CloneSet controller, whose rollout stalls when the set is short of pods.
//!
//! Creation is throttled by the number of unavailable pods, and the update budget shrinks by one
//! for each missing pod. A broken pod thus blocks creation, and the missing pods block its repair.

mod budget;
mod expectations;
mod in_place;
mod order;
mod pod;
mod reconcile;
mod resource;
mod revisions;
mod scale;
mod status;
mod update;
#[cfg(test)]
mod worked_examples;

use std::sync::Arc;

use futures::{FutureExt, StreamExt, future, stream};
use k8s_openapi::api::apps::v1::ControllerRevision;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::runtime::events::{Recorder, Reporter};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::{Controller, watcher};
use kube::{Api, Client};

use super::Operator;
use super::common::{Backoff, controller_of, informer, refused_with};
use expectations::Expectations;
use resource::CloneSet;

pub const OPERATOR: Operator = Operator {
    name: "cloneset",
    variants: &["upstream", "clamped", "proposed", "fixed"],
    crds: include_str!("crd.yaml"),
    run: |client, variant| run(client, Variant::named(variant)).boxed(),
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Variant {
    /// As reported.
    Upstream,
    /// The pull request's first commit: the update budget is never negative.
    Clamped,
    /// The whole pull request: also, a budget of zero lets unavailable pods through.
    Proposed,
    /// `Clamped`, with our own corrections.
    Fixed,
}

impl Variant {
    fn named(name: &str) -> Variant {
        match name {
            "upstream" => Variant::Upstream,
            "clamped" => Variant::Clamped,
            "proposed" => Variant::Proposed,
            "fixed" => Variant::Fixed,
            _ => panic!("cloneset has no variant `{name}` (known: {:?})", OPERATOR.variants),
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error("the selector must be valid, not empty, and match the template's labels")]
    Selector,
    #[error("the template is not a pod template: {0}")]
    Template(#[from] serde_json::Error),
    #[error("pod {0} cannot be updated in place, and the policy is InPlaceOnly")]
    NotInPlace(String),
}

impl Error {
    /// A write was refused because the cache is behind. The event that is on its way retries it.
    fn is_stale_view(&self) -> bool {
        matches!(self, Error::Api(kube::Error::Api(status)) if status.is_conflict())
    }
}

type Result<T, E = Error> = std::result::Result<T, E>;

/// Turns the refusal of a write to an object that is already gone into `None`.
fn unless_gone<T>(result: kube::Result<T>) -> kube::Result<Option<T>> {
    match result {
        Err(error) if refused_with(&error, 404) => Ok(None),
        result => result.map(Some),
    }
}

struct Context {
    client: Client,
    variant: Variant,
    pods: Store<Pod>,
    revisions: Store<ControllerRevision>,
    expectations: Arc<Expectations>,
    recorder: Recorder,
    backoff: Backoff,
}

async fn run(client: Client, variant: Variant) {
    let ((pods, pod_changes), (revisions, revision_changes)) = future::join(
        informer(Api::<Pod>::all(client.clone())),
        informer(Api::<ControllerRevision>::all(client.clone())),
    )
    .await;
    let controller = Controller::new(Api::all(client.clone()), watcher::Config::default());
    let expectations = Arc::new(Expectations::new(controller.store(), variant));
    let observer = expectations.clone();
    let owners = stream::select(
        pod_changes.map(move |change| {
            observer.observe(&change);
            owning_set(&change.object.metadata)
        }),
        revision_changes.map(|change| owning_set(&change.object.metadata)),
    );
    let reporter = Reporter { controller: "cloneset-controller".into(), instance: None };
    let recorder = Recorder::new(client.clone(), reporter);
    let backoff = Backoff::default();
    let context = Context { client, variant, pods, revisions, expectations, recorder, backoff };
    controller
        .reconcile_on(owners.filter_map(future::ready))
        .run(reconcile::reconcile, reconcile::retry, Arc::new(context))
        .for_each(|_| future::ready(()))
        .await;
}

fn owning_set(child: &ObjectMeta) -> Option<ObjectRef<CloneSet>> {
    ObjectRef::from_owner_ref(child.namespace.as_deref(), controller_of(child)?, ())
}
