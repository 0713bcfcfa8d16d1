//! The paths of one kind. Clients look there for its name, its patch types and its options.

use std::collections::BTreeMap;

use super::{JSON, root_of};
use crate::api::schema::{Definitions, Dialect, Schema, kind_marker};
use crate::api::{Kind, Version};
use crate::json::{Json, Text};

/// The last is only for built-in kinds.
const PATCHES: &[&str] = &[
    "application/apply-patch+yaml",
    "application/json-patch+json",
    "application/merge-patch+json",
    "application/strategic-merge-patch+json",
];

/// What a path takes and gives.
struct Subject {
    marker: Json,
    reference: Json,
}

pub fn of(
    kind: &Kind,
    version: &Version,
    dialect: Dialect,
    definitions: &mut Definitions,
) -> BTreeMap<Text, Json> {
    let patches = if kind.is_custom() { &PATCHES[..PATCHES.len() - 1] } else { PATCHES };
    let mut paths = Paths { dialect, patches, found: BTreeMap::new() };
    let mut subject = |schema: &Schema, api_version: &str, kind: &str| Subject {
        marker: kind_marker(api_version, kind),
        reference: definitions.kind(schema, api_version, kind),
    };
    let object = subject(&version.schema, &version.api_version, &kind.name);
    let scale = Schema::built_in("autoscaling/v1", "Scale").filter(|_| version.has("scale"));
    let scale = scale.map(|schema| subject(&schema, "autoscaling/v1", "Scale"));

    let scope = if kind.namespaced { "/namespaces/{namespace}" } else { "" };
    let collection = format!("/{}{scope}/{}", root_of(version), kind.plural);
    let named = format!("{collection}/{{name}}");
    for &verb in version.verbs {
        match verb {
            "create" => paths.add(&collection, "post", "post", &object),
            "get" => paths.add(&named, "get", "get", &object),
            "update" => paths.add(&named, "put", "put", &object),
            "patch" => paths.add(&named, "patch", "patch", &object),
            "delete" => paths.add(&named, "delete", "delete", &object),
            "deletecollection" => paths.add(&collection, "delete", "deletecollection", &object),
            "list" => {
                let reference = definitions.list(
                    &version.schema,
                    &object.reference,
                    &version.api_version,
                    &kind.list_name,
                );
                let list = Subject { marker: object.marker.clone(), reference };
                paths.add(&collection, "get", "list", &list);
                paths.add(&format!("/{}/{}", root_of(version), kind.plural), "get", "list", &list);
            }
            _ => {}
        }
    }
    for (name, subject) in
        [("status", version.has("status").then_some(&object)), ("scale", scale.as_ref())]
    {
        let Some(subject) = subject else { continue };
        for method in ["get", "put", "patch"] {
            paths.add(&format!("{named}/{name}"), method, method, subject);
        }
    }
    paths.found
}

struct Paths {
    dialect: Dialect,
    patches: &'static [&'static str],
    found: BTreeMap<Text, Json>,
}

impl Paths {
    fn add(&mut self, path: &str, method: &str, action: &str, subject: &Subject) {
        let options: &[&str] = match action {
            "list" => &["continue", "fieldSelector", "labelSelector", "resourceVersion"],
            "post" | "put" | "patch" => &["dryRun", "fieldManager", "fieldValidation"],
            "delete" | "deletecollection" => &["dryRun", "propagationPolicy"],
            _ => &[],
        };
        let mut operation = map! {
            "parameters" => options.iter().map(|name| self.parameter(name, "query")).collect::<Json>(),
            "responses" => map! {"200" => self.response((method != "delete").then_some(&subject.reference))},
            "x-kubernetes-action" => action,
            "x-kubernetes-group-version-kind" => &subject.marker,
        };
        match action {
            "post" | "put" => self.add_body(&mut operation, &[JSON], &subject.reference),
            "patch" => self.add_body(&mut operation, self.patches, &map! {"type" => "object"}),
            _ => {}
        }
        let variables =
            path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let parameters: Json = variables.map(|name| self.parameter(name, "path")).collect();
        self.found.entry(path.into()).or_insert(map! {"parameters" => parameters})[method] =
            operation;
    }

    fn parameter(&self, name: &str, place: &str) -> Json {
        let mut parameter =
            map! {"name" => name, "in" => place, "required" => (place == "path").then_some(true)};
        match self.dialect {
            Dialect::V2 => parameter["type"] = "string".into(),
            Dialect::V3 => parameter["schema"] = map! {"type" => "string"},
        }
        parameter
    }

    fn response(&self, schema: Option<&Json>) -> Json {
        match self.dialect {
            Dialect::V2 => map! {"description" => "OK", "schema" => schema},
            Dialect::V3 => {
                map! {"description" => "OK", "content" => schema.map(|schema| content(&[JSON], schema))}
            }
        }
    }

    fn add_body(&self, operation: &mut Json, types: &[&str], schema: &Json) {
        match self.dialect {
            Dialect::V2 => {
                operation["consumes"] = types.iter().copied().map(Json::from).collect();
                let body =
                    map! {"name" => "body", "in" => "body", "required" => true, "schema" => schema};
                operation["parameters"].list_mut().push(body);
            }
            Dialect::V3 => {
                operation["requestBody"] =
                    map! {"required" => true, "content" => content(types, schema)};
            }
        }
    }
}

fn content(types: &[&str], schema: &Json) -> Json {
    Json::Map(types.iter().map(|&name| (name, map! {"schema" => schema})).collect())
}
