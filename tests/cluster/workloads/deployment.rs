use super::{comings_and_goings, extremes, images, names, roll, start};
use crate::world::yaml;

const REVISION: &str = "deployment.kubernetes.io/revision";

#[test]
fn a_rollout_keeps_within_its_surge_and_its_unavailability() {
    let mut world = start("Deployment", "replicas: 10");
    let since = roll(&mut world, "deploy/web", "v2");
    assert_eq!(images(&world), ["v2"; 10]);
    assert_eq!(extremes(&world, since), (8, 13));
    assert_eq!(world.condition("deploy/web", "Progressing")["reason"], "NewReplicaSetAvailable");
    assert_eq!(world.get("deploy/web")["status"]["observedGeneration"], 2);
}

#[test]
fn recreating_waits_until_the_old_pods_are_gone() {
    let mut world = start("Deployment", "replicas: 2, strategy: {type: Recreate}");
    let since = roll(&mut world, "deploy/web", "v2");
    let signs: String = comings_and_goings(&world, since).iter().map(|it| &it[..1]).collect();
    assert_eq!(signs, "--++");
}

#[test]
fn a_broken_rollout_times_out_and_a_rollback_reuses_the_old_set() {
    let mut world = start("Deployment", "replicas: 2");
    roll(&mut world, "deploy/web", "bad");
    assert_eq!(images(&world), ["bad", "v1", "v1"]);
    assert_eq!(world.condition("deploy/web", "Progressing")["reason"], "ProgressDeadlineExceeded");
    roll(&mut world, "deploy/web", "v1");
    assert_eq!((images(&world).len(), world.list("rs").len()), (2, 2));
    assert_eq!(world.get("deploy/web")["metadata"]["annotations"][REVISION], "3");
}

#[test]
fn scaling_in_mid_rollout_is_shared_in_proportion() {
    let mut world = start(
        "Deployment",
        "replicas: 10, strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}",
    );
    roll(&mut world, "deploy/web", "bad");
    world.patch("deploy/web", "spec: {replicas: 15}");
    world.settle();
    assert_eq!(images(&world), [&["bad"; 7][..], &["v1"; 11]].concat());
}

#[test]
fn a_paused_deployment_scales_and_does_not_roll() {
    let mut world = start("Deployment", "replicas: 1");
    world.patch("deploy/web", "spec: {paused: true, replicas: 2}");
    roll(&mut world, "deploy/web", "v2");
    assert_eq!(images(&world), ["v1", "v1"]);
    assert_eq!(world.condition("deploy/web", "Progressing")["reason"], "DeploymentPaused");
}

#[test]
fn old_sets_beyond_the_history_limit_are_deleted() {
    let mut world = start("Deployment", "revisionHistoryLimit: 1");
    for image in ["v2", "v3", "v4"] {
        roll(&mut world, "deploy/web", image);
    }
    assert_eq!(world.list("rs").len(), 2);
}

#[test]
fn a_replica_set_releases_a_relabelled_pod_and_sheds_the_cheapest() {
    let mut world = start("ReplicaSet", "replicas: 2");
    let pod = format!("pod/{}", names(&world, "pods")[0]);
    world.patch(&pod, "metadata: {labels: {app: other}}");
    world.settle();
    assert_eq!(
        (world.list("pods").len(), &world.get(&pod)["metadata"]["ownerReferences"]),
        (3, &yaml("null"))
    );
    world.patch(&pod, "metadata: {labels: {app: web}, annotations: {controller.kubernetes.io/pod-deletion-cost: '-1'}}");
    world.settle();
    assert_eq!((world.list("pods").len(), world.get(&pod)), (2, yaml("null")));
}

#[test]
fn a_refused_pod_shows_as_a_replica_failure() {
    let mut world = start("Deployment", "replicas: 1");
    world.patch("deploy/web", "spec: {template: {spec: {priorityClassName: missing}}}");
    world.run_for(5.0);
    assert_eq!(world.condition("deploy/web", "ReplicaFailure")["reason"], "FailedCreate");
}
