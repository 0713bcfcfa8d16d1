//! An operator that keeps a copy of each ConfigMap labelled `app=source`.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, ObjectMeta, Patch, PatchParams};
use kube::runtime::{controller::Action, watcher, Controller};
use kube::{Client, Resource, ResourceExt};

struct Operator {
    maps: Api<ConfigMap>,
    retries: bool,
}

/// Unless it `retries`, it gives up on a source after one error.
pub async fn run(client: Client, retries: bool) {
    let maps = Api::<ConfigMap>::default_namespaced(client);
    Controller::new(maps.clone(), watcher::Config::default().labels("app=source"))
        .run(reconcile, on_error, Arc::new(Operator { maps, retries }))
        .for_each(|_| async {})
        .await;
}

async fn reconcile(source: Arc<ConfigMap>, operator: Arc<Operator>) -> kube::Result<Action> {
    let name = format!("{}-copy", source.name_any());
    let owner_references = source.controller_owner_ref(&()).map(|owner| vec![owner]);
    let metadata =
        ObjectMeta { name: Some(name.clone()), owner_references, ..ObjectMeta::default() };
    let copy = ConfigMap { metadata, data: source.data.clone(), ..ConfigMap::default() };
    operator.maps.patch(&name, &PatchParams::apply("copier"), &Patch::Apply(copy)).await?;
    Ok(Action::await_change())
}

fn on_error(_: Arc<ConfigMap>, _: &kube::Error, operator: Arc<Operator>) -> Action {
    match operator.retries {
        true => Action::requeue(Duration::from_secs(300)),
        false => Action::await_change(),
    }
}
