//! What the schema of a definition may say.
//!
//! As on the real server, each round runs only if those before it found nothing: the keywords and
//! the structure, then the defaults, then the rules.

use super::constraints::{Constraints, is_embedded};
use super::rules::resolve_path;
use super::{compiled, typing};
use crate::api::schema::Schema;
use crate::api::{Causes, Field};
use crate::json::Json;

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const REASONS: [&str; 4] =
    ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];
const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const RULES: &str = "x-kubernetes-validations";

/// Where a node lies in its schema.
#[derive(Clone, Copy)]
struct Place {
    /// As messages put it.
    level: &'static str,
    /// Whether a value here can be matched with its old version.
    has_old: bool,
}

type Round = &'static [fn(Field<'_>, Place)];

const ROOT: Place = Place { level: "at the root", has_old: true };

pub fn validate(root: Field<'_>) {
    let rounds: [Round; 3] = [
        &[check_keywords, check_list, check_structure, check_rule_fields],
        &[check_default],
        &[check_rules],
    ];
    for round in rounds {
        let causes = Causes::default();
        walk(root.reporting_to(&causes), ROOT, &|node, place| {
            round.iter().for_each(|check| check(node, place))
        });
        if !causes.is_empty() {
            return causes.into_vec().into_iter().for_each(|cause| root.causes().push(cause));
        }
    }
}

fn walk(node: Field<'_>, place: Place, visit: &dyn Fn(Field<'_>, Place)) {
    visit(node, place);
    let field = Place { level: "for specified object fields", ..place };
    node.at("properties").each_key().for_each(|(_, property)| walk(property, field, visit));
    if let Some(values) = node.child("additionalProperties").filter(|it| it.as_map().is_some()) {
        walk(values, field, visit);
    }
    if let Some(items) = node.child("items").filter(|it| it.as_map().is_some()) {
        let has_old = place.has_old && node[LIST_TYPE] == "map";
        walk(items, Place { level: "for specified array items", has_old }, visit);
    }
}

/// The keywords of JSON Schema that definitions lack, and the values that the others take.
fn check_keywords(node: Field<'_>, _: Place) {
    for keyword in
        ["id", "$ref", "additionalItems", "patternProperties", "definitions", "dependencies"]
    {
        node.child(keyword).inspect(|it| it.forbidden(format_args!("{keyword} is not supported")));
    }
    if let Some(name) = node.child("type") {
        name.one_of(&TYPES);
        if *name == "null" {
            name.forbidden("type cannot be set to null, use nullable as an alternative");
        }
    }
    if node["uniqueItems"].is_true() {
        node.at("uniqueItems").forbidden(
            "uniqueItems cannot be set to true since the runtime complexity becomes quadratic",
        );
    }
    if node["items"].as_list().is_some() {
        node.at("items").forbidden("items must be a schema object and not an array");
    }
    let values = node.at("additionalProperties");
    if !node["properties"].entries().is_empty() && !values.is_null() && !values.is_true() {
        values.forbidden("additionalProperties and properties are mutual exclusive");
    }
    if node[PRESERVES] == false {
        node.at(PRESERVES).invalid("must be true or undefined");
    }
    if let Some(map_type) = node.child(MAP_TYPE) {
        require_type(node, "object", format_args!("{MAP_TYPE} is specified"));
        map_type.one_of(&["atomic", "granular"]);
    }
    if let Some(Err(fault)) = node["pattern"].as_str().map(compiled::pattern) {
        node.at("pattern")
            .invalid(format_args!("must be a valid regular expression, but isn't: {fault}"));
    }
}

fn require_type(node: Field<'_>, expected: &str, when: std::fmt::Arguments<'_>) {
    match node.at("type") {
        name if name.is_null() => name.required(format_args!("must be {expected} if {when}")),
        name if *name != expected => name.invalid(format_args!("must be {expected} if {when}")),
        _ => {}
    }
}

fn check_list(node: Field<'_>, _: Place) {
    let (list_type, keys, items) = (node.at(LIST_TYPE), node.at(LIST_KEYS), node.at("items"));
    let needs_map = format_args!("must be map if {LIST_KEYS} is non-empty");
    match list_type.as_str() {
        None if keys.is_null() => return,
        None => return list_type.required(needs_map),
        Some("map") => check_keys(keys, items),
        Some(_) if !keys.is_null() => list_type.invalid(needs_map),
        Some("set") if items["type"] == "object" && items[MAP_TYPE] != "atomic" => {
            items
                .at(MAP_TYPE)
                .invalid(format_args!("must be atomic as item of a list with {LIST_TYPE}=set"));
        }
        Some(_) => {}
    }
    require_type(node, "array", format_args!("{LIST_TYPE} is specified"));
    list_type.one_of(&["atomic", "set", "map"]);
    if *list_type != "atomic" && items["nullable"].is_true() {
        items
            .at("nullable")
            .forbidden(format_args!("cannot be nullable when {LIST_TYPE} is {}", list_type.str()));
    }
}

fn check_keys(keys: Field<'_>, items: Field<'_>) {
    if keys.is_null() {
        keys.required(format_args!("must not be empty if {LIST_TYPE} is map"));
    }
    if items.is_null() {
        return items.required(format_args!("must have a schema if {LIST_TYPE} is map"));
    }
    if items["type"] != "object" {
        return items
            .at("type")
            .invalid(format_args!("must be object if parent array's {LIST_TYPE} is map"));
    }
    let properties = items.at("properties");
    for (index, key) in keys.items().iter().enumerate() {
        let property = properties.key(key.str());
        if keys.items()[..index].contains(key) {
            keys.invalid("must not contain duplicate entries");
        }
        if property.is_null() {
            keys.invalid("entries must all be names of item properties");
            continue;
        }
        if matches!(property["type"].str(), "array" | "object") {
            property.at("type").invalid(format_args!(
                "must be a scalar type if parent array's {LIST_TYPE} is map"
            ));
        }
        if property["default"].is_null() && !items["required"].items().contains(key) {
            property.at("default").required(format_args!(
                "this property is in {LIST_KEYS}, so it must have a default or be a required property"
            ));
        }
        if property["nullable"].is_true() {
            property.at("nullable").forbidden(format_args!(
                "this property is in {LIST_KEYS}, so it cannot be nullable"
            ));
        }
    }
}

/// Every value has one known type, outside of any `anyOf` or the like.
fn check_structure(node: Field<'_>, place: Place) {
    let (name, is_root) = (node.at("type"), place.level == ROOT.level);
    if is_embedded(&node) {
        require_type(node, "object", format_args!("x-kubernetes-embedded-resource is true"));
        if node["properties"].is_null() && !node[PRESERVES].is_true() {
            node.at("properties").required(format_args!(
                "must not be empty if x-kubernetes-embedded-resource is true without {PRESERVES}"
            ));
        }
    } else if name.is_null() && !node[INT_OR_STRING].is_true() && !node[PRESERVES].is_true() {
        name.required(format_args!("must not be empty {}", place.level));
    }
    if *name == "array" && node["items"].is_null() {
        node.at("items").required("must be specified");
    }
    if node[INT_OR_STRING].is_true() && node[PRESERVES].is_true() {
        node.at(PRESERVES).invalid(format_args!("must be false if {INT_OR_STRING} is true"));
    }
    if is_root {
        check_root(node);
    }
    if !node[INT_OR_STRING].is_true() {
        check_junctions(node, is_root.then_some(node));
    }
}

fn check_root(root: Field<'_>) {
    root.child("type")
        .filter(|name| **name != "object")
        .inspect(|it| it.invalid("must be object at the root"));
    root.child("additionalProperties").inspect(|it| it.forbidden("must not be used at the root"));
    root.child("nullable").inspect(|it| it.forbidden("nullable cannot be true at the root"));
    let properties = root.at("properties");
    for (name, expected) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        let property = properties.key(name);
        if !property.is_null() && property["type"] != expected {
            property.at("type").invalid(format_args!("must be {expected}"));
        }
    }
    let metadata = properties.key("metadata");
    let has_other = |node: &Json, known: &[&str]| {
        node.entries().iter().any(|(key, _)| !known.contains(&key.as_str()))
    };
    if has_other(&metadata, &["type", "properties", "default"])
        || has_other(&metadata["properties"], &["name", "generateName"])
    {
        metadata.forbidden("must not specify anything other than name and generateName, but metadata is implicitly specified");
    }
}

/// The branches of `anyOf` and the like may restrict values, but not describe them. Those at the
/// root may only speak of fields that `described` has.
fn check_junctions(node: Field<'_>, described: Option<Field<'_>>) {
    for keyword in ["anyOf", "allOf", "oneOf"] {
        node.at(keyword).each().for_each(|branch| check_branch(branch, described));
    }
    node.child("not").into_iter().for_each(|branch| check_branch(branch, described));
}

fn check_branch(branch: Field<'_>, mut described: Option<Field<'_>>) {
    if let Some(missing) = described.take_if(|it| it.is_null()) {
        missing.required(format_args!("because it is defined in {branch}"));
    }
    let describing =
        ["type", "additionalProperties", "default", "title", "description", "nullable"];
    for (keyword, _) in branch.entries() {
        if describing.contains(&keyword.as_str()) || keyword.starts_with("x-kubernetes-") {
            branch.at(keyword).forbidden("must be empty to be structural");
        }
    }
    check_junctions(branch, described);
    let properties = described.as_ref().map(|it| it.at("properties"));
    for (name, property) in branch.at("properties").each_key() {
        check_branch(property, properties.as_ref().map(|it| it.key(name)));
    }
    if let Some(items) = branch.child("items") {
        check_branch(items, described.as_ref().map(|it| it.at("items")));
    }
}

fn check_default(node: Field<'_>, _: Place) {
    let Some(default) = node.child("default") else { return };
    let holder = Schema::from_openapi(
        &map! {"type" => "object", "properties" => map! {"value" => node.json()}},
    );
    let decoded = holder.decode(&mut map! {"value" => default.json()}, &Json::Null);
    let unknown = decoded.map(|decoded| decoded.unknown);
    if !unknown.is_ok_and(|unknown| unknown.is_empty()) {
        default.invalid("must not have unknown fields");
    }
    let (constraints, causes) = (Constraints::new(&node), Causes::default());
    constraints.check(default.reporting_to(&causes), None);
    if causes.is_empty() {
        constraints.check_rules(holder.field("value").unwrap_or(Schema::any()), default, None);
    }
    causes.into_vec().into_iter().for_each(|cause| node.causes().push(cause));
}

fn check_rule_fields(node: Field<'_>, _: Place) {
    for rule in node.at(RULES).each() {
        if rule["rule"].str().trim().is_empty() {
            rule.at("rule").required("rule is not specified");
        }
        if rule["message"].str().trim().contains('\n') {
            rule.at("message").invalid("must not contain line breaks");
        }
        rule.child("reason").inspect(|reason| reason.one_of(&REASONS));
        if resolve_path(&node, rule["fieldPath"].str()).is_none() {
            rule.at("fieldPath").invalid("must be a valid path");
        }
    }
}

fn check_rules(node: Field<'_>, place: Place) {
    for rule in node.at(RULES).each() {
        let compile = |name, result| {
            let source = rule.child(name)?;
            let compiled = compiled::expression(source.str()).and_then(|it| {
                typing::check(&it, &node, place.level == ROOT.level, result).map(|()| it)
            });
            compiled
                .map_err(|fault| source.invalid(format_args!("compilation failed: {fault}")))
                .ok()
        };
        compile("messageExpression", "string");
        match compile("rule", "boolean").map(|test| test.mentions("oldSelf")) {
            Some(true) if !place.has_old => {
                rule.at("rule")
                    .invalid("oldSelf cannot be used on the uncorrelatable portion of the schema");
            }
            Some(false) if !rule["optionalOldSelf"].is_null() => {
                rule.at("optionalOldSelf").invalid("may not be set if oldSelf is not used in rule");
            }
            _ => {}
        }
    }
}
