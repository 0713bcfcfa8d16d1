//! The API server: the time from the bytes of a request to those of its answer, and how that grows
//! with the input. Then `settle serve` under concurrent clients.

mod support;
#[path = "../tests/support/mod.rs"]
mod test_support;

use std::time::Duration;

use kube_settle::api::{Caller, Server};
use serde_json::{Map, Value, json};
use support::{Bench, timed};
use test_support::{Api, Call, Served};

const PODS: &str = "/api/v1/namespaces/default/pods";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const WIDGETS: &str = "/apis/g0.example.com/v1/namespaces/default/widgets";

/// A name, and the time that a piece of work takes at a given percentage of its full size.
type Growing = (&'static str, fn(usize) -> Duration);

fn main() {
    let mut bench = Bench::new();
    verbs(&mut bench);
    let cases: [Growing; 4] = [
        ("apply to a ConfigMap of 1 MiB", apply_to_config_map),
        ("apply to a custom object of 1 MiB", apply_to_widget),
        ("install 5 MiB of definitions", install_definitions),
        ("create, patch and list 1,000 custom objects", many_widgets),
    ];
    for (name, work) in cases {
        let [tenth, whole] =
            [10, 100].map(|size| bench.mean(&format!("{name}, {size}%"), |_| work(size)));
        println!("{name}: {:.1} ms, which is {:.1}x a tenth of it", whole * 1e3, whole / tenth);
    }
    for clients in [1, 8, 64] {
        concurrent(&mut bench, clients);
    }
}

fn new_server() -> Server {
    Server::new(jiff::Timestamp::UNIX_EPOCH, 0)
}

/// The time that the server takes over a request which must succeed.
fn serve(server: &mut Server, call: &Call) -> Duration {
    let (request, caller) = (call.to_http().unwrap(), Caller::default());
    timed(|| {
        let response = server.serve(&request, &caller).response;
        assert!(response.status().is_success(), "{:?}", response.body());
    })
}

fn merge(path: &str, patch: Value) -> Call {
    Call::new("PATCH", path).content_type("application/merge-patch+json").body(patch)
}

fn pod(name: &str, turn: u64) -> Value {
    let container = json!({
        "name": "app", "image": "app:1", "ports": [{"containerPort": 80}], "env": [{"name": "MODE", "value": "fast"}],
        "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}},
    });
    let metadata = json!({"name": name, "labels": {"app": "web", "turn": turn.to_string()}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}})
}

/// Each verb on one of a thousand pods.
fn verbs(bench: &mut Bench) {
    let mut full = new_server();
    for number in 0..1000 {
        serve(&mut full, &Call::new("POST", PODS).body(pod(&format!("pod-{number}"), 0)));
    }
    let one = format!("{PODS}/pod-0");
    let mut time = |name: &str, next: &dyn Fn(&mut Server, u64) -> Call| {
        let mut server = full.clone();
        let mean = bench.mean(name, |turn| {
            server.compact(server.revision());
            let call = next(&mut server, turn + 1);
            serve(&mut server, &call)
        });
        println!("{name}: {:.1} µs", mean * 1e6);
    };
    time("create", &|server, turn| {
        server.send(&Call::new("DELETE", &one)).unwrap();
        Call::new("POST", PODS).body(pod("pod-0", turn))
    });
    time("get", &|_, _| Call::new("GET", &one));
    time("update", &|server, turn| {
        let mut pod = server.ok(&Call::new("GET", &one));
        pod["metadata"]["labels"].set("turn", turn.to_string());
        Call::new("PUT", &one).body(pod)
    });
    time("patch", &|_, turn| {
        merge(&one, json!({"metadata": {"labels": {"turn": turn.to_string()}}}))
    });
    time("list of 1,000", &|_, _| Call::new("GET", PODS));
}

/// Applies an object, then another version of it, and times the second.
fn apply_twice(server: &mut Server, path: &str, version: impl Fn(usize) -> Value) -> Duration {
    let call = Call::new("PATCH", &format!("{path}/large?fieldManager=bench"))
        .content_type("application/apply-patch+yaml");
    serve(server, &call.clone().body(version(0)));
    serve(server, &call.body(version(1)))
}

/// Each version drops a key of the one before and adds one.
fn apply_to_config_map(size: usize) -> Duration {
    apply_twice(&mut new_server(), "/api/v1/namespaces/default/configmaps", |first| {
        let entry = |number| (format!("key-{number}"), Value::from("x".repeat(90)));
        let data = Map::from_iter((first..first + size * 100).map(entry));
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "large"}, "data": data})
    })
}

fn apply_to_widget(size: usize) -> Duration {
    let mut server = with_widgets();
    apply_twice(&mut server, WIDGETS, |first| widget("large", first..first + size * 45))
}

fn widget(name: &str, parts: std::ops::Range<usize>) -> Value {
    let parts =
        parts.map(|number| json!({"name": format!("part-{number}"), "note": "x".repeat(200)}));
    json!({"apiVersion": "g0.example.com/v1", "kind": "Widget", "metadata": {"name": name}, "spec": {"parts": Vec::from_iter(parts)}})
}

/// Widgets in the group `number`. Each of its `extras` adds about 500 bytes of schema.
fn definition(number: usize, extras: usize) -> Call {
    let text = json!({"type": "string", "maxLength": 500});
    let parts = json!({
        "type": "array", "maxItems": 5000, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
        "items": {"type": "object", "required": ["name"], "properties": {"name": text, "note": text, "weight": {"type": "integer", "default": 1}}},
    });
    let extra = |index| {
        let properties = json!({"id": {"type": "string", "pattern": "^[a-z]+$"}, "most": {"type": "integer", "minimum": 0}});
        let rules = json!([{"rule": format!("!has(self.most) || self.most < {index}")}]);
        let schema = json!({"type": "object", "description": "text ".repeat(64), "properties": properties, "x-kubernetes-validations": rules});
        (format!("extra{index}"), schema)
    };
    let properties = Map::from_iter((0..extras).map(extra).chain([("parts".to_owned(), parts)]));
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": properties}}});
    let group = format!("g{number}.example.com");
    Call::new("POST", DEFINITIONS).body(json!({
        "metadata": {"name": format!("widgets.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"plural": "widgets", "kind": "Widget"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    }))
}

fn with_widgets() -> Server {
    let mut server = new_server();
    serve(&mut server, &definition(0, 0));
    server
}

fn install_definitions(size: usize) -> Duration {
    let mut server = new_server();
    (0..size / 5).map(|number| serve(&mut server, &definition(number, 512))).sum()
}

fn many_widgets(size: usize) -> Duration {
    let mut server = with_widgets();
    let writes = (0..size * 10).flat_map(|number| {
        let name = format!("widget-{number}");
        let label =
            merge(&format!("{WIDGETS}/{name}"), json!({"metadata": {"labels": {"seen": "yes"}}}));
        [Call::new("POST", WIDGETS).body(widget(&name, 0..3)), label]
    });
    writes.chain([Call::new("GET", WIDGETS)]).map(|call| serve(&mut server, &call)).sum()
}

/// Each client has its own connection, and creates, patches, gets and deletes its own pod.
fn concurrent(bench: &mut Bench, count: usize) {
    const REQUESTS: usize = 1024;
    let served = Served::start(&["--bare"]);
    let mut clients = Vec::from_iter((0..count).map(|number| {
        let name = format!("pod-{number}");
        let path = format!("{PODS}/{name}");
        let calls = [
            Call::new("POST", PODS).body(pod(&name, 0)),
            merge(&path, json!({"metadata": {"labels": {"turn": "1"}}})),
            Call::new("GET", &path),
            Call::new("DELETE", &path),
        ];
        (served.client(), calls)
    }));
    let mean = bench.mean(&format!("serve {count} clients"), |_| {
        timed(|| {
            std::thread::scope(|scope| {
                for (client, calls) in &mut clients {
                    let calls = calls.iter().cycle().take(REQUESTS / count);
                    scope.spawn(move || calls.for_each(|call| drop(client.ok(call))));
                }
            })
        })
    });
    println!("settle serve, {count} clients: {:.0} requests a second", REQUESTS as f64 / mean);
}
