use crate::world::World;

const MOUNT: &str = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]";

fn claim(world: &mut World, fields: &str) {
    let spec = format!(
        "accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 2Gi}}}}, {fields}"
    );
    world.create(&format!("{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: data}}, spec: {{{spec}}}}}"));
    world.settle();
}

fn volume(world: &mut World, name: &str, size: &str) {
    let spec = format!(
        "storageClassName: manual, accessModes: [ReadWriteOnce], capacity: {{storage: {size}}}, hostPath: {{path: /data}}"
    );
    world.create(&format!(
        "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: {name}}}, spec: {{{spec}}}}}"
    ));
}

fn phase(world: &World, name: &str) -> String {
    world.get(name)["status"]["phase"].str().into()
}

#[test]
fn a_claim_of_the_default_class_gets_a_volume_that_goes_when_it_does() {
    let mut world = World::new(1);
    claim(&mut world, "");
    assert_eq!(phase(&world, "pvc/data"), "Bound");
    assert_eq!(world.list("pv")[0]["spec"]["capacity"]["storage"], "2Gi");
    world.delete("pvc/data");
    world.settle();
    assert!(world.get("pvc/data").is_null() && world.list("pv").is_empty());
}

#[test]
fn a_pod_waits_for_its_claim_and_the_claim_outlasts_the_pod() {
    let mut world = World::new(1);
    world.create_pod("name: db", MOUNT);
    world.settle();
    assert!(
        world.events("FailedScheduling")[0].contains(r#"persistentvolumeclaim "data" not found"#)
    );
    claim(&mut world, "");
    assert!(world.is_ready("pod/db"));
    world.delete("pvc/data");
    world.settle();
    assert!(!world.get("pvc/data").is_null());
    world.delete("pod/db");
    world.settle();
    assert!(world.get("pvc/data").is_null());
}

#[test]
fn a_claim_takes_the_smallest_volume_that_will_do_and_leaves_it_released() {
    let mut world = World::new(1);
    [("big", "9Gi"), ("fitting", "3Gi"), ("tiny", "1Gi")]
        .into_iter()
        .for_each(|(name, size)| volume(&mut world, name, size));
    claim(&mut world, "storageClassName: manual");
    assert_eq!(world.get("pvc/data")["status"]["capacity"]["storage"], "3Gi");
    world.delete("pvc/data");
    world.settle();
    assert_eq!([phase(&world, "pv/fitting"), phase(&world, "pv/big")], ["Released", "Available"]);
}

#[test]
fn a_claim_of_an_unknown_class_waits_for_a_volume() {
    let mut world = World::new(1);
    claim(&mut world, "storageClassName: manual");
    assert_eq!(
        world.events("ProvisioningFailed"),
        [r#"storageclass.storage.k8s.io "manual" not found"#]
    );
    volume(&mut world, "late", "2Gi");
    world.settle();
    assert_eq!(phase(&world, "pvc/data"), "Bound");
}

#[test]
fn a_volume_made_for_its_first_consumer_holds_later_pods_to_that_zone() {
    let mut world = World::new(2);
    for (node, zone) in [("node/node-1", "a"), ("node/node-2", "b")] {
        world
            .patch(node, &format!("metadata: {{labels: {{topology.kubernetes.io/zone: {zone}}}}}"));
    }
    world.create("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: zonal}, provisioner: disks, volumeBindingMode: WaitForFirstConsumer}");
    claim(&mut world, "storageClassName: zonal");
    assert_eq!(phase(&world, "pvc/data"), "Pending");
    world.create_pod(
        "name: first",
        &format!("nodeSelector: {{topology.kubernetes.io/zone: b}}, {MOUNT}"),
    );
    world.settle();
    assert!(world.is_ready("pod/first"));
    world.create_pod("name: second", MOUNT);
    world.settle();
    assert_eq!(world.get("pod/second")["spec"]["nodeName"], "node-2");
}

#[test]
fn a_claim_grows_a_moment_after_its_request() {
    let mut world = World::new(1);
    claim(&mut world, "");
    world.patch("pvc/data", "spec: {resources: {requests: {storage: 5Gi}}}");
    world.run_for(0.5);
    assert_eq!(world.condition("pvc/data", "Resizing")["status"], "True");
    assert_eq!(world.get("pvc/data")["status"]["capacity"]["storage"], "2Gi");
    world.settle();
    assert!(world.condition("pvc/data", "Resizing").is_null());
    assert_eq!(world.get("pvc/data")["status"]["capacity"]["storage"], "5Gi");
    assert_eq!(world.list("pv")[0]["spec"]["capacity"]["storage"], "5Gi");
}

#[test]
fn an_ephemeral_volume_comes_and_goes_with_its_pod() {
    let mut world = World::new(1);
    let template = "{spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    world.create_pod(
        "name: db",
        &format!("volumes: [{{name: scratch, ephemeral: {{volumeClaimTemplate: {template}}}}}]"),
    );
    world.settle();
    assert!(world.is_ready("pod/db") && phase(&world, "pvc/db-scratch") == "Bound");
    world.delete("pod/db");
    world.settle();
    assert!(world.list("pvc").is_empty() && world.list("pv").is_empty());
}
