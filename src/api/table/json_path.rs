//! The JSONPath of printer columns: `.a.b\.c`, `['a']`, `[0]`, `[*]` and `[?(@.type=="Ready")]`.

use crate::json::Json;

/// The first value that `path` leads to. A path of another form leads to none.
pub fn first<'a>(root: &'a Json, mut path: &str) -> Option<&'a Json> {
    let mut found = vec![root];
    while !path.is_empty() {
        if let Some(rest) = path.strip_prefix('[') {
            let (inside, rest) =
                if rest.starts_with("?(") { rest.split_once(")]")? } else { rest.split_once(']')? };
            found = found.into_iter().flat_map(|value| subscript(value, inside.trim())).collect();
            path = rest;
        } else {
            let rest = path.strip_prefix('.')?;
            let mut ends = rest.match_indices(['.', '[']).map(|(at, _)| at);
            let (name, rest) =
                rest.split_at(ends.find(|at| !rest[..*at].ends_with('\\')).unwrap_or(rest.len()));
            let name = name.replace('\\', "");
            found = match name.as_str() {
                "" => found,
                "*" => found.into_iter().flat_map(children).collect(),
                name => found.into_iter().filter_map(|value| value.get(name)).collect(),
            };
            path = rest;
        }
    }
    found.first().copied()
}

fn children(value: &Json) -> impl Iterator<Item = &Json> {
    value.items().iter().chain(value.entries().iter().map(|(_, value)| value))
}

fn subscript<'a>(value: &'a Json, inside: &str) -> Vec<&'a Json> {
    if let Some(test) = inside.strip_prefix("?(") {
        return value.items().iter().filter(|item| passes(item, test) == Some(true)).collect();
    }
    if let Some(key) = unquoted(inside) {
        return value.get(&key.replace('\\', "")).into_iter().collect();
    }
    let items = value.items();
    let position = |text: &str, absent: usize| match text.parse::<isize>() {
        Ok(back @ ..0) => items.len().checked_add_signed(back),
        Ok(index) => Some(index.unsigned_abs()),
        Err(_) => matches!(text, "" | "*").then_some(absent),
    };
    let range = match inside.split_once(':') {
        Some((start, end)) => position(start, 0).zip(position(end, items.len())),
        None if inside == "*" => Some((0, items.len())),
        None => position(inside, 0).map(|index| (index, index.saturating_add(1))),
    };
    range.and_then(|(start, end)| items.get(start..end)).unwrap_or_default().iter().collect()
}

fn passes(item: &Json, test: &str) -> Option<bool> {
    let (path, comparison) = test.split_at(test.find(['=', '!', '<', '>']).unwrap_or(test.len()));
    // Filters do not nest, which bounds the recursion.
    let left = first(item, path.trim().strip_prefix('@').filter(|path| !path.contains('?'))?)?;
    let literal = comparison.trim_start_matches(['=', '!', '<', '>']);
    let right = || {
        unquoted(literal.trim()).map(Json::from).or_else(|| Json::parse(literal.as_bytes()).ok())
    };
    let order = || left.as_f64()?.partial_cmp(&right()?.as_f64()?);
    Some(match &comparison[..comparison.len() - literal.len()] {
        "" => true,
        "==" => *left == right()?,
        "!=" => *left != right()?,
        "<" => order()?.is_lt(),
        "<=" => order()?.is_le(),
        ">" => order()?.is_gt(),
        ">=" => order()?.is_ge(),
        _ => return None,
    })
}

fn unquoted(text: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn object() -> Json {
        let conditions =
            list![map! {"type" => "Synced", "age" => 1}, map! {"type" => "Ready", "age" => 5}];
        map! {"labels" => map! {"a.io/b" => "c"}, "conditions" => conditions}
    }

    #[test]
    fn a_path_leads_to_its_first_match() {
        for (path, found) in [
            (r".labels.a\.io/b", Some(r#""c""#)),
            (r".labels['a\.io/b']", Some(r#""c""#)),
            (".conditions[*].age", Some("1")),
            (".conditions[-1:].age", Some("5")),
            (r#".conditions[?(@.type=="Ready")].age"#, Some("5")),
            (".conditions[?(@.type != 'Synced')].age", Some("5")),
            (".conditions[?(@.age>=2)].type", Some(r#""Ready""#)),
            (".conditions[2].age", None),
            (".conditions[", None),
        ] {
            assert_eq!(first(&object(), path).map(Json::to_string).as_deref(), found, "{path}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_path_finds_what_the_object_lacks(tail in r#"(\.|\[|\]|\?\(|\)\]|@|==|<|'|\\|:|-|\*|1|age|é){0,12}"#) {
            let object = object();
            let found = first(&object, &format!(".conditions{tail}"));
            prop_assert!(found.is_none_or(|found| object.to_string().contains(&found.to_string())));
        }
    }
}
