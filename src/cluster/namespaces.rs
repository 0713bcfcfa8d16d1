//! What every namespace is given, and how one is torn down.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::actor::{Actor, Turn, after};
use super::conditions::{new_condition, set_condition};
use super::queue::Queue;
use crate::api::{Change, Key, KindId, Object, Propagation, Server, Verb};
use crate::json::{Json, Text};

const FIXTURES: [(KindId, &str); 2] =
    [(KindId::SERVICE_ACCOUNT, "default"), (KindId::CONFIG_MAP, "kube-root-ca.crt")];
/// The real controller waits this long, for all API servers to learn that the namespace is closed.
const SECONDS_BEFORE_TEARDOWN: i64 = 5;

/// The type, reason and message of the conditions for failures that cannot happen here.
const NO_FAILURES: [[&str; 3]; 3] = [
    [
        "NamespaceDeletionDiscoveryFailure",
        "ResourcesDiscovered",
        "All resources successfully discovered",
    ],
    [
        "NamespaceDeletionGroupVersionParsingFailure",
        "ParsedGroupVersions",
        "All legacy kube types successfully parsed",
    ],
    [
        "NamespaceDeletionContentFailure",
        "ContentDeleted",
        "All content successfully deleted, may be waiting on finalization",
    ],
];

#[derive(Default)]
pub struct Namespaces {
    terminating: FxHashSet<Text>,
}

impl Actor for Namespaces {
    fn name(&self) -> &'static str {
        "namespace-controller"
    }

    fn observe(&mut self, change: &Change, server: &Server, queue: &mut Queue<'_>) {
        let key = change.key();
        if key.kind == KindId::NAMESPACE {
            if change.new.is_none() {
                self.terminating.remove(&key.name);
            } else if change.object().is_terminating() {
                if self.terminating.insert(key.name.clone()) {
                    queue.add(key.clone());
                }
            } else if missing_fixtures(&key.name, server).next().is_some() {
                queue.add(key.clone());
            }
        } else if change.new.is_none()
            && (self.terminating.contains(&key.namespace)
                || FIXTURES.contains(&(key.kind, &key.name)))
        {
            queue.add(Key::new(KindId::NAMESPACE, "", key.namespace.clone()));
        }
    }

    fn act(&mut self, key: &Key, turn: &mut Turn<'_>) {
        let Some(namespace) = turn.get(key) else { return };
        match namespace["metadata"]["deletionTimestamp"].as_time() {
            Some(deleted_at) => {
                if turn.is_due(key, after(deleted_at, SECONDS_BEFORE_TEARDOWN)) {
                    tear_down(&namespace, turn);
                }
            }
            None => {
                for (kind, body) in missing_fixtures(&key.name, turn.server).collect::<Vec<_>>() {
                    turn.create(kind, body).ok();
                }
            }
        }
    }
}

/// What `namespace` should hold and does not.
pub fn missing_fixtures(namespace: &Text, server: &Server) -> impl Iterator<Item = (KindId, Json)> {
    let missing = FIXTURES
        .into_iter()
        .filter(|(kind, name)| server.get(&Key::new(*kind, namespace.clone(), *name)).is_none());
    missing.map(move |(kind, name)| {
        let data = (kind == KindId::CONFIG_MAP).then(|| map! {"ca.crt" => ""});
        (kind, map! {"metadata" => map! {"name" => name, "namespace" => namespace}, "data" => data})
    })
}

/// Deletes one kind a move. Pods go first, and must be gone before the rest go in any order.
fn tear_down(namespace: &Object, turn: &mut Turn<'_>) {
    let (server, name) = (&*turn.server, namespace.name());
    let mut kinds: Vec<KindId> =
        server.kinds().filter(|kind| kind.namespaced).map(|kind| kind.id).collect();
    kinds.retain(|kind| server.list(*kind, name).next().is_some());
    if kinds.contains(&KindId::POD) {
        kinds = vec![KindId::POD];
    }
    let mut untouched = kinds.clone();
    untouched.retain(|kind| server.list(*kind, name).any(|object| !object.is_terminating()));
    if !untouched.is_empty() {
        let kind = untouched[turn.choose(untouched.len())];
        let mut request = turn.request(Verb::DeleteCollection, Key::new(kind, name.clone(), ""));
        request.options.propagation = Some(Propagation::Background);
        if turn.call(&request).is_ok() {
            turn.queue.add(namespace.key().clone());
        }
        return;
    }
    // The real controller does not report the pods that it waits for.
    let status = status_with(namespace, if kinds == [KindId::POD] { &[] } else { &kinds }, turn);
    if let Some(namespace) = turn.update_status(namespace, status).filter(|_| kinds.is_empty()) {
        let mut body = namespace.json().clone();
        body["spec"]["finalizers"].list_mut().retain(|finalizer| *finalizer != "kubernetes");
        turn.put(&namespace, "finalize", body);
    }
}

/// The status of a namespace that is held up by objects of `kinds`.
fn status_with(namespace: &Object, kinds: &[KindId], turn: &Turn<'_>) -> Json {
    let (mut resources, mut finalizers) =
        (BTreeMap::<String, usize>::new(), BTreeMap::<&str, usize>::new());
    for kind in kinds.iter().map(|kind| turn.server.kind(*kind)) {
        let count = resources.entry(format!("{}.{}", kind.plural, kind.group)).or_default();
        for object in turn.server.list(kind.id, namespace.name()) {
            *count += 1;
            for finalizer in object["metadata"]["finalizers"].items() {
                *finalizers.entry(finalizer.str()).or_default() += 1;
            }
        }
    }
    let resources: Vec<_> = resources
        .iter()
        .map(|(name, count)| format!("{name} has {count} resource instances"))
        .collect();
    let finalizers: Vec<_> = finalizers
        .iter()
        .map(|(name, count)| format!("{name} in {count} resource instances"))
        .collect();
    let content = match resources.join(", ").as_str() {
        "" => (false, "ContentRemoved", "All content successfully removed".into()),
        some => (true, "SomeResourcesRemain", format!("Some resources are remaining: {some}")),
    };
    let held = match finalizers.join(", ").as_str() {
        "" => {
            (false, "ContentHasNoFinalizers", "All content-preserving finalizers finished".into())
        }
        some => (
            true,
            "SomeFinalizersRemain",
            format!("Some content in the namespace has finalizers remaining: {some}"),
        ),
    };
    let mut status = namespace["status"].clone();
    for [name, reason, message] in NO_FAILURES {
        set_condition(&mut status, new_condition(name, false, reason, message), turn.now());
    }
    for (name, (holds, reason, message)) in
        [("NamespaceContentRemaining", content), ("NamespaceFinalizersRemaining", held)]
    {
        set_condition(&mut status, new_condition(name, holds, reason, &message), turn.now());
    }
    status
}
