//! `x-kubernetes-validations`: the CEL rules of a schema.

use super::compiled;
use super::constraints::{Constraints, NOWHERE};
use crate::api::schema::Schema;
use crate::api::{Cause, Field};
use crate::expr::{Expression, Value};
use crate::json::Json;

#[derive(Debug)]
pub struct Rule {
    raw: Json,
    test: Expression,
    message: Option<Expression>,
    is_transition: bool,
    /// The field below the rule's own that a failure is reported at.
    below: String,
}

impl Rule {
    pub fn new(raw: &Json, schema: &Json) -> Option<Rule> {
        let test = compiled::expression(raw["rule"].str()).ok()?;
        let message =
            raw["messageExpression"].as_str().and_then(|it| compiled::expression(it).ok());
        let below = resolve_path(schema, raw["fieldPath"].str()).unwrap_or_default();
        Some(Rule {
            raw: raw.clone(),
            is_transition: test.mentions("oldSelf"),
            test,
            message,
            below,
        })
    }

    pub fn is_transition(&self) -> bool {
        self.is_transition
    }

    fn check(&self, schema: &Schema, value: Field<'_>, old: Option<&Json>) {
        let old = old.filter(|old| !old.is_null()).map(|old| Value::new(old, Some(schema)));
        let old = match old {
            _ if self.raw["optionalOldSelf"].is_true() => Value::optional(old),
            None if self.is_transition => return,
            _ => old.unwrap_or(Value::Null),
        };
        let variables = [("self", Value::new(value.json(), Some(schema))), ("oldSelf", old)];
        let summary = self.raw["message"].as_str().unwrap_or(self.raw["rule"].str()).trim();
        let type_name = schema.raw["type"].str();
        match self.test.holds(&variables) {
            Ok(true) => {}
            Ok(false) => {
                let computed = self.message.as_ref().and_then(|it| it.evaluate(&variables).ok());
                let computed = computed.as_ref().and_then(Value::as_str).map(str::trim);
                match computed.filter(|text| !text.is_empty() && !text.contains('\n')) {
                    Some(text) => self.refuse(value, type_name, text),
                    None if self.raw["message"].is_null() => {
                        self.refuse(value, type_name, &format!("failed rule: {summary}"))
                    }
                    None => self.refuse(value, type_name, summary),
                }
            }
            Err(fault) => {
                let message =
                    format!("Invalid value: {type_name:?}: {fault} evaluating rule: {summary}");
                report(value, "", "FieldValueInvalid", message);
            }
        }
    }

    /// The real server shows the value's type in place of the value.
    fn refuse(&self, value: Field<'_>, type_name: &str, detail: &str) {
        let (reason, message) = match self.raw["reason"].str() {
            "FieldValueForbidden" => ("FieldValueForbidden", format!("Forbidden: {detail}")),
            "FieldValueRequired" => ("FieldValueRequired", format!("Required value: {detail}")),
            "FieldValueDuplicate" => {
                ("FieldValueDuplicate", format!("Duplicate value: {type_name:?}"))
            }
            _ => ("FieldValueInvalid", format!("Invalid value: {type_name:?}: {detail}")),
        };
        report(value, &self.below, reason, message);
    }
}

/// Reports at the path `below` the value's own.
fn report(value: Field<'_>, below: &str, reason: &'static str, message: String) {
    let path = [value.to_string().as_str(), below]
        .into_iter()
        .filter(|it| !it.is_empty())
        .collect::<Vec<_>>()
        .join(".");
    let field = if path.is_empty() { NOWHERE.into() } else { path.into() };
    value.causes().push(Cause { reason, field, message });
}

/// A rule's `fieldPath`, such as `.a['b.c']`, as faults spell it. `None` if `schema` has no such field.
pub fn resolve_path(mut schema: &Json, mut path: &str) -> Option<String> {
    let mut spelled = String::new();
    while !path.is_empty() {
        let name;
        (name, path) = match path.strip_prefix("['") {
            Some(rest) => rest.split_once("']")?,
            None => {
                let rest = path.strip_prefix('.')?;
                rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()))
            }
        };
        if let Some(property) = schema["properties"].get(name) {
            spelled += if spelled.is_empty() { "" } else { "." };
            spelled += name;
            schema = property;
        } else {
            spelled += &format!("[{name}]");
            schema = schema.get("additionalProperties")?;
        }
    }
    Some(spelled)
}

impl Constraints {
    /// Runs the rules at and below this node. Where nothing changed, only transition rules count.
    pub(super) fn check_rules(&self, schema: &Schema, value: Field<'_>, old: Option<&Json>) {
        let is_unchanged = old == Some(value.json());
        if !self.has_rules || value.is_null() || is_unchanged && !self.has_transitions {
            return;
        }
        for rule in self.rules.iter().filter(|rule| rule.is_transition || !is_unchanged) {
            rule.check(schema, value, old);
        }
        // The items of a list without keys have no old version, and so no transition rules.
        if is_unchanged && value.as_list().is_some() && self.raw["x-kubernetes-list-type"] != "map"
        {
            return;
        }
        self.descend(value, old, true, |child, name, value, old| {
            let schema = name.map_or_else(|| schema.item(), |name| schema.field(name));
            child.check_rules(schema.unwrap_or(Schema::any()), value, old);
        });
    }
}
