//! The rules of custom objects.

use super::lifecycle::definition_key;
use crate::api::kinds::Write;
use crate::api::resource::Resource;
use crate::api::scale::steps;
use crate::api::{Causes, Error, Field, LabelSelector, Object, Server, Version};
use crate::json::Json;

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
        object.set("status", &sent["status"]);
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

pub fn validate_instance(version: &Version, write: Write<'_>, causes: &Causes, object: &Json) {
    let root = causes.root(object);
    if object["kind"] != *write.kind.name {
        return root.at("kind").invalid(format_args!("must be {}", write.kind.name));
    }
    validate_scale(&version.definition["subresources"]["scale"], root);
    if let Some(constraints) = &version.constraints {
        constraints.validate(write, causes, object);
    }
}

fn validate_scale(paths: &Json, root: Field<'_>) {
    for (name, path) in paths.entries() {
        let value = steps(path.str()).fold(root.json(), |value, step| &value[step]);
        let field = root.named(path.str(), value);
        match value {
            Json::Null => {}
            Json::Str(text) if name == "labelSelectorPath" => {
                if let Err(fault) = LabelSelector::parse(text) {
                    field.invalid(fault);
                }
            }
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
