//! Rolls a Deployment from one ReplicaSet to the next.

mod revisions;
mod scaling;
mod status;

use super::controller::{Controller, owner};
use super::owned::{self, Round, scaled};
use super::selectors::Selectors;
use crate::api::{Change, Key, KindId, Object, Server};
use crate::cluster::actor::Turn;
use crate::cluster::pods::is_finished;
use crate::json::Json;

#[derive(Default)]
pub struct Deployments;

impl Controller for Deployments {
    const NAME: &'static str = "deployment-controller";
    const KIND: KindId = KindId::DEPLOYMENT;
    const OWNS: &'static [KindId] = &[KindId::REPLICA_SET];

    fn sync(&mut self, deployment: &Object, turn: &mut Turn<'_>) -> Option<()> {
        let mut old = owned::claim(turn, deployment, KindId::REPLICA_SET, |_| true)?;
        old.sort_by_cached_key(owned::by_age);
        let new = old
            .iter()
            .position(|set| revisions::is_current(set, deployment))
            .map(|at| old.remove(at));
        Rollout { turn, deployment: deployment.clone(), new, old }.sync()
    }

    fn minds(change: &Change) -> bool {
        change.new.as_ref().is_none_or(|pod| is_finished(pod))
    }

    /// A Deployment that recreates its pods waits for the old ones to end.
    fn concerned(change: &Change, server: &Server, _: &Selectors) -> Vec<Key> {
        let pod = Some(change.object()).filter(|object| object.key().kind == KindId::POD);
        let set = pod.and_then(|pod| server.get(&owner(pod, KindId::REPLICA_SET, server)?));
        let deployment = set.and_then(|set| server.get(&owner(set, KindId::DEPLOYMENT, server)?));
        deployment.filter(|it| !rolls(it)).map(|it| it.key().clone()).into_iter().collect()
    }

    fn size(&self, _: &Object) -> i64 {
        0
    }
}

/// One sync of a Deployment. Its objects are kept as last written.
struct Rollout<'a, 'b> {
    turn: &'a mut Turn<'b>,
    deployment: Object,
    /// The ReplicaSet of the present template.
    new: Option<Object>,
    /// The others, the oldest first.
    old: Vec<Object>,
}

impl Rollout<'_, '_> {
    fn sync(mut self) -> Option<()> {
        self.refresh_new_set()?;
        if self.deployment.is_terminating() {
            return self.report_counts();
        }
        self.report_pause()?;
        let paused = self.deployment["spec"]["paused"].is_true();
        if paused || self.was_rescaled() {
            self.rescale()?;
            if paused {
                self.prune();
            }
            return self.report_counts();
        }
        let moved = if rolls(&self.deployment) { self.roll()? } else { self.recreate()? };
        if !moved && self.is_complete(&self.deployment["status"]) {
            self.prune();
        }
        self.report_progress()
    }

    /// Takes one step up or down, and says whether there was one to take.
    fn roll(&mut self) -> Option<bool> {
        let new = self.new.clone().or_else(|| self.create_new_set())?;
        let size = self.allowed_size(replicas(&new));
        if size != replicas(&new) {
            return self.scale(&new, size).map(|()| true);
        }
        let before = self.total(replicas);
        let min_available = self.wanted() - self.max_unavailable();
        let mut spare = before - min_available - (replicas(&new) - available(&new));
        if spare <= 0 {
            return Some(false);
        }
        // Old pods that are unavailable anyway go first, or they would block the rollout.
        for set in self.old.clone() {
            let cut = (replicas(&set) - available(&set)).clamp(0, spare);
            spare -= cut;
            self.shrink(&set, cut)?;
        }
        let mut spare = (self.total(available) - min_available).max(0);
        for set in self.old.clone() {
            let cut = replicas(&set).min(spare);
            spare -= cut;
            self.shrink(&set, cut)?;
        }
        Some(self.total(replicas) != before)
    }

    /// Says whether old pods are still on their way out.
    fn recreate(&mut self) -> Option<bool> {
        let mut ending = false;
        for set in self.old.clone() {
            let mut pods = owned::controlled(self.turn, &set, KindId::POD).into_iter();
            ending |= replicas(&set) > 0 || actual(&set) > 0 || pods.any(|pod| !is_finished(&pod));
            self.shrink(&set, replicas(&set))?;
        }
        if !ending {
            let new = self.new.clone().or_else(|| self.create_new_set())?;
            self.shrink(&new, replicas(&new) - self.wanted())?;
        }
        Some(ending)
    }

    /// How large the new ReplicaSet may be now, if it has `size`.
    fn allowed_size(&self, size: i64) -> i64 {
        let room = (self.wanted() + self.max_surge() - self.total(replicas)).max(0);
        if rolls(&self.deployment) { self.wanted().min(size + room) } else { self.wanted() }
    }

    fn sets(&self) -> impl Iterator<Item = &Object> {
        self.old.iter().chain(&self.new)
    }

    fn total(&self, count: impl Fn(&Object) -> i64) -> i64 {
        self.sets().map(count).sum()
    }

    fn wanted(&self) -> i64 {
        replicas(&self.deployment)
    }

    fn limits(&self) -> &Json {
        &self.deployment["spec"]["strategy"]["rollingUpdate"]
    }

    fn max_surge(&self) -> i64 {
        scaled(&self.limits()["maxSurge"], self.wanted(), Round::Up)
    }

    fn max_unavailable(&self) -> i64 {
        let allowed = scaled(&self.limits()["maxUnavailable"], self.wanted(), Round::Down);
        // If both limits round to zero, no rollout could start.
        let least = i64::from(rolls(&self.deployment) && self.max_surge() == 0);
        allowed.max(least).min(self.wanted())
    }
}

fn rolls(deployment: &Object) -> bool {
    deployment["spec"]["strategy"]["type"] != "Recreate"
}

fn replicas(object: &Object) -> i64 {
    object["spec"]["replicas"].int()
}

fn actual(set: &Object) -> i64 {
    set["status"]["replicas"].int()
}

fn available(set: &Object) -> i64 {
    set["status"]["availableReplicas"].int()
}

/// The number in an annotation.
fn annotated(object: &Json, name: &str) -> Option<i64> {
    object["metadata"]["annotations"][name].str().parse::<i32>().ok().map(i64::from)
}
