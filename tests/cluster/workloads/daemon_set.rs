use super::{extremes, images, roll, start};

#[test]
fn daemons_follow_the_nodes_and_stay_through_a_cordon() {
    let mut world = start("DaemonSet", "");
    world.create_json(kube_settle::cluster::node_manifest("extra"));
    world.patch("node/extra", "spec: {unschedulable: true}");
    world.settle();
    assert_eq!(world.get("ds/web")["status"]["numberAvailable"], 4);
    world.patch("node/extra", "spec: {taints: [{key: out, effect: NoExecute}]}");
    world.settle();
    assert_eq!(world.list("pods").len(), 3);
    assert_eq!(world.get("ds/web")["status"]["desiredNumberScheduled"], 3);
}

#[test]
fn a_rollout_takes_one_node_at_a_time_with_or_without_surge() {
    let surge = "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}";
    for (strategy, bounds) in [("", (2, 3)), (surge, (3, 4))] {
        let mut world = start("DaemonSet", strategy);
        let since = roll(&mut world, "ds/web", "v2");
        assert_eq!(images(&world), ["v2"; 3]);
        assert_eq!(extremes(&world, since), bounds);
    }
}
