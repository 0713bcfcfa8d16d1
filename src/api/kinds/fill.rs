//! Defaults as tables. Whatever needs no change stays shared.

use crate::api::Quantity;
use crate::json::{Json, Text};

/// What to do with which field. The name `""` stands for the object itself.
pub type Fills = &'static [(&'static str, Fill)];

pub enum Fill {
    Str(&'static str),
    Int(i64),
    Bool(bool),
    /// An empty object.
    Empty,
    /// Goes into an object, or into each item of a list, if it is there.
    In(Fills),
    /// Changes the value, if it is there.
    With(fn(&mut Json)),
    /// Removes a field whose feature is off in Kubernetes 1.34.
    Gated,
}

/// A list of resources, whose amounts are rounded up to thousandths.
pub const AMOUNTS: Fill = Fill::With(|amounts| {
    for (name, amount) in amounts.clone().entries() {
        let exact = Quantity::of(amount);
        if exact.rounded_to_millis() != exact {
            amounts.set(name, exact.rounded_to_millis());
        }
    }
});

pub fn fill(value: &mut Json, old: &Json, fills: Fills) {
    if value.shares(old) {
        return;
    }
    for (name, step) in fills {
        match step {
            Fill::Str(text) => or(value, name, Text::new_static(text)),
            Fill::Int(number) => or(value, name, *number),
            Fill::Bool(flag) => or(value, name, *flag),
            Fill::Empty if value[*name].is_null() => value[*name] = map! {},
            Fill::Empty => {}
            Fill::Gated => drop(value.remove(name)),
            Fill::With(change) if name.is_empty() => change(value),
            Fill::With(change) => edit(value, name, change),
            Fill::In(fills) if name.is_empty() => fill(value, old, fills),
            Fill::In(_) if value[*name].shares(&old[*name]) => {}
            Fill::In(fills) if value[*name].as_list().is_some() => {
                edit_each(value, name, |index, item| fill(item, &old[*name][index], fills));
            }
            Fill::In(fills) => edit(value, name, |child| fill(child, &old[*name], fills)),
        }
    }
}

/// Sets the field `name` unless it is set.
pub fn or(object: &mut Json, name: &str, default: impl Into<Json>) {
    if object[name].is_null() {
        object.set(name, default);
    }
}

/// Gives the map at `name` those entries of `defaults` that it lacks.
pub fn or_each(object: &mut Json, name: &str, defaults: &Json) {
    for (key, value) in defaults.entries() {
        if object[name].get(key).is_none() {
            object[name][key.as_str()] = value.clone();
        }
    }
}

/// Changes the field `name` if it is there, and copies `parent` only if it did change.
pub fn edit(parent: &mut Json, name: &str, change: impl FnOnce(&mut Json)) {
    let Some(child) = parent.get(name).filter(|child| !child.is_null()) else { return };
    let mut changed = child.clone();
    change(&mut changed);
    if !changed.shares(child) {
        parent[name] = changed;
    }
}

/// Does as [`edit`] for each item of the list at `name`.
pub fn edit_each(parent: &mut Json, name: &str, mut change: impl FnMut(usize, &mut Json)) {
    for index in 0..parent[name].items().len() {
        let mut changed = parent[name][index].clone();
        change(index, &mut changed);
        if !changed.shares(&parent[name][index]) {
            parent[name].list_mut()[index] = changed;
        }
    }
}

/// Makes a field such as `podIP` the first of its list `plural`. The single field wins a dispute.
/// `key` names it within an item, or is empty if the items are plain.
pub fn first_of_list(object: &mut Json, single: &str, plural: &str, key: &str) {
    let first = if key.is_empty() { &object[plural][0] } else { &object[plural][0][key] }.clone();
    let value = object[single].clone();
    if value.is_null() && !first.str().is_empty() {
        object.set(single, first);
    } else if !value.is_null() && value != first {
        object[plural] = list![if key.is_empty() {
            value
        } else {
            map! {key => value}
        }];
    }
}
