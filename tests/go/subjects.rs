//! What becomes of the small controllers in `subjects/`.

use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use crate::{Project, Says, in_repository};

/// A controller that runs as `variant`.
fn subject(name: &str, variant: &str, fields: &str) -> String {
    let package = in_repository("tests/go/subjects");
    format!("Controller(name: {name:?}, run: Go({package:?}), variant: {variant:?}, {fields})")
}

/// Steps that make a ConfigMap, and wait for its Secret to meet a condition.
fn mirror(name: &str, holds: &str) -> String {
    format!(
        r#"Apply("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}}}"),
           Until("{name} is mirrored", "list('secrets').exists(s, s.metadata.name == '{name}' && {holds})")"#
    )
}

fn scenario(controllers: &str, steps: &str) -> Project {
    let project = Project::new();
    project.write("test.ron", &format!("Scenario(controllers: [{controllers}], steps: [{steps}])"));
    project
}

fn alone(variant: &str, fields: &str) -> Project {
    scenario(&subject("operator", variant, fields), &mirror("a", "true"))
}

fn run(project: &Project) -> Command {
    project.command("settle run test.ron")
}

#[test]
#[ignore = "needs Go"]
fn a_plain_client_go_controller_passes_under_faults() {
    alone("client-go", "").command("settle fuzz test.ron --runs 60").says(0, &["passes", "crash"]);
}

#[test]
#[ignore = "needs Go"]
fn a_configuration_that_the_controller_loads_leads_to_the_simulator() {
    run(&alone("own config", "")).env("KUBECONFIG", "/the/users/own").says(0, &["passes"]);
}

#[test]
#[ignore = "needs Go"]
fn time_waits_for_a_program_that_the_controller_starts_and_none_outlives_it() {
    let note = tempfile::NamedTempFile::new().unwrap();
    let controller =
        subject("operator", "programs", &format!("env: {{\"DAEMON\": {:?}}}", note.path()));
    run(&scenario(&controller, &mirror("a", "s.metadata.annotations.size == '200000'")))
        .says(0, &["passes"]);
    let daemon = format!("/proc/{}", std::fs::read_to_string(note).unwrap());
    let is_gone = |_| {
        std::thread::sleep(Duration::from_millis(100));
        !std::path::Path::new(&daemon).exists()
    };
    assert!((0..100).any(is_gone), "{daemon} is still there");
}

#[test]
#[ignore = "needs Go"]
fn a_standby_takes_over_only_when_the_leader_is_gone() {
    let replica = |name: &str| subject(name, "elected", &format!(r#"env: {{"POD": {name:?}}}"#));
    let by = |name: &str| format!("s.metadata.annotations.seen.startsWith('{name}')");
    let steps = [
        mirror("a", &by("first")),
        r#"Wait("5m")"#.into(),
        mirror("b", &by("first")),
        r#"Pause("first")"#.into(),
        mirror("c", &by("second")),
    ];
    let project = scenario(&[replica("first"), replica("second")].join(", "), &steps.join(", "));
    run(&project).says(0, &["passes"]);
}

#[test]
#[ignore = "needs Go"]
fn each_life_has_fresh_globals_and_files_its_own_ports_and_none_of_the_users_variables() {
    let clean = "s.metadata.annotations == {'seen': 'one [--fast] key=', \
                 'self': 'starts=1 files=0 probe=200', 'year': '2025'}";
    let steps = [mirror("a", clean), r#"Restart("operator")"#.into(), mirror("b", clean)];
    let controller = subject("operator", "elected", r#"args: ["--fast"], env: {"POD": "one"}"#);
    run(&scenario(&controller, &steps.join(", "))).env("CLOUD_KEY", "secret").says(0, &["passes"]);
}

#[test]
#[ignore = "needs Go"]
fn a_hang_names_the_goroutine() {
    let phrases = [r#"fails "no hang""#, "operator hangs: goroutine ", "main.spin (main.go:"];
    run(&alone("spin", "")).env("SETTLE_HANG_SECONDS", "3").says(1, &phrases);
}

#[test]
#[ignore = "needs Go"]
fn a_deadlocked_reconcile_is_a_hang_and_a_slow_one_is_not() {
    let phrases = [r#"fails "no hang""#, "is deadlocked", "main.lockTwice (main.go:"];
    run(&alone("deadlock", "")).says(1, &phrases);
    run(&alone("slow", "")).says(0, &["passes"]);
}

#[test]
#[ignore = "needs Go"]
fn a_panic_fails_with_its_stack_whether_or_not_the_manager_would_recover() {
    for variant in ["panic", "panic in goroutine"] {
        let phrases = [r#"fails "no panic""#, "nil map", "in main.writeToNilMap (main.go:"];
        run(&alone(variant, "")).says(1, &phrases);
    }
}

#[test]
#[ignore = "needs Go"]
fn an_exit_is_told_with_its_cause() {
    run(&alone("exit", "")).says(1, &["exit status: 7, after it logged: giving up"]);
    run(&alone("error", "")).says(1, &["exits: cannot find my settings"]);
    run(&alone("early exit", "")).says(2, &["before it called `settle.Main`", "no licence key"]);
}

#[test]
#[ignore = "needs Go"]
fn a_dial_or_a_look_up_is_refused_and_reported() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let address = server.local_addr().unwrap().to_string();
    run(&alone("dial", &format!(r#"env: {{"TARGET": {address:?}}}"#))).says(3, &[&address]);
    assert!(server.accept().is_err());
    run(&alone("look up", "")).says(3, &["database.invalid"]);
}

#[test]
#[ignore = "needs Go"]
#[cfg(target_os = "linux")]
fn no_process_outlives_a_settle_that_is_killed() {
    let marker = format!("--marker={}", std::process::id());
    let count = || {
        let processes = std::fs::read_dir("/proc").unwrap().flatten();
        let lines =
            processes.flat_map(|entry| std::fs::read_to_string(entry.path().join("cmdline")));
        lines.filter(|line| line.contains(&marker)).count()
    };
    let becomes = |wanted: usize, seconds: u32| {
        (0..seconds * 10).any(|_| {
            std::thread::sleep(Duration::from_millis(100));
            count() == wanted
        })
    };
    let project = alone("spin", &format!("args: [{marker:?}]"));
    let mut settle = run(&project).env("SETTLE_HANG_SECONDS", "0").spawn().unwrap();
    let started = becomes(2, 900);
    settle.kill().unwrap();
    settle.wait().unwrap();
    assert!(started && becomes(0, 20));
}
