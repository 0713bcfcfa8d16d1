//! Requests and limits.

use super::all_containers;
use crate::api::kinds::check::NON_NEGATIVE_AMOUNT;
use crate::api::{Field, Quantity, names};
use crate::json::Json;

const COMPUTE: [&str; 2] = ["cpu", "memory"];

fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

fn page_size(resource: &str) -> Option<&str> {
    resource.strip_prefix("hugepages-")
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
    let whole = resource == "pods" || is_extended(resource);
    amount
        .invalid_if(whole && Quantity::of(&amount).milli_value() % 1000 != 0, "must be an integer");
}

fn check_name(resource: &str, amount: Field<'_>, for_pod: bool) {
    let refuse = |fault: &str| amount.invalid_value(resource, fault);
    let for_containers =
        matches!(resource, "cpu" | "memory" | "ephemeral-storage") || page_size(resource).is_some();
    let mut faults = names::qualified_name(resource);
    let standard =
        for_containers || matches!(resource, "storage" | "pods") || resource.contains('/');
    if faults.is_empty() && !standard {
        faults.push("must be a standard resource type or fully qualified".to_owned());
    }
    faults.iter().for_each(|fault| refuse(fault));
    if for_pod {
        if faults.is_empty() && !COMPUTE.contains(&resource) && page_size(resource).is_none() {
            amount.with(&resource.into()).not_supported(&["cpu", "hugepages-", "memory"]);
        }
    } else if !resource.contains('/') && !for_containers {
        refuse("must be a standard resource for containers");
    } else if is_extended(resource) && (resource.starts_with("requests.") || !faults.is_empty()) {
        refuse("doesn't follow extended resource name standard");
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
        let exact = is_extended(resource) || page_size(resource).is_some();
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
