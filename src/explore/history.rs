//! What a traced run can keep of the stored objects: every version, or one state in full.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::secrets::{Censor, HIDDEN};
use super::trace::health;
use crate::api::{Dump, Key, KindId, Object};
use crate::driver::Millis;
use crate::engine::{Entry, View};
use crate::json::{Json, Map, Text};

/// What a trace keeps beside its lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Keep {
    /// Not even the lines, unless the run fails. They cost a good part of a large run.
    Failures,
    #[default]
    Nothing,
    /// Every version of every object, fit to be shown.
    History,
    /// The store just after this step, exactly.
    StateAt(u32),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Kept {
    pub history: Vec<Biography>,
    pub state: Option<Still>,
}

/// All versions of the objects that had one name.
#[derive(Serialize, Deserialize)]
pub struct Biography {
    name: Text,
    versions: Vec<Version>,
}

#[derive(Serialize, Deserialize)]
struct Version {
    step: u32,
    /// From the version before: see [`delta`].
    delta: Json,
    health: String,
}

/// A run, stopped.
#[derive(Serialize, Deserialize)]
pub struct Still {
    pub at: Millis,
    pub dump: Dump,
    /// What reports call each object with a generated name, and that name.
    pub aliases: Vec<(Text, Text)>,
}

pub struct Keeper {
    keep: Keep,
    /// By step. `None` is a removal.
    versions: IndexMap<Key, Vec<(u32, Option<Object>)>, FxBuildHasher>,
    state: Option<Still>,
}

impl Keeper {
    pub fn new<'a>(keep: Keep, first: impl Iterator<Item = &'a Object>) -> Keeper {
        let first = first.take_while(|_| keep == Keep::History);
        let versions = first.map(|object| (object.key().clone(), vec![(0, Some(object.clone()))]));
        Keeper { keep, versions: versions.collect(), state: None }
    }

    pub fn see(&mut self, entry: &Entry, view: &View<'_>) {
        match self.keep {
            Keep::History => {
                for change in entry.changes.iter().filter(|it| it.key().kind != KindId::EVENT) {
                    let versions = self.versions.entry(change.key().clone()).or_default();
                    versions.push((entry.step, change.new.clone()));
                }
            }
            Keep::StateAt(step) if step == entry.step && self.state.is_none() => {
                let named = view.server.objects().filter(|it| it.key().kind != KindId::EVENT);
                let aliases = named
                    .filter(|object| view.names.mask(object.name()) != *object.name())
                    .map(|object| (view.name(object.key()), object.name().clone()));
                let (at, dump) = (entry.at, view.server.dump());
                self.state = Some(Still { at, dump, aliases: aliases.collect() });
            }
            _ => {}
        }
    }

    /// Names are numbered only now, since a status may mention one before its object exists.
    pub fn finish(self, view: &View<'_>, censor: &Censor) -> Kept {
        let tell = |text: &str| censor.hidden(view.names.mask(text));
        let mut secrets = IndexSet::default();
        let history = self.versions.into_iter().map(|(key, objects)| {
            let mut last = Json::Null;
            let versions = objects.into_iter().map(|(step, object)| {
                let next = object.as_ref().map_or(Json::Null, |it| shown(it, &mut secrets));
                let delta = retold(&delta(&last, &next), &tell);
                last = next;
                Version {
                    step,
                    delta,
                    health: tell(&object.as_ref().map_or_else(String::new, health)),
                }
            });
            Biography { name: view.name(&key), versions: versions.collect() }
        });
        Kept { history: history.collect(), state: self.state }
    }
}

/// An object without its bulk. A Secret's values are numbered, so that a change still shows.
fn shown(object: &Object, secrets: &mut IndexSet<Text, FxBuildHasher>) -> Json {
    let mut json = object.json().clone();
    json["metadata"].remove("managedFields");
    let mut hide = |values: Option<&mut Json>| {
        for (_, value) in values.into_iter().flat_map(|values| values.map_mut().iter_mut()) {
            *value = format!("{HIDDEN} #{}", secrets.insert_full(value.text()).0 + 1).into();
        }
    };
    match object.key().kind {
        KindId::SECRET => {
            hide(json.get_mut("data"));
            // kubectl copies a Secret's values into an annotation.
            hide(json["metadata"].get_mut("annotations"));
        }
        KindId::CUSTOM_RESOURCE_DEFINITION => {
            for version in json["spec"]["versions"].list_mut() {
                version.set("schema", "(left out)");
            }
        }
        _ => {}
    }
    json
}

/// How to get from `old` to `new`: `[value]` replaces, `[]` removes, and a map holds the deltas of
/// some fields, or of some items by index.
fn delta(old: &Json, new: &Json) -> Json {
    match (old, new) {
        (Json::Map(before), Json::Map(after)) => {
            let changed = after.entries().iter().filter(|(key, it)| before.get(key) != Some(it));
            let changed = changed.map(|(key, it)| (key.clone(), delta(&old[key.as_str()], it)));
            let removed = before.entries().iter().filter(|(key, _)| after.get(key).is_none());
            map_of(changed.chain(removed.map(|(key, _)| (key.clone(), list![]))))
        }
        (Json::List(before), Json::List(after)) if before.len() == after.len() => {
            let pairs = before.iter().zip(after.iter()).enumerate();
            let changed = pairs.filter(|(_, (old, new))| old != new);
            map_of(changed.map(|(index, (old, new))| (index.to_string().into(), delta(old, new))))
        }
        _ => list![new],
    }
}

fn retold(json: &Json, tell: &impl Fn(&str) -> String) -> Json {
    match json {
        Json::Str(text) => tell(text).into(),
        Json::List(items) => items.iter().map(|item| retold(item, tell)).collect(),
        Json::Map(map) => {
            map_of(map.entries().iter().map(|(key, it)| (tell(key).into(), retold(it, tell))))
        }
        scalar => scalar.clone(),
    }
}

fn map_of(entries: impl Iterator<Item = (Text, Json)>) -> Json {
    Json::Map(Map::from(entries.collect::<Vec<_>>()))
}
