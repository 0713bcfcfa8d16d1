use kube_settle::Json;

use crate::world::World;

fn with_pod(nodes: usize, spec: &str) -> World {
    let mut world = World::new(nodes);
    world.create_pod("name: web", &format!("nodeName: node-1, {spec}"));
    world.settle();
    world
}

fn taints(world: &World) -> Vec<String> {
    let describe = |taint: &Json| format!("{}:{}", taint["key"].str(), taint["effect"].str());
    world.get("node/node-1")["spec"]["taints"].items().iter().map(describe).collect()
}

fn is_terminating(world: &World) -> bool {
    !world.get("pod/web")["metadata"]["deletionTimestamp"].is_null()
}

#[test]
fn a_cordon_brings_its_taint_and_takes_it_away() {
    let mut world = World::new(1);
    world.patch("node/node-1", "spec: {unschedulable: true}");
    world.settle();
    assert_eq!(taints(&world), ["node.kubernetes.io/unschedulable:NoSchedule"]);
    world.patch("node/node-1", "spec: {unschedulable: null}");
    world.settle();
    assert_eq!(taints(&world), [""; 0]);
}

#[test]
fn the_pods_of_a_lost_node_turn_unready_and_then_hang_in_deletion_until_it_is_back() {
    let mut world = with_pod(2, "");
    world.cluster.lose_node(&world.server, "node-1");
    world.run_for(49.0);
    assert!(world.is_ready("pod/web"));
    world.run_for(2.0);
    assert_eq!(world.condition("node/node-1", "Ready")["status"], "Unknown");
    assert_eq!(
        taints(&world),
        ["node.kubernetes.io/unreachable:NoSchedule", "node.kubernetes.io/unreachable:NoExecute"]
    );
    world.run_for(298.0);
    assert!(!world.is_ready("pod/web") && !is_terminating(&world));
    world.settle();
    assert!(is_terminating(&world));
    assert_eq!(world.condition("pod/web", "DisruptionTarget")["reason"], "DeletionByTaintManager");
    world.cluster.recover_node(&world.server, "node-1");
    world.settle();
    assert!(
        world.get("pod/web").is_null()
            && world.is_ready("node/node-1")
            && taints(&world).is_empty()
    );
}

#[test]
fn a_node_that_is_back_in_time_keeps_its_pods() {
    let mut world = with_pod(2, "");
    world.cluster.lose_node(&world.server, "node-1");
    world.run_for(200.0);
    world.cluster.recover_node(&world.server, "node-1");
    world.settle();
    assert!(world.is_ready("pod/web") && !is_terminating(&world));
}

#[test]
fn nothing_is_evicted_while_every_node_is_lost() {
    let mut world = with_pod(1, "");
    world.cluster.lose_node(&world.server, "node-1");
    world.settle();
    assert!(!world.is_ready("pod/web") && !is_terminating(&world));
}

#[test]
fn a_taint_evicts_a_pod_when_its_toleration_runs_out() {
    for (toleration, lasts) in [
        ("key: other", [false, false]),
        ("tolerationSeconds: 60", [true, false]),
        ("key: bad", [true, true]),
    ] {
        let mut world = with_pod(
            1,
            &format!("tolerations: [{{operator: Exists, effect: NoExecute, {toleration}}}]"),
        );
        world.patch("node/node-1", "spec: {taints: [{key: bad, effect: NoExecute}]}");
        let lasted = [59.0, 2.0].map(|seconds| {
            world.run_for(seconds);
            !world.get("pod/web").is_null()
        });
        assert_eq!(lasted, lasts, "{toleration}");
    }
}

#[test]
fn the_pods_of_a_deleted_node_are_collected() {
    let mut world = with_pod(1, "");
    world.delete("node/node-1");
    world.run_for(30.0);
    assert!(!world.get("pod/web").is_null());
    world.settle();
    assert!(world.get("pod/web").is_null());
}
