//! What a write changed, fit to be shown.

use crate::api::{KindId, Object};
use crate::json::{Difference, Json, diff};

/// How much of a value a report shows.
const BRIEF_CHARS: usize = 60;

/// The fields that differ between two versions, less those that every write changes. A Secret's
/// values are hidden.
pub fn changed_fields(old: &Object, new: &Object) -> Vec<Difference> {
    let content = |object: &Object| {
        let mut json = object.json().clone();
        json["metadata"].map_mut().retain(|field, _| {
            !matches!(field.as_str(), "resourceVersion" | "generation" | "managedFields")
        });
        json
    };
    let mut fields = diff(&content(old), &content(new));
    if new.key().kind == KindId::SECRET {
        // kubectl copies a Secret's values into an annotation.
        let secret = |field: &&mut Difference| {
            field.path.starts_with("data") || field.path.starts_with("metadata.annotations")
        };
        for field in fields.iter_mut().filter(secret) {
            for value in
                [&mut field.old, &mut field.new].into_iter().filter(|value| !value.is_null())
            {
                *value = "(hidden)".into();
            }
        }
    }
    fields
}

/// A value on one short line.
pub fn brief(value: &Json) -> String {
    if value.is_null() {
        return "unset".into();
    }
    let text = value.to_string();
    match text.char_indices().nth(BRIEF_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
