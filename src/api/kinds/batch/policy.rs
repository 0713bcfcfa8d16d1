//! The parts of a job's spec that say when it has succeeded or failed.

use std::ops::RangeInclusive;

use rustc_hash::FxHashSet;

use crate::api::kinds::check::Check::*;
use crate::api::kinds::pod::all_containers;
use crate::api::{Field, names};
use crate::json::Json;

pub fn check(spec: Field<'_>) {
    let (per_index, failed_max) = (spec.at("backoffLimitPerIndex"), spec.at("maxFailedIndexes"));
    per_index.required_if(
        per_index.is_null() && !failed_max.is_null(),
        "when maxFailedIndexes is specified",
    );
    let (mode, completions) =
        (spec["completionMode"].as_str().unwrap_or("NonIndexed"), spec["completions"].as_i64());
    if mode == "Indexed" {
        spec.check(&[
            ("completions", Needed("when completion mode is Indexed")),
            (
                "parallelism",
                Range(
                    i64::MIN,
                    100_000,
                    "must be less than or equal to 100000 when completion mode is Indexed",
                ),
            ),
        ]);
        failed_max.invalid_if(
            completions.is_some() && failed_max.as_i64() > completions,
            "must be less than or equal to completions",
        );
    }
    for field in [per_index, failed_max] {
        field.invalid_if(
            mode == "NonIndexed" && !field.is_null(),
            "requires indexed completion mode",
        );
    }
    spec.at("podFailurePolicy.rules").each().for_each(|rule| check_failure_rule(rule, &spec));
    match spec.child("successPolicy") {
        Some(policy) if mode == "Indexed" => {
            check_success_rules(policy.at("rules"), completions.unwrap_or_default())
        }
        Some(policy) => policy.invalid("requires indexed completion mode"),
        None => {}
    }
    let by_rules = !spec["podFailurePolicy"].is_null();
    if let Some(replacement) = spec.child("podReplacementPolicy") {
        replacement.one_of(if by_rules { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] });
    }
    let restart = spec.at("template.spec.restartPolicy");
    match restart.str() {
        "Always" => restart.required("valid values: \"OnFailure\", \"Never\""),
        "OnFailure" => restart
            .invalid_if(by_rules, "only \"Never\" is supported when podFailurePolicy is specified"),
        _ => restart.one_of(&["OnFailure", "Never"]),
    }
}

fn check_failure_rule(rule: Field<'_>, spec: &Json) {
    rule.check(&[
        ("action", Choice(&["Count", "FailIndex", "FailJob", "Ignore"])),
        (
            "onPodConditions",
            Each(&[
                ("type", Spelled(names::qualified_name)),
                ("status", Choice(&["False", "True", "Unknown"])),
            ]),
        ),
    ]);
    let unindexed = rule["action"] == "FailIndex" && spec["backoffLimitPerIndex"].is_null();
    rule.at("action").invalid_if(unindexed, "requires the backoffLimitPerIndex to be set");
    let by_conditions = !rule.at("onPodConditions").is_blank();
    let Some(codes) = rule.child("onExitCodes") else {
        return rule.invalid_if(
            !by_conditions,
            "specifying one of OnExitCodes and OnPodConditions is required",
        );
    };
    rule.invalid_if(
        by_conditions,
        "specifying both OnExitCodes and OnPodConditions is not supported",
    );
    codes.check(&[("operator", Choice(&["In", "NotIn"]))]);
    if let Some(name) = codes.child("containerName") {
        let known =
            all_containers(&spec["template"]["spec"]).any(|container| container["name"] == *name);
        name.invalid_if(
            !known,
            "must be one of the container or initContainer names in the pod template",
        );
    }
    let (values, mut seen) = (codes.at("values"), FxHashSet::default());
    values.invalid_if(values.is_blank(), "at least one value is required");
    for value in values.each() {
        value.invalid_if(
            codes["operator"] == "In" && *value == 0,
            "must not be 0 for the In operator",
        );
        value.unique(&mut seen, value.int());
    }
    values.invalid_if(!values.items().is_sorted_by_key(Json::int), "must be ordered");
}

fn check_success_rules(rules: Field<'_>, completions: i64) {
    rules.required_if(
        rules.is_blank(),
        "at least one rules must be specified when the successPolicy is specified",
    );
    for rule in rules.each() {
        rule.required_if(
            rule.entries().is_empty(),
            "at least one of succeededCount or succeededIndexes must be specified",
        );
        let listed = rule
            .child("succeededIndexes")
            .map(|indexes| check_indexes(indexes, "succeededIndexes", completions));
        let Some(count) = rule.child("succeededCount") else { continue };
        count.non_negative();
        let fault = format_args!(
            "must be less than or equal to {completions} (the number of specified completions)"
        );
        count.invalid_if(count.int() > completions, fault);
        if let Some(listed) = listed
            .map(|ranges| ranges.iter().map(|range| range.end() - range.start() + 1).sum::<i64>())
        {
            let fault = format_args!(
                "must be less than or equal to {listed} (the number of indexes in the specified succeededIndexes field)"
            );
            count.invalid_if(count.int() > listed, fault);
        }
    }
}

/// Reads indexes such as `1,3-5`, or reports why it cannot.
pub fn check_indexes(field: Field<'_>, name: &str, completions: i64) -> Vec<RangeInclusive<i64>> {
    indexes(field.str(), completions).unwrap_or_else(|fault| {
        field.invalid(format_args!("error parsing {name}: {fault}"));
        Vec::new()
    })
}

pub fn indexes(text: &str, completions: i64) -> Result<Vec<RangeInclusive<i64>>, String> {
    let mut previous = -1;
    let mut next = |text: &str| match text.parse() {
        Err(_) => Err(format!("cannot convert string to integer for index: {text:?}")),
        Ok(index) if index >= completions => Err(format!("too large index: {text:?}")),
        Ok(index) if index <= previous => {
            Err(format!("non-increasing order, previous: {previous}, current: {index}"))
        }
        Ok(index) => {
            previous = index;
            Ok(index)
        }
    };
    let ranges =
        text.split(',').filter(|_| !text.is_empty()).map(|range| match range.split_once('-') {
            Some((first, last)) => Ok(next(first)?..=next(last)?),
            None => next(range).map(|only| only..=only),
        });
    ranges.collect()
}
