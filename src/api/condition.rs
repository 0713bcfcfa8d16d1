//! The conditions that the server itself puts in a status.

use jiff::Timestamp;

use crate::json::Json;

/// Adds or replaces the condition of its type. The transition time moves only with the status.
pub fn set(object: &mut Json, mut condition: Json, now: Timestamp) {
    let conditions = object["status"]["conditions"].list_mut();
    let old = conditions.iter_mut().find(|old| old["type"] == condition["type"]);
    condition["lastTransitionTime"] = match &old {
        Some(old) if old["status"] == condition["status"] => old["lastTransitionTime"].clone(),
        _ => now.into(),
    };
    match old {
        Some(old) => *old = condition,
        None => conditions.push(condition),
    }
}

pub fn is_true(object: &Json, condition_type: &str) -> bool {
    object["status"]["conditions"].find("type", condition_type)["status"] == "True"
}
