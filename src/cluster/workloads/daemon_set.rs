//! Keeps one pod on each node that suits it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::controller::Controller;
use super::history::{History, REVISION_LABEL};
use super::owned::{self, Round, count, nonzero, scaled};
use super::selectors::Selectors;
use crate::api::{Change, Key, KindId, Object, Server};
use crate::cluster::actor::{Turn, after};
use crate::cluster::index::alters;
use crate::cluster::placement::{REPELLING, REQUIRED, untolerated, wants_node};
use crate::cluster::pods::{is_finished, is_ready, node_name, phase};
use crate::json::{Json, Text};

const GENERATION: &str = "deprecated.daemonset.template.generation";
const BACKOFF_SECONDS_MAX: i64 = 15 * 60;

/// The troubles of a node that its daemons sit out.
const TOLERATED: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

/// By node: when a failed pod was last replaced, and how many seconds the next must wait.
type Backoffs = FxHashMap<Text, (Timestamp, i64)>;

#[derive(Default)]
pub struct DaemonSets(FxHashMap<Key, Backoffs>);

impl Controller for DaemonSets {
    const NAME: &'static str = "daemonset-controller";
    const KIND: KindId = KindId::DAEMON_SET;
    const OWNS: &'static [KindId] = &[KindId::POD, KindId::CONTROLLER_REVISION];

    fn heeds(_: &Object, is_own: bool) -> bool {
        !is_own
    }

    fn sync(&mut self, set: &Object, turn: &mut Turn<'_>) -> Option<()> {
        (!set.is_terminating()).then_some(())?;
        let history = History::record(turn, set, REVISION_LABEL)?;
        let pods = owned::claim(turn, set, KindId::POD, |_| true)?;
        let hash = history.latest.labels()[REVISION_LABEL].clone();
        let pod = daemon(set, &hash);
        let posts = posts(turn.server, &pod["spec"], &pods);
        let mut daemons = Daemons { turn, set, hash, pod, acted: false };
        let backoffs = self.0.entry(set.key().clone()).or_default();
        for (node, post) in &posts {
            daemons.staff(node, post, backoffs);
        }
        if !daemons.acted && set["spec"]["updateStrategy"]["type"] != "OnDelete" {
            daemons.roll(&posts);
        }
        let mut status = daemons.status(&posts);
        status.set("collisionCount", nonzero(history.collisions));
        history.truncate(turn, set, |old| {
            pods.iter().any(|pod| pod.labels()[REVISION_LABEL] == old.labels()[REVISION_LABEL])
        });
        turn.update_status(set, status).map(drop)
    }

    fn forget(&mut self, gone: &Object) {
        self.0.remove(gone.key());
    }

    fn concerned(change: &Change, server: &Server, _: &Selectors) -> Vec<Key> {
        let moves_daemons = change.key().kind == KindId::NODE
            && (alters(change, Object::labels) || alters(change, |node| &node["spec"]["taints"]));
        if !moves_daemons {
            return Vec::new();
        }
        server.list(KindId::DAEMON_SET, "").map(|set| set.key().clone()).collect()
    }
}

/// A node, as one DaemonSet sees it.
#[derive(Default)]
struct Post {
    exists: bool,
    /// Whether a daemon should start here, and whether one that is here may stay.
    wants: bool,
    keeps: bool,
    /// Bound ones first, then the oldest.
    pods: Vec<Object>,
}

fn posts(server: &Server, spec: &Json, pods: &[Object]) -> BTreeMap<Text, Post> {
    let post = |node: &Object| {
        let suits = wants_node(spec, node)
            && spec.get("nodeName").is_none_or(|name| *name == **node.name());
        let bears = |effects| {
            untolerated(&node["spec"]["taints"], &spec["tolerations"], effects).next().is_none()
        };
        let post = Post {
            exists: true,
            wants: suits && bears(REPELLING),
            keeps: suits && bears(&["NoExecute"]),
            pods: Vec::new(),
        };
        (node.name().clone(), post)
    };
    let mut posts: BTreeMap<Text, Post> = server.list(KindId::NODE, "").map(post).collect();
    let mut pods = pods.to_vec();
    pods.retain(|pod| !(is_finished(pod) && pod.is_terminating()));
    pods.sort_by_cached_key(|pod| (node_name(pod).is_empty(), owned::by_age(pod)));
    for pod in pods {
        let aimed_at = &pod["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][0]["matchFields"]
            [0]["values"][0];
        posts
            .entry(pod["spec"].get("nodeName").unwrap_or(aimed_at).text())
            .or_default()
            .pods
            .push(pod.clone());
    }
    posts
}

/// The pod of `set`, for no node yet.
fn daemon(set: &Object, hash: &Json) -> Json {
    let mut pod = owned::new_pod(set, &set["spec"]["template"]);
    pod["metadata"]["labels"].set(REVISION_LABEL, hash);
    pod["metadata"]["labels"]
        .set("pod-template-generation", &set["metadata"]["annotations"][GENERATION]);
    let networkless =
        pod["spec"]["hostNetwork"].is_true().then_some(("network-unavailable", "NoSchedule"));
    let tolerations = pod["spec"]["tolerations"].list_mut();
    for (trouble, effect) in TOLERATED.into_iter().chain(networkless) {
        let toleration = map! {"key" => format!("node.kubernetes.io/{trouble}"), "operator" => "Exists", "effect" => effect};
        let same = |other: &Json| {
            toleration.entries().iter().all(|(field, value)| other[field.as_str()] == *value)
        };
        match tolerations.iter().position(same) {
            Some(at) => tolerations[at] = toleration,
            None => tolerations.push(toleration),
        }
    }
    pod
}

/// One sync of a DaemonSet.
struct Daemons<'a, 'b> {
    turn: &'a mut Turn<'b>,
    set: &'a Object,
    /// The revision of the template, and its pod.
    hash: Json,
    pod: Json,
    acted: bool,
}

impl Daemons<'_, '_> {
    /// Starts the pod that a node lacks, and ends those that it should not have.
    fn staff(&mut self, node: &Text, post: &Post, backoffs: &mut Backoffs) -> Option<()> {
        let live = post.pods.iter().filter(|pod| !pod.is_terminating());
        if !post.keeps {
            // Pods that are bound to a node that is gone are the pod collector's.
            live.filter(|pod| post.exists || node_name(pod).is_empty())
                .for_each(|pod| self.delete(pod));
            return Some(());
        }
        let (ended, running): (Vec<_>, Vec<_>) = live.partition(|pod| is_finished(pod));
        ended.into_iter().for_each(|pod| self.bury(node, pod, backoffs));
        let surges = self.limit("maxSurge", 1) > 0;
        if post.wants && (post.pods.is_empty() || (surges && running.is_empty())) {
            return self.create(node);
        }
        let (new, old): (Vec<_>, Vec<_>) =
            running.into_iter().partition(|pod| !surges || self.is_updated(pod));
        new.iter().skip(1).chain(old.iter().skip(1)).for_each(|pod| self.delete(pod));
        if let (Some(new), Some(old)) = (new.first(), old.first())
            && (!is_ready(old) || self.is_available(new))
        {
            self.delete(old);
        }
        Some(())
    }

    /// Deletes a pod that has ended. Failures on one node wait ever longer, lest they loop.
    fn bury(&mut self, node: &Text, pod: &Object, backoffs: &mut Backoffs) {
        let place = format!("daemon pod {}/{} on node {node}", pod.namespace(), pod.name());
        if phase(pod) == "Succeeded" {
            self.turn.note(
                self.set,
                "SucceededDaemonPod",
                &format!("Found succeeded {place}, will try to delete it"),
            );
            return self.delete(pod);
        }
        let now = self.turn.now();
        let recent = backoffs.get(node).filter(|(at, _)| now < after(*at, 2 * BACKOFF_SECONDS_MAX));
        let (last, seconds) = recent.copied().unwrap_or((now, 0));
        if self.turn.is_due(self.set.key(), after(last, seconds)) {
            backoffs.insert(node.clone(), (now, (2 * seconds).clamp(1, BACKOFF_SECONDS_MAX)));
            self.turn.warn(
                self.set,
                "FailedDaemonPod",
                &format!("Found failed {place}, will try to kill it"),
            );
            self.delete(pod);
        }
    }

    /// Replaces outdated pods: the broken ones at once, and the others as the budget allows.
    fn roll(&mut self, posts: &BTreeMap<Text, Post>) {
        let wanted = count(posts.values(), |post| post.wants);
        let surge = self.limit("maxSurge", wanted);
        let mut budget =
            if surge > 0 { surge } else { self.limit("maxUnavailable", wanted).max(1) };
        let (mut broken, mut sound) = (Vec::new(), Vec::new());
        for (node, post) in posts.iter().filter(|(_, post)| post.wants || !post.pods.is_empty()) {
            let live: Vec<_> = post.pods.iter().filter(|pod| !pod.is_terminating()).collect();
            let serving = matches!(live[..], [only] if self.is_available(only));
            if let [old] = live[..]
                && !self.is_updated(old)
            {
                if serving { &mut sound } else { &mut broken }.push((node, post, old));
            }
            budget -= i64::from(if surge > 0 { live.len() > 1 } else { !serving });
        }
        // The real controller takes the nodes in the order of a Go map.
        let allowed = sound.len().min(budget.try_into().unwrap_or_default());
        if allowed > 0 {
            let first = self.turn.choose(sound.len());
            sound.rotate_left(first);
        }
        for (node, post, old) in broken.into_iter().chain(sound.into_iter().take(allowed)) {
            if surge > 0 && post.wants {
                self.create(node);
            } else {
                self.delete(old);
            }
        }
    }

    fn status(&mut self, posts: &BTreeMap<Text, Post>) -> Json {
        let wanted = count(posts.values(), |post| post.wants);
        let pods = || posts.values().filter(|post| post.wants).filter_map(|post| post.pods.first());
        let available = count(pods(), |pod| self.is_available(pod));
        map! {
            "observedGeneration" => &self.set["metadata"]["generation"],
            "desiredNumberScheduled" => wanted,
            "currentNumberScheduled" => pods().count(),
            "numberMisscheduled" => count(posts.values(), |post| post.exists && !post.wants && !post.pods.is_empty()),
            "numberReady" => count(pods(), |pod| is_ready(pod)),
            "updatedNumberScheduled" => nonzero(count(pods(), |pod| self.is_updated(pod))),
            "numberAvailable" => nonzero(available),
            "numberUnavailable" => nonzero(wanted - available),
            "conditions" => &self.set["status"]["conditions"],
        }
    }

    /// The scheduler binds the pod, which an affinity ties to its node.
    fn create(&mut self, node: &Text) -> Option<()> {
        // After one refusal the others would be refused too.
        (!self.turn.retry).then_some(())?;
        let field = map! {"key" => "metadata.name", "operator" => "In", "values" => list![node]};
        let mut pod = self.pod.clone();
        pod["spec"]["affinity"]["nodeAffinity"][REQUIRED] =
            map! {"nodeSelectorTerms" => list![map! {"matchFields" => list![field]}]};
        self.acted = true;
        owned::create_pod(self.turn, self.set, pod).ok().map(drop)
    }

    fn delete(&mut self, pod: &Object) {
        self.acted = true;
        owned::delete_pod(self.turn, self.set, pod);
    }

    fn limit(&self, name: &str, nodes: i64) -> i64 {
        let strategy = &self.set["spec"]["updateStrategy"];
        if strategy["type"] == "OnDelete" {
            0
        } else {
            scaled(&strategy["rollingUpdate"][name], nodes, Round::Up)
        }
    }

    fn is_updated(&self, pod: &Object) -> bool {
        pod.labels()[REVISION_LABEL] == self.hash
    }

    fn is_available(&mut self, pod: &Object) -> bool {
        owned::is_available(self.turn, self.set, pod)
    }
}
