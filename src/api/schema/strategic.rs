//! Strategic merge patches: merge patches in which some lists merge by a key, and which can carry
//! directives. The real server answers most faults in one with a plain 500, and so do we.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Field, GoValue, Schema, Shape, with_whole_numbers};
use crate::api::Error;
use crate::json::{Json, Map, Text};

const PATCH: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder";
const DELETE_FROM: &str = "$deleteFromPrimitiveList";

impl Schema {
    /// `object` with a strategic merge patch applied. The result has yet to be decoded.
    pub fn strategic_merge(&self, object: &Json, patch: &Json) -> Result<Json, Error> {
        merge_maps(self, object, &with_whole_numbers(patch))
    }
}

fn bad_format(what: &str) -> Error {
    Error::bad_request(format!("invalid patch format of {what}"))
}

fn unknown_directive(patch: &Json) -> Error {
    Error::plain(format!(
        "unknown patch type: {} in map: {}",
        GoValue(&patch[PATCH]),
        GoValue(patch)
    ))
}

fn expect_list(value: &Json) -> Result<&[Json], Error> {
    let found = GoValue(value).type_name();
    value
        .as_list()
        .ok_or_else(|| Error::plain(format!("expected a []interface {{}}, but received a {found}")))
}

fn merge_maps(schema: &Schema, original: &Json, patch: &Json) -> Result<Json, Error> {
    let (mut merged, mut patch) = (original.clone(), patch.clone());
    match patch.get(PATCH).map(Json::str) {
        None => {}
        Some("delete") => return Ok(map! {}),
        Some("replace") => {
            patch.remove(PATCH);
            return Ok(patch);
        }
        Some(_) => return Err(unknown_directive(&patch)),
    }
    if let Some(keys) = patch.remove(RETAIN_KEYS) {
        retain_keys(&mut merged, &patch, &keys)?;
    }
    for (key, order) in patch.clone().entries() {
        if let Some(name) = directed_at(key, SET_ORDER, "setElementOrder list")? {
            patch.remove(key);
            let changes = patch.remove(name);
            if let Some(list) =
                merge_in_order(field(schema, name)?, merged.get(name), changes.as_ref(), order)?
            {
                merged[name] = list;
            }
        }
    }
    for (key, change) in patch.entries() {
        match directed_at(key, DELETE_FROM, "primitive list")? {
            Some(name) => delete_values(&mut merged, name, change)?,
            None => {
                let value = merge_field(schema, key, &merged[key.as_str()], change)?;
                merged.set(key, value);
            }
        }
    }
    Ok(merged)
}

/// The field that a key such as `$setElementOrder/ports` is about.
fn directed_at<'a>(key: &'a str, directive: &str, what: &str) -> Result<Option<&'a str>, Error> {
    let name = |rest: &'a str| rest.strip_prefix('/').ok_or_else(|| bad_format(what));
    key.strip_prefix(directive).map(name).transpose()
}

fn field<'a>(schema: &'a Schema, name: &str) -> Result<&'a Field, Error> {
    schema.declared(name).ok_or_else(|| {
        Error::plain(match schema.struct_name() {
            "" => {
                "merging an object in json but data type is not struct, instead is: map".to_owned()
            }
            owner => {
                format!("unable to find api field in struct {owner} for the json field {name:?}")
            }
        })
    })
}

fn has_strategy(field: &Field, strategy: &str) -> bool {
    field.go.line.list("patch").any(|word| word == strategy)
}

/// The new value of a field, or `Null` for none.
fn merge_field(schema: &Schema, name: &str, original: &Json, change: &Json) -> Result<Json, Error> {
    match (original, change) {
        (Json::Map(_), Json::Map(_)) => match field(schema, name)? {
            field if has_strategy(field, "replace") => Ok(change.clone()),
            field => merge_maps(&field.schema, original, change),
        },
        (Json::List(original), Json::List(changes)) => match field(schema, name)? {
            field if has_strategy(field, "merge") => {
                Ok(List::of(field).merge(original, changes)?.items.into())
            }
            _ => Ok(change.clone()),
        },
        _ => Ok(as_value(change, false).unwrap_or_default()),
    }
}

/// A part of a patch that has nothing to merge with. Any map with a `$patch` goes.
fn as_value(patch: &Json, keeps_nulls: bool) -> Option<Json> {
    Some(match patch {
        Json::Map(map) if map.get(PATCH).is_some() => return None,
        Json::Map(map) => {
            let entries = map.entries().iter().filter(|(_, value)| keeps_nulls || !value.is_null());
            let entries = entries
                .filter_map(|(key, value)| Some((key.clone(), as_value(value, keeps_nulls)?)));
            entries.collect::<Map>().into()
        }
        Json::List(items) => items.iter().filter_map(|item| as_value(item, keeps_nulls)).collect(),
        _ => patch.clone(),
    })
}

fn retain_keys(merged: &mut Json, patch: &Json, keys: &Json) -> Result<(), Error> {
    let keys = keys.as_list().ok_or_else(|| bad_format("retainKeys"))?;
    let keys: FxHashSet<&str> = keys.iter().filter_map(Json::as_str).collect();
    let is_allowed = |(key, value): &(Text, Json)| {
        value.is_null()
            || key.starts_with(DELETE_FROM)
            || key.starts_with(SET_ORDER)
            || keys.contains(key.as_str())
    };
    if !patch.entries().iter().all(is_allowed) {
        return Err(bad_format("retainKeys"));
    }
    merged.map_mut().retain(|key, _| keys.contains(key.as_str()));
    Ok(())
}

fn delete_values(merged: &mut Json, name: &str, values: &Json) -> Result<(), Error> {
    match (&merged[name], values) {
        (_, Json::Null) => drop(merged.remove(name)),
        (Json::List(items), Json::List(values)) => {
            check_types(items, values)?;
            let values: FxHashSet<&Json> = values.iter().collect();
            merged[name] = items.iter().filter(|item| !values.contains(item)).cloned().collect();
        }
        _ => {}
    }
    Ok(())
}

/// Merges a list for which the patch has a `$setElementOrder`.
fn merge_in_order(
    field: &Field,
    original: Option<&Json>,
    changes: Option<&Json>,
    order: &Json,
) -> Result<Option<Json>, Error> {
    let (list, order) = (List::of(field), expect_list(order)?);
    let (before, patch) =
        (original.map(expect_list).transpose()?, changes.map(expect_list).transpose()?);
    if field.schema.shape != Shape::List {
        return Err(Error::plain("expected slice or array type, but got: struct"));
    }
    list.check_order(patch.unwrap_or_default(), order)?;
    let Merged { items, places } = match (before, patch) {
        (None, None) => return Ok(None),
        (Some(before), Some(patch)) if has_strategy(field, "merge") => list.merge(before, patch)?,
        (Some(before), _) => {
            Merged { items: patch.unwrap_or(before).to_vec(), places: before.to_vec() }
        }
        (None, Some(patch)) => Merged {
            items: patch.iter().filter_map(|item| as_value(item, true)).collect(),
            places: Vec::new(),
        },
    };
    if before.unwrap_or_default().is_empty() && patch.unwrap_or_default().is_empty() {
        return Err(Error::plain("no elements in any of the given slices"));
    }
    Ok(Some(list.arrange(items, order, &places)?.into()))
}

/// Lists merge only if all their items are of one type, which is not a list.
fn check_types(original: &[Json], patch: &[Json]) -> Result<(), Error> {
    let mut types = original.iter().chain(patch).map(std::mem::discriminant);
    if let Some(Json::List(_)) = original.iter().chain(patch).next() {
        let message = "the server rejected our request due to an error in our request";
        return Err(Error { details: map! {}, ..Error::new(422, "Invalid", message) });
    }
    let first = types.next();
    if types.any(|other| Some(other) != first) {
        let both = list![original.to_vec(), patch.to_vec()];
        return Err(Error::plain(format!(
            "list element types are not identical: {}",
            GoValue(&both)
        )));
    }
    Ok(())
}

/// A list that merges: by a key of its items, or by the items themselves.
struct List<'a> {
    item: &'a Schema,
    key: Option<&'static str>,
}

struct Merged {
    items: Vec<Json>,
    /// What a `$setElementOrder` takes for the list's earlier order. Upstream deletes and appends in
    /// place, so new items show in the room that deleted ones have left.
    places: Vec<Json>,
}

impl List<'_> {
    fn of(field: &Field) -> List<'_> {
        List {
            item: field.schema.item().unwrap_or(Schema::any()),
            key: field.go.line.value("merge-key"),
        }
    }

    /// What tells `item` from the others.
    fn name<'a>(&self, item: &'a Json) -> Result<&'a Json, Error> {
        let Some(key) = self.key else { return Ok(item) };
        item.get(key).ok_or_else(|| {
            Error::plain(format!(
                "map: {} does not contain declared merge key: {key}",
                GoValue(item)
            ))
        })
    }

    /// Where each name first occurs.
    fn index(&self, items: &[Json]) -> FxHashMap<Json, usize> {
        let name = |item: &Json| self.key.map_or(Some(item), |key| item.get(key)).cloned();
        items.iter().enumerate().rev().filter_map(|(at, item)| Some((name(item)?, at))).collect()
    }

    fn merge(&self, original: &[Json], patch: &[Json]) -> Result<Merged, Error> {
        check_types(original, patch)?;
        if self.key.is_none() {
            if patch.iter().any(|item| item.as_map().is_some()) {
                return Err(Error::plain("cannot merge lists without merge key for string"));
            }
            let mut seen = FxHashSet::default();
            let items = original.iter().chain(patch).filter(|item| seen.insert(*item)).cloned();
            let items = self.arrange(items.collect(), patch, original)?;
            return Ok(Merged { items, places: original.to_vec() });
        }
        let (directives, changes): (Vec<Json>, Vec<Json>) =
            patch.iter().cloned().partition(|item| item.get(PATCH).is_some());
        let kept = self.after_deletions(original, &directives)?;
        if directives.iter().any(|directive| directive[PATCH] == "replace") {
            return Ok(Merged {
                items: self.arrange(changes.clone(), &[], &changes)?,
                places: kept,
            });
        }
        let (mut items, mut index) = (kept.clone(), self.index(&kept));
        for change in &changes {
            let at = *index.entry(self.name(change)?.clone()).or_insert(items.len());
            match items.get_mut(at) {
                Some(item) => *item = merge_maps(self.item, item, change)?,
                None => items.push(change.clone()),
            }
        }
        let places = items.iter().take(original.len()).cloned().collect();
        Ok(Merged { items: self.arrange(items, &changes, &kept)?, places })
    }

    fn after_deletions(&self, original: &[Json], directives: &[Json]) -> Result<Vec<Json>, Error> {
        let mut deleted = FxHashSet::default();
        for directive in directives {
            match directive[PATCH].str() {
                "delete" => drop(deleted.insert(self.name(directive)?)),
                "replace" => {}
                "merge" => {
                    return Err(Error::plain("merging lists cannot yet be specified in the patch"));
                }
                _ => return Err(unknown_directive(directive)),
            }
        }
        let stays = |item: &&Json| !self.name(item).is_ok_and(|name| deleted.contains(name));
        Ok(original.iter().filter(stays).cloned().collect())
    }

    /// The items of a patch must come in the order that it sets.
    fn check_order(&self, patch: &[Json], order: &[Json]) -> Result<(), Error> {
        if order.is_empty() {
            return Ok(());
        }
        let names = order.iter().map(|item| self.name(item)).collect::<Result<Vec<_>, _>>()?;
        let mut names = names.into_iter();
        for item in patch.iter().filter(|item| item[PATCH] != "delete") {
            let fits = match item.get(PATCH) {
                Some(_) => names.len() > 0,
                None => self.name(item).map(|name| names.any(|other| other == name))?,
            };
            if !fits {
                let (patch, order) = (Json::from(patch.to_vec()), Json::from(order.to_vec()));
                let (patch, order) = (GoValue(&patch), GoValue(&order));
                return Err(Error::plain(format!(
                    "The order in patch list:\n{patch}\n doesn't match {SET_ORDER} list:\n{order}\n"
                )));
            }
        }
        Ok(())
    }

    /// Puts the items that `order` names in that order. Any other item goes before one of them
    /// only if it did so in `earlier`.
    fn arrange(
        &self,
        items: Vec<Json>,
        order: &[Json],
        earlier: &[Json],
    ) -> Result<Vec<Json>, Error> {
        order.iter().try_for_each(|item| self.name(item).map(drop))?;
        let (order, earlier) = (self.index(order), self.index(earlier));
        let (mut named, mut others) = (Vec::new(), Vec::new());
        for item in items {
            let name = self.name(&item)?;
            let was_at = earlier.get(name).copied();
            match order.get(name) {
                Some(&at) => named.push((at, was_at, item)),
                None => others.push((was_at, item)),
            }
        }
        named.sort_by_key(|(at, ..)| *at);
        others.sort_by_key(|(was_at, _)| *was_at);
        let mut others = others.into_iter().peekable();
        let mut arranged = Vec::new();
        for (_, was_at, item) in named {
            while let Some((_, other)) =
                others.next_if(|(other, _)| other.is_some() && *other < was_at)
            {
                arranged.push(other);
            }
            arranged.push(item);
        }
        arranged.extend(others.map(|(_, other)| other));
        Ok(arranged)
    }
}
