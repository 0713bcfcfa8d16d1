//! Makes a sequence of requests from a seed, out of the parts in `kinds.yaml`.

use fastrand::Rng;
use kube_settle::Json;
use serde::Deserialize;
use serde_json::json;

use crate::document::{at, cut_like, damage, nested, overlay, places, pointer};
use crate::support::Result;

/// The length of every sequence.
pub const STEPS: usize = 25;
/// The group of the custom kinds.
pub const GROUP: &str = "differential.example.com";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalog {
    metadata: Vec<Json>,
    pod: Vec<Json>,
    definitions: Vec<Json>,
    kinds: Vec<Kind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Kind {
    plural: String,
    #[serde(default)]
    cluster_wide: bool,
    /// A valid object, but for its metadata.
    base: Json,
    /// Where it has the spec of a pod.
    pod: Option<String>,
    /// Parts to lay over the base.
    parts: Vec<Json>,
    #[serde(default)]
    statuses: Vec<Json>,
    #[serde(default)]
    subresources: Vec<String>,
    #[serde(default)]
    selectors: Vec<String>,
}

impl Catalog {
    /// `only` lists the plurals to keep, with commas. Empty keeps all.
    pub fn read(only: &str) -> Result<Catalog> {
        let mut catalog: Catalog = serde_saphyr::from_str(include_str!("kinds.yaml"))?;
        catalog
            .kinds
            .retain(|kind| only.is_empty() || only.split(',').any(|plural| plural == kind.plural));
        if catalog.kinds.is_empty() {
            Err(format!("kinds.yaml has none of {only}").into())
        } else {
            Ok(catalog)
        }
    }

    /// The steps that install the custom kinds.
    pub fn setup(&self) -> Vec<Json> {
        let install = |definition: &Json| {
            let list = format!("/apis/{GROUP}/v1/{}", definition["spec"]["names"]["plural"].str());
            [
                json!({"method": "POST", "path": "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "body": definition, "setup": true}),
                json!({"method": "GET", "path": list, "until": 200, "setup": true}),
            ]
        };
        self.definitions.iter().flat_map(install).map(Json::from).collect()
    }

    /// Steps in the format of a recorded case, all on one kind and most on one object.
    pub fn sequence(&self, seed: u64) -> Vec<Json> {
        let kind = &self.kinds[seed as usize % self.kinds.len()];
        let mut writer =
            Writer { catalog: self, kind, rng: Rng::with_seed(seed), steps: Vec::new() };
        writer.open();
        while writer.steps.len() < STEPS {
            writer.step();
        }
        writer.steps.truncate(STEPS);
        writer.steps
    }
}

struct Writer<'a> {
    catalog: &'a Catalog,
    kind: &'a Kind,
    rng: Rng,
    steps: Vec<Json>,
}

impl Writer<'_> {
    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn collection(&self) -> String {
        let version = self.kind.base["apiVersion"].str();
        let root = if version == "v1" { "api" } else { "apis" };
        let scope = if self.kind.cluster_wide { "" } else { "/namespaces/${ns}" };
        format!("/{root}/{version}{scope}/{}", self.kind.plural)
    }

    fn name(&self, letter: &str) -> String {
        if self.kind.cluster_wide { format!("${{ns}}-{letter}") } else { letter.to_owned() }
    }

    fn base(&self, name: &str) -> Json {
        let mut base = self.kind.base.clone();
        base["metadata"] = json!({"name": name, "labels": {"case": "${ns}"}}).into();
        base
    }

    fn send(&mut self, method: &str, path: String, body: Json) -> &mut Json {
        self.steps.push(json!({"method": method, "path": path, "body": body}).into());
        self.steps.last_mut().unwrap()
    }

    /// Makes sure that the main object exists, and saves it as `first`.
    fn open(&mut self) {
        let name = self.name("a");
        self.create(&name);
        self.send("POST", self.collection(), self.base(&name));
        self.send("GET", format!("{}/{name}", self.collection()), Json::Null)["id"] =
            "first".into();
    }

    fn step(&mut self) {
        let letter = if self.one_in(8) { "b" } else { "a" };
        let name = self.name(letter);
        let subresource = match self.rng.choice(&self.kind.subresources) {
            Some(subresource) if self.one_in(3) => subresource.as_str(),
            _ => "",
        };
        let path =
            format!("{}/{name}/{subresource}", self.collection()).trim_end_matches('/').to_owned();
        match self.rng.u8(..32) {
            _ if matches!(subresource, "binding" | "eviction") => {
                self.act_on_pod(path, &name, subresource)
            }
            0..5 => {
                let letter = self.pick(&["b", "c", "d", "e", "f", "g"]);
                self.create(&self.name(letter));
            }
            5..9 => self.update(path, &name, subresource),
            9..13 => self.patch(path, &name, subresource, "merge-patch+json"),
            13..17 => self.patch(path, &name, subresource, "strategic-merge-patch+json"),
            17..20 => self.json_patch(path, &name, subresource),
            20..28 => self.apply(path, &name, subresource),
            28 => self.delete(&name),
            29 => drop(self.send("GET", path, Json::Null)),
            _ => self.list(),
        }
    }

    /// Up to three parts, perhaps damaged.
    fn parts(&mut self, subresource: &str) -> Json {
        let (kind, mut parts) = (self.kind, Json::from(json!({})));
        for _ in 0..self.pick(&[1, 1, 1, 2, 2, 3]) {
            let status = !kind.statuses.is_empty() && (subresource == "status") != self.one_in(10);
            let part = match &kind.pod {
                _ if subresource == "scale" => {
                    json!({"spec": {"replicas": self.rng.u8(..4)}}).into()
                }
                _ if status => nested("status", &self.pick(&kind.statuses)),
                _ if self.one_in(4) => nested("metadata", &self.pick(&self.catalog.metadata)),
                Some(path) if self.one_in(2) => nested(path, &self.pick(&self.catalog.pod)),
                _ => self.pick(&kind.parts),
            };
            overlay(&mut parts, &part);
        }
        if self.one_in(3) {
            damage(&mut parts, &mut self.rng);
        }
        parts
    }

    /// A whole object, and the parts that set it apart from the base.
    fn object(&mut self, name: &str, subresource: &str) -> (Json, Json) {
        let scale =
            json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": name}});
        let (mut object, parts) = (
            if subresource == "scale" { scale.into() } else { self.base(name) },
            self.parts(subresource),
        );
        overlay(&mut object, &parts);
        if self.one_in(10) {
            let metadata = object.remove("metadata");
            damage(&mut object, &mut self.rng);
            object.set("metadata", metadata);
        }
        (object, parts)
    }

    fn options(&mut self) -> String {
        let extra = match self.rng.u8(..24) {
            0 | 1 => "&dryRun=All",
            2 | 3 => "&fieldValidation=Strict",
            4 => "&fieldValidation=Ignore",
            _ => "",
        };
        format!("?fieldManager={}{extra}", self.pick(&["one", "one", "two", "three"]))
    }

    fn create(&mut self, name: &str) {
        let (mut object, _) = self.object(name, "");
        match self.rng.u8(..24) {
            _ if self.steps.is_empty() || object["metadata"].as_map().is_none() => {}
            0 => {
                object["metadata"]["name"] =
                    format!("{name}{}", self.pick(&["_X", ".dot", "-", &"long".repeat(15)])).into()
            }
            1 => drop(object["metadata"].remove("name")),
            2 => object["metadata"]["namespace"] = "elsewhere".into(),
            _ => {}
        }
        // The real server would spend minutes on trying each address of its range for a nameless
        // Service, and would give a LimitRange a random name, and so a random place in lists.
        if matches!(&*self.kind.plural, "services" | "limitranges")
            && object["metadata"]["name"].is_null()
        {
            object["metadata"]["name"] = name.into();
        }
        let path = self.collection() + &self.options();
        self.send("POST", path, object);
    }

    fn update(&mut self, path: String, name: &str, subresource: &str) {
        let (object, parts) = self.object(name, subresource);
        let target = format!("{path}{}", self.options());
        match self.rng.u8(..8) {
            0..3 => drop(self.send("PUT", target, object)),
            3 if subresource != "scale" => {
                self.send("PUT", target, cut_like(&object, &parts))["from"] = "first".into()
            }
            _ if name != self.name("a") => drop(self.send("PUT", target, object)),
            _ => {
                self.send("GET", path, Json::Null)["id"] = "read".into();
                self.send("PUT", target, cut_like(&object, &parts))["from"] = "read".into();
            }
        }
    }

    fn send_patch(&mut self, path: String, format: &str, body: Json) {
        self.send("PATCH", path, body)["contentType"] = format!("application/{format}").into();
    }

    fn patch(&mut self, path: String, name: &str, subresource: &str, format: &str) {
        let (object, parts) = self.object(name, subresource);
        let strategic = format.starts_with("strategic");
        let mut patch = if strategic { parts } else { cut_like(&object, &parts) };
        if let Some(place) = self.rng.choice(places(&patch)).filter(|_| self.one_in(3)) {
            let value = at(&mut patch, &place).unwrap();
            match value.as_map() {
                Some(_) if strategic => value["$patch"] = self.pick(&["delete", "replace"]).into(),
                _ => *value = Json::Null,
            }
        }
        if self.one_in(16) && patch["metadata"].is_null() {
            patch["metadata"]["resourceVersion"] = "${first.metadata.resourceVersion}".into();
        }
        let path = path + &self.options();
        self.send_patch(path, format, patch);
    }

    fn json_patch(&mut self, path: String, name: &str, subresource: &str) {
        let (mut object, parts) = self.object(name, subresource);
        let mut candidates = places(&cut_like(&object, &parts));
        candidates.retain(|place| place.len() > 1 || pointer(place) != "/metadata");
        let operations = (0..self.rng.u8(1..3)).filter_map(|_| {
            let place = self.rng.choice(&candidates[..candidates.len().min(4)])?;
            let op =
                self.pick(&["add", "add", "add", "add", "replace", "replace", "remove", "test"]);
            Some(Json::from(
                json!({"op": op, "path": pointer(place), "value": at(&mut object, place)?}),
            ))
        });
        let operations = operations.collect();
        let path = path + &self.options();
        self.send_patch(path, "json-patch+json", operations);
    }

    fn apply(&mut self, path: String, name: &str, subresource: &str) {
        let (mut object, mut parts) = self.object(name, subresource);
        if self.one_in(2) {
            overlay(&mut parts, &json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": {"name": name}}).into());
            object = parts;
        }
        let path = path + &self.options() + self.pick(&["", "&force=true"]);
        self.send_patch(path, "apply-patch+yaml", object);
    }

    fn delete(&mut self, name: &str) {
        let options = json!([
            null, null, {"propagationPolicy": "Foreground"}, {"propagationPolicy": "Orphan"}, {"propagationPolicy": "Background"},
            {"gracePeriodSeconds": 0}, {"gracePeriodSeconds": 10}, {"dryRun": ["All"]}, {"orphanDependents": false},
            {"preconditions": {"uid": "${first.metadata.uid}"}}, {"preconditions": {"uid": "another"}},
            {"preconditions": {"resourceVersion": "${first.metadata.resourceVersion}"}},
        ]);
        let options = self.pick(options.as_array().unwrap());
        let all = options.get("preconditions").is_none() && self.one_in(4);
        let target =
            if all { "?labelSelector=case%3D${ns}".to_owned() } else { format!("/{name}") };
        self.send("DELETE", self.collection() + &target, options.into());
        if self.one_in(2) {
            self.send("POST", self.collection(), self.base(name));
        }
    }

    fn list(&mut self) {
        let labels = self.pick(&["", "", ",tier", ",!tier", ",tier%3Dweb", ",tier+notin+(web,db)"]);
        let fields = match self.rng.choice(&self.kind.selectors) {
            Some(selector) if self.one_in(2) => selector.clone(),
            _ => self.pick(&["", "", "", "metadata.name!%3Da", "spec.nothing%3D1"]).to_owned(),
        };
        let path = format!(
            "{}?labelSelector=case%3D${{ns}}{labels}&fieldSelector={fields}",
            self.collection()
        );
        let brief = self
            .one_in(6)
            .then_some("application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1");
        self.send("GET", path, Json::Null).set("accept", brief);
    }

    fn act_on_pod(&mut self, path: String, name: &str, subresource: &str) {
        let body = match subresource {
            "binding" => {
                json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}, "target": {"name": "node-1"}})
            }
            _ => json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}),
        };
        self.send("POST", path, body.into());
    }
}
