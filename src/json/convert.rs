//! Conversions from, and comparisons with, plain Rust values.

use std::sync::Arc;

use super::{Json, Map, Text};

macro_rules! from {
    ($($source:ty => |$value:ident| $json:expr;)*) => {$(
        impl From<$source> for Json {
            fn from($value: $source) -> Json {
                $json
            }
        }
    )*};
}

from! {
    bool => |value| Json::Bool(value);
    i64 => |value| Json::Int(value);
    i32 => |value| Json::Int(value.into());
    u32 => |value| Json::Int(value.into());
    u16 => |value| Json::Int(value.into());
    u64 => |value| i64::try_from(value).map_or(Json::Float(value as f64), Json::Int);
    usize => |value| Json::from(value as u64);
    f64 => |value| Json::Float(value);
    &str => |value| Json::Str(value.into());
    String => |value| Json::Str(value.into());
    Text => |value| Json::Str(value);
    &Text => |value| Json::Str(value.clone());
    &Json => |value| value.clone();
    Map => |value| Json::Map(value);
    Vec<Json> => |value| Json::List(Arc::new(value));
    // Kubernetes keeps its times in whole seconds.
    jiff::Timestamp => |value| Json::Str(smol_str::format_smolstr!("{value:.0}"));
    &serde_json::Value => |value| serde::Deserialize::deserialize(value).expect("JSON is JSON");
    serde_json::Value => |value| Json::from(&value);
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Json {
        value.map_or(Json::Null, Into::into)
    }
}

impl From<&Json> for serde_json::Value {
    fn from(value: &Json) -> serde_json::Value {
        serde_json::to_value(value).expect("JSON is JSON")
    }
}

impl FromIterator<Json> for Json {
    fn from_iter<I: IntoIterator<Item = Json>>(items: I) -> Json {
        Json::List(Arc::new(items.into_iter().collect()))
    }
}

impl Json {
    /// The time, if this is one in RFC 3339.
    pub(crate) fn as_time(&self) -> Option<jiff::Timestamp> {
        self.as_str()?.parse().ok()
    }
}

impl PartialEq<str> for Json {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<&str> for Json {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl PartialEq<i64> for Json {
    fn eq(&self, other: &i64) -> bool {
        self.as_i64() == Some(*other)
    }
}

impl PartialEq<bool> for Json {
    fn eq(&self, other: &bool) -> bool {
        self.as_bool() == Some(*other)
    }
}
