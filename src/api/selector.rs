//! Label and field selectors.

use std::fmt;
use std::iter::Peekable;

use super::kinds::Rules;
use super::resource::Resource;
use super::{Error, KindId, Object, names};
use crate::json::{Json, Text};

/// The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LabelSelector {
    /// In the order of their keys.
    requirements: Vec<Requirement>,
    selects_nothing: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Requirement {
    key: Text,
    operator: Operator,
    values: Vec<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Operator {
    Equals,
    NotEquals,
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Above,
    Below,
}

impl LabelSelector {
    /// Reads the text form, such as `app=web,tier in (a,b)`.
    pub fn parse(text: &str) -> Result<LabelSelector, Error> {
        let mut parser = Parser(tokens(text).peekable());
        let mut requirements = Vec::new();
        while parser.peek() != END {
            let requirement = parser.requirement();
            requirements.push(requirement.map_err(|fault| {
                Error::bad_request(format!("unable to parse requirement: {fault}"))
            })?);
            match (parser.take(), parser.peek()) {
                (",", END) => return Err(Error::bad_request(found(END, "identifier after ','"))),
                (END | ",", _) => {}
                (other, _) => {
                    return Err(Error::bad_request(found(other, "',' or 'end of string'")));
                }
            }
        }
        Ok(LabelSelector::of(requirements))
    }

    /// Reads `{matchLabels, matchExpressions}`. `Null` selects nothing, and `{}` everything.
    pub fn from_json(selector: &Json) -> Result<LabelSelector, Error> {
        if selector.is_null() {
            return Ok(LabelSelector { requirements: Vec::new(), selects_nothing: true });
        }
        let labels = (selector["matchLabels"].entries().iter())
            .map(|(key, value)| Requirement::new(key, Operator::Equals, vec![value.text()]));
        let expressions = selector["matchExpressions"].items().iter().map(|expression| {
            let operator = match expression["operator"].str() {
                "In" => Operator::In,
                "NotIn" => Operator::NotIn,
                "Exists" => Operator::Exists,
                "DoesNotExist" => Operator::DoesNotExist,
                other => return Err(format!("{other:?} is not a valid label selector operator")),
            };
            let values = expression["values"].items().iter().map(Json::text).collect();
            Requirement::new(expression["key"].str(), operator, values)
        });
        let requirements: Result<_, _> = labels.chain(expressions).collect();
        requirements.map(LabelSelector::of).map_err(Error::bad_request)
    }

    fn of(mut requirements: Vec<Requirement>) -> LabelSelector {
        requirements.sort_by(|a, b| a.key.cmp(&b.key));
        LabelSelector { requirements, selects_nothing: false }
    }

    pub fn matches(&self, labels: &Json) -> bool {
        !self.selects_nothing && self.requirements.iter().all(|it| it.matches(labels))
    }

    pub fn selects_everything(&self) -> bool {
        !self.selects_nothing && self.requirements.is_empty()
    }
}

/// The text form.
impl fmt::Display for LabelSelector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, Requirement { key, operator, values }) in self.requirements.iter().enumerate() {
            let values = values.join(",");
            out.write_str(if index == 0 { "" } else { "," })?;
            match operator {
                Operator::Equals => write!(out, "{key}={values}"),
                Operator::NotEquals => write!(out, "{key}!={values}"),
                Operator::In => write!(out, "{key} in ({values})"),
                Operator::NotIn => write!(out, "{key} notin ({values})"),
                Operator::Exists => write!(out, "{key}"),
                Operator::DoesNotExist => write!(out, "!{key}"),
                Operator::Above => write!(out, "{key}>{values}"),
                Operator::Below => write!(out, "{key}<{values}"),
            }?;
        }
        Ok(())
    }
}

impl Requirement {
    fn new(key: &str, operator: Operator, mut values: Vec<Text>) -> Result<Requirement, String> {
        let check = |field: &str, text: &str, rule: names::Rule| match rule(text).join("; ") {
            faults if faults.is_empty() => Ok(()),
            faults => Err(format!("{field}: Invalid value: {text:?}: {faults}")),
        };
        check("<nil>", key, names::qualified_name)?;
        values.iter().try_for_each(|value| check("values", value, names::label_value))?;
        let fault = match operator {
            Operator::In | Operator::NotIn if values.is_empty() => {
                "for 'in', 'notin' operators, values set can't be empty"
            }
            Operator::Exists | Operator::DoesNotExist if !values.is_empty() => {
                "values set must be empty for exists and does not exist"
            }
            Operator::Above | Operator::Below if values[0].parse::<i64>().is_err() => {
                "for 'Gt', 'Lt' operators, the value must be an integer"
            }
            _ => {
                values.sort();
                return Ok(Requirement { key: key.into(), operator, values });
            }
        };
        Err(format!("values: Invalid value: {values:?}: {fault}"))
    }

    fn matches(&self, labels: &Json) -> bool {
        let label = labels[self.key.as_str()].as_str();
        let is_listed = || label.is_some_and(|label| self.values.iter().any(|it| it == label));
        let numbers = || label?.parse::<i64>().ok().zip(self.values[0].parse::<i64>().ok());
        match self.operator {
            Operator::Equals | Operator::In => is_listed(),
            Operator::NotEquals | Operator::NotIn => !is_listed(),
            Operator::Exists => label.is_some(),
            Operator::DoesNotExist => label.is_none(),
            Operator::Above => numbers().is_some_and(|(label, bound)| label > bound),
            Operator::Below => numbers().is_some_and(|(label, bound)| label < bound),
        }
    }
}

const END: &str = "";
const SYMBOLS: [&str; 9] = ["==", "!=", "=", "!", "(", ")", ",", "<", ">"];

fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];
    std::iter::from_fn(move || {
        text = text.trim_start_matches(SPACE);
        let length = match SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
            Some(symbol) => symbol.len(),
            None => {
                text.find(|it| SPACE.contains(&it) || "=!(),<>".contains(it)).unwrap_or(text.len())
            }
        };
        let token;
        (token, text) = text.split_at(length);
        (length > 0).then_some(token)
    })
}

fn found(token: &str, expected: &str) -> String {
    format!("found '{token}', expected: {expected}")
}

struct Parser<Tokens: Iterator>(Peekable<Tokens>);

impl<'a, Tokens: Iterator<Item = &'a str>> Parser<Tokens> {
    fn peek(&mut self) -> &'a str {
        self.0.peek().unwrap_or(&END)
    }

    fn take(&mut self) -> &'a str {
        self.0.next().unwrap_or(END)
    }

    /// A name or a value, which may be empty.
    fn word(&mut self) -> &'a str {
        self.0.next_if(|token| !SYMBOLS.contains(token)).unwrap_or_default()
    }

    fn requirement(&mut self) -> Result<Requirement, String> {
        let negated = self.0.next_if_eq(&"!").is_some();
        let key = self.word();
        if key.is_empty() {
            return Err(found(self.peek(), "identifier"));
        }
        if negated || matches!(self.peek(), END | ",") {
            let operator = if negated { Operator::DoesNotExist } else { Operator::Exists };
            return Requirement::new(key, operator, Vec::new());
        }
        let (operator, values) = match self.take() {
            "=" | "==" => (Operator::Equals, vec![self.word().into()]),
            "!=" => (Operator::NotEquals, vec![self.word().into()]),
            ">" => (Operator::Above, vec![self.word().into()]),
            "<" => (Operator::Below, vec![self.word().into()]),
            "in" => (Operator::In, self.set()?),
            "notin" => (Operator::NotIn, self.set()?),
            other => return Err(found(other, "in, notin, =, ==, !=, gt, lt")),
        };
        Requirement::new(key, operator, values)
    }

    fn set(&mut self) -> Result<Vec<Text>, String> {
        self.0.next_if_eq(&"(").ok_or_else(|| found(self.peek(), "'('"))?;
        let mut values = Vec::new();
        loop {
            values.push(self.word().into());
            match self.take() {
                "," => {}
                ")" => return Ok(values),
                other => return Err(found(other, "',' or ')'")),
            }
        }
    }
}

/// The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldSelector {
    terms: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Term {
    field: Text,
    negated: bool,
    value: Text,
}

impl FieldSelector {
    /// Reads the text form, such as `spec.nodeName=a,status.phase!=Failed`.
    pub fn parse(text: &str) -> Result<FieldSelector, Error> {
        let mut escaped = false;
        let parts = text.split(|character| {
            let ends_term = character == ',' && !escaped;
            escaped = character == '\\' && !escaped;
            ends_term
        });
        let terms = parts.filter(|part| !["", "="].contains(part)).map(|part| {
            let (field, value) = part.split_once('=').ok_or_else(|| {
                Error::bad_request(format!("invalid selector: '{text}'; can't understand '{part}'"))
            })?;
            Ok(match field.strip_suffix('!') {
                Some(field) => Term { field: field.into(), negated: true, value: unescape(value)? },
                None => {
                    let value = unescape(value.strip_prefix('=').unwrap_or(value))?;
                    Term { field: field.into(), negated: false, value }
                }
            })
        });
        Ok(FieldSelector { terms: terms.collect::<Result<_, Error>>()? })
    }

    pub fn selects_everything(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether it takes only objects of one name.
    pub(super) fn names_one(&self) -> bool {
        self.terms.iter().any(|term| term.field == "metadata.name" && !term.negated)
    }

    /// Narrows the selection to objects of one name.
    pub(super) fn require_name(&mut self, name: &Text) {
        self.terms.push(Term {
            field: "metadata.name".into(),
            negated: false,
            value: name.clone(),
        });
    }

    /// Refuses the fields that `resource` cannot select by.
    pub(super) fn check(&self, resource: &Resource) -> Result<(), Error> {
        let declared = resource.version.definition["selectableFields"].items();
        let kind = &resource.kind;
        let has_namespace = kind.namespaced
            || !(kind.is_custom() || matches!(kind.id, KindId::NODE | KindId::NAMESPACE));
        let is_known = |field: &str| {
            field == "metadata.name"
                || field == "metadata.namespace" && has_namespace
                || resource.rules().is_selectable(stored_field(resource, field))
                || declared.iter().any(|it| it["jsonPath"].str().strip_prefix('.') == Some(field))
        };
        match self.terms.iter().find(|term| !is_known(&term.field)) {
            Some(term) if resource.kind.is_custom() || resource.rules().has_selectable() => {
                Err(Error::bad_request(format!("field label not supported: {}", term.field)))
            }
            Some(term) => Err(Error::bad_request(format!(
                "{:?} is not a known field selector: only \"metadata.name\", \"metadata.namespace\"",
                term.field
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn matches(&self, resource: &Resource, object: &Object) -> bool {
        self.terms.iter().all(|term| {
            let value = match term.field.as_str() {
                "metadata.name" => object.name().clone(),
                "metadata.namespace" => object.namespace().clone(),
                field if resource.kind.is_custom() => custom_field(&resource.show(object), field),
                field => Rules::of(&resource.kind).selected(object, stored_field(resource, field)),
            };
            (value == term.value) != term.negated
        })
    }
}

/// The core group's name for a field that `events.k8s.io` names otherwise.
fn stored_field<'a>(resource: &Resource, field: &'a str) -> &'a str {
    if resource.version.group == resource.kind.group {
        return field;
    }
    match field {
        "regarding.kind" => "involvedObject.kind",
        "regarding.namespace" => "involvedObject.namespace",
        "regarding.name" => "involvedObject.name",
        "regarding.uid" => "involvedObject.uid",
        "regarding.apiVersion" => "involvedObject.apiVersion",
        "regarding.resourceVersion" => "involvedObject.resourceVersion",
        "regarding.fieldPath" => "involvedObject.fieldPath",
        "reportingController" => "reportingComponent",
        "reason" | "type" => field,
        _ => "",
    }
}

fn custom_field(object: &Json, field: &str) -> Text {
    match field.split('.').fold(object, |value, name| &value[name]) {
        value @ (Json::Null | Json::Str(_)) => value.text(),
        value => value.to_string().into(),
    }
}

fn unescape(value: &str) -> Result<Text, Error> {
    let mut characters = value.chars();
    let next = || match characters.next()? {
        '\\' => Some(
            characters.next().filter(|it| "\\,=".contains(*it)).ok_or("invalid escape sequence"),
        ),
        '=' => Some(Err("unescaped character in value")),
        character => Some(Ok(character)),
    };
    std::iter::from_fn(next)
        .collect::<Result<Text, _>>()
        .map_err(|fault| Error::bad_request(format!("invalid field selector: {fault}: {value}")))
}
