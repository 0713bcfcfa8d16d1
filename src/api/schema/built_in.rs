//! The kinds that every server has.

use super::Schema;
use crate::api::KindId;

/// One served version of a built-in kind.
#[derive(Debug)]
pub struct BuiltIn {
    /// Versions of one stored kind share it, as do the Events of the two groups.
    pub id: KindId,
    pub group: &'static str,
    pub version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub singular: &'static str,
    pub short_names: Vec<&'static str>,
    pub categories: Vec<&'static str>,
    pub namespaced: bool,
    pub verbs: Vec<&'static str>,
    pub subresources: Vec<Subresource>,
    pub schema: Schema,
}

/// A subresource as discovery lists it.
#[derive(Debug)]
pub struct Subresource {
    /// Such as `status`.
    pub name: &'static str,
    /// The group, version and kind of what it takes and gives.
    pub group: &'static str,
    pub version: &'static str,
    pub kind: &'static str,
    pub verbs: Vec<&'static str>,
}

/// The stored version of each kind, at the index of its id; then the other versions.
pub fn built_ins() -> &'static [BuiltIn] {
    &[]
}

impl Schema {
    /// The schema of a built-in type, stored or not: a `Scale`, an `Eviction`, `DeleteOptions`.
    pub fn built_in(_api_version: &str, _kind: &str) -> Option<Schema> {
        Some(Schema::any().clone())
    }
}
