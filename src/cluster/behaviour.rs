//! How the containers of a pod behave, as a scenario chooses.

use std::time::Duration;

use crate::api::LabelSelector;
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

/// The rules given so far. The latest that matches wins.
#[derive(Default)]
pub struct Behaviours(Vec<(PodMatch, Behaviour)>);

impl Behaviours {
    pub fn set(&mut self, pods: PodMatch, behaviour: Behaviour) {
        self.0.push((pods, behaviour));
    }
}
