//! The schemas of custom resources, and the pruning and defaulting that they call for.

use std::convert::Infallible;

use super::decode::Decoder;
use super::path::Path;
use super::{Field, Merging, Node, Schema, Shape};
use super::{rewrite_entries, rewrite_items, with_whole_numbers};
use crate::json::{Json, Text};

const OBJECT_META: &str = "apimachinery.pkg.apis.meta.v1.ObjectMeta";

impl Schema {
    /// Reads the `openAPIV3Schema` of one version of a definition. What is malformed in it stands
    /// for any value.
    pub fn from_openapi(root: &Json) -> Schema {
        let anything = map! {"type" => "object", "x-kubernetes-preserve-unknown-fields" => true};
        as_resource(read(if root.is_null() { &anything } else { root }, false)).into()
    }

    /// Fills in a custom object's defaults, except where it shares `old`, which has them already.
    pub fn fill_defaults(&self, object: &mut Json, old: &Json) {
        let Ok(filled) = with_defaults(self, object, old);
        *object = filled;
    }
}

/// `is_open` says that a node further up preserves unknown fields.
fn read(raw: &Json, is_open: bool) -> Node {
    let preserves_unknown = raw["x-kubernetes-preserve-unknown-fields"].is_true();
    let is_open = is_open || preserves_unknown;
    let child = |raw: &Json| Schema::from(read(raw, is_open));
    let property = |(name, raw): &(Text, Json)| Field::new(name.clone(), child(raw));
    let fields: Vec<Field> = raw["properties"].entries().iter().map(property).collect();
    let element = match (&raw["items"], &raw["additionalProperties"]) {
        (element @ Json::Map(_), _) | (_, element @ Json::Map(_)) => Some(child(element)),
        // Any name is kept, but no field below it.
        (_, Json::Bool(_)) => Some(child(&map! {"nullable" => true})),
        _ => None,
    };
    let node = Node {
        shape: shape_of(raw),
        is_open: is_open || fields.is_empty(),
        fields,
        element,
        merging: merging_of(raw),
        default: raw["default"].clone(),
        nullable: raw["nullable"].is_true(),
        preserves_unknown,
        raw: if raw.is_null() {
            map! {}
        } else {
            raw.clone()
        },
        ..Node::default()
    };
    if raw["x-kubernetes-embedded-resource"].is_true() { as_resource(node) } else { node }
}

/// Formats stay with validation: a custom object's times and bytes are stored as they were written.
fn shape_of(raw: &Json) -> Shape {
    match raw["type"].str() {
        _ if raw["x-kubernetes-int-or-string"].is_true() => Shape::IntOrString,
        "boolean" => Shape::Bool,
        "integer" => Shape::Int64,
        "number" => Shape::Number,
        "string" => Shape::String,
        "array" => Shape::List,
        "object" => Shape::Object,
        _ => Shape::Any,
    }
}

fn merging_of(raw: &Json) -> Merging {
    match (raw["x-kubernetes-list-type"].str(), raw["x-kubernetes-map-type"].str()) {
        ("map", _) => {
            let keys = raw["x-kubernetes-list-map-keys"].items();
            let mut keys: Vec<Text> = keys.iter().map(Json::text).collect();
            keys.sort();
            Merging::Keyed(keys)
        }
        ("set", _) => Merging::Set,
        (_, "atomic") => Merging::Atomic,
        _ => Merging::Usual,
    }
}

/// Every resource has these fields, whatever its schema says of them.
fn as_resource(mut node: Node) -> Node {
    node.is_open &= node.preserves_unknown || !node.fields.is_empty();
    let string = Schema::from(Node { shape: Shape::String, ..Node::default() });
    let metadata = Schema::named(OBJECT_META);
    for (name, schema) in [("apiVersion", string.clone()), ("kind", string), ("metadata", metadata)]
    {
        node.fields.retain(|field| field.name != name);
        node.fields.push(Field::new(name.into(), schema));
    }
    node.fields.sort_by(|a, b| a.name.cmp(&b.name));
    Node { is_resource: true, ..node }
}

/// The schema of what lies under `key`, if the schema speaks of it.
fn value_schema<'a>(schema: &'a Schema, key: &str) -> Option<&'a Schema> {
    let element = schema.element.as_ref().filter(|_| schema.shape != Shape::List);
    schema.declared(key).map(|field| &field.schema).or(element)
}

impl Decoder {
    /// A custom `value` without its unknown fields, and without the nulls that it may not have.
    /// Values of the wrong type are left for validation.
    pub(super) fn prune(
        &mut self,
        schema: &Schema,
        value: &Json,
        old: &Json,
        path: &Path<'_>,
    ) -> Result<Json, String> {
        self.prune_unless(schema.preserves_unknown, schema, value, old, path)
    }

    fn prune_unless(
        &mut self,
        preserves: bool,
        schema: &Schema,
        value: &Json,
        old: &Json,
        path: &Path<'_>,
    ) -> Result<Json, String> {
        match value {
            _ if value == old => Ok(old.clone()),
            Json::Map(_) => rewrite_entries(value, |key, value| {
                let (old, path) = (&old[key], Path::Key(path, key));
                match value_schema(schema, key) {
                    Some(child) if !child.is_custom() => self.standard(child, value, old, &path),
                    Some(child) if value.is_null() => {
                        let is_refused = self.keeps_nulls && child.shape != Shape::Any;
                        let stays = is_refused || child.nullable || !child.default.is_null();
                        Ok(stays.then_some(Json::Null))
                    }
                    Some(child) => self.prune(child, value, old, &path).map(Some),
                    None if preserves => Ok(Some(with_whole_numbers(value))),
                    None => {
                        self.unknown.push(path.to_string());
                        Ok(None)
                    }
                }
            }),
            Json::List(_) => rewrite_items(value, |index, item| {
                let item_schema = schema.element.as_ref().unwrap_or(schema);
                // The items of a list that preserves unknown fields do so too.
                let preserves = preserves || item_schema.preserves_unknown;
                let path = Path::Index(path, index);
                self.prune_unless(preserves, item_schema, item, &old[index], &path)
            }),
            _ => Ok(with_whole_numbers(value)),
        }
    }

    /// Decodes the `apiVersion`, `kind` or `metadata` of a resource.
    fn standard(
        &mut self,
        schema: &Schema,
        value: &Json,
        old: &Json,
        path: &Path<'_>,
    ) -> Result<Option<Json>, String> {
        if value.is_null()
            && schema.shape == Shape::String
            && !matches!(path, Path::Key(Path::Root, _))
        {
            return Err(format!("{path}: Invalid value: null: must be a string"));
        }
        let decoded = self.typed(schema, &with_whole_numbers(value), old, path);
        decoded.map(Some).map_err(|cause| match (path, schema.shape) {
            (Path::Key(Path::Root, _), _) => cause,
            (_, Shape::String) => format!("{path}: Invalid value: {value}: must be a string"),
            _ => format!("{path}: Invalid value: {value}: {cause}"),
        })
    }
}

fn with_defaults(schema: &Schema, value: &Json, old: &Json) -> Result<Json, Infallible> {
    match value {
        _ if !schema.is_custom() || value.shares(old) => Ok(value.clone()),
        Json::Null if !schema.nullable && !schema.default.is_null() => {
            with_defaults(schema, &schema.default, &Json::Null)
        }
        Json::Map(_) => {
            let mut filled =
                rewrite_entries(value, |key, value| match value_schema(schema, key) {
                    Some(child) => with_defaults(child, value, &old[key]).map(Some),
                    None => Ok(Some(value.clone())),
                })?;
            for Field { name, schema, .. } in &schema.fields {
                if !schema.default.is_null() && value.get(name).is_none() {
                    filled[name.as_str()] = with_defaults(schema, &schema.default, &Json::Null)?;
                }
            }
            Ok(filled)
        }
        Json::List(_) => rewrite_items(value, |index, item| {
            with_defaults(schema.item().unwrap_or(Schema::any()), item, &old[index])
        }),
        _ => Ok(value.clone()),
    }
}
