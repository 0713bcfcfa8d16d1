//! Whether an applied configuration fits its schema well enough to be merged.

use rustc_hash::FxHashSet;

use super::parts::{self, Item, item_schema};
use crate::api::schema::{GoValue, Merging, Schema, Shape};
use crate::json::Json;

const REPEATED: &str = "duplicate entries for key";

/// The real server's account of what is wrong, if anything is.
pub fn check(schema: &Schema, config: &Json) -> Result<(), String> {
    let mut faults = Vec::new();
    visit(schema, config, &mut faults);
    account(&faults)
}

/// As [`check`], for a value that was not applied, and so may repeat items.
pub fn check_stored(schema: &Schema, value: &Json) -> Result<(), String> {
    let mut faults = Vec::new();
    visit(schema, value, &mut faults);
    faults.retain(|(_, cause)| !cause.starts_with(REPEATED));
    account(&faults)
}

fn account(faults: &[Fault]) -> Result<(), String> {
    let worded = |(path, cause): &Fault| {
        if path.is_empty() { cause.clone() } else { format!("{path}: {cause}") }
    };
    match faults {
        [] => Ok(()),
        [fault] => Err(worded(fault)),
        _ => Err(faults
            .iter()
            .fold("errors:".into(), |all: String, fault| all + "\n  " + &worded(fault))),
    }
}

/// A path, which grows as the walk returns, and a cause.
type Fault = (String, String);

fn visit(schema: &Schema, value: &Json, faults: &mut Vec<Fault>) {
    if let Some(cause) = wrong_type(schema, value) {
        return faults.push((String::new(), cause));
    }
    for (key, value) in value.entries() {
        let open = schema.is_open.then(Schema::any);
        let Some(child) = schema.field(key).or(open) else {
            return faults.push((format!(".{key}"), "field not declared in schema".into()));
        };
        visit_below(child, value, faults, || format!(".{key}"));
    }
    #[expect(
        clippy::mutable_key_type,
        reason = "a schema's lazy parts have no bearing on an item's hash"
    )]
    let mut seen = FxHashSet::default();
    for (index, item) in parts::items(schema, value).enumerate() {
        if !parts::splits_lists(schema) {
            visit_below(item_schema(schema), item.value, faults, || format!("[{index}]"));
            continue;
        }
        if let Some(cause) = nameless(schema, item) {
            return faults.push((String::new(), format!("element {index}: {cause}")));
        }
        let shown = || parts::shown(&item.step());
        if !seen.insert(item) {
            faults.push((String::new(), format!("{REPEATED} {}", shown())));
        }
        visit_below(item_schema(schema), item.value, faults, shown);
    }
}

fn visit_below(schema: &Schema, value: &Json, faults: &mut Vec<Fault>, step: impl Fn() -> String) {
    let known = faults.len();
    visit(schema, value, faults);
    for (path, _) in &mut faults[known..] {
        path.insert_str(0, &step());
    }
}

fn wrong_type(schema: &Schema, value: &Json) -> Option<String> {
    let shown = GoValue(value);
    let is_scalar = !matches!(value, Json::List(_) | Json::Map(_));
    let is_plain = matches!(schema.raw["format"].str(), "" | "byte");
    let expected = match (schema.shape, value) {
        (_, Json::Null)
        | (Shape::Any | Shape::IntOrString, _)
        | (Shape::Object, Json::Map(_))
        | (Shape::List, Json::List(_))
        | (Shape::Bool, Json::Bool(_))
        | (Shape::Int32 | Shape::Int64 | Shape::Number, Json::Int(_) | Json::Float(_))
        | (Shape::String | Shape::Bytes, Json::Str(_)) => return None,
        (Shape::Int32 | Shape::Int64 | Shape::Number, _) => {
            return Some(format!("expected numeric (int or float), got {}", shown.type_name()));
        }
        (Shape::String | Shape::Bytes, _) if is_plain => {
            return Some(format!("expected string, got &value.valueUnstructured{{Value:{shown}}}"));
        }
        (Shape::Object, _) => "map",
        (Shape::List, _) => "list",
        (Shape::Bool, _) => "boolean",
        _ if is_scalar => return None,
        _ => "any scalar",
    };
    Some(format!("expected {expected}, got &{{{shown}}}"))
}

/// Why an item cannot be told from the others, if it cannot.
fn nameless(list: &Schema, item: Item<'_>) -> Option<String> {
    Some(match (&list.merging, item.value) {
        (Merging::Keyed(keys), Json::Map(_)) if item.keys()?.next().is_none() => {
            let keys: Vec<_> = keys.iter().map(|key| format!("{key:?}")).collect();
            format!(
                "associative list with keys has an element that omits all key fields [{}] \
                 (and doesn't have default values for any key fields)",
                keys.join(" ")
            )
        }
        (Merging::Keyed(_), Json::Map(_)) => return None,
        (Merging::Keyed(_), Json::Null) => {
            "associative list with keys may not have a null element".into()
        }
        (Merging::Keyed(_), _) => "associative list with keys may not have non-map elements".into(),
        (_, Json::Map(_)) => {
            "associative list without keys has an element that's a map type".into()
        }
        (_, Json::List(_)) => "not supported: associative list with lists as elements".into(),
        (_, Json::Null) => {
            "associative list without keys has an element that's an explicit null".into()
        }
        _ => return None,
    })
}
