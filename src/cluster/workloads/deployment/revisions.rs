//! The ReplicaSets of a Deployment as its numbered revisions.

use super::scaling::{DESIRED_REPLICAS, MAX_REPLICAS};
use super::{Rollout, actual, annotated, replicas};
use crate::api::{KindId, Object};
use crate::cluster::conditions::condition;
use crate::cluster::workloads::history::template_hash;
use crate::cluster::workloads::owned;
use crate::json::Json;

const HASH_LABEL: &str = "pod-template-hash";
const REVISION: &str = "deployment.kubernetes.io/revision";
/// The numbers that a ReplicaSet had before it was rolled back to.
const REVISION_HISTORY: &str = "deployment.kubernetes.io/revision-history";
const REVISION_HISTORY_BYTES_MAX: usize = 2000;
/// The annotations that a Deployment does not hand down.
const NOT_INHERITED: [&str; 5] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    REVISION,
    REVISION_HISTORY,
    DESIRED_REPLICAS,
    MAX_REPLICAS,
];

/// Whether `set` has the Deployment's present template.
pub fn is_current(set: &Object, deployment: &Object) -> bool {
    let without_hash = |object: &Object| {
        let mut template = object["spec"]["template"].clone();
        template["metadata"]["labels"].remove(HASH_LABEL);
        template
    };
    without_hash(set) == without_hash(deployment)
}

impl Rollout<'_, '_> {
    /// Makes the ReplicaSet of the present template the latest revision, if there is one.
    pub(super) fn refresh_new_set(&mut self) -> Option<()> {
        let Some(new) = self.new.clone() else { return Some(()) };
        let mut body = new.json().clone();
        self.hand_down(&mut body);
        self.new = Some(self.turn.update(&new, body)?);
        let mut status = self.deployment["status"].clone();
        if self.has_deadline() && condition(&self.deployment, "Progressing").is_null() {
            let message = format!("Found new replica set \"{}\"", new.name());
            self.set_progress(&mut status, "True", "FoundNewReplicaSet", &message);
        }
        self.write_revision(status)
    }

    pub(super) fn create_new_set(&mut self) -> Option<Object> {
        let mut status = self.deployment["status"].clone();
        let collisions = status["collisionCount"].int();
        let body = self.new_set(&template_hash(&self.deployment["spec"]["template"], collisions));
        let name = body["metadata"]["name"].text();
        match self.turn.create(KindId::REPLICA_SET, body) {
            Ok(set) => {
                self.announce_scaling(&set, 0);
                let message = format!("Created new replica set \"{name}\"");
                self.set_progress(&mut status, "True", "NewReplicaSetCreated", &message);
                self.new = Some(set);
            }
            Err(error) if error.reason == "AlreadyExists" => {
                status.set("collisionCount", collisions + 1)
            }
            Err(error) => {
                let message = format!("Failed to create new replica set \"{name}\": {error}");
                self.turn.warn(&self.deployment, "ReplicaSetCreateError", &message);
                self.set_progress(&mut status, "False", "ReplicaSetCreateError", &message);
            }
        }
        self.write_revision(status)?;
        self.new.clone()
    }

    /// Deletes the oldest revisions beyond the limit, if they are empty.
    pub(super) fn prune(&mut self) {
        let mut sets: Vec<_> = self.old.iter().filter(|set| !set.is_terminating()).collect();
        sets.sort_by_key(|set| annotated(set, REVISION));
        let limit = self.deployment["spec"]["revisionHistoryLimit"].int();
        for set in &sets[..sets.len().saturating_sub(limit.try_into().unwrap_or(usize::MAX))] {
            let observed = set["status"]["observedGeneration"] == set["metadata"]["generation"];
            if observed && replicas(set) == 0 && actual(set) == 0 {
                self.turn.delete(set);
            }
        }
    }

    fn new_set(&self, hash: &str) -> Json {
        let spec = &self.deployment["spec"];
        let (mut template, mut selector) = (spec["template"].clone(), spec["selector"].clone());
        template["metadata"]["labels"][HASH_LABEL] = hash.into();
        selector["matchLabels"][HASH_LABEL] = hash.into();
        let mut metadata = owned::metadata(&self.deployment, &template);
        metadata.remove("annotations");
        metadata["name"] = format!("{:.242}-{hash}", self.deployment.name().as_str()).into();
        let spec = map! {"replicas" => self.allowed_size(0), "selector" => selector, "template" => template};
        let mut set = map! {"metadata" => metadata, "spec" => spec};
        self.hand_down(&mut set);
        self.annotate_size(&mut set);
        set
    }

    /// Gives `set` the latest revision number, and what it inherits from the Deployment.
    fn hand_down(&self, set: &mut Json) {
        let next =
            self.old.iter().filter_map(|old| annotated(old, REVISION)).max().unwrap_or_default()
                + 1;
        let previous = annotated(set, REVISION);
        let mut annotations = set["metadata"]["annotations"].clone();
        for (name, value) in self.deployment["metadata"]["annotations"].entries() {
            if !NOT_INHERITED.contains(&name.as_str()) {
                annotations.set(name, value);
            }
        }
        if previous < Some(next) {
            annotations.set(REVISION, next.to_string());
            let history =
                previous.map(|previous| extended(annotations[REVISION_HISTORY].str(), previous));
            annotations.set(REVISION_HISTORY, history);
        }
        set["metadata"].set("annotations", annotations);
        set["spec"].set("minReadySeconds", &self.deployment["spec"]["minReadySeconds"]);
    }

    /// The number goes through the status subresource, where it does not raise the generation.
    fn write_revision(&mut self, status: Json) -> Option<()> {
        let mut body = self.deployment.json().clone();
        body.set("status", status);
        if let Some(new) = &self.new {
            body["metadata"]["annotations"]
                .set(REVISION, &new["metadata"]["annotations"][REVISION]);
        }
        self.deployment = self.turn.put(&self.deployment, "status", body)?;
        Some(())
    }
}

fn extended(history: &str, revision: i64) -> String {
    let history = format!("{history},{revision}");
    let mut kept = history.trim_start_matches(',');
    while kept.len() > REVISION_HISTORY_BYTES_MAX {
        kept = kept.split_once(',').map_or("", |(_, newer)| newer);
    }
    kept.into()
}
