//! What objects look like: one description for built-in kinds and custom resources alike.

mod built_in;
mod cel;
mod custom;
mod decode;
mod go;
mod path;
mod protobuf;
mod publish;
mod strategic;
mod table;

use std::sync::{Arc, LazyLock, OnceLock};

use rustc_hash::FxHashMap;

pub(super) use built_in::split_api_version;
pub use built_in::{BuiltIn, Subresource, built_ins};
pub use decode::Decoded;
pub(super) use go::GoValue;
pub(super) use publish::{Definitions, Dialect, kind_marker};

use crate::json::{Json, Text};

/// A handle on a [`Node`], cheap to clone. Built-in nodes are read when they are first used.
#[derive(Clone)]
pub struct Schema(Link);

#[derive(Clone)]
enum Link {
    Own(Arc<Node>),
    Named(&'static table::Definition),
}

/// What one value may be, and how two versions of it merge.
#[derive(Clone, Default)]
pub struct Node {
    pub shape: Shape,
    /// The named fields of an object, in the order of their names.
    pub fields: Vec<Field>,
    /// The items of a list, or the values of an object under names that `fields` lacks.
    pub element: Option<Schema>,
    pub merging: Merging,
    /// What an absent value stands for, or `Null`.
    pub default: Json,
    pub nullable: bool,
    pub preserves_unknown: bool,
    /// A whole custom or embedded object, with `apiVersion`, `kind` and `metadata`.
    pub is_resource: bool,
    /// The OpenAPI node of a custom resource, as its definition wrote it. `Null` for built-in kinds.
    pub raw: Json,
    /// Whether server-side apply lets unknown fields through, for pruning to deal with.
    pub(super) is_open: bool,
    /// The name of a built-in struct, such as `api.core.v1.Pod`.
    name: &'static str,
    /// For a value that is one of several types, a field for each.
    alternatives: Vec<Field>,
    zero: OnceLock<Json>,
    /// Where each of `fields` is.
    places: OnceLock<FxHashMap<Text, usize>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Any,
    Bool,
    Int32,
    Int64,
    Number,
    String,
    Bytes,
    Quantity,
    Time,
    MicroTime,
    IntOrString,
    List,
    Object,
}

/// How server-side apply splits a list or an object among its managers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Merging {
    /// An object field by field; a list as a whole.
    #[default]
    Usual,
    /// As a whole.
    Atomic,
    /// A list of values that each occur once.
    Set,
    /// A list of objects that these fields tell apart, in the order of their names.
    Keyed(Vec<Text>),
}

#[derive(Clone)]
pub struct Field {
    pub name: Text,
    pub schema: Schema,
    /// The field as managed fields spell it: `f:name`.
    pub(super) step: Text,
    go: go::Tags,
}

impl Field {
    fn new(name: Text, schema: Schema) -> Field {
        let step = smol_str::format_smolstr!("f:{name}");
        Field { name, schema, step, go: go::Tags::default() }
    }
}

impl Schema {
    /// The schema of a value about which nothing is known. Every step into it leads to itself.
    pub fn any() -> &'static Schema {
        static ANY: LazyLock<Schema> = LazyLock::new(|| {
            Node { preserves_unknown: true, is_open: true, ..Node::default() }.into()
        });
        &ANY
    }

    /// The schema of the field `name`, or `None` if no such field can exist.
    pub fn field(&self, name: &str) -> Option<&Schema> {
        match self.declared(name) {
            Some(field) => Some(&field.schema),
            None if self.shape == Shape::Object && self.element.is_some() => self.element.as_ref(),
            None => self.preserves_unknown.then(Schema::any),
        }
    }

    /// The schema of a list's items, or `None` if this cannot be a list.
    pub fn item(&self) -> Option<&Schema> {
        match self.shape {
            Shape::List => self.element.as_ref().or(Some(Schema::any())),
            Shape::Any => Some(Schema::any()),
            _ => None,
        }
    }

    /// The field `name`, if the schema names it.
    pub fn declared(&self, name: &str) -> Option<&Field> {
        let Node { fields, places, .. } = &**self;
        let index = || fields.iter().map(|field| field.name.clone()).zip(0..).collect();
        Some(&fields[*places.get_or_init(index).get(name)?])
    }

    /// Whether this describes a custom resource, or a part of one outside its metadata.
    pub fn is_custom(&self) -> bool {
        !self.raw.is_null()
    }
}

impl From<Node> for Schema {
    fn from(node: Node) -> Schema {
        Schema(Link::Own(Arc::new(node)))
    }
}

impl std::ops::Deref for Schema {
    type Target = Node;

    #[inline]
    fn deref(&self) -> &Node {
        match &self.0 {
            Link::Own(node) => node,
            Link::Named(definition) => definition.node(),
        }
    }
}

/// Only the shape: schemas are large, and some contain themselves.
impl std::fmt::Debug for Schema {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Schema").field(&self.shape).finish()
    }
}

/// Whether `a` and `b` are equal without a look inside.
#[inline]
pub(super) fn is_same(a: &Json, b: &Json) -> bool {
    match a {
        Json::List(_) | Json::Map(_) => a.shares(b),
        _ => a == b,
    }
}

/// `map` with each value replaced by what `rewrite` makes of it, or dropped for `None`. It stays
/// shared unless something changes.
fn rewrite_entries<E>(
    map: &Json,
    mut rewrite: impl FnMut(&str, &Json) -> Result<Option<Json>, E>,
) -> Result<Json, E> {
    let (mut result, mut dropped) = (map.clone(), Vec::new());
    for (at, (key, value)) in map.entries().iter().enumerate() {
        match rewrite(key, value)? {
            Some(new) if is_same(&new, value) => {}
            Some(new) => *result.map_mut().value_mut(at) = new,
            None => dropped.push(key),
        }
    }
    if !dropped.is_empty() {
        let mut dropped = dropped.into_iter().peekable();
        result.map_mut().retain(|key, _| dropped.next_if_eq(&key).is_none());
    }
    Ok(result)
}

/// `list` with each item replaced by what `rewrite` makes of it. It stays shared unless something
/// changes.
fn rewrite_items<E>(
    list: &Json,
    mut rewrite: impl FnMut(usize, &Json) -> Result<Json, E>,
) -> Result<Json, E> {
    let mut result = list.clone();
    for (index, item) in list.items().iter().enumerate() {
        let new = rewrite(index, item)?;
        if !is_same(&new, item) {
            result.list_mut()[index] = new;
        }
    }
    Ok(result)
}

/// `value` after a trip through JSON text in Go, which writes `1.0` as `1`.
pub(super) fn with_whole_numbers(value: &Json) -> Json {
    let Ok::<_, std::convert::Infallible>(value) = match value {
        Json::Float(number) if (*number as i64) as f64 == *number && *number < i64::MAX as f64 => {
            Ok(Json::Int(*number as i64))
        }
        Json::List(_) => rewrite_items(value, |_, item| Ok(with_whole_numbers(item))),
        _ => rewrite_entries(value, |_, value| Ok(Some(with_whole_numbers(value)))),
    };
    value
}
