//! What a failure tells, and where: the terminal, JUnit, and kubectl.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::Api;
use kube::runtime::controller::Action;

use crate::cli::{RACE, STALL, settle, with_scenario};
use crate::controllers::{Maps, Outcome, copy, note, reconciling, scenario};
use crate::support::{Process, eventually};

/// Copies the source once more, two seconds later, as it was.
async fn copy_twice(api: Maps, source: Arc<ConfigMap>) -> Outcome {
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    tracing::info!(value = source.data.as_ref().unwrap()["value"], "copying");
    copy(api, source).await
}

#[test]
fn a_report_sets_what_the_controller_believed_against_what_was_stored() {
    let steps = r#"Wait("1s"), Inject("copy", "event", "configmap/source", Delay(9000)),
        Set("configmap/source", "data.value", "two"), Wait("3s"),
        Expect("in step", "get('configmap/source-copy').data == get('configmap/source').data")"#;
    let report = scenario(steps, "").controller("copy", reconciling(copy_twice)).try_run();
    let report = report.unwrap().to_string();
    for line in [
        r#"changes configmap/source: data.value "one" -> "two""#,
        r#"copy believed: data.value = "one""#,
        r#"       stored: data.value = "two""#,
        r#"INFO copying value="one""#,
    ] {
        assert!(report.contains(line), "{line}\n{report}");
    }
}

#[test]
fn a_report_with_much_to_say_fits_one_screen() {
    async fn chatter(api: Maps, _: Arc<ConfigMap>) -> Outcome {
        for round in 0..30 {
            tracing::warn!("{round} {}", "words ".repeat(200));
            note(&api, &format!("note-{round}"), round).await?;
        }
        Ok(Action::await_change())
    }
    let terms = (0..30).map(|round| format!("get('configmap/note-{round}').data.value == 'x'"));
    let steps = format!(r#"Eventually("all", "{}")"#, terms.collect::<Vec<_>>().join(" && "));
    let report = scenario(&steps, "").controller("chatter", reconciling(chatter)).try_run();
    let report = report.unwrap().to_string();
    let rows: usize = report.lines().map(|line| line.len().div_ceil(120).max(1)).sum();
    assert!(rows <= 40 && report.contains("note-0") && report.contains("WARN 29"), "{report}");
}

#[test]
fn a_secret_stays_out_of_all_that_is_written_wherever_the_controller_puts_it() {
    async fn leak(api: Maps, _: Arc<ConfigMap>) -> Outcome {
        let secret = Api::<Secret>::default_namespaced(api.clone().into_client()).get("db").await?;
        let password = String::from_utf8(secret.data.unwrap()["password"].0.clone()).unwrap();
        tracing::info!("logging in with {password}");
        note(&api, "url", format!("postgres://app:{password}@db")).await?;
        note(&api, "url", format!("{}{password}", "-".repeat(50))).await?;
        note(&api, "url", password).await
    }
    let setup = r#"setup: [Apply("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: correct-horse-battery, pin: '1234'}}")]"#;
    let steps = r#"Settle, Set("secret/db", "stringData.pin", "'4321'"),
        Eventually("x", "get('configmap/url').data.value == '' || exists('secret/absent')")"#;
    let folder = tempfile::tempdir().unwrap();
    let sim = scenario(steps, setup).controller("leak", reconciling(leak)).findings(&folder);
    let report = sim.html(folder.path().join("page.html")).try_fuzz(1).unwrap();
    let files = std::fs::read_dir(&folder).unwrap();
    let mut texts: Vec<_> =
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    texts.extend([report.to_string(), report.account()]);
    assert!(texts.len() == 4 && texts.iter().all(|text| text.contains("(hidden)")), "{report}");
    // The password and both pins, plain or in base64.
    for value in ["correct-", "Y29ycmVj", "MTIzNA", "NDMyMQ"] {
        assert!(!texts.concat().contains(value), "{value}\n{report}");
    }
}

#[test]
fn a_mistake_in_a_secret_is_named_without_its_value() {
    for data in
        ["data: {a: hunter2!}", "stringData: a=hunter2", "data: [hunter2]", "data: {a: [hunter2]}"]
    {
        let secret = format!("{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, {data}}}");
        let error = scenario(&format!("Apply({secret:?})"), "").try_run().unwrap_err().to_string();
        assert!(error.contains("secret/a") && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn colour_is_for_terminals_and_a_closed_pipe_leaves_the_status_right() {
    let folder = with_scenario(r#"Scenario(steps: [Expect("never \u{1b}[2J", "false")])"#);
    let run = || {
        let mut run = Command::new(env!("CARGO_BIN_EXE_settle"));
        run.current_dir(&folder).args(["run", "."]).env_remove("NO_COLOR");
        run
    };
    let coloured = run().env("CLICOLOR_FORCE", "1").output().unwrap().stdout;
    let coloured = String::from_utf8(coloured).unwrap();
    assert!(coloured.contains("\x1b[31m") && !coloured.contains("\x1b[2J"), "{coloured}");
    let (_, closed) = std::io::pipe().unwrap();
    let output = run().stdout(closed).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn the_command_that_a_report_offers_shows_the_failure_again() {
    let folder = with_scenario(RACE);
    let mut report = settle(folder.path(), &["fuzz", ".", "--runs", "20", "--out", "it's here"]).1;
    for _ in ["from the search", "from the replay"] {
        let command =
            report.lines().find_map(|line| line.strip_prefix("  see it again: ")).unwrap();
        let output =
            Command::new("sh").current_dir(&folder).args(["-c", command]).output().unwrap();
        report = String::from_utf8(output.stdout).unwrap();
        assert!(report.contains(r#""on the first node" failed"#), "{report}");
    }
}

#[test]
fn junit_has_a_case_for_each_variant_and_keeps_text_as_text() {
    let folder = with_scenario(r#"Scenario(steps: [Expect("<a> & \u{0}", "false")])"#);
    let arguments = ["run", ".", STALL, "--junit", "out/junit.xml"];
    assert_eq!(settle(folder.path(), &arguments).0, 1);
    let xml = std::fs::read_to_string(folder.path().join("out/junit.xml")).unwrap();
    assert!(xml.contains(r#"<testsuite name="settle" tests="5" failures="1" errors="0""#), "{xml}");
    assert_eq!((xml.matches("<testcase ").count(), xml.matches("<failure ").count()), (5, 1));
    assert!(xml.contains("&lt;a&gt; &amp; ") && !xml.contains(['\0', '\x1b']), "{xml}");
}

#[test]
fn an_output_never_takes_the_place_of_a_scenario() {
    let folder = with_scenario(RACE);
    assert_eq!(settle(folder.path(), &["run", "--html", "my test.ron", STALL]).0, 2);
    assert_eq!(std::fs::read_to_string(folder.path().join("my test.ron")).unwrap(), RACE);
}

#[test]
fn looking_around_takes_one_run_and_a_step_that_it_has() {
    let folder = with_scenario(RACE);
    let (status, text) = settle(folder.path(), &["run", STALL, "--serve", "k"]);
    assert!(status == 2 && text.contains("--variant"), "{text}");
    let (status, text) = settle(folder.path(), &["run", ".", "--serve", "k", "--step", "999"]);
    assert!(status == 2 && text.contains("there is no step 999"), "{text}");
}

/// What kubectl prints of a run that is stopped as `arguments` say.
fn look(folder: &Path, arguments: &[&str], kubectl: &str) -> String {
    let mut settle = Command::new(env!("CARGO_BIN_EXE_settle"));
    settle.current_dir(folder).args(arguments).args(["--serve", "kubeconfig"]);
    let mut serving = Process::spawn(settle.stdout(Stdio::null()).stderr(Stdio::null()));
    let kubeconfig = folder.join("kubeconfig");
    eventually("it serves", || kubeconfig.exists().then_some(()));
    let mut command = Command::new("kubectl");
    command.args(kubectl.split(' ')).env("KUBECONFIG", &kubeconfig).env("HOME", folder);
    let output = command.output().unwrap();
    assert!(Command::new("kill").arg(serving.0.id().to_string()).status().unwrap().success());
    serving.0.wait().unwrap();
    assert!(!kubeconfig.exists());
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_sees_a_run_as_it_stood_at_a_step() {
    let folder = with_scenario(RACE);
    assert_eq!(settle(folder.path(), &["fuzz", ".", "--runs", "20", "--fail-fast"]).0, 1);
    let pod = "get pod web -o jsonpath={.status.phase},{.spec.nodeName}";
    assert_eq!(look(folder.path(), &["replay", "findings", "--step", "1"], pod), "Pending,");
    let failed = look(folder.path(), &["replay", "findings"], pod);
    assert!(failed.starts_with("Running,node-") && !failed.ends_with("node-1"), "{failed}");
    let custom = "get cloneset web -o jsonpath={.status.replicas}/{.spec.replicas}";
    assert_eq!(look(folder.path(), &["run", STALL, "--variant", "upstream"], custom), "1/3");
}

#[test]
fn settle_test_refuses_bad_input_and_outlasts_a_closed_pipe() {
    assert_eq!(settle(with_scenario("Scenario(stpes: [])").path(), &["test", "."]).0, 2);
    let folder = with_scenario("Scenario(steps: [])");
    assert!(settle(folder.path(), &["test", "."]).1.contains("test . --accept"));
    let (mut test, (_, closed)) =
        (Command::new(env!("CARGO_BIN_EXE_settle")), std::io::pipe().unwrap());
    let output =
        test.current_dir(&folder).args(["test", ".", "--accept"]).stdout(closed).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn an_exported_job_keeps_its_pod() {
    let labels = "labels: {batch.kubernetes.io/controller-uid: old}";
    let spec = "spec: {restartPolicy: Never, containers: [{name: a, image: a}]}";
    let export = format!(
        "{{apiVersion: batch/v1, kind: Job, metadata: {{name: a, uid: old}}, spec: {{template: {{{spec}}}}}}}\n---\n\
         {{apiVersion: v1, kind: Pod, metadata: {{name: a-1, uid: p, {labels}, ownerReferences: \
         [{{apiVersion: batch/v1, kind: Job, name: a, uid: old, controller: true}}]}}, {spec}}}"
    );
    let steps = format!(
        r#"Apply({export:?}), Settle, Expect("kept", "has(get('pod/a-1').metadata.ownerReferences)")"#
    );
    assert_eq!(scenario(&steps, "").run().verdict(), kube_settle::Verdict::Pass);
}

#[test]
fn a_secret_with_odd_characters_stays_out_of_a_report() {
    for odd in [r"\u00a0", r"\e", r#"\""#, r"\n", "&"] {
        let value = format!("\"ab{odd}hunter2\"");
        let object = |kind, field| {
            format!(
                "Apply({:?}),",
                format!("{{apiVersion: v1, kind: {kind}, metadata: {{name: a}}, {field}}}")
            )
        };
        let steps = [
            object("Secret", format!("stringData: {{key: {value}}}")),
            object("ConfigMap", "data: {key: x}".into()),
            object("ConfigMap", format!("data: {{key: {value}}}")),
            r#"Expect("x", "get('configmap/a').data.key == ''")"#.into(),
        ];
        let report = scenario(&steps.concat(), "").try_run().unwrap().to_string();
        assert!(report.contains("(hidden)") && !report.contains("hunter2"), "{report}");
    }
}
