//! The kinds that route traffic to services, or keep it from pods.

use rustc_hash::FxHashSet;

use super::check::Check::{self, *};
use super::check::{
    Checks, PORT, PORT_OR_NAME, PROTOCOL, SELECTOR, address, cidr, ip, reachable_ip,
};
use super::fill::{Fill, Fills, or};
use super::{PLAIN, Rules};
use crate::api::{Field, names};

const TCP: Fills = &[("ports", Fill::In(&[("protocol", Fill::Str("TCP"))]))];
const PORT_KIND: Checks = &[("protocol", PROTOCOL), ("appProtocol", Form(names::qualified_name))];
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
    ("ip", Spelled(|text| if address(text).is_some() { Vec::new() } else { ip(text) })),
    ("", In(HOST)),
    ("ip", Spelled(reachable_ip)),
]);

pub static ENDPOINT_SLICE: Rules = Rules {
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
    checks: &[(
        "spec",
        In(&[
            ("podSelector", In(SELECTOR)),
            ("ingress", Each(&[POLICY_PORTS, ("from", PEERS)])),
            ("egress", Each(&[POLICY_PORTS, ("to", PEERS)])),
            ("policyTypes", Each(&[("", Among(&["Ingress", "Egress"]))])),
        ]),
    )],
    ..PLAIN
};

const POLICY_PORTS: (&str, Check) =
    ("ports", Each(&[("protocol", OneOf(&["TCP", "UDP", "SCTP"])), ("port", PORT_OR_NAME)]));
const PEERS: Check = Each(&[
    ("podSelector", In(SELECTOR)),
    ("namespaceSelector", In(SELECTOR)),
    ("ipBlock", In(&[("cidr", Name(cidr))])),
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
            (
                "rules",
                Each(&[(
                    "http",
                    In(&[
                        ("paths", Required),
                        (
                            "paths",
                            Each(&[(
                                "pathType",
                                Choice(&["Exact", "ImplementationSpecific", "Prefix"]),
                            )]),
                        ),
                    ]),
                )]),
            ),
        ]),
    )],
    ..PLAIN
};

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
