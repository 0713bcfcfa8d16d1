//! What is reported of the pods that a Service or a budget selects.

use super::{roll, start};

const SERVICE: &str = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}";

#[test]
fn endpoints_tell_ready_pods_from_the_others_and_go_with_their_service() {
    let mut world = start("Deployment", "replicas: 2");
    world.create(SERVICE);
    roll(&mut world, "deploy/web", "bad");
    let subset = &world.get("endpoints/web")["subsets"][0];
    assert_eq!(
        (subset["addresses"].items().len(), subset["notReadyAddresses"].items().len()),
        (2, 1)
    );
    let slices = world.list("endpointslices");
    let ready = slices[0]["endpoints"].items().iter().map(|it| it["conditions"]["ready"].is_true());
    assert_eq!(ready.collect::<Vec<_>>(), [true, true, false]);
    world.delete("service/web");
    world.settle();
    assert!(world.get("endpoints/web").is_null() && world.list("endpointslices").is_empty());
}

#[test]
fn a_slice_holds_a_hundred_endpoints_and_one_stays_when_there_are_none() {
    let mut world = start("ReplicaSet", "replicas: 0");
    world.create(SERVICE);
    for (replicas, expected) in [(120, &[20, 100][..]), (0, &[0])] {
        world.patch("rs/web", &format!("spec: {{replicas: {replicas}}}"));
        world.settle();
        let mut sizes: Vec<_> =
            world.list("endpointslices").iter().map(|it| it["endpoints"].items().len()).collect();
        sizes.sort();
        assert_eq!(sizes, expected);
    }
}

#[test]
fn a_budget_spares_what_its_workload_can_do_without() {
    for (limit, allowed) in [
        ("minAvailable: 4", 1),
        ("minAvailable: '50%'", 2),
        ("maxUnavailable: '50%'", 3),
        ("minAvailable: 9", 0),
    ] {
        let mut world = start("Deployment", "replicas: 5");
        world.create(&format!(
            "{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: web}}, spec: {{selector: {{}}, {limit}}}}}"
        ));
        world.settle();
        assert_eq!(world.get("pdb/web")["status"]["disruptionsAllowed"], allowed, "{limit}");
    }
}
