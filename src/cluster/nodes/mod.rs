//! What becomes of nodes that fail, and of the pods on them.

mod eviction;
mod lifecycle;
mod pod_gc;

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::actor::{Turn, after};
use super::conditions::{new_condition, set_condition};
use crate::api::{Key, Object};
use crate::json::Json;
pub use eviction::TaintEviction;
pub use lifecycle::{Lifecycle, NAME as LIFECYCLE};
pub use pod_gc::PodCollector;

/// When each pod was first seen to be in trouble.
#[derive(Default)]
struct Countdowns(FxHashMap<Key, Timestamp>);

impl Countdowns {
    /// Whether `pod` has been in trouble for `seconds`. If not, it is looked at again then.
    fn has_run_out(&mut self, pod: &Key, seconds: i64, turn: &mut Turn<'_>) -> bool {
        let since = *self.0.entry(pod.clone()).or_insert(turn.now());
        turn.is_due(pod, after(since, seconds))
    }

    /// Says whether there was one.
    fn stop(&mut self, pod: &Key) -> bool {
        self.0.remove(pod).is_some()
    }
}

/// The status of `pod`, marked as about to be deleted through no fault of its own.
fn disrupted(pod: &Object, reason: &str, message: &str, now: Timestamp) -> Json {
    let mut status = pod["status"].clone();
    let mut target = new_condition("DisruptionTarget", true, reason, message);
    target.set("observedGeneration", &pod["metadata"]["generation"]);
    set_condition(&mut status, target, now);
    status
}
