//! The end of a run, less what is arbitrary in any run: uids, times, generated names, nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::api::{KindId, Object};
use crate::engine::View;
use crate::json::{Json, Text};

/// Fields that tell how a run went, not where it ended.
const INCIDENTAL: &[&str] = &[
    "uid",
    "resourceVersion",
    "generation",
    "observedGeneration",
    "managedFields",
    "generateName",
    "nodeName",
    "clusterIP",
    "clusterIPs",
    "nodePort",
    "healthCheckNodePort",
    "volumeName",
    "collisionCount",
    "message",
    "volume.kubernetes.io/selected-node",
];

const WORD_ENDS: [char; 6] = ['"', '\'', '=', ' ', ',', '\n'];

/// The path under which an object itself is counted.
pub const PRESENCE: &str = "";

/// An object's kind and name, with the generated parts of the name starred.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Family {
    pub kind: Text,
    pub name: Text,
}

impl Family {
    pub fn includes(&self, other: &Family) -> bool {
        self.kind == other.kind && (self.name == "*" || self.name == other.name)
    }

    pub fn of(object: &Object, view: &View<'_>) -> Family {
        let mut name = String::new();
        view.names.write_family(object.name(), &mut name);
        if !matches!(object.namespace().as_str(), "" | "default") {
            name.push_str(" -n ");
            view.names.write_family(object.namespace(), &mut name);
        }
        Family { kind: view.server.kind(object.key().kind).singular.clone(), name: name.into() }
    }
}

impl std::fmt::Display for Family {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.kind, self.name)
    }
}

/// For each field of each family, its values over the members, sorted.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outline(#[serde(with = "as_pairs")] pub BTreeMap<Field, Vec<Text>>);

pub type Field = (Family, Text);

impl Outline {
    pub fn of(view: &View<'_>) -> Outline {
        let mut outline = Outline::default();
        for object in compared(view) {
            let family = Family::of(object, view);
            leaves(object, view, &mut |path, value| {
                outline.0.entry((family.clone(), path.into())).or_default().push(value.into())
            });
        }
        outline.0.values_mut().for_each(|values| values.sort());
        outline
    }

    /// The fields whose values differ, an object's presence before its content.
    pub fn differences<'a>(&'a self, other: &'a Outline) -> Vec<&'a Field> {
        let fields: BTreeSet<&Field> = self
            .0
            .keys()
            .chain(other.0.keys())
            .filter(|field| self.0.get(field) != other.0.get(field))
            .collect();
        let mut fields = Vec::from_iter(fields);
        fields.sort_by_key(|(_, path)| path != PRESENCE);
        fields
    }

    pub fn values(&self, field: &Field) -> &[Text] {
        self.0.get(field).map_or(&[], Vec::as_slice)
    }

    /// What it has for a field, fit to be shown.
    pub fn show(&self, field: &Field) -> String {
        match (self.values(field), field.1 == PRESENCE) {
            (values, true) => values.len().to_string(),
            ([], _) => "unset".into(),
            _ if field.0.kind == "secret" => "(hidden)".into(),
            (values, _) => values.join(", "),
        }
    }
}

/// Whether two runs can be expected to agree on objects of this kind.
pub fn is_compared(kind: KindId) -> bool {
    !matches!(
        kind,
        KindId::EVENT
            | KindId::LEASE
            | KindId::NODE
            | KindId::ENDPOINTS
            | KindId::ENDPOINT_SLICE
            | KindId::PERSISTENT_VOLUME
            | KindId::CUSTOM_RESOURCE_DEFINITION
    )
}

/// The objects that a run has made or changed.
pub fn compared<'a>(view: &View<'a>) -> impl Iterator<Item = &'a Object> + use<'a> {
    let first = view.setup.server.revision();
    view.server
        .objects()
        .filter(move |object| object.revision() > first && is_compared(object.key().kind))
}

/// Calls `leaf` with the path and value of each field that is compared.
pub fn leaves(object: &Object, view: &View<'_>, leaf: &mut dyn FnMut(&str, &str)) {
    let rules = view
        .setup
        .scenario
        .settling
        .ignore
        .iter()
        .filter(|(target, _)| target.matches(view.server, object));
    let mut walk = Walk {
        view,
        leaf,
        ignored: rules.map(|(_, path)| path.as_str()).collect(),
        path: String::new(),
        value: String::new(),
    };
    if walk.ignored.contains(&"") {
        return;
    }
    (walk.leaf)(PRESENCE, "");
    for (field, value) in
        object.entries().iter().filter(|(field, _)| field != "apiVersion" && field != "kind")
    {
        if field == "status" && object.key().kind == KindId::POD {
            walk.descend(format_args!("status.phase"), &value["phase"]);
            walk.descend(
                format_args!("status.conditions[type=Ready].status"),
                &value["conditions"].find("type", "Ready")["status"],
            );
        } else {
            walk.descend(format_args!("{field}"), value);
        }
    }
}

struct Walk<'a, 'v> {
    view: &'a View<'v>,
    leaf: &'a mut dyn FnMut(&str, &str),
    ignored: Vec<&'a str>,
    path: String,
    value: String,
}

impl Walk<'_, '_> {
    fn descend(&mut self, part: std::fmt::Arguments<'_>, json: &Json) {
        let depth = self.path.len();
        let _ = self.path.write_fmt(part);
        if !self.ignored.contains(&self.path.as_str()) {
            self.visit(json);
        }
        self.path.truncate(depth);
    }

    fn visit(&mut self, json: &Json) {
        self.value.clear();
        match json {
            Json::Map(map) => {
                for (field, value) in
                    map.entries().iter().filter(|(field, _)| !INCIDENTAL.contains(&field.as_str()))
                {
                    let field = self.view.names.family_of(field);
                    if field.contains('.') {
                        self.descend(format_args!("['{field}']"), value)
                    } else {
                        self.descend(format_args!(".{field}"), value)
                    }
                }
            }
            // The order of a list often follows the order of events, so it is not compared.
            Json::List(items) => {
                for item in items.iter() {
                    match ["name", "type"]
                        .into_iter()
                        .find_map(|key| Some((key, item[key].as_str()?)))
                    {
                        Some((key, name)) => self.descend(
                            format_args!("[{key}={}]", self.view.names.family_of(name)),
                            item,
                        ),
                        None => self.descend(format_args!("[]"), item),
                    }
                }
            }
            Json::Null => {}
            Json::Str(text) if is_time_or_uid(text) => {}
            Json::Str(text) => {
                // Annotations and configuration files hold times and uids among other text.
                let words = text.split_inclusive(WORD_ENDS);
                for word in words.filter(|word| !is_time_or_uid(word.trim_end_matches(WORD_ENDS))) {
                    self.view.names.write_family(word, &mut self.value);
                }
                (self.leaf)(&self.path, &self.value);
            }
            Json::Bool(_) | Json::Int(_) | Json::Float(_) => {
                (self.leaf)(&self.path, &json.to_string())
            }
        }
    }
}

fn is_time_or_uid(text: &str) -> bool {
    let has = |shape: &[(usize, u8)]| {
        shape.iter().all(|(at, letter)| text.as_bytes().get(*at) == Some(letter))
    };
    has(&[(4, b'-'), (7, b'-'), (13, b':'), (16, b':')])
        || (text.len() == 36 && has(&[(8, b'-'), (13, b'-'), (18, b'-'), (23, b'-')]))
}

/// JSON has only strings for keys.
pub mod as_pairs {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<K: Serialize, V: Serialize, S: Serializer>(
        map: &BTreeMap<K, V>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub fn deserialize<'de, K, V, D>(deserializer: D) -> Result<BTreeMap<K, V>, D::Error>
    where
        K: Deserialize<'de> + Ord,
        V: Deserialize<'de>,
        D: Deserializer<'de>,
    {
        Vec::deserialize(deserializer).map(BTreeMap::from_iter)
    }
}
