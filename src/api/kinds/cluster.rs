//! Namespaces, nodes, and the kinds that order their use: priorities, budgets and leases.

use rustc_hash::FxHashSet;

use super::check::Check::*;
use super::check::{
    self, AT_MOST_ALL, COUNT_OR_PERCENT, Checks, SELECTOR, block_address, cidr, one_per_family,
};
use super::fill::{AMOUNTS, Fill, edit, first_of_list, or};
use super::pod::{placement, resources, spec::preemption_policy};
use super::{PLAIN, Rules, admission, keep};
use crate::api::{Field, names};
use crate::json::Json;

pub static NAMESPACE: Rules = Rules {
    name: names::dns_label,
    returns_deleted: true,
    defaults: &[
        ("metadata", Fill::With(label_with_name)),
        ("status", Fill::In(&[("phase", Fill::Str("Active"))])),
    ],
    first_status: Some(|_| map! {"phase" => "Active"}),
    prepare: |write, namespace| {
        // A generated name was not there when the defaults were.
        edit(namespace, "metadata", label_with_name);
        match write.old {
            None if namespace["spec"]["finalizers"].items().contains(&"kubernetes".into()) => {}
            None => namespace["spec"]["finalizers"].list_mut().push("kubernetes".into()),
            Some(_) if write.subresource == "finalize" => {}
            Some(old) => keep(namespace, old, &["spec"]),
        }
        Ok(())
    },
    validate: |namespace, write| {
        let list = namespace.at("spec.finalizers");
        for finalizer in list.each() {
            let finalizer = if write.subresource == "finalize" {
                finalizer
            } else {
                list.with(finalizer.json())
            };
            finalizer.follows(names::qualified_name);
            finalizer.follows(names::standard_finalizer);
        }
    },
    validate_status: |namespace, _| {
        let (phase, when) = if namespace["metadata"]["deletionTimestamp"].is_null() {
            ("Active", "empty")
        } else {
            ("Terminating", "not empty")
        };
        let field = namespace.named("status.Phase", &namespace["status"]["phase"]);
        field.invalid_if(
            *field != phase,
            format_args!("may only be '{phase}' if `deletionTimestamp` is {when}"),
        );
    },
    selectable: &["status.phase"],
    ..PLAIN
};

const ALLOCATABLE: (&str, Fill) =
    ("", Fill::With(|status| or(status, "allocatable", status["capacity"].clone())));

pub static NODE: Rules = Rules {
    defaults: &[
        (
            "spec",
            Fill::In(&[("", Fill::With(|spec| first_of_list(spec, "podCIDR", "podCIDRs", "")))]),
        ),
        ("status", Fill::In(&[("capacity", AMOUNTS), ("allocatable", AMOUNTS), ALLOCATABLE])),
    ],
    defaults_on_read: &[("status", Fill::In(&[ALLOCATABLE]))],
    admit: admission::admit_node,
    first_status: Some(|node| node["status"].clone()),
    validate: |node, write| {
        check_node(node);
        let blocks = node.at("spec.podCIDRs");
        blocks.each().for_each(|block| block.follows(cidr));
        let addresses =
            Vec::from_iter(blocks.items().iter().map(|block| block_address(block.str())));
        one_per_family(blocks, "CIDR", &addresses);
        write.old.into_iter().for_each(|old| check_node_update(node, old));
    },
    validate_status: check_node_update,
    selectable: &["spec.unschedulable"],
    ..PLAIN
};

pub static PRIORITY_CLASS: Rules = Rules {
    metadata_passes: (0, 1),
    defaults: &[("preemptionPolicy", Fill::Str("PreemptLowerPriority"))],
    // One generation, for ever.
    generation: &["metadata.name"],
    validate: |class, write| {
        let (name, value) = (class.at("metadata.name"), class.at("value"));
        if let Some(old) = write.old {
            value.forbidden_if(*value != old["value"], "may not be changed in an update.");
            return class.unchanged(old, &["preemptionPolicy"]);
        }
        match name.str().strip_prefix("system-") {
            Some("node-critical" | "cluster-critical") => {}
            Some(_) => name.forbidden(
                "priority class names with 'system-' prefix are reserved for system use only.",
            ),
            None => value.forbidden_if(
                value.int() > 1_000_000_000,
                "maximum allowed value of a user defined priority is 1000000000",
            ),
        }
        preemption_policy(class.at("preemptionPolicy"));
    },
    review: admission::review_priority_class,
    ..PLAIN
};

pub static DISRUPTION_BUDGET: Rules = Rules {
    strict_finalizers: false,
    metadata_passes: (0, 0),
    name: names::path_segment,
    unconditional_update: false,
    first_status: Some(
        |_| map! {"currentHealthy" => 0, "desiredHealthy" => 0, "disruptionsAllowed" => 0, "expectedPods" => 0},
    ),
    generation: &["spec"],
    checks: &[(
        "spec",
        In(&[
            (
                "",
                With(|spec| {
                    let both = spec.get("minAvailable").and(spec.get("maxUnavailable")).is_some();
                    spec.invalid_if(both, "minAvailable and maxUnavailable cannot be both set");
                }),
            ),
            ("minAvailable", In(SHARE)),
            ("maxUnavailable", In(SHARE)),
            ("selector", In(SELECTOR)),
            ("unhealthyPodEvictionPolicy", OneOf(&["AlwaysAllow", "IfHealthyBudget"])),
        ]),
    )],
    validate_status: |budget, _| {
        budget.at("status").check(&[
            ("conditions", With(check::conditions)),
            ("disruptionsAllowed", NonNegative),
            ("currentHealthy", NonNegative),
            ("desiredHealthy", NonNegative),
            ("expectedPods", NonNegative),
        ]);
    },
    ..PLAIN
};

const SHARE: Checks = &[("", COUNT_OR_PERCENT), ("", AT_MOST_ALL)];

pub static LEASE: Rules = Rules {
    strict_finalizers: false,
    metadata_passes: (0, 1),
    create_on_update: true,
    unconditional_update: false,
    prepare: |write, lease| {
        super::fill::fill(
            lease,
            write.before(),
            &[("spec", Fill::In(&[("strategy", Fill::Gated), ("preferredHolder", Fill::Gated)]))],
        );
        Ok(())
    },
    checks: &[(
        "spec",
        In(&[
            ("leaseDurationSeconds", Range(1, i64::MAX, "must be greater than 0")),
            ("leaseTransitions", NonNegative),
        ]),
    )],
    ..PLAIN
};

fn label_with_name(metadata: &mut Json) {
    const LABEL: &str = "kubernetes.io/metadata.name";
    if !metadata["name"].is_null() && metadata["labels"][LABEL] != metadata["name"] {
        metadata["labels"][LABEL] = metadata["name"].clone();
    }
}

fn check_node(node: Field<'_>) {
    let mut seen = FxHashSet::default();
    for taint in node.named("metadata.taints", &node["spec"]["taints"]).each() {
        taint.check(&[
            ("key", Spelled(names::qualified_name)),
            ("value", With(placement::check_taint_value)),
            ("effect", Choice(placement::EFFECTS)),
        ]);
        taint.unique(&mut seen, (taint["key"].text(), taint["effect"].text()));
    }
    for list in [node.at("status.capacity"), node.at("status.allocatable")] {
        list.entries()
            .iter()
            .for_each(|(name, amount)| resources::check_amount(name, list.named(name, amount)));
    }
}

fn check_node_update(node: Field<'_>, old: &Json) {
    check_node(node);
    let mut seen = FxHashSet::default();
    node.at("status.addresses")
        .each()
        .for_each(|address| address.unique(&mut seen, address.json().clone()));
    let spec = node.at("spec");
    for (name, called) in [("podCIDRs", "podCIDR"), ("providerID", "providerID")] {
        let (field, old) = (spec.at(name), &old["spec"][name]);
        let faults = match old.as_list() {
            Some(old) if old.len() == field.items().len() => {
                old.iter().zip(field.items()).filter(|(old, new)| old != new).count()
            }
            _ => usize::from(!old.is_null() && *old != *field),
        };
        for _ in 0..faults {
            field.forbidden(format_args!(
                "node updates may not change {called} except from \"\" to valid"
            ));
        }
    }
    spec.at("externalID")
        .forbidden_if(spec["externalID"] != old["spec"]["externalID"], "may not be updated");
}
