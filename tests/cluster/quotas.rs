use kube_settle::api::{Request, Verb};
use kube_settle::cluster::Behaviour;

use crate::world::{World, yaml};

const SMALL: &str = "containers: [{name: main, image: app, resources: {requests: {memory: 1Gi}}}]";

fn limit(world: &mut World, hard: &str) {
    world.create(&format!(
        "{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q}}, spec: {{hard: {hard}}}}}"
    ));
    world.settle();
}

#[track_caller]
fn assert_used(world: &World, expected: &str) {
    assert_eq!(world.get("quota/q")["status"]["used"], yaml(expected));
}

#[test]
fn a_quota_counts_what_was_there_and_leaves_out_what_is_not_served() {
    let mut world = World::new(1);
    world.create_pod("name: a", SMALL);
    limit(
        &mut world,
        "{requests.memory: 4Gi, count/jobs.batch: 1, resourcequotas: 1, count/widgets.example.com: 1}",
    );
    assert_used(&world, "{requests.memory: 1Gi, count/jobs.batch: '0', resourcequotas: '1'}");
}

#[test]
fn a_replica_set_stops_at_the_quota_and_goes_on_once_it_is_raised() {
    let mut world = World::new(1);
    limit(&mut world, "{requests.memory: 2Gi}");
    world.create(&format!(
        "{{apiVersion: apps/v1, kind: ReplicaSet, metadata: {{name: web}}, spec: {{replicas: 3,
          selector: {{matchLabels: {{app: web}}}}, template: {{metadata: {{labels: {{app: web}}}}, spec: {{{SMALL}}}}}}}}}"
    ));
    world.run_for(10.0);
    assert_eq!(world.list("pods").len(), 2);
    let failure = world.condition("rs/web", "ReplicaFailure");
    let expected = "exceeded quota: q, requested: requests.memory=1Gi, used: requests.memory=2Gi, limited: requests.memory=2Gi";
    assert!(failure["message"].str().ends_with(expected), "{failure}");
    world.patch("quota/q", "{spec: {hard: {requests.memory: 3Gi}}}");
    world.settle();
    assert_eq!(world.list("pods").len(), 3);
}

#[test]
fn pods_that_end_or_go_give_their_share_back() {
    let mut world = World::new(1);
    limit(&mut world, "{pods: 2, count/pods: 2}");
    world.create_pod("name: a", "restartPolicy: Never");
    world.create_pod("name: b", SMALL);
    world.delete("pod/b");
    world.behave("app", Behaviour::Succeeds(std::time::Duration::from_secs(1)));
    world.settle();
    assert_used(&world, "{pods: '0', count/pods: '1'}");
}

#[test]
fn what_a_failed_create_took_is_given_back() {
    let mut world = World::new(0);
    limit(&mut world, "{secrets: 2}");
    world.create("{apiVersion: v1, kind: Secret, metadata: {name: a}}");
    let again = Request::new("user", Verb::Create, world.key("secret/a"))
        .body(yaml("{metadata: {name: a}}"));
    assert_eq!(world.call(again).unwrap_err().code, 409);
    assert_used(&world, "{secrets: '2'}");
    world.settle();
    assert_used(&world, "{secrets: '1'}");
}
