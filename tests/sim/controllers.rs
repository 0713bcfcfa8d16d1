//! Small controllers of ConfigMaps. Those labelled `role: source` are the ones to reconcile.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ObjectMeta, Patch, PatchParams, PostParams};
use kube::runtime::controller::Action;
use kube::runtime::{Controller, watcher};
use kube::{Api, Resource, ResourceExt};
use kube_settle::{Context, Sim};

pub type Maps = Api<ConfigMap>;
pub type Outcome = Result<Action, kube::Error>;
type Reconciler = dyn Fn(Maps, Arc<ConfigMap>) -> BoxFuture<'static, Outcome> + Send + Sync;

pub const SOURCE: &str = r#"Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: source, labels: {role: source}}, data: {value: one}}")"#;

/// A scenario that applies the source, and then takes `steps`.
pub fn scenario(steps: &str, fields: &str) -> Sim {
    Sim::from_ron(format!("Scenario(steps: [{SOURCE}, {steps}], {fields})"))
}

pub fn maps(context: &Context) -> Maps {
    Api::default_namespaced(context.client())
}

/// An ordinary kube-rs controller around `reconcile`.
pub fn reconciling<F>(
    reconcile: impl Fn(Maps, Arc<ConfigMap>) -> F + Send + Sync + 'static,
) -> impl Fn(Context) -> BoxFuture<'static, ()> + Send + Sync
where
    F: Future<Output = Outcome> + Send + 'static,
{
    let reconcile: Arc<Reconciler> = Arc::new(move |api, source| reconcile(api, source).boxed());
    move |context| run(maps(&context), reconcile.clone())
}

fn run(api: Maps, reconcile: Arc<Reconciler>) -> BoxFuture<'static, ()> {
    Controller::new(api.clone(), watcher::Config::default().labels("role=source"))
        .owns(api.clone(), watcher::Config::default())
        .shutdown_on_signal()
        .run(
            move |source, _| reconcile(api.clone(), source),
            |_, _, _| Action::requeue(Duration::from_secs(5)),
            Arc::new(()),
        )
        .for_each(|_| async {})
        .boxed()
}

pub fn child(source: &ConfigMap, name: &str, value: &str) -> ConfigMap {
    let owner_references = source.controller_owner_ref(&()).map(|owner| vec![owner]);
    let metadata =
        ObjectMeta { name: Some(name.into()), owner_references, ..ObjectMeta::default() };
    ConfigMap {
        metadata,
        data: Some([("value".into(), value.into())].into()),
        ..ConfigMap::default()
    }
}

/// Sets `data.value` of a ConfigMap that nothing owns.
pub async fn note(api: &Maps, name: &str, value: impl ToString) -> Outcome {
    put(api, child(&ConfigMap::default(), name, &value.to_string())).await
}

pub async fn put(api: &Maps, map: ConfigMap) -> Outcome {
    api.patch(&map.name_any(), &PatchParams::apply("test").force(), &Patch::Apply(map)).await?;
    Ok(Action::await_change())
}

/// A correct controller: it keeps a copy of each source.
pub async fn copy(api: Maps, source: Arc<ConfigMap>) -> Outcome {
    if source.metadata.deletion_timestamp.is_some() {
        return Ok(Action::await_change());
    }
    put(
        &api,
        child(
            &source,
            &format!("{}-copy", source.name_any()),
            &source.data.as_ref().unwrap()["value"],
        ),
    )
    .await
}

/// Marks the source as done before it makes the copy, so that a crash between the two loses the copy.
pub async fn mark_then_copy(api: Maps, source: Arc<ConfigMap>) -> Outcome {
    if !source.annotations().contains_key("done") {
        let mark = serde_json::json!({"metadata": {"annotations": {"done": "yes"}}});
        api.patch(&source.name_any(), &PatchParams::default(), &Patch::Merge(mark)).await?;
        api.create(&PostParams::default(), &child(&source, "source-copy", "one")).await?;
    }
    Ok(Action::await_change())
}
