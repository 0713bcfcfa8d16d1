//! Objects that were exported from another cluster.

use rustc_hash::FxHashMap;

use super::action::{apply, map_strings, patches};
use super::manifest::{self, Manifest};
use crate::api::{Key, KindId, Object, Request, Server, Verb};
use crate::cluster::node_manifest;
use crate::json::{Json, Text};

/// The metadata that a server gives an object.
const ASSIGNED: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "selfLink",
    "managedFields",
];

/// A Job selects its pods by its uid, in these.
const JOB_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];

fn is_export(object: &Json) -> bool {
    ["uid", "resourceVersion"].into_iter().any(|field| !object["metadata"][field].str().is_empty())
}

/// What of a manifest can be applied to `server`.
pub(super) fn for_apply(server: &Server, original: &Json) -> Json {
    let mut object = portable(server, original);
    // A node has no other way to state its capacity. Generators write a blank status on definitions.
    if (is_export(original) && object["kind"] != "Node") || manifest::is_definition(original) {
        object.remove("status");
    }
    let job = object["metadata"]["ownerReferences"].find("kind", "Job")["uid"].clone();
    for label in JOB_LABELS.iter().filter(|_| is_export(original) && !job.is_null()) {
        if original["metadata"]["labels"].get(label).is_some() {
            object["metadata"]["labels"].set(label, &job);
        }
    }
    object
}

/// The object, less what tied it to its cluster.
fn portable(server: &Server, original: &Json) -> Json {
    let mut object = original.clone();
    remove(&mut object, "metadata", &ASSIGNED);
    if let Some(references) = original["metadata"]["ownerReferences"].as_list() {
        let kept =
            references.iter().filter_map(|reference| local_reference(server, original, reference));
        let kept: Vec<Json> = kept.collect();
        object["metadata"].set("ownerReferences", (!kept.is_empty()).then_some(kept));
    }
    if is_export(original) {
        forget_allocations(server, &mut object);
    }
    object
}

/// An owner reference with the uid that the owner has here. A written one that has a uid stands.
fn local_reference(server: &Server, object: &Json, reference: &Json) -> Option<Json> {
    let owner =
        server.kind_of(reference["apiVersion"].str(), reference["kind"].str()).and_then(|kind| {
            let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
            server.get(&Key::new(
                kind.id,
                if kind.namespaced { namespace } else { "" },
                reference["name"].text(),
            ))
        });
    let mut reference = reference.clone();
    if is_export(object) {
        reference.set("uid", owner?.uid());
    } else if reference["uid"].is_null() {
        reference.set("uid", owner.map(Object::uid));
    }
    Some(reference)
}

/// Removes what the other cluster chose for the object, and this one would refuse or cannot honour.
fn forget_allocations(server: &Server, object: &mut Json) {
    let spec = object["spec"].clone();
    match server.kind_of(object["apiVersion"].str(), object["kind"].str()).map(|kind| kind.id) {
        Some(KindId::SERVICE) if spec["clusterIP"] != "None" => {
            remove(object, "spec", &["clusterIP", "clusterIPs"])
        }
        Some(KindId::POD) => {
            remove(object, "spec", &["ephemeralContainers", "priority", "preemptionPolicy"])
        }
        Some(KindId::PERSISTENT_VOLUME) => {
            remove(object, "spec.claimRef", &["uid", "resourceVersion"])
        }
        Some(KindId::PERSISTENT_VOLUME_CLAIM)
            if server
                .get(&Key::new(KindId::PERSISTENT_VOLUME, "", spec["volumeName"].text()))
                .is_none() =>
        {
            remove(object, "spec", &["volumeName"]);
            let marks = ["pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller"];
            remove(object, "metadata.annotations", &marks);
        }
        Some(KindId::JOB) if !spec["manualSelector"].is_true() => {
            remove(object, "spec", &["selector"]);
            for labels in ["metadata.labels", "spec.template.metadata.labels"] {
                remove(object, labels, &JOB_LABELS);
            }
        }
        _ => {}
    }
}

fn remove(object: &mut Json, path: &str, fields: &[&str]) {
    if let Some(parent) = path.split('.').try_fold(object, |json, field| json.get_mut(field)) {
        fields.iter().for_each(|field| drop(parent.remove(field)));
    }
}

/// The requests that load a dump. They are rehearsed on a copy of the server, which hands out the
/// same uids as the server will, so that dependents can name their owners.
pub(super) fn restore(
    server: &Server,
    writer: &str,
    dump: &[Manifest],
) -> Result<Vec<Request>, String> {
    let mut rehearsal = Rehearsal {
        server: server.clone(),
        writer,
        uids: FxHashMap::default(),
        requests: Vec::new(),
    };
    let mut terminating = Vec::new();
    for (object, place) in owners_first(dump) {
        let key = rehearsal.load(object).map_err(|cause| format!("{place}: {cause}"))?;
        if !object["metadata"]["deletionTimestamp"].is_null() {
            terminating.push(key);
        }
    }
    for key in terminating.into_iter().rev() {
        rehearsal.send(Request::new(writer, Verb::Delete, key))?;
    }
    Ok(rehearsal.requests)
}

fn owners_first(dump: &[Manifest]) -> Vec<&Manifest> {
    /// Longer chains of owners are cycles.
    const GENERATIONS_MAX: usize = 16;
    let mut ranks: FxHashMap<&str, usize> = FxHashMap::default();
    let rank = |ranks: &FxHashMap<&str, usize>, object: &Json| {
        let owners = object["metadata"]["ownerReferences"].items().iter();
        owners.filter_map(|owner| ranks.get(owner["uid"].str())).max().map_or(0, |rank| rank + 1)
    };
    for (object, _) in std::iter::repeat_n(dump, GENERATIONS_MAX).flatten() {
        ranks.insert(object["metadata"]["uid"].str(), rank(&ranks, object));
    }
    let needed = [
        "CustomResourceDefinition",
        "Namespace",
        "Node",
        "PriorityClass",
        "StorageClass",
        "PersistentVolume",
    ];
    let mut ordered: Vec<_> = dump.iter().collect();
    ordered
        .sort_by_key(|(object, _)| (!needed.contains(&object["kind"].str()), rank(&ranks, object)));
    ordered
}

struct Rehearsal<'a> {
    server: Server,
    writer: &'a str,
    /// The uid here for each uid in the dump.
    uids: FxHashMap<Text, Json>,
    requests: Vec<Request>,
}

impl Rehearsal<'_> {
    fn send(&mut self, mut request: Request) -> Result<Option<Object>, String> {
        // A dump may come from another release, with fields that this one lacks.
        request.options.strict = false;
        request.options.is_admitted = true;
        let answer = self.server.call(&request).map_err(|error| error.message)?;
        self.requests.push(request);
        Ok(answer.object().cloned())
    }

    /// Creates what an object cannot be without, if it is named and absent.
    fn provide(
        &mut self,
        kind: KindId,
        name: &str,
        manifest: impl FnOnce(&str) -> Json,
    ) -> Result<(), String> {
        if !name.is_empty() && self.server.get(&Key::new(kind, "", name)).is_none() {
            self.send(apply(&self.server, self.writer, manifest(name))?)?;
        }
        Ok(())
    }

    fn load(&mut self, original: &Json) -> Result<Key, String> {
        let metadata = &original["metadata"];
        self.provide(KindId::NAMESPACE, metadata["namespace"].str(), namespace_manifest)?;
        if original["kind"] == "Pod" {
            self.provide(KindId::NODE, original["spec"]["nodeName"].str(), node_manifest)?;
        }
        let mut object =
            map_strings(&portable(&self.server, original), &|text| self.uids.get(text).cloned());
        let status = object.remove("status").filter(|_| !manifest::is_definition(original));
        let stored = self.store(object)?;
        if !metadata["uid"].str().is_empty() {
            self.uids.insert(metadata["uid"].text(), stored.uid().into());
        }
        let generation = stored["metadata"]["generation"].int();
        let status = status.map(
            |status| map! {"status" => observing(&status, &metadata["generation"], generation)},
        );
        // The managers come last, because each write takes its fields away from them.
        let managers = metadata
            .get("managedFields")
            .map(|entries| map! {"metadata" => map! {"managedFields" => entries}});
        for patch in status.into_iter().chain(managers) {
            for request in patches(&self.server, self.writer, stored.key().clone(), "", patch) {
                self.send(request)?;
            }
        }
        Ok(stored.key().clone())
    }

    fn store(&mut self, object: Json) -> Result<Object, String> {
        let mut request = apply(&self.server, self.writer, object)?;
        // An apply refuses unknown fields however lenient it is told to be.
        if self.server.get(&request.key).is_none() {
            (request.verb, request.key.name, request.options.force) =
                (Verb::Create, Text::default(), false);
        }
        self.send(request)?.ok_or_else(|| "the server stores no such object".into())
    }
}

fn namespace_manifest(name: &str) -> Json {
    map! {"apiVersion" => "v1", "kind" => "Namespace", "metadata" => map! {"name" => name}}
}

/// `status`, as current or as stale for the generation `new` as it was for `old`.
fn observing(status: &Json, old: &Json, new: i64) -> Json {
    let mut status = status.clone();
    if let Some(observed) = status["observedGeneration"].as_i64().filter(|_| !old.is_null()) {
        status.set("observedGeneration", if *old == observed { new } else { new - 1 });
    }
    if let Some(conditions) = status["conditions"].as_list() {
        let conditions: Json =
            conditions.iter().map(|condition| observing(condition, old, new)).collect();
        status.set("conditions", conditions);
    }
    status
}
