//! Discovery and tables.

use kube_settle::Json;
use kube_settle::api::Server;
use serde_json::json;

use crate::WIDGETS;
use crate::support::{Api, Call, RealCluster, differences};

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";

fn with_widgets() -> Server {
    let mut server = Server::new("2030-01-01T00:00:00Z".parse().unwrap(), 0);
    server.ok(&Call::new("POST", DEFINITIONS).body(WIDGETS));
    server
}

#[test]
fn a_definition_is_discovered_for_as_long_as_it_exists() {
    let mut server = with_widgets();
    assert_eq!(
        server.ok(&Call::new("GET", "/apis/example.com"))["preferredVersion"]["version"],
        "v1"
    );
    let groups = server.ok(&Call::new("GET", "/apis").accept(AGGREGATED));
    let widgets = &groups["items"].items().last().unwrap()["versions"][0]["resources"][0];
    assert_eq!(
        (widgets["shortNames"][0].str(), widgets["subresources"][0]["subresource"].str()),
        ("wd", "status")
    );
    server.ok(&Call::new("DELETE", &format!("{DEFINITIONS}/widgets.example.com")));
    assert_eq!(server.send(&Call::new("GET", "/apis/example.com/v1")).unwrap().code, 404);
}

#[test]
fn a_table_has_the_printer_columns_of_its_definition() {
    let (mut server, widgets) = (with_widgets(), "/apis/example.com/v1/namespaces/default/widgets");
    let widget = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "size": 3});
    server.ok(&Call::new("POST", widgets).body(widget));
    let row = &server
        .ok(&Call::new("GET", &format!("{widgets}?includeObject=Object")).accept(TABLE))["rows"][0];
    assert_eq!((&row["cells"], &row["object"]["size"]), (&json!(["a", 3]).into(), &Json::from(3)));
}

#[test]
#[ignore = "needs etcd and kube-apiserver"]
fn resources_and_columns_are_those_of_a_real_server() {
    let (cluster, mut ours) = (RealCluster::up(), with_widgets());
    let mut real = cluster.client();
    let mut compare = |call: Call, part: &str, unequal: &str| {
        let [real, ours] = [real.ok(&call), ours.ok(&call)].map(|mut answer| {
            answer[part].list_mut().iter_mut().for_each(|item| drop(item.remove(unequal)));
            answer[part].clone()
        });
        assert!(real == ours, "{}\n{}", call.path, differences(&real, &ours));
    };
    for (version, plurals) in [
        (
            "/api/v1",
            "pods services endpoints nodes namespaces events secrets persistentvolumes persistentvolumeclaims",
        ),
        ("/apis/apps/v1", "deployments replicasets statefulsets daemonsets controllerrevisions"),
        ("/apis/batch/v1", "jobs cronjobs"),
        ("/apis/policy/v1", "poddisruptionbudgets"),
        ("/apis/events.k8s.io/v1", "events"),
    ] {
        compare(Call::new("GET", version), "resources", "storageVersionHash");
        for plural in plurals.split(' ') {
            compare(
                Call::new("GET", &format!("{version}/{plural}")).accept(TABLE),
                "columnDefinitions",
                "description",
            );
        }
    }
}
