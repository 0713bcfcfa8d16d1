use std::collections::BTreeSet;

use kube_settle::Json;

use crate::world::World;

const HOST: &str = "kubernetes.io/hostname";

fn node_of(world: &World, pod: &str) -> String {
    world.get(&format!("pod/{pod}"))["spec"]["nodeName"].str().into()
}

/// Why the nodes were ruled out, without the part on preemption.
fn why(world: &World, pod: &str) -> String {
    let condition = world.condition(&format!("pod/{pod}"), "PodScheduled");
    condition["message"].str().split(". ").next().unwrap().into()
}

fn place(world: &mut World, metadata: &str, spec: &str) {
    world.create_pod(metadata, spec);
    world.settle();
}

fn required(side: &str, app: &str, topology_key: &str) -> String {
    let term =
        format!("{{labelSelector: {{matchLabels: {{app: {app}}}}}, topologyKey: {topology_key}}}");
    format!("affinity: {{{side}: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}")
}

fn asking(cpu: u32) -> String {
    format!("containers: [{{name: main, image: app, resources: {{requests: {{cpu: '{cpu}'}}}}}}]")
}

fn zoned(zones: &[&str]) -> World {
    let mut world = World::new(zones.len());
    for (number, zone) in (1..).zip(zones) {
        world.patch(
            &format!("node/node-{number}"),
            &format!("metadata: {{labels: {{zone: {zone}}}}}"),
        );
    }
    world
}

#[test]
fn plain_pods_spread_evenly() {
    let mut world = World::new(3);
    (0..6).for_each(|number| world.create_pod(&format!("name: p{number}"), ""));
    world.settle();
    let nodes: Vec<String> = (0..6).map(|number| node_of(&world, &format!("p{number}"))).collect();
    assert_eq!(nodes, ["node-1", "node-2", "node-3"].repeat(2));
}

#[test]
fn the_calm_choice_is_the_preferred_node_and_a_search_reaches_every_feasible_one() {
    let preference =
        "{weight: 1, preference: {matchExpressions: [{key: zone, operator: In, values: [c]}]}}";
    let spec = format!(
        "affinity: {{nodeAffinity: {{preferredDuringSchedulingIgnoredDuringExecution: [{preference}]}}}}"
    );
    let chosen = [0, 1, 2].map(|choice| {
        let mut world = zoned(&["a", "b", "c", "d"]);
        world.patch("node/node-2", "spec: {unschedulable: true}");
        world.pick = Box::new(move |n| {
            assert_eq!(n, 3);
            choice
        });
        place(&mut world, "name: web", &spec);
        node_of(&world, "web")
    });
    assert_eq!(chosen, ["node-3", "node-1", "node-4"]);
}

#[test]
fn an_unschedulable_pod_says_why_and_is_placed_once_there_is_room() {
    let mut world = World::new(3);
    world.patch("node/node-1", "spec: {unschedulable: true}");
    world.patch("node/node-2", "spec: {taints: [{key: gpu, effect: NoSchedule}]}");
    place(&mut world, "name: first", &asking(40));
    place(&mut world, "name: second", &asking(40));
    let message = "0/3 nodes are available: 1 Insufficient cpu, 1 node(s) had untolerated taint(s), 1 node(s) were unschedulable";
    assert_eq!(why(&world, "second"), message);
    assert!(world.events("FailedScheduling")[0].starts_with(message));
    world.delete("pod/first");
    world.settle();
    assert_eq!(node_of(&world, "second"), "node-3");
}

#[test]
fn a_node_that_is_added_keeps_its_capacity_and_takes_waiting_pods() {
    let mut world = World::new(0);
    place(&mut world, "name: small", &asking(2));
    place(&mut world, "name: tall", &asking(3));
    assert_eq!(why(&world, "small"), "no nodes available to schedule pods");
    world.create(
        "{apiVersion: v1, kind: Node, metadata: {name: new}, status: {capacity: {cpu: '2'}}}",
    );
    world.settle();
    assert!(world.is_ready("pod/small"));
    assert_eq!(why(&world, "tall"), "0/1 nodes are available: 1 Insufficient cpu");
}

#[test]
fn gated_pods_and_those_of_other_schedulers_are_left_alone() {
    let mut world = World::new(1);
    place(&mut world, "name: gated", "schedulingGates: [{name: wait}]");
    place(&mut world, "name: foreign", "schedulerName: other");
    assert_eq!(node_of(&world, "gated") + &node_of(&world, "foreign"), "");
    world.patch("pod/gated", "spec: {schedulingGates: null}");
    world.settle();
    assert_eq!(node_of(&world, "gated"), "node-1");
}

#[test]
fn a_host_port_serves_one_pod_a_node() {
    let mut world = World::new(1);
    let spec = "containers: [{name: main, image: app, ports: [{containerPort: 80, hostPort: 80}]}]";
    place(&mut world, "name: a", spec);
    place(&mut world, "name: b", spec);
    assert!(why(&world, "b").ends_with("didn't have free ports for the requested pod ports"));
}

#[test]
fn anti_affinity_binds_both_ways() {
    let mut world = zoned(&["a", "a"]);
    place(&mut world, "name: db, labels: {app: db}", &required("podAntiAffinity", "web", "zone"));
    place(&mut world, "name: web, labels: {app: web}", "");
    place(&mut world, "name: shy", &required("podAntiAffinity", "db", "zone"));
    assert!(
        why(&world, "web").ends_with("2 node(s) didn't satisfy existing pods anti-affinity rules")
    );
    assert!(why(&world, "shy").ends_with("2 node(s) didn't match pod anti-affinity rules"));
    world.patch("node/node-2", "metadata: {labels: {zone: b}}");
    world.settle();
    assert_eq!([node_of(&world, "web"), node_of(&world, "shy")], ["node-2", "node-2"]);
}

#[test]
fn only_a_pod_that_matches_its_own_affinity_may_be_the_first() {
    let mut world = World::new(3);
    place(&mut world, "name: follower", &required("podAffinity", "db", HOST));
    assert!(why(&world, "follower").ends_with("3 node(s) didn't match pod affinity rules"));
    place(&mut world, "name: founder, labels: {app: db}", &required("podAffinity", "db", HOST));
    assert_eq!([node_of(&world, "founder"), node_of(&world, "follower")], ["node-1", "node-1"]);
}

#[test]
fn a_spread_constraint_keeps_the_skew() {
    let mut world = zoned(&["a", "b"]);
    world.patch("node/node-2", "spec: {unschedulable: true}");
    let spec = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}]";
    place(&mut world, "name: a, labels: {app: web}", spec);
    place(&mut world, "name: b, labels: {app: web}", spec);
    assert!(why(&world, "b").contains("1 node(s) didn't match pod topology spread constraints"));
    place(&mut world, "name: c, labels: {app: web}", "nodeName: node-2");
    assert_eq!(node_of(&world, "b"), "node-1");
}

#[test]
fn a_large_cluster_finds_the_last_free_node() {
    let mut world = World::new(150);
    for number in 0..151 {
        world.create_pod(
            &format!("name: p{number}, labels: {{app: db}}"),
            &required("podAntiAffinity", "db", HOST),
        );
    }
    world.settle();
    let pods = world.list("pods");
    let nodes: BTreeSet<&str> =
        pods.iter().map(|pod| &pod["spec"]["nodeName"]).filter_map(Json::as_str).collect();
    assert_eq!(nodes.len(), 150);
    assert!(why(&world, "p150").starts_with("0/150 nodes are available: 150 node(s)"));
}
