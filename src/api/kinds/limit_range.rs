//! LimitRanges, and how they fill in and bound the resources of pods and claims.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::admission::forbidden;
use super::fill::{AMOUNTS, Fill, edit_each, or_each};
use super::pod::{CONTAINER_LISTS, resources};
use super::{PLAIN, Rules, Write, keep};
use crate::api::{Error, Field, KindId, Quantity, names};
use crate::json::Json;

pub static LIMIT_RANGE: Rules = Rules {
    metadata_passes: (1, 0),
    create_on_update: true,
    defaults: &[(
        "spec",
        Fill::In(&[(
            "limits",
            Fill::In(&[
                ("", Fill::With(derive_defaults)),
                ("max", AMOUNTS),
                ("min", AMOUNTS),
                ("default", AMOUNTS),
                ("defaultRequest", AMOUNTS),
                ("maxLimitRequestRatio", AMOUNTS),
            ]),
        )]),
    )],
    validate: |range, _| {
        let mut seen = FxHashSet::default();
        for limit in range.at("spec.limits").each() {
            limit.at("type").follows(limit_type);
            limit.at("type").unique(&mut seen, limit["type"].text());
            check_limit(limit);
        }
    },
    ..PLAIN
};

fn derive_defaults(limit: &mut Json) {
    if limit["type"] == "Container" {
        for (name, source) in
            [("default", "max"), ("defaultRequest", "default"), ("defaultRequest", "min")]
        {
            or_each(limit, name, &limit[source].clone());
        }
    }
}

fn limit_type(name: &str) -> Vec<String> {
    let faults = names::qualified_name(name);
    let is_standard = matches!(name, "Pod" | "Container" | "PersistentVolumeClaim");
    if !faults.is_empty() || is_standard || name.contains('/') {
        return faults;
    }
    vec!["must be a standard limit type or fully qualified".to_owned()]
}

fn check_limit(limit: Field<'_>) {
    let of = limit["type"].str();
    let rule = match of {
        "Pod" | "Container" => resources::container_resource,
        _ => resources::any_resource,
    };
    let mut bounds = limit.json().clone();
    for name in ["max", "min", "default", "defaultRequest", "maxLimitRequestRatio"] {
        let Some(amounts) = limit.child(name) else { continue };
        if of == "Pod" && name.starts_with("default") {
            amounts.forbidden("may not be specified when `type` is 'Pod'");
            bounds.remove(name);
        } else {
            amounts.each_key().for_each(|(resource, amount)| amount.text_follows(resource, rule));
        }
    }
    limit.at("limits").required_if(
        of == "PersistentVolumeClaim"
            && ["min", "max"].iter().all(|it| limit[*it]["storage"].is_null()),
        "either minimum or maximum storage value is required, but neither was provided",
    );
    let amounts = bounds.entries().iter().flat_map(|(_, amounts)| amounts.entries());
    for resource in BTreeSet::from_iter(amounts.map(|(resource, _)| resource)) {
        check_bounds(limit.with(&bounds), resource);
    }
}

/// Requires the amounts that a limit has for one resource to be in order.
fn check_bounds(limit: Field<'_>, resource: &str) {
    const REQUEST: (&str, &str) = ("defaultRequest", "default request");
    let amount = |name: &str| limit[name].get(resource).map(Quantity::of);
    let refuse = |name, shown: Quantity, fault: String| {
        limit.at(name).key(resource).invalid_value(shown, fault)
    };
    // The lesser, the greater, where the fault is reported, and whose value it shows.
    let orders = [
        (("min", "min"), ("max", "max"), "min", "min"),
        (("min", "min"), REQUEST, REQUEST.0, REQUEST.0),
        (REQUEST, ("max", "max"), REQUEST.0, REQUEST.0),
        (REQUEST, ("default", "default limit"), REQUEST.0, REQUEST.0),
        (("min", "min"), ("default", "default"), "default", "min"),
        (("default", "default"), ("max", "max"), "default", "max"),
    ];
    for ((lesser, called), (greater, other), at, shown) in orders {
        if let Some((low, high)) =
            amount(lesser).zip(amount(greater)).filter(|(low, high)| low > high)
        {
            let fault = format!("{called} value {low} is greater than {other} value {high}");
            refuse(at, amount(shown).unwrap_or_default(), fault);
        }
    }
    if let Some(ratio) = amount("maxLimitRequestRatio") {
        if ratio < 1.into() {
            refuse("maxLimitRequestRatio", ratio, format!("ratio {ratio} is less than 1"));
        }
        let millis = |amount: Quantity| amount.milli_value() as f64;
        let widest = amount("max").zip(amount("min")).map(|(max, min)| millis(max) / millis(min));
        if let Some(widest) = widest.filter(|widest| millis(ratio) > widest * 1000.0) {
            let fault = format!("ratio {ratio} is greater than max/min = {widest:.6}");
            refuse("maxLimitRequestRatio", ratio, fault);
        }
    }
    if let Some((default, request)) = amount("default").zip(amount(REQUEST.0))
        && resources::is_exact(resource)
        && default != request
    {
        let fault = format!(
            "default value {default} must equal to defaultRequest value {request} in {resource}"
        );
        refuse(REQUEST.0, request, fault);
    }
}

/// Gives containers the requests and limits that a LimitRange has for them, and says so in an annotation.
pub fn default_resources(write: Write<'_>, pod: &mut Json) {
    for range in write.server.list(KindId::LIMIT_RANGE, pod["metadata"]["namespace"].str()) {
        default_from(range, pod);
    }
}

fn default_from(range: &Json, pod: &mut Json) {
    let (limit, mut notes) = (range["spec"]["limits"].find("type", "Container"), Vec::new());
    for (list, called) in CONTAINER_LISTS.into_iter().zip(["container", "init container"]) {
        edit_each(&mut pod["spec"], list, |_, container| {
            for (side, source) in [("requests", "defaultRequest"), ("limits", "default")] {
                let names = limit[source].entries().iter().map(|(name, _)| name.as_str());
                let lacking = Vec::from_iter(
                    names.filter(|name| container["resources"][side].get(name).is_none()),
                );
                if !lacking.is_empty() {
                    keep(&mut container["resources"][side], &limit[source], &lacking);
                    notes.push(format!(
                        "{} {} for {called} {}",
                        lacking.join(", "),
                        side.trim_end_matches('s'),
                        container["name"].str()
                    ));
                }
            }
        });
    }
    if !notes.is_empty() {
        pod["metadata"]["annotations"].set(
            "kubernetes.io/limit-ranger",
            format!("LimitRanger plugin set: {}", notes.join("; ")),
        );
    }
}

/// Holds an object to the LimitRanges of its namespace. `uses` gives its resources for a type of limit.
pub fn review(
    write: Write<'_>,
    object: &Json,
    uses: impl Fn(&str) -> Vec<Json>,
) -> Result<(), Error> {
    let ranges = write.server.list(KindId::LIMIT_RANGE, object["metadata"]["namespace"].str());
    let limits = ranges.flat_map(|range| range["spec"]["limits"].items());
    let faults = Vec::from_iter(limits.flat_map(|limit| {
        uses(limit["type"].str()).into_iter().flat_map(|used| breaches(limit, &used))
    }));
    match faults.as_slice() {
        [] => Ok(()),
        [only] => Err(forbidden(write, object, only)),
        _ => Err(forbidden(write, object, format_args!("[{}]", faults.join(", ")))),
    }
}

fn breaches(limit: &Json, used: &Json) -> Vec<String> {
    let (of, mut found) = (limit["type"].str(), Vec::new());
    let amount =
        |side: &str, name: &str| used[format!("{side}s").as_str()].get(name).map(Quantity::of);
    let bounds = [
        ("min", "minimum", std::cmp::Ordering::Less, ["request", "limit"]),
        ("max", "maximum", std::cmp::Ordering::Greater, ["limit", "request"]),
    ];
    for (field, word, beyond, sides) in bounds {
        for (name, bound) in limit[field].entries() {
            let rule = format!("{word} {name} usage per {of} is {}", bound.str());
            let mut amounts = sides.iter().filter_map(|side| Some((side, amount(side, name)?)));
            if amount(sides[0], name).is_none() {
                found.push(format!("{rule}.  No {} is specified", sides[0]));
            } else if let Some((side, amount)) =
                amounts.find(|(_, amount)| amount.cmp(&Quantity::of(bound)) == beyond)
            {
                found.push(format!("{rule}, but {side} is {amount}"));
            }
        }
    }
    for (name, most) in limit["maxLimitRequestRatio"].entries() {
        let rule = format!("{name} max limit to request ratio per {of} is {}", most.str());
        match ["request", "limit"]
            .map(|side| amount(side, name).unwrap_or_default().milli_value() as f64)
        {
            [0.0, _] => found.push(format!("{rule}, but no request is specified or request is 0")),
            [_, 0.0] => found.push(format!("{rule}, but no limit is specified or limit is 0")),
            [request, limit]
                if limit / request * 1000.0 > Quantity::of(most).milli_value() as f64 =>
            {
                found.push(format!("{rule}, but provided ratio is {:.6}", limit / request));
            }
            _ => {}
        }
    }
    found
}
