//! Requests and limits.

use super::all_containers;
use crate::api::kinds::check::NON_NEGATIVE_AMOUNT;
use crate::api::{Field, Quantity, names};
use crate::json::Json;

const COMPUTE: [&str; 2] = ["cpu", "memory"];

pub fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

fn page_size(resource: &str) -> Option<&str> {
    resource.strip_prefix("hugepages-")
}

/// Whether a request for this resource must equal its limit.
pub fn is_exact(resource: &str) -> bool {
    is_extended(resource) || page_size(resource).is_some()
}

/// The `requests` or `limits` of a whole pod: its own, or else those of its containers.
pub fn of_pod(spec: &Json, side: &str) -> Json {
    let mut amounts = total(spec, side);
    spec["resources"][side].entries().iter().for_each(|(name, amount)| amounts.set(name, amount));
    amounts
}

/// The most that the containers of a pod hold at one time. `side` is `requests` or `limits`.
pub fn total(spec: &Json, side: &str) -> Json {
    let combine = |sum: &mut Json, amounts: &Json, by: fn(Quantity, Quantity) -> Quantity| {
        for (name, amount) in amounts.entries() {
            sum.set(name, by(Quantity::of(&sum[name.as_str()]), Quantity::of(amount)));
        }
    };
    let (mut running, mut peak) = (map! {}, map! {});
    for container in spec["initContainers"].items() {
        let mut starting = running.clone();
        combine(&mut starting, &container["resources"][side], std::ops::Add::add);
        combine(&mut peak, &starting, Ord::max);
        if container["restartPolicy"] == "Always" {
            running = starting;
        }
    }
    for container in spec["containers"].items() {
        combine(&mut running, &container["resources"][side], std::ops::Add::add);
    }
    combine(&mut running, &peak, Ord::max);
    running
}

pub fn quality_of_service(spec: &Json) -> &'static str {
    let own = &spec["resources"];
    let has_own = ["limits", "requests"]
        .iter()
        .any(|side| COMPUTE.iter().any(|name| !own[*side][*name].is_null()));
    let of_containers =
        all_containers(spec).map(|container| &container["resources"]).filter(|_| !has_own);
    let (mut any, mut guaranteed) = (false, true);
    for resources in of_containers.chain(has_own.then_some(own)) {
        for name in COMPUTE {
            let [limit, request] =
                ["limits", "requests"].map(|side| Quantity::of(&resources[side][name]));
            any |= limit.max(request) > Quantity::default();
            guaranteed &= limit > Quantity::default() && limit == request;
        }
    }
    match (any, guaranteed) {
        (false, _) => "BestEffort",
        (true, true) => "Guaranteed",
        (true, false) => "Burstable",
    }
}

/// Requires an amount that this resource can have.
pub fn check_amount(resource: &str, amount: Field<'_>) {
    amount.check(&[("", NON_NEGATIVE_AMOUNT)]);
    let whole = is_counted(resource) || is_extended(resource) && !resource.starts_with("requests.");
    amount
        .invalid_if(whole && Quantity::of(&amount).milli_value() % 1000 != 0, "must be an integer");
}

/// Whether this is one of the things that a quota counts by a name of its own.
fn is_counted(resource: &str) -> bool {
    const COUNTED: [&str; 9] = [
        "configmaps",
        "persistentvolumeclaims",
        "pods",
        "replicationcontrollers",
        "resourcequotas",
        "secrets",
        "services",
        "services.loadbalancers",
        "services.nodeports",
    ];
    COUNTED.contains(&resource)
}

fn is_for_containers(resource: &str) -> bool {
    matches!(resource, "cpu" | "memory" | "ephemeral-storage") || page_size(resource).is_some()
}

pub fn is_for_quotas(resource: &str) -> bool {
    match resource.split_once('.') {
        Some(("requests", name)) => is_for_containers(name) || name == "storage",
        Some(("limits", name)) => is_for_containers(name) && page_size(name).is_none(),
        _ => is_for_containers(resource) || is_counted(resource),
    }
}

pub fn any_resource(resource: &str) -> Vec<String> {
    let faults = names::qualified_name(resource);
    if faults.is_empty()
        && !(is_for_quotas(resource) || resource == "storage" || resource.contains('/'))
    {
        return vec!["must be a standard resource type or fully qualified".to_owned()];
    }
    faults
}

pub fn container_resource(resource: &str) -> Vec<String> {
    let mut faults = any_resource(resource);
    if !resource.contains('/') && !is_for_containers(resource) {
        faults.push("must be a standard resource for containers".to_owned());
    } else if is_extended(resource) && (resource.starts_with("requests.") || !faults.is_empty()) {
        faults.push("doesn't follow extended resource name standard".to_owned());
    }
    faults
}

fn check_name(resource: &str, amount: Field<'_>, for_pod: bool) {
    amount.text_follows(resource, if for_pod { any_resource } else { container_resource });
    let is_shared = COMPUTE.contains(&resource) || page_size(resource).is_some();
    if for_pod && !is_shared && any_resource(resource).is_empty() {
        amount.with(&resource.into()).not_supported(&["cpu", "hugepages-", "memory"]);
    }
}

/// Checks the `resources` of a container, or of a whole pod.
pub fn check(resources: Field<'_>, for_pod: bool) {
    let (limits, requests) = (resources.at("limits"), resources.at("requests"));
    let (mut computes, mut pages) = (false, false);
    for (resource, amount) in limits.each_key().chain(requests.each_key()) {
        check_name(resource, amount, for_pod);
        check_amount(resource, amount);
        computes |= COMPUTE.contains(&resource);
        if let Some(size) = page_size(resource) {
            pages = true;
            let size = size.parse().map_or(0, Quantity::value);
            let divides = size > 0 && Quantity::of(&amount).value() % size == 0;
            amount.invalid_if(
                !divides,
                format_args!("{} is not positive integer multiple of {resource}", amount.str()),
            );
        }
    }
    for (resource, request) in requests.entries() {
        let exact = is_exact(resource);
        let Some(limit) = limits.get(resource) else {
            limits.required_if(exact, "Limit must be set for non overcommitable resources");
            continue;
        };
        let order = Quantity::of(request).cmp(&Quantity::of(limit));
        if order.is_gt() || exact && order.is_ne() {
            let relation = if exact { "equal to" } else { "less than or equal to" };
            requests.invalid_value(
                request,
                format_args!("must be {relation} {resource} limit of {}", limit.str()),
            );
        }
    }
    resources.forbidden_if(pages && !computes, "HugePages require cpu or memory");
}

/// Requires the resources of a whole pod to cover those of its containers.
pub fn check_pod_level(spec: Field<'_>) {
    let Some(resources) = spec.child("resources") else { return };
    check(resources, true);
    let needed = total(&spec, "requests");
    for (resource, request) in resources.at("requests").each_key() {
        let needed = &needed[resource];
        let fault = format_args!(
            "must be greater than or equal to aggregate container requests of {}",
            needed.str()
        );
        request
            .invalid_if(!needed.is_null() && Quantity::of(needed) > Quantity::of(&request), fault);
    }
    for container in resources.named("containers", &spec["containers"]).each() {
        for (resource, limit) in container["resources"]["limits"].entries() {
            let most = &resources["limits"][resource.as_str()];
            if !most.is_null() && Quantity::of(limit) > Quantity::of(most) {
                let fault =
                    format_args!("must be less than or equal to pod limits of {}", most.str());
                container.key(resource).named("limits", limit).invalid(fault);
            }
        }
    }
}
