//! What Go's types add to the schema of a built-in kind, and how Go's messages name things.

use std::fmt;

use super::table::Line;
use super::{Field, Schema, Shape};
use crate::json::{Json, Map};

/// The tags of a struct's field. Custom resources have none.
#[derive(Clone, Default)]
pub(super) struct Tags {
    pub presence: Presence,
    /// The protobuf number, after those of the embedded structs that hold the field.
    pub numbers: Vec<u32>,
    /// The field's line in the table, for what is seldom asked.
    pub line: Line,
}

/// When Go writes a field.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Presence {
    /// Whenever it was given: a pointer with `omitempty`.
    #[default]
    Optional,
    /// Unless it is zero or empty: `omitempty`.
    NonZero,
    /// Always, as `null` if it was not given: a plain pointer.
    Nullable,
    /// Always, as its zero value if it was not given.
    Always,
}

impl Field {
    /// What Go writes for the field when it was not given.
    pub(super) fn when_absent(&self) -> Option<&Json> {
        match self.go.presence {
            Presence::Optional | Presence::NonZero => None,
            Presence::Nullable => Some(&Json::Null),
            Presence::Always => Some(self.schema.zero()),
        }
    }
}

impl Schema {
    /// What Go writes for the zero value of this type.
    pub(in crate::api) fn zero(&self) -> &Json {
        self.zero.get_or_init(|| match self.shape {
            Shape::Bool => Json::Bool(false),
            Shape::Int32 | Shape::Int64 | Shape::Number | Shape::IntOrString => Json::Int(0),
            Shape::String => "".into(),
            Shape::Quantity => "0".into(),
            Shape::Object if self.element.is_none() || self.is_resource => {
                let entry =
                    |field: &Field| Some((field.name.clone(), field.when_absent()?.clone()));
                self.fields.iter().filter_map(entry).collect::<Map>().into()
            }
            _ => Json::Null,
        })
    }

    /// The name of a struct without its package, such as `PodSpec`.
    pub(in crate::api) fn struct_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// The type as Go prints it, such as `[]v1.Container`.
    pub(super) fn go_type(&self) -> String {
        match (self.shape, &self.element) {
            (Shape::List, Some(item)) => format!("[]{}", item.go_type()),
            (_, Some(value)) => format!("map[string]{}", value.go_type()),
            (Shape::Bool, _) => "bool".into(),
            (Shape::Int32 | Shape::IntOrString, _) => "int32".into(),
            (Shape::Int64, _) => "int64".into(),
            (Shape::Number, _) => "float64".into(),
            (Shape::String | Shape::Time | Shape::MicroTime, _) => "string".into(),
            (Shape::Bytes, _) => "[]uint8".into(),
            _ => {
                let package = self.name.rsplit('.').nth(1).unwrap_or_default();
                format!("{package}.{}", self.struct_name())
            }
        }
    }
}

/// Prints a value as Go's `%v` does.
pub struct GoValue<'a>(pub &'a Json);

impl GoValue<'_> {
    /// The type that the value has in Go's unstructured objects.
    pub fn type_name(&self) -> &'static str {
        match self.0 {
            Json::Null => "<nil>",
            Json::Bool(_) => "bool",
            Json::Int(_) => "int64",
            Json::Float(_) => "float64",
            Json::Str(_) => "string",
            Json::List(_) => "[]interface {}",
            Json::Map(_) => "map[string]interface {}",
        }
    }
}

impl fmt::Display for GoValue<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Json::Null => formatter.write_str("<nil>"),
            Json::Str(text) => formatter.write_str(text),
            Json::List(items) => {
                let items: Vec<_> = items.iter().map(|item| GoValue(item).to_string()).collect();
                write!(formatter, "[{}]", items.join(" "))
            }
            Json::Map(map) => {
                let entry = |(key, value): &(_, _)| format!("{key}:{}", GoValue(value));
                let entries: Vec<_> = map.entries().iter().map(entry).collect();
                write!(formatter, "map[{}]", entries.join(" "))
            }
            scalar => scalar.fmt(formatter),
        }
    }
}
