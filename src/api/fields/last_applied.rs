//! kubectl's move from client-side to server-side apply, and its way back.

use super::compare::{compare, fields_of};
use super::{check, parts, set};
use crate::api::schema::Schema;
use crate::json::Json;

/// The one manager to which any of this applies.
pub const MANAGER: &str = "kubectl";

const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";
const ANNOTATIONS_BYTES_MAX: usize = 256 << 10;

/// The fields that still hold what kubectl last applied from the client's side. It may take them
/// over without a conflict.
pub fn fields(schema: &Schema, live: &Json) -> Json {
    let text = live["metadata"]["annotations"][ANNOTATION].str();
    let last = Json::parse(text.as_bytes()).unwrap_or_default();
    if last["apiVersion"] != live["apiVersion"]
        || last.is_null()
        || check::check(schema, &last).is_err()
    {
        return Json::Null;
    }
    let changes = compare(schema, &last, live);
    set::difference(&fields_of(schema, &last), &set::union(&changes.written, &changes.removed))
}

/// Keeps the annotation, where there is one, in step with `config`.
pub fn refresh(object: &mut Json, config: &Json) {
    if object["metadata"]["annotations"][ANNOTATION].str().is_empty() {
        return;
    }
    let mut config = config.clone();
    if let Some(annotations) = config["metadata"].get_mut("annotations") {
        annotations.remove(ANNOTATION);
    }
    let annotations = &mut object["metadata"]["annotations"];
    annotations.set(ANNOTATION, format!("{}\n", parts::step_of("", &config)));
    let bytes = annotations.entries().iter().map(|(key, value)| key.len() + value.str().len());
    if bytes.sum::<usize>() > ANNOTATIONS_BYTES_MAX {
        annotations.remove(ANNOTATION);
    }
}
