//! The rules of definitions themselves.

use super::structural;
use crate::api::kinds::Write;
use crate::api::limits::DEPTH_MAX;
use crate::api::scale::steps;
use crate::api::{Field, condition, names};
use crate::json::Json;

const APPROVAL: &str = "api-approved.kubernetes.io";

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

pub fn validate_definition(write: Write<'_>, definition: Field<'_>) {
    if write.subresource == "status" {
        return;
    }
    validate_stored_versions(definition);
    let (spec, old) = (definition.at("spec"), write.old.unwrap_or(&Json::Null));
    let name = definition.at("metadata.name");
    if write.old.is_none()
        && name.str() != format!("{}.{}", spec["names"]["plural"].str(), spec["group"].str())
    {
        name.invalid("must be spec.names.plural+\".\"+spec.group");
    }
    validate_approval(definition, old);
    if spec.shares(&old["spec"]) {
        return;
    }
    validate_group(spec.at("group"));
    if spec.at("scope").require() {
        spec.at("scope").one_of(&["Cluster", "Namespaced"]);
    }
    validate_names(spec.at("names"));
    validate_versions(spec);
    validate_conversion(spec.at("conversion"));
    if spec["preserveUnknownFields"].is_true() {
        spec.at("preserveUnknownFields").invalid(
            "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead",
        );
    }
    if write.old.is_some() {
        let old_spec = &old["spec"];
        spec.at("group").immutable(&old_spec["group"]);
        spec.at("names.plural").immutable(&old_spec["names"]["plural"]);
        if condition::is_true(old, "Established") {
            spec.at("scope").immutable(&old_spec["scope"]);
            spec.at("names.kind").immutable(&old_spec["names"]["kind"]);
        }
    }
}

fn validate_stored_versions(definition: Field<'_>) {
    let stored = definition.at("status.storedVersions");
    if stored.items().is_empty() {
        return stored.invalid("must have at least one stored version");
    }
    for name in storage_versions(&definition).filter(|name| !stored.items().contains(name)) {
        stored.invalid(format_args!("must have the storage version {}", name.str()));
    }
    for name in
        stored.each().filter(|it| definition["spec"]["versions"].find("name", it.str()).is_null())
    {
        name.invalid(format_args!(
            "missing from spec.versions; {} was previously a storage version, and must remain in spec.versions",
            name.str()
        ));
    }
}

/// The groups of the Kubernetes project need its approval, or an admission of having none.
fn validate_approval(definition: Field<'_>, old: &Json) {
    let group = format!(".{}", definition["spec"]["group"].str());
    let annotations = definition.at("metadata.annotations");
    let approval = annotations.key(APPROVAL);
    let is_unchanged = !old.is_null() && *approval == old["metadata"]["annotations"][APPROVAL];
    if is_unchanged || !(group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io")) {
        return;
    }
    let demand = format!("protected groups must have approval annotation {APPROVAL:?}");
    match approval.str() {
        "" => approval.required(demand),
        text if text.starts_with("unapproved") || text.contains("://") => {}
        _ => approval.invalid(format_args!(
            "{demand} with either a URL or a reason starting with \"unapproved\""
        )),
    }
}

/// Reports all that `rule` finds as one fault.
fn follows(field: Field<'_>, rule: names::Rule) -> bool {
    let faults = rule(field.str()).join(",");
    if !faults.is_empty() {
        field.invalid_value(field.str(), &faults);
    }
    faults.is_empty()
}

fn validate_group(group: Field<'_>) {
    if group.require() && follows(group, names::dns_subdomain) && !group.str().contains('.') {
        group.invalid("should be a domain with at least one dot");
    }
}

fn validate_names(given: Field<'_>) {
    let label: names::Rule = names::dns_1035_label;
    for (name, rule) in
        [("plural", label), ("singular", label), ("kind", names::kind), ("listKind", names::kind)]
    {
        if given.at(name).require() {
            follows(given.at(name), rule);
        }
    }
    for list in ["shortNames", "categories"] {
        given.at(list).each().for_each(|name| _ = follows(name, label));
    }
    if !given["kind"].str().is_empty() && given["kind"] == given["listKind"] {
        given.at("listKind").invalid("kind and listKind may not be the same");
    }
}

fn validate_versions(spec: Field<'_>) {
    let versions = spec.at("versions");
    for version in versions.each() {
        follows(version.at("name"), names::dns_1035_label);
        if version["schema"]["openAPIV3Schema"].is_null()
            && !spec["preserveUnknownFields"].is_true()
        {
            version.at("schema.openAPIV3Schema").required("");
        }
        if !version["deprecationWarning"].is_null() && !version["deprecated"].is_true() {
            version.at("deprecationWarning").invalid("can only be set for deprecated versions");
        }
    }
    if !versions[0]["name"].str().is_empty() {
        follows(spec.named("version", &versions[0]["name"]), names::dns_1035_label);
    }
    if versions.items().iter().any(|it| !versions.find("name", it["name"].str()).shares(it)) {
        versions.invalid("must contain unique version names");
    }
    if versions.items().iter().filter(|it| it["storage"].is_true()).count() != 1 {
        versions.invalid("must have exactly one version marked as storage version");
    }
    each_part(spec, "schema", "validation", |schema, _| {
        schema.child("openAPIV3Schema").into_iter().for_each(structural::validate);
    });
    each_part(spec, "subresources", "subresources", |subresources, _| {
        subresources.child("scale").into_iter().for_each(validate_scale);
    });
    each_part(spec, "additionalPrinterColumns", "additionalPrinterColumns", |columns, _| {
        columns.each().for_each(validate_column);
    });
    each_part(spec, "selectableFields", "selectableFields", validate_selectable);
}

/// Checks one part of each version. A part that all versions have alike is checked once, and its
/// faults are reported at the field `common` that it had in the first form of this API.
fn each_part(spec: Field<'_>, part: &str, common: &str, check: fn(Field<'_>, &Json)) {
    let versions = spec.at("versions");
    if versions.items().iter().all(|version| version[part] == versions[0][part]) {
        check(spec.named(common, &versions[0][part]), &versions[0]);
    } else {
        versions.each().for_each(|version| check(version.at(part), &version));
    }
}

fn validate_scale(scale: Field<'_>) {
    let paths: [(&str, &[&str]); 3] = [
        ("specReplicasPath", &[".spec"]),
        ("statusReplicasPath", &[".status"]),
        ("labelSelectorPath", &[".spec", ".status"]),
    ];
    for (name, roots) in paths {
        let path = scale.at(name);
        let is_under =
            |root: &&str| path.str().strip_prefix(root).is_some_and(|it| it.starts_with('.'));
        match path.str() {
            "" if name == "labelSelectorPath" => {}
            "" => path.required(""),
            text if !text.starts_with('.') => {
                path.invalid("must be a simple json path starting with .")
            }
            text if steps(text).count() >= DEPTH_MAX => path.invalid("is too deep"),
            _ if roots.iter().any(is_under) => {}
            _ => path.invalid(format_args!("should be a json path under {}", roots.join(" or "))),
        }
    }
}

fn validate_column(column: Field<'_>) {
    const TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
    const FORMATS: [&str; 9] =
        ["", "byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
    column.at("name").require();
    if column.at("type").require() && !TYPES.contains(&column["type"].str()) {
        column.at("type").invalid(format_args!("must be one of {}", TYPES.join(",")));
    }
    if !FORMATS.contains(&column["format"].str()) {
        column.at("format").invalid(format_args!("must be one of {}", FORMATS[1..].join(",")));
    }
    let path = column.named("JSONPath", &column["jsonPath"]);
    if path.require() && !path.str().starts_with('.') {
        path.invalid("must be a simple json path starting with .");
    }
}

fn validate_selectable(fields: Field<'_>, version: &Json) {
    const FIELDS_MAX: usize = 8;
    let mut seen = rustc_hash::FxHashSet::default();
    for field in fields.each() {
        let path = field.at("jsonPath");
        let schema =
            steps(path.str()).fold(&version["schema"]["openAPIV3Schema"], |schema, name| {
                schema["properties"].get(name).unwrap_or(&schema["additionalProperties"])
            });
        match schema["type"].str() {
            _ if !path.require() => {}
            _ if schema.is_null() || !path.str().starts_with('.') => {
                path.invalid("is an invalid path: does not refer to a valid field");
            }
            _ if path.str().starts_with(".metadata") => {
                path.invalid("must not point to fields in metadata")
            }
            "string" | "boolean" | "integer" if seen.insert(path.text()) => {}
            "string" | "boolean" | "integer" => path.duplicate(),
            _ => path.invalid("must point to a field of type string, boolean or integer"),
        }
    }
    if seen.len() > FIELDS_MAX {
        fields.too_many(seen.len(), FIELDS_MAX);
    }
}

fn validate_conversion(conversion: Field<'_>) {
    if conversion.at("strategy").require() {
        conversion.at("strategy").one_of(&["None", "Webhook"]);
    }
    let webhook = &conversion["webhook"];
    for (name, shown) in [
        ("clientConfig", "webhookClientConfig"),
        ("conversionReviewVersions", "conversionReviewVersions"),
    ] {
        let field = conversion.named(shown, &webhook[name]);
        match (conversion["strategy"] == "Webhook", field.is_null()) {
            (true, true) => field.required("required when strategy is set to Webhook"),
            (false, false) => {
                field.forbidden("should not be set when strategy is not set to Webhook")
            }
            _ => {}
        }
    }
}
