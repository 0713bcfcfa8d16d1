use kube_settle::api::Propagation;

use crate::world::World;

const HELD: &str = "finalizers: [example.com/hold]";

/// The `ownerReferences` field that names these objects.
fn owned_by(world: &World, owners: &[&str], blocking: bool) -> String {
    let references = owners.iter().map(|owner| {
        let owner = world.get(owner);
        let (version, kind, name, uid) = (&owner["apiVersion"], &owner["kind"], &owner["metadata"]["name"], &owner["metadata"]["uid"]);
        format!("{{apiVersion: {version}, kind: {kind}, name: {name}, uid: {uid}, blockOwnerDeletion: {blocking}}}")
    });
    format!("ownerReferences: [{}]", references.collect::<Vec<_>>().join(", "))
}

fn config_map(world: &mut World, name: &str, metadata: &str) {
    world.create(&format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, {metadata}}}}}"
    ));
    world.settle();
}

/// `a` owns `b`, which owns `c`, which a finalizer holds.
fn chain(blocking: bool) -> World {
    let mut world = World::new(0);
    config_map(&mut world, "a", "");
    let owner = owned_by(&world, &["cm/a"], blocking);
    config_map(&mut world, "b", &owner);
    let owner = owned_by(&world, &["cm/b"], blocking);
    config_map(&mut world, "c", &format!("{HELD}, {owner}"));
    world
}

fn left(world: &World) -> String {
    ["a", "b", "c"].into_iter().filter(|name| !world.get(&format!("cm/{name}")).is_null()).collect()
}

#[test]
fn an_owner_waits_only_in_the_foreground_and_only_for_blocking_dependents() {
    for (propagation, blocking, waiting) in [
        (Propagation::Background, true, "c"),
        (Propagation::Foreground, true, "abc"),
        (Propagation::Foreground, false, "c"),
    ] {
        let mut world = chain(blocking);
        world.delete_with("cm/a", propagation);
        world.settle();
        assert_eq!(left(&world), waiting, "{propagation:?}, blocking: {blocking}");
        world.patch("cm/c", "metadata: {finalizers: null}");
        world.settle();
        assert_eq!(left(&world), "");
    }
}

#[test]
fn orphans_stay_and_forget_their_owner() {
    let mut world = chain(true);
    world.delete_with("cm/a", Propagation::Orphan);
    world.settle();
    assert_eq!(left(&world), "bc");
    assert!(world.get("cm/b")["metadata"]["ownerReferences"].is_null());
}

#[test]
fn a_dependent_lasts_as_long_as_one_of_its_owners() {
    let mut world = World::new(0);
    config_map(&mut world, "a", "");
    config_map(&mut world, "b", "");
    let owners = owned_by(&world, &["cm/a", "cm/b"], true);
    config_map(&mut world, "c", &owners);
    world.delete_with("cm/a", Propagation::Foreground);
    world.settle();
    assert_eq!(left(&world), "bc");
    world.delete("cm/b");
    world.settle();
    assert_eq!(left(&world), "");
}

#[test]
fn an_owner_that_was_replaced_or_is_in_another_namespace_counts_as_gone() {
    let mut world = World::new(0);
    config_map(&mut world, "a", "");
    let owner = owned_by(&world, &["cm/a"], false);
    config_map(&mut world, "far", &format!("namespace: kube-system, {owner}"));
    assert!(world.get("cm/kube-system/far").is_null());
    world.delete("cm/a");
    config_map(&mut world, "a", "");
    config_map(&mut world, "b", &owner);
    assert_eq!(left(&world), "a");
}

#[test]
fn an_owner_of_an_unknown_kind_keeps_its_dependents_until_its_definition_has_come_and_gone() {
    let mut world = World::new(0);
    config_map(
        &mut world,
        "a",
        "ownerReferences: [{apiVersion: other.com/v1, kind: Thing, name: x, uid: u}]",
    );
    world.create(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.example.com},
          spec: {group: example.com, scope: Namespaced, names: {plural: things, kind: Thing},
                 versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}",
    );
    world.create("{apiVersion: example.com/v1, kind: Thing, metadata: {name: x}}");
    let owner = owned_by(&world, &["thing/x"], false);
    config_map(&mut world, "b", &owner);
    world.delete("crd/things.example.com");
    world.settle();
    assert_eq!(left(&world), "a");
}

#[test]
fn owners_in_a_ring_are_deleted_in_the_foreground() {
    let mut world = chain(true);
    let ring = format!("metadata: {{{}}}", owned_by(&world, &["cm/c"], true));
    world.patch("cm/a", &ring);
    world.patch("cm/c", "metadata: {finalizers: null}");
    world.delete_with("cm/a", Propagation::Foreground);
    world.settle();
    assert_eq!(left(&world), "");
}

fn tenant() -> World {
    let mut world = World::new(1);
    world.create("{apiVersion: v1, kind: Namespace, metadata: {name: tenant}}");
    world.create_pod("name: web, namespace: tenant", "");
    world.settle();
    world
}

#[test]
fn a_namespace_keeps_its_default_service_account() {
    let mut world = tenant();
    world.delete("sa/tenant/default");
    world.settle();
    assert!(
        !world.get("sa/tenant/default").is_null()
            && !world.get("cm/tenant/kube-root-ca.crt").is_null()
    );
}

#[test]
fn a_namespace_goes_when_its_content_has_and_says_what_it_waits_for() {
    let mut world = tenant();
    config_map(&mut world, "a", &format!("namespace: tenant, {HELD}"));
    world.delete("ns/tenant");
    world.settle();
    let held = world.condition("ns/tenant", "NamespaceFinalizersRemaining");
    assert!(held["message"].str().ends_with("example.com/hold in 1 resource instances"));
    world.patch("cm/tenant/a", "metadata: {finalizers: null}");
    world.settle();
    assert!(world.get("ns/tenant").is_null());
}

#[test]
fn a_namespace_loses_its_pods_first_and_the_rest_in_any_order() {
    let orders = [0, 1].map(|choice| {
        let mut world = tenant();
        world.pick = Box::new(move |_| choice);
        world.delete("ns/tenant");
        world.settle();
        let gone = world.history().filter(|change| change.new.is_none());
        gone.map(|change| change.object()["kind"].str()).collect::<Vec<_>>().join(" ")
    });
    assert_eq!(
        orders,
        ["Pod ConfigMap ServiceAccount Namespace", "Pod ServiceAccount ConfigMap Namespace"]
    );
}
