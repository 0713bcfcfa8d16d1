use std::time::Duration;

use kube_settle::Json;
use kube_settle::api::{LabelSelector, PatchType};
use kube_settle::cluster::{Behaviour, PodMatch};

use crate::world::{World, yaml};

const MINUTE: Duration = Duration::from_secs(60);

fn running(spec: &str) -> World {
    let mut world = World::new(1);
    world.create_pod("name: web, labels: {app: web}", spec);
    world.settle();
    world
}

fn behaving(behaviour: Behaviour, spec: &str) -> World {
    let mut world = World::new(1);
    world.behave("app", behaviour);
    world.create_pod("name: web", spec);
    world
}

fn status(world: &World) -> Json {
    world.get("pod/web")["status"].clone()
}

fn container(world: &World) -> Json {
    status(world)["containerStatuses"][0].clone()
}

fn resize(world: &mut World, name: &str, cpu: &str) {
    let patch = format!(
        "spec: {{containers: [{{name: main, resources: {{requests: {{cpu: '{cpu}'}}}}}}]}}"
    );
    world.patch_as(PatchType::Strategic, name, "resize", &patch);
}

#[test]
fn a_furnished_cluster_makes_no_moves() {
    let mut world = World::new(3);
    world.settle();
    assert_eq!(world.moves, 0);
    assert!(world.is_ready("node/node-3"));
    assert!(!world.get("serviceaccount/default").is_null());
}

#[test]
fn a_pod_is_ready_within_a_second_or_so() {
    let mut world = World::new(1);
    world.create_pod("name: web", "");
    world.run_for(0.1);
    assert_eq!(status(&world)["phase"], "Pending");
    assert_eq!(container(&world)["state"]["waiting"]["reason"], "ContainerCreating");
    world.run_for(1.0);
    assert_eq!(status(&world)["phase"], "Running");
    assert!(world.is_ready("pod/web"));
    assert_eq!(status(&world)["podIP"], "10.128.0.1");
    assert!(container(&world)["imageID"].str().starts_with("app@sha256:"));
}

#[test]
fn no_probe_passes_before_its_initial_delay() {
    let mut world = World::new(1);
    world.create_pod("name: web", "containers: [{name: main, image: app, readinessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 30}}]");
    world.run_for(30.0);
    assert!(status(&world)["phase"] == "Running" && !world.is_ready("pod/web"));
    world.run_for(1.0);
    assert!(world.is_ready("pod/web"));
}

#[test]
fn a_slow_container_is_ready_after_its_time() {
    let mut world = behaving(Behaviour::ReadyAfter(MINUTE), "");
    world.run_for(60.0);
    assert_eq!(
        world.condition("pod/web", "Ready")["message"],
        "containers with unready status: [main]"
    );
    world.run_for(1.0);
    assert!(world.is_ready("pod/web"));
}

#[test]
fn a_running_pod_follows_a_new_rule_and_back() {
    let mut world = running("");
    let labels = LabelSelector::parse("app=web").unwrap();
    let pods = PodMatch::Pods { namespace: "".into(), name: "".into(), labels };
    world.cluster.behave(&world.server, pods, Behaviour::NeverReady);
    world.settle();
    assert!(!world.is_ready("pod/web"));
    world.behave("app", Behaviour::Ready);
    world.settle();
    assert!(world.is_ready("pod/web"));
    assert_eq!(container(&world)["restartCount"], 0);
}

#[test]
fn readiness_waits_for_a_gate_and_leaves_its_condition_alone() {
    let mut world = running("readinessGates: [{conditionType: example.com/open}]");
    assert_eq!(world.condition("pod/web", "Ready")["reason"], "ReadinessGatesNotReady");
    let open = "status: {conditions: [{type: example.com/open, status: 'True', reason: Mine}]}";
    world.patch_as(PatchType::Strategic, "pod/web", "status", open);
    world.settle();
    assert!(world.is_ready("pod/web"));
    assert_eq!(world.condition("pod/web", "example.com/open")["reason"], "Mine");
}

#[test]
fn a_crash_loop_backs_off_to_five_minutes_and_can_be_cured() {
    let mut world = behaving(Behaviour::CrashLoop, "");
    // It restarts at once, and then after 10, 20, 40, 80, 160 and 300 seconds.
    world.run_for(700.0);
    assert_eq!(container(&world)["restartCount"], 7);
    assert!(container(&world)["state"]["waiting"]["message"].str().starts_with("back-off 5m0s"));
    assert_eq!(container(&world)["lastState"]["terminated"]["exitCode"], 1);
    assert_eq!(status(&world)["phase"], "Running");
    let moves = world.moves;
    world.run_for(3000.0);
    assert_eq!(world.moves - moves, 20);
    world.behave("app", Behaviour::Ready);
    world.settle();
    assert!(world.is_ready("pod/web"));
}

#[test]
fn a_pull_failure_keeps_the_pod_pending_until_its_image_is_replaced() {
    let mut world = behaving(Behaviour::PullFailure, "");
    world.run_for(1.0);
    assert_eq!(container(&world)["state"]["waiting"]["reason"], "ErrImagePull");
    world.run_for(400.0);
    assert_eq!(container(&world)["state"]["waiting"]["reason"], "ImagePullBackOff");
    assert_eq!(status(&world)["phase"], "Pending");
    world.patch("pod/web", "spec: {containers: [{name: main, image: fixed}]}");
    world.run_for(1.0);
    assert!(world.is_ready("pod/web"));
}

#[test]
fn the_restart_policy_decides_what_follows_an_exit() {
    for (behaviour, policy, phase, restarts) in [
        (Behaviour::Succeeds(MINUTE), "Never", "Succeeded", 0),
        (Behaviour::Succeeds(MINUTE), "OnFailure", "Succeeded", 0),
        (Behaviour::Succeeds(MINUTE), "Always", "Running", 1),
        (Behaviour::Fails(MINUTE), "Never", "Failed", 0),
        (Behaviour::Fails(MINUTE), "OnFailure", "Running", 1),
    ] {
        let mut world = behaving(behaviour, &format!("restartPolicy: {policy}"));
        world.run_for(90.0);
        assert_eq!(status(&world)["phase"], phase, "{behaviour:?} {policy}");
        assert_eq!(container(&world)["restartCount"], restarts, "{behaviour:?} {policy}");
    }
}

#[test]
fn init_containers_run_one_by_one_before_the_others() {
    let mut world = World::new(1);
    world.behave("setup", Behaviour::Succeeds(MINUTE));
    world.create_pod(
        "name: web",
        "initContainers: [{name: a, image: setup}, {name: b, image: setup}]",
    );
    world.run_for(90.0);
    assert_eq!(
        world.condition("pod/web", "Initialized")["message"],
        "containers with incomplete status: [b]"
    );
    assert_eq!(container(&world)["state"]["waiting"]["reason"], "PodInitializing");
    world.settle();
    assert!(world.is_ready("pod/web"));
}

#[test]
fn a_failed_init_container_fails_a_pod_that_never_restarts() {
    let mut world = World::new(1);
    world.behave("setup", Behaviour::Fails(MINUTE));
    world
        .create_pod("name: web", "restartPolicy: Never, initContainers: [{name: a, image: setup}]");
    world.settle();
    assert_eq!(status(&world)["phase"], "Failed");
}

#[test]
fn a_sidecar_ends_with_the_main_containers() {
    let spec = "restartPolicy: Never, initContainers: [{name: proxy, image: proxy, restartPolicy: Always}]";
    let mut world = behaving(Behaviour::Succeeds(MINUTE), spec);
    world.run_for(30.0);
    assert!(world.is_ready("pod/web"));
    world.settle();
    assert_eq!(status(&world)["phase"], "Succeeded");
    assert_eq!(status(&world)["initContainerStatuses"][0]["state"]["terminated"]["exitCode"], 0);
}

#[test]
fn a_deleted_pod_stops_before_it_goes_and_within_its_grace_period() {
    let mut world = running(
        "terminationGracePeriodSeconds: 10, containers: [{name: main, image: app, lifecycle: {preStop: {sleep: {seconds: 10}}}}]",
    );
    world.delete("pod/web");
    world.run_for(9.9);
    assert_eq!(status(&world)["phase"], "Running");
    world.run_for(0.2);
    assert!(world.get("pod/web").is_null());
    assert_eq!(world.history().last().unwrap().object()["status"]["phase"], "Succeeded");
}

#[test]
fn a_pod_past_its_deadline_fails() {
    let world = running("activeDeadlineSeconds: 20");
    assert_eq!(
        (status(&world)["phase"].str(), status(&world)["reason"].str()),
        ("Failed", "DeadlineExceeded")
    );
}

#[test]
fn a_new_image_restarts_the_container_in_place() {
    let mut world = running("");
    let (before, address) = (container(&world), status(&world)["podIP"].clone());
    world.patch_as(
        PatchType::Strategic,
        "pod/web",
        "",
        "spec: {containers: [{name: main, image: 'app:2'}]}",
    );
    world.run_for(0.6);
    assert!(!world.is_ready("pod/web"));
    world.settle();
    assert!(world.is_ready("pod/web"));
    assert_eq!(container(&world)["image"], "app:2");
    assert_eq!(container(&world)["restartCount"], 1);
    assert_ne!(container(&world)["imageID"], before["imageID"]);
    assert_eq!(status(&world)["podIP"], address);
}

#[test]
fn a_resize_is_applied_deferred_or_infeasible_by_the_room_on_the_node() {
    let asking = |cpu| {
        format!(
            "containers: [{{name: main, image: app, resources: {{requests: {{cpu: '{cpu}'}}}}}}]"
        )
    };
    let mut world = running(&asking(1));
    world.create_pod("name: other", &asking(60));
    for (cpu, in_force, pending) in
        [("2", "2", ""), ("100", "2", "Infeasible"), ("10", "2", "Deferred")]
    {
        resize(&mut world, "pod/web", cpu);
        world.settle();
        assert_eq!(container(&world)["resources"]["requests"]["cpu"], in_force);
        assert_eq!(world.condition("pod/web", "PodResizePending")["reason"].str(), pending);
    }
    world.delete("pod/other");
    world.settle();
    assert_eq!(container(&world)["resources"], yaml("requests: {cpu: '10'}"));
    assert_eq!(container(&world)["restartCount"], 0);
}

#[test]
fn a_resize_restarts_a_container_whose_policy_says_so() {
    let policy = "resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]";
    let mut world = running(&format!(
        "containers: [{{name: main, image: app, resources: {{requests: {{cpu: '1'}}}}, {policy}}}]"
    ));
    resize(&mut world, "pod/web", "2");
    world.settle();
    assert_eq!(container(&world)["restartCount"], 1);
    assert_eq!(container(&world)["resources"]["requests"]["cpu"], "2");
}

#[test]
fn a_pod_waits_for_what_it_mounts_and_reads() {
    let mut world = running(
        "volumes: [{name: conf, configMap: {name: conf}}, {name: extra, secret: {secretName: extra, optional: true}}],
         containers: [{name: main, image: app, env: [{name: A, valueFrom: {secretKeyRef: {name: keys, key: a}}}]}]",
    );
    assert_eq!(
        world.events("FailedMount"),
        [r#"MountVolume.SetUp failed for volume "conf" : configmap "conf" not found"#]
    );
    world.create("{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}}");
    world.settle();
    assert_eq!(container(&world)["state"]["waiting"]["message"], r#"secret "keys" not found"#);
    world.create("{apiVersion: v1, kind: Secret, metadata: {name: keys}}");
    world.settle();
    assert_eq!(
        container(&world)["state"]["waiting"]["message"],
        "couldn't find key a in Secret default/keys"
    );
    world.patch("secret/keys", "stringData: {a: b}");
    world.settle();
    assert!(world.is_ready("pod/web"));
}

#[test]
fn a_cluster_takes_over_running_pods_without_a_write() {
    let mut world = World::taking_over(running("initContainers: [{name: a, image: setup}]").server);
    let revision = world.server.revision();
    world.settle();
    assert_eq!(world.server.revision(), revision);
    world.create_pod("name: next", "");
    world.settle();
    assert_eq!(world.get("pod/next")["status"]["podIP"], "10.128.0.2");
}
