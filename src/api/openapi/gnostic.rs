//! An OpenAPI 2 document in gnostic's protobuf, the only form in which client-go reads one.
//! The numbers are those of the messages in gnostic's `OpenAPIv2.proto`.

use prost::encoding::{WireType, encode_key, encode_varint};

use crate::json::Json;

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn bytes(mut self, number: u32, bytes: &[u8]) -> Message {
        encode_key(number, WireType::LengthDelimited, &mut self.0);
        encode_varint(bytes.len() as u64, &mut self.0);
        self.0.extend(bytes);
        self
    }

    fn messages(self, number: u32, messages: impl IntoIterator<Item = Message>) -> Message {
        messages.into_iter().fold(self, |outer, inner| outer.bytes(number, &inner.0))
    }

    /// Adds a string, each string of a list, or a boolean.
    fn scalar(mut self, number: u32, value: &Json) -> Message {
        match value {
            Json::Str(text) => self.bytes(number, text.as_bytes()),
            Json::List(items) => {
                items.iter().fold(self, |message, item| message.scalar(number, item))
            }
            Json::Bool(flag) => {
                prost::encoding::bool::encode(number, flag, &mut self.0);
                self
            }
            _ => self,
        }
    }

    /// Adds the `x-` entries of `node`.
    fn extensions(self, number: u32, node: &Json) -> Message {
        let extensions = node.entries().iter().filter(|(key, _)| key.starts_with("x-"));
        self.messages(number, extensions.map(|(key, value)| named(key, any(value))))
    }

    /// This message as the only field of another.
    fn inside(self, number: u32) -> Message {
        Message::default().messages(number, [self])
    }
}

/// A message of scalars from `node`.
fn scalars(node: &Json, fields: &[(u32, &str)]) -> Message {
    fields
        .iter()
        .fold(Message::default(), |message, (number, key)| message.scalar(*number, &node[*key]))
}

fn named(name: &str, value: Message) -> Message {
    Message::default().bytes(1, name.as_bytes()).messages(2, [value])
}

/// A message that lists the entries of `map` under `number`.
fn entries(number: u32, map: &Json, encode: fn(&Json) -> Message) -> Message {
    let entries = map.entries().iter().map(|(name, value)| named(name, encode(value)));
    Message::default().messages(number, entries)
}

/// Any value, as YAML, of which JSON is a part.
fn any(value: &Json) -> Message {
    Message::default().bytes(2, &value.to_vec())
}

pub fn encode(document: &Json) -> Vec<u8> {
    scalars(document, &[(1, "swagger")])
        .messages(2, [scalars(&document["info"], &[(1, "title"), (2, "version")])])
        .messages(8, [entries(2, &document["paths"], path)])
        .messages(9, [entries(1, &document["definitions"], schema)])
        .0
}

fn path(node: &Json) -> Message {
    let methods = [(2, "get"), (3, "put"), (4, "post"), (5, "delete"), (8, "patch")];
    methods
        .into_iter()
        .fold(Message::default(), |message, (number, method)| {
            message.messages(number, node.get(method).map(operation))
        })
        .messages(9, node["parameters"].items().iter().map(parameter))
}

fn operation(node: &Json) -> Message {
    scalars(node, &[(7, "consumes")])
        .messages(8, node["parameters"].items().iter().map(parameter))
        .messages(9, [entries(1, &node["responses"], response)])
        .extensions(13, node)
}

fn parameter(node: &Json) -> Message {
    let parameter = match node["in"].str() {
        "body" => scalars(node, &[(2, "name"), (3, "in"), (4, "required")])
            .messages(5, [schema(&node["schema"])])
            .inside(1),
        "query" => scalars(node, &[(2, "in"), (4, "name"), (6, "type")]).inside(3).inside(2),
        _ => scalars(node, &[(1, "required"), (2, "in"), (4, "name"), (5, "type")])
            .inside(4)
            .inside(2),
    };
    parameter.inside(1)
}

fn response(node: &Json) -> Message {
    let body = node.get("schema").map(|node| schema(node).inside(1));
    scalars(node, &[(1, "description")]).messages(2, body).inside(1)
}

/// Limits on numbers and lengths are left out: no client checks them.
fn schema(node: &Json) -> Message {
    let additional = node.get("additionalProperties").map(|value| match value {
        Json::Map(_) => schema(value).inside(1),
        _ => Message::default().scalar(2, value),
    });
    scalars(
        node,
        &[
            (1, "$ref"),
            (2, "format"),
            (3, "title"),
            (4, "description"),
            (13, "pattern"),
            (19, "required"),
        ],
    )
    .messages(20, node["enum"].items().iter().map(any))
    .messages(21, additional)
    .messages(22, node.get("type").map(|name| Message::default().scalar(1, name)))
    .messages(23, node.get("items").map(|item| schema(item).inside(1)))
    .messages(25, node.get("properties").map(|properties| entries(1, properties, schema)))
    .extensions(31, node)
}
