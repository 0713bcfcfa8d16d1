//! The defaults of pods and their templates.

use super::resources;
use crate::api::kinds::fill::Fill::*;
use crate::api::kinds::fill::{AMOUNTS, Fills, edit, edit_each, first_of_list, or, or_each};
use crate::api::kinds::storage;
use crate::json::Json;

pub const POD: Fills = &[
    ("spec", In(&[("", In(SPEC)), ("", With(running_spec)), ("enableServiceLinks", Bool(true))])),
    ("status", In(&[("", With(|status| first_of_list(status, "podIP", "podIPs", "ip")))])),
];

pub const TEMPLATE: Fills = &[("spec", In(SPEC))];

const SPEC: Fills = &[
    ("containers", In(CONTAINER)),
    ("initContainers", In(CONTAINER)),
    ("ephemeralContainers", In(CONTAINER)),
    ("volumes", In(VOLUME)),
    ("overhead", AMOUNTS),
    ("resources", In(RESOURCES)),
    ("dnsPolicy", Str("ClusterFirst")),
    ("restartPolicy", Str("Always")),
    ("schedulerName", Str("default-scheduler")),
    ("securityContext", Empty),
    ("terminationGracePeriodSeconds", Int(30)),
    ("", With(service_account)),
];

pub const RESOURCES: Fills = &[("limits", AMOUNTS), ("requests", AMOUNTS)];

const CONTAINER: Fills = &[
    ("", With(pull_policy)),
    ("terminationMessagePath", Str("/dev/termination-log")),
    ("terminationMessagePolicy", Str("File")),
    ("ports", In(&[("protocol", Str("TCP"))])),
    ("env", In(&[("valueFrom", In(FIELD_SOURCE))])),
    ("resources", In(RESOURCES)),
    ("livenessProbe", In(PROBE)),
    ("readinessProbe", In(PROBE)),
    ("startupProbe", In(PROBE)),
    ("lifecycle", In(&[("postStart", In(HANDLER)), ("preStop", In(HANDLER))])),
];

const FIELD_SOURCE: Fills = &[("fieldRef", In(&[("apiVersion", Str("v1"))]))];
const HANDLER: Fills = &[("httpGet", In(&[("path", Str("/")), ("scheme", Str("HTTP"))]))];

const PROBE: Fills = &[
    ("", In(HANDLER)),
    ("grpc", In(&[("service", Str(""))])),
    ("timeoutSeconds", Int(1)),
    ("periodSeconds", Int(10)),
    ("successThreshold", Int(1)),
    ("failureThreshold", Int(3)),
];

const FILES: Fills = &[("defaultMode", Int(0o644))];
const DOWNWARD: Fills = &[("items", In(FIELD_SOURCE))];
const PROJECTION: Fills = &[
    ("downwardAPI", In(DOWNWARD)),
    ("serviceAccountToken", In(&[("expirationSeconds", Int(3600))])),
];

const VOLUME: Fills = &[
    (
        "",
        With(|volume| {
            if volume.entries().iter().all(|(field, _)| field == "name") {
                volume["emptyDir"] = map! {};
            }
        }),
    ),
    ("configMap", In(FILES)),
    ("secret", In(FILES)),
    ("downwardAPI", In(&[("", In(FILES)), ("", In(DOWNWARD))])),
    ("projected", In(&[("", In(FILES)), ("sources", In(PROJECTION))])),
    (
        "ephemeral",
        In(&[("volumeClaimTemplate", In(&[("spec", In(storage::CLAIM_SPEC_DEFAULTS))]))]),
    ),
    ("", In(storage::SOURCE_DEFAULTS)),
];

/// The fields of features that are off. They go after the writer has become their owner.
pub const GATED: Fills = &[(
    "spec",
    In(&[
        ("hostnameOverride", Gated),
        ("containers", In(&[("", In(GATED_CONTAINER)), ("restartPolicy", Gated)])),
        ("ephemeralContainers", In(&[("", In(GATED_CONTAINER)), ("restartPolicy", Gated)])),
        (
            "initContainers",
            In(&[
                ("", In(GATED_CONTAINER)),
                (
                    "",
                    With(|container| {
                        container.set(
                            "restartPolicy",
                            (container["restartPolicy"] == "Always").then_some("Always"),
                        )
                    }),
                ),
            ]),
        ),
        ("", With(drop_image_volumes)),
        (
            "volumes",
            In(&[(
                "projected",
                In(&[("sources", In(&[("clusterTrustBundle", Gated), ("podCertificate", Gated)]))]),
            )]),
        ),
    ]),
)];

const GATED_CONTAINER: Fills = &[
    ("restartPolicyRules", Gated),
    ("env", In(&[("valueFrom", In(&[("fileKeyRef", Gated)]))])),
    (
        "",
        With(|container| match container["lifecycle"].entries() {
            [(only, _)] if only == "stopSignal" => drop(container.remove("lifecycle")),
            _ => edit(container, "lifecycle", |lifecycle| drop(lifecycle.remove("stopSignal"))),
        }),
    ),
];

fn drop_image_volumes(spec: &mut Json) {
    let volumes = spec["volumes"].clone();
    for name in volumes
        .items()
        .iter()
        .filter(|volume| volume.get("image").is_some())
        .map(|volume| &volume["name"])
    {
        let drop_from = |holder: &mut Json, list: &str| {
            let rest = Vec::from_iter(
                holder[list].items().iter().filter(|item| item["name"] != *name).cloned(),
            );
            holder.set(list, (!rest.is_empty()).then_some(rest));
        };
        drop_from(spec, "volumes");
        super::CONTAINER_LISTS.iter().for_each(|list| {
            edit_each(spec, list, |_, container| drop_from(container, "volumeMounts"))
        });
    }
}

/// An image that has no fixed version is pulled each time. One that cannot be parsed has no tag.
fn pull_policy(container: &mut Json) {
    let image = container["image"].str();
    let (name, digest) =
        image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
    let last = name.rsplit('/').next().unwrap_or_default();
    let (repository, tag) =
        last.split_once(':').map_or((last, None), |(repository, tag)| (repository, Some(tag)));
    let parses = repository.starts_with(char::is_alphanumeric)
        && repository.ends_with(char::is_alphanumeric)
        && !image.starts_with('.')
        && !image.contains(' ')
        && repository
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-'));
    let moves = parses && tag.map_or(digest.is_none(), |tag| tag == "latest");
    or(container, "imagePullPolicy", if moves { "Always" } else { "IfNotPresent" });
}

/// `serviceAccount` is an old name of `serviceAccountName`.
fn service_account(spec: &mut Json) {
    or(spec, "serviceAccountName", spec["serviceAccount"].clone());
    spec.set("serviceAccount", spec["serviceAccountName"].clone());
}

/// What a pod gets and its template does not.
fn running_spec(spec: &mut Json) {
    let host_network = spec["hostNetwork"].is_true();
    for list in ["containers", "initContainers"] {
        edit_each(spec, list, |_, container| {
            edit(container, "resources", |resources| {
                or_each(resources, "requests", &resources["limits"].clone())
            });
            if host_network {
                edit_each(container, "ports", |_, port| {
                    or(port, "hostPort", port["containerPort"].as_i64().filter(|port| *port != 0));
                });
            }
        });
    }
    let limits = spec["resources"]["limits"].clone();
    if !limits.is_null() {
        for requests in [resources::total(spec, "requests"), limits] {
            or_each(
                &mut spec["resources"],
                "requests",
                &map! {"cpu" => &requests["cpu"], "memory" => &requests["memory"]},
            );
        }
    }
    if spec["terminationGracePeriodSeconds"].int() < 0 {
        spec.set("terminationGracePeriodSeconds", 1);
    }
}
