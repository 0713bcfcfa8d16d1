//! The rules of `metadata`, which hold for all kinds.

use crate::api::delete::{FOREGROUND, ORPHAN};
use crate::api::kinds::{Rules, Write};
use crate::api::{Field, Kind, names};
use crate::json::Json;

/// Gives an updated object the fields that only the server sets.
pub fn keep_system_fields(object: &mut Json, old: &Json) {
    if object["metadata"].shares(old) {
        return;
    }
    let metadata = &mut object["metadata"];
    for field in ["resourceVersion", "generation", "creationTimestamp"] {
        metadata.set(field, &old[field]);
    }
    if !old["deletionTimestamp"].is_null() {
        metadata.set("deletionTimestamp", &old["deletionTimestamp"]);
    }
    for field in ["uid", "deletionGracePeriodSeconds"] {
        if metadata[field].is_null() {
            metadata.set(field, &old[field]);
        }
    }
}

/// The real server checks an update's metadata once for all kinds and again for the kind, and
/// reports each fault as often as it finds it.
pub fn validate(write: Write<'_>, (whole, change): (usize, usize), metadata: Field<'_>) {
    let kind = write.kind;
    let Some(old) = write.old.map(|old| &old["metadata"]) else {
        validate_names(kind, metadata);
        validate_content(metadata, &Json::Null);
        validate_finalizers(metadata, &Json::Null);
        return validate_finalizer_domains(write, metadata, &Json::Null);
    };
    if metadata.shares(old) {
        return;
    }
    for pass in 0..=whole {
        if metadata["generateName"] != old["generateName"] {
            validate_prefix(
                metadata,
                if pass == 0 { names::path_segment } else { name_rule(kind) },
            );
        }
        validate_content(metadata, old);
        validate_finalizers(metadata, old);
    }
    for _ in 0..=change {
        validate_change(metadata, old);
        validate_content(metadata, old);
    }
    (0..whole + change).for_each(|_| validate_finalizer_domains(write, metadata, old));
}

/// Checks a resource that lies inside a custom object, and need not have a name.
pub fn validate_embedded(resource: Field<'_>) {
    for name in ["apiVersion", "kind"] {
        match resource.at(name) {
            field if field.is_null() => field.required(""),
            field if field.as_str().is_none() => field.invalid("must be a string"),
            field if field.str().is_empty() => field.invalid("must not be empty"),
            field if name == "kind" => field.follows(names::kind),
            field if field.str().matches('/').count() > 1 => {
                field.invalid(format_args!("unexpected GroupVersion string: {}", field.str()));
            }
            _ => {}
        }
    }
    let metadata = resource.at("metadata");
    for (name, rule) in
        [("name", names::path_segment as names::Rule), ("namespace", names::dns_label)]
    {
        metadata.child(name).inspect(|field| field.follows(rule));
    }
    validate_content(metadata, &Json::Null);
    validate_finalizers(metadata, &Json::Null);
}

fn name_rule(kind: &Kind) -> names::Rule {
    if kind.is_custom() { names::dns_subdomain } else { Rules::of(kind).name }
}

fn validate_prefix(metadata: Field<'_>, rule: names::Rule) {
    if let Some(prefix) = metadata.child("generateName") {
        names::prefix(rule, prefix.str()).iter().for_each(|fault| prefix.invalid(fault));
    }
}

fn validate_names(kind: &Kind, metadata: Field<'_>) {
    let rule = name_rule(kind);
    validate_prefix(metadata, rule);
    match metadata.at("name") {
        name if name.str().is_empty() => name.required("name or generateName is required"),
        name if rule(name.str()).is_empty() => name.follows(names::path_segment),
        name => name.follows(rule),
    }
    if kind.namespaced {
        metadata.at("namespace").require();
    }
    metadata.at("generation").non_negative();
}

/// The field, unless it is absent or was checked when it was written.
fn changed<'a>(metadata: &'a Field<'_>, old: &Json, name: &'a str) -> Option<Field<'a>> {
    metadata.child(name).filter(|field| !field.shares(&old[name]))
}

fn validate_content(metadata: Field<'_>, old: &Json) {
    if let Some(labels) = changed(&metadata, old, "labels") {
        labels.labels();
    }
    if let Some(annotations) = changed(&metadata, old, "annotations") {
        annotations.annotations();
    }
    if let Some(owners) = changed(&metadata, old, "ownerReferences") {
        validate_owners(owners);
    }
}

fn validate_owners(owners: Field<'_>) {
    let mut controller: Option<&Json> = None;
    for owner in owners.json().items() {
        let (owner, api_version) = (owners.with(owner), owner["apiVersion"].str());
        if api_version.is_empty()
            || api_version.ends_with('/')
            || api_version.matches('/').count() > 1
        {
            owner.at("apiVersion").invalid_value(api_version, "version must not be empty");
        }
        for field in ["kind", "name", "uid"].into_iter().filter(|it| owner[*it].str().is_empty()) {
            owner.at(field).invalid_value("", "must not be empty");
        }
        if api_version == "v1" && owner["kind"] == "Event" {
            owner.invalid("/v1, Kind=Event is disallowed from being an owner");
        }
        let name = |owner: &Json| format!("{}/{}", owner["kind"].str(), owner["name"].str());
        match controller {
            _ if !owner["controller"].is_true() => {}
            Some(first) => owners.invalid(format_args!(
                "Only one reference can have Controller set to true. Found \"true\" in references for {} and {}",
                name(first),
                name(&owner)
            )),
            None => controller = Some(owner.json()),
        }
    }
}

fn validate_finalizers(metadata: Field<'_>, old: &Json) {
    let Some(finalizers) = changed(&metadata, old, "finalizers") else { return };
    for name in finalizers.items() {
        finalizers.text_follows(name.str(), names::qualified_name);
    }
    if [ORPHAN, FOREGROUND].iter().all(|name| finalizers.items().iter().any(|it| it == name)) {
        finalizers.invalid(format_args!("finalizer {ORPHAN} and {FOREGROUND} cannot be both set"));
    }
}

/// Most built-in kinds want a domain in every finalizer but the standard ones.
fn validate_finalizer_domains(write: Write<'_>, metadata: Field<'_>, old: &Json) {
    if let Some(finalizers) = changed(&metadata, old, "finalizers")
        .filter(|_| Rules::of(write.kind).has_strict_finalizers(write))
    {
        finalizers.each().for_each(|name| name.follows(names::standard_finalizer));
    }
}

fn validate_change(metadata: Field<'_>, old: &Json) {
    if !old["deletionTimestamp"].is_null() {
        let finalizers = metadata.at("finalizers");
        let is_new = |name: &&Json| !old["finalizers"].items().contains(name);
        let added = Vec::from_iter(finalizers.items().iter().filter(is_new).map(Json::to_string));
        if !added.is_empty() {
            finalizers.forbidden(format_args!(
                "no new finalizers can be added if the object is being deleted, found new finalizers []string{{{}}}",
                added.join(", ")
            ));
        }
    }
    for field in ["uid", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        metadata.at(field).immutable(&old[field]);
    }
}
