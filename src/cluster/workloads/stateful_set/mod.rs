//! Keeps numbered pods, each with its own claims, and replaces them in order.

mod claims;

use std::collections::BTreeMap;
use std::ops::Range;

use super::controller::Controller;
use super::history::{History, REVISION_LABEL, template_of};
use super::owned::{self, BURST, count, nonzero};
use crate::api::{KindId, Object};
use crate::cluster::actor::Turn;
use crate::cluster::pods::{is_finished, is_ready, phase};
use crate::json::Json;

const NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
const INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";

#[derive(Default)]
pub struct StatefulSets;

impl Controller for StatefulSets {
    const NAME: &'static str = "statefulset-controller";
    const KIND: KindId = KindId::STATEFUL_SET;
    const OWNS: &'static [KindId] = &[KindId::POD];

    fn heeds(_: &Object, is_own: bool) -> bool {
        !is_own
    }

    fn sync(&mut self, set: &Object, turn: &mut Turn<'_>) -> Option<()> {
        let pods = owned::claim(turn, set, KindId::POD, |pod| ordinal(set, pod).is_some())?;
        let pods = pods.into_iter().filter_map(|pod| Some((ordinal(set, &pod)?, pod))).collect();
        let history = History::record(turn, set, "controller.kubernetes.io/hash")?;
        let start = set["spec"]["ordinals"]["start"].int();
        let mut members = Members {
            turn,
            set,
            pods,
            wanted: start..start + set["spec"]["replicas"].int(),
            ordered: set["spec"]["podManagementPolicy"] != "Parallel",
            current: history.named(set["status"]["currentRevision"].str()).clone(),
            update: history.latest.clone(),
        };
        let mut status = members.status();
        status.set("collisionCount", history.collisions);
        if !set.is_terminating() {
            members.advance();
        }
        let (pods, current) = (members.pods, status["currentRevision"].text());
        turn.update_status(set, status)?;
        history.truncate(turn, set, |old| {
            *old.name() == current || pods.values().any(|pod| is_of(pod, old))
        });
        Some(())
    }
}

/// One sync of a StatefulSet. A step that gives `None` ends it: there is something to wait for.
struct Members<'a, 'b> {
    turn: &'a mut Turn<'b>,
    set: &'a Object,
    /// By ordinal, as they were when the sync began.
    pods: BTreeMap<i64, Object>,
    wanted: Range<i64>,
    /// Whether each pod waits for those before it.
    ordered: bool,
    /// The revision that the pods come from, and the one that they go to.
    current: Object,
    update: Object,
}

impl Members<'_, '_> {
    fn advance(&mut self) -> Option<()> {
        self.fill()?;
        self.drain()?;
        self.roll()
    }

    /// Brings up the wanted pods, from the lowest.
    fn fill(&mut self) -> Option<()> {
        let mut created = 0;
        for ordinal in self.wanted.clone() {
            let serving = match self.pods.get(&ordinal).cloned() {
                None => {
                    created += 1;
                    (created <= BURST).then_some(())?;
                    self.create(ordinal)?;
                    false
                }
                Some(pod) if is_finished(&pod) => {
                    self.delete(&pod);
                    false
                }
                Some(pod) => self.tend(ordinal, &pod)?,
            };
            (serving || !self.ordered).then_some(())?;
        }
        Some(())
    }

    /// Repairs what belongs to a pod, and says whether it is serving.
    fn tend(&mut self, ordinal: i64, pod: &Object) -> Option<bool> {
        if phase(pod) == "Pending" {
            self.create_claims(ordinal)?;
        }
        let serving = self.is_serving(pod);
        if serving || !self.ordered {
            self.own_claims(ordinal, pod)?;
            if pod.labels()[NAME_LABEL] != **pod.name() {
                self.turn.patch(
                    pod,
                    map! {"metadata" => map! {"labels" => identity(pod.name(), ordinal)}},
                )?;
            }
        }
        Some(serving)
    }

    /// Takes down the unwanted pods, from the highest.
    fn drain(&mut self) -> Option<()> {
        let mut unwanted = self.pods.clone();
        unwanted.retain(|ordinal, _| !self.wanted.contains(ordinal));
        for (ordinal, pod) in &unwanted {
            self.own_claims(*ordinal, pod)?;
        }
        let first_broken = unwanted.values().find(|pod| !self.is_serving(pod)).map(Object::key);
        for pod in unwanted.values().rev() {
            // A broken pod goes only if no lower one is broken too.
            if !self.ordered || self.is_serving(pod) || first_broken == Some(pod.key()) {
                self.delete(pod);
            }
            (!self.ordered).then_some(())?;
        }
        Some(())
    }

    /// Deletes the highest outdated pod, once all those above it are serving.
    fn roll(&mut self) -> Option<()> {
        if self.set["spec"]["updateStrategy"]["type"] == "OnDelete" {
            return Some(());
        }
        for ordinal in
            (self.wanted.start + self.partition().unwrap_or_default()..self.wanted.end).rev()
        {
            let pod = self.pods.get(&ordinal)?.clone();
            if !is_of(&pod, &self.update) && !is_finished(&pod) {
                self.delete(&pod);
                return None;
            }
            self.is_serving(&pod).then_some(())?;
        }
        Some(())
    }

    fn create(&mut self, ordinal: i64) -> Option<()> {
        let name = self.pod_name(ordinal);
        self.create_claims(ordinal)?;
        let created = self.turn.create(KindId::POD, self.new_pod(ordinal));
        self.record(
            "Create",
            &format!("Pod {name}"),
            created.as_ref().err().map(|error| &*error.message),
        );
        self.own_claims(ordinal, &created.ok()?)
    }

    fn delete(&mut self, pod: &Object) {
        if !pod.is_terminating() && self.turn.delete(pod) {
            self.record("Delete", &format!("Pod {}", pod.name()), None);
        }
    }

    fn record(&mut self, verb: &str, what: &str, failure: Option<&str>) {
        let deed = format!("{} {what} in StatefulSet {}", verb.to_lowercase(), self.set.name());
        let success = if what.starts_with("Claim") { "success" } else { "successful" };
        match failure {
            None => {
                self.turn.note(self.set, &format!("Successful{verb}"), &format!("{deed} {success}"))
            }
            Some(error) => self.turn.warn(
                self.set,
                &format!("Failed{verb}"),
                &format!("{deed} failed error: {error}"),
            ),
        }
    }

    fn new_pod(&self, ordinal: i64) -> Json {
        let rolling = self.set["spec"]["updateStrategy"]["type"] != "OnDelete";
        let unrolled = if rolling { self.set["status"]["currentReplicas"].int() } else { 0 };
        let held_back = ordinal < self.wanted.start + self.partition().unwrap_or(unrolled);
        let revision = if held_back { &self.current } else { &self.update };
        let name = self.pod_name(ordinal);
        let mut pod = owned::new_pod(self.set, template_of(revision));
        for (label, value) in identity(&name, ordinal).entries() {
            pod["metadata"]["labels"].set(label, value);
        }
        pod["metadata"]["labels"].set(REVISION_LABEL, revision.name());
        pod["metadata"].set("name", name.as_str());
        pod["spec"].set("hostname", name);
        pod["spec"].set("subdomain", &self.set["spec"]["serviceName"]);
        self.mount_claims(ordinal, &mut pod["spec"]);
        pod
    }

    fn status(&mut self) -> Json {
        let pods = || self.pods.values();
        let of = |revision| count(pods(), |pod| !pod.is_terminating() && is_of(pod, revision));
        let running = || pods().filter(|pod| phase(pod) == "Running");
        let (ready, updated) = (count(running(), |pod| is_ready(pod)), of(&self.update));
        let rolled_out = self.set["spec"]["updateStrategy"]["type"] != "OnDelete"
            && ready.min(updated) >= self.set["spec"]["replicas"].int();
        let current = if rolled_out { &self.update } else { &self.current };
        map! {
            "observedGeneration" => &self.set["metadata"]["generation"],
            "replicas" => self.pods.len(),
            "readyReplicas" => nonzero(ready),
            "availableReplicas" => count(running(), |pod| owned::is_available(self.turn, self.set, pod)),
            "currentRevision" => current.name(),
            "currentReplicas" => nonzero(of(current)),
            "updateRevision" => self.update.name(),
            "updatedReplicas" => nonzero(updated),
            "conditions" => &self.set["status"]["conditions"],
        }
    }

    fn is_serving(&mut self, pod: &Object) -> bool {
        phase(pod) == "Running"
            && !pod.is_terminating()
            && owned::is_available(self.turn, self.set, pod)
    }

    fn partition(&self) -> Option<i64> {
        self.set["spec"]["updateStrategy"]["rollingUpdate"]["partition"].as_i64()
    }

    fn pod_name(&self, ordinal: i64) -> String {
        format!("{}-{ordinal}", self.set.name())
    }
}

/// The number in the name of a pod of `set`.
fn ordinal(set: &Object, pod: &Object) -> Option<i64> {
    let (parent, ordinal) = pod.name().rsplit_once('-')?;
    ordinal.parse::<i32>().ok().filter(|_| parent == set.name()).map(i64::from)
}

fn identity(name: &str, ordinal: i64) -> Json {
    map! {NAME_LABEL => name, INDEX_LABEL => ordinal.to_string()}
}

fn is_of(pod: &Object, revision: &Object) -> bool {
    pod.labels()[REVISION_LABEL] == **revision.name()
}
