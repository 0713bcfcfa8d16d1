//! The validation of containers.

use rustc_hash::FxHashSet;

use super::resources;
use super::volume::Volumes;
use crate::api::kinds::check::Check::{self, *};
use crate::api::kinds::check::{Checks, PORT, PORT_OR_NAME, PROTOCOL, descending};
use crate::api::{Field, Quantity, names};

const COMMON: Checks = &[
    ("name", Name(names::dns_label)),
    ("image", Required),
    ("terminationMessagePolicy", Choice(&["File", "FallbackToLogsOnError"])),
    ("ports", With(ports)),
    ("env", Each(&[("name", Name(names::variable_name)), ("", With(value_source))])),
    ("envFrom", With(variable_sources)),
    ("imagePullPolicy", Choice(&["Always", "IfNotPresent", "Never"])),
    ("resources", With(|own| resources::check(own, false))),
    ("securityContext", In(SECURITY)),
];

const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
const PROBE: Checks = &[
    ("initialDelaySeconds", NonNegative),
    ("timeoutSeconds", NonNegative),
    ("periodSeconds", NonNegative),
    ("successThreshold", NonNegative),
    ("failureThreshold", NonNegative),
    ("terminationGracePeriodSeconds", Range(1, i64::MAX, "must be greater than 0")),
];
const HANDLERS: &[(&str, Checks)] = &[
    ("exec", &[("command", Required)]),
    (
        "httpGet",
        &[
            ("port", PORT_OR_NAME),
            ("scheme", Among(&["HTTP", "HTTPS"])),
            ("httpHeaders", With(headers)),
        ],
    ),
    ("tcpSocket", &[("port", PORT_OR_NAME)]),
    ("grpc", &[("port", PORT)]),
    ("sleep", &[]),
];

pub const ID: Check = Range(0, i32::MAX as i64, "must be between 0 and 2147483647, inclusive");

/// What the security contexts of pods and of containers share.
pub const IDENTITY: Checks = &[
    ("runAsUser", ID),
    ("runAsGroup", ID),
    ("seccompProfile", With(|profile| check_profile(profile, "seccomp"))),
    ("seccompProfile.localhostProfile", Form(descending)),
    ("appArmorProfile", With(|profile| check_profile(profile, "AppArmor"))),
];
const SECURITY: Checks =
    &[("", In(IDENTITY)), ("procMount", OneOf(&["Default", "Unmasked"])), ("", With(escalation))];

/// Checks all the containers of a pod.
pub fn check_all(spec: Field<'_>, volumes: &Volumes<'_>) {
    let (mut names, mut host_ports) = (FxHashSet::default(), FxHashSet::default());
    spec.check(&[("containers", Required)]);
    for container in spec.at("containers").each() {
        check_common(container, spec, volumes);
        container.at("name").unique(&mut names, container["name"].text());
        check_handlers(container, spec);

        check_host_ports(container, &mut host_ports);
    }
    let init_containers = spec.at("initContainers");
    for container in init_containers.each() {
        check_common(container, spec, volumes);

        if container["name"] != "" || names.contains("") {
            container.at("name").unique(&mut names, container["name"].text());
        }
        // They run one at a time, and the real server numbers each as the first.
        check_host_ports(init_containers.item(0).with(container.json()), &mut FxHashSet::default());
        if container["restartPolicy"] == "Always" {
            check_handlers(container, spec);
        } else {
            let set = ["lifecycle"].iter().chain(&PROBES).filter_map(|name| container.child(name));
            set.for_each(|field| {
                field.forbidden("may not be set for init containers without restartPolicy=Always")
            });
        }
    }
    for container in spec.at("ephemeralContainers").each() {
        check_common(container, spec, volumes);
        container.at("name").unique(&mut names, container["name"].text());
        check_ephemeral(container, spec);
    }
}

fn check_common(container: Field<'_>, spec: Field<'_>, volumes: &Volumes<'_>) {
    container.check(COMMON);
    volumes.check_uses(container);
    if let Some(policies) = container.child("resizePolicy") {
        check_resize_policies(policies, spec["restartPolicy"] == "Never");
    }
    for claim in container.at("resources.claims").each() {
        if claim["name"] == "" {
            claim.required("");
        } else if spec["resourceClaims"].find("name", claim["name"].str()).is_null() {
            claim.with(&claim["name"]).not_found();
        }
    }
    let mount = container.at("securityContext.procMount");
    mount.invalid_if(
        *mount == "Unmasked" && spec["hostUsers"] != false,
        "`hostUsers` must be false to use `Unmasked`",
    );
}

fn check_ephemeral(container: Field<'_>, spec: Field<'_>) {
    if let Some(target) = container.child("targetContainerName")
        && !super::all_containers(&spec).any(|other| other["name"] == *target)
    {
        target.not_found();
    }
    let fixed = ["ports", "resources", "resizePolicy", "lifecycle"];
    for field in fixed.iter().chain(&PROBES).filter_map(|name| container.child(name)) {
        field.forbidden_if(*field != map! {}, "cannot be set for an Ephemeral Container");
    }
    const WHOLE: Check = Forbidden("cannot be set for an Ephemeral Container");
    container.check(&[("volumeMounts", Each(&[("subPath", WHOLE), ("subPathExpr", WHOLE)]))]);
}

fn check_handlers(container: Field<'_>, spec: Field<'_>) {
    let grace = spec["terminationGracePeriodSeconds"].int();
    let lifecycle = container.at("lifecycle");
    for handler in ["postStart", "preStop"].iter().filter_map(|name| lifecycle.child(name)) {
        handler.one_variant("handler", HANDLERS);
        if let Some(sleep) = handler.child("sleep").filter(|_| handler.entries().len() == 1) {
            let fault = format_args!(
                "must be non-negative and less than terminationGracePeriodSeconds ({grace})"
            );
            sleep
                .with(&sleep["seconds"])
                .invalid_if(!(0..=grace).contains(&sleep["seconds"].int()), fault);
        }
    }
    for (name, probe) in PROBES.iter().filter_map(|name| Some((*name, container.child(name)?))) {
        probe.one_variant("handler", HANDLERS);
        probe.check(PROBE);
        probe.check(match name {
            "readinessProbe" => &[(
                "terminationGracePeriodSeconds",
                Range(1, 0, "must not be set for readinessProbes"),
            )],
            _ => &[("successThreshold", Range(1, 1, "must be 1"))],
        });
    }
}

fn headers(list: Field<'_>) {
    for name in list.items().iter().map(|header| &header["name"]) {
        let valid = *name != ""
            && name.str().bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let fault = "a valid HTTP header must consist of alphanumeric characters or '-' \
            (e.g. 'X-Header-Name', regex used for validation is '[-A-Za-z0-9]+')";
        list.with(name).invalid_if(!valid, fault);
    }
}

fn ports(list: Field<'_>) {
    let mut seen = FxHashSet::default();
    for port in list.each() {
        match port.child("name") {
            Some(name) if names::port_name(name.str()).is_empty() => {
                name.unique(&mut seen, name.text())
            }
            Some(name) => name.follows(names::port_name),
            None => {}
        }
        match port["containerPort"].int() {
            0 => port.at("containerPort").required(""),
            _ => port.check(&[("containerPort", PORT)]),
        }
        port.check(&[("hostPort", PORT), ("protocol", PROTOCOL)]);
    }
}

fn check_host_ports(container: Field<'_>, taken: &mut FxHashSet<String>) {
    for port in container.at("ports").each().filter(|port| port["hostPort"].int() != 0) {
        let socket =
            format!("{}/{}/{}", port["protocol"].str(), port["hostIP"].str(), port["hostPort"]);
        port.named("hostPort", &socket.as_str().into()).unique(taken, socket);
    }
}

fn value_source(variable: Field<'_>) {
    const KEY: Checks =
        &[("name", Spelled(names::dns_subdomain)), ("key", Name(names::config_key))];
    let Some(source) = variable.child("valueFrom") else { return };
    source.check(&[
        ("fieldRef", With(|selector| check_field_selector(selector, VARIABLE_FIELDS))),
        ("resourceFieldRef", With(check_resource_selector)),
        ("configMapKeyRef", In(KEY)),
        ("secretKeyRef", In(KEY)),
    ]);
    let fault = match source.entries().len() {
        0 => {
            "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`"
        }
        _ if !variable["value"].is_null() => "may not be specified when `value` is not empty",
        1 => return,
        _ => "may not have more than one field specified at a time",
    };
    source.invalid_value("", fault);
}

fn variable_sources(list: Field<'_>) {
    const WHOLE: Checks = &[("name", Name(|name| names::prefix(names::dns_subdomain, name)))];
    for source in list.each() {
        source.check(&[
            ("prefix", Form(names::variable_name)),
            ("configMapRef", In(WHOLE)),
            ("secretRef", In(WHOLE)),
        ]);
        match (source.get("configMapRef"), source.get("secretRef")) {
            (None, None) => {
                list.invalid_value("", "must specify one of: `configMapRef` or `secretRef`")
            }
            (Some(_), Some(_)) => {
                list.invalid_value("", "may not have more than one field specified at a time")
            }
            _ => {}
        }
    }
}

const VARIABLE_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

/// Checks a reference to a field of the pod itself.
pub fn check_field_selector(selector: Field<'_>, supported: &[&str]) {
    let path = selector.at("fieldPath");
    let refuse = |fault: &str, what: &str| {
        path.invalid(format_args!("error converting fieldPath: {fault}: {what}"))
    };
    let others = [
        "metadata.labels",
        "metadata.annotations",
        "spec.restartPolicy",
        "spec.schedulerName",
        "status.phase",
    ];
    match path.str().strip_suffix("']").and_then(|rest| rest.split_once("['")) {
        _ if !path.require() => {}
        _ if selector["apiVersion"] != "v1" => {
            refuse("unsupported pod version", selector["apiVersion"].str())
        }
        Some(("metadata.labels", key)) => selector.text_follows(key, names::qualified_name),
        Some(("metadata.annotations", key)) => {
            selector.text_follows(&key.to_lowercase(), names::qualified_name)
        }
        Some(_) => refuse("field label does not support subscript", path.str()),
        None if VARIABLE_FIELDS.contains(&path.str()) || others.contains(&path.str()) => {
            path.one_of(supported)
        }
        None => refuse("field label not supported", path.str()),
    }
}

/// Checks a reference to a request or a limit.
pub fn check_resource_selector(selector: Field<'_>) {
    let resource = selector["resource"].str();
    let name =
        resource.strip_prefix("limits.").or(resource.strip_prefix("requests.")).unwrap_or_default();
    if !name.starts_with("hugepages-") {
        selector.check(&[(
            "resource",
            Choice(&[
                "limits.cpu",
                "limits.ephemeral-storage",
                "limits.memory",
                "requests.cpu",
                "requests.ephemeral-storage",
                "requests.memory",
            ]),
        )]);
    }
    let (units, fault) = match name {
        "cpu" => ("1m, 1", "1m and 1"),
        "memory" | "ephemeral-storage" => (BYTE_UNITS, BYTE_UNITS),
        _ => return,
    };
    let divisor = Quantity::of(&selector["divisor"]);
    if !divisor.is_zero() && !units.split(", ").any(|unit| unit == divisor.to_string()) {
        let fault =
            format_args!("only divisor's values {fault} are supported with the {name} resource");
        selector.at("divisor").invalid_value(resource, fault);
    }
}

const BYTE_UNITS: &str = "1, 1k, 1M, 1G, 1T, 1P, 1E, 1Ki, 1Mi, 1Gi, 1Ti, 1Pi, 1Ei";

fn check_resize_policies(list: Field<'_>, never_restarts: bool) {
    let mut seen = FxHashSet::default();
    for policy in list.each() {
        let (resource, restart) = (&policy["resourceName"], &policy["restartPolicy"]);
        policy.with(resource).unique(&mut seen, resource.text());
        list.with(resource).check(&[("", Choice(&["cpu", "memory"]))]);
        list.with(restart).check(&[("", Choice(&["NotRequired", "RestartContainer"]))]);
        let fault = "must be 'NotRequired' when `restartPolicy` is 'Never'";
        list.with(restart).invalid_if(never_restarts && *restart != "NotRequired", fault);
    }
}

fn check_profile(profile: Field<'_>, what: &str) {
    profile.check(&[("type", Choice(&["Localhost", "RuntimeDefault", "Unconfined"]))]);
    let (file, local) = (profile.at("localhostProfile"), profile["type"] == "Localhost");
    file.required_if(
        local && file.is_null(),
        format_args!("must be set when {what} type is Localhost"),
    );
    file.invalid_if(
        !local && !file.is_null(),
        format_args!("can only be set when {what} type is Localhost"),
    );
}

fn escalation(context: Field<'_>) {
    if context["allowPrivilegeEscalation"] == false {
        let start = "cannot set `allowPrivilegeEscalation` to false and";
        context.invalid_if(
            context["privileged"].is_true(),
            format_args!("{start} `privileged` to true"),
        );
        let administers =
            context["capabilities"]["add"].items().iter().any(|added| *added == "CAP_SYS_ADMIN");
        context.invalid_if(administers, format_args!("{start} `capabilities.Add` CAP_SYS_ADMIN"));
    }
}
