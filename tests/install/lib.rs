//! The operator that `.ci/install` starts from. It publishes the page of each Web in a ConfigMap.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, PostParams};
use kube::runtime::{Controller, controller::Action};
use kube::{Api, Client, ResourceExt};

type Apis = (Api<DynamicObject>, Api<ConfigMap>);

/// Marks a Web as published before it is, so that a fault between the two loses the page.
async fn reconcile(web: Arc<DynamicObject>, apis: Arc<Apis>) -> kube::Result<Action> {
    let (mut web, mut page) = ((*web).clone(), ConfigMap::default());
    if web.labels_mut().insert("published".into(), "yes".into()).is_none() {
        apis.0.replace(&web.name_any(), &PostParams::default(), &web).await?;
        page.metadata.name = web.metadata.name;
        page.data = Some([("index.html".into(), web.data["spec"]["page"].to_string())].into());
        apis.1.create(&PostParams::default(), &page).await?;
    }
    Ok(Action::await_change())
}

pub async fn run(client: Client) {
    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("example.com", "v1", "Web"));
    let webs = Api::default_namespaced_with(client.clone(), &kind);
    let apis = Arc::new((webs.clone(), Api::default_namespaced(client)));
    Controller::new_with(webs, Default::default(), kind)
        .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(5)), apis)
        .for_each(|_| async {})
        .await;
}
