//! From objects to sets: the fields that one mentions, and those in which two differ.

use super::parts::{self, Occurrences, entry_schema, entry_step, has_parts, item_schema};
use super::set::{self, Child};
use crate::api::schema::Schema;
use crate::json::{Json, Text};

/// The fields that applying `value` would own.
pub fn fields_of(schema: &Schema, value: &Json) -> Json {
    fields_below(schema, value, false)
}

fn fields_below(schema: &Schema, value: &Json, is_member: bool) -> Json {
    let children: Vec<Child> = match value {
        Json::Map(map) if has_parts(schema, value) => {
            let entry = |(key, value): &Child| {
                let is_declared = schema.declared(key).is_some();
                (
                    entry_step(schema, key),
                    fields_below(entry_schema(schema, key), value, !is_declared),
                )
            };
            map.entries().iter().map(entry).filter(|(_, fields)| !fields.is_null()).collect()
        }
        Json::List(_) if parts::splits_lists(schema) => {
            let items = parts::group(schema, [value]).into_iter().map(|(item, [found])| {
                let fields =
                    found.single().map(|item| fields_below(item_schema(schema), item, true));
                (item.step(), fields.unwrap_or_else(set::leaf))
            });
            items.collect()
        }
        _ => return set::leaf(),
    };
    set::node(is_member, children)
}

/// The fields of `value` that seem changed for being respelled at `places`. Go compares a list that
/// is owned as a whole by its form in memory, and writes some empty lists where it had `null`.
pub fn respelled(schema: &Schema, value: &Json, places: &Json) -> Json {
    if places.as_map().is_none() {
        return Json::Null;
    }
    if value.as_list().is_some() && !parts::splits_lists(schema) {
        return if is_still_respelled(value, places) { set::leaf() } else { Json::Null };
    }
    let child = |(key, below): &Child| {
        if parts::splits_lists(schema) {
            let item = parts::items(schema, value).nth(key.parse().ok()?)?;
            return Some((item.step(), respelled(item_schema(schema), item.value, below)));
        }
        let fields = match value.get(key)? {
            Json::Null if !parts::splits_lists(entry_schema(schema, key)) => set::leaf(),
            entry => respelled(entry_schema(schema, key), entry, below),
        };
        Some((entry_step(schema, key), fields))
    };
    let children = places.entries().iter().filter_map(child);
    let fields = set::node(false, children.filter(|(_, fields)| !fields.is_null()).collect());
    if fields.is_null() || has_parts(schema, value) { fields } else { set::leaf() }
}

/// A place that was empty no longer counts once defaults have filled it.
fn is_still_respelled(value: &Json, places: &Json) -> bool {
    let below = |key: &str| key.parse::<usize>().map_or(&value[key], |index| &value[index]);
    match places.entries() {
        [] => value.entries().is_empty() && value.items().is_empty(),
        places => places.iter().any(|(key, places)| is_still_respelled(below(key), places)),
    }
}

/// Two sets of fields.
#[derive(Default)]
pub struct Changes {
    /// Added or modified.
    pub written: Json,
    pub removed: Json,
}

/// Costs only as much as the two differ, where they share the rest.
pub fn compare(schema: &Schema, old: &Json, new: &Json) -> Changes {
    compare_part(schema, Some(old), Some(new))
}

/// The changes to the parts of one value, while they are collected.
#[derive(Default)]
struct Below {
    written: Vec<Child>,
    removed: Vec<Child>,
}

impl Below {
    fn add(&mut self, changes: Changes, step: impl FnOnce() -> Text) {
        match (changes.written, changes.removed) {
            (Json::Null, Json::Null) => {}
            (written, Json::Null) => self.written.push((step(), written)),
            (Json::Null, removed) => self.removed.push((step(), removed)),
            (written, removed) => {
                let step = step();
                self.written.push((step.clone(), written));
                self.removed.push((step, removed));
            }
        }
    }

    fn add_entries(&mut self, schema: &Schema, old: &Json, new: &Json) {
        let mut entry = |key: &str, old: Option<&Json>, new: Option<&Json>| {
            if old != new {
                let changes = compare_part(entry_schema(schema, key), old, new);
                self.add(changes, || entry_step(schema, key));
            }
        };
        let mut olds = old.entries().iter().peekable();
        for (key, value) in new.entries() {
            let mut before = None;
            while let Some((old_key, old_value)) = olds.next_if(|(old_key, _)| old_key <= key) {
                if old_key == key {
                    before = Some(old_value);
                    break;
                }
                entry(old_key, Some(old_value), None);
            }
            entry(key, before, Some(value));
        }
        olds.for_each(|(key, value)| entry(key, Some(value), None));
    }

    fn add_items(&mut self, schema: &Schema, old: &Json, new: &Json) {
        for (item, [old, new]) in parts::group(schema, [old, new]) {
            if old != new {
                self.add(compare_item(item_schema(schema), &old, &new), || item.step());
            }
        }
    }
}

/// `None` is absent, which differs from `null`.
fn compare_part(schema: &Schema, old: Option<&Json>, new: Option<&Json>) -> Changes {
    let [before, after] = [old, new].map(|side| side.unwrap_or(&Json::Null));
    let (was_split, is_split) = (has_parts(schema, before), has_parts(schema, after));
    let mut below = Below::default();
    if (was_split || is_split) && parts::splits_lists(schema) {
        below.add_items(schema, before, after);
    } else if was_split || is_split {
        below.add_entries(schema, before, after);
    }
    let changes_type =
        |side: &Json| !side.is_null() && side.as_map().is_none() && parts::splits_maps(schema);
    let is_replaced = if was_split || is_split {
        changes_type(before) || changes_type(after)
    } else {
        old != new
    };
    Changes {
        written: set::node(new.is_some() && (old.is_none() || is_replaced), below.written),
        removed: set::node(old.is_some() && new.is_none(), below.removed),
    }
}

/// An item that occurs several times is owned as a whole.
fn compare_item(schema: &Schema, old: &Occurrences<'_>, new: &Occurrences<'_>) -> Changes {
    let mut changes = compare_part(schema, old.single(), new.single());
    if new.is_repeated() {
        changes.written = set::leaf();
    } else if old.is_repeated() {
        changes.removed = set::leaf();
    }
    changes
}
