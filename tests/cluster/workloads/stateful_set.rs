use super::{comings_and_goings, images, names, roll, start};

const CLAIMS: &str = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]";

#[test]
fn pods_come_in_order_and_are_replaced_and_removed_in_reverse() {
    let mut world = start("StatefulSet", "replicas: 2");
    roll(&mut world, "sts/web", "v2");
    let status = &world.get("sts/web")["status"];
    assert_eq!(status["currentRevision"], status["updateRevision"]);
    world.patch("sts/web", "spec: {replicas: 0}");
    world.settle();
    assert_eq!(
        comings_and_goings(&world, 0).join(" "),
        "+web-0 +web-1 -web-1 +web-1 -web-0 +web-0 -web-1 -web-0"
    );
}

#[test]
fn a_pod_below_the_partition_comes_back_as_it_was() {
    let mut world =
        start("StatefulSet", "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}");
    roll(&mut world, "sts/web", "v2");
    world.delete("pod/web-0");
    world.settle();
    assert_eq!(images(&world), ["v1", "v1", "v2"]);
}

#[test]
fn a_rollout_sticks_on_a_broken_pod_until_that_is_deleted() {
    let mut world = start("StatefulSet", "replicas: 2");
    roll(&mut world, "sts/web", "bad");
    roll(&mut world, "sts/web", "v2");
    assert_eq!(images(&world), ["bad", "v1"]);
    world.delete("pod/web-1");
    world.settle();
    assert_eq!(images(&world), ["v2", "v2"]);
}

#[test]
fn claims_go_only_as_the_retention_policy_says() {
    for (policy, after_scaling, after_deletion) in
        [("", 2, 2), ("whenScaled: Delete", 1, 1), ("whenDeleted: Delete", 2, 0)]
    {
        let spec =
            format!("replicas: 2, {CLAIMS}, persistentVolumeClaimRetentionPolicy: {{{policy}}}");
        let mut world = start("StatefulSet", &spec);
        assert_eq!(names(&world, "pvc"), ["data-web-0", "data-web-1"]);
        world.patch("sts/web", "spec: {replicas: 1}");
        world.settle();
        assert_eq!(world.list("pvc").len(), after_scaling, "{policy}");
        world.delete("sts/web");
        world.settle();
        assert_eq!(world.list("pvc").len(), after_deletion, "{policy}");
    }
}
