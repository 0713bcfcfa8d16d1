//! Stand-ins that are written in Rust.

use kube_settle::{Sim, Verdict};

use crate::{assert_says, bucket, file};

fn with_cloud(sim: Sim) -> Sim {
    sim.controller("operator", bucket::run).stand_in("cloud", bucket::cloud)
}

#[test]
fn a_bucket_that_is_made_twice_is_found_with_no_invariant_and_told_by_its_calls() {
    let report = with_cloud(file("bucket")).variant("faulty").faults(&["lost-reply"]).fuzz(100);
    assert_says(&report, Verdict::Fail, "the number of buckets.cloud/*");
    assert_says(&report, Verdict::Fail, "POST cloud/buckets: 201, which creates buckets.cloud/#2");
}

#[test]
fn a_bucket_that_outlives_its_object_is_found() {
    let report = with_cloud(file("bucket")).variant("untidy").fail_fast().fuzz(100);
    assert_says(&report, Verdict::Fail, "buckets.cloud/#1 is left");
}

#[test]
fn the_fixed_operator_passes_500_runs() {
    let report = with_cloud(file("bucket")).variant("fixed").fuzz(500);
    assert!(report.runs() == 500 && !report.was_isolated());
}

#[test]
fn state_outlives_a_scripted_crash_and_the_scenario_can_read_and_alter_it() {
    let account = with_cloud(file("outage")).variant("fixed").run().account();
    assert!(account.contains("operator creates buckets.cloud/*"), "{account}");
    with_cloud(file("outage")).variant("faulty").run();
}

fn declaring(stand_in: &str, steps: &str) -> Sim {
    let map = crate::apply(include_str!("scenarios/logs.yaml"));
    Sim::from_ron(format!(
        r#"Scenario(stand_ins: {{{stand_in}}}, steps: [{steps} {map}, Eventually("made", "get('cm/logs').metadata.annotations.bucket != ''")])"#
    ))
}

#[test]
fn a_host_that_no_stand_in_has_is_refused_and_named() {
    let sim = with_cloud(declaring(r#""cloud": (hosts: ["*.example.com:8443"])"#, ""));
    assert_says(
        &sim.try_run().unwrap(),
        Verdict::Inconclusive,
        "tried to reach storage.example.com",
    );
}

#[test]
fn mistakes_about_a_stand_in_are_bad_input() {
    const CLOUD: &str = r#""cloud": (hosts: ["*.example.com"], collections: ["buckets"])"#;
    for (stand_in, steps, cause) in [
        (
            &*CLOUD.replace("cloud", "clod"),
            "",
            "no stand-in is registered as `clod`; did you mean `cloud`?",
        ),
        (
            &CLOUD.replace("buckets", "bukets"),
            "",
            "has no `bukets` in its state; did you mean `buckets`?",
        ),
        (&CLOUD.replace("buckets", "down"), "", "`down` of the stand-in `cloud` must be a map"),
        (&CLOUD.replace("*.", "https://"), "", "is not a host"),
        (CLOUD, r#"Alter("cloud", "down: 3"),"#, "cannot read its state"),
        (CLOUD, r#"Inject("operator", "PUT", "sky/*", LoseReply),"#, "unknown stand-in `sky`"),
        (CLOUD, r#"Expect("e", "exists('users.cloud')"),"#, "unknown kind `users.cloud`"),
    ] {
        let error = with_cloud(declaring(stand_in, steps)).try_run().expect_err(cause).to_string();
        assert!(error.contains(cause), "{error}");
    }
    let panics = |_: &mut bucket::Cloud, _| -> http::Response<String> { panic!("oops") };
    let error = with_cloud(declaring(CLOUD, "")).stand_in("cloud", panics).try_run().err().unwrap();
    assert!(error.to_string().contains("the stand-in `cloud` panicked: oops"), "{error}");
}

#[test]
fn what_a_stand_in_starts_with_is_there_before_any_call() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Stocked {
        buckets: serde_json::Value,
    }

    impl Default for Stocked {
        fn default() -> Stocked {
            Stocked { buckets: serde_json::json!({"shared": {"size": 1}}) }
        }
    }

    Sim::from_ron(
        r#"Scenario(stand_ins: {"cloud": (hosts: ["a"], collections: ["buckets"])}, steps: [
            Alter("cloud", "buckets: {shared: {full: true}}"),
            Expect("merged", "get('buckets.cloud/shared').spec == {'size': 1, 'full': true}"),
        ])"#,
    )
    .stand_in("cloud", |_: &mut Stocked, _| http::Response::new(""))
    .run();
}
