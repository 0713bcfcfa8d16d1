//! Writes to the status of a pod.

use super::check_mirror;
use crate::api::kinds::check::Check::{self, *};
use crate::api::kinds::check::{address, ip, one_per_family};
use crate::api::kinds::fill::{edit, edit_each, or};
use crate::api::kinds::keep;
use crate::api::{Field, names};
use crate::json::Json;

/// Keeps what writers that know no better leave out.
pub fn prepare(pod: &mut Json, old: &Json) {
    edit(pod, "metadata", |metadata| {
        keep(metadata, &old["metadata"], &["ownerReferences", "deletionTimestamp"])
    });
    let old = &old["status"];
    edit(pod, "status", |status| {
        or(status, "qosClass", &old["qosClass"]);
        or(status, "observedGeneration", &old["observedGeneration"]);
        edit_each(status, "conditions", |_, condition| {
            or(
                condition,
                "observedGeneration",
                &old["conditions"].find("type", condition["type"].str())["observedGeneration"],
            );
        });
    });
}

pub fn validate(pod: Field<'_>, old_pod: &Json) {
    const GENERATION: (&str, Check) =
        ("observedGeneration", Range(0, i64::MAX, "must be a non-negative integer"));
    check_mirror(pod, old_pod);
    let (status, old) = (pod.at("status"), &old_pod["status"]);
    if !status["conditions"].shares(&old["conditions"]) {
        for condition in status.at("conditions").each() {
            condition.check(&[GENERATION]);
            condition.named("Type", &condition["type"]).follows(names::qualified_name);
        }
    }
    status.check(&[("nominatedNodeName", Form(names::dns_subdomain)), GENERATION]);
    status.unchanged(old, &["qosClass"]);
    check_restarts(status, old, &old_pod["spec"]);
    if let Some(first) = status["hostIPs"]
        .items()
        .first()
        .filter(|first| first["ip"].str() != status["hostIP"].str())
    {
        status.at("hostIPs[0].ip").invalid_value(&first["ip"], "must be equal to `hostIP`");
    }
    for name in ["podIPs", "hostIPs"].into_iter().filter(|name| status[*name] != old[*name]) {
        let list = status.at(name);
        list.each().for_each(|entry| entry.text_follows(entry["ip"].str(), ip));
        let addresses = Vec::from_iter(list.items().iter().map(|entry| address(entry["ip"].str())));
        one_per_family(list, "IP", &addresses);
    }
}

/// A container that has ended stays so, unless the pod's policy restarts it.
fn check_restarts(status: Field<'_>, old: &Json, spec: &Json) {
    for name in ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"] {
        for (index, before) in old[name].items().iter().enumerate() {
            let Some(end) = before["state"].get("terminated") else { continue };
            let container = before["name"].str();
            let sidecar = name == "initContainerStatuses"
                && spec["initContainers"].find("name", container)["restartPolicy"] == "Always";
            let by_policy = spec["restartPolicy"] == "Always"
                || spec["restartPolicy"] == "OnFailure" && end["exitCode"] != 0;
            let restarts = name != "ephemeralContainerStatuses" && (by_policy || sidecar);
            let now = status[name].find("name", container);
            if !restarts && !now.is_null() && now["state"]["terminated"].is_null() {
                status
                    .at(name)
                    .item(index)
                    .at("state")
                    .forbidden("may not be transitioned to non-terminated state");
            }
        }
    }
}
