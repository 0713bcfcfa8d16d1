//! The operator in `examples/go`.

use serde_json::Value;

use crate::{Project, Says, in_repository};

/// The JSON that a command prints about one variant.
fn judge(project: &Project, arguments: &str) -> Value {
    let mut command = project.command(&format!("settle {arguments} --format json"));
    let text = command.arg(in_repository("examples/go/stale-cache.ron")).says(0, &[]);
    serde_json::from_str(&text).unwrap()
}

#[test]
#[ignore = "needs Go"]
fn the_search_finds_the_stale_cache_within_100_runs_and_the_finding_replays() {
    let project = Project::new();
    let found = judge(&project, "fuzz --variant faulty --runs 100 --fail-fast");
    assert_eq!(found["check"], "no extra harm");
    project
        .command("settle replay findings")
        .says(1, &["sim believed: it does not exist", "adding a worker"]);
    project.command("settle replay findings --variant fixed").says(0, &[]);
}

#[test]
#[ignore = "needs Go"]
fn two_hundred_seeds_with_faults_replay_identically() {
    let campaign = |options: &str| {
        judge(&Project::new(), &format!("fuzz --variant fixed --runs 200 {options}"))
    };
    let (first, second) = (campaign("--jobs 1"), campaign("--jobs 3"));
    assert_eq!((&first["verdict"], &first["isolated"]), (&"pass".into(), &false.into()));
    assert!(first["faults"]["crash"].as_u64() > Some(5), "{first}");
    assert_eq!((&first["digest"], &first["steps"]), (&second["digest"], &second["steps"]));
    assert_ne!(first["digest"], campaign("--seed 1")["digest"]);
}

#[test]
#[ignore = "needs Go"]
fn go_test_runs_each_variant_and_notices_an_edit_of_the_operator() {
    let project = Project::example();
    project.command("settle init --go-module").says(0, &["third_party/settle"]);
    let passes =
        ["PASS: TestScenarios/stale-cache/faulty", "PASS: TestScenarios/stale-cache/fixed"];
    project.command("go test -v .").says(0, &passes);

    let reconciler = project.read("pool/reconciler.go");
    project.write("pool/reconciler.go", &reconciler.replace("Running++", "Running--"));
    let fails = ["FAIL: TestScenarios/stale-cache/fixed", "both workers run"];
    project.command("go test -v -run /stale-cache/fixed .").says(1, &fails);
}

#[test]
fn snapshots_are_checked_and_accepted_without_cargo() {
    let project = Project::new();
    let scenario = |name: &str| {
        let map = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}");
        format!("Scenario(steps: [Apply({map:?})])")
    };
    project.write("scenarios/maps/one.ron", &scenario("first"));
    project.command("settle test").says(1, &["snapshots/maps/one.snap is missing"]);
    project.command("settle test --accept").says(0, &[]);
    project.command("settle test --exact maps::one").says(0, &["1 passed"]);
    project.command("settle test --exact maps::two").says(2, &["no such test"]);

    let snapshot = insta::Snapshot::from_file(&project.path("snapshots/maps/one.snap")).unwrap();
    assert!(snapshot.as_text().unwrap().to_string().contains("configmap/first"));
    project.write("scenarios/maps/one.ron", &scenario("second"));
    project.command("settle test").says(1, &["differs", "\n-apply configmap/first"]);
}
