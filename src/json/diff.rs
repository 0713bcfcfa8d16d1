//! The fields in which two values differ, named as a person would name them.

use std::fmt::Write;

use super::Json;

/// One field that differs. `Null` stands for absent.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// Such as `spec.containers[name=web].image`.
    pub path: String,
    /// The value before.
    pub old: Json,
    /// The value after.
    pub new: Json,
}

/// Lists the innermost fields in which `old` and `new` differ.
pub fn diff(old: &Json, new: &Json) -> Vec<Difference> {
    let mut found = Vec::new();
    walk(old, new, &mut String::new(), &mut found);
    found
}

fn walk(old: &Json, new: &Json, path: &mut String, found: &mut Vec<Difference>) {
    if old == new {
        return;
    }
    let (depth, found_before) = (path.len(), found.len());
    let mut descend = |part: std::fmt::Arguments<'_>, old: &Json, new: &Json| {
        let _ = path.write_fmt(part);
        walk(old, new, path, found);
        path.truncate(depth);
    };
    match (old, new) {
        (Json::Map(_) | Json::Null, Json::Map(_) | Json::Null) => {
            let added = new.entries().iter().filter(|(key, _)| old.get(key).is_none());
            for (key, _) in old.entries().iter().chain(added) {
                let dot = if depth == 0 { "" } else { "." };
                let (old, new) = (&old[key.as_str()], &new[key.as_str()]);
                if key.contains('.') {
                    descend(format_args!("['{key}']"), old, new);
                } else {
                    descend(format_args!("{dot}{key}"), old, new);
                }
            }
        }
        (Json::List(_) | Json::Null, Json::List(_) | Json::Null) => {
            if let Some(key) =
                ["name", "type"].into_iter().find(|key| keyed(old, key) && keyed(new, key))
            {
                let added =
                    new.items().iter().filter(|item| old.find(key, item[key].str()).is_null());
                for name in old.items().iter().chain(added).map(|item| item[key].str()) {
                    descend(
                        format_args!("[{key}={name}]"),
                        old.find(key, name),
                        new.find(key, name),
                    );
                }
            } else if old.items().len() == new.items().len() && old[0].as_map().is_some() {
                for (index, (old, new)) in old.items().iter().zip(new.items()).enumerate() {
                    descend(format_args!("[{index}]"), old, new);
                }
            }
        }
        _ => {}
    }
    // Scalars, and containers that differ only in order or in being empty.
    if found.len() == found_before {
        found.push(Difference { path: path.clone(), old: old.clone(), new: new.clone() });
    }
}

/// Whether `key` tells the items of a list apart. Long lists are compared by position, in linear time.
fn keyed(list: &Json, key: &str) -> bool {
    let unique =
        |item: &Json| item[key].as_str().is_some_and(|name| list.find(key, name).shares(item));
    list.items().len() <= 256 && list.items().iter().all(unique)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(old: &Json, new: &Json) -> Vec<String> {
        diff(old, new).into_iter().map(|difference| difference.path).collect()
    }

    #[test]
    fn list_items_are_named_by_their_key() {
        let pod = |image| map! {"containers" => list![map! {"name" => "a"}, map! {"name" => "web", "image" => image}]};
        assert_eq!(paths(&pod("v1"), &pod("v2")), ["containers[name=web].image"]);
    }

    #[test]
    fn a_new_order_is_a_difference_of_the_whole_list() {
        let (a, b) = (map! {"name" => "a"}, map! {"name" => "b"});
        assert_eq!(paths(&map! {"env" => list![&a, &b]}, &map! {"env" => list![&b, &a]}), ["env"]);
    }

    #[test]
    fn dotted_keys_are_quoted() {
        assert_eq!(
            paths(&map! {}, &map! {"labels" => map! {"a.io/b" => "c"}}),
            ["labels['a.io/b']"]
        );
    }
}
