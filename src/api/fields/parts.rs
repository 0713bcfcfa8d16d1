//! How a schema splits a value into parts that can have different owners.

use std::hash::{Hash, Hasher};

use smol_str::format_smolstr;

use crate::api::schema::{Merging, Schema, Shape};
use crate::json::{Json, Map, Text};

/// Whether each entry of a map has its own owners.
pub fn splits_maps(schema: &Schema) -> bool {
    matches!(schema.shape, Shape::Object | Shape::Any) && schema.merging != Merging::Atomic
}

/// Whether each item of a list has its own owners.
pub fn splits_lists(schema: &Schema) -> bool {
    matches!(schema.merging, Merging::Set | Merging::Keyed(_))
}

/// Whether `value` has any such entry or item.
pub fn has_parts(schema: &Schema, value: &Json) -> bool {
    match value {
        Json::Map(map) => !map.is_empty() && splits_maps(schema),
        Json::List(items) => !items.is_empty() && splits_lists(schema),
        _ => false,
    }
}

pub fn entry_schema<'a>(schema: &'a Schema, key: &str) -> &'a Schema {
    schema.field(key).unwrap_or(Schema::any())
}

pub fn item_schema(schema: &Schema) -> &Schema {
    schema.item().unwrap_or(Schema::any())
}

/// The schema that a step of a set leads to.
pub fn step_schema<'a>(schema: &'a Schema, step: &str) -> &'a Schema {
    step.strip_prefix("f:").map_or_else(|| item_schema(schema), |key| entry_schema(schema, key))
}

pub fn entry_step(schema: &Schema, key: &str) -> Text {
    schema.declared(key).map_or_else(|| format_smolstr!("f:{key}"), |field| field.step.clone())
}

/// A step that holds JSON, escaped as Go escapes it.
pub fn step_of(prefix: &str, value: &Json) -> Text {
    let escaped = ['<', '>', '&', '\u{2028}', '\u{2029}'];
    let mut step = format!("{prefix}{value}");
    if step.contains(escaped) {
        for character in escaped {
            step = step.replace(character, &format!("\\u{:04x}", u32::from(character)));
        }
    }
    step.into()
}

/// A step as messages show it: `.name`, `[name="web"]` or `[="value"]`.
pub fn shown(step: &str) -> String {
    let (prefix, rest) = step.split_at(2);
    let value = || Json::parse(rest.as_bytes()).unwrap_or_default();
    match prefix {
        "f:" => format!(".{rest}"),
        "k:" => {
            let pair = |(key, value): &(Text, Json)| format!("{key}={value}");
            format!("[{}]", value().entries().iter().map(pair).collect::<Vec<_>>().join(","))
        }
        "v:" => format!("[={}]", value()),
        _ => format!("[{rest}]"),
    }
}

/// An item of a keyed list or a set. Two are equal if they are the same part of the list.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    list: &'a Schema,
    pub value: &'a Json,
}

pub fn items<'a>(list: &'a Schema, value: &'a Json) -> impl Iterator<Item = Item<'a>> {
    value.items().iter().map(move |value| Item { list, value })
}

impl<'a> Item<'a> {
    /// The key fields that the item has, or has a default for. `None` in a set.
    pub fn keys(self) -> Option<impl Iterator<Item = (&'a Text, &'a Json)>> {
        let Merging::Keyed(keys) = &self.list.merging else { return None };
        let default = move |key| {
            Some(&item_schema(self.list).declared(key)?.schema.default).filter(|it| !it.is_null())
        };
        Some(
            keys.iter()
                .filter_map(move |key| Some((key, self.value.get(key).or_else(|| default(key))?))),
        )
    }

    pub fn step(self) -> Text {
        match self.keys() {
            Some(keys) => step_of(
                "k:",
                &keys.map(|(key, value)| (key.clone(), value.clone())).collect::<Map>().into(),
            ),
            None => step_of("v:", self.value),
        }
    }
}

impl PartialEq for Item<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self.keys(), other.keys()) {
            (Some(keys), Some(others)) => keys.eq(others),
            _ => self.value == other.value,
        }
    }
}

impl Eq for Item<'_> {}

impl Hash for Item<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.keys() {
            Some(keys) => keys.for_each(|(_, value)| value.hash(state)),
            None => self.value.hash(state),
        }
    }
}

/// The items of one list that are the same part. Updates may store several; applies may not.
#[derive(Default, PartialEq)]
pub struct Occurrences<'a> {
    pub first: Option<&'a Json>,
    more: Vec<&'a Json>,
}

impl<'a> Occurrences<'a> {
    pub fn is_repeated(&self) -> bool {
        !self.more.is_empty()
    }

    /// The item, if there is exactly one.
    pub fn single(&self) -> Option<&'a Json> {
        self.first.filter(|_| !self.is_repeated())
    }
}

pub type Grouped<'a, const N: usize> =
    indexmap::IndexMap<Item<'a>, [Occurrences<'a>; N], rustc_hash::FxBuildHasher>;

/// Each part of any of `lists`, with where it occurs in each.
pub fn group<'a, const N: usize>(schema: &'a Schema, lists: [&'a Json; N]) -> Grouped<'a, N> {
    let capacity = lists.iter().map(|list| list.items().len()).max().unwrap_or_default();
    let mut grouped = Grouped::with_capacity_and_hasher(capacity, rustc_hash::FxBuildHasher);
    for (side, list) in lists.into_iter().enumerate() {
        for item in items(schema, list) {
            let sides = grouped
                .entry(item)
                .or_insert_with(|| std::array::from_fn(|_| Occurrences::default()));
            match &mut sides[side] {
                Occurrences { first: first @ None, .. } => *first = Some(item.value),
                Occurrences { more, .. } => more.push(item.value),
            }
        }
    }
    grouped
}
