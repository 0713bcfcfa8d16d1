//! Admission that reaches beyond a namespace, warns, or is refused as unsupported.

use kube_settle::api::Server;
use serde_json::json;

use crate::support::{Api, Call, Reply};
use crate::{CONFIG_MAPS, server};

fn create_under_policy(expression: &str, action: &str) -> Reply {
    let mut server = server();
    let mut add = |plural: &str, spec| {
        let path = format!("/apis/admissionregistration.k8s.io/v1/{plural}");
        server.ok(&Call::new("POST", &path).body(json!({"metadata": {"name": "rule"}, "spec": spec})));
    };
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
    add(
        "validatingadmissionpolicies",
        json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}),
    );
    add(
        "validatingadmissionpolicybindings",
        json!({"policyName": "rule", "validationActions": [action]}),
    );
    server.send(&Call::new("POST", CONFIG_MAPS).body(json!({"metadata": {"name": "a"}}))).unwrap()
}

#[test]
fn a_policy_may_only_warn() {
    let reply = create_under_policy("has(object.data)", "Warn");
    let expected = "299 - \"Validation failed for ValidatingAdmissionPolicy 'rule' with binding 'rule': \
        failed expression: has(object.data)\"";
    assert_eq!((reply.code, reply.headers["warning"].to_str().unwrap()), (201, expected));
}

#[test]
fn a_policy_that_asks_who_calls_is_named_as_unsupported() {
    for expression in
        ["request.userInfo.username == 'me'", "authorizer.path('/').check('get').allowed()"]
    {
        let reply = create_under_policy(expression, "Deny");
        assert_eq!(reply.code, 501);
        assert!(reply.body["message"].str().contains(expression), "{}", reply.body);
    }
}

#[test]
fn an_ingress_without_a_class_gets_the_default_one() {
    let mut server = server();
    let create = |server: &mut Server, path: &str, body| {
        server.ok(&Call::new("POST", &format!("/apis/networking.k8s.io/v1/{path}")).body(body))
    };
    let mark = json!({"ingressclass.kubernetes.io/is-default-class": "true"});
    create(
        &mut server,
        "ingressclasses",
        json!({"metadata": {"name": "public", "annotations": mark}, "spec": {"controller": "example.com/a"}}),
    );
    let classes = [None, Some("private")].map(|class| {
        let spec = json!({"ingressClassName": class, "rules": [{"host": "example.com"}]});
        let body = json!({"metadata": {"generateName": "web-"}, "spec": spec});
        create(&mut server, "namespaces/default/ingresses", body)["spec"]["ingressClassName"].text()
    });
    assert_eq!(classes, ["public", "private"]);
}
