//! How the containers of a pod behave, as a scenario chooses.

use std::time::Duration;

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use crate::api::{LabelSelector, Object};
use crate::json::Text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Behaviour {
    /// Starts, and is ready a moment later.
    Ready,
    /// Starts, and is ready only after this long.
    ReadyAfter(Duration),
    NeverReady,
    CrashLoop,
    PullFailure,
    /// Exits with 0 after this long.
    Succeeds(Duration),
    /// Exits with 1 after this long.
    Fails(Duration),
}

#[derive(Clone, Debug)]
pub enum PodMatch {
    /// Containers with this image.
    Image(Text),
    /// All containers of these pods. An empty namespace or name matches any.
    Pods { namespace: Text, name: Text, labels: LabelSelector },
}

impl PodMatch {
    pub(super) fn matches(&self, pod: &Object, image: &str) -> bool {
        match self {
            PodMatch::Image(wanted) => wanted == image,
            PodMatch::Pods { namespace, name, labels } => {
                (namespace.is_empty() || namespace == pod.namespace())
                    && (name.is_empty() || name == pod.name())
                    && labels.matches(pod.labels())
            }
        }
    }
}

/// What the scenario has said so far about pods and nodes.
#[derive(Default)]
pub struct Behaviours {
    /// The latest that matches wins.
    rules: Vec<(PodMatch, Behaviour)>,
    lost_since: FxHashMap<Text, Timestamp>,
}

impl Behaviours {
    pub fn set(&mut self, pods: PodMatch, behaviour: Behaviour) {
        self.rules.push((pods, behaviour));
    }

    /// How a container of `pod` that runs `image` behaves, if a rule says so.
    pub(super) fn of(&self, pod: &Object, image: &str) -> Option<Behaviour> {
        let mut rules = self.rules.iter().rev();
        rules.find(|(pods, _)| pods.matches(pod, image)).map(|(_, behaviour)| *behaviour)
    }

    pub(super) fn lose(&mut self, node: &str, now: Timestamp) {
        self.lost_since.entry(node.into()).or_insert(now);
    }

    pub(super) fn recover(&mut self, node: &str) {
        self.lost_since.remove(node);
    }

    /// Since when the kubelet of `node` has been silent.
    pub(super) fn lost_since(&self, node: &str) -> Option<Timestamp> {
        self.lost_since.get(node).copied()
    }
}
