//! The validation of a pod's spec, as a pod and a template have it.

use rustc_hash::FxHashSet;

use super::container::{self, ID, IDENTITY};
use super::volume::Volumes;
use super::{placement, resources};
use crate::api::kinds::check::Check::*;
use crate::api::kinds::check::{Checks, ip};
use crate::api::{Field, names};
use crate::json::Json;

const SPEC: Checks = &[
    ("resourceClaims", With(resource_claims)),
    ("", With(resources::check_pod_level)),
    ("restartPolicy", Choice(&["Always", "OnFailure", "Never"])),
    ("dnsPolicy", Choice(&["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"])),
    ("nodeSelector", Labels),
    ("securityContext", In(SECURITY)),
    ("affinity", In(placement::AFFINITY)),
    ("", With(dns)),
    ("readinessGates", Each(&[("conditionType", Spelled(names::qualified_name))])),
    ("schedulingGates", With(scheduling_gates)),
    ("topologySpreadConstraints", With(placement::spread_constraints)),
    ("", With(host_namespaces)),
    ("serviceAccountName", Form(names::dns_subdomain)),
    ("nodeName", Form(names::dns_subdomain)),
    (
        "activeDeadlineSeconds",
        Range(1, i32::MAX as i64, "must be between 1 and 2147483647, inclusive"),
    ),
    ("hostname", Form(names::dns_label)),
    ("subdomain", Form(names::dns_label)),
    ("tolerations", Each(placement::TOLERATION)),
    (
        "hostAliases",
        Each(&[("ip", Spelled(ip)), ("hostnames", Each(&[("", Spelled(names::dns_subdomain))]))]),
    ),
    ("priorityClassName", Form(names::dns_subdomain)),
    ("runtimeClassName", Form(names::dns_subdomain)),
    ("preemptionPolicy", With(preemption_policy)),
    (
        "overhead",
        With(|overhead| {
            resources::check(overhead.with(&map! {"limits" => overhead.json()}), false)
        }),
    ),
    (
        "os",
        With(|os| {
            if os.at("name").require() {
                os.with(&os["name"]).one_of(&["linux", "windows"]);
            }
        }),
    ),
    ("", With(foreign_settings)),
];

const SECURITY: Checks = &[
    ("fsGroup", ID),
    ("supplementalGroups", Each(&[("", ID)])),
    ("", In(IDENTITY)),
    ("sysctls", With(kernel_settings)),
    ("fsGroupChangePolicy", OneOf(&["Always", "OnRootMismatch"])),
    ("supplementalGroupsPolicy", OneOf(&["Merge", "Strict"])),
    ("seLinuxChangePolicy", OneOf(&["Recursive"])),
];

pub fn check_spec(spec: Field<'_>) {
    container::check_all(spec, &Volumes::check(spec.at("volumes")));
    spec.check(SPEC);
}

pub fn check_template(template: Field<'_>) {
    check_template_metadata(template);
    check_spec(template.at("spec"));
    template.check(&[(
        "spec.ephemeralContainers",
        Forbidden("ephemeral containers not allowed in pod template"),
    )]);
}

/// The real server leaves `metadata` out of these paths.
pub fn check_template_metadata(template: Field<'_>) {
    let metadata = template.with(&template.json()["metadata"]);
    metadata.at("labels").labels();
    metadata.at("annotations").annotations();
    check_annotations(metadata.at("annotations"), &template["spec"]);
}

pub const MIRROR: &str = "kubernetes.io/config.mirror";

/// Checks the annotations that mean something on a pod.
pub fn check_annotations(annotations: Field<'_>, spec: &Json) {
    for (key, value) in annotations.each_key() {
        match key {
            MIRROR => value.invalid_if(
                spec["nodeName"].is_null(),
                "must set spec.nodeName if mirror pod annotation is set",
            ),
            "controller.kubernetes.io/pod-deletion-cost" => {
                let plain = *value == "0" || !value.str().starts_with(['+', '0']);
                value.invalid_if(
                    !plain || value.str().parse::<i32>().is_err(),
                    "must be a 32bit integer",
                );
            }
            _ => {}
        }
    }
}

pub fn preemption_policy(policy: Field<'_>) {
    policy.check(&[("", Choice(&["PreemptLowerPriority", "Never"]))]);
}

fn resource_claims(list: Field<'_>) {
    let mut seen = FxHashSet::default();
    for claim in list.each() {
        claim.at("name").unique(&mut seen, claim["name"].text());
        claim.check(&[
            ("name", Name(names::dns_label)),
            ("resourceClaimName", Form(names::dns_subdomain)),
            ("resourceClaimTemplateName", Form(names::dns_subdomain)),
        ]);
        match (claim.get("resourceClaimName"), claim.get("resourceClaimTemplateName")) {
            (None, None) => claim.invalid("must specify one of: `resourceClaimName`, `resourceClaimTemplateName`"),
            (Some(_), Some(_)) => claim.invalid("at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified"),
            _ => {}
        }
    }
}

fn scheduling_gates(list: Field<'_>) {
    let mut seen = FxHashSet::default();
    for gate in list.each().map(|gate| gate.with(&gate.json()["name"])) {
        gate.follows(names::qualified_name);
        gate.unique(&mut seen, gate.text());
    }
}

fn dns(spec: Field<'_>) {
    let config = spec.at("dnsConfig");
    let servers = config.at("nameservers");
    match spec["dnsPolicy"].str() {
        "None" if config.is_null() => {
            config.required("must provide `dnsConfig` when `dnsPolicy` is None")
        }
        "None" if servers.is_blank() => {
            servers.required("must provide at least one DNS nameserver when `dnsPolicy` is None")
        }
        _ if config.is_null() => {}
        _ => {
            servers.invalid_if(servers.items().len() > 3, "must not have more than 3 nameservers");
            servers.each().for_each(|server| server.follows(ip));
            for search in config.at("searches").each().filter(|search| **search != ".") {
                let domain = search.str().strip_suffix('.').unwrap_or(search.str());
                search.text_follows(&domain.replace('_', "u"), names::dns_subdomain);
            }
            config.at("options").each().for_each(|option| {
                option.required_if(option["name"].is_null(), "must not be empty")
            });
        }
    }
}

fn host_namespaces(spec: Field<'_>) {
    if spec["hostNetwork"].is_true() {
        for setting in spec.at("securityContext.sysctls").each() {
            setting.at("name").invalid_if(
                setting["name"].str().starts_with("net."),
                "may not be specified when 'hostNetwork' is true",
            );
        }
        for container in spec.at("containers").each() {
            for port in container.at("ports").each() {
                let differs =
                    port.get("hostPort").is_some_and(|host| *host != port["containerPort"]);
                port.at("hostPort")
                    .invalid_if(differs, "must match `containerPort` when `hostNetwork` is true");
            }
        }
    }
    if spec["hostPID"].is_true() && spec["shareProcessNamespace"].is_true() {
        let field = spec.at("securityContext.shareProcessNamespace");
        field.invalid_value(true, "ShareProcessNamespace and HostPID cannot both be enabled");
    }
    if spec["hostUsers"] == false {
        for (name, reported) in
            [("hostNetwork", "hostNetwork"), ("hostPID", "HostPID"), ("hostIPC", "HostIPC")]
        {
            spec.at(reported).forbidden_if(spec[name].is_true(), "when `hostUsers` is false");
        }
    }
}

fn kernel_settings(list: Field<'_>) {
    let is_part = |part: &str| names::dns_subdomain(&part.replace('_', "-")).is_empty();
    let mut seen = FxHashSet::default();
    for setting in list.each() {
        match setting.at("name") {
            name if !name.require() => {}
            name if name.str().split(['.', '/']).all(is_part) => name.unique(&mut seen, name.text()),
            name => name.invalid("must have at most 253 characters and match regex ^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$"),
        }
    }
}

/// Refuses the security settings that the pod's operating system lacks.
fn foreign_settings(spec: Field<'_>) {
    let (is_foreign, fault): (fn(&str) -> bool, _) = match spec["os"]["name"].str() {
        "linux" => {
            (|name| name == "windowsOptions", "windows options cannot be set for a linux pod")
        }
        "windows" => (
            |name| !matches!(name, "windowsOptions" | "runAsNonRoot"),
            "cannot be set for a windows pod",
        ),
        _ => return,
    };
    let check = |holder: Field<'_>| {
        let context = holder.at("securityContext");
        context
            .entries()
            .iter()
            .for_each(|(name, _)| context.at(name).forbidden_if(is_foreign(name), fault));
    };
    check(spec);
    super::CONTAINER_LISTS.iter().for_each(|list| spec.at(list).each().for_each(check));
}
