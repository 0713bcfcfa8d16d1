//! The kinds that every server has.

use std::sync::LazyLock;

use super::Schema;
use super::table::{self, Line};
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
    static KINDS: LazyLock<Vec<BuiltIn>> =
        LazyLock::new(|| table::blocks(include_str!("kinds.txt")).map(read_kind).collect());
    &KINDS
}

fn read_kind((head, body): (Line, &'static str)) -> BuiltIn {
    let [id, api_version, kind, plural, singular] = head.words();
    let (group, version) = split_api_version(api_version);
    BuiltIn {
        id: KindId(id.parse().expect("an id is a number")),
        group,
        version,
        kind,
        plural,
        singular,
        short_names: head.list("short").collect(),
        categories: head.list("categories").collect(),
        namespaced: head.has("namespaced"),
        verbs: head.list("verbs").collect(),
        subresources: table::lines(body).map(read_subresource).collect(),
        schema: Schema::built_in(api_version, kind).expect("every kind has a type"),
    }
}

fn read_subresource(line: Line) -> Subresource {
    let [name, api_version, kind] = line.words();
    let (group, version) = split_api_version(api_version);
    Subresource { name, group, version, kind, verbs: line.list("verbs").collect() }
}

pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}
