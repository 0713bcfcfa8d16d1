//! What a user does with kubectl.

use std::path::Path;
use std::sync::Arc;

use super::target::suggest_kind;
use super::{FieldPath, InputError, Place, Target, export, manifest};
use crate::api::{Key, Kind, PatchType, Propagation, Request, Server, Verb};
use crate::json::Json;

const MANAGER: &str = "kubectl";
const NOW: &str = "${now}";

#[derive(Clone)]
pub enum Action {
    /// One object. A step that applies several becomes several steps.
    Apply(Json),
    /// The objects of a dump. Nothing else may write between the requests that load them.
    Restore(Arc<[(Json, Place)]>),
    /// A merge patch. Without a subresource, its `status` goes to the kind's own, if there is one.
    Patch {
        target: Target,
        subresource: &'static str,
        patch: Json,
    },
    Set {
        target: Target,
        path: FieldPath,
        value: Json,
    },
    Delete {
        target: Target,
        propagation: Propagation,
        grace_seconds: Option<i64>,
    },
}

impl Action {
    /// The requests that do it, given what `server` holds now.
    pub fn requests(&self, server: &Server, writer: &str) -> Result<Vec<Request>, String> {
        match self {
            Action::Apply(object) => {
                Ok(vec![apply(server, writer, export::for_apply(server, object))?])
            }
            Action::Restore(objects) => export::restore(server, writer, objects),
            Action::Patch { target, subresource, patch } => {
                let patch = with_time(patch, server);
                each(target, server, |key| {
                    Ok(patches(server, writer, key, subresource, patch.clone()))
                })
            }
            Action::Set { target, path, value } => each(target, server, |key| {
                let old = server.get(&key).map_or(&Json::Null, |object| object.json());
                Ok(patches(server, writer, key, "", path.patch(old, &with_time(value, server))?))
            }),
            Action::Delete { target, propagation, grace_seconds } => each(target, server, |key| {
                let mut request = Request::new(writer, Verb::Delete, key);
                request.options.propagation = Some(*propagation);
                request.options.grace_period_seconds = *grace_seconds;
                Ok(vec![request])
            }),
        }
    }

    /// An `Apply` for each object of YAML or JSON text that stands at `path`, definitions first.
    pub fn manifests(text: &str, path: &Path) -> Result<Vec<(Action, Place)>, InputError> {
        let mut objects = manifest::parse(text, &Place::start(path))?;
        manifest::definitions_first(&mut objects);
        Ok(objects.into_iter().map(|(object, place)| (Action::Apply(object), place)).collect())
    }

    /// The deletion of a target, which may end in the flags of `kubectl delete`.
    pub fn delete(text: &str) -> Result<Action, String> {
        let (target, flags) = Target::parse_with(text, &["--cascade", "--grace-period", "--now"])?;
        let (mut propagation, mut grace_seconds) = (Propagation::Background, None);
        for (flag, value) in &flags {
            match (flag.as_str(), value.as_str()) {
                ("--cascade", "background") => propagation = Propagation::Background,
                ("--cascade", "foreground") => propagation = Propagation::Foreground,
                ("--cascade", "orphan") => propagation = Propagation::Orphan,
                ("--cascade", _) => {
                    return Err("`--cascade` is `background`, `foreground` or `orphan`".into());
                }
                ("--now", _) => grace_seconds = Some(0),
                _ => {
                    grace_seconds = Some(
                        value
                            .parse::<u32>()
                            .map_err(|_| "`--grace-period` needs whole seconds")?
                            .into(),
                    )
                }
            }
        }
        Ok(Action::Delete { target, propagation, grace_seconds })
    }
}

/// The requests for each object of `target`. One that is named but absent is for the server to refuse.
fn each(
    target: &Target,
    server: &Server,
    requests: impl Fn(Key) -> Result<Vec<Request>, String>,
) -> Result<Vec<Request>, String> {
    let kind = target.kind(server)?;
    let keys = match target.key(kind) {
        Some(key) => vec![key],
        None => {
            target.find_among(server, kind).into_iter().map(|object| object.key().clone()).collect()
        }
    };
    Ok(keys.into_iter().map(requests).collect::<Result<Vec<_>, _>>()?.concat())
}

/// The kind of a manifest. An unknown one is an error that says what is served instead.
pub(super) fn kind_of<'a>(server: &'a Server, object: &Json) -> Result<&'a Arc<Kind>, String> {
    let (api_version, name) = (object["apiVersion"].str(), object["kind"].str());
    server.kind_of(api_version, name).ok_or_else(|| {
        let hint = match server.kinds().find(|kind| kind.name == name) {
            Some(kind) => format!(
                "; it is served as `{}`",
                kind.served("").unwrap_or(kind.stored()).api_version
            ),
            None => suggest_kind(name, server.kinds().map(|kind| &kind.name)),
        };
        format!("no kind `{name}` in version `{api_version}`{hint}")
    })
}

/// The request that applies `object`, or that creates it if it leaves its name to the server.
pub(super) fn apply(server: &Server, writer: &str, mut object: Json) -> Result<Request, String> {
    let kind = kind_of(server, &object)?;
    let given = object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty());
    let namespace = if kind.namespaced { given.unwrap_or("default") } else { "" };
    let key = Key::new(kind.id, namespace, object["metadata"]["name"].text());
    object["metadata"].set("namespace", kind.namespaced.then_some(&key.namespace));
    let verb = if key.name.is_empty() { Verb::Create } else { Verb::Patch(PatchType::Apply) };
    let mut request = as_kubectl(writer, verb, key);
    request.options.force = verb != Verb::Create;
    request.version = object["apiVersion"].text();
    Ok(request.body(object))
}

/// A merge patch, in two parts if its `status` has a subresource to go to.
pub(super) fn patches(
    server: &Server,
    writer: &str,
    key: Key,
    subresource: &'static str,
    mut patch: Json,
) -> Vec<Request> {
    let request = as_kubectl(writer, Verb::Patch(PatchType::Merge), key);
    let splits = subresource.is_empty() && server.kind(request.key.kind).stored().has("status");
    let Some(status) = splits.then(|| patch.remove("status")).flatten() else {
        return vec![request.subresource(subresource).body(patch)];
    };
    let rest = (!patch.entries().is_empty()).then(|| request.clone().body(patch));
    let status = Json::Map([("status", status)].into_iter().collect());
    rest.into_iter().chain([request.subresource("status").body(status)]).collect()
}

fn as_kubectl(writer: &str, verb: Verb, key: Key) -> Request {
    let mut request = Request::new(writer, verb, key);
    request.options.field_manager = Some(MANAGER.into());
    request.options.strict = true;
    request
}

fn with_time(json: &Json, server: &Server) -> Json {
    map_strings(json, &|text| {
        text.contains(NOW).then(|| text.replace(NOW, Json::from(server.now()).str()).into())
    })
}

/// `json`, with each string replaced for which `replace` has something.
pub(super) fn map_strings(json: &Json, replace: &dyn Fn(&str) -> Option<Json>) -> Json {
    match json {
        Json::Str(text) => replace(text).unwrap_or_else(|| json.clone()),
        Json::List(items) => items.iter().map(|item| map_strings(item, replace)).collect(),
        Json::Map(map) => Json::Map(
            map.entries()
                .iter()
                .map(|(key, value)| (key.clone(), map_strings(value, replace)))
                .collect(),
        ),
        _ => json.clone(),
    }
}
