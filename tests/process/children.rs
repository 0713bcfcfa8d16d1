//! Starting a program, what it is given, and ending it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::{Folder, Said};

/// Notes its home and three processes: itself, a child, and one in a session of its own.
const BROOD: &str = r#"sleep 100 & child=$!; setsid sleep 100 & sleep 1
    echo "$HOME $$ $child $!" > brood.new; mv brood.new brood; wait"#;

fn soon(holds: impl Fn() -> bool) -> bool {
    (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        holds()
    })
}

fn is_alive(id: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[track_caller]
fn assert_nothing_is_left(folder: &Folder) {
    let brood = folder.read("brood");
    let (home, ids) = brood.trim().split_once(' ').unwrap();
    assert!(soon(|| !ids.split(' ').any(is_alive) && !Path::new(home).exists()), "{brood}");
}

#[test]
fn a_missing_program_is_bad_input() {
    for program in ["./no-such-operator", "no-such-operator"] {
        Folder::with(&format!("controllers: [Process([{program:?}])], steps: []"))
            .settle("run .")
            .expect(2, &["test.ron:1:", "cannot start `", "no-such-operator`: No such file"]);
    }
}

#[test]
fn a_program_that_exits_at_once_is_bad_input_and_is_quoted() {
    Folder::of_script("echo starting; printf 'unknown flag --fast' >&2; exit 7", "steps: []")
        .settle("run .")
        .expect(2, &["before its first request", "exit status: 7", "| unknown flag --fast"]);
}

#[test]
fn a_program_that_never_calls_is_inconclusive_and_ends_with_its_run() {
    let folder = Folder::of_script(BROOD, r#"settling: (horizon: "4s"), steps: []"#);
    folder.settle("run .").expect(3, &["sh made no request within 4s"]);
    assert_nothing_is_left(&folder);
}

#[test]
fn no_child_outlives_a_settle_that_is_interrupted_or_killed() {
    for (verb, signal) in [("run", "INT"), ("fuzz", "INT"), ("fuzz", "TERM"), ("run", "KILL")] {
        let folder = Folder::of_script(BROOD, r#"settling: (horizon: "90s"), steps: []"#);
        let mut settle =
            folder.command(&format!("{verb} .")).stdout(Stdio::null()).spawn().unwrap();
        assert!(soon(|| !folder.read("brood").is_empty()));
        let kill = format!("kill -s {signal} {}", settle.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_nothing_is_left(&folder);
        assert!(!settle.wait().unwrap().success());
    }
}

#[test]
fn a_program_gets_what_its_variant_gives_and_none_of_the_users_credentials() {
    let script = r#"{ env; echo "args=$0 $1"; cat "$HOME/.kube/config"; } > seen"#;
    let folder = Folder::with(&format!(
        r#"controllers: [Controller(run: Process(["sh", "-c", {script:?}]), args: ["--all"],
            env: {{"MODE": "plain", "KUBECONFIG": "theirs"}}, pass_env: ["AWS_REGION", "UNSET"],
            variants: {{"fast": (args: ["--fast"], env: {{"MODE": "fast"}})}})],
        steps: [], variants: {{"fast": Passes}}"#
    ));
    let secrets = ["KUBECONFIG", "KUBERNETES_SERVICE_HOST", "AWS_SECRET_ACCESS_KEY", "HTTPS_PROXY"];
    let mut settle = folder.command("run .");
    settle.envs(secrets.map(|name| (name, "theirs"))).env("AWS_REGION", "passed");
    Said::by(settle.env("HOME", folder.path().join("theirs"))).expect(2, &[]);
    let seen = folder.read("seen");
    let given = ["MODE=fast", "SETTLE_VARIANT=fast", "AWS_REGION=passed", "args=--all --fast"];
    for line in given.iter().chain(&["/.kube/config\n", "https://127.0.0.1:"]) {
        assert!(seen.contains(line), "no {line} in:\n{seen}");
    }
    assert!(!seen.contains("theirs") && !seen.contains("UNSET"), "{seen}");
}
