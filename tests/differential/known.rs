//! The differences that `docs/api-server.md` owns up to. A sequence ends at the first that it meets.

use kube_settle::Json;

use crate::support::Reply;

/// The name of the known difference that explains these two replies to `step`.
pub fn difference(step: &Json, real: &Reply, ours: &Reply) -> Option<&'static str> {
    let path = step["path"].str();
    let managers = |reply: &Reply| reply.body["metadata"]["managedFields"].to_string();
    let known = [
        (
            "status of an absent Service",
            path.contains("/services/") && path.contains("/status") && ours.code == 404,
        ),
        (
            "list item without its key",
            managers(real) == "null" && managers(ours).contains("\"k:{}\""),
        ),
    ];
    known.into_iter().find(|(_, applies)| *applies).map(|(name, _)| name)
}
