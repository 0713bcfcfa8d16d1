//! The scripts under `scripts/`: what a user does, step by step, in a namespace of its own.

use std::sync::LazyLock;

use kube_settle::Json;
use kube_settle::api::{Key, PatchType, Propagation, Request, Server, Verb};
use serde::Deserialize;

use crate::summary::Milestone;
use crate::world::yaml;

/// For each kind, the manifest that `create` starts from.
static BASES: LazyLock<Json> = LazyLock::new(|| yaml(include_str!("bases.yaml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    pub name: String,
    /// The milestones of pods whose order Kubernetes promises here.
    #[serde(default)]
    pub order: Vec<Milestone>,
    /// It touches nodes or volumes, and so needs a cluster to itself.
    #[serde(default)]
    pub alone: bool,
    /// It waits on the real clock for half a minute or more.
    #[serde(default)]
    pub slow: bool,
    pub steps: Vec<Step>,
}

#[derive(Debug, Deserialize)]
pub struct Step {
    #[serde(flatten)]
    action: Action,
    /// A merge patch, for the base manifest or for the object.
    #[serde(default)]
    with: Json,
    /// How long our cluster runs afterwards, before the two are compared. With 0 they are not.
    #[serde(default = "a_minute")]
    pub seconds: f64,
}

/// Each names `kind/name`, or a kind alone for all its objects.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Action {
    Create(String),
    Patch(String),
    PatchStatus(String),
    /// Gives the pod template the image `with`.
    SetImage(String),
    /// `with` is the propagation, if it is not the usual one.
    Delete(String),
    Evict(String),
    Wait(()),
}

fn a_minute() -> f64 {
    60.0
}

pub fn all() -> Vec<Script> {
    let files = std::fs::read_dir("tests/real_cluster/scripts").unwrap();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.sort();
    let read = |path| serde_saphyr::from_multiple(&std::fs::read_to_string(path).unwrap());
    paths
        .iter()
        .flat_map(|path| read(path).unwrap_or_else(|error| panic!("{path:?}: {error}")))
        .collect()
}

impl Step {
    /// Takes the step. Only an eviction may be refused, and the answer says whether it was.
    pub fn take(&self, server: &mut Server, namespace: &str) -> bool {
        let answers =
            self.requests(server, namespace).into_iter().map(|request| server.call(&request));
        match answers.collect::<Result<Vec<_>, _>>() {
            Ok(_) => true,
            Err(error) if error.code == 429 => false,
            Err(error) => panic!("{self:?}: {error}"),
        }
    }

    fn requests(&self, server: &Server, namespace: &str) -> Vec<Request> {
        let each = |target: &str, verb, subresource, body: &dyn Fn(&Key) -> Json| {
            let keys = keys(target, server, namespace).into_iter();
            keys.map(|key| {
                Request::new("user", verb, key.clone()).subresource(subresource).body(body(&key))
            })
            .collect()
        };
        let merge = Verb::Patch(PatchType::Merge);
        match &self.action {
            Action::Create(target) => {
                let key = keys(target, server, namespace).remove(0);
                let mut manifest =
                    serde_json::Value::from(&BASES[server.kind(key.kind).name.as_str()]);
                json_patch::merge(
                    &mut manifest,
                    &serde_json::json!({"kind": server.kind(key.kind).name, "metadata": {"name": key.name}}),
                );
                if !self.with.is_null() {
                    json_patch::merge(&mut manifest, &(&self.with).into());
                }
                vec![
                    Request::new("user", Verb::Create, Key { name: "".into(), ..key })
                        .body(manifest.into()),
                ]
            }
            Action::Patch(target) => each(target, merge, "", &|_| self.with.clone()),
            Action::PatchStatus(target) => {
                each(target, Verb::Patch(PatchType::Strategic), "status", &|_| self.with.clone())
            }
            Action::SetImage(target) => each(target, merge, "", &|_| {
                yaml(&format!(
                    "spec: {{template: {{spec: {{containers: [{{name: main, image: {}}}]}}}}}}",
                    self.with
                ))
            }),
            Action::Delete(target) => {
                let mut requests: Vec<Request> = each(target, Verb::Delete, "", &|_| Json::Null);
                let propagation: Option<Propagation> =
                    serde_json::from_value((&self.with).into()).unwrap();
                requests.iter_mut().for_each(|request| request.options.propagation = propagation);
                requests
            }
            Action::Evict(target) => each(target, Verb::Create, "eviction", &|key| {
                yaml(&format!(
                    "{{apiVersion: policy/v1, kind: Eviction, metadata: {{name: {}}}}}",
                    key.name
                ))
            }),
            Action::Wait(()) => Vec::new(),
        }
    }
}

fn keys(target: &str, server: &Server, namespace: &str) -> Vec<Key> {
    let (kind, name) = target.split_once('/').unwrap_or((target, ""));
    let kind = server.kind_named(kind).unwrap();
    let scope = if kind.namespaced { namespace } else { "" };
    match (kind.name.as_str(), name) {
        ("Namespace", _) => vec![Key::new(kind.id, "", namespace)],
        (_, "") => server.list(kind.id, scope).map(|object| object.key().clone()).collect(),
        _ => vec![Key::new(kind.id, scope, name)],
    }
}
