//! What a working cluster has and a bare API server lacks.

use super::kubelet::node::{self, node_manifest};
use super::namespaces::missing_fixtures;
use super::volumes::{DEFAULT_CLASS, DRIVER};
use super::writes::creation;
use crate::api::{KindId, Object, Request, Server, Verb};
use crate::json::Json;

const WRITER: &str = "cluster";

/// Adds `nodes` ready nodes named `node-1` and so on, a default storage class, and what each
/// namespace is given. A cluster that takes over from here has nothing to do.
pub fn furnish(server: &mut Server, nodes: usize) {
    for number in 1..=nodes {
        let mut manifest = node_manifest(&format!("node-{number}"));
        manifest["status"] = node::status(&manifest, server.revision() + 1, server.now());
        if let Some(node) = create(server, KindId::NODE, manifest) {
            untaint(server, &node);
        }
    }
    let class = map! {
        "metadata" => map! {"name" => "standard", "annotations" => map! {DEFAULT_CLASS => "true"}},
        "provisioner" => DRIVER,
        "allowVolumeExpansion" => true,
    };
    create(server, KindId::STORAGE_CLASS, class);
    let namespaces = server.list(KindId::NAMESPACE, "");
    let fixtures: Vec<_> =
        namespaces.flat_map(|namespace| missing_fixtures(namespace.name(), server)).collect();
    for (kind, body) in fixtures {
        create(server, kind, body);
    }
}

/// Leaves alone what is there already.
fn create(server: &mut Server, kind: KindId, body: Json) -> Option<Object> {
    match server.call(&creation(server, WRITER, kind, body)) {
        Ok(answer) => answer.object().cloned(),
        Err(error) if error.reason == "AlreadyExists" => None,
        Err(error) => panic!("the server refuses what every cluster has: {error}"),
    }
}

/// Every node is admitted with the taint of one that is not ready.
fn untaint(server: &mut Server, node: &Object) {
    let mut body = node.json().clone();
    body["spec"].remove("taints");
    let request = Request::new(WRITER, Verb::Update, node.key().clone()).body(body);
    server.call(&request).expect("a node may lose its taints");
}
