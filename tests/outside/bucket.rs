//! A cloud with buckets, and an operator that keeps one for each ConfigMap labelled `bucket`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, Patch};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::finalizer::{self, Event};
use kube::{ResourceExt, runtime::watcher};
use kube_settle::Context;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower_service::Service;

#[derive(Default, Serialize, Deserialize)]
pub struct Cloud {
    /// The owner of each bucket, by its id.
    buckets: BTreeMap<String, String>,
    down: bool,
}

pub fn cloud(cloud: &mut Cloud, request: Request<Vec<u8>>) -> Response<String> {
    let owner = request.uri().query().unwrap_or_default();
    let (status, body) = match *request.method() {
        _ if cloud.down => (503, String::new()),
        Method::POST => {
            let id = format!("{:016x}", rand::random::<u64>());
            cloud.buckets.insert(id.clone(), owner.into());
            (201, id)
        }
        Method::DELETE => {
            cloud.buckets.retain(|_, other| other != owner);
            (204, String::new())
        }
        _ => match cloud.buckets.iter().find(|(_, other)| *other == owner) {
            Some((id, _)) => (200, id.clone()),
            None => (404, String::new()),
        },
    };
    Response::builder().status(status).body(body).unwrap()
}

type Error = std::io::Error;

/// The body of the answer, unless that is 404.
async fn call(cx: &Context, method: Method, owner: &str) -> Result<Option<String>, Error> {
    let url = format!("https://storage.example.com/buckets?{owner}");
    let request = Request::builder().method(method).uri(url).body(String::new()).unwrap();
    let response = cx.http().call(request).await.map_err(Error::other)?;
    match response.status().as_u16() {
        404 => Ok(None),
        ..300 => {
            let Ok(body) = response.into_body().collect().await;
            Ok(Some(String::from_utf8_lossy(&body.to_bytes()).into()))
        }
        code => Err(Error::other(format!("the cloud says {code}"))),
    }
}

/// `faulty` trusts its own record of the bucket, and `untidy` never deletes one.
async fn handle(event: Event<ConfigMap>, cx: &Context) -> Result<Action, Error> {
    match event {
        Event::Apply(map) => {
            let name = map.name_any();
            let known = match cx.variant() {
                "faulty" => map.annotations().get("bucket").cloned(),
                _ => call(cx, Method::GET, &name).await?,
            };
            let id = if known.is_some() { known } else { call(cx, Method::POST, &name).await? };
            let record = Patch::Merge(json!({"metadata": {"annotations": {"bucket": id}}}));
            maps(cx).patch(&name, &Default::default(), &record).await.map_err(Error::other)?;
        }
        Event::Cleanup(_) if cx.variant() == "untidy" => {}
        Event::Cleanup(map) => drop(call(cx, Method::DELETE, &map.name_any()).await?),
    }
    Ok(Action::requeue(Duration::from_secs(600)))
}

fn maps(cx: &Context) -> Api<ConfigMap> {
    Api::default_namespaced(cx.client())
}

pub async fn run(cx: Context) {
    let reconcile = |map, cx: Arc<Context>| async move {
        finalizer::finalizer(&maps(&cx), "example.com/bucket", map, |event| handle(event, &cx))
            .await
    };
    Controller::new(maps(&cx), watcher::Config::default().labels("bucket"))
        .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(5)), Arc::new(cx))
        .for_each(|_| async {})
        .await;
}
