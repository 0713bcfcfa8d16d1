//! What a definition's schema demands of values: OpenAPI's keywords and Kubernetes' extensions.
//!
//! An update is ratcheted: a value that it leaves as it was is not held to the schema again.

use std::fmt::Display;

use rustc_hash::{FxHashMap, FxHashSet};

use super::rules::Rule;
use super::{compiled, format};
use crate::api::write::validate_embedded;
use crate::api::{Cause, Causes, Field};
use crate::expr::Pattern;
use crate::json::{Json, Text};

/// One node of a schema, ready to check values.
#[derive(Debug)]
pub struct Constraints {
    pub(super) raw: Json,
    /// In the order of their names.
    properties: Vec<(Text, Constraints)>,
    /// For the items of a list, or the values of a map.
    element: Option<Box<Constraints>>,
    /// The branches of `allOf`, `anyOf`, `oneOf` and `not`.
    junctions: Vec<(&'static str, Vec<Constraints>)>,
    pattern: Option<Pattern>,
    pub(super) rules: Vec<Rule>,
    /// Whether there is a rule here or below, and whether one of those reads `oldSelf`.
    pub(super) has_rules: bool,
    pub(super) has_transitions: bool,
    /// Whether there is an embedded resource here or below, and whether a list with unique items.
    has_embedded: bool,
    has_unique: bool,
}

/// The place of faults that the real server ties to no field.
pub const NOWHERE: &str = "<nil>";

impl Constraints {
    /// Patterns and rules that do not compile are left out. The definition's validation names them.
    pub fn new(raw: &Json) -> Constraints {
        let properties: Vec<_> = raw["properties"]
            .entries()
            .iter()
            .map(|(name, raw)| (name.clone(), Constraints::new(raw)))
            .collect();
        let element = [&raw["items"], &raw["additionalProperties"]]
            .into_iter()
            .find(|it| it.as_map().is_some());
        let element = element.map(|raw| Box::new(Constraints::new(raw)));
        let junctions = ["anyOf", "oneOf", "allOf", "not"].into_iter().filter_map(|keyword| {
            let branches = raw.get(keyword)?;
            let branches = branches.as_list().unwrap_or(std::slice::from_ref(branches));
            Some((keyword, branches.iter().map(Constraints::new).collect()))
        });
        let rules: Vec<Rule> = raw["x-kubernetes-validations"]
            .items()
            .iter()
            .filter_map(|rule| Rule::new(rule, raw))
            .collect();
        let children = || properties.iter().map(|(_, child)| child).chain(element.as_deref());
        Constraints {
            raw: raw.clone(),
            has_rules: !rules.is_empty() || children().any(|child| child.has_rules),
            has_transitions: rules.iter().any(Rule::is_transition)
                || children().any(|it| it.has_transitions),
            has_embedded: is_embedded(raw) || children().any(|child| child.has_embedded),
            has_unique: is_unique(raw) || children().any(|child| child.has_unique),
            junctions: junctions.collect(),
            pattern: raw["pattern"].as_str().and_then(|source| compiled::pattern(source).ok()),
            properties,
            element,
            rules,
        }
    }

    fn property(&self, name: &str) -> Option<&Constraints> {
        let at = self.properties.binary_search_by(|(known, _)| known.as_str().cmp(name)).ok()?;
        Some(&self.properties[at].1)
    }

    /// Visits each field or item of `value` that the schema describes, with its old value if it has
    /// one. `keyed` writes the entries of a free map as `map[key]` rather than `map.key`.
    pub(super) fn descend(
        &self,
        value: Field<'_>,
        old: Option<&Json>,
        keyed: bool,
        mut visit: impl FnMut(&Constraints, Option<&str>, Field<'_>, Option<&Json>),
    ) {
        let is_list = self.raw["type"] == "array";
        for (name, child) in value.entries() {
            let old = old.and_then(|old| old.get(name));
            match (self.property(name), &self.element) {
                (Some(property), _) => visit(property, Some(name), value.named(name, child), old),
                (None, Some(element)) if !is_list => {
                    let child = if keyed { value.key(name) } else { value.named(name, child) };
                    visit(element, Some(name), child, old);
                }
                _ => {}
            }
        }
        let Some(element) = self.element.as_ref().filter(|_| value.as_list().is_some()) else {
            return;
        };
        // Only keys tie an item to its old version.
        let old_items = old
            .filter(|_| self.raw["x-kubernetes-list-type"] == "map")
            .map_or(&[][..], Json::items);
        let old_items: FxHashMap<Json, &Json> =
            old_items.iter().map(|it| (self.identity(it), it)).collect();
        for item in value.each() {
            let old =
                if old_items.is_empty() { None } else { old_items.get(&self.identity(&item)) };
            visit(element, None, item, old.copied());
        }
    }

    /// What must be unique about an item of this list.
    fn identity(&self, item: &Json) -> Json {
        let Some(keys) = self.raw["x-kubernetes-list-map-keys"].as_list() else {
            return item.clone();
        };
        Json::Map(
            keys.iter()
                .filter_map(|key| Some((key.text(), item.get(key.str())?.clone())))
                .collect(),
        )
    }

    /// Holds `value` to OpenAPI's keywords.
    pub(super) fn check(&self, value: Field<'_>, old: Option<&Json>) {
        if old == Some(value.json()) {
            return;
        }
        self.check_type(value);
        self.check_junctions(value);
        match value.json() {
            Json::Str(text) => self.check_string(value, text),
            Json::Int(_) | Json::Float(_) => self.check_number(value),
            Json::List(items) => {
                self.check_count(value, items.len(), ["minItems", "maxItems", "items"])
            }
            Json::Map(fields) => {
                self.check_count(
                    value,
                    fields.len(),
                    ["minProperties", "maxProperties", "properties"],
                );
                let required = self.raw["required"].items().iter().map(Json::str);
                required
                    .filter(|name| fields.get(name).is_none())
                    .for_each(|name| value.at(name).required(""));
            }
            Json::Null | Json::Bool(_) => {}
        }
        if let Some(allowed) = self.raw["enum"].as_list().filter(|it| !it.is_empty()) {
            check_enum(value, allowed);
        }
        self.descend(value, old, false, |child, _, value, old| child.check(value, old));
    }

    fn check_type(&self, value: Field<'_>) {
        let is_either = self.raw["x-kubernetes-int-or-string"].is_true();
        let expected = if is_either { "integer,string" } else { self.raw["type"].str() };
        let actual = type_of(&value);
        let fits = match actual {
            _ if expected.is_empty() || expected == actual => true,
            "null" => self.raw["nullable"].is_true(),
            "integer" => is_either || expected == "number",
            "string" => is_either,
            _ => false,
        };
        if !fits {
            wrong_type(value, expected, actual);
        }
    }

    fn check_string(&self, value: Field<'_>, text: &str) {
        let length = || text.chars().count();
        if let Some(most) = self.size("maxLength").filter(|most| length() > *most) {
            value.too_long(most);
        } else if let Some(least) = self.size("minLength").filter(|least| length() < *least) {
            in_body(value, value.json(), format_args!("should be at least {least} chars long"));
        } else if self.pattern.as_ref().is_some_and(|pattern| !pattern.is_match(text)) {
            in_body(
                value,
                value.json(),
                format_args!("should match '{}'", self.raw["pattern"].str()),
            );
        }
        let name = self.raw["format"].str();
        if !format::allows(name, text) {
            wrong_type(value, name, text);
        }
    }

    fn check_number(&self, value: Field<'_>) {
        let number = value.as_f64().unwrap_or_default();
        let is_multiple = |factor: f64| {
            let quotient = number / factor;
            (quotient - quotient.round()).abs() <= quotient.abs() * 1e-9
        };
        if let Some(factor) = self.raw["multipleOf"].as_f64().filter(|it| !is_multiple(*it)) {
            in_body(value, value.json(), format_args!("should be a multiple of {factor}"));
        }
        for (keyword, exclusive, side, sign) in [
            ("minimum", "exclusiveMinimum", "greater", 1.0),
            ("maximum", "exclusiveMaximum", "less", -1.0),
        ] {
            let Some(bound) = self.raw[keyword].as_f64() else { continue };
            // The real server compares a whole number with the whole part of its bound.
            let bound = if value.as_i64().is_some() { bound.trunc() } else { bound };
            let (margin, is_exclusive) = ((number - bound) * sign, self.raw[exclusive].is_true());
            if margin < 0.0 || is_exclusive && margin == 0.0 {
                let or_equal = if is_exclusive { "" } else { " or equal to" };
                in_body(
                    value,
                    value.json(),
                    format_args!("should be {side} than{or_equal} {bound}"),
                );
            }
        }
    }

    fn check_count(&self, value: Field<'_>, count: usize, [least, most, noun]: [&str; 3]) {
        if let Some(least) = self.size(least).filter(|least| count < *least) {
            in_body(value, count, format_args!("should have at least {least} {noun}"));
        } else if let Some(most) = self.size(most).filter(|most| count > *most) {
            value.too_many(count, most);
        }
    }

    fn size(&self, keyword: &str) -> Option<usize> {
        usize::try_from(self.raw[keyword].as_i64()?).ok()
    }

    fn check_junctions(&self, value: Field<'_>) {
        if value.is_null() {
            return;
        }
        for (keyword, branches) in &self.junctions {
            let faults: Vec<Vec<Cause>> =
                branches.iter().map(|branch| branch.faults(value)).collect();
            let passed = faults.iter().filter(|faults| faults.is_empty()).count();
            let demand = match (*keyword, passed) {
                ("anyOf", 0) => "must validate at least one schema (anyOf)".to_owned(),
                ("oneOf", 0) => {
                    "must validate one and only one schema (oneOf). Found none valid".to_owned()
                }
                ("oneOf", 2..) => {
                    format!(
                        "must validate one and only one schema (oneOf). Found {passed} valid alternatives"
                    )
                }
                ("allOf", 0) => "must validate all the schemas (allOf). None validated".to_owned(),
                ("allOf", _) if passed < branches.len() => {
                    "must validate all the schemas (allOf)".to_owned()
                }
                ("not", 1) => "must not validate the schema (not)".to_owned(),
                _ => continue,
            };
            let shown = match *keyword {
                "allOf" => faults.concat(),
                _ => faults.into_iter().min_by_key(Vec::len).unwrap_or_default(),
            };
            value.rooted(NOWHERE).invalid_value("", format_args!("\"{value}\" {demand}"));
            shown.into_iter().for_each(|cause| value.causes().push(cause));
        }
    }

    /// What [`Constraints::check`] would report.
    fn faults(&self, value: Field<'_>) -> Vec<Cause> {
        let causes = Causes::default();
        self.check(value.reporting_to(&causes), None);
        causes.into_vec()
    }

    /// Requires embedded resources to be well formed.
    pub(super) fn check_embedded(&self, value: Field<'_>, old: Option<&Json>) {
        if !self.has_embedded || old == Some(value.json()) {
            return;
        }
        if is_embedded(&self.raw) && value.as_map().is_some() {
            validate_embedded(value);
        }
        self.descend(value, old, true, |child, _, value, old| child.check_embedded(value, old));
    }

    /// Requires the items of sets, and the keys of keyed lists, to be unique.
    pub(super) fn check_unique(&self, value: Field<'_>, old: Option<&Json>) {
        if !self.has_unique || old == Some(value.json()) {
            return;
        }
        let is_keyed = self.raw["x-kubernetes-list-type"] == "map";
        if let Some(item) =
            value.each().find(|it| is_keyed && it.as_map().is_none() && !it.is_null())
        {
            item.invalid("must be an object for an array of list-type map");
        } else if value.items().len() > 1 && is_unique(&self.raw) {
            let (mut seen, mut repeated) = (FxHashSet::default(), FxHashSet::default());
            for item in value.each() {
                let identity = self.identity(&item);
                if !seen.insert(identity.clone()) && repeated.insert(identity.clone()) {
                    item.with(&identity).duplicate();
                }
            }
        }
        self.descend(value, old, true, |child, _, value, old| child.check_unique(value, old));
    }
}

pub fn is_embedded(raw: &Json) -> bool {
    raw["x-kubernetes-embedded-resource"].is_true()
}

fn is_unique(raw: &Json) -> bool {
    matches!(raw["x-kubernetes-list-type"].str(), "set" | "map")
}

fn type_of(value: &Json) -> &'static str {
    match value {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Int(_) => "integer",
        Json::Float(_) => "number",
        Json::Str(_) => "string",
        Json::List(_) => "array",
        Json::Map(_) => "object",
    }
}

fn check_enum(value: Field<'_>, allowed: &[Json]) {
    let is_value =
        |it: &Json| it == value.json() || it.as_f64().is_some() && it.as_f64() == value.as_f64();
    if value.is_null() || !allowed.iter().any(is_value) {
        let show = |it: &Json| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
        let shown: Vec<String> = allowed.iter().map(show).collect();
        value.not_supported(&Vec::from_iter(shown.iter().map(String::as_str)));
    }
}

fn wrong_type(value: Field<'_>, expected: &str, actual: &str) {
    let detail = format_args!("{value} in body must be of type {expected}: {actual:?}");
    value.report("FieldValueTypeInvalid", format_args!("Invalid value: {actual:?}"), detail);
}

fn in_body(value: Field<'_>, shown: impl Into<Json>, demand: impl Display) {
    value.invalid_value(shown, format_args!("{value} in body {demand}"));
}
