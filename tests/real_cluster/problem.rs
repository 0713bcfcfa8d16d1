//! Random nodes and pods, drawn from few enough values that they get in each other's way.

use kube_settle::Json;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const ZONE: &str = "topology.kubernetes.io/zone";

pub const NAMESPACES: [&str; 2] = ["default", "kube-public"];
const APPS: [&str; 3] = ["web", "db", "cache"];
const ZONES: [&str; 3] = ["a", "b", "c"];
const TOPOLOGY_KEYS: [&str; 3] = ["kubernetes.io/hostname", ZONE, "rack"];
const TAINT_KEYS: [&str; 2] = ["gpu", "spot"];

pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn one<T: Copy>(&mut self, values: &[T]) -> T {
        *values.choose(&mut self.0).unwrap()
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.0.random_ratio(percent, 100)
    }

    fn maybe(&mut self, percent: u32, draw: impl FnOnce(&mut Dice) -> Value) -> Value {
        if self.chance(percent) { draw(self) } else { Value::Null }
    }

    /// A list of one or two, in `percent` of the cases.
    fn some(&mut self, percent: u32, draw: impl Fn(&mut Dice) -> Value) -> Value {
        self.maybe(percent, |dice| (0..dice.one(&[1, 1, 2])).map(|_| draw(dice)).collect())
    }

    pub fn node(&mut self, name: &str) -> Json {
        let taint = |dice: &mut Dice| {
            let effect = dice.one(&["NoSchedule", "NoSchedule", "PreferNoSchedule", "NoExecute"]);
            json!([{"key": dice.one(&TAINT_KEYS), "value": dice.one(&["x", "y"]), "effect": effect}])
        };
        manifest(json!({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": name, "labels": {
                ZONE: self.maybe(90, |dice| json!(dice.one(&ZONES))),
                "rack": self.maybe(70, |dice| json!(dice.one(&["1", "2", "3"]))),
            }},
            "spec": {"unschedulable": self.chance(10), "taints": self.maybe(25, taint)},
            "status": {"capacity": {
                "cpu": self.one(&["2", "4", "8"]), "memory": self.one(&["4Gi", "16Gi"]), "pods": self.one(&["4", "110", "110"]),
                "example.com/gpu": self.maybe(30, |_| json!("2")),
            }},
        }))
    }

    /// A volume that only some nodes reach, and the claim `name` that takes it.
    pub fn storage(&mut self, namespace: &str, name: &str) -> [Json; 2] {
        let (volume, modes) =
            (format!("{namespace}-{name}"), [self.one(&["ReadWriteMany", "ReadWriteOncePod"])]);
        let affinity = json!({"required": {"nodeSelectorTerms": [self.node_term()]}});
        [
            json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": volume},
                "spec": {"accessModes": modes, "capacity": {"storage": "1Gi"}, "local": {"path": "/data"}, "nodeAffinity": affinity}}),
            json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name, "namespace": namespace},
                "spec": {"accessModes": modes, "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": "", "volumeName": volume}}),
        ]
        .map(manifest)
    }

    pub fn pod(&mut self, name: &str, nodes: &[&str]) -> Json {
        let named = |dice: &mut Dice| json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [dice.one(nodes)]}]});
        let node_terms =
            self.some(20, |dice| if dice.chance(20) { named(dice) } else { dice.node_term() });
        let sidecar = self.maybe(40, |_| json!("Always"));
        manifest(json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {
                "name": name, "namespace": NAMESPACES[usize::from(self.chance(20))], "finalizers": ["example.com/hold"],
                "labels": {"app": self.one(&APPS), "tier": self.maybe(50, |dice| json!(dice.one(&["1", "2"])))},
            },
            "spec": {
                "containers": [self.container("main", Value::Null)],
                "initContainers": self.maybe(20, |dice| json!([dice.container("first", sidecar), dice.container("second", Value::Null)])),
                "nodeSelector": self.maybe(10, |dice| json!({ZONE: dice.one(&ZONES)})),
                "tolerations": self.some(40, Dice::toleration),
                "volumes": self.maybe(10, |dice| {
                    json!([{"name": "data", "persistentVolumeClaim": {"claimName": dice.one(&["data", "data", "data", "missing"])}}])
                }),
                "topologySpreadConstraints": self.maybe(30, Dice::spread),
                "affinity": {
                    "nodeAffinity": {
                        REQUIRED: (!node_terms.is_null()).then(|| json!({"nodeSelectorTerms": node_terms})),
                        PREFERRED: self.some(20, |dice| json!({"weight": dice.one(&[1, 50]), "preference": dice.node_term()})),
                    },
                    "podAffinity": self.pod_affinity(),
                    "podAntiAffinity": self.pod_affinity(),
                },
            },
        }))
    }

    fn container(&mut self, name: &str, restart_policy: Value) -> Value {
        let gpu = self.maybe(5, |_| json!("1"));
        let port = |dice: &mut Dice| {
            let address = dice.one(&["", "0.0.0.0", "10.0.0.1", "10.0.0.2"]);
            json!([{"containerPort": 80, "hostPort": 8000 + name.len(), "protocol": dice.one(&["TCP", "TCP", "UDP"]), "hostIP": address}])
        };
        json!({
            "name": name, "image": "app", "restartPolicy": restart_policy, "ports": self.maybe(15, port),
            "resources": {"limits": {"example.com/gpu": gpu}, "requests": {
                "cpu": self.maybe(60, |dice| json!(dice.one(&["100m", "500m", "1", "3"]))),
                "memory": self.maybe(50, |dice| json!(dice.one(&["256Mi", "1Gi", "5Gi"]))),
            }},
        })
    }

    fn toleration(&mut self) -> Value {
        let effect = self.one(&["", "", "NoSchedule", "NoExecute"]);
        match self.one(&[0, 1, 1, 2, 2]) {
            0 => json!({"operator": "Exists", "effect": effect}),
            1 => json!({"key": self.one(&TAINT_KEYS), "operator": "Exists", "effect": effect}),
            _ => {
                json!({"key": self.one(&TAINT_KEYS), "value": self.one(&["x", "y"]), "effect": effect})
            }
        }
    }

    fn node_term(&mut self) -> Value {
        let test = |dice: &mut Dice| match dice.one(&[
            "In",
            "In",
            "NotIn",
            "Exists",
            "DoesNotExist",
            "Gt",
            "Lt",
        ]) {
            operator @ ("In" | "NotIn") => {
                json!({"key": ZONE, "operator": operator, "values": [dice.one(&ZONES), dice.one(&ZONES)]})
            }
            operator @ ("Gt" | "Lt") => {
                json!({"key": "rack", "operator": operator, "values": ["2"]})
            }
            operator => json!({"key": "rack", "operator": operator}),
        };
        json!({"matchExpressions": self.some(100, test)})
    }

    fn selector(&mut self) -> Value {
        match self
            .one(&["labels", "labels", "labels", "labels", "In", "NotIn", "Exists", "all", "none"])
        {
            "labels" => json!({"matchLabels": {"app": self.one(&APPS)}}),
            "Exists" => json!({"matchExpressions": [{"key": "tier", "operator": "Exists"}]}),
            "all" => json!({}),
            "none" => Value::Null,
            operator => {
                json!({"matchExpressions": [{"key": "app", "operator": operator, "values": self.some(100, |dice| json!(dice.one(&APPS)))}]})
            }
        }
    }

    /// Splits the selected pods by their tier, where there is a selector to narrow.
    fn label_keys(&mut self, selector: &Value) -> Value {
        self.maybe(if selector["matchLabels"].is_null() { 0 } else { 20 }, |_| json!(["tier"]))
    }

    fn pod_affinity(&mut self) -> Value {
        let term = |dice: &mut Dice| {
            let selector = dice.selector();
            let by_name =
                json!({"matchLabels": {"kubernetes.io/metadata.name": dice.one(&NAMESPACES)}});
            json!({
                "matchLabelKeys": dice.label_keys(&selector), "labelSelector": selector, "topologyKey": dice.one(&TOPOLOGY_KEYS),
                "namespaces": dice.some(15, |dice| json!(dice.one(&NAMESPACES))),
                "namespaceSelector": dice.maybe(15, |dice| if dice.chance(50) { json!({}) } else { by_name }),
            })
        };
        json!({
            REQUIRED: self.some(18, term),
            PREFERRED: self.some(15, |dice| json!({"weight": dice.one(&[1, 50]), "podAffinityTerm": term(dice)})),
        })
    }

    fn spread(&mut self) -> Value {
        let keys: Vec<&str> = TOPOLOGY_KEYS.into_iter().filter(|_| self.chance(45)).collect();
        let constraints = keys.into_iter().map(|key| {
            let (selector, is_hard) = (self.selector(), self.chance(70));
            let mut policy = || self.maybe(40, |dice| json!(dice.one(&["Honor", "Ignore"])));
            json!({
                "nodeAffinityPolicy": policy(), "nodeTaintsPolicy": policy(), "topologyKey": key, "maxSkew": self.one(&[1, 1, 2]),
                "matchLabelKeys": self.label_keys(&selector), "labelSelector": selector,
                "whenUnsatisfiable": if is_hard { "DoNotSchedule" } else { "ScheduleAnyway" },
                "minDomains": self.maybe(if is_hard { 20 } else { 0 }, |dice| json!(dice.one(&[2, 4]))),
            })
        });
        constraints.collect()
    }
}

/// As a merge patch, which leaves out the nulls.
fn manifest(fields: Value) -> Json {
    let mut whole = json!({});
    json_patch::merge(&mut whole, &fields);
    whole.into()
}
