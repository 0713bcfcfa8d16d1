//! Kinds and manifests. They are untyped because each typed `Controller` takes long to compile.

use kube::api::{ApiResource, GroupVersionKind};
use serde_json::{Value, json};

/// An `apiVersion` and a `kind`.
#[derive(Clone, Copy)]
pub struct Kind(&'static str, &'static str);

pub const APP: Kind = Kind("example.com/v1", "App");
pub const LISTENER: Kind = Kind("example.com/v1", "Listener");
pub const BUDGET: Kind = Kind("policy/v1", "PodDisruptionBudget");
pub const CLAIM: Kind = Kind("v1", "PersistentVolumeClaim");
pub const CONFIG_MAP: Kind = Kind("v1", "ConfigMap");
pub const CRON_JOB: Kind = Kind("batch/v1", "CronJob");
pub const DEPLOYMENT: Kind = Kind("apps/v1", "Deployment");
pub const LEASE: Kind = Kind("coordination.k8s.io/v1", "Lease");
pub const NETWORK_POLICY: Kind = Kind("networking.k8s.io/v1", "NetworkPolicy");
pub const POD: Kind = Kind("v1", "Pod");
pub const SECRET: Kind = Kind("v1", "Secret");
pub const SERVICE: Kind = Kind("v1", "Service");
pub const STATEFUL_SET: Kind = Kind("apps/v1", "StatefulSet");

impl Kind {
    pub fn resource(self) -> ApiResource {
        let (group, version) = self.0.split_once('/').unwrap_or(("", self.0));
        ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, self.1))
    }

    /// The definition of a custom kind that takes any spec and status.
    pub fn definition(self) -> String {
        let ApiResource { group, version, kind, plural, .. } = self.resource();
        let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let schema = json!({"type": "object", "properties": {"spec": open, "status": open}});
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{
                    "name": version, "served": true, "storage": true,
                    "subresources": {"status": {}}, "schema": {"openAPIV3Schema": schema},
                }],
            },
        });
        definition.to_string()
    }

    /// `body` as an object of this kind.
    pub fn named(self, name: &str, mut body: Value) -> Value {
        body["apiVersion"] = self.0.into();
        body["kind"] = self.1.into();
        body["metadata"]["name"] = name.into();
        body
    }

    /// `body` as an object that `owner` controls, with its name plus `suffix`. A suffix that ends
    /// in a dash asks for a generated name.
    pub fn of(self, owner: &Value, suffix: &str, body: Value) -> Value {
        let mut child = self.named(&format!("{}{suffix}", name(owner)), body);
        let metadata = &mut child["metadata"];
        if suffix.ends_with('-') {
            metadata["generateName"] = metadata["name"].take();
        }
        metadata["labels"]["app"] = name(owner).into();
        metadata["ownerReferences"] = json!([{
            "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name(owner),
            "uid": owner["metadata"]["uid"], "controller": true, "blockOwnerDeletion": true,
        }]);
        child
    }
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub fn is_owned_by(object: &Value, owner: &Value) -> bool {
    object["metadata"]["ownerReferences"][0]["uid"] == owner["metadata"]["uid"]
}

pub fn finalizers(object: &Value) -> Vec<&str> {
    let listed = object["metadata"]["finalizers"].as_array().into_iter().flatten();
    listed.filter_map(Value::as_str).collect()
}

pub fn pod(app: &Value) -> Value {
    json!({
        "metadata": {"labels": {"app": name(app)}},
        "spec": {"containers": [{"name": "main", "image": app["spec"]["image"]}]},
    })
}

/// The body of a Deployment or a StatefulSet.
pub fn workload(app: &Value) -> Value {
    json!({"spec": {
        "replicas": app["spec"]["replicas"].as_i64().unwrap_or(1),
        "selector": {"matchLabels": {"app": name(app)}},
        "template": pod(app),
    }})
}

/// The body of a StatefulSet whose pods have a volume each.
pub fn workload_with_volumes(app: &Value) -> Value {
    let mut set = workload(app);
    set["spec"]["volumeClaimTemplates"] = json!([{
        "metadata": {"name": "data"},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": app["spec"]["storage"]}},
        },
    }]);
    set
}

pub fn service(app: &Value) -> Value {
    json!({"spec": {"selector": {"app": name(app)}, "ports": [{"port": 80}]}})
}

pub fn has_rolled_out(workload: &Value) -> bool {
    let (status, wanted) = (&workload["status"], &workload["spec"]["replicas"]);
    status["observedGeneration"] == workload["metadata"]["generation"]
        && ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|n| status[n] == *wanted)
}

pub fn checksum(value: &Value) -> String {
    use std::hash::BuildHasher;
    format!("{:016x}", rustc_hash::FxBuildHasher.hash_one(value.to_string()))
}
