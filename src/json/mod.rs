//! JSON whose clones share their parts.
//!
//! Versions of an object share whatever a write left alone. Cloning is then free, and comparing
//! two versions costs only as much as they differ.

#[macro_use]
mod macros;
mod clip;
mod convert;
mod diff;
mod map;
mod wire;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

pub use clip::clip;
pub use diff::{Difference, diff};
pub use map::Map;

/// An immutable string that is cheap to clone.
pub type Text = smol_str::SmolStr;

/// A JSON value. Indexing what is absent gives `Null`, and assigning to it makes the maps above it.
#[derive(Clone, Default)]
pub enum Json {
    /// `null`, and what indexing gives for an absent field.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// Any other number.
    Float(f64),
    /// A string.
    Str(Text),
    /// An array.
    List(Arc<Vec<Json>>),
    /// An object, in the order of its keys.
    Map(Map),
}

static NULL: Json = Json::Null;

impl Json {
    /// Whether this is `null` or absent.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Json::Null)
    }

    /// Whether this is the boolean `true`.
    #[inline]
    pub fn is_true(&self) -> bool {
        matches!(self, Json::Bool(true))
    }

    /// The boolean, if this is one.
    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Json::Bool(value) => Some(*value),
            _ => None,
        }
    }

    /// The whole number, if this is one.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Json::Int(value) => Some(*value),
            _ => None,
        }
    }

    /// The number, whole or not, if this is one.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Json::Int(value) => Some(*value as f64),
            Json::Float(value) => Some(*value),
            _ => None,
        }
    }

    /// The string, if this is one.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Json::Str(value) => Some(value),
            _ => None,
        }
    }

    /// The items, if this is a list.
    #[inline]
    pub fn as_list(&self) -> Option<&[Json]> {
        match self {
            Json::List(items) => Some(items),
            _ => None,
        }
    }

    /// The map, if this is one.
    #[inline]
    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Json::Map(map) => Some(map),
            _ => None,
        }
    }

    /// The string, or `""`. Kubernetes reads an absent field as its zero value.
    #[inline]
    pub fn str(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// An owned [`Json::str`].
    pub fn text(&self) -> Text {
        match self {
            Json::Str(value) => value.clone(),
            _ => Text::default(),
        }
    }

    /// The whole number, or 0.
    #[inline]
    pub fn int(&self) -> i64 {
        self.as_i64().unwrap_or_default()
    }

    /// The items of a list, or none.
    #[inline]
    pub fn items(&self) -> &[Json] {
        self.as_list().unwrap_or_default()
    }

    /// The entries of a map, or none.
    #[inline]
    pub fn entries(&self) -> &[(Text, Json)] {
        self.as_map().map_or(&[], Map::entries)
    }

    /// The field `key`, if it is there, even as `null`.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.as_map()?.get(key)
    }

    /// The field `key` to write to, if it is there.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Json> {
        match self {
            Json::Map(map) => map.get_mut(key),
            _ => None,
        }
    }

    /// Takes out the field `key`.
    pub fn remove(&mut self, key: &str) -> Option<Json> {
        match self {
            Json::Map(map) => map.remove(key),
            _ => None,
        }
    }

    /// Sets the field `key`, or removes it if `value` is `Null`. Setting what is there already
    /// keeps the map shared.
    pub fn set(&mut self, key: &str, value: impl Into<Json>) {
        match value.into() {
            Json::Null => drop(self.remove(key)),
            value if self[key] == value => {}
            value => self[key] = value,
        }
    }

    /// The first item of a list whose field `key` is the string `value`, or `Null`.
    pub fn find(&self, key: &str, value: &str) -> &Json {
        self.items().iter().find(|item| item[key] == value).unwrap_or(&NULL)
    }

    /// The map to write to. Anything else is first replaced by an empty map.
    pub fn map_mut(&mut self) -> &mut Map {
        if !matches!(self, Json::Map(_)) {
            *self = Json::Map(Map::default());
        }
        match self {
            Json::Map(map) => map,
            _ => unreachable!(),
        }
    }

    /// The list to write to. Anything else is first replaced by an empty list.
    pub fn list_mut(&mut self) -> &mut Vec<Json> {
        if !matches!(self, Json::List(_)) {
            *self = Json::List(Arc::default());
        }
        match self {
            Json::List(items) => Arc::make_mut(items),
            _ => unreachable!(),
        }
    }

    /// Whether both are one and the same map or list in memory, and so equal without a look inside.
    #[inline]
    pub fn shares(&self, other: &Json) -> bool {
        match (self, other) {
            (Json::List(a), Json::List(b)) => Arc::ptr_eq(a, b),
            (Json::Map(a), Json::Map(b)) => a.shares(b),
            _ => false,
        }
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Json) -> bool {
        match (self, other) {
            (Json::Null, Json::Null) => true,
            (Json::Bool(a), Json::Bool(b)) => a == b,
            (Json::Int(a), Json::Int(b)) => a == b,
            (Json::Float(a), Json::Float(b)) => a == b,
            (Json::Str(a), Json::Str(b)) => a == b,
            (Json::List(a), Json::List(b)) => Arc::ptr_eq(a, b) || a == b,
            (Json::Map(a), Json::Map(b)) => a == b,
            _ => false,
        }
    }
}

// JSON has no NaN.
impl Eq for Json {}

impl std::hash::Hash for Json {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Json::Null => {}
            Json::Bool(value) => value.hash(state),
            Json::Int(value) => value.hash(state),
            // Adding zero makes the two zeroes, which are equal, hash alike.
            Json::Float(value) => (value + 0.0).to_bits().hash(state),
            Json::Str(value) => value.hash(state),
            Json::List(items) => items.hash(state),
            Json::Map(map) => map.entries().hash(state),
        }
    }
}

impl Index<&str> for Json {
    type Output = Json;

    fn index(&self, key: &str) -> &Json {
        self.as_map().and_then(|map| map.get(key)).unwrap_or(&NULL)
    }
}

impl IndexMut<&str> for Json {
    fn index_mut(&mut self, key: &str) -> &mut Json {
        self.map_mut().entry(key)
    }
}

impl Index<usize> for Json {
    type Output = Json;

    fn index(&self, index: usize) -> &Json {
        self.items().get(index).unwrap_or(&NULL)
    }
}
