//! What a script has led to, without what is arbitrary: times, ids, hashes, and the choice of node.

use std::collections::BTreeMap;

use kube_settle::api::{Change, KindId, Object, Revision, Server};
use kube_settle::{Json, Map};

/// Fields whose values are arbitrary. That they are there still counts.
const BLANKED: &[&str] = &[
    "uid",
    "controller-uid",
    "batch.kubernetes.io/controller-uid",
    "nodeName",
    "ip",
    "addresses",
    "clusterIP",
    "clusterIPs",
    "timeAdded",
    "ca.crt",
    "batch.kubernetes.io/cronjob-scheduled-timestamp",
];
const DROPPED: &[&str] = &[
    "resourceVersion",
    "managedFields",
    "endpoints.kubernetes.io/last-change-trigger-time",
    "kubernetes.io/description",
];

#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
pub enum Milestone {
    Created,
    Ready,
    Finished,
    Deleted,
    Gone,
}

/// Follows one namespace.
pub struct Witness {
    pub namespace: String,
    /// Whether nodes and volumes are the script's too.
    owns_cluster: bool,
    seen: Revision,
    milestones: Vec<(Milestone, String)>,
    /// What stands for each generated name or hash.
    aliases: BTreeMap<String, String>,
    /// How many of each kind of hash there have been.
    counts: BTreeMap<&'static str, usize>,
}

impl Witness {
    pub fn new(namespace: &str, owns_cluster: bool, server: &Server) -> Witness {
        let (milestones, aliases, counts) = Default::default();
        Witness {
            namespace: namespace.into(),
            owns_cluster,
            seen: server.revision(),
            milestones,
            aliases,
            counts,
        }
    }

    /// The objects by kind and name, the pods ever made, and the course of the milestones in `order`.
    pub fn summary(&mut self, server: &Server, order: &[Milestone]) -> Json {
        for revision in self.seen + 1..=server.revision() {
            self.follow(server.change(revision).unwrap());
        }
        self.seen = server.revision();
        let mut groups = BTreeMap::<String, Vec<Json>>::new();
        for object in server.objects().filter(|object| self.concerns(object)) {
            let name = format!("{}/{}", object["kind"].str(), self.text(object.name()));
            groups.entry(name).or_default().push(self.plain(&essence(object), ""));
        }
        let mut summary = Json::from(
            groups.into_iter().map(|(name, alike)| (name, sorted(alike))).collect::<Map>(),
        );
        let course = |wanted: &[Milestone]| -> Vec<Json> {
            let reached =
                self.milestones.iter().filter(|(milestone, _)| wanted.contains(milestone));
            reached.map(|(milestone, pod)| format!("{milestone:?} {pod}").into()).collect()
        };
        summary["made"] = sorted(course(&[Milestone::Created]));
        summary["order"] = course(order).into();
        summary
    }

    fn concerns(&self, object: &Object) -> bool {
        match object.key().kind {
            KindId::EVENT => false,
            KindId::NAMESPACE => *object.name() == self.namespace,
            KindId::NODE | KindId::PERSISTENT_VOLUME => self.owns_cluster,
            _ => *object.namespace() == self.namespace,
        }
    }

    fn follow(&mut self, change: &Change) {
        let object = change.object();
        if *object.namespace() != self.namespace {
            return;
        }
        if change.old.is_none() {
            self.learn_name(object);
        }
        if object.key().kind == KindId::POD {
            let before = change.old.as_ref().map(reached).unwrap_or_default();
            let after =
                change.new.as_ref().map_or(vec![Milestone::Deleted, Milestone::Gone], reached);
            let name = self.text(object.name());
            let new = after.into_iter().filter(|milestone| !before.contains(milestone));
            self.milestones.extend(new.map(|milestone| (milestone, name.clone())));
        }
    }

    fn learn_name(&mut self, object: &Object) {
        let (name, prefix) = (object.name().as_str(), object["metadata"]["generateName"].str());
        let family = match object.key().kind {
            _ if !prefix.is_empty() && name.len() == prefix.len() + 5 => {
                self.aliases.insert(name.into(), format!("{}*", self.text(prefix)));
                return;
            }
            KindId::REPLICA_SET | KindId::CONTROLLER_REVISION if object.controller().is_some() => {
                "hash"
            }
            KindId::JOB if object.controller().is_some() => "minute",
            _ => return,
        };
        let count = self.counts.entry(family).or_default();
        self.aliases.entry(name.rsplit('-').next().unwrap().into()).or_insert_with(|| {
            *count += 1;
            format!("{family}{count}")
        });
    }

    fn text(&self, text: &str) -> String {
        let replace =
            |text: String, (actual, alias): (&String, &String)| text.replace(actual, alias);
        self.aliases
            .get(text)
            .cloned()
            .unwrap_or_else(|| self.aliases.iter().fold(text.into(), replace))
    }

    fn plain(&self, value: &Json, key: &str) -> Json {
        match value {
            _ if BLANKED.contains(&key) || key.ends_with("Time") || key.ends_with("Timestamp") => {
                "*".into()
            }
            Json::Str(text) => self.text(text).into(),
            Json::List(items) => sorted(items.iter().map(|item| self.plain(item, "")).collect()),
            Json::Map(map) => {
                let entries = map
                    .entries()
                    .iter()
                    .filter(|(key, value)| !value.is_null() && !DROPPED.contains(&key.as_str()));
                entries
                    .map(|(key, value)| (key.clone(), self.plain(value, key)))
                    .collect::<Map>()
                    .into()
            }
            other => other.clone(),
        }
    }
}

/// Leaves out what depends on timing, and what our kubelet writes on both sides.
fn essence(object: &Object) -> Json {
    let mut json = object.json().clone();
    let mut annotations = json["metadata"].remove("annotations").unwrap_or_default();
    annotations.map_mut().retain(|name, _| !DROPPED.contains(&name.as_str()));
    json["metadata"]["annotations"] = annotations;
    match object.key().kind {
        KindId::POD => {
            for field in [
                "containerStatuses",
                "initContainerStatuses",
                "hostIP",
                "hostIPs",
                "podIP",
                "podIPs",
            ] {
                json["status"].remove(field);
            }
        }
        KindId::REPLICA_SET if object.controller().is_some() => {
            let generation = json["metadata"].remove("generation").unwrap();
            json["status"]["observedGeneration"] =
                (object["status"]["observedGeneration"] == generation).into();
        }
        // Which ReplicaSet it names, and which step it saw last, are races in the real controller.
        KindId::DEPLOYMENT => {
            let conditions = json["status"]["conditions"].list_mut().iter_mut();
            for progress in conditions.filter(|condition| condition["type"] == "Progressing") {
                progress.remove("message");
                if progress["reason"] == "NewReplicaSetCreated" {
                    progress.set("reason", "ReplicaSetUpdated");
                }
            }
        }
        KindId::ENDPOINT_SLICE => drop(json["metadata"].remove("generation")),
        KindId::NODE => {
            json.remove("status");
            json["metadata"].remove("annotations");
        }
        _ => {}
    }
    json
}

fn reached(pod: &Object) -> Vec<Milestone> {
    let status = &pod["status"];
    let milestones = [
        (Milestone::Created, true),
        (Milestone::Ready, status["conditions"].find("type", "Ready")["status"] == "True"),
        (Milestone::Finished, matches!(status["phase"].str(), "Succeeded" | "Failed")),
        (Milestone::Deleted, pod.is_terminating()),
    ];
    milestones.into_iter().filter(|(_, reached)| *reached).map(|(milestone, _)| milestone).collect()
}

fn sorted(mut items: Vec<Json>) -> Json {
    items.sort_by_cached_key(Json::to_string);
    items.into()
}
