//! What a write changed, fit to be shown.

use crate::api::{KindId, Object};
use crate::json::{Difference, Json, clip, diff};

/// How much of a value a report shows.
const BRIEF_CHARS: usize = 60;
/// How much it shows ahead of a difference that lies far into a value.
const LEAD_CHARS: usize = 20;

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

/// A value on one line.
pub fn spelled(value: &Json) -> String {
    if value.is_null() { "unset".into() } else { value.to_string() }
}

/// A value on one short line.
pub fn brief(value: &Json) -> String {
    clip(&spelled(value), BRIEF_CHARS)
}

/// Two spelled values, each on one short line that shows where they part.
pub fn brief_pair(old: &str, new: &str) -> [String; 2] {
    let common = old.chars().zip(new.chars()).take_while(|(one, other)| one == other).count();
    let is_long = [old, new].iter().any(|text| text.chars().nth(BRIEF_CHARS).is_some());
    let skipped =
        if is_long && common + LEAD_CHARS > BRIEF_CHARS { common - LEAD_CHARS } else { 0 };
    let start = old.char_indices().nth(skipped).map_or(0, |(start, _)| start);
    let dots = if start > 0 { "..." } else { "" };
    [old, new].map(|text| format!("{dots}{}", clip(&text[start..], BRIEF_CHARS)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_values_are_shown_where_they_differ() {
        let image = |tag| format!("{}/platform/images/web:{tag}", "é".repeat(80));
        let shown = |tag| format!("...platform/images/web:{tag}");
        assert_eq!(brief_pair(&image("1.0"), &image("2.0")), ["1.0", "2.0"].map(shown));
        assert_eq!(brief_pair("web:1.0", "web:1.1"), ["web:1.0", "web:1.1"]);
    }
}
