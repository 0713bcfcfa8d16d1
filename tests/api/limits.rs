//! Requests that are too large or too deep, and what the server warns of.

use serde_json::json;

use crate::support::{Api, Call, Reply};
use crate::{CONFIG_MAPS, WIDGETS, install_widgets, server};

fn patch_widget(content_type: &str, body: impl Into<kube_settle::Json>) -> Reply {
    let mut server = server();
    install_widgets(&mut server);
    let call = Call::new("PATCH", &format!("{WIDGETS}/a?fieldManager=test"));
    server.send(&call.content_type(content_type).body(body)).unwrap()
}

fn merge(body: impl Into<kube_settle::Json>) -> Reply {
    patch_widget("application/merge-patch+json", body)
}

fn operate(operations: impl Iterator<Item = serde_json::Value>) -> Reply {
    patch_widget("application/json-patch+json", serde_json::Value::from_iter(operations))
}

fn nested(depth: usize) -> String {
    format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth))
}

#[test]
fn a_body_may_have_3_mib_and_an_object_half_of_that() {
    let code = |bytes| merge(json!({"text": "x".repeat(bytes)})).code;
    assert_eq!([1 << 20, 2 << 20, 3 << 20].map(code), [200, 500, 413]);
}

#[test]
fn nesting_that_only_the_real_server_takes_is_named_as_unsupported() {
    assert_eq!([120, 200, 20_000].map(|depth| merge(nested(depth)).code), [200, 501, 400]);
}

#[test]
fn deep_yaml_is_refused() {
    let body = format!("a: {}{}", "[".repeat(5000), "]".repeat(5000));
    assert!(matches!(patch_widget("application/apply-patch+yaml", body).code, 400 | 501));
}

#[test]
fn a_json_patch_cannot_blow_an_object_up() {
    let start = || std::iter::once(json!({"op": "add", "path": "/a", "value": {}}));
    let double = |n| json!({"op": "copy", "from": "/a", "path": format!("/a/{n}")});
    assert_eq!(operate(start().chain((0..60).map(double))).code, 422);
    let wrap = [
        json!({"op": "add", "path": "/b", "value": {}}),
        json!({"op": "move", "from": "/a", "path": "/b/a"}),
        json!({"op": "move", "from": "/b", "path": "/a"}),
    ];
    assert_eq!(operate(start().chain(wrap.iter().cloned().cycle().take(30))).code, 200);
    assert_eq!(operate(start().chain(wrap.iter().cloned().cycle().take(9000))).code, 422);
    assert_eq!(operate(wrap.into_iter().cycle().take(10_001)).code, 413);
}

fn warnings(reply: &Reply) -> Vec<&str> {
    reply.headers.get_all("warning").iter().map(|value| value.to_str().unwrap()).collect()
}

#[test]
fn an_unknown_field_earns_a_warning_unless_it_is_to_be_ignored() {
    let post = |query| {
        let body = json!({"metadata": {"name": "a"}, "date": {}});
        server().send(&Call::new("POST", &format!("{CONFIG_MAPS}{query}")).body(body)).unwrap()
    };
    assert_eq!(warnings(&post("")), [r#"299 - "unknown field \"date\"""#]);
    assert!(warnings(&post("?fieldValidation=Ignore")).is_empty());
}

#[test]
fn a_deprecated_version_earns_a_warning() {
    let mut server = server();
    install_widgets(&mut server);
    let reply = server.send(&Call::new("GET", &WIDGETS.replace("v1", "v0"))).unwrap();
    assert_eq!(warnings(&reply), [r#"299 - "example.com/v0 Widget is deprecated""#]);
}
