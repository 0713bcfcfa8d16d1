//! The differences that `docs/api-server.md` owns up to. A sequence ends at the first that it meets.

use kube_settle::Json;

use crate::support::Reply;

/// The name of the known difference that explains these two replies to `step`.
pub fn difference(step: &Json, real: &Reply, ours: &Reply) -> Option<&'static str> {
    let (path, body) = (step["path"].str(), &step["body"]);
    let is_for = |plurals: &[&str]| path.split(['/', '?']).any(|part| plurals.contains(&part));
    let has_managers = |reply: &Reply| !reply.body["metadata"]["managedFields"].is_null();
    let generation = |reply: &Reply| reply.body["metadata"]["generation"].int();
    let refuses =
        |reply: &Reply, field| !reply.body["details"]["causes"].find("field", field).is_null();
    let known = [
        ("wrong kind", refuses(real, "kind") && refuses(ours, "kind")),
        (
            "empty or absent",
            is_for(&["configmaps", "secrets", "storageclasses", "roles", "endpointslices"])
                && empties_a_field(body)
                || is_for(&["nodes"]) && empties_a_field(&body["status"])
                || is_for(&["persistentvolumeclaims"])
                    && refuses(real, "spec.resources[storage]")
                    && refuses(ours, "spec")
                    && !refuses(real, "spec")
                || is_for(&["networkpolicies"]) && generation(real) == generation(ours) + 1,
        ),
        (
            "list item without its key",
            is_for(&["serviceaccounts", "widgets"])
                && real.code == ours.code
                && !has_managers(real)
                && has_managers(ours),
        ),
        (
            "status of a Service",
            is_for(&["services"])
                && is_for(&["status"])
                && (ours.code == 404 || ours.body["spec"]["type"] == "ExternalName"),
        ),
        ("metadata of a DaemonSet", is_for(&["daemonsets"]) && !step["accept"].is_null()),
        (
            "scale without replicas",
            real.body["message"]
                .str()
                .contains("convert CR to an invalid group/version: autoscaling/v1"),
        ),
    ];
    known.into_iter().find(|(_, applies)| *applies).map(|(name, _)| name)
}

/// Whether an object or a patch can leave a top-level field as an empty list or map.
fn empties_a_field(body: &Json) -> bool {
    let operands =
        body.items().iter().filter(|operation| operation["path"].str().rfind('/') == Some(0));
    let fields = body.entries().iter().filter(|(key, _)| key != "metadata").map(|(_, value)| value);
    let adds_nothing = |(key, value): &(_, Json)| value.is_null() || key == "$patch";
    body.items().iter().any(|operation| operation["op"] == "remove")
        || fields.chain(operands.map(|operation| &operation["value"])).any(|value| match value {
            Json::Map(map) => map.entries().iter().all(adds_nothing),
            Json::List(items) => items.iter().all(|item| item.get("$patch").is_some()),
            _ => false,
        })
}
