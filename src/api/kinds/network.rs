//! The kinds that route traffic to services, or keep it from pods.

use rustc_hash::FxHashSet;

use super::check::Check::{self, *};
use super::check::{
    Checks, PORT, PORT_OR_NAME, SELECTOR, address, block_address, cidr, ip, reachable_ip,
};
use super::fill::{Fill, Fills, or};
use super::{PLAIN, Rules};
use crate::api::{Field, names};
use crate::json::Json;

const TCP: Fills = &[("ports", Fill::In(&[("protocol", Fill::Str("TCP"))]))];
const PORT_KIND: Checks =
    &[("protocol", OneOf(&["SCTP", "TCP", "UDP"])), ("appProtocol", Form(names::qualified_name))];
const HOST: Checks =
    &[("hostname", Form(names::dns_label)), ("nodeName", Form(names::dns_subdomain))];

pub static ENDPOINTS: Rules = Rules {
    create_on_update: true,
    defaults: &[("subsets", Fill::In(TCP))],
    checks: &[(
        "subsets",
        Each(&[("", With(subset)), ("addresses", ADDRESSES), ("notReadyAddresses", ADDRESSES)]),
    )],
    ..PLAIN
};

const ADDRESSES: Check = Each(&[
    ("ip", Spelled(ip)),
    ("", In(HOST)),
    (
        "ip",
        Spelled(|text| {
            if address(text).is_some() {
                reachable_ip(text)
            } else {
                vec!["must be a valid IP address".to_owned()]
            }
        }),
    ),
]);

pub static ENDPOINT_SLICE: Rules = Rules {
    metadata_passes: (1, 0),
    defaults: &[("", Fill::In(TCP)), ("ports", Fill::In(&[("name", Fill::Str(""))]))],
    generation: &["addressType", "endpoints", "ports", "metadata.labels"],
    checks: &[("addressType", Choice(&["FQDN", "IPv4", "IPv6"])), ("ports", With(slice_ports))],
    validate: |slice, write| {
        write.old.into_iter().for_each(|old| slice.unchanged(old, &["addressType"]));
        let (endpoints, old) = (slice.at("endpoints"), &write.before()["endpoints"]);
        match endpoints.items().len() {
            _ if *endpoints == *old => {}
            count @ 1001.. => endpoints.too_many(count, 1000),
            _ => endpoints
                .each()
                .for_each(|endpoint| check_endpoint(endpoint, slice["addressType"].str())),
        }
    },
    ..PLAIN
};

pub static POLICY: Rules = Rules {
    rechecks: true,
    defaults: &[(
        "spec",
        Fill::In(&[
            ("ingress", Fill::In(TCP)),
            ("egress", Fill::In(TCP)),
            (
                "",
                Fill::With(|spec| {
                    or(
                        spec,
                        "policyTypes",
                        if spec["egress"].is_null() {
                            list!["Ingress"]
                        } else {
                            list!["Ingress", "Egress"]
                        },
                    )
                }),
            ),
        ]),
    )],
    generation: &["spec"],
    minds_spelling: true,
    checks: &[(
        "spec",
        In(&[
            ("podSelector", In(SELECTOR)),
            ("ingress", Each(&[POLICY_PORTS, ("from", PEERS)])),
            ("egress", Each(&[POLICY_PORTS, ("to", PEERS)])),
            (
                "policyTypes",
                With(|types| match types.items().len() {
                    ..=2 => {
                        types.each().for_each(|direction| direction.one_of(&["Ingress", "Egress"]))
                    }
                    _ => types.invalid("may not specify more than two policyTypes"),
                }),
            ),
        ]),
    )],
    ..PLAIN
};

const POLICY_PORTS: (&str, Check) = (
    "ports",
    Each(&[
        ("protocol", OneOf(&["TCP", "UDP", "SCTP"])),
        ("port", PORT_OR_NAME),
        ("", With(port_range)),
    ]),
);
const PEERS: Check = Each(&[
    ("podSelector", In(SELECTOR)),
    ("namespaceSelector", In(SELECTOR)),
    (
        "ipBlock",
        In(&[
            ("cidr", Name(cidr)),
            (
                "",
                With(|block| {
                    if block_address(block["cidr"].str()).is_some() {
                        block.at("except").each().for_each(|part| part.follows(cidr));
                    }
                }),
            ),
        ]),
    ),
    (
        "",
        With(|peer| {
            peer.required_if(peer.entries().is_empty(), "must specify a peer");
            peer.forbidden_if(
                peer.entries().len() > 1 && peer.get("ipBlock").is_some(),
                "may not specify both ipBlock and another peer",
            );
        }),
    ),
]);

pub static INGRESS: Rules = Rules {
    admit: super::admission::admit_ingress,
    first_status: Some(|_| map! {"loadBalancer" => map! {}}),
    generation: &["spec"],
    checks: &[(
        "spec",
        In(&[
            (
                "",
                With(|spec| {
                    spec.invalid_if(
                        spec.get("rules").or(spec.get("defaultBackend")).is_none(),
                        "either `defaultBackend` or `rules` must be specified",
                    );
                }),
            ),
            ("defaultBackend", With(backend)),
            (
                "rules",
                Each(&[
                    ("host", Form(no_address)),
                    ("host", Form(host_pattern)),
                    ("http", In(&[("paths", Required), ("paths", Each(&[("", With(route))]))])),
                ]),
            ),
            (
                "tls",
                Each(&[
                    ("hosts", Each(&[("", Spelled(host_pattern))])),
                    ("secretName", Form(names::dns_subdomain)),
                ]),
            ),
            ("ingressClassName", Form(names::dns_subdomain)),
        ]),
    )],
    validate_status: |ingress, _| ingress.check(&[("status.loadBalancer.ingress", Each(BALANCER))]),
    ..PLAIN
};

/// Where a load balancer is reached.
pub const BALANCER: Checks =
    &[("ip", Form(ip)), ("hostname", Form(names::dns_subdomain)), ("hostname", Form(no_address))];

fn no_address(host: &str) -> Vec<String> {
    names::faults([(address(host).is_some(), "must be a DNS name, not an IP address")])
}

fn host_pattern(host: &str) -> Vec<String> {
    names::dns_subdomain(host.strip_prefix("*.").unwrap_or(host))
}

fn route(route: Field<'_>) {
    let Some(style) = route.child("pathType") else {
        return route.at("pathType").required("pathType must be specified");
    };
    style.one_of(&["Exact", "ImplementationSpecific", "Prefix"]);
    let path = route.at("path");
    let rooted = matches!(style.str(), "Exact" | "Prefix")
        || *style == "ImplementationSpecific" && !path.is_null();
    path.invalid_if(rooted && !path.str().starts_with('/'), "must be an absolute path");
    backend(route.at("backend"));
}

fn backend(backend: Field<'_>) {
    match (backend.child("service"), backend.child("resource")) {
        (Some(_), Some(_)) => {
            backend.invalid_value("", "cannot set both resource and service backends")
        }
        (None, None) => backend.invalid_value("", "resource or service backend is required"),
        (None, Some(resource)) => resource.check(&[("kind", Required), ("name", Required)]),
        (Some(service), None) => {
            service.check(&[("name", Name(names::dns_1035_label))]);
            match service["port"].entries().len() {
                0 => backend.required("port name or number is required"),
                1 => service.check(&[("port.name", Form(names::port_name)), ("port.number", PORT)]),
                _ => backend.invalid_value("", "cannot set both port name & port number"),
            }
        }
    }
}

fn port_range(range: Field<'_>) {
    let Some(end) = range.child("endPort") else { return };
    match &range["port"] {
        Json::Null => end.invalid("may not be specified when `port` is not specified"),
        Json::Int(start) => {
            end.with(&range["port"])
                .invalid_if(end.int() < *start, "must be greater than or equal to `port`");
            end.check(&[("", PORT)]);
        }
        _ => end.invalid("may not be specified when `port` is non-numeric"),
    }
}

fn subset(subset: Field<'_>) {
    subset.required_if(
        subset.get("addresses").or(subset.get("notReadyAddresses")).is_none(),
        "must specify `addresses` or `notReadyAddresses`",
    );
    for port in subset.at("ports").each() {
        port.at("name")
            .required_if(port["name"].is_null() && subset["ports"].items().len() > 1, "");
        port.check(&[("name", Form(names::dns_label)), ("port", PORT), ("", In(PORT_KIND))]);
    }
}

fn slice_ports(list: Field<'_>) {
    let mut seen = FxHashSet::default();
    for port in list.each() {
        let name = port.at("name");
        if !name.is_blank() {
            name.follows(names::dns_label);
        }
        name.unique(&mut seen, name.text());
        port.check(PORT_KIND);
    }
}

fn check_endpoint(endpoint: Field<'_>, family: &str) {
    endpoint.check(&[("addresses", Needed("must contain at least 1 address")), ("", In(HOST))]);
    let list = endpoint.at("addresses");
    for entry in list.each().filter(|_| matches!(family, "IPv4" | "IPv6")) {
        let foreign =
            address(entry.str()).is_some_and(|found| found.is_ipv4() != (family == "IPv4"));
        list.with(entry.json()).invalid_if(foreign, format_args!("must be an {family} address"));
        entry.follows(reachable_ip);
    }
}
