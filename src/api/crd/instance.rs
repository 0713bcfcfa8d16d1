//! The rules of custom objects.

use super::constraints::{Constraints, NOWHERE};
use super::lifecycle::definition_key;
use crate::api::kinds::Write;
use crate::api::resource::Resource;
use crate::api::scale::steps;
use crate::api::schema::Schema;
use crate::api::{Causes, Error, Field, Object, Server, Version};
use crate::json::Json;

/// The faults after which a rule might meet a value that it was not written for.
const STOPS_RULES: [&str; 5] = [
    "FieldValueNotSupported",
    "FieldValueRequired",
    "FieldValueTooLong",
    "FieldValueTooMany",
    "FieldValueTypeInvalid",
];

/// Refuses a new object of a kind whose definition is terminating.
pub fn admit_instance(server: &Server, resource: &Resource, name: &str) -> Result<(), Error> {
    let kind = &resource.kind;
    if kind.is_custom() && server.get(&definition_key(kind)).is_some_and(Object::is_terminating) {
        let why = "create not allowed while custom resource definition is terminating";
        return Err(resource.subject(name).forbidden(why));
    }
    Ok(())
}

/// Keeps the status and the rest apart, and counts generations.
pub fn prepare_instance(version: &Version, write: Write<'_>, object: &mut Json) {
    let old = write.old.unwrap_or(&Json::Null);
    if write.subresource == "status" {
        let sent = std::mem::replace(object, old.clone());
        // An apply can leave `null`, which passes for no change where there was no status.
        match sent.get("status").filter(|status| !(status.is_null() && old["status"].is_null())) {
            Some(status) => object["status"] = status.clone(),
            None => drop(object.remove("status")),
        }
        object["metadata"].set("managedFields", &sent["metadata"]["managedFields"]);
        return;
    }
    if version.has("status") {
        object.set("status", &old["status"]);
    }
    if write.old.is_none() || !content(object).eq(content(old)) {
        object["metadata"].set("generation", old["metadata"]["generation"].int() + 1);
    }
}

/// All but the metadata.
fn content(object: &Json) -> impl Iterator<Item = &(crate::json::Text, Json)> {
    object.entries().iter().filter(|(key, _)| key != "metadata")
}

pub fn validate_instance(version: &Version, write: Write<'_>, root: Field<'_>) {
    let types = [("kind", &write.kind.name), ("apiVersion", &version.api_version)];
    let wrong = Vec::from_iter(types.into_iter().filter(|(name, it)| root[*name] != it.as_str()));
    for (name, expected) in &wrong {
        root.at(name).invalid(format_args!("must be {expected}"));
    }
    if wrong.is_empty() {
        validate_scale(&version.definition["subresources"]["scale"], root);
        version.constraints.iter().for_each(|constraints| constraints.check(root, write.old));
    }
    if let Some(constraints) = &version.constraints {
        validate_extensions(constraints, &version.schema, write, root);
    }
}

/// Checks what the `x-kubernetes-` keywords of a schema ask.
fn validate_extensions(
    constraints: &Constraints,
    schema: &Schema,
    write: Write<'_>,
    root: Field<'_>,
) {
    constraints.check_embedded(root, write.old);
    let repeats = |object: &Json, old| {
        let causes = Causes::default();
        constraints.check_unique(causes.root(object), old);
        causes.into_vec()
    };
    let found = repeats(&root, write.old);
    // An object that repeats items already may go on doing so, anywhere.
    if !found.is_empty() && write.old.is_none_or(|old| repeats(old, None).is_empty()) {
        found.into_iter().for_each(|cause| root.causes().push(cause));
    }
    if constraints.has_rules && root.causes().any(|cause| STOPS_RULES.contains(&cause.reason)) {
        root.rooted(NOWHERE).invalid_value(
            Json::Null,
            "some validation rules were not checked because the object was invalid; \
             correct the existing errors to complete validation",
        );
    } else {
        constraints.check_rules(schema, root, write.old);
    }
}

fn validate_scale(paths: &Json, root: Field<'_>) {
    for (name, path) in paths.entries() {
        // What is in the way of the path counts as a value of the wrong type.
        let blocked = Json::Bool(false);
        let value = steps(path.str()).try_fold(root.json(), |value, step| match value {
            Json::Map(_) | Json::Null => value.get(step),
            _ => Some(&blocked),
        });
        let Some(value) = value else { continue };
        let field = root.named(path.str(), value);
        match value {
            Json::Str(_) if name == "labelSelectorPath" => {}
            Json::Int(_) if name == "labelSelectorPath" => field.invalid("must be a string"),
            Json::Int(..0) => field.invalid("should be a non-negative integer"),
            Json::Int(count) if i32::try_from(*count).is_err() => {
                field.invalid(format_args!("should be less than or equal to {}", i32::MAX));
            }
            Json::Int(_) => {}
            _ => field.invalid("is of the wrong type for the scale subresource"),
        }
    }
}
