//! Reads `types.txt`, one type at a time as each is first used.
//!
//! A block is a struct: a head (`name shape flags`), and a line for each field
//! (`name protobuf-number type presence flags`). Blocks and fields are sorted by name.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use super::go::{Presence, Tags};
use super::{Field, Link, Merging, Node, Schema, Shape};
use crate::json::{Json, Text};

/// Words in fixed places, followed by flags and `key=value` pairs.
#[derive(Clone, Copy, Default)]
pub(super) struct Line(&'static str);

impl Line {
    pub(super) fn words<const N: usize>(self) -> [&'static str; N] {
        let mut words = self.0.split(' ');
        std::array::from_fn(|_| words.next().unwrap_or_default())
    }

    pub(super) fn has(self, flag: &str) -> bool {
        self.0.split(' ').skip(1).any(|word| word == flag)
    }

    pub(super) fn value(self, key: &str) -> Option<&'static str> {
        self.0.split(' ').find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    pub(super) fn list(self, key: &str) -> impl Iterator<Item = &'static str> + use<> {
        self.value(key).into_iter().flat_map(|value| value.split(','))
    }
}

/// The head and the indented lines of each block after the banner.
pub(super) fn blocks(table: &'static str) -> impl Iterator<Item = (Line, &'static str)> {
    table.split("\n\n").skip(1).map(|block| {
        let (head, body) = block.split_once('\n').unwrap_or((block, ""));
        (Line(head), body)
    })
}

pub(super) fn lines(body: &'static str) -> impl Iterator<Item = Line> {
    body.lines().map(|line| Line(line.trim_start()))
}

/// A struct of the table.
pub(super) struct Definition {
    name: &'static str,
    head: Line,
    body: &'static str,
    node: OnceLock<Box<Node>>,
}

static DEFINITIONS: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    let define = |(head, body): (Line, _)| {
        let [name] = head.words();
        Definition { name, head, body, node: OnceLock::new() }
    };
    blocks(include_str!("types.txt")).map(define).collect()
});

impl Definition {
    #[inline]
    pub(super) fn node(&self) -> &Node {
        self.node.get_or_init(|| Box::new(self.read()))
    }

    fn read(&self) -> Node {
        let [name, shape] = self.head.words();
        let fields: Vec<Field> = lines(self.body).map(read_field).collect();
        let merging = if self.head.has("atomic") { Merging::Atomic } else { Merging::Usual };
        let node = Node { name, merging, is_open: fields.is_empty(), ..Node::default() };
        match shape {
            "object" => Node { shape: Shape::Object, fields, ..node },
            "any" | "either" => {
                Node { alternatives: fields, preserves_unknown: true, is_open: true, ..node }
            }
            "quantity" => Node { shape: Shape::Quantity, ..node },
            "time" => Node { shape: Shape::Time, ..node },
            "micro-time" => Node { shape: Shape::MicroTime, ..node },
            "int-or-string" => Node { shape: Shape::IntOrString, ..node },
            _ => unreachable!("{name} has the shape {shape}"),
        }
    }
}

fn read_field(line: Line) -> Field {
    let [name, number, type_name, presence] = line.words();
    let presence = match presence {
        "optional" => Presence::Optional,
        "nullable" => Presence::Nullable,
        "nonzero" => Presence::NonZero,
        _ => Presence::Always,
    };
    let numbers = number.split('.').filter_map(|number| number.parse().ok()).collect();
    let schema = refine(read_type(type_name), line);
    Field { go: Tags { presence, numbers, line }, ..Field::new(Text::new_static(name), schema) }
}

fn read_type(name: &str) -> Schema {
    let container = |shape, element| {
        Node { shape, element: Some(read_type(element)), ..Node::default() }.into()
    };
    if let Some(element) = name.strip_prefix("[]") {
        return container(Shape::List, element);
    }
    if let Some(element) = name.strip_prefix("map[]") {
        return container(Shape::Object, element);
    }
    let shape = match name {
        "bool" => Shape::Bool,
        "int32" => Shape::Int32,
        "int64" => Shape::Int64,
        "float64" => Shape::Number,
        "string" => Shape::String,
        "bytes" => Shape::Bytes,
        _ => return Schema::named(name),
    };
    Node { shape, ..Node::default() }.into()
}

/// Adds what a field says about its value, over and above the value's type.
fn refine(schema: Schema, line: Line) -> Schema {
    let mut keys: Vec<Text> = line.list("keys").map(Text::new_static).collect();
    keys.sort();
    let merging = [
        (!keys.is_empty(), Merging::Keyed(keys)),
        (line.has("set"), Merging::Set),
        (line.has("atomic"), Merging::Atomic),
        (line.has("granular"), Merging::Usual),
    ];
    let merging = merging.into_iter().find_map(|(said, merging)| said.then_some(merging));
    let default = line.value("default").and_then(|text| Json::parse(text.as_bytes()).ok());
    if merging.is_none() && default.is_none() {
        return schema;
    }
    Node {
        merging: merging.unwrap_or_else(|| schema.merging.clone()),
        default: default.unwrap_or_default(),
        ..Node::clone(&schema)
    }
    .into()
}

impl Schema {
    /// The schema of a built-in type, stored or not: a `Scale`, an `Eviction`, `DeleteOptions`.
    pub fn built_in(api_version: &str, kind: &str) -> Option<Schema> {
        type Versions = Vec<(&'static str, &'static Definition)>;
        static KINDS: LazyLock<FxHashMap<&'static str, Versions>> = LazyLock::new(|| {
            let mut kinds = FxHashMap::<_, Versions>::default();
            for definition in DEFINITIONS.iter() {
                if let Some(version) = definition.head.value("version") {
                    let kind = definition.name.rsplit('.').next().unwrap_or_default();
                    kinds.entry(kind).or_default().push((version, definition));
                }
            }
            kinds
        });
        // Every group takes `DeleteOptions` for its own.
        let fits = |version: &str| version == api_version || kind == "DeleteOptions";
        let (_, definition) = KINDS.get(kind)?.iter().find(|(version, _)| fits(version))?;
        Some(Schema(Link::Named(definition)))
    }

    /// The `apiVersion` of a built-in struct that is a kind.
    pub(super) fn api_version(&self) -> Option<&'static str> {
        let Link::Named(definition) = self.0 else { return None };
        definition.head.value("version")
    }

    /// The struct with a name such as `api.core.v1.Pod`, which must be in the table.
    pub(super) fn named(name: &str) -> Schema {
        let at = DEFINITIONS.binary_search_by_key(&name, |definition| definition.name);
        Schema(Link::Named(&DEFINITIONS[at.expect("the table defines what it names")]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::KindId;
    use crate::api::schema::built_ins;

    #[test]
    fn every_type_can_be_read_and_has_its_fields_in_order() {
        for definition in DEFINITIONS.iter() {
            let fields = &definition.node().fields;
            assert!(fields.is_sorted_by(|a, b| a.name < b.name), "{}", definition.name);
        }
    }

    #[test]
    fn a_kind_stands_at_the_index_of_its_id() {
        let kind = |id: KindId| built_ins()[usize::from(id.0)].kind;
        assert_eq!(kind(KindId::NAMESPACE), "Namespace");
        assert_eq!(kind(KindId::DEPLOYMENT), "Deployment");
        assert_eq!(
            kind(KindId::VALIDATING_WEBHOOK_CONFIGURATION),
            "ValidatingWebhookConfiguration"
        );
        assert!(built_ins().iter().all(|version| kind(version.id) == version.kind));
    }
}
