//! Schemas at work: ownership and patches beside a real server, protobuf bodies, and OpenAPI.

#[path = "../support/mod.rs"]
mod support;

mod messages;
mod openapi;
mod protobuf;
mod random;

use std::time::Duration;

use kube_settle::Json;
use kube_settle::api::Server;
use serde_json::{Value, json};
use support::{Api, Call};

const APPLY: &str = "application/apply-patch+yaml";
const MERGE: &str = "application/merge-patch+json";
const STRATEGIC: &str = "application/strategic-merge-patch+json";
const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

fn server() -> Server {
    Server::new("2030-01-01T00:00:00Z".parse().unwrap(), 1)
}

fn patch(path: &str, content_type: &str, body: impl Into<Json>) -> Call {
    Call::new("PATCH", path).content_type(content_type).body(body)
}

/// The definition of `widgets.example.com`, whose spec and status both have this schema.
fn widgets(schema: &Value) -> Value {
    let root = json!({"type": "object", "properties": {"spec": schema, "status": schema}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"plural": "widgets", "kind": "Widget"},
            "versions": [{
                "name": "v1", "served": true, "storage": true,
                "subresources": {"status": {}}, "schema": {"openAPIV3Schema": root},
            }],
        },
    })
}

fn define_widgets(api: &mut impl Api, schema: &Value) {
    api.ok(&patch(
        &format!("{DEFINITIONS}/widgets.example.com?fieldManager=test"),
        APPLY,
        widgets(schema),
    ));
    support::eventually("widgets are served", || {
        api.wait(Duration::from_millis(100));
        (api.send(&Call::new("GET", "/apis/example.com/v1/widgets")).unwrap().code == 200)
            .then_some(())
    });
}
