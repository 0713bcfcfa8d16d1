//! The `status.conditions` of any kind.

use jiff::Timestamp;

use crate::json::Json;

/// The condition of this type on `object`, or `Null`.
pub fn condition<'a>(object: &'a Json, condition_type: &str) -> &'a Json {
    object["status"]["conditions"].find("type", condition_type)
}

/// Whether `object` has this condition with the status `True`.
pub fn holds(object: &Json, condition_type: &str) -> bool {
    condition(object, condition_type)["status"] == "True"
}

/// A condition without its times. An empty reason or message is left out.
pub fn new_condition(condition_type: &str, holds: bool, reason: &str, message: &str) -> Json {
    map! {
        "type" => condition_type,
        "status" => if holds { "True" } else { "False" },
        "reason" => (!reason.is_empty()).then_some(reason),
        "message" => (!message.is_empty()).then_some(message),
    }
}

/// Puts `new` into `status` in place of the condition of its type. `lastTransitionTime` moves only
/// when the condition's status does, and `status` stays shared if there is nothing new.
pub fn set_condition(status: &mut Json, mut new: Json, now: Timestamp) {
    let conditions = status["conditions"].items();
    let at = conditions.iter().position(|old| old["type"] == new["type"]);
    let old = at.map(|at| &conditions[at]).filter(|old| old["status"] == new["status"]);
    new.set(
        "lastTransitionTime",
        old.map_or_else(|| now.into(), |old| old["lastTransitionTime"].clone()),
    );
    if old.is_some_and(|old| stated(old).eq(stated(&new))) {
        return;
    }
    match at {
        Some(at) => status["conditions"].list_mut()[at] = new,
        None => status["conditions"].list_mut().push(new),
    }
}

pub fn remove_condition(status: &mut Json, condition_type: &str) {
    let conditions = status.get("conditions").map_or(&[][..], Json::items);
    if conditions.iter().any(|old| old["type"] == condition_type) {
        let kept: Json =
            conditions.iter().filter(|old| old["type"] != condition_type).cloned().collect();
        status.set("conditions", (!kept.items().is_empty()).then_some(kept));
    }
}

/// The server writes times that are not set as `null`.
fn stated(condition: &Json) -> impl Iterator<Item = &(crate::json::Text, Json)> {
    condition.entries().iter().filter(|(_, value)| !value.is_null())
}
