//! The wording of refusals, which the recorded cases leave out, and what depends on the clock.
//! Each message is the real server's.

use std::time::Duration;

use kube_settle::Json;
use serde_json::{Value, json};

use crate::support::{Api, Call};
use crate::{APPLY, define_widgets, patch, server};

const PODS: &str = "/api/v1/namespaces/default/pods";

fn pod(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec})
}

fn apply(manager: &str, spec: Value) -> Call {
    patch(&format!("{PODS}/a?fieldManager={manager}"), APPLY, pod(spec))
}

fn refusal(api: &mut impl Api, call: &Call) -> String {
    api.send(call).unwrap().body["message"].str().into()
}

#[test]
fn a_value_of_the_wrong_type_is_named_as_go_names_it() {
    let cases = [
        (
            json!({"containers": "a"}),
            "string into Go struct field PodSpec.spec.containers of type []v1.Container",
        ),
        (
            json!({"dnsPolicy": 3}),
            "number into Go struct field PodSpec.spec.dnsPolicy of type v1.DNSPolicy",
        ),
        (
            json!({"nodeSelector": {"a": 1}}),
            "number into Go struct field PodSpec.spec.nodeSelector of type string",
        ),
        (
            json!({"containers": [{"ports": [{"containerPort": 1.5}]}]}),
            "number 1.5 into Go struct field ContainerPort.spec.containers.ports.containerPort of type int32",
        ),
    ];
    for (spec, cause) in cases {
        assert_eq!(
            refusal(&mut server(), &Call::new("POST", PODS).body(pod(spec))),
            format!(
                "Pod in version \"v1\" cannot be handled as a Pod: json: cannot unmarshal {cause}"
            )
        );
    }
}

#[test]
fn an_apply_that_does_not_fit_the_schema_says_where() {
    let cases = [
        (json!({"bogus": 1}), ".spec.bogus: field not declared in schema"),
        (
            json!({"containers": [{"name": "a"}, {"name": "a"}]}),
            r#".spec.containers: duplicate entries for key [name="a"]"#,
        ),
        (
            json!({"volumes": [{"name": "a", "emptyDir": 3}]}),
            r#".spec.volumes[name="a"].emptyDir: expected map, got &{3}"#,
        ),
    ];
    for (spec, cause) in cases {
        let expected = format!("failed to create typed patch object (/a; /v1, Kind=Pod): {cause}");
        assert_eq!(refusal(&mut server(), &apply("one", spec)), expected);
    }
}

#[test]
fn a_conflict_names_each_owner_and_field() {
    let mut server = server();
    let spec = |image, seconds| json!({"activeDeadlineSeconds": seconds, "containers": [{"name": "c", "image": image}]});
    server.ok(&Call::new("POST", &format!("{PODS}?fieldManager=one")).body(pod(spec("i:1", 9))));
    assert_eq!(
        refusal(&mut server, &apply("two", spec("i:1", 8))),
        r#"Apply failed with 1 conflict: conflict with "one" using v1: .spec.activeDeadlineSeconds"#
    );
    assert_eq!(
        refusal(&mut server, &apply("two", spec("i:2", 8))),
        "Apply failed with 2 conflicts: conflicts with \"one\" using v1:\n\
         - .spec.activeDeadlineSeconds\n- .spec.containers[name=\"c\"].image"
    );
}

/// How many writes two managers cause by applying the same again, in turns, seconds apart.
fn needless_writes(container: Value) -> i64 {
    let mut server = server();
    let mut round = || {
        let versions =
            [("one", container.clone()), ("two", json!({"name": "c", "image": "i", "env": []}))]
                .map(|(manager, container)| {
                    server.wait(Duration::from_secs(2));
                    let pod = server.ok(&apply(manager, json!({"containers": [container]})));
                    pod["metadata"]["resourceVersion"].str().parse::<i64>().unwrap()
                });
        versions[1]
    };
    let first = round();
    round() - first
}

#[test]
fn applies_of_empty_lists_write_again_only_when_their_entries_change_places() {
    assert_eq!(needless_writes(json!({"name": "c", "image": "i"})), 0);
    assert_eq!(needless_writes(json!({"name": "c", "image": "i", "args": []})), 2);
}

#[test]
fn applying_empty_metadata_to_a_custom_object_writes_each_time() {
    let mut server = server();
    define_widgets(&mut server, &json!({"type": "integer"}));
    let mut writes_again = |metadata: Value| {
        let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata, "spec": 1});
        let call = patch(
            "/apis/example.com/v1/namespaces/default/widgets/a?fieldManager=one",
            APPLY,
            widget,
        );
        let first = server.ok(&call);
        server.wait(Duration::from_secs(2));
        server.ok(&call) != first
    };
    assert!(!writes_again(json!({"name": "a", "creationTimestamp": null})));
    assert!(writes_again(json!({"name": "a", "finalizers": []})));
    assert!(writes_again(json!({"name": "a", "labels": {}})));
}

#[test]
fn the_owner_of_a_part_owns_the_whole_once_its_definition_makes_it_atomic() {
    let mut server = server();
    let mut apply = |map_type: &str, manager: &str, spec: Value| -> Json {
        let values = json!({"type": "string"});
        let schema = json!({"type": "object", "additionalProperties": values, "x-kubernetes-map-type": map_type});
        define_widgets(&mut server, &schema);
        let path =
            format!("/apis/example.com/v1/namespaces/default/widgets/a?fieldManager={manager}");
        let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": spec});
        server.send(&patch(&path, APPLY, widget)).unwrap().body
    };
    assert_eq!(apply("granular", "one", json!({"a": "1"}))["kind"], "Widget");
    assert_eq!(apply("atomic", "two", json!({"b": "2"}))["details"]["causes"][0]["field"], ".spec");
}
