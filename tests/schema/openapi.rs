//! The OpenAPI documents, and what kubectl makes of them.

use kube_settle::Json;
use serde_json::{Value, json};

use crate::support::{Api, Call, RealCluster, differences};
use crate::{define_widgets, server};

fn widget_schema() -> Value {
    json!({"type": "object", "required": ["size", "note"], "properties": {
        "size": {"type": "integer", "description": "How large it is.", "minimum": 1},
        "note": {"type": "string", "nullable": true},
        "port": {"x-kubernetes-int-or-string": true},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    }})
}

/// The version 2 document and each one of version 3, with their paths.
fn documents(api: &mut impl Api) -> Vec<(String, Json)> {
    let index = api.ok(&Call::new("GET", "/openapi/v3"));
    let paths = index["paths"].entries().iter().map(|(root, _)| format!("/openapi/v3/{root}"));
    let with_document = |path: String| (path.clone(), api.ok(&Call::new("GET", &path)));
    paths.chain(["/openapi/v2".into()]).map(with_document).collect()
}

fn definitions(document: &Json) -> &Json {
    document.get("definitions").unwrap_or(&document["components"]["schemas"])
}

fn references(value: &Json) -> Vec<&str> {
    let inner = value.items().iter().chain(value.entries().iter().map(|(_, value)| value));
    inner.flat_map(references).chain(value["$ref"].as_str()).collect()
}

#[test]
fn each_document_defines_all_that_it_refers_to() {
    let mut server = server();
    define_widgets(&mut server, &widget_schema());
    let documents = documents(&mut server);
    assert!(documents.iter().any(|(path, _)| path == "/openapi/v3/apis/example.com/v1"));
    for (path, document) in documents {
        for reference in references(&document) {
            let name = reference.rsplit('/').next().unwrap();
            assert!(definitions(&document)[name].as_map().is_some(), "{path} lacks {name}");
        }
    }
}

/// A schema without its prose and the notes that no client acts on, and with bare references.
fn essence(schema: &Json) -> Json {
    let mut schema = schema.clone();
    if let Some(wrapped) = schema.remove("allOf") {
        schema["$ref"] = wrapped[0]["$ref"].clone();
    }
    for key in ["description", "x-kubernetes-unions", "x-kubernetes-selectable-fields"] {
        schema.remove(key);
    }
    // A list without a type is atomic.
    if schema["type"] != "array" || schema["x-kubernetes-list-type"] == "atomic" {
        schema.remove("x-kubernetes-list-type");
    }
    if schema["default"].as_map().is_some() {
        schema.remove("default");
    }
    if let Some(required) = schema.get_mut("required") {
        required.list_mut().sort_by_key(Json::text);
    }
    for key in ["items", "additionalProperties"] {
        if let Some(element) = schema.get_mut(key) {
            element.remove("default");
            element.remove("enum");
            *element = essence(element);
        }
    }
    if let Some(properties) = schema.get_mut("properties") {
        properties.map_mut().iter_mut().for_each(|(_, property)| *property = essence(property));
    }
    schema
}

#[test]
#[ignore = "needs kube-apiserver and etcd"]
fn each_definition_says_what_that_of_a_real_server_says() {
    let cluster = RealCluster::up();
    let (mut real, mut ours) = (cluster.client(), server());
    define_widgets(&mut real, &widget_schema());
    define_widgets(&mut ours, &widget_schema());
    // The real server publishes a definition a moment after it serves it.
    for path in ["/openapi/v2", "/openapi/v3/apis/example.com/v1"] {
        crate::support::eventually("widgets are published", || {
            let document = real.send(&Call::new("GET", path)).ok()?.body;
            definitions(&document).get("com.example.v1.Widget").map(drop)
        });
    }
    let mut found = String::new();
    for (path, document) in documents(&mut ours) {
        let theirs = real.ok(&Call::new("GET", &path));
        for (name, definition) in definitions(&document).entries() {
            let [mut expected, mut actual] =
                [&definitions(&theirs)[name.as_str()], definition].map(essence);
            // Types of no group are marked with every group there.
            if name.contains("apimachinery") {
                expected.remove("x-kubernetes-group-version-kind");
                actual.remove("x-kubernetes-group-version-kind");
            }
            if expected != actual {
                found += &format!("{path} {name}\n{}", differences(&expected, &actual));
            }
        }
    }
    assert!(found.is_empty(), "{found}");
}

#[cfg(feature = "cli")]
#[test]
#[ignore = "needs kubectl"]
fn kubectl_explains_kinds_by_either_version() {
    let served = crate::support::Served::start(&["--bare"]);
    define_widgets(&mut served.client(), &widget_schema());
    for output in ["plaintext", "plaintext-openapiv2"] {
        let explain = |field: &str| {
            let ran =
                served.command("kubectl").args(["explain", field, "-o", output]).output().unwrap();
            assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
            String::from_utf8(ran.stdout).unwrap()
        };
        assert!(
            explain("deployments.spec.template.spec.containers")
                .contains("name\t<string> -required-")
        );
        assert!(explain("widgets.spec.size").contains("How large it is."));
    }
}
