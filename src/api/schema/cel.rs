//! Schemas as guides for CEL: `expr::Value::new(json, Some(schema))`.

use super::{Merging, Schema, Shape};
use crate::expr::{self, Form};

impl expr::Shape for Schema {
    fn form(&self) -> Form {
        match self.shape {
            Shape::Bool => Form::Boolean,
            Shape::Int32 | Shape::Int64 => Form::Integer,
            Shape::Number => Form::Number,
            Shape::Bytes => Form::Bytes,
            Shape::Time | Shape::MicroTime => Form::Timestamp,
            Shape::String => match self.raw["format"].str() {
                "byte" => Form::Bytes,
                "duration" => Form::Duration,
                "date" | "date-time" => Form::Timestamp,
                _ => Form::Other,
            },
            // The order of a built-in list can matter although it has keys, as that of `env` does.
            Shape::List if self.raw.is_null() => Form::List,
            Shape::List if matches!(self.merging, Merging::Set | Merging::Keyed(_)) => {
                Form::UnorderedList
            }
            Shape::List => Form::List,
            Shape::Object if self.element.is_some() && self.fields.is_empty() => Form::Map,
            _ => Form::Other,
        }
    }

    fn field(&self, name: &str) -> Option<&dyn expr::Shape> {
        Some(Schema::field(self, name)?)
    }

    fn item(&self) -> Option<&dyn expr::Shape> {
        Some(Schema::item(self)?)
    }
}
