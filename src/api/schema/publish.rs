//! Schemas as the OpenAPI documents publish them.

use std::collections::BTreeMap;

use super::{Field, Merging, Schema, Shape, split_api_version};
use crate::json::{Json, Map, Text};

const KIND_KEY: &str = "x-kubernetes-group-version-kind";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    V2,
    V3,
}

/// The named schemas of one document. Each method adds what it needs, and returns a reference.
pub struct Definitions {
    dialect: Dialect,
    found: BTreeMap<Text, Json>,
}

/// A kind as OpenAPI's extensions name it.
pub fn kind_marker(api_version: &str, kind: &str) -> Json {
    let (group, version) = split_api_version(api_version);
    map! {"group" => group, "version" => version, "kind" => kind}
}

impl Definitions {
    pub fn new(dialect: Dialect) -> Definitions {
        Definitions { dialect, found: BTreeMap::new() }
    }

    pub fn into_json(self) -> Json {
        self.found.into_iter().collect::<Map>().into()
    }

    /// A kind, built-in or custom.
    pub fn kind(&mut self, schema: &Schema, api_version: &str, kind: &str) -> Json {
        if !schema.is_custom() {
            return self.built_in(schema);
        }
        let name = name_of(schema, api_version, kind);
        let mut definition = self.custom_root(schema);
        definition[KIND_KEY] = list![kind_marker(api_version, kind)];
        self.found.insert(name.clone(), definition);
        self.reference(&name)
    }

    /// The kind `list_kind`, whose items are described by `schema` and referred to as `item`.
    pub fn list(
        &mut self,
        schema: &Schema,
        item: &Json,
        api_version: &str,
        list_kind: &str,
    ) -> Json {
        let name = name_of(schema, api_version, list_kind);
        let definition = map! {
            "type" => "object",
            "required" => list!["items"],
            "properties" => map! {
                "apiVersion" => map! {"type" => "string"},
                "kind" => map! {"type" => "string"},
                "metadata" => self.built_in(&Schema::named("apimachinery.pkg.apis.meta.v1.ListMeta")),
                "items" => map! {"type" => "array", "items" => item},
            },
            KIND_KEY => list![kind_marker(api_version, list_kind)],
        };
        self.found.insert(name.clone(), definition);
        self.reference(&name)
    }

    /// A built-in type, wherever it is used.
    pub fn built_in(&mut self, schema: &Schema) -> Json {
        if !schema.name.is_empty() {
            let name = Text::from(format!("io.k8s.{}", schema.name));
            if !self.found.contains_key(&name) {
                // The place is taken first, as some types contain themselves.
                self.found.insert(name.clone(), Json::Null);
                let definition = self.structure(&Schema::named(schema.name));
                self.found.insert(name.clone(), definition);
            }
            return self.reference(&name);
        }
        let typed = |name: &str, format: Option<&str>| map! {"type" => name, "format" => format};
        match (schema.shape, &schema.element) {
            (Shape::List, Some(item)) => map! {"type" => "array", "items" => self.built_in(item)},
            (_, Some(value)) => {
                map! {"type" => "object", "additionalProperties" => self.built_in(value)}
            }
            (Shape::Bool, _) => typed("boolean", None),
            (Shape::Int32, _) => typed("integer", Some("int32")),
            (Shape::Int64, _) => typed("integer", Some("int64")),
            (Shape::Number, _) => typed("number", Some("double")),
            (Shape::Bytes, _) => typed("string", Some("byte")),
            _ => typed("string", None),
        }
    }

    fn reference(&self, name: &str) -> Json {
        let folder = if self.dialect == Dialect::V2 { "definitions" } else { "components/schemas" };
        map! {"$ref" => format!("#/{folder}/{name}")}
    }

    fn structure(&mut self, schema: &Schema) -> Json {
        match (schema.shape, self.dialect) {
            (Shape::Quantity, Dialect::V2) => map! {"type" => "string"},
            (Shape::Quantity, Dialect::V3) => map! {"oneOf" => either("string", "number")},
            (Shape::IntOrString, Dialect::V2) => {
                map! {"type" => "string", "format" => "int-or-string"}
            }
            (Shape::IntOrString, Dialect::V3) => {
                map! {"oneOf" => either("integer", "string"), "format" => "int-or-string"}
            }
            (Shape::Time | Shape::MicroTime, _) => {
                map! {"type" => "string", "format" => "date-time"}
            }
            (Shape::Any, _) if schema.struct_name().starts_with("JSON") => map! {},
            _ => {
                let required = schema.fields.iter().filter(|field| field.go.line.has("required"));
                let property = |field: &Field| (field.name.clone(), self.property(field));
                let properties: Map = schema.fields.iter().map(property).collect();
                let is_atomic = schema.shape == Shape::Object && schema.merging == Merging::Atomic;
                map! {
                    "type" => "object",
                    "required" => unless_empty(required.map(|field| field.name.as_str())),
                    "properties" => (!properties.is_empty()).then_some(properties),
                    "x-kubernetes-map-type" => is_atomic.then_some("atomic"),
                    KIND_KEY => schema.api_version().map(|it| list![kind_marker(it, schema.struct_name())]),
                }
            }
        }
    }

    fn property(&mut self, field: &Field) -> Json {
        let (line, schema) = (field.go.line, &field.schema);
        let list_type = match schema.merging {
            Merging::Keyed(_) => "map",
            Merging::Set => "set",
            _ => "atomic",
        };
        let mut notes = map! {
            "default" => (self.dialect == Dialect::V3).then_some(&schema.default),
            "enum" => unless_empty(line.list("enum")),
            "x-kubernetes-list-map-keys" => unless_empty(line.list("keys")),
            "x-kubernetes-list-type" => (schema.shape == Shape::List).then_some(list_type),
            "x-kubernetes-map-type" => ["atomic", "granular"].into_iter().find(|word| line.has(word)),
            "x-kubernetes-patch-merge-key" => line.value("merge-key"),
            "x-kubernetes-patch-strategy" => line.value("patch"),
        };
        let value = self.built_in(schema);
        // In version 3 a reference must stand alone.
        if self.dialect == Dialect::V3 && value.get("$ref").is_some() {
            notes["allOf"] = list![value];
        } else {
            value.entries().iter().for_each(|(key, value)| notes.set(key, value));
        }
        notes
    }

    fn custom_root(&mut self, schema: &Schema) -> Json {
        // Given any properties, kubectl would refuse the fields that they do not name.
        if self.dialect == Dialect::V2 && schema.preserves_unknown {
            return map! {"type" => "object"};
        }
        self.custom(schema)
    }

    fn custom(&mut self, schema: &Schema) -> Json {
        if !schema.is_custom() {
            return self.built_in(schema);
        }
        let mut node = schema.raw.clone();
        if !schema.fields.is_empty() {
            let property = |field: &Field| (field.name.clone(), self.custom(&field.schema));
            node["properties"] = schema.fields.iter().map(property).collect::<Map>().into();
        }
        for key in ["items", "additionalProperties"] {
            if let (Json::Map(_), Some(element)) = (&node[key], &schema.element) {
                node[key] = self.custom(element);
            }
        }
        if schema.shape == Shape::IntOrString && node.get("anyOf").is_none() {
            node["anyOf"] = either("integer", "string");
        }
        if self.dialect == Dialect::V2 {
            loosen_for_v2(schema, &mut node);
        }
        node
    }
}

/// Leaves out what version 2 cannot say, so that clients refuse nothing that the server takes.
fn loosen_for_v2(schema: &Schema, node: &mut Json) {
    let mut unsayable = vec!["allOf", "anyOf", "oneOf", "not", "nullable", "default"];
    if schema.nullable || schema.preserves_unknown {
        unsayable.extend(["type", "items", "properties"]);
    }
    unsayable.into_iter().for_each(|key| node.set(key, Json::Null));
    let may_be_null = |name: &str| schema.field(name).is_some_and(|field| field.nullable);
    let required = schema.raw["required"].items().iter().map(Json::str);
    node.set("required", unless_empty(required.filter(|name| !may_be_null(name))));
}

/// `io.k8s.api.apps.v1.Deployment`, or `com.example.v1.Widget` for a custom kind.
fn name_of(schema: &Schema, api_version: &str, kind: &str) -> Text {
    let (group, version) = split_api_version(api_version);
    match schema.name.rsplit_once('.') {
        Some((package, _)) => format!("io.k8s.{package}.{kind}").into(),
        None => group.rsplit('.').chain([version, kind]).collect::<Vec<_>>().join(".").into(),
    }
}

fn either(a: &str, b: &str) -> Json {
    list![map! {"type" => a}, map! {"type" => b}]
}

fn unless_empty<'a>(words: impl Iterator<Item = &'a str>) -> Option<Json> {
    Some(words.map(Json::from).collect::<Json>()).filter(|list| !list.items().is_empty())
}
