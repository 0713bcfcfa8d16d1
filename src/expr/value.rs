//! The values of expressions. Lists and maps of stored JSON are borrowed, and read on demand.

use std::fmt;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube_cel::cel;

use super::syntax::commas;
use super::{Error, library};
use crate::json::{Json, Text};

/// What a schema says about a value.
pub trait Shape {
    fn form(&self) -> Form;
    /// The schema of a property, or of any value of a map.
    fn field(&self, name: &str) -> Option<&dyn Shape>;
    /// The schema of a list's items.
    fn item(&self) -> Option<&dyn Shape>;
}

/// The kinds of schema that change how a value reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Boolean,
    Integer,
    Number,
    /// A string of the format `byte`.
    Bytes,
    /// A string of the format `duration`.
    Duration,
    /// A string of the format `date` or `date-time`.
    Timestamp,
    List,
    /// A list of the type `set` or `map`, whose order does not count.
    UnorderedList,
    /// An object whose keys are free.
    Map,
    Other,
}

#[derive(Clone)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
    Str(Text),
    /// A list or a map, as stored.
    Stored(Stored<'a>),
    /// A list or a map that was left out for being empty.
    Omitted,
    List(Rc<Vec<Value<'a>>>),
    Map(Rc<Vec<(Value<'a>, Value<'a>)>>),
    Optional(Option<Rc<Value<'a>>>),
    Type(&'static str),
    /// What only the library knows: unsigned numbers, bytes, times, quantities and the like.
    Foreign(cel::Value),
}

#[derive(Clone, Copy)]
pub struct Stored<'a> {
    json: &'a Json,
    shape: Option<&'a dyn Shape>,
    /// Whether it reads as [`Value::shown`] says.
    shown: bool,
}

impl<'a> Stored<'a> {
    fn value(self) -> Value<'a> {
        match self.json {
            Json::Int(value) if self.form() == Form::Number => Value::Double(*value as f64),
            Json::Str(text) if !self.shown => {
                formatted(text, self.form()).unwrap_or_else(|| Value::Str(text.clone()))
            }
            Json::List(_) | Json::Map(_) => Value::Stored(self),
            scalar => Value::scalar(scalar),
        }
    }

    fn form(self) -> Form {
        self.shape.map_or(Form::Other, Shape::form)
    }

    fn field(self, name: &str, json: &'a Json) -> Value<'a> {
        Stored { json, shape: self.shape.and_then(|shape| shape.field(name)), ..self }.value()
    }

    fn item(self, json: &'a Json) -> Value<'a> {
        Stored { json, shape: self.shape.and_then(Shape::item), ..self }.value()
    }
}

fn formatted<'a>(text: &str, form: Form) -> Option<Value<'a>> {
    match form {
        Form::Bytes => Some(Value::Foreign(BASE64_STANDARD.decode(text).ok()?.into())),
        Form::Duration => library::duration(text),
        Form::Timestamp => {
            library::timestamp(text).or_else(|| library::timestamp(&format!("{text}T00:00:00Z")))
        }
        _ => None,
    }
}

impl<'a> Value<'a> {
    /// `json` as a validation rule sees it: formats make bytes, durations and timestamps of strings.
    pub fn new(json: &'a Json, shape: Option<&'a dyn Shape>) -> Value<'a> {
        Stored { json, shape, shown: false }.value()
    }

    /// `json` as a person reads it in kubectl's output: strings stay strings, and a number,
    /// boolean, list or map that is left out is zero, false or empty.
    pub fn shown(json: &'a Json, shape: Option<&'a dyn Shape>) -> Value<'a> {
        Stored { json, shape, shown: true }.value()
    }

    /// JSON that is neither a list nor a map, and so borrows nothing.
    pub(super) fn scalar(json: &Json) -> Value<'a> {
        match json {
            Json::Bool(value) => Value::Bool(*value),
            Json::Int(value) => Value::Int(*value),
            Json::Float(value) => Value::Double(*value),
            Json::Str(text) => Value::Str(text.clone()),
            _ => Value::Null,
        }
    }

    /// A CEL optional, such as `oldSelf` under `optionalOldSelf`.
    pub fn optional(value: Option<Value<'a>>) -> Value<'a> {
        Value::Optional(value.map(Rc::new))
    }

    pub fn timestamp(time: jiff::Timestamp) -> Value<'a> {
        library::timestamp(&time.to_string()).unwrap_or(Value::Null)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Value::Str(text) => Some(text),
            _ => None,
        }
    }

    /// The JSON that a stored list or map borrows.
    pub fn as_stored(&self) -> Option<&'a Json> {
        match self {
            Value::Stored(stored) => Some(stored.json),
            _ => None,
        }
    }

    pub fn truth(&self) -> Result<bool, Error> {
        match self {
            Value::Bool(value) => Ok(*value),
            other => Err(Error::Failed(format!(
                "expected true or false, but found {}",
                other.type_name()
            ))),
        }
    }

    /// `None` if JSON cannot hold it.
    pub fn to_json(&self) -> Option<Json> {
        Some(match self {
            Value::Null => Json::Null,
            Value::Bool(value) => Json::Bool(*value),
            Value::Int(value) => Json::Int(*value),
            Value::Double(value) if value.is_finite() => Json::Float(*value),
            Value::Str(text) => text.into(),
            Value::Stored(stored) => stored.json.clone(),
            Value::Omitted | Value::List(_) => {
                self.items().map(|item| item.to_json()).collect::<Option<_>>()?
            }
            Value::Map(entries) => {
                let entries =
                    entries.iter().map(|(key, value)| Some((key.as_str()?, value.to_json()?)));
                Json::Map(entries.collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Value::List(_) | Value::Omitted)
            || matches!(self.as_stored(), Some(Json::List(_)))
    }

    pub fn is_map(&self) -> bool {
        matches!(self, Value::Map(_) | Value::Omitted)
            || matches!(self.as_stored(), Some(Json::Map(_)))
    }

    pub(super) fn is_unordered(&self) -> bool {
        matches!(self, Value::Stored(stored) if stored.form() == Form::UnorderedList)
    }

    /// The number of items or entries; 0 for anything else.
    pub fn count(&self) -> usize {
        match self {
            Value::Stored(stored) => stored.json.items().len() + stored.json.entries().len(),
            Value::List(items) => items.len(),
            Value::Map(entries) => entries.len(),
            _ => 0,
        }
    }

    /// The index and item of a list, or the key and value of a map, at a position.
    pub(super) fn entry(&self, at: usize) -> Option<(Value<'a>, Value<'a>)> {
        let index = Value::Int(at as i64);
        match self {
            Value::Stored(stored) => match stored.json {
                Json::List(items) => Some((index, stored.item(items.get(at)?))),
                map => map
                    .entries()
                    .get(at)
                    .map(|(key, json)| (Value::Str(key.clone()), stored.field(key, json))),
            },
            Value::List(items) => Some((index, items.get(at)?.clone())),
            Value::Map(entries) => entries.get(at).cloned(),
            _ => None,
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = (Value<'a>, Value<'a>)> {
        (0..).map_while(|at| self.entry(at))
    }

    pub fn items(&self) -> impl Iterator<Item = Value<'a>> {
        self.entries().map(|(_, item)| item)
    }

    /// The value of a map's key.
    pub(super) fn field(&self, name: &str) -> Option<Value<'a>> {
        match self {
            Value::Stored(stored) => stored.json.get(name).map(|json| stored.field(name, json)),
            Value::Map(entries) => entries
                .iter()
                .find(|(key, _)| key.as_str() == Some(name))
                .map(|(_, value)| value.clone()),
            _ => None,
        }
    }

    /// What a field that is left out stands for. The keys of a free map stand for nothing.
    pub(super) fn zero_of(&self, name: &str) -> Option<Value<'a>> {
        let Value::Stored(stored) = self else { return None };
        let shape = stored.shape.filter(|shape| stored.shown && shape.form() != Form::Map)?;
        match shape.field(name)?.form() {
            Form::Boolean => Some(Value::Bool(false)),
            Form::Integer => Some(Value::Int(0)),
            Form::Number => Some(Value::Double(0.0)),
            Form::List | Form::UnorderedList | Form::Map => Some(Value::Omitted),
            _ => None,
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Null => "null_type",
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Double(_) => "double",
            Value::Str(_) => "string",
            Value::Optional(_) => "optional_type",
            Value::Type(_) => "type",
            Value::Foreign(cel::Value::UInt(_)) => "uint",
            Value::Foreign(cel::Value::Bytes(_)) => "bytes",
            Value::Foreign(cel::Value::Duration(_)) => "google.protobuf.Duration",
            Value::Foreign(cel::Value::Timestamp(_)) => "google.protobuf.Timestamp",
            Value::Foreign(_) => "opaque",
            _ if self.is_list() => "list",
            _ => "map",
        }
    }

    /// The value as CEL would write it. `name` may stand in for any part.
    pub fn render(&self, name: &dyn Fn(&Value<'a>) -> Option<String>) -> String {
        name(self).unwrap_or_else(|| match self {
            Value::Null => "null".into(),
            Value::Bool(value) => value.to_string(),
            Value::Int(value) => value.to_string(),
            Value::Double(value) => format!("{value:?}"),
            Value::Str(text) => {
                format!("'{}'", text.escape_debug().to_string().replace("\\\"", "\""))
            }
            Value::Optional(None) => "optional.none()".into(),
            Value::Optional(Some(value)) => format!("optional.of({})", value.render(name)),
            Value::Type(name) => name.to_string(),
            Value::Foreign(value) => library::render(value),
            _ if self.is_list() => {
                format!("[{}]", commas(self.items().map(|item| item.render(name))))
            }
            _ => {
                let entries =
                    self.entries().map(|(key, value)| format!("{key}: {}", value.render(name)));
                format!("{{{}}}", commas(entries))
            }
        })
    }
}

impl<'a> FromIterator<Value<'a>> for Value<'a> {
    fn from_iter<I: IntoIterator<Item = Value<'a>>>(items: I) -> Value<'a> {
        Value::List(Rc::new(items.into_iter().collect()))
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(&|_| None))
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
