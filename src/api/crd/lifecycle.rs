//! What the real server's own controllers do for a definition: accept its names, serve its kind,
//! and delete its objects before it goes.

use std::sync::Arc;

use jiff::Timestamp;

use super::Constraints;
use crate::api::kind::api_version;
use crate::api::schema::Schema;
use crate::api::server::SELF;
use crate::api::{
    Change, Key, Kind, KindId, Object, Request, Revision, Server, Verb, Version, condition,
};
use crate::json::{Json, Text};

const DEFINITIONS: KindId = KindId::CUSTOM_RESOURCE_DEFINITION;
const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";
const VERBS: [&str; 8] =
    ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];

pub fn begin_deletion(definition: &mut Json, now: Timestamp) {
    let finalizers = definition["metadata"]["finalizers"].list_mut();
    if !finalizers.iter().any(|name| name == CLEANUP) {
        finalizers.push(CLEANUP.into());
    }
    let message =
        "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
    condition::set(
        definition,
        status("Terminating", true, "InstanceDeletionPending", message),
        now,
    );
}

/// Acts on the changes from `first` on, and on those that this makes, until all is in order.
pub fn follow_up(server: &mut Server, first: Revision) {
    let mut next = first;
    while let Some(change) = server.change(next) {
        next += 1;
        if let Some(name) = concerned(server, change) {
            tend(server, &Key::new(DEFINITIONS, "", name));
        }
    }
}

/// The name of the definition that a change may give something to do.
fn concerned(server: &Server, change: &Change) -> Option<Text> {
    let kind = server.kind(change.key().kind);
    if kind.id == DEFINITIONS {
        return Some(change.key().name.clone());
    }
    let was_last =
        change.new.is_none() && kind.is_custom() && server.list(kind.id, "").next().is_none();
    was_last.then(|| definition_key(kind).name)
}

pub fn definition_key(kind: &Kind) -> Key {
    Key::new(DEFINITIONS, "", format!("{}.{}", kind.plural, kind.group))
}

fn tend(server: &mut Server, key: &Key) {
    let Some(definition) = server.get(key).cloned() else {
        return retire(server, &key.name);
    };
    if definition.is_terminating() {
        return clean_up(server, &definition);
    }
    let mut accepted = definition.json().clone();
    accept_names(server, &mut accepted);
    if condition::is_true(&accepted, "Established") {
        register(server, &accepted);
    }
    if accepted != *definition {
        write_status(server, key, accepted);
    }
}

/// Accepts each name that no other definition of the group has, and establishes the kind once all are.
fn accept_names(server: &Server, definition: &mut Json) {
    let (wanted, name) = (definition["spec"]["names"].clone(), &definition["metadata"]["name"]);
    let others = server.list(DEFINITIONS, "").filter(|other| {
        other["spec"]["group"] == definition["spec"]["group"] && other["metadata"]["name"] != *name
    });
    let taken: Vec<&Json> = others.map(|other| &other["status"]["acceptedNames"]).collect();
    let resources: &[&str] = &["plural", "singular", "shortNames"];
    let kinds: &[&str] = &["kind", "listKind"];
    let mut verdict = status("NamesAccepted", true, "NoConflicts", "no conflicts found");
    for (field, rivals, reason) in [
        ("plural", resources, "PluralConflict"),
        ("singular", resources, "SingularConflict"),
        ("shortNames", resources, "ShortNamesConflict"),
        ("kind", kinds, "KindConflict"),
        ("listKind", kinds, "ListKindConflict"),
        ("categories", &[], ""),
    ] {
        let is_taken = |name: &&Json| {
            taken.iter().any(|names| rivals.iter().any(|rival| each(&names[*rival]).contains(name)))
        };
        match each(&wanted[field]).iter().find(is_taken) {
            Some(name) => {
                verdict =
                    status("NamesAccepted", false, reason, &format!("{name} is already in use"))
            }
            None => definition["status"]["acceptedNames"].set(field, &wanted[field]),
        }
    }
    let established = match verdict["status"] == "True" {
        true => status(
            "Established",
            true,
            "InitialNamesAccepted",
            "the initial names have been accepted",
        ),
        false => status("Established", false, "NotAccepted", "not all names are accepted"),
    };
    condition::set(definition, verdict, server.now());
    if !condition::is_true(definition, "Established") {
        condition::set(definition, established, server.now());
    }
}

/// The items of a list, or a lone value as if it were in one.
fn each(value: &Json) -> &[Json] {
    if value.as_str().is_some() { std::slice::from_ref(value) } else { value.items() }
}

fn status(condition_type: &str, holds: bool, reason: &str, message: &str) -> Json {
    let status = if holds { "True" } else { "False" };
    map! {"type" => condition_type, "status" => status, "reason" => reason, "message" => message}
}

fn write_status(server: &mut Server, key: &Key, definition: Json) {
    send(
        server,
        &Request::new(SELF, Verb::Update, key.clone()).subresource("status").body(definition),
    );
}

/// As with any controller, a write that is refused leaves things as they are until the next change.
fn send(server: &mut Server, request: &Request) {
    let _ = crate::api::call::Call::new(server, request).and_then(|mut call| call.dispatch());
}

/// Serves the kind of an established definition.
pub fn register(server: &mut Server, definition: &Json) {
    let (spec, names) = (&definition["spec"], &definition["status"]["acceptedNames"]);
    let (group, plural) = (spec["group"].text(), names["plural"].text());
    let mut spec = spec.clone();
    spec.set("names", names);
    let known = server.registry.of_resource(&group, &plural);
    if known.is_some_and(|kind| !kind.is_custom() || kind.is_served() && kind.definition == spec) {
        return;
    }
    let Some(id) = server.registry.id_for(&group, &plural) else { return };
    let mut versions: Vec<_> =
        spec["versions"].items().iter().map(|it| Arc::new(version(&group, it))).collect();
    versions.sort_by_key(|version| !version.definition["storage"].is_true());
    let texts = |field: &str| names[field].items().iter().map(Json::text).collect();
    let kind = Kind {
        id,
        group,
        version: versions[0].name.clone(),
        name: names["kind"].text(),
        list_name: names["listKind"].text(),
        singular: names["singular"].text(),
        plural,
        short_names: texts("shortNames"),
        categories: texts("categories"),
        namespaced: spec["scope"] == "Namespaced",
        versions,
        definition: spec,
        defined_at: server.revision(),
    };
    Arc::make_mut(&mut server.registry).put(kind);
}

fn version(group: &Text, definition: &Json) -> Version {
    let root = &definition["schema"]["openAPIV3Schema"];
    let has = |name: &&str| !definition["subresources"][*name].is_null();
    Version {
        group: group.clone(),
        name: definition["name"].text(),
        api_version: api_version(group, definition["name"].str()),
        served: definition["served"].is_true(),
        schema: Schema::from_openapi(root),
        verbs: &VERBS,
        subresources: ["status", "scale"].into_iter().filter(has).collect(),
        definition: definition.clone(),
        constraints: Some(Arc::new(Constraints::new(root))),
    }
}

/// The kind that the definition `name` made, if it made one.
fn kind_of(server: &Server, name: &str) -> Option<Arc<Kind>> {
    let (plural, group) = name.split_once('.')?;
    server.kind_at(group, plural).filter(|kind| kind.is_custom()).cloned()
}

/// Deletes the objects of a terminating definition, and lets it go once they have gone.
fn clean_up(server: &mut Server, definition: &Object) {
    let finalizers = definition["metadata"]["finalizers"].items();
    if !finalizers.iter().any(|name| name == CLEANUP) {
        return;
    }
    let mut updated = definition.json().clone();
    let kind = kind_of(server, definition.name());
    let objects = kind.iter().flat_map(|kind| server.list(kind.id, ""));
    let keys: Vec<Key> = objects.map(|object| object.key().clone()).collect();
    let progress = if keys.is_empty() {
        updated["metadata"]["finalizers"].list_mut().retain(|name| name != CLEANUP);
        status("Terminating", false, "InstanceDeletionCompleted", "removed all instances")
    } else {
        status(
            "Terminating",
            true,
            "InstanceDeletionInProgress",
            "CustomResource deletion is in progress",
        )
    };
    condition::set(&mut updated, progress, server.now());
    write_status(server, definition.key(), updated);
    for key in keys {
        send(server, &Request::new(SELF, Verb::Delete, key));
    }
}

/// Stops serving the kind of a definition that has gone, which may free names for others.
fn retire(server: &mut Server, name: &str) {
    let Some(kind) = kind_of(server, name) else { return };
    let unserved =
        |version: &Arc<Version>| Arc::new(Version { served: false, ..Version::clone(version) });
    let versions = kind.versions.iter().map(unserved).collect();
    let retired = Kind { versions, defined_at: server.revision(), ..Kind::clone(&kind) };
    Arc::make_mut(&mut server.registry).put(retired);
    let waiting =
        server.list(DEFINITIONS, "").filter(|other| !condition::is_true(other, "NamesAccepted"));
    for key in Vec::from_iter(waiting.map(|other| other.key().clone())) {
        tend(server, &key);
    }
}
