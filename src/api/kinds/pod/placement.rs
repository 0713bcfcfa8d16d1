//! What steers the scheduler: affinity, spreading and tolerations.

use rustc_hash::FxHashSet;

use crate::api::kinds::check::Check::{self, *};
use crate::api::kinds::check::{Checks, LABEL_VALUES, POSITIVE, SELECTOR, operands};
use crate::api::kinds::fill::{edit, edit_each};
use crate::api::{Field, names};
use crate::json::Json;

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const WEIGHT: (&str, Check) = ("weight", Range(1, 100, "must be in the range 1-100"));
pub const EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

pub const AFFINITY: Checks = &[
    (
        "nodeAffinity",
        In(&[
            (REQUIRED, In(NODE_SELECTOR)),
            (PREFERRED, Each(&[WEIGHT, ("preference", In(NODE_TERM))])),
        ]),
    ),
    ("podAffinity", In(POD_TERMS)),
    ("podAntiAffinity", In(POD_TERMS)),
];

pub const NODE_SELECTOR: Checks = &[
    ("nodeSelectorTerms", Needed("must have at least one node selector term")),
    (
        "nodeSelectorTerms",
        Each(&[("", In(NODE_TERM)), ("matchExpressions", Each(&[LABEL_VALUES]))]),
    ),
];

const NODE_TERM: Checks = &[
    (
        "matchExpressions",
        Each(&[("", With(node_operands)), ("key", Spelled(names::qualified_name))]),
    ),
    ("matchFields", Each(&[("", With(node_field))])),
];

const POD_TERMS: Checks =
    &[(REQUIRED, Each(POD_TERM)), (PREFERRED, Each(&[WEIGHT, ("podAffinityTerm", In(POD_TERM))]))];

const POD_TERM: Checks = &[
    ("labelSelector", In(SELECTOR)),
    ("namespaceSelector", In(SELECTOR)),
    (
        "",
        With(|term| {
            term["namespaces"]
                .items()
                .iter()
                .for_each(|name| term.named("namespace", name).follows(names::dns_label))
        }),
    ),
    ("", With(label_keys)),
    ("topologyKey", Needed("can not be empty")),
    ("topologyKey", Spelled(names::qualified_name)),
];

pub const TOLERATION: Checks =
    &[("key", Form(names::qualified_name)), ("", With(toleration)), ("effect", OneOf(EFFECTS))];

fn node_operands(expression: Field<'_>) {
    if !matches!(expression["operator"].str(), "Gt" | "Lt") {
        return operands(expression);
    }
    let fault = "must be specified single value when `operator` is 'Lt' or 'Gt'";
    expression.at("values").required_if(expression["values"].items().len() != 1, fault);
}

fn node_field(expression: Field<'_>) {
    let known = matches!(expression["operator"].str(), "In" | "NotIn");
    let fault = "must be only one value when `operator` is 'In' or 'NotIn' for node field selector";
    expression.at("values").required_if(known && expression["values"].items().len() != 1, fault);
    expression.at("operator").invalid_if(!known, "not a valid selector operator");
    match expression["key"].str() {
        "metadata.name" => {
            expression.check(&[("values", Each(&[("", Spelled(names::dns_subdomain))]))])
        }
        _ => expression.at("key").invalid("not a valid field selector key"),
    }
}

fn label_keys(term: Field<'_>) {
    let selector = &term["labelSelector"];
    for keys in ["matchLabelKeys", "mismatchLabelKeys"].iter().filter_map(|name| term.child(name)) {
        match selector {
            Json::Null => keys.forbidden("must not be specified when labelSelector is not set"),
            _ => keys.each().for_each(|key| key.follows(names::qualified_name)),
        }
    }
    for (index, key) in term.at("matchLabelKeys").each().enumerate() {
        // A pod's own selector has had each key merged into it once.
        let expressions = selector["matchExpressions"]
            .items()
            .iter()
            .filter(|expression| expression["key"] == *key);
        let count =
            expressions.count() + usize::from(selector["matchLabels"].get(key.str()).is_some());
        let is_last = !term["matchLabelKeys"].items()[index + 1..].contains(&key);
        for _ in (1..count).filter(|_| is_last) {
            term.item(index)
                .invalid_value(key.json(), "exists in both matchLabelKeys and labelSelector");
        }
        key.invalid_if(
            term["mismatchLabelKeys"].items().contains(&key),
            "exists in both matchLabelKeys and mismatchLabelKeys",
        );
    }
}

fn toleration(toleration: Field<'_>) {
    let (operator, value) = (toleration.at("operator"), &toleration["value"]);
    let fault = "operator must be Exists when `key` is empty, which means \"match all values and all keys\"";
    operator.invalid_if(toleration["key"].is_null() && *operator != "Exists", fault);
    let timed = !toleration["tolerationSeconds"].is_null();
    let fault = "effect must be 'NoExecute' when `tolerationSeconds` is set";
    toleration.at("effect").invalid_if(timed && toleration["effect"] != "NoExecute", fault);
    match operator.str() {
        "" | "Equal" => check_taint_value(operator.with(value)),
        "Exists" => operator
            .with(value)
            .invalid_if(!value.is_null(), "value must be empty when `operator` is 'Exists'"),
        _ => operator.not_supported(&["Equal", "Exists"]),
    }
}

pub fn check_taint_value(value: Field<'_>) {
    let faults = names::label_value(value.str());
    value.invalid_if(!faults.is_empty(), faults.join(";"));
}

pub fn spread_constraints(list: Field<'_>) {
    const POLICY: Check = OneOf(&["Honor", "Ignore"]);
    let mut later = FxHashSet::default();
    for constraint in (0..list.items().len()).rev().map(|index| list.item(index)) {
        constraint.check(&[
            ("maxSkew", POSITIVE),
            ("topologyKey", Needed("can not be empty")),
            ("whenUnsatisfiable", Among(&["DoNotSchedule", "ScheduleAnyway"])),
            ("minDomains", POSITIVE),
            ("nodeAffinityPolicy", POLICY),
            ("nodeTaintsPolicy", POLICY),
            ("", With(label_keys)),
            ("labelSelector", In(SELECTOR)),
        ]);
        let action = constraint["whenUnsatisfiable"].str();
        let pair = Json::from(format!("{{{}, {action}}}", constraint["topologyKey"].str()));
        constraint.named("{topologyKey, whenUnsatisfiable}", &pair).unique(&mut later, pair.text());
        if let Some(domains) = constraint.child("minDomains") {
            let fault = format_args!(
                "can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {action}"
            );
            domains.invalid_if(action != "DoNotSchedule", fault);
        }
    }
}

/// Turns `matchLabelKeys` and its opposite into expressions, with the values that a new pod has.
pub fn merge_label_keys(spec: &mut Json, labels: &Json) {
    let merge = |term: &mut Json| {
        for (list, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
            for key in
                term[list].clone().items().iter().filter(|key| labels.get(key.str()).is_some())
            {
                let expression = map! {"key" => key, "operator" => operator, "values" => list![&labels[key.str()]]};
                edit(term, "labelSelector", |selector| {
                    selector["matchExpressions"].list_mut().push(expression)
                });
            }
        }
    };
    edit_each(spec, "topologySpreadConstraints", |_, constraint| merge(constraint));
    edit(spec, "affinity", |affinity| {
        for side in ["podAffinity", "podAntiAffinity"] {
            edit(affinity, side, |terms| {
                edit_each(terms, REQUIRED, |_, term| merge(term));
                edit_each(terms, PREFERRED, |_, weighted| edit(weighted, "podAffinityTerm", merge));
            });
        }
    });
}

/// Gives `spec` the node affinity that `old` has, so that what else differs can be seen.
pub fn keep_node_affinity(spec: &mut Json, old: &Json) {
    let mut affinity = spec["affinity"].clone();
    affinity.set("nodeAffinity", &old["affinity"]["nodeAffinity"]);
    let same = affinity.entries() == old["affinity"].entries();
    spec.set("affinity", if same { old["affinity"].clone() } else { affinity });
}
