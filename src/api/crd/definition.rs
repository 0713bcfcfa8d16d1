//! The rules of definitions themselves.

use crate::api::Field;
use crate::api::kinds::Write;
use crate::json::Json;

pub fn fill_defaults(definition: &mut Json) {
    let spec = &mut definition["spec"];
    let kind = spec["names"]["kind"].text();
    if spec["names"]["singular"].is_null() && !kind.is_empty() {
        spec["names"].set("singular", kind.to_lowercase());
    }
    if spec["names"]["listKind"].is_null() && !kind.is_empty() {
        spec["names"].set("listKind", format!("{kind}List"));
    }
    if spec["conversion"].is_null() {
        spec.set("conversion", map! {"strategy" => "None"});
    }
    let service = &spec["conversion"]["webhook"]["clientConfig"]["service"];
    if !service.is_null() && service["port"].is_null() {
        spec["conversion"]["webhook"]["clientConfig"]["service"].set("port", 443);
    }
    if definition["status"]["storedVersions"].items().is_empty() {
        note_stored_version(definition);
    }
}

pub fn prepare_definition(write: Write<'_>, definition: &mut Json) {
    let Some(old) = write.old else {
        definition["status"] = map! {"acceptedNames" => map! {"plural" => "", "kind" => ""}};
        definition["status"]["conditions"] = Json::Null;
        definition["status"]["storedVersions"] = Json::Null;
        definition["metadata"].set("generation", 1);
        return note_stored_version(definition);
    };
    if write.subresource == "status" {
        definition.set("spec", &old["spec"]);
        for field in ["labels", "annotations", "ownerReferences"] {
            definition["metadata"].set(field, &old["metadata"][field]);
        }
        return;
    }
    definition.set("status", &old["status"]);
    if definition["spec"] != old["spec"] {
        definition["metadata"].set("generation", old["metadata"]["generation"].int() + 1);
    }
    note_stored_version(definition);
}

fn storage_versions(definition: &Json) -> impl Iterator<Item = &Json> {
    let versions = definition["spec"]["versions"].items().iter();
    versions.filter(|version| version["storage"].is_true()).map(|version| &version["name"])
}

fn note_stored_version(definition: &mut Json) {
    let stored = storage_versions(definition).next().cloned();
    if let Some(name) =
        stored.filter(|it| !definition["status"]["storedVersions"].items().contains(it))
    {
        definition["status"]["storedVersions"].list_mut().push(name);
    }
}

pub fn validate_definition(_write: Write<'_>, definition: Field<'_>) {
    if storage_versions(&definition).count() != 1 {
        definition
            .at("spec.versions")
            .invalid("must have exactly one version marked as storage version");
    }
}
