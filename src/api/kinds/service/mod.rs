//! Services.

mod addresses;
mod ports;

use rustc_hash::FxHashSet;

use super::check::Check::*;
use super::check::{PORT, PORT_OR_NAME, PROTOCOL, cidr, reachable_ip};
use super::fill::{Fill, edit, edit_each, or};
use super::{PLAIN, Rules, Write};
use crate::api::{Causes, Error, Field, KindId, names};
use crate::json::Json;

pub static SERVICE: Rules = Rules {
    metadata_passes: (0, 1),
    name: names::dns_1035_label,
    create_on_update: true,
    returns_deleted: true,
    defaults: &[
        (
            "spec",
            Fill::In(&[
                ("type", Fill::Str("ClusterIP")),
                ("sessionAffinity", Fill::Str("None")),
                (
                    "ports",
                    Fill::In(&[("protocol", Fill::Str("TCP")), ("", Fill::With(target_port))]),
                ),
                ("", Fill::With(dependent_defaults)),
            ]),
        ),
        ("", Fill::With(balancer_defaults)),
    ],
    first_status: Some(|_| map! {"loadBalancer" => map! {}}),
    prepare,
    validate,
    validate_status,
    selectable: &["spec.clusterIP", "spec.type"],
    ..PLAIN
};

fn is_alias(spec: &Json) -> bool {
    spec["type"] == "ExternalName"
}

fn is_balanced(spec: &Json) -> bool {
    spec["type"] == "LoadBalancer"
}

fn is_headless(spec: &Json) -> bool {
    matches!(spec["clusterIPs"].items(), [only] if *only == "None")
}

fn is_on_nodes(spec: &Json) -> bool {
    is_balanced(spec) || spec["type"] == "NodePort"
}

fn is_external(spec: &Json) -> bool {
    is_on_nodes(spec) || spec["type"] == "ClusterIP" && !spec["externalIPs"].is_null()
}

fn has_health_check(spec: &Json) -> bool {
    is_balanced(spec) && spec["externalTrafficPolicy"] == "Local"
}

fn target_port(port: &mut Json) {
    if port["targetPort"].int() == 0 && port["targetPort"].str().is_empty() {
        port.set("targetPort", port["port"].int());
    }
}

fn dependent_defaults(spec: &mut Json) {
    match spec["sessionAffinity"].str() {
        "None" => drop(spec.remove("sessionAffinityConfig")),
        "ClientIP" => or(&mut spec["sessionAffinityConfig"]["clientIP"], "timeoutSeconds", 10800),
        _ => {}
    }
    if is_external(spec) {
        or(spec, "externalTrafficPolicy", "Cluster");
    }
    if is_on_nodes(spec) || spec["type"] == "ClusterIP" {
        or(spec, "internalTrafficPolicy", "Cluster");
    }
    if is_balanced(spec) {
        or(spec, "allocateLoadBalancerNodePorts", true);
    }
}

fn balancer_defaults(service: &mut Json) {
    if is_balanced(&service["spec"]) {
        let mode = |_, ingress: &mut Json| or(ingress, "ipMode", ingress.get("ip").map(|_| "VIP"));
        edit(service, "status", |status| {
            edit(status, "loadBalancer", |balancer| edit_each(balancer, "ingress", mode))
        });
    }
}

/// A service that is being given its address and ports.
struct Allocation<'a> {
    write: Write<'a>,
    /// The service as it was sent.
    service: &'a Json,
    old: &'a Json,
}

impl Allocation<'_> {
    /// The specs of all other services. What they hold is taken, so no allocator's state can go astray.
    fn others(&self) -> impl Iterator<Item = &Json> {
        let uid = self.write.before()["metadata"]["uid"].str();
        self.write
            .server
            .list(KindId::SERVICE, "")
            .filter(move |other| other.uid() != uid)
            .map(|other| &other["spec"])
    }

    /// A number below `count` that is free, from a place that the service's uid and version decide.
    fn pick(&self, count: u32, is_free: impl Fn(u32) -> bool) -> Option<u32> {
        let metadata = &self.write.old.unwrap_or(self.service)["metadata"];
        let seed = metadata["uid"].str().bytes().chain(metadata["resourceVersion"].str().bytes());
        let start = seed
            .fold(0_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
            % count;
        (start..count).chain(0..start).find(|number| is_free(*number))
    }

    /// Refuses the service if `check` finds a fault in its spec.
    fn require(&self, spec: &Json, check: impl FnOnce(Field<'_>)) -> Result<(), Error> {
        let causes = Causes::default();
        check(causes.root(spec).rooted("spec"));
        causes.into_result("", "Service", self.service["metadata"]["name"].str())
    }
}

fn prepare(write: Write<'_>, service: &mut Json) -> Result<(), Error> {
    let read = decorate(write.before());
    let (mut spec, old) =
        (service["spec"].clone(), &read.as_ref().unwrap_or(write.before())["spec"]);
    // A write to the status of an absent service creates it, and gives it nothing.
    if write.subresource == "status" || spec == *old && !spec["ipFamilies"].is_null() {
        return Ok(());
    }
    let allocation = Allocation { write, service, old };
    allocation.assign_address(&mut spec)?;
    allocation.assign_node_ports(&mut spec)?;
    if write.old.is_some() {
        drop_left_over(&mut spec, old);
        if !is_balanced(&spec) {
            service["status"]["loadBalancer"] = map! {};
        }
    }
    service.set("spec", spec);
    Ok(())
}

/// The service as readers see it, if that is not as it is stored: an ExternalName keeps an
/// `internalTrafficPolicy` that is not shown, and may have a `clusterIP` without its list.
pub fn decorate(service: &Json) -> Option<Json> {
    let mut shown = is_alias(&service["spec"]).then(|| service.clone())?;
    edit(&mut shown, "spec", |spec| {
        spec.remove("internalTrafficPolicy");
        or(spec, "clusterIPs", spec.get("clusterIP").map(|only| list![only]));
    });
    (shown != *service).then_some(shown)
}

/// Drops what only the old type of the service needed, unless the same write changes it.
fn drop_left_over(spec: &mut Json, old: &Json) {
    type Needs = fn(&Json) -> bool;
    let addressed: Needs = |spec| !is_alias(spec);
    let groups: [(Needs, &[&str]); 7] = [
        (addressed, &["clusterIP", "clusterIPs"]),
        (addressed, &["ipFamilies"]),
        (addressed, &["ipFamilyPolicy"]),
        (has_health_check, &["healthCheckNodePort"]),
        (is_balanced, &["allocateLoadBalancerNodePorts"]),
        (is_balanced, &["loadBalancerClass"]),
        (is_external, &["externalTrafficPolicy"]),
    ];
    for (needs, names) in groups {
        if needs(old) && !needs(spec) && names.iter().all(|name| spec[*name] == old[*name]) {
            super::keep(spec, &Json::Null, names);
        }
    }
    if is_on_nodes(old)
        && !is_on_nodes(spec)
        && ports::node_ports(spec).is_subset(&ports::node_ports(old))
    {
        edit_each(spec, "ports", |_, port| drop(port.remove("nodePort")));
    }
}

fn validate(service: Field<'_>, write: Write<'_>) {
    let (spec, old) = (service.at("spec"), &write.before()["spec"]);
    if *spec == *old {
        return;
    }
    if write.old.is_some() {
        addresses::check_update(spec, old);
        let class = spec.at("loadBalancerClass");
        class.invalid_if(
            is_balanced(old) && is_balanced(&spec) && *class != old["loadBalancerClass"],
            "may not change once set",
        );
        check_class(spec);
        let port = spec.at("healthCheckNodePort");
        port.forbidden_if(
            has_health_check(old) && has_health_check(&spec) && *port != old["healthCheckNodePort"],
            "field is immutable",
        );
    }
    spec.check(&[
        ("", With(check_ports)),
        ("", With(check_type)),
        ("selector", Labels),
        ("sessionAffinity", Choice(&["ClientIP", "None"])),
        (
            "sessionAffinityConfig.clientIP.timeoutSeconds",
            Range(1, 86400, "must be greater than 0 and less than 86400"),
        ),
        ("", With(addresses::check)),
        ("externalIPs", Each(&[("", Spelled(reachable_ip))])),
        ("type", Choice(&["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"])),
        ("", With(check_exposure)),
        ("internalTrafficPolicy", OneOf(&["Cluster", "Local"])),
        ("trafficDistribution", OneOf(&["PreferClose", "PreferSameZone", "PreferSameNode"])),
    ]);
}

fn check_type(spec: Field<'_>) {
    if is_on_nodes(&spec) && is_headless(&spec) {
        spec.at("clusterIPs")
            .item(0)
            .invalid(format_args!("may not be set to 'None' for {} services", spec["type"].str()));
    }
    if is_alias(&spec) {
        let set = ["clusterIPs", "ipFamilies", "ipFamilyPolicy"]
            .into_iter()
            .filter_map(|name| spec.child(name));
        set.for_each(|field| field.forbidden("may not be set for ExternalName services"));
        let name = spec["externalName"].str();
        spec.named("externalName", &name.strip_suffix('.').unwrap_or(name).into())
            .check(&[("", Name(names::dns_subdomain))]);
    }
}

fn check_ports(spec: Field<'_>) {
    let list = spec.at("ports");
    list.required_if(list.is_blank() && !is_headless(&spec) && !is_alias(&spec), "");
    let (mut names, mut numbers, mut node_ports) =
        (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    for port in list.each() {
        match port.child("name") {
            Some(name) => name.unique(&mut names, name.text()),
            None => port.at("name").required_if(list.items().len() > 1, ""),
        }
        port.check(&[
            ("name", Form(names::dns_label)),
            ("port", PORT),
            ("protocol", PROTOCOL),
            ("targetPort", PORT_OR_NAME),
            ("appProtocol", Form(names::qualified_name)),
        ]);
        if let Some(node_port) = port.child("nodePort") {
            node_port.forbidden_if(
                spec["type"] == "ClusterIP",
                "may not be used when `type` is 'ClusterIP'",
            );
            node_port.unique(&mut node_ports, (port["protocol"].text(), node_port.int()));
        }
        port.unique(&mut numbers, (port["protocol"].text(), port["port"].int()));
    }
}

const BALANCERS_ONLY: &str = "may only be used when `type` is 'LoadBalancer'";

fn check_class(spec: Field<'_>) {
    match spec.child("loadBalancerClass") {
        Some(class) if is_balanced(&spec) => class.follows(names::qualified_name),
        Some(class) => class.forbidden(BALANCERS_ONLY),
        None => {}
    }
}

/// Checks the fields that only a service which faces outward may have.
fn check_exposure(spec: Field<'_>) {
    let ranges = spec.named("LoadBalancerSourceRanges", &spec["loadBalancerSourceRanges"]);
    for field in [ranges, spec.at("allocateLoadBalancerNodePorts")] {
        field.forbidden_if(!field.is_null() && !is_balanced(&spec), BALANCERS_ONLY);
    }
    ranges.each().for_each(|range| range.text_follows(range.str().trim(), cidr));
    check_class(spec);
    match spec.at("externalTrafficPolicy") {
        policy if is_external(&spec) => policy.one_of(&["Cluster", "Local"]),
        policy => policy
            .invalid_if(!policy.is_null(), "may only be set for externally-accessible services"),
    }
    let port = spec.at("healthCheckNodePort");
    let fault =
        "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'";
    port.invalid_if(!port.is_null() && !has_health_check(&spec), fault);
    port.required_if(port.is_null() && has_health_check(&spec), "");
}

fn validate_status(service: Field<'_>, _old: &Json) {
    let list = service.at("status.loadBalancer.ingress");
    if !is_balanced(&service["spec"]) {
        return list
            .forbidden_if(!list.is_blank(), "may only be used when `spec.type` is 'LoadBalancer'");
    }
    for ingress in list.each() {
        ingress.check(super::network::BALANCER);
        match ingress.child("ipMode") {
            Some(mode) if ingress["ip"].is_null() => {
                mode.forbidden("may not be specified when `ip` is not set")
            }
            Some(mode) => mode.one_of(&["Proxy", "VIP"]),
            None => ingress
                .at("ipMode")
                .required_if(!ingress["ip"].is_null(), "must be specified when `ip` is set"),
        }
    }
}

fn internal_error(cause: impl std::fmt::Display) -> Error {
    let details = map! {"causes" => list![map! {"message" => cause.to_string()}]};
    Error {
        details,
        ..Error::new(500, "InternalError", format!("Internal error occurred: {cause}"))
    }
}
