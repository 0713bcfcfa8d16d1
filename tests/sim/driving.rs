//! Driving a cluster by hand.

use kube_settle::{Sim, Verdict};

use crate::controllers::{copy, reconciling, scenario};

#[test]
fn a_test_can_look_between_steps() {
    scenario("Settle", "").controller("copy", reconciling(copy)).drive(|cluster| {
        cluster.patch("cm/source", "data: {value: two}");
        let mut steps = 0;
        while cluster.get("cm/source-copy").unwrap()["data"]["value"] == "one" {
            assert!(cluster.step());
            steps += 1;
        }
        // The event on each of the two watches, and the write.
        assert_eq!(steps, 3);
        cluster.delete("cm/source");
        while cluster.step() {}
        assert!(cluster.get("cm/source-copy").is_none());
    });
}

#[test]
#[should_panic(expected = "the test's own assertion")]
fn a_failed_assertion_reaches_the_test() {
    Sim::new()
        .drive(|cluster| assert!(cluster.get("cm/absent").is_some(), "the test's own assertion"));
}

#[test]
fn a_check_that_ends_the_run_ends_the_script() {
    let sim = Sim::new().controller("fragile", |_| async { assert_eq!("fragile", "sturdy") });
    let report = sim.try_drive(|cluster| {
        cluster.settle();
        unreachable!("the controller has panicked");
    });
    assert_eq!(report.unwrap().verdict(), Verdict::Fail);
}

#[test]
fn a_refused_manifest_is_bad_input() {
    let error = Sim::new()
        .try_drive(|cluster| {
            cluster.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: A_}}")
        })
        .unwrap_err();
    assert!(error.to_string().contains("metadata.name"), "{error}");
}
