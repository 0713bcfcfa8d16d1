//! Seeded sequences of applies and patches by several managers, sent to a real server and to ours.
//! `SEQUENCES=5000` makes a long run.

use kube_settle::Json;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::{Api, Call, Client, Normaliser, RealCluster, differences};
use crate::{APPLY, MERGE, STRATEGIC, define_widgets, patch, server};

const REQUESTS_PER_SEQUENCE: usize = 12;

/// A kind, and a pattern of its objects. Bodies take some of each map and list of the pattern, and
/// one of the values of each `{"oneOf": [...]}`. They never leave out a key that ends in `!`.
struct Subject {
    collection: &'static str,
    has_status: bool,
    pattern: Value,
}

fn one_of(values: Value) -> Value {
    json!({"oneOf": values})
}

fn subjects() -> [Subject; 3] {
    let word = one_of(json!(["x", "x", "y", ""]));
    let words = json!({"a": word, "b": word});
    let metadata = json!({
        "labels": words,
        "finalizers": ["a.io/a", "a.io/b", "a.io/c", "a.io/d"],
        "ownerReferences": (["1", "2"].map(|uid| {
            json!({"apiVersion!": "v1", "kind!": "A", "name!": "a", "uid!": uid, "blockOwnerDeletion": true})
        })),
    });
    let container = |name| {
        json!({
            "name!": name,
            "image!": one_of(json!(["i:1", "i:1", "i:1", "i:2"])),
            "args": ["p", "q"],
            "tty": one_of(json!([true, false])),
            "env": (["A", "B", "C", "D", "E", "A"].map(|name| json!({"name!": name, "value": word}))),
            "ports": [{"containerPort!": 80, "protocol": "TCP"}, {"containerPort!": 81, "protocol": "UDP"}],
            "resources": {"limits": {"cpu": one_of(json!(["1", 1, "500m"])), "memory": "1Gi"}},
            "readinessProbe": {"tcpSocket!": {"port!": 80}, "periodSeconds": 5},
        })
    };
    let pod = json!({
        "containers!": [container("a"), container("b"), container("c")],
        "nodeSelector": words,
        "securityContext": {"runAsUser": one_of(json!([0, 1]))},
        "volumes": [{"name!": "v", "emptyDir": {}}, {"name!": "w", "configMap!": {"name!": "m"}}],
    });
    let conditions =
        ["A", "B", "C"].map(|name| json!({"type!": name, "status!": "True", "reason": word}));
    let deployment = json!({
        "apiVersion!": "apps/v1", "kind!": "Deployment", "metadata!": metadata,
        "spec!": {
            "replicas": one_of(json!([1, 2])),
            "selector!": {"matchLabels!": {"app!": "a"}},
            "strategy": {"rollingUpdate": {"maxSurge": one_of(json!([1, "25%"]))}},
            "template!": {"metadata!": {"labels!": {"app!": "a", "b": word}}, "spec!": pod},
        },
        "status": {"replicas": one_of(json!([0, 1])), "conditions": conditions},
    });
    let parts = json!({
        "plain": word, "preset": word, "nullable": word, "whole": words, "struct": words,
        "structs": {"a": words, "b": words},
        "set": ["p", "q", "r", "s"],
        "keyed": ([1, 2, 3, 10].map(|id| json!({"id!": id, "zone": "z", "inner": words, "set": ["p", "q"]}))),
        "free": {"a": one_of(json!([1, ["p"], words, {"deep": words}])), "b": words},
    });
    let widget = json!({
        "apiVersion!": "example.com/v1", "kind!": "Widget", "metadata!": metadata, "spec!": parts, "status": parts,
    });
    let config_map =
        json!({"apiVersion!": "v1", "kind!": "ConfigMap", "metadata!": metadata, "data": words});
    [
        Subject {
            collection: "/apis/apps/v1/namespaces/default/deployments",
            has_status: true,
            pattern: deployment,
        },
        Subject {
            collection: "/apis/example.com/v1/namespaces/default/widgets",
            has_status: true,
            pattern: widget,
        },
        Subject {
            collection: "/api/v1/namespaces/default/configmaps",
            has_status: false,
            pattern: config_map,
        },
    ]
}

fn widget_schema() -> Value {
    let string = json!({"type": "string"});
    let pair = json!({"type": "object", "properties": {"a": string, "b": string}});
    let set = json!({"type": "array", "x-kubernetes-list-type": "set", "items": string});
    let item = json!({"type": "object", "required": ["id"], "properties": {
        "id": {"type": "integer"}, "zone": {"type": "string", "default": "z"}, "inner": pair, "set": set,
    }});
    json!({"type": "object", "properties": {
        "plain": string,
        "preset": {"type": "string", "default": "x"},
        "nullable": {"type": "string", "nullable": true},
        "whole": {"type": "object", "x-kubernetes-map-type": "atomic", "additionalProperties": string},
        "struct": pair,
        "structs": {"type": "object", "additionalProperties": pair},
        "set": set,
        "keyed": {
            "type": "array", "items": item,
            "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["zone", "id"],
        },
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    }})
}

struct Generator {
    rng: ChaCha8Rng,
    /// Whether bodies get the directives of strategic merge patches.
    directs: bool,
}

impl Generator {
    fn sequence(&mut self, subject: &Subject, name: &str) -> Vec<Call> {
        (0..REQUESTS_PER_SEQUENCE).map(|at| self.call(subject, name, at == 0)).collect()
    }

    fn call(&mut self, subject: &Subject, name: &str, is_first: bool) -> Call {
        let is_custom = subject.pattern["kind!"] == "Widget";
        let content_type = match self.rng.random_range(0..10) {
            0 if !is_first => MERGE,
            1..4 if !is_first => {
                if is_custom {
                    MERGE
                } else {
                    STRATEGIC
                }
            }
            _ => APPLY,
        };
        self.directs = content_type == STRATEGIC;
        let mut body = self.vary(&subject.pattern);
        body["metadata"]["name"] = name.into();
        if content_type == MERGE && self.rng.random_bool(0.05) {
            body["metadata"]["managedFields"] = json!([{}]);
        }
        let subresource =
            if subject.has_status && self.rng.random_bool(0.15) { "/status" } else { "" };
        let manager = ["one", "two", "three"].choose(&mut self.rng).unwrap();
        let force =
            if content_type == APPLY && self.rng.random_bool(0.7) { "&force=true" } else { "" };
        let path =
            format!("{}/{name}{subresource}?fieldManager={manager}{force}", subject.collection);
        patch(&path, content_type, body)
    }

    fn vary(&mut self, pattern: &Value) -> Value {
        match pattern {
            Value::Object(map) if map.contains_key("oneOf") => {
                let chosen = map["oneOf"].as_array().unwrap().choose(&mut self.rng).unwrap();
                self.vary(chosen)
            }
            Value::Object(map) => {
                let mut varied = json!({});
                for (key, pattern) in map {
                    let (name, is_needed) = (key.trim_end_matches('!'), key.ends_with('!'));
                    if is_needed || self.rng.random_bool(0.45) {
                        let is_null = !is_needed && self.rng.random_bool(0.03);
                        varied[name] = if is_null { Value::Null } else { self.vary(pattern) };
                    }
                    if self.directs && varied.get(name).is_some() {
                        self.direct(&mut varied, name, pattern, is_needed);
                    }
                }
                varied
            }
            Value::Array(items) => {
                let mut items: Vec<Value> = items.iter().map(|item| self.vary(item)).collect();
                items.shuffle(&mut self.rng);
                items.truncate(self.rng.random_range(0..=items.len() * 2).div_ceil(2).min(3));
                items.into()
            }
            _ => pattern.clone(),
        }
    }

    /// Sometimes adds a directive about the field `name`.
    fn direct(&mut self, patch: &mut Value, name: &str, pattern: &Value, is_needed: bool) {
        let roll = self.rng.random_range(0..10);
        let others = self.vary(pattern);
        match (&mut patch[name], roll) {
            (Value::Object(map), 0) if !is_needed => {
                let directive = *["replace", "delete"].choose(&mut self.rng).unwrap();
                map.insert("$patch".into(), directive.into());
            }
            (Value::Object(map), 1) if !is_needed => {
                map.insert("$retainKeys".into(), map.keys().cloned().collect());
            }
            (Value::Array(items), 0..6) => {
                let mut order = items.clone();
                let others = others.as_array().unwrap();
                for other in others.iter().skip(1) {
                    order.insert(self.rng.random_range(0..=order.len()), other.clone());
                }
                match others.first().cloned() {
                    Some(Value::Object(mut other)) => {
                        other.insert(
                            "$patch".into(),
                            if roll == 0 { "replace" } else { "delete" }.into(),
                        );
                        items.push(other.into());
                    }
                    Some(other) => {
                        patch[format!("$deleteFromPrimitiveList/{name}")] = json!([other])
                    }
                    None => {}
                }
                // Upstream takes a list and its deletions in any order, unless the order is set.
                if roll > 2 || others.first().is_some_and(Value::is_string) {
                    patch[format!("$setElementOrder/{name}")] = order.into();
                }
            }
            _ => {}
        }
    }
}

fn answers(api: &mut impl Api, calls: &[Call]) -> Vec<Json> {
    let mut normaliser = Normaliser::new("default", true);
    let answer = |call: &Call| {
        let reply = api.send(call).unwrap();
        let mut answer = normaliser.reply(&call.path, &reply);
        // The real server stores a custom object's applied `labels: {}` unseen. That makes a new
        // version of the next write, even of one that changes nothing.
        if reply.body["kind"] == "Widget" {
            answer["body"]["metadata"].remove("resourceVersion");
        }
        if reply.code == 409 {
            // We order the keys of a list as text, and upstream by their values.
            let mut lines: Vec<&str> = reply.body["message"].str().lines().collect();
            lines.sort_unstable();
            answer["message"] = lines.join("\n").into();
        }
        answer
    };
    calls.iter().map(answer).collect()
}

/// An account of the first difference that the sequence of `seed` shows.
fn mismatch(real: &mut Client, ours: &mut impl Api, seed: u64, attempt: u32) -> Option<String> {
    let subjects = subjects();
    let mut generator = Generator { rng: ChaCha8Rng::seed_from_u64(seed), directs: false };
    let subject = subjects.choose(&mut generator.rng).unwrap();
    let calls = generator.sequence(subject, &format!("seed-{seed}-{attempt}"));
    let (expected, actual) = (answers(real, &calls), answers(ours, &calls));
    let at = expected.iter().zip(&actual).position(|(expected, actual)| expected != actual)?;
    let before =
        expected[..at].iter().rfind(|answer| answer["code"].int() < 300).unwrap_or(&Json::Null);
    let Call { path, content_type, body, .. } = &calls[at];
    let body = String::from_utf8_lossy(body.as_deref().unwrap_or_default());
    let differences = differences(&expected[at], &actual[at]);
    Some(format!(
        "seed {seed}: {content_type} {path}\n sent {body}\n onto {}\n{differences}",
        before["body"]
    ))
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn random_applies_and_patches_get_the_answers_of_a_real_server() {
    let sequences = std::env::var("SEQUENCES").map_or(120, |count| count.parse().unwrap());
    let cluster = RealCluster::up();
    let (mut real, mut ours) = (cluster.client(), server());
    define_widgets(&mut real, &widget_schema());
    define_widgets(&mut ours, &widget_schema());
    // Entries are ordered by the second, so a sequence in which one clock ticks gets another go.
    let lasting = |seed| {
        (0..4).try_fold(String::new(), |_, attempt| {
            mismatch(&mut real, &mut ours.clone(), seed, attempt)
        })
    };
    let mismatches: Vec<String> = (0..sequences).filter_map(lasting).take(10).collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}
