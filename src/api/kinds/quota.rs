//! ResourceQuotas.

use super::check::Check::*;
use super::check::Checks;
use super::fill::{AMOUNTS, Fill};
use super::pod::resources;
use super::{PLAIN, Rules};
use crate::api::{Field, names};
use crate::json::Json;

pub static QUOTA: Rules = Rules {
    metadata_passes: (0, 1),
    returns_deleted: true,
    defaults: &[
        ("spec", Fill::In(&[("hard", AMOUNTS)])),
        ("status", Fill::In(&[("hard", AMOUNTS), ("used", AMOUNTS)])),
    ],
    first_status: Some(|_| map! {}),
    checks: &[("spec", In(&[("hard", With(check_amounts)), ("", With(check_scopes))]))],
    validate: |quota, write| {
        let (scopes, old) = (quota.at("spec.scopes"), &write.before()["spec"]["scopes"]);
        let covers = |a: &Json, b: &Json| b.items().iter().all(|scope| a.items().contains(scope));
        let changed = write.old.is_some() && !(covers(&scopes, old) && covers(old, &scopes));
        scopes.invalid_if(changed, "field is immutable");
    },
    validate_status: |quota, _| quota.check(STATUS),
    ..PLAIN
};

const STATUS: Checks =
    &[("status.hard", With(check_amounts)), ("status.used", With(check_amounts))];

const OPPOSITES: [[&str; 2]; 2] =
    [["BestEffort", "NotBestEffort"], ["Terminating", "NotTerminating"]];

fn check_amounts(amounts: Field<'_>) {
    for (resource, amount) in amounts.each_key() {
        amount.text_follows(resource, resources::any_resource);
        amount.text_follows(resource, |name| {
            let is_known = name.contains('/') || resources::is_for_quotas(name);
            names::faults([(!is_known, "must be a standard resource for quota")])
        });
        resources::check_amount(resource, amount);
    }
}

/// The standard resources that a scope can limit. `None` if there is no such scope.
fn resources_of(scope: &str) -> Option<&'static [&'static str]> {
    match scope {
        "BestEffort" => Some(&["pods"]),
        "VolumeAttributesClass" => Some(&["persistentvolumeclaims", "requests.storage"]),
        "NotBestEffort"
        | "Terminating"
        | "NotTerminating"
        | "PriorityClass"
        | "CrossNamespacePodAffinity" => Some(&[
            "pods",
            "cpu",
            "memory",
            "limits.cpu",
            "limits.memory",
            "requests.cpu",
            "requests.memory",
        ]),
        _ => None,
    }
}

fn check_scopes(spec: Field<'_>) {
    let check_scope = |scope: &Json, unknown: Field<'_>, unfit: Field<'_>| {
        let Some(fitting) = resources_of(scope.str()) else {
            return unknown.invalid("unsupported scope");
        };
        for (name, _) in spec["hard"].entries() {
            let fits = !resources::is_for_quotas(name) || fitting.contains(&name.as_str());
            unfit.invalid_if(!fits, "unsupported scope applied to resource");
        }
    };
    let scopes = spec.at("scopes");
    scopes.items().iter().for_each(|scope| check_scope(scope, scopes, scopes));
    check_opposites(scopes, |name| scopes.items().iter().any(|scope| scope == name));
    let list = spec.at("scopeSelector.matchExpressions");
    for expression in list.items().iter().map(|expression| list.with(expression)) {
        check_scope(&expression["scopeName"], expression.at("scopeName"), list);
        let scope = expression["scopeName"].str();
        let takes_values =
            !OPPOSITES.as_flattened().contains(&scope) && scope != "CrossNamespacePodAffinity";
        expression.at("operator").invalid_if(
            !takes_values && expression["operator"] != "Exists",
            "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, \
             ResourceQuotaScopeNotTerminating, ResourceQuotaScopeBestEffort, \
             ResourceQuotaScopeNotBestEffort or ResourceQuotaScopeCrossNamespacePodAffinity",
        );
        check_operands(expression);
    }
    check_opposites(list, |name| !list.find("scopeName", name).is_null());
}

fn check_opposites(list: Field<'_>, has: impl Fn(&str) -> bool) {
    OPPOSITES
        .iter()
        .for_each(|pair| list.invalid_if(pair.iter().all(|name| has(name)), "conflicting scopes"));
}

/// As for a label selector, but a value too many is invalid here, and forbidden there.
fn check_operands(expression: Field<'_>) {
    let values = expression.at("values");
    match expression["operator"].str() {
        "In" | "NotIn" => values.required_if(
            values.is_blank(),
            "must be at least one value when `operator` is 'In' or 'NotIn' for scope selector",
        ),
        "Exists" | "DoesNotExist" => values.invalid_if(
            !values.is_blank(),
            "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector",
        ),
        _ => expression.at("operator").invalid("not a valid selector operator"),
    }
}
