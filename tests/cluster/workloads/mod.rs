//! The workload controllers.

mod daemon_set;
mod deployment;
mod job;
mod service;
mod stateful_set;

use kube_settle::Json;
use kube_settle::api::{KindId, Revision};

use crate::world::World;

/// Creates and settles `web`, whose pods have the label `app: web` and run `v1`.
fn start(kind: &str, spec: &str) -> World {
    let mut world = World::new(3);
    world.behave("bad", kube_settle::cluster::Behaviour::NeverReady);
    world.create(&format!(
        "{{apiVersion: apps/v1, kind: {kind}, metadata: {{name: web}}, spec: {{
            selector: {{matchLabels: {{app: web}}}},
            template: {{metadata: {{labels: {{app: web}}}}, spec: {{containers: [{{name: main, image: v1}}]}}}},
            {spec}}}}}"
    ));
    world.settle();
    world
}

/// Changes the image and settles. Returns the revision from before.
fn roll(world: &mut World, name: &str, image: &str) -> Revision {
    let before = world.server.revision();
    world.patch(
        name,
        &format!("spec: {{template: {{spec: {{containers: [{{name: main, image: {image}}}]}}}}}}"),
    );
    world.settle();
    before
}

fn names(world: &World, kind: &str) -> Vec<String> {
    world.list(kind).iter().map(|object| object["metadata"]["name"].str().into()).collect()
}

fn images(world: &World) -> Vec<String> {
    let image = |pod: &Json| pod["spec"]["containers"][0]["image"].str().into();
    let mut images: Vec<_> = world.list("pods").iter().map(image).collect();
    images.sort();
    images
}

/// `+name` for each pod that was created after `since`, and `-name` for each that went.
fn comings_and_goings(world: &World, since: Revision) -> Vec<String> {
    let changes = world.history().filter(|it| it.revision > since && it.key().kind == KindId::POD);
    let ends = changes.filter(|change| change.old.is_none() || change.new.is_none());
    ends.map(|it| format!("{}{}", if it.old.is_none() { '+' } else { '-' }, it.key().name))
        .collect()
}

/// The fewest ready pods and the most pods after `since`, not counting those being deleted.
fn extremes(world: &World, since: Revision) -> (i32, i32) {
    let count = |pod: &Option<kube_settle::api::Object>, must_be_ready: bool| {
        let is_ready =
            |pod: &Json| pod["status"]["conditions"].find("type", "Ready")["status"] == "True";
        i32::from(
            pod.as_ref()
                .is_some_and(|pod| !pod.is_terminating() && (!must_be_ready || is_ready(pod))),
        )
    };
    let (mut ready, mut all, mut extremes) = (0, 0, (i32::MAX, 0));
    for change in world.history().filter(|change| change.key().kind == KindId::POD) {
        ready += count(&change.new, true) - count(&change.old, true);
        all += count(&change.new, false) - count(&change.old, false);
        if change.revision > since {
            extremes = (extremes.0.min(ready), extremes.1.max(all));
        }
    }
    extremes
}
