//! Controllers, and what a user does with them. None waits on a timer.

use std::sync::Arc;

use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::{Action, Controller};
use kube::{Api, Client, Resource, ResourceExt};
use kube_settle::operators::{self, Operator};
use serde_json::{Value, json};

pub struct Script {
    pub operator: Operator,
    pub steps: Vec<Step>,
}

/// Applies a manifest, and waits for fields of it, given as JSON pointers, to have these values.
pub struct Step {
    pub manifest: Value,
    pub awaits: Vec<(&'static str, Value)>,
}

impl Step {
    pub fn target(&self) -> String {
        let [kind, name] = [&self.manifest["kind"], &self.manifest["metadata"]["name"]];
        format!("{}/{}", kind.as_str().unwrap().to_lowercase(), name.as_str().unwrap())
    }
}

pub fn all() -> [Script; 3] {
    [mirror(), cloneset(), kubeblocks()]
}

fn reference(name: &str) -> Operator {
    operators::all().into_iter().find(|operator| operator.name == name).unwrap()
}

fn read(file: &str) -> Value {
    serde_saphyr::from_str(&std::fs::read_to_string(format!("scenarios/{file}")).unwrap()).unwrap()
}

/// Three pods come up, and are replaced.
fn cloneset() -> Script {
    let step = |(generation, image): (u32, &str)| {
        let mut manifest = read("cloneset/web.yaml");
        // The real side has no scheduler to place a pod, and no kubelet to see it off.
        manifest["spec"]["template"]["spec"] = json!({
            "containers": [{"name": "web", "image": image}],
            "nodeName": "node-1",
            "terminationGracePeriodSeconds": 0,
        });
        let awaits = vec![
            ("/status/observedGeneration", generation.into()),
            ("/status/updatedAvailableReplicas", 3.into()),
        ];
        Step { manifest, awaits }
    };
    Script { operator: reference("cloneset"), steps: [(1, "web:1"), (2, "web:2")].map(step).into() }
}

/// A cluster of three comes up, and a request adds a fourth.
fn kubeblocks() -> Script {
    let files =
        [("definition", "Available"), ("flat-cluster", "Running"), ("scale-out-big", "Succeed")];
    let step = |(file, phase): (&str, &str)| Step {
        manifest: read(&format!("kubeblocks/setup/{file}.yaml")),
        awaits: vec![("/status/phase", phase.into())],
    };
    Script { operator: reference("kubeblocks"), steps: files.map(step).into() }
}

/// A small controller keeps a Secret like each ConfigMap, through five edits.
fn mirror() -> Script {
    let step = |edit: u32| Step {
        manifest: json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "settings", "labels": {"mirrored": "yes"}},
            "data": {"edit": edit.to_string()},
        }),
        awaits: vec![("/metadata/annotations/mirrored", edit.to_string().into())],
    };
    let run = |client: Client, _: &str| {
        let chosen = kube::runtime::watcher::Config::default().labels("mirrored");
        Controller::new(Api::default_namespaced(client.clone()), chosen.clone())
            .owns(Api::<Secret>::default_namespaced(client.clone()), chosen)
            .run(copy, |_, _, _| Action::await_change(), Arc::new(client))
            .for_each(|_| async {})
            .boxed()
    };
    let operator = Operator { name: "mirror", variants: &[], crds: "", run };
    Script { operator, steps: (1..=5).map(step).collect() }
}

async fn copy(source: Arc<ConfigMap>, client: Arc<Client>) -> kube::Result<Action> {
    let (name, options) = (source.name_any(), PatchParams::apply("mirror"));
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "labels": source.labels(), "ownerReferences": [source.controller_owner_ref(&())]},
        "stringData": source.data,
    });
    let secrets = Api::<Secret>::default_namespaced(Client::clone(&client));
    secrets.patch(&name, &options, &Patch::Apply(secret)).await?;
    let note =
        json!({"metadata": {"annotations": {"mirrored": source.data.as_ref().unwrap()["edit"]}}});
    let sources = Api::<ConfigMap>::default_namespaced(Client::clone(&client));
    sources.patch(&name, &PatchParams::default(), &Patch::Merge(note)).await?;
    Ok(Action::await_change())
}
