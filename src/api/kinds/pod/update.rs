//! What may change in the spec of a pod that exists: directly, by a resize, or by debugging it.

use super::placement::{REQUIRED, TOLERATION, keep_node_affinity};
use super::resources::quality_of_service;
use super::spec::MIRROR;
use super::{CONTAINER_LISTS, check_images};
use crate::api::Field;
use crate::api::kinds::check::Check::Each;
use crate::api::kinds::fill::edit_each;
use crate::api::kinds::{alike, alike_but_for, keep};
use crate::json::{Json, diff};

const UPDATABLE: &str = "pod updates may not change fields other than `spec.containers[*].image`,\
    `spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,\
    `spec.tolerations` (only additions to existing tolerations),\
    `spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

pub fn check_update(spec: Field<'_>, old: &Json) {
    let mut rest = spec.json().clone();
    for name in CONTAINER_LISTS {
        let list = spec.at(name);
        if list.items().len() != old[name].items().len() {
            return list.forbidden("pod updates may not add or remove containers");
        }
        list.each().for_each(|container| {
            container.at("image").required_if(container["image"].is_null(), "")
        });
        check_images(list);
        edit_each(&mut rest, name, |index, container| {
            keep(container, &old[name][index], &["image"])
        });
    }
    let deadline = spec.at("activeDeadlineSeconds");
    match (deadline.as_i64(), old["activeDeadlineSeconds"].as_i64()) {
        (Some(..0), _) => return deadline.invalid("must be between 0 and 2147483647, inclusive"),
        (Some(new), Some(old)) if new > old => {
            return deadline.invalid("must be less than or equal to previous value");
        }
        (None, Some(_)) => deadline.invalid("must not update from a positive integer to nil value"),
        _ => {}
    }
    let tolerations = spec.at("tolerations");
    let stays = |old: &Json| {
        tolerations.items().iter().any(|new| alike_but_for(new, old, &["tolerationSeconds"]))
    };
    if old["tolerations"].items().iter().all(stays) {
        tolerations.check(&[("", Each(TOLERATION))]);
    } else {
        tolerations
            .forbidden("existing toleration can not be modified except its tolerationSeconds");
    }
    for gate in spec.at("schedulingGates").each() {
        let name = gate["name"].str();
        let fault =
            format_args!("only deletion is allowed, but found new scheduling gate '{name}'");
        gate.at("name").forbidden_if(old["schedulingGates"].find("name", name).is_null(), fault);
    }
    keep(&mut rest, old, &["activeDeadlineSeconds", "tolerations", "schedulingGates"]);
    if !old["schedulingGates"].is_null() {
        check_narrowed(spec, old);
        keep(&mut rest, old, &["nodeSelector"]);
        keep_node_affinity(&mut rest, old);
    }
    if !alike(&rest, old) {
        spec.forbidden(format_args!("{UPDATABLE}{}", changes(old, &rest)));
    }
}

/// One line for each field that differs, where the real server prints a diff.
pub fn changes(old: &Json, new: &Json) -> String {
    diff(old, new)
        .iter()
        .map(|change| format!("\n{}: {} -> {}", change.path, change.old, change.new))
        .collect()
}

/// While a pod is gated, the choice of its nodes may narrow.
fn check_narrowed(spec: Field<'_>, old: &Json) {
    let selector = spec.at("nodeSelector");
    let lost =
        old["nodeSelector"].entries().iter().any(|(key, value)| selector[key.as_str()] != *value);
    selector.invalid_if(
        lost,
        "only additions to spec.nodeSelector are allowed (no mutations or deletions)",
    );
    let path = format!("affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms");
    let (terms, old_terms) = (spec.at(&path), crate::api::kinds::lookup(old, &path).items());
    if !old_terms.is_empty() && old_terms.len() != terms.items().len() {
        return terms
            .invalid("no additions/deletions to non-empty NodeSelectorTerms list are allowed");
    }
    for (term, old) in terms.each().zip(old_terms) {
        let extends = ["matchExpressions", "matchFields"]
            .iter()
            .all(|list| term[*list].items().starts_with(old[*list].items()));
        // An empty term matches no node, so adding to it widens the choice.
        let widens = old.entries().is_empty() && !term.entries().is_empty();
        term.invalid_if(
            !extends || widens,
            "only additions are allowed (no mutations or deletions)",
        );
    }
}

/// Drops from a resize all but the resources. What cannot be matched up is left for validation to refuse.
pub fn prepare_resize(pod: &mut Json, old: &Json) {
    let (sent, mut spec) = (pod["spec"].clone(), old["spec"].clone());
    if CONTAINER_LISTS.iter().any(|list| sent[*list].items().len() != spec[*list].items().len()) {
        return;
    }
    for list in CONTAINER_LISTS {
        if sent[list]
            .items()
            .iter()
            .zip(spec[list].items())
            .all(|(new, old)| new["name"] == old["name"])
        {
            edit_each(&mut spec, list, |index, container| {
                keep(container, &sent[list][index], &["resources", "resizePolicy"])
            });
        } else {
            keep(&mut spec, &sent, &[list]);
        }
    }
    replace_spec(pod, old, spec);
}

/// Makes `pod` the old one with another spec, and with the metadata that a subresource may write.
pub fn replace_spec(pod: &mut Json, old: &Json, spec: Json) {
    pod.set("spec", spec);
    keep(
        &mut pod["metadata"],
        &old["metadata"],
        &["labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp"],
    );
}

/// Why a pod cannot be resized at all.
pub fn unresizable(pod: &Json, old: &Json) -> Option<&'static str> {
    if [pod, old].iter().any(|pod| !pod["spec"]["resources"].entries().is_empty()) {
        Some("pods with pod-level resources cannot be resized")
    } else if old["metadata"]["annotations"].get(MIRROR).is_some() {
        Some("static pods cannot be resized")
    } else {
        (old["spec"]["os"]["name"] == "windows").then_some("windows pods cannot be resized")
    }
}

pub fn check_resize(spec: Field<'_>, old_pod: &Json) {
    let (old, status) = (&old_pod["spec"], &old_pod["status"]);
    let class = &status["qosClass"];
    spec.with(class).invalid_if(
        *class != quality_of_service(&spec),
        "Pod QOS Class may not change as a result of resizing",
    );
    let running = status["containerStatuses"]
        .items()
        .iter()
        .find(|container| !container["state"]["running"].is_null());
    let unsupported = running.is_some_and(|container| container["resources"].is_null());
    spec.forbidden_if(unsupported, "Pod running on node without support for resize");
    let faults_before = spec.fault_count();
    for name in CONTAINER_LISTS {
        let list = spec.at(name);
        if list.items().len() != old[name].items().len() {
            list.forbidden(format_args!("{name} may not be added or removed on resize"));
            continue;
        }
        for (container, old) in list.each().zip(old[name].items()) {
            let fault = format_args!("{name} may not be renamed or reordered on resize");
            container.at("name").forbidden_if(container["name"] != old["name"], fault);
        }
    }
    if spec.fault_count() == faults_before {
        for name in CONTAINER_LISTS {
            let pairs = spec.at(name);
            pairs
                .each()
                .zip(old[name].items())
                .for_each(|(new, old)| check_resized(spec, new, old, name == "initContainers"));
        }
    }
}

fn check_resized(spec: Field<'_>, container: Field<'_>, old: &Json, initial: bool) {
    if initial && old["restartPolicy"] != "Always" {
        return spec.forbidden_if(
            !alike(&container, old),
            "resources for non-sidecar init containers are immutable",
        );
    }
    let resources = container.at("resources");
    let mut other_change =
        container["resizePolicy"] != old["resizePolicy"] || !old["resources"]["claims"].is_null();
    for side in ["requests", "limits"] {
        let (new, old) = (resources.at(side), &old["resources"][side]);
        let removed = old.entries().iter().any(|(name, _)| new.get(name).is_none());
        new.forbidden_if(removed, format_args!("resource {side} cannot be removed"));
        let others = |amounts: &Json| {
            let others =
                amounts.entries().iter().filter(|(name, _)| name != "cpu" && name != "memory");
            Vec::from_iter(
                others.map(|(name, amount)| (name.clone(), crate::api::Quantity::of(amount))),
            )
        };
        other_change |= !old.is_null() && others(&new) != others(old);
    }
    let whose = if initial { " for sidecar containers" } else { "" };
    spec.forbidden_if(
        other_change,
        format_args!("only cpu and memory resources{whose} are mutable"),
    );
}

pub fn check_debugging(spec: Field<'_>, old: &Json) {
    let list = spec.at("ephemeralContainers");
    for old in old["ephemeralContainers"].items() {
        let new = list.find("name", old["name"].str());
        let verb = if new.is_null() { "removed" } else { "changed" };
        list.forbidden_if(
            !alike(new, old),
            format_args!("existing ephemeral containers {} may not be {verb}\n", old["name"]),
        );
    }
}
