//! What objects look like: one description for built-in kinds and custom resources alike.

mod built_in;
mod custom;
mod decode;
mod strategic;

use std::sync::Arc;

pub use built_in::{BuiltIn, Subresource, built_ins};

use crate::json::{Json, Text};

/// A handle on a [`Node`], cheap to clone. Built-in nodes are read when they are first used.
#[derive(Clone)]
pub struct Schema(Arc<Node>);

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
}

impl Schema {
    /// The schema of a value about which nothing is known. Every step into it leads to itself.
    pub fn any() -> &'static Schema {
        static ANY: std::sync::LazyLock<Schema> =
            std::sync::LazyLock::new(|| Node { preserves_unknown: true, ..Node::default() }.into());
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
        let at = self.fields.binary_search_by(|field| field.name.as_str().cmp(name)).ok()?;
        Some(&self.fields[at])
    }
}

impl From<Node> for Schema {
    fn from(node: Node) -> Schema {
        Schema(Arc::new(node))
    }
}

impl std::ops::Deref for Schema {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

/// Only the shape: schemas are large, and some contain themselves.
impl std::fmt::Debug for Schema {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Schema").field(&self.shape).finish()
    }
}
