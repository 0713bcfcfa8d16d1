//! Pods, and the templates that other kinds make them from.

mod container;
pub mod defaults;
pub mod placement;
pub mod resources;
mod security;
pub mod spec;
mod status;
mod update;
mod volume;

pub use update::changes;

use super::check::Check::*;
use super::fill::{edit, fill};
use super::{PLAIN, Rules, Write, admission, keep};
use crate::api::{Error, Field};
use crate::json::Json;

pub static POD: Rules = Rules {
    returns_deleted: true,
    defaults: defaults::POD,
    admit: admission::admit_pod,
    first_status: Some(|pod| {
        let sent = pod["status"]["qosClass"].as_str();
        let class = sent.unwrap_or_else(|| resources::quality_of_service(&pod["spec"]));
        map! {"phase" => "Pending", "qosClass" => class}
    }),
    prepare,
    generation: &["spec"],
    validate,
    validate_status: status::validate,
    review: |write, pod| {
        admission::review_pod(write, pod).and_then(|()| security::review(write, pod))
    },
    selectable: &[
        "spec.host",
        "spec.hostNetwork",
        "spec.nodeName",
        "spec.restartPolicy",
        "spec.schedulerName",
        "spec.serviceAccountName",
        "status.nominatedNodeName",
        "status.phase",
        "status.podIP",
        "status.podIPs",
    ],
    ..PLAIN
};

pub static TEMPLATE: Rules = Rules {
    returns_deleted: true,
    defaults: &[("template", super::fill::Fill::In(defaults::TEMPLATE))],
    prepare: |write, object| {
        drop_gated(object, write.before());
        Ok(())
    },
    generation: &["template"],
    checks: &[("template", With(spec::check_template))],
    ..PLAIN
};

pub const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];

pub fn all_containers(spec: &Json) -> impl Iterator<Item = &Json> {
    CONTAINER_LISTS.iter().flat_map(|list| spec[*list].items())
}

/// Drops the fields of features that are off from the `template` of `holder`.
pub fn drop_gated(holder: &mut Json, old: &Json) {
    edit(holder, "template", |template| fill(template, &old["template"], defaults::GATED));
}

/// A pod that is on no node, or has ended, has nothing to wait for.
pub fn grace_period(pod: &Json, requested: Option<i64>) -> i64 {
    match requested.unwrap_or(pod["spec"]["terminationGracePeriodSeconds"].int()) {
        _ if pod["spec"]["nodeName"].is_null()
            || matches!(pod["status"]["phase"].str(), "Failed" | "Succeeded") =>
        {
            0
        }
        ..0 => 1,
        seconds => seconds,
    }
}

fn prepare(write: Write<'_>, pod: &mut Json) -> Result<(), Error> {
    let old = write.before();
    match write.subresource {
        "status" => status::prepare(pod, old),
        "resize" => update::prepare_resize(pod, old),
        "ephemeralcontainers" => {
            let mut spec = old["spec"].clone();
            keep(&mut spec, &pod["spec"], &["ephemeralContainers"]);
            update::replace_spec(pod, old, spec);
        }
        _ if write.old.is_none() => prepare_new(pod, write),
        _ => {}
    }
    fill(pod, old, defaults::GATED);
    Ok(())
}

fn prepare_new(pod: &mut Json, write: Write<'_>) {
    let labels = pod["metadata"]["labels"].clone();
    edit(pod, "spec", |spec| placement::merge_label_keys(spec, &labels));
    if !pod["spec"]["schedulingGates"].is_null() {
        let mut gated = map! {
            "type" => "PodScheduled",
            "status" => "False",
            "reason" => "SchedulingGated",
            "message" => "Scheduling is blocked due to non-empty scheduling gates",
            "lastTransitionTime" => write.server.now(),
        };
        gated["lastProbeTime"] = Json::Null;
        pod["status"]["conditions"] = list![gated];
    }
}

fn validate(pod: Field<'_>, write: Write<'_>) {
    let (spec, old) = (pod.at("spec"), write.before());
    if let Some(fault) =
        (write.subresource == "resize").then(|| update::unresizable(&pod, old)).flatten()
    {
        return pod.rooted("[]").forbidden(fault);
    }
    spec::check_annotations(pod.at("metadata.annotations"), &spec);
    let changed = *spec != old["spec"];
    if changed {
        spec::check_spec(spec);
        check_tokens(spec);
        volume::check_own_claims(spec.at("volumes"), pod["metadata"]["name"].str());
        CONTAINER_LISTS.iter().for_each(|list| check_images(spec.at(list)));
    }
    match write.subresource {
        _ if write.old.is_none() => {
            spec.check(&[("ephemeralContainers", Forbidden("cannot be set on create"))]);
            let placed_early = spec.get("nodeName").and(spec.get("schedulingGates")).is_some();
            spec.at("nodeName").forbidden_if(
                placed_early,
                "cannot be set until all schedulingGates have been cleared",
            );
        }
        "resize" => update::check_resize(spec, old),
        "ephemeralcontainers" => update::check_debugging(spec, &old["spec"]),
        _ => {
            check_mirror(pod, old);
            if changed {
                update::check_update(spec, &old["spec"]);
            }
        }
    }
}

fn check_images(containers: Field<'_>) {
    for container in containers.each() {
        let image = container.at("image");
        image.invalid_if(
            image.str().trim() != image.str(),
            "must not have leading or trailing whitespace",
        );
    }
}

fn check_tokens(spec: Field<'_>) {
    const TOKEN: super::check::Checks = &[(
        "serviceAccountToken",
        Forbidden("must not be specified when serviceAccountName is not set"),
    )];
    if spec["serviceAccountName"].is_null() {
        spec.check(&[("volumes", Each(&[("projected.sources", Each(TOKEN))]))]);
    }
}

/// Checks the annotations of a pod that exists.
fn check_mirror(pod: Field<'_>, old: &Json) {
    let (annotations, old) = (pod.at("metadata.annotations"), &old["metadata"]["annotations"]);
    if *annotations != *old {
        let verb = if old[spec::MIRROR].is_null() { "add" } else { "remove or update" };
        let mirror = annotations.key(spec::MIRROR);
        mirror.forbidden_if(
            *mirror != old[spec::MIRROR],
            format_args!("may not {verb} mirror pod annotation"),
        );
        spec::check_annotations(annotations, &pod["spec"]);
    }
}
