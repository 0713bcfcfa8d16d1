//! Resizes ReplicaSets, and shares a change of `replicas` among those of a rollout.

use std::cmp::Ordering;

use super::{Rollout, annotated, available, replicas, rolls};
use crate::api::Object;
use crate::cluster::workloads::owned::by_age;
use crate::json::Json;

/// The Deployment's size, without and with its surge, when a ReplicaSet was last resized.
pub const DESIRED_REPLICAS: &str = "deployment.kubernetes.io/desired-replicas";
pub const MAX_REPLICAS: &str = "deployment.kubernetes.io/max-replicas";

impl Rollout<'_, '_> {
    pub(super) fn was_rescaled(&self) -> bool {
        self.active()
            .iter()
            .filter_map(|set| annotated(set, DESIRED_REPLICAS))
            .any(|size| size != self.wanted())
    }

    /// Follows `replicas` without moving the rollout on.
    pub(super) fn rescale(&mut self) -> Option<()> {
        let (active, wanted) = (self.active(), self.wanted());
        if active.len() <= 1 {
            let only = active.first().or(self.sets().last()).cloned();
            return only.map_or(Some(()), |set| self.shrink(&set, replicas(&set) - wanted));
        }
        let saturated = self.new.as_ref().is_some_and(|new| {
            annotated(new, DESIRED_REPLICAS) == Some(wanted)
                && replicas(new) == wanted
                && available(new) == wanted
        });
        if saturated {
            self.old.clone().iter().try_for_each(|set| self.shrink(set, replicas(set)))
        } else if rolls(&self.deployment) {
            self.share_out(active)
        } else {
            Some(())
        }
    }

    /// Each ReplicaSet keeps its share, and the largest takes what rounding leaves.
    fn share_out(&mut self, mut sets: Vec<Object>) -> Option<()> {
        let allowed = if self.wanted() > 0 { self.wanted() + self.max_surge() } else { 0 };
        let change = allowed - self.total(replicas);
        // Among equals, the newer grows first and the older shrinks first.
        sets.sort_by_cached_key(by_age);
        if change > 0 {
            sets.reverse();
        }
        sets.sort_by_key(|set| -replicas(set));
        let mut left = change;
        let mut sizes = Vec::new();
        for set in &sets {
            let before =
                annotated(set, MAX_REPLICAS).unwrap_or(self.deployment["status"]["replicas"].int());
            let fair = match before {
                ..=0 => 0,
                _ => {
                    (replicas(set) as f64 * allowed as f64 / before as f64).round() as i64
                        - replicas(set)
                }
            };
            let share = match left.cmp(&0) {
                Ordering::Equal => 0,
                _ if change > 0 => fair.min(left),
                _ => fair.max(left),
            };
            left -= share;
            sizes.push(replicas(set) + share);
        }
        sizes[0] = (sizes[0] + left).max(0);
        sets.iter().zip(sizes).try_for_each(|(set, size)| self.scale(set, size))
    }

    /// Takes `cut` replicas from `set`, or adds them if it is negative. Zero writes nothing.
    pub(super) fn shrink(&mut self, set: &Object, cut: i64) -> Option<()> {
        if cut == 0 { Some(()) } else { self.scale(set, replicas(set) - cut) }
    }

    pub(super) fn scale(&mut self, set: &Object, size: i64) -> Option<()> {
        let mut body = set.json().clone();
        body["spec"].set("replicas", size);
        self.annotate_size(&mut body);
        let scaled = self.turn.update(set, body)?;
        self.announce_scaling(&scaled, replicas(set));
        *self.old.iter_mut().chain(&mut self.new).find(|kept| kept.key() == set.key())? = scaled;
        Some(())
    }

    pub(super) fn annotate_size(&self, set: &mut Json) {
        let annotations = &mut set["metadata"]["annotations"];
        annotations.set(DESIRED_REPLICAS, self.wanted().to_string());
        annotations.set(MAX_REPLICAS, (self.wanted() + self.max_surge()).to_string());
    }

    pub(super) fn announce_scaling(&mut self, set: &Object, from: i64) {
        let to = replicas(set);
        if from != to {
            let direction = if from < to { "up" } else { "down" };
            let message =
                format!("Scaled {direction} replica set {} from {from} to {to}", set.name());
            self.turn.note(&self.deployment, "ScalingReplicaSet", &message);
        }
    }

    fn active(&self) -> Vec<Object> {
        self.sets().filter(|set| replicas(set) > 0).cloned().collect()
    }
}
