//! Making, adopting, counting and deleting what a workload owns.

use std::cmp::Reverse;

use jiff::Timestamp;

use crate::api::{Error, KindId, LabelSelector, Object};
use crate::cluster::actor::Turn;
use crate::cluster::conditions::condition;
use crate::cluster::pods::{available_at, is_ready, node_name, phase};
use crate::cluster::writes::controller_reference;
use crate::json::{Json, Text};

/// The most pods that one sync creates or deletes.
pub const BURST: usize = 500;

/// The `eligible` objects of `kind` that `owner` controls, once it has adopted the orphans that its
/// selector matches and released what it no longer does.
pub fn claim(
    turn: &mut Turn<'_>,
    owner: &Object,
    kind: KindId,
    eligible: impl Fn(&Object) -> bool,
) -> Option<Vec<Object>> {
    let selector = LabelSelector::from_json(&owner["spec"]["selector"]).ok()?;
    let selects = |object: &Object| selector.matches(object.labels());
    let owned = controlled(turn, owner, kind).into_iter().filter(&eligible);
    let (mut kept, strayed): (Vec<_>, Vec<_>) = owned.partition(selects);
    if owner.is_terminating() {
        return Some(kept);
    }
    for stray in strayed {
        turn.set_metadata_list(&stray, "ownerReferences", other_owners(&stray, owner))?;
    }
    let has_orphans = turn.index.orphans(kind, owner.namespace()).next().is_some();
    let candidates = match kind {
        KindId::POD if has_orphans => {
            turn.pods_selected(owner.namespace(), &owner["spec"]["selector"])
        }
        _ => turn.orphans(kind, owner.namespace()),
    };
    for orphan in candidates {
        if orphan.controller().is_none()
            && !orphan.is_terminating()
            && eligible(&orphan)
            && selects(&orphan)
        {
            let owners = other_owners(&orphan, owner).chain([controller_reference(owner)]);
            kept.push(turn.set_metadata_list(&orphan, "ownerReferences", owners)?);
        }
    }
    Some(kept)
}

/// The objects of `kind` whose controller is `owner`.
pub fn controlled(turn: &Turn<'_>, owner: &Object, kind: KindId) -> Vec<Object> {
    let mut objects = turn.dependents(owner, kind);
    objects.retain(|object| is_controlled_by(object, owner));
    objects
}

pub fn is_controlled_by(object: &Object, owner: &Object) -> bool {
    object.namespace() == owner.namespace()
        && object.controller().is_some_and(|controller| controller["uid"] == owner.uid())
}

fn other_owners(object: &Object, owner: &Object) -> impl Iterator<Item = Json> {
    let owners = object["metadata"]["ownerReferences"].items().iter();
    owners.filter(|other| other["uid"] != owner.uid()).cloned()
}

/// The metadata of something that `owner` controls, with the labels and annotations of `like`.
pub fn metadata(owner: &Object, like: &Json) -> Json {
    map! {
        "namespace" => owner.namespace(),
        "labels" => &like["metadata"]["labels"],
        "annotations" => &like["metadata"]["annotations"],
        "ownerReferences" => list![controller_reference(owner)],
    }
}

pub fn new_pod(owner: &Object, template: &Json) -> Json {
    let mut metadata = metadata(owner, template);
    metadata.set("generateName", format!("{}-", owner.name()));
    metadata.set("finalizers", &template["metadata"]["finalizers"]);
    map! {"metadata" => metadata, "spec" => &template["spec"]}
}

pub fn create_pod(turn: &mut Turn<'_>, owner: &Object, pod: Json) -> Result<Object, Error> {
    let created = turn.create(KindId::POD, pod);
    match &created {
        Ok(pod) => turn.note(owner, "SuccessfulCreate", &format!("Created pod: {}", pod.name())),
        Err(error) => turn.warn(owner, "FailedCreate", &format!("Error creating: {error}")),
    }
    created
}

pub fn delete_pod(turn: &mut Turn<'_>, owner: &Object, pod: &Object) {
    if turn.delete(pod) {
        turn.note(owner, "SuccessfulDelete", &format!("Deleted pod: {}", pod.name()));
    }
}

/// Whether `pod` has been ready for its owner's `minReadySeconds`. If that is only a matter of
/// time, the owner is looked at again when it has.
pub fn is_available(turn: &mut Turn<'_>, owner: &Object, pod: &Json) -> bool {
    available_at(pod, owner["spec"]["minReadySeconds"].int())
        .is_some_and(|at| turn.is_due(owner.key(), at))
}

/// Sorts first the pods that have come least far, and so cost least to delete.
pub fn progress(pod: &Object) -> (bool, Option<usize>, bool) {
    let phase = ["Unknown", "Running"].iter().position(|later| *later == phase(pod));
    (!node_name(pod).is_empty(), phase, is_ready(pod))
}

pub fn ready_since(pod: &Json) -> Option<Timestamp> {
    condition(pod, "Ready")["lastTransitionTime"].as_time().filter(|_| is_ready(pod))
}

/// Sorts first the pod with the container that has restarted most.
pub fn by_restarts(pod: &Json) -> Reverse<i64> {
    let statuses = pod["status"]["containerStatuses"].items().iter();
    Reverse(statuses.map(|status| status["restartCount"].int()).max().unwrap_or_default())
}

/// Sorts the oldest first.
pub fn by_age(object: &Object) -> (Text, Text) {
    (object["metadata"]["creationTimestamp"].text(), object.name().clone())
}

pub fn count<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> bool) -> i64 {
    items.into_iter().map(|item| i64::from(test(item))).sum()
}

/// A count as a status holds it: left out when zero.
pub fn nonzero(count: i64) -> Option<i64> {
    (count != 0).then_some(count)
}

#[derive(Clone, Copy)]
pub enum Round {
    Down,
    Up,
}

/// A number, or a percentage of `total`.
pub fn scaled(amount: &Json, total: i64, round: Round) -> i64 {
    let percent = amount.str().strip_suffix('%').and_then(|percent| percent.parse::<i32>().ok());
    percent.map_or(amount.int(), |percent| match round {
        Round::Down => i64::from(percent) * total / 100,
        Round::Up => (i64::from(percent) * total + 99) / 100,
    })
}
