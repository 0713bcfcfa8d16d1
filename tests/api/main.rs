//! What a recording cannot show of the API server: compaction, stale reads, limits, headers, and
//! that no request panics it.

mod admission;
mod fuzz;
mod history;
mod limits;
#[path = "../support/mod.rs"]
mod support;

use kube_settle::Json;
use kube_settle::api::Server;
use serde_json::json;
use support::{Api, Call};

const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const WIDGETS: &str = "/apis/example.com/v1/namespaces/default/widgets";

fn server() -> Server {
    Server::new("2025-06-01T12:00:00Z".parse().unwrap(), 0)
}

fn create(server: &mut Server, name: &str) -> Json {
    server.ok(&Call::new("POST", CONFIG_MAPS).body(json!({"metadata": {"name": name}})))
}

/// Defines Widgets that hold anything, and makes the one named `a`.
fn install_widgets(server: &mut Server) {
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let version = |name, storage: bool| json!({"name": name, "served": true, "storage": storage, "deprecated": !storage, "schema": {"openAPIV3Schema": schema}});
    server.ok(&Call::new("POST", DEFINITIONS).body(json!({
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"plural": "widgets", "kind": "Widget"},
            "versions": [version("v1", true), version("v0", false)],
        },
    })));
    let widget =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}});
    server.ok(&Call::new("POST", WIDGETS).body(widget));
}
