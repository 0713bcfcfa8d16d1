//! Merge patches (RFC 7386) and JSON patches (RFC 6902), as the real server applies them.

use std::borrow::Cow;

use super::Error;
use super::limits::{BODY_BYTES_MAX, DEPTH_MAX, PATCH_OPERATIONS_MAX, depth};
use crate::json::Json;

/// Merges `patch` into `target`. What the patch does not change stays shared.
pub fn merge_patch(target: &mut Json, patch: &Json) {
    let Json::Map(fields) = patch else {
        if target != patch {
            *target = without_nulls(patch);
        }
        return;
    };
    target.map_mut();
    for (key, value) in fields.entries() {
        let mut merged = target[key.as_str()].clone();
        merge_patch(&mut merged, value);
        target.set(key, merged);
    }
}

/// Unlike RFC 7386, the real server drops null fields inside the items of a list as well.
fn without_nulls(value: &Json) -> Json {
    let mut pruned = value.clone();
    for (key, field) in value.entries() {
        pruned.set(key, without_nulls(field));
    }
    for (index, item) in value.items().iter().enumerate() {
        let kept = without_nulls(item);
        if kept != *item {
            pruned.list_mut()[index] = kept;
        }
    }
    pruned
}

/// Applies all the operations of a JSON patch, or none.
pub fn json_patch(target: &Json, patch: &Json) -> Result<Json, Error> {
    let is_operation = |item: &Json| item.as_map().is_some() || item.is_null();
    if !(patch.is_null() || patch.as_list().is_some_and(|items| items.iter().all(is_operation))) {
        return Err(Error::bad_request(
            "error decoding patch: json: cannot unmarshal into Go value of type []handlers.jsonPatchOp",
        ));
    }
    let count = patch.items().len();
    if count > PATCH_OPERATIONS_MAX {
        return Err(Error::too_large(format_args!(
            "The allowed maximum operations in a JSON patch is {PATCH_OPERATIONS_MAX}, got {count}"
        )));
    }
    let mut document = Document { root: target.clone(), copied_bytes: 0 };
    for operation in patch.items() {
        document.apply(operation).ok_or_else(|| {
            let message = "the server rejected our request due to an error in our request";
            Error::new(422, "Invalid", message).with_details(map! {})
        })?;
    }
    Ok(document.root)
}

/// The real server does not say why an operation failed, so neither do these methods.
struct Document {
    root: Json,
    /// Bounded, since each copy can double the document.
    copied_bytes: usize,
}

type Pointer<'a> = Vec<Cow<'a, str>>;

impl Document {
    fn apply(&mut self, operation: &Json) -> Option<()> {
        let path = pointer(&operation["path"])?;
        let value = &operation["value"];
        match operation["op"].as_str()? {
            "add" => self.add(&path, value.clone()),
            "remove" => self.remove(&path).map(drop),
            "replace" => self.replace(&path, value.clone()),
            "test" => (self.get(&path)? == value).then_some(()),
            "move" => {
                let value = self.remove(&pointer(&operation["from"])?)?;
                self.add(&path, value)
            }
            "copy" => {
                let value = self.get(&pointer(&operation["from"])?)?.clone();
                self.copied_bytes += value.to_vec().len();
                (self.copied_bytes <= BODY_BYTES_MAX).then_some(())?;
                self.add(&path, value)
            }
            _ => None,
        }
    }

    /// A missing field of a map that is there reads as `null`, which the finalizer idiom relies on.
    fn get(&self, path: &Pointer<'_>) -> Option<&Json> {
        path.iter().try_fold(&self.root, |parent, step| match parent {
            Json::Map(_) => Some(&parent[step.as_ref()]),
            Json::List(items) => Some(&items[position(step, items.len())?]),
            _ => None,
        })
    }

    fn parent<'p>(&mut self, path: &'p Pointer<'_>) -> Option<(&mut Json, &'p str)> {
        let (last, steps) = path.split_last()?;
        let parent = steps.iter().try_fold(&mut self.root, |parent, step| match parent {
            Json::List(items) => {
                let at = position(step, items.len())?;
                Some(&mut parent.list_mut()[at])
            }
            _ => parent.get_mut(step),
        })?;
        matches!(parent, Json::Map(_) | Json::List(_)).then_some((parent, last.as_ref()))
    }

    fn add(&mut self, path: &Pointer<'_>, value: Json) -> Option<()> {
        (path.len() + depth(&value) <= DEPTH_MAX).then_some(())?;
        let (parent, last) = self.parent(path)?;
        match parent.as_list().map(<[Json]>::len) {
            Some(_) if last == "-" => parent.list_mut().push(value),
            Some(length) => parent.list_mut().insert(position(last, length + 1)?, value),
            None => parent[last] = value,
        }
        Some(())
    }

    fn remove(&mut self, path: &Pointer<'_>) -> Option<Json> {
        let (parent, last) = self.parent(path)?;
        match parent.as_list().map(<[Json]>::len) {
            Some(length) => Some(parent.list_mut().remove(position(last, length)?)),
            None => parent.remove(last),
        }
    }

    /// Unlike the RFC, the real server replaces a field that is missing.
    fn replace(&mut self, path: &Pointer<'_>, value: Json) -> Option<()> {
        if path.is_empty() {
            self.root = value;
            return Some(());
        }
        (path.len() + depth(&value) <= DEPTH_MAX).then_some(())?;
        let (parent, last) = self.parent(path)?;
        match parent.as_list().map(<[Json]>::len) {
            Some(length) => parent.list_mut()[position(last, length)?] = value,
            None => parent[last] = value,
        }
        Some(())
    }
}

fn pointer(text: &Json) -> Option<Pointer<'_>> {
    let text = text.as_str()?;
    let steps = text.split('/').skip(1).map(|step| {
        if step.contains('~') {
            step.replace("~1", "/").replace("~0", "~").into()
        } else {
            step.into()
        }
    });
    (text.is_empty() || text.contains('/')).then(|| steps.collect())
}

/// A negative index counts from the end.
fn position(step: &str, length: usize) -> Option<usize> {
    let index: isize = step.parse().ok()?;
    let at = if index < 0 { length.checked_add_signed(index)? } else { index.unsigned_abs() };
    (at < length).then_some(at)
}
