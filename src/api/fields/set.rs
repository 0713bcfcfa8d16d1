//! Sets of field paths, kept in the `FieldsV1` form in which they are stored.
//!
//! A set is a tree of steps such as `f:spec`. `Null` is the empty set. A node is a member if it is
//! `{}` or has the key `.`. Each operation shares all that it leaves alone.

use crate::api::schema::is_same;
use crate::json::{Json, Map, Text};

const SELF: &str = ".";

pub type Child = (Text, Json);

pub fn leaf() -> Json {
    Json::Map(Map::default())
}

/// `children` must hold no empty set.
pub fn node(is_member: bool, children: Vec<Child>) -> Json {
    match (is_member, children.is_empty()) {
        (false, true) => Json::Null,
        (true, true) => leaf(),
        (true, false) => {
            Json::Map(std::iter::once((Text::new_static(SELF), leaf())).chain(children).collect())
        }
        (false, false) => Json::Map(children.into()),
    }
}

/// The set of one path of field names.
pub fn of_path(names: &[&str]) -> Json {
    names.iter().rfold(leaf(), |child, name| node(false, vec![(format!("f:{name}").into(), child)]))
}

pub fn is_member(set: &Json) -> bool {
    set.as_map().is_some_and(|map| map.entries().first().is_none_or(|(step, _)| step == SELF))
}

pub fn children(set: &Json) -> &[Child] {
    match set.entries() {
        [(step, _), rest @ ..] if step == SELF => rest,
        all => all,
    }
}

/// `set` with some children replaced, added, or removed by `Null`.
fn edit(set: &Json, stays_member: bool, edits: impl Iterator<Item = Child>) -> Json {
    let edits = edits.filter(|(step, child)| !is_same(child, &set[step.as_str()]));
    let edits: Vec<Child> = edits.collect();
    if edits.is_empty() && stays_member == is_member(set) {
        return set.clone();
    }
    let mut all = Vec::with_capacity(set.entries().len() + edits.len() + 1);
    let mut kept = children(set).iter().peekable();
    for (step, child) in edits {
        all.extend(std::iter::from_fn(|| kept.next_if(|(other, _)| *other < step)).cloned());
        kept.next_if(|(other, _)| *other == step);
        if !child.is_null() {
            all.push((step, child));
        }
    }
    all.extend(kept.cloned());
    node(stays_member, all)
}

/// Each child of `b`, combined with its counterpart in `a`.
fn combined(a: &Json, b: &Json, combine: fn(&Json, &Json) -> Json) -> impl Iterator<Item = Child> {
    children(b).iter().map(move |(step, child)| (step.clone(), combine(&a[step.as_str()], child)))
}

pub fn union(a: &Json, b: &Json) -> Json {
    match (a, b) {
        (set, Json::Null) | (Json::Null, set) => set.clone(),
        _ => edit(a, is_member(a) || is_member(b), combined(a, b, union)),
    }
}

pub fn difference(a: &Json, b: &Json) -> Json {
    if a.is_null() || b.is_null() {
        return a.clone();
    }
    edit(a, is_member(a) && !is_member(b), combined(a, b, difference))
}

pub fn intersection(a: &Json, b: &Json) -> Json {
    if a.is_null() || b.is_null() {
        return Json::Null;
    }
    let common = combined(a, b, intersection).filter(|(_, child)| !child.is_null());
    node(is_member(a) && is_member(b), common.collect())
}

/// `set` without the path `steps` and all that lies below it.
pub fn without(set: &Json, steps: &[&str]) -> Json {
    match steps {
        [] => Json::Null,
        [step, ..] if set.get(step).is_none() => set.clone(),
        [step, rest @ ..] => {
            let child = ((*step).into(), without(&set[*step], rest));
            edit(set, is_member(set), std::iter::once(child))
        }
    }
}

/// `set` with each child replaced by what `rewrite` makes of it.
pub fn rewrite(set: &Json, is_member: bool, rewrite: impl Fn(&str, &Json) -> Json) -> Json {
    edit(
        set,
        is_member,
        children(set).iter().map(|(step, child)| (step.clone(), rewrite(step, child))),
    )
}

/// A set that a client wrote, in our form. `None` if it cannot be read.
pub fn read(fields: &Json) -> Option<Json> {
    let mut found = Vec::new();
    if !fields.is_null() {
        fields.as_map()?;
    }
    for (step, child) in fields.entries().iter().filter(|(step, _)| step != SELF) {
        let step = match step.split_at_checked(2)? {
            ("f:" | "i:", _) => step.clone(),
            (prefix @ ("k:" | "v:"), value) => {
                super::parts::step_of(prefix, &Json::parse(value.as_bytes()).ok()?)
            }
            // A kind of step from some later version.
            (prefix, _) if prefix.ends_with(':') => continue,
            _ => return None,
        };
        found.push((step, read(child)?));
    }
    Some(node(found.is_empty() || fields.get(SELF).is_some(), found))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    type Paths = BTreeSet<Vec<&'static str>>;

    fn paths() -> impl Strategy<Value = Paths> {
        let path = prop::collection::vec(prop::sample::select(vec!["a", "b", "c"]), 1..4);
        prop::collection::btree_set(path, 0..8)
    }

    fn set_of(paths: &Paths) -> Json {
        let below = |name| {
            let paths = paths.iter().filter(|path| path.first() == Some(&name));
            set_of(&paths.map(|path| path[1..].to_vec()).collect())
        };
        let names: BTreeSet<&str> = paths.iter().filter_map(|path| path.first().copied()).collect();
        let children = names.into_iter().map(|name| (format!("f:{name}").into(), below(name)));
        node(paths.contains(&Vec::new()), children.collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn trees_behave_as_the_sets_of_their_paths(a in paths(), b in paths()) {
            let (left, right) = (set_of(&a), set_of(&b));
            prop_assert_eq!(union(&left, &right), set_of(&(&a | &b)));
            prop_assert_eq!(difference(&left, &right), set_of(&(&a - &b)));
            prop_assert_eq!(intersection(&left, &right), set_of(&(&a & &b)));
        }
    }

    #[test]
    fn a_set_that_gains_or_loses_nothing_stays_shared() {
        let set = union(&of_path(&["spec", "a"]), &of_path(&["spec", "b"]));
        assert!(union(&set, &of_path(&["spec", "a"])).shares(&set));
        assert!(difference(&set, &of_path(&["spec", "c"])).shares(&set));
    }
}
