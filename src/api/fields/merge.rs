//! What an apply does to the object: merging the configuration in, and pruning what it gave up.

use super::compare::fields_of;
use super::parts::{self, Item, entry_schema, entry_step, has_parts, item_schema, step_schema};
use super::set;
use crate::api::schema::{Schema, is_same};
use crate::json::{Json, Map};

pub fn merge(schema: &Schema, live: &Json, config: &Json) -> Json {
    match (live, config) {
        _ if live == config => live.clone(),
        _ if !has_parts(schema, live) => config.clone(),
        (_, Json::Null) => live.clone(),
        (Json::List(_), Json::List(_)) => merge_items(schema, live, config),
        (Json::Map(map), Json::Map(wanted)) => {
            let merged = wanted.entries().iter().filter_map(|(key, value)| {
                let Some(old) = map.get(key) else { return Some((key.clone(), value.clone())) };
                let new = merge(entry_schema(schema, key), old, value);
                (!is_same(&new, old)).then(|| (key.clone(), new))
            });
            let changed: Vec<_> = merged.collect();
            if changed.is_empty() {
                live.clone()
            } else {
                Map::from([map.entries(), &changed].concat()).into()
            }
        }
        _ => config.clone(),
    }
}

/// Applied items come in the order of the configuration. The others keep their places among them
/// as far as that allows.
fn merge_items(schema: &Schema, live: &Json, config: &Json) -> Json {
    // A configuration has no item twice, so an item's index here is its place in it.
    let grouped = parts::group(schema, [config, live]);
    let wanted = config.items();
    let place = |item: &Item<'_>| grouped.get_index_of(item).filter(|place| *place < wanted.len());
    let applied = |place: usize| {
        let old = grouped[place][1].single().unwrap_or(&Json::Null);
        merge(item_schema(schema), old, &wanted[place])
    };
    let mut shared =
        (0..wanted.len()).filter(|place| grouped[*place][1].first.is_some()).peekable();
    let (mut merged, mut done) = (Vec::new(), 0);
    for item in parts::items(schema, live) {
        match place(&item) {
            None => merged.push(item.value.clone()),
            Some(place) if shared.next_if_eq(&place).is_some() => {
                merged.extend((done..=place).map(applied));
                done = place + 1;
            }
            // It waits for its turn, or has had it.
            Some(_) if shared.peek().is_some() => {}
            Some(_) if done < wanted.len() => {
                merged.push(applied(done));
                done += 1;
            }
            Some(_) => {}
        }
    }
    merged.extend((done..wanted.len()).map(applied));
    if merged == live.items() { live.clone() } else { merged.into() }
}

/// `merged` without the fields that its applier owned `before` and that nobody owns now.
pub fn prune(schema: &Schema, merged: &Json, before: &Json, owned: &Json) -> Json {
    let fields = |value: &Json| with_structs(schema, &fields_of(schema, value));
    let (all, before) = (fields(merged), with_structs(schema, before));
    let untouched = fields(&remove(schema, merged, &before));
    let wanted = set::union(&untouched, &with_structs(schema, owned));
    let left = fields(&remove(schema, merged, &set::difference(&all, &wanted)));
    // What was never the applier's goes only along with something that was.
    remove(schema, merged, &set::intersection(&set::difference(&all, &left), &before))
}

/// `fields` with each declared field on the way to a member: a struct goes with its last owner.
fn with_structs(schema: &Schema, fields: &Json) -> Json {
    fn walk(schema: &Schema, fields: &Json, is_declared: bool) -> Json {
        set::rewrite(fields, is_declared || set::is_member(fields), |step, child| {
            let is_declared =
                step.strip_prefix("f:").and_then(|key| schema.declared(key)).is_some();
            walk(step_schema(schema, step), child, is_declared)
        })
    }
    walk(schema, fields, false)
}

/// `value` without the members of `fields`. What that empties becomes `null`, as it does upstream.
fn remove(schema: &Schema, value: &Json, fields: &Json) -> Json {
    let part = |schema, value, step: &str| {
        (!set::is_member(&fields[step])).then(|| remove(schema, value, &fields[step]))
    };
    let rest: Json = match value {
        _ if set::children(fields).is_empty() => return value.clone(),
        Json::List(_) if parts::splits_lists(schema) => parts::items(schema, value)
            .filter_map(|item| part(item_schema(schema), item.value, &item.step()))
            .collect(),
        Json::Map(map) if parts::splits_maps(schema) => {
            let entries = map.entries().iter().filter_map(|(key, value)| {
                Some((
                    key.clone(),
                    part(entry_schema(schema, key), value, &entry_step(schema, key))?,
                ))
            });
            entries.collect::<Map>().into()
        }
        _ => return value.clone(),
    };
    if has_parts(schema, &rest) { rest } else { Json::Null }
}

/// `fields` as they count under `schema`: whoever owned a part of what is now atomic owns all of it.
pub fn reconcile(schema: &Schema, fields: &Json) -> Json {
    let is_atomic = schema.element.is_some() || !schema.fields.is_empty();
    if is_atomic && !parts::splits_maps(schema) && !parts::splits_lists(schema) {
        return set::leaf();
    }
    set::rewrite(fields, set::is_member(fields), |step, child| {
        reconcile(step_schema(schema, step), child)
    })
}
