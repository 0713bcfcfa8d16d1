//! The command line, as users meet it.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

pub const STALL: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios/cloneset/under-replication.ron");

/// The exit status, and all that was printed.
pub fn settle(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_settle"))
        .current_dir(folder)
        .args(arguments)
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

pub fn with_scenario(text: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("my test.ron"), text).unwrap();
    folder
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn json_has_a_line_for_each_variant() {
    let (status, text) = settle(Path::new("."), &["run", STALL, "--format", "json"]);
    let told: Vec<String> = lines(&text)
        .iter()
        .map(|line| {
            format!(
                "{} {} {} {}",
                line["variant"], line["verdict"], line["expected"], line["check"]
            )
        })
        .collect();
    let stalls = |variant| format!(r#""{variant}" "fail" true "rollout finishes""#);
    let passes = |variant| format!(r#""{variant}" "pass" true null"#);
    assert_eq!(
        (status, told),
        (0, vec![stalls("upstream"), stalls("clamped"), passes("proposed"), passes("fixed")])
    );
}

#[test]
fn an_outcome_that_is_not_declared_exits_with_1_and_says_how_to_see_it_again() {
    let folder = with_scenario(r#"Scenario(steps: [Eventually("a pod", "exists('pods')")])"#);
    let (status, text) = settle(folder.path(), &["run", ".", "--seed", "5"]);
    assert_eq!(status, 1);
    assert!(text.contains("run './my test.ron' --seed 5") && !text.contains('\x1b'), "{text}");
}

#[test]
fn bad_input_exits_with_2_and_names_file_line_and_cause() {
    for (second_line, cause) in [
        (r#"stepz: []"#, "stepz"),
        (
            r#"controllers: [Rust("clonest")], steps: []"#,
            "no controller is registered as `clonest`",
        ),
        (
            r#"controllers: [Rust("cloneset")], variants: {"fixd": Passes}, steps: []"#,
            "no variant `fixd`",
        ),
        (r#"variants: {"a": Fails("nothing")}, steps: []"#, "no check `nothing`"),
        (
            r#"controllers: [Rust("cloneset")], steps: [Upgrade("cloneset", "fixd")]"#,
            "no variant `fixd`",
        ),
        (
            r#"controllers: [Rust("cloneset")], steps: [Inject("cloneset", "get", "pods", Refuse(200))]"#,
            "400 to 599",
        ),
        (r#"steps: [Patch("deploy/typo", "spec: {replicas: 1}")]"#, "typo"),
        (r#"faults: ["crashes"], steps: []"#, "`crashes` is not a fault"),
        (r#"steps: [Apply("absent.yaml")]"#, "absent.yaml"),
        (r#"steps: [Eventually("x", "1 +")]"#, "bad condition"),
        (r#"steps: [Eventually("x", "get('pod/a').status.phaze == ''")]"#, "phaze"),
    ] {
        let folder = with_scenario(&format!("Scenario(\n{second_line}\n)"));
        let (status, text) = settle(folder.path(), &["run", "my test.ron", "--seed", "3"]);
        assert!(
            status == 2 && text.contains("my test.ron:2") && text.contains(cause),
            "{second_line}: {status} {text}"
        );
    }
    let (status, text) = settle(Path::new("."), &["run", STALL, "--variant", "fixd"]);
    assert!(status == 2 && text.contains("known: upstream, clamped"), "{text}");
}

pub const RACE: &str = r#"Scenario(
    steps: [
        Apply("{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: a}]}}"),
        Eventually("on the first node", "get('pod/web').spec.nodeName == 'node-1'"),
    ],
)"#;

#[test]
fn a_finding_is_saved_and_replays_from_anywhere() {
    let folder = with_scenario(RACE);
    let (status, text) = settle(
        folder.path(),
        &["fuzz", "my test.ron", "--runs", "20", "--out", "out/deep", "--format", "json"],
    );
    assert_eq!(status, 1, "{text}");
    let file = folder.path().join(lines(&text)[0]["findings"][0].as_str().unwrap());
    let (status, text) = settle(Path::new("/"), &["replay", file.to_str().unwrap()]);
    assert!(status == 1 && text.contains("scheduler chooses for pod/web"), "{text}");
    std::fs::write(folder.path().join("my test.ron"), RACE.replace("== 'node-1'", "!= ''"))
        .unwrap();
    let (status, text) = settle(folder.path(), &["replay", "out/deep"]);
    assert!(status == 0 && text.contains("fixed: "), "{text}");
}

#[test]
fn shards_split_an_exhaustive_search_between_them() {
    let folder = with_scenario(&RACE.replace("== 'node-1'", "!= ''"));
    let runs = |shard| {
        let (_, text) = settle(
            folder.path(),
            &["fuzz", ".", "--exhaustive", "2", "--shard", shard, "--format", "json"],
        );
        assert_eq!(lines(&text)[0]["complete"], true);
        // Each shard makes the calm run.
        lines(&text)[0]["runs"].as_u64().unwrap() - 1
    };
    assert_eq!(runs("1/3") + runs("2/3") + runs("3/3"), runs("1/1"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_what_was_found() {
    let folder = with_scenario(r#"Scenario(steps: [Expect("never", "false")])"#);
    let mut fuzz = Command::new(env!("CARGO_BIN_EXE_settle"));
    let fuzz = fuzz
        .current_dir(&folder)
        .args(["fuzz", ".", "--time", "10m"])
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    // It starts a worker only once it handles the signal.
    let has_worker = || {
        Command::new("pgrep")
            .args(["-P", &fuzz.id().to_string()])
            .output()
            .unwrap()
            .status
            .success()
    };
    while !has_worker() {}
    // Twice in a row, as `timeout` sends it.
    let kill = format!("kill -INT {0}; sleep 0.002; kill -INT {0}", fuzz.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert_eq!(fuzz.wait_with_output().unwrap().status.code(), Some(1));
    assert_eq!(std::fs::read_dir(folder.path().join("findings")).unwrap().count(), 1);
}

#[test]
fn init_writes_a_scenario_that_runs_and_never_overwrites() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(settle(folder.path(), &["init", "new"]).0, 0);
    assert_eq!(settle(folder.path(), &["fuzz", "new", "--runs", "10"]).0, 0);
    std::fs::write(folder.path().join("new/starter.ron"), "mine").unwrap();
    assert_eq!(settle(folder.path(), &["init", "new"]).0, 2);
    assert_eq!(std::fs::read_to_string(folder.path().join("new/starter.ron")).unwrap(), "mine");
}

#[test]
fn a_known_race_does_not_excuse_a_calm_failure_and_keeps_its_file() {
    let folder = with_scenario(RACE);
    let fuzz = || {
        settle(folder.path(), &["fuzz", ".", "--runs", "2000", "--fail-fast", "--format", "json"])
    };
    let file = folder.path().join(lines(&fuzz().1)[0]["findings"][0].as_str().unwrap());
    let marked = std::fs::read_to_string(&file)
        .unwrap()
        .replace("    entropy:", "    known: \"later\", // mine\n    entropy:");
    std::fs::write(&file, &marked).unwrap();
    assert_eq!(fuzz().0, 0);
    std::fs::write(
        folder.path().join("my test.ron"),
        RACE.replace("spec: {", "spec: {nodeName: node-2, "),
    )
    .unwrap();
    assert_eq!((fuzz().0, settle(folder.path(), &["run", "."]).0), (1, 1));
    assert_eq!(std::fs::read_to_string(&file).unwrap(), marked);
}

#[test]
fn replaying_nothing_is_bad_input() {
    assert_eq!(settle(with_scenario(RACE).path(), &["replay", "."]).0, 2);
}
