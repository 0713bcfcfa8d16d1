//! The cluster, as conditions see it and as explanations tell of it.

use std::cell::{OnceCell, RefCell};

use super::reads::Reads;
use super::{REQUEST, RequestView, Scope};
use crate::api::{Key, Kind, Object};
use crate::expr::{Environment, Error, Narrator, Outcome, Value};
use crate::json::Json;
use crate::scenario::Target;

pub(super) const REQUEST_FIELDS: [&str; 11] = [
    "writer",
    "verb",
    "kind",
    "namespace",
    "name",
    "subresource",
    "code",
    "message",
    "reconcile",
    "old",
    "new",
];

const ITEMS_SHOWN_MAX: usize = 6;
const CHARACTERS_SHOWN_MAX: usize = 160;
const OBJECTS_MAX: usize = 20;

pub(super) struct World<'a> {
    scope: Scope<'a>,
    reads: &'a Reads,
    request: OnceCell<Value<'a>>,
}

impl<'a> World<'a> {
    pub fn new(scope: Scope<'a>, reads: &'a Reads) -> World<'a> {
        World { scope, reads, request: OnceCell::new() }
    }

    fn find(&self, text: &str) -> Result<Vec<&'a Object>, Error> {
        let server = self.scope.server;
        match self.reads.target(text) {
            // Its kind has been checked, and may be one that a later step defines.
            Some(target) => Ok(target
                .known_kind(server)
                .map_or(Vec::new(), |kind| target.find_among(server, kind))),
            None => match Target::parse(text).map_err(Error::Failed)?.find(server) {
                Err(_) if self.reads.knows_every_kind() => Ok(Vec::new()),
                found => found.map_err(Error::Failed),
            },
        }
    }

    fn first(&self, text: &str) -> Result<&'a Object, Error> {
        self.find(text)?.first().copied().ok_or_else(|| Error::missing(text))
    }

    fn object(&self, object: &'a Object) -> Value<'a> {
        Value::shown(object, Some(self.scope.server.kind(object.key().kind).schema()))
    }

    fn kind_of(&self, json: &Json) -> Option<&'a Kind> {
        Some(self.scope.server.kind_of(json["apiVersion"].as_str()?, json["kind"].as_str()?)?)
    }

    /// Objects that were remembered read as stored ones do.
    fn remembered(&self, json: &'a Json) -> Value<'a> {
        match json.as_list() {
            Some(items) => items.iter().map(|item| self.remembered(item)).collect(),
            None => Value::shown(json, self.kind_of(json).map(|kind| kind.schema() as _)),
        }
    }

    fn request(&self, request: &RequestView<'a>) -> Value<'a> {
        let text = |text: &str| Value::Str(text.into());
        let version =
            |object: Option<&'a Object>| object.map_or(Value::Null, |object| self.object(object));
        let values = [
            text(request.writer),
            text(request.verb),
            text(&self.scope.server.kind(request.key.kind).name),
            text(&request.key.namespace),
            text(
                request
                    .new
                    .filter(|_| request.key.name.is_empty())
                    .map_or(request.key, Object::key)
                    .name
                    .as_str(),
            ),
            text(request.subresource),
            Value::Int(request.code.into()),
            text(request.message),
            Value::Int(request.reconcile.into()),
            version(request.old),
            version(request.new),
        ];
        Value::Map(Vec::from_iter(REQUEST_FIELDS.map(text).into_iter().zip(values)).into())
    }

    /// The object that `condition` is asked about.
    fn subject(&self, value: &Value<'a>) -> Result<&'a Json, Error> {
        match value {
            Value::Str(target) => self.first(target).map(Object::json),
            Value::Null => Err(Error::missing("the object")),
            _ => value
                .as_stored()
                .ok_or_else(|| Error::Failed("`condition` takes an object or a target".into())),
        }
    }
}

impl<'a> Environment<'a> for World<'a> {
    fn variable(&self, name: &str) -> Outcome<'a> {
        match self.scope.request.filter(|_| name == REQUEST) {
            Some(request) => Ok(self.request.get_or_init(|| self.request(request)).clone()),
            None => self
                .scope
                .remembered
                .get(name)
                .map(|json| self.remembered(json))
                .ok_or_else(|| Error::missing(name)),
        }
    }

    fn call(&self, name: &str, arguments: &[Value<'a>]) -> Outcome<'a> {
        Ok(match (name, arguments) {
            ("get", [Value::Str(target)]) => self.object(self.first(target)?),
            ("list", [Value::Str(target)]) => {
                self.find(target)?.into_iter().map(|object| self.object(object)).collect()
            }
            ("exists", [Value::Str(target)]) => Value::Bool(!self.find(target)?.is_empty()),
            ("condition", [subject, Value::Str(name)]) => {
                let object = self.subject(subject)?;
                let condition = object["status"]["conditions"].find("type", name);
                Value::Bool(
                    condition["status"] == "True" && stale_generation(object, condition).is_none(),
                )
            }
            ("now", []) => Value::timestamp(self.scope.server.now()),
            _ => return Err(Error::Failed(format!("`{name}` needs a string"))),
        })
    }

    fn is_forgiving(&self) -> bool {
        true
    }
}

/// The generation that a status condition speaks of, if that is not the current one.
fn stale_generation(object: &Json, condition: &Json) -> Option<i64> {
    let observed = condition["observedGeneration"]
        .as_i64()
        .or(object["status"]["observedGeneration"].as_i64())?;
    (observed < object["metadata"]["generation"].int()).then_some(observed)
}

/// A world that notes which objects an explanation is about.
pub(super) struct Witness<'a> {
    world: World<'a>,
    hides_strings: bool,
    /// The objects that were asked for alone, or mentioned.
    named: RefCell<Vec<Key>>,
    listed: RefCell<Vec<Key>>,
}

impl<'a> Witness<'a> {
    pub fn new(world: World<'a>) -> Witness<'a> {
        let hides_strings = world.reads.reach_secrets(world.scope);
        let named = Vec::from_iter(world.scope.request.map(|request| request.key.clone()));
        Witness { world, hides_strings, named: named.into(), listed: RefCell::default() }
    }

    pub fn into_objects(self) -> Vec<Key> {
        let (named, listed) = (self.named.into_inner(), self.listed.into_inner());
        if named.is_empty() { listed } else { named }
    }

    /// Such as `pod/web-0`, if `json` is a whole object.
    fn label(&self, json: &Json) -> Option<String> {
        let (kind, metadata) = (self.world.kind_of(json)?, &json["metadata"]);
        let key = Key::new(kind.id, metadata["namespace"].text(), metadata["name"].as_str()?);
        let label = match key.namespace.as_str() {
            "" | "default" => format!("{}/{}", kind.singular, key.name),
            namespace => format!("{}/{} -n {namespace}", kind.singular, key.name),
        };
        note(&self.named, key);
        Some(label)
    }

    /// Stands in for a value that is long, or not to be shown.
    fn abridge(&self, value: &Value<'a>) -> Option<String> {
        match value {
            Value::Str(_) | Value::Foreign(_) if self.hides_strings => Some("(hidden)".into()),
            Value::Map(_) if self.hides_strings => Some("(hidden)".into()),
            _ if value.is_list() && value.count() > ITEMS_SHOWN_MAX => {
                let first: Vec<_> =
                    value.items().take(ITEMS_SHOWN_MAX).map(|item| self.describe(&item)).collect();
                Some(format!(
                    "[{}, and {} more]",
                    first.join(", "),
                    value.count() - ITEMS_SHOWN_MAX
                ))
            }
            _ => self.label(value.as_stored()?),
        }
    }
}

fn note(keys: &RefCell<Vec<Key>>, key: Key) {
    let mut keys = keys.borrow_mut();
    if keys.len() < OBJECTS_MAX && !keys.contains(&key) {
        keys.push(key);
    }
}

impl<'a> Environment<'a> for Witness<'a> {
    fn variable(&self, name: &str) -> Outcome<'a> {
        self.world.variable(name)
    }

    fn call(&self, name: &str, arguments: &[Value<'a>]) -> Outcome<'a> {
        let server = self.world.scope.server;
        if let Some(target) = arguments.first().and_then(|text| Target::parse(text.as_str()?).ok())
            && let Some(kind) = target.known_kind(server)
        {
            match target.key(kind) {
                Some(key) => note(&self.named, key),
                None => target
                    .find_among(server, kind)
                    .iter()
                    .for_each(|object| note(&self.listed, object.key().clone())),
            }
        }
        self.world.call(name, arguments)
    }

    fn is_forgiving(&self) -> bool {
        self.world.is_forgiving()
    }
}

impl<'a> Narrator<'a> for Witness<'a> {
    fn describe(&self, value: &Value<'a>) -> String {
        shorten(value.render(&|part| self.abridge(part)))
    }

    fn name(&self, item: &Value<'a>) -> String {
        let part = item.as_stored().filter(|json| json["metadata"].is_null());
        let key = part.and_then(|json| json.get("name").or(json.get("type")));
        self.describe(&key.map_or(item.clone(), |key| Value::shown(key, None)))
    }

    fn describe_call(&self, name: &str, arguments: &[Value<'a>]) -> Option<String> {
        let ("condition", [subject, Value::Str(name)]) = (name, arguments) else { return None };
        let object = self.world.subject(subject).ok()?;
        let condition = object["status"]["conditions"].find("type", name);
        Some(match stale_generation(object, condition) {
            _ if condition.is_null() => "it has no such condition".into(),
            Some(observed) => {
                let current = &object["metadata"]["generation"];
                format!(
                    "{} at generation {observed}, but it is at {current}",
                    condition["status"].str()
                )
            }
            None => {
                let parts = ["status", "reason", "message"].map(|field| condition[field].as_str());
                shorten(
                    parts
                        .into_iter()
                        .flatten()
                        .filter(|part| !part.is_empty())
                        .collect::<Vec<_>>()
                        .join(": "),
                )
            }
        })
    }
}

fn shorten(text: String) -> String {
    crate::json::clip(&text, CHARACTERS_SHOWN_MAX)
}
