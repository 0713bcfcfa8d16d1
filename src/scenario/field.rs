//! Paths to fields, such as `spec.containers[name=web].image`.

use std::fmt;

use crate::api::schema::{Schema, Shape};
use crate::expr::suggest;
use crate::json::{Json, Text};

/// A path as `json::diff` writes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldPath(pub(super) Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Part {
    Field(Text),
    Index(usize),
    /// The item of a list whose field has this value.
    Keyed(Text, Text),
    /// Any item of a list, or any value of a map.
    Any,
}

impl FieldPath {
    pub fn parse(text: &str) -> Result<FieldPath, String> {
        let mut parts = Vec::new();
        let mut rest = text.trim();
        while !rest.is_empty() || parts.is_empty() {
            let part;
            (part, rest) = first_part(rest).ok_or_else(|| {
                format!("`{text}` is not a path such as `spec.containers[name=web].image` or `metadata.labels['a.io/b']`")
            })?;
            parts.push(part);
        }
        Ok(FieldPath(parts))
    }

    pub(super) fn then(mut self, part: Part) -> FieldPath {
        self.0.push(part);
        self
    }

    pub(super) fn get<'a>(&self, object: &'a Json) -> &'a Json {
        self.0.iter().fold(object, |json, part| match part {
            Part::Field(name) => &json[name.as_str()],
            _ => &json[part.position(json).unwrap_or(usize::MAX)],
        })
    }

    /// The merge patch that gives the field of `object` this value.
    pub(super) fn patch(&self, object: &Json, value: &Json) -> Result<Json, String> {
        patch(&self.0, object, value)
            .ok_or_else(|| format!("`{self}` leads to an item that is not there"))
    }

    /// The schema of the field, or else which part `schema` lacks.
    pub(super) fn follow<'s>(&self, mut schema: &'s Schema) -> Result<&'s Schema, String> {
        for (at, part) in self.0.iter().enumerate() {
            let above = || FieldPath(self.0[..at].to_vec());
            let is_not = |what| format!("`{}` is not {what}", above());
            schema = match part {
                Part::Field(name) => field_of(schema, name, above)?,
                Part::Any => schema.item().or(schema.element.as_ref()).unwrap_or(Schema::any()),
                Part::Index(_) => schema.item().ok_or_else(|| is_not("a list"))?,
                Part::Keyed(key, _) => {
                    let item = schema.item().ok_or_else(|| is_not("a list"))?;
                    field_of(item, key, above).map(|_| item)?
                }
            };
        }
        Ok(schema)
    }

    /// Refuses the first field of `value`, which stands at this path, that `schema` lacks
    /// or that YAML has not read as the string it should be.
    pub(super) fn require_known(&mut self, value: &Json, schema: &Schema) -> Result<(), String> {
        // The server would refuse this too, but by quoting the value, which may be a Secret's.
        let is_text = matches!(schema.shape, Shape::String | Shape::Bytes);
        if is_text && !matches!(value, Json::Null | Json::Str(_)) {
            return Err(format!("`{self}` must be a string; put its value in quotes"));
        }
        if schema.shape == Shape::Object && !matches!(value, Json::Null | Json::Map(_)) {
            return Err(format!("`{self}` must be a map, as in `key: value`"));
        }
        for (name, inner) in value.entries().iter().filter(|_| schema.shape == Shape::Object) {
            let field = field_of(schema, name, || self.clone())?;
            self.0.push(Part::Field(name.clone()));
            self.require_known(inner, field)?;
            self.0.pop();
        }
        for (index, item) in value.items().iter().enumerate() {
            self.0.push(Part::Index(index));
            self.require_known(item, schema.item().unwrap_or(Schema::any()))?;
            self.0.pop();
        }
        Ok(())
    }
}

fn field_of<'s>(
    schema: &'s Schema,
    name: &str,
    above: impl Fn() -> FieldPath,
) -> Result<&'s Schema, String> {
    schema.field(name).ok_or_else(|| {
        let hint = match schema.shape {
            Shape::List => format!(", since `{}` is a list", above()),
            _ => suggest(name, schema.fields.iter().map(|field| &field.name)),
        };
        format!("unknown field `{}`{hint}", above().then(Part::Field(name.into())))
    })
}

fn first_part(text: &str) -> Option<(Part, &str)> {
    for (open, close) in [("['", "']"), ("[\"", "\"]")] {
        if let Some(quoted) = text.strip_prefix(open) {
            return quoted.split_once(close).map(|(name, rest)| (Part::Field(name.into()), rest));
        }
    }
    if let Some(bracketed) = text.strip_prefix('[') {
        let (inside, rest) = bracketed.split_once(']')?;
        let part = match inside.split_once('=') {
            Some((key, value)) => {
                Part::Keyed(key.trim().into(), value.trim().trim_matches(['\'', '"']).into())
            }
            None => Part::Index(inside.parse().ok()?),
        };
        return Some((part, rest));
    }
    let text = text.strip_prefix('.').unwrap_or(text);
    let (name, rest) = text.split_at(text.find(['.', '[', ']', ' ']).unwrap_or(text.len()));
    (!name.is_empty()).then(|| (Part::Field(name.into()), rest))
}

/// Whether `value` is what a person would write as `text`. What is absent is written as nothing.
pub(super) fn reads_as(value: &Json, text: &str) -> bool {
    match value {
        Json::Null | Json::Str(_) => value.str() == text,
        other => other.to_string().as_str() == text,
    }
}

impl Part {
    fn position(&self, list: &Json) -> Option<usize> {
        match self {
            Part::Index(index) => (*index < list.items().len()).then_some(*index),
            Part::Keyed(key, value) => {
                list.items().iter().position(|item| reads_as(&item[key.as_str()], value))
            }
            Part::Field(_) | Part::Any => None,
        }
    }
}

fn patch(parts: &[Part], old: &Json, value: &Json) -> Option<Json> {
    match parts {
        [Part::Field(name), rest @ ..] => Some(Json::Map(
            [(name.clone(), patch(rest, &old[name.as_str()], value)?)].into_iter().collect(),
        )),
        // A merge patch replaces a list as a whole.
        [_, ..] => with_value(parts, old, value),
        [] => Some(replacement(old, value)),
    }
}

/// The merge patch that leaves nothing of `old` in `new`.
fn replacement(old: &Json, new: &Json) -> Json {
    if new.as_map().is_none() {
        return new.clone();
    }
    let keys = old.entries().iter().chain(new.entries()).map(|(key, _)| key.as_str());
    Json::Map(keys.map(|key| (key, replacement(&old[key], &new[key]))).collect())
}

fn with_value(parts: &[Part], old: &Json, value: &Json) -> Option<Json> {
    let Some((part, rest)) = parts.split_first() else { return Some(value.clone()) };
    let mut new = old.clone();
    match (part, part.position(old)) {
        (Part::Field(name), _) if value.is_null() && old[name.as_str()].is_null() => {}
        (Part::Field(name), _) => new.set(name, with_value(rest, &old[name.as_str()], value)?),
        (_, Some(at)) if rest.is_empty() && value.is_null() => drop(new.list_mut().remove(at)),
        (_, Some(at)) => new.list_mut()[at] = keyed(part, with_value(rest, &old[at], value)?),
        (Part::Keyed(..), None) if value.is_null() => {}
        (Part::Keyed(..), None) => {
            new.list_mut().push(keyed(part, with_value(rest, &Json::Null, value)?))
        }
        (_, None) => return None,
    }
    Some(new)
}

/// `item`, with the key by which `part` finds it.
fn keyed(part: &Part, mut item: Json) -> Json {
    if let Part::Keyed(key, value) = part
        && item[key.as_str()].is_null()
    {
        // Keys that are numbers are ports. A name is a string even if it is made of digits.
        let number = value.parse().ok().filter(|_| key != "name").map(Json::Int);
        item.set(key, number.unwrap_or_else(|| value.into()));
    }
    item
}

impl fmt::Display for FieldPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(at, part)| match part {
            Part::Field(name) if name.contains('.') => write!(out, "['{name}']"),
            Part::Field(name) => write!(out, "{}{name}", if at == 0 { "" } else { "." }),
            Part::Index(index) => write!(out, "[{index}]"),
            Part::Keyed(key, value) => write!(out, "[{key}={value}]"),
            Part::Any => out.write_str("[*]"),
        })
    }
}
