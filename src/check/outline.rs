//! The end of a run, less what is arbitrary in any run: uids, times, generated names, nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::api::{KindId, Object};
use crate::engine::View;
use crate::json::{Json, Text};

/// Fields that tell how a run went, not where it ended.
const INCIDENTAL: &[&str] = &[
    "uid",
    "managedFields",
    "generateName",
    "deletionGracePeriodSeconds",
    "nodeName",
    "nodePort",
    "healthCheckNodePort",
    "volumeName",
    "collisionCount",
    "deployment.kubernetes.io/revision",
    "volume.kubernetes.io/selected-node",
];
/// The same, for the ends of names, less a first letter that may be a capital.
const INCIDENTAL_ENDINGS: &[&str] = &["eneration", "esourceVersion", "esource-version"];
/// A field of a status tells of the way there if its name has one of these in it.
const NARRATIVE: &[&str] = &["essage", "eason", "istory", "lastErr", "lastFail", "revious"];
/// The same, for numbers.
const SETBACKS: &[&str] =
    &["etries", "etryCount", "ttempt", "ailure", "rror", "estart", "econcil", "ackoff"];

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
        Outline::of_objects(compared(view), view)
    }

    pub fn of_objects<'a>(objects: impl Iterator<Item = &'a Object>, view: &View<'_>) -> Outline {
        let mut outline = Outline::default();
        for object in objects {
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

    /// For a field that it lacks, the innermost map or list on the way there that it has.
    pub fn would_hold(&self, field @ (family, path): &Field) -> Option<Field> {
        let has = |parent: &str| {
            let next = self.0.range((family.clone(), Text::from(parent))..).next();
            next.is_some_and(|((other, path), _)| other == family && path.starts_with(parent))
        };
        let mut parents = path.rmatch_indices(['.', '[']).map(|(at, _)| &path[..at]);
        let parent = parents.find(|parent| has(parent)).filter(|_| !self.0.contains_key(field))?;
        Some((family.clone(), parent.into()))
    }

    pub fn values(&self, field: &Field) -> &[Text] {
        self.0.get(field).map_or(&[], Vec::as_slice)
    }

    /// What it has for a field, fit to be shown.
    pub fn show(&self, field: &Field) -> String {
        match (self.values(field), field.1 == PRESENCE) {
            (values, true) => values.len().to_string(),
            ([], _) if field.1.ends_with("].status") => "not True".into(),
            ([], _) => "unset".into(),
            _ if field.0.kind == "secret" => "(hidden)".into(),
            (values, _) => values.join(", "),
        }
    }
}

/// Whether two runs can be expected to agree on it. Records of the past, and what the clock or
/// the choice of nodes decides, they cannot.
pub fn is_compared(object: &Object) -> bool {
    let is_of = |kind: &str| object.controller().is_some_and(|owner| owner["kind"] == kind);
    match object.key().kind {
        kind if is_furniture(kind) => false,
        KindId::CONTROLLER_REVISION => false,
        KindId::REPLICA_SET => !is_of("Deployment"),
        KindId::JOB => !is_of("CronJob"),
        KindId::POD => !is_of("Job"),
        _ => true,
    }
}

/// Whether objects of this kind serve the cluster, and so tell nothing of what a controller achieved.
pub fn is_furniture(kind: KindId) -> bool {
    matches!(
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
    view.server.objects().filter(move |object| object.revision() > first && is_compared(object))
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
    if object.is_terminating() {
        (walk.leaf)("metadata.deletionTimestamp", "set");
    }
    for (field, value) in object.entries() {
        match (field.as_str(), object.key().kind) {
            ("apiVersion" | "kind", _) | ("status", KindId::CRON_JOB) => {}
            ("status", KindId::POD) => {
                walk.descend(format_args!("status.phase"), &value["phase"]);
                walk.descend(
                    format_args!("status.conditions[type=Ready]"),
                    value["conditions"].find("type", "Ready"),
                );
            }
            _ => walk.descend(format_args!("{field}"), value),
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
        let in_status = self.path.starts_with("status");
        match json {
            // A condition that is false says no more than one that was never set.
            Json::Map(_) if in_status && is_condition(json) => {
                if json["status"] == "True" {
                    self.descend(format_args!(".status"), &json["status"]);
                }
            }
            Json::Map(map) => {
                let entries = map.entries().iter();
                for (field, value) in entries.filter(|entry| !is_incidental(entry, in_status)) {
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
            Json::Str(text) if is_time_or_uid(text) || text.parse::<IpAddr>().is_ok() => {}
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

fn is_condition(json: &Json) -> bool {
    matches!(json["status"].str(), "True" | "False" | "Unknown") && !json["type"].is_null()
}

fn is_incidental((field, value): &(Text, Json), in_status: bool) -> bool {
    let has_any = |parts: &[&str]| parts.iter().any(|part| field.contains(part));
    INCIDENTAL.contains(&field.as_str())
        || INCIDENTAL_ENDINGS.iter().any(|ending| field.ends_with(ending))
        || (in_status && (has_any(NARRATIVE) || (value.as_i64().is_some() && has_any(SETBACKS))))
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
