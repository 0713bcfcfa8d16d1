//! Plays a script against a real API server. Pods turn ready at once, with no scheduler or kubelet.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Config, ResourceExt};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tower::{BoxError, ServiceBuilder};

use crate::scripts::{Script, Step};
use crate::test_support::RealCluster;

pub struct Live {
    client: Client,
    runtime: Runtime,
}

impl Live {
    pub fn connect(cluster: &RealCluster) -> Live {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let client = runtime.block_on(async {
            let file = Kubeconfig::read_from(cluster.kubeconfig()).unwrap();
            let config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await;
            prompt_client(&config.unwrap())
        });
        Live { client, runtime }
    }

    pub fn install(&self, script: &Script) {
        for manifest in definitions(script) {
            let awaits = vec![("/status/conditions/1/status", "True".into())];
            self.runtime.block_on(self.take(&Step { manifest, awaits }));
        }
    }

    /// From the controller's start to the end of the last step. Clearing up is not counted.
    pub fn play(&self, script: &Script) -> Duration {
        self.runtime.block_on(async {
            let began = Instant::now();
            let steps = futures::stream::iter(&script.steps).for_each(|step| self.take(step));
            tokio::select! {
                () = (script.operator.run)(self.client.clone(), "fixed") => panic!("the controller ended"),
                () = self.ready_pods() => panic!("the watch of pods ended"),
                () = tokio::time::sleep(Duration::from_secs(60)) => panic!("the script is stuck"),
                () = steps => {}
            }
            let time = began.elapsed();
            self.clear(script).await;
            time
        })
    }

    async fn take(&self, Step { manifest, awaits }: &Step) {
        let object: DynamicObject = serde_json::from_value(manifest.clone()).unwrap();
        let kind = GroupVersionKind::try_from(object.types.as_ref().unwrap()).unwrap();
        let (api, name) = (self.api(&ApiResource::from_gvk(&kind)), object.name_any());
        // Opened first, so that no round trip is added to the wait.
        let only = watcher::Config::default().fields(&format!("metadata.name={name}"));
        let reached = watcher(api.clone(), only).applied_objects().try_any(|object| async move {
            let object = serde_json::to_value(object).unwrap();
            awaits.iter().all(|(path, value)| object.pointer(path) == Some(value))
        });
        let (options, patch) = (PatchParams::apply("user"), Patch::Apply(manifest));
        let (reached, applied) = tokio::join!(reached, api.patch(&name, &options, &patch));
        assert!(applied.map(|_| reached.unwrap()).unwrap());
    }

    fn api(&self, resource: &ApiResource) -> Api<DynamicObject> {
        match resource.kind.ends_with("Definition") {
            true => Api::all_with(self.client.clone(), resource),
            false => Api::default_namespaced_with(self.client.clone(), resource),
        }
    }

    async fn ready_pods(&self) {
        let pods = Api::<Pod>::default_namespaced(self.client.clone());
        let pending = watcher::Config::default().fields("status.phase=Pending");
        let mut arrivals = pin!(watcher(pods.clone(), pending).applied_objects());
        while let Some(pod) = arrivals.try_next().await.unwrap() {
            let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": pod.creation_timestamp()});
            let status =
                Patch::Merge(json!({"status": {"phase": "Running", "conditions": [ready]}}));
            // It may be gone already.
            let _ = pods.patch_status(&pod.name_any(), &PatchParams::default(), &status).await;
        }
    }

    /// There is no garbage collector, and no controller is left to take its finalizers off.
    async fn clear(&self, script: &Script) {
        let kind = |group: &str, version: &str, kind: &str| {
            ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
        };
        let custom = definitions(script).into_iter().map(|definition| {
            let text = |path| definition.pointer(path).and_then(Value::as_str).unwrap();
            kind(text("/spec/group"), text("/spec/versions/0/name"), text("/spec/names/kind"))
        });
        let built_in = [
            ApiResource::erase::<Pod>(&()),
            ApiResource::erase::<ConfigMap>(&()),
            ApiResource::erase::<Secret>(&()),
            kind("", "v1", "PersistentVolumeClaim"),
            kind("apps", "v1", "ControllerRevision"),
        ];
        let release = Patch::Merge(json!({"metadata": {"finalizers": null}}));
        for api in custom.chain(built_in).map(|resource| self.api(&resource)) {
            for object in api.list(&Default::default()).await.unwrap() {
                let name = object.name_any();
                if api.delete(&name, &Default::default()).await.unwrap().is_left() {
                    let _ = api.patch(&name, &PatchParams::default(), &release).await;
                }
            }
        }
    }
}

/// kube's own client leaves Nagle's algorithm on, which would charge the server 40 ms for each
/// new connection.
fn prompt_client(config: &Config) -> Client {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let https = config.rustls_https_connector_with_connector(tcp).unwrap();
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer().unwrap())
        .map_err(BoxError::from)
        .service(legacy::Client::builder(TokioExecutor::new()).build(https));
    Client::new(service, "default")
}

fn definitions(script: &Script) -> Vec<Value> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(script.operator.crds).unwrap();
    let unlisted =
        |document: Value| document["items"].as_array().cloned().unwrap_or(vec![document]);
    documents.into_iter().flat_map(unlisted).collect()
}
