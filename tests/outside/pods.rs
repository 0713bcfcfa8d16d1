//! Scripted answers to `exec` and for logs, as kube's client gets them.

use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::api::{Api, AttachParams, LogParams};
use kube_settle::{Report, Sim, Verdict};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{apply, assert_says};

/// The database, `steps`, and then the pod `go` as the sign to ask. `fields` go in the scenario.
pub fn database(fields: &str, steps: &str, expected: &str) -> Sim {
    let setup = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/scenarios/database.ron");
    let (go, told) = (
        apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: go}}"),
        format!("get('cm/told').data.text == {expected:?}"),
    );
    Sim::from_ron(format!(
        r#"Scenario({fields} include: [{setup:?}], steps: [{steps} {go}, Until("told", {told:?})])"#
    ))
}

/// Runs a controller that asks once, and must be told `expected`.
fn asking<F>(
    steps: &str,
    expected: &str,
    ask: impl Fn(Api<Pod>) -> F + Clone + Send + Sync + 'static,
) -> Report
where
    F: Future<Output = kube::Result<String>>,
{
    let sim = database("", steps, expected).controller("asker", move |cx| {
        let (maps, ask) = (Api::<ConfigMap>::default_namespaced(cx.client()), ask.clone());
        async move {
            while maps.get_opt("go").await?.is_none() {
                tokio::time::sleep(Duration::from_secs(100)).await;
            }
            let text =
                ask(Api::default_namespaced(cx.client())).await.unwrap_or_else(
                    |error| match error {
                        kube::Error::Api(status) => status.message,
                        _ => "broken".into(),
                    },
                );
            let told = json!({"metadata": {"name": "told"}, "data": {"text": text}});
            maps.create(&Default::default(), &serde_json::from_value(told).unwrap()).await
        }
    });
    sim.try_run().unwrap()
}

async fn exec(pods: Api<Pod>, container: &str, command: &str) -> kube::Result<String> {
    let streams = AttachParams::default().container(container).stdin(true);
    let mut process = pods.exec("db", command.split(' '), &streams).await?;
    process.stdin().unwrap().write_all(&[b'x'; 10_000]).await.unwrap();
    let mut text = String::new();
    process
        .stdout()
        .unwrap()
        .chain(process.stderr().unwrap())
        .read_to_string(&mut text)
        .await
        .unwrap();
    let status = process.take_status().unwrap().await.unwrap();
    let code = status.details.and_then(|details| details.causes?.pop()?.message);
    process.join().await.unwrap();
    Ok(format!("{text} {}", code.as_deref().unwrap_or("0")))
}

#[test]
fn the_latest_answer_that_fits_pod_container_and_command_is_given() {
    let (long, longer) = ("x".repeat(300), "x".repeat(70_000));
    let printing = |text: &str| format!(r#"OnExec("pods", "dump", (stdout: "{text}")),"#);
    let crashing = r#"Behave(Image("postgres"), PullFailure), Delete("pod/db --now"),"#.to_owned()
        + &apply(include_str!("scenarios/db.yaml"))
        + ",";
    for (steps, container, command, expected) in [
        ("", "postgres", "psql -c select role", "primary 0"),
        ("", "exporter", "psql -c select role", "syntax error 3"),
        (
            r#"OnExec("pod/db", "*", (stdout: "replica")),"#,
            "postgres",
            "psql -c select role",
            "replica 0",
        ),
        (&printing(&long), "postgres", "dump", &format!("{long} 0")),
        (r#"Inject("asker", "exec", "pods", LoseReply),"#, "postgres", "psql x", "broken"),
        ("", "other", "psql x", "container other is not valid for pod db"),
        (
            &crashing,
            "postgres",
            "psql x",
            r#"unable to upgrade connection: container not found ("postgres")"#,
        ),
    ] {
        let report = asking(steps, expected, move |pods| exec(pods, container, command));
        assert_eq!(report.verdict(), Verdict::Pass, "{report}");
    }
    let length = |pods| async { Ok(exec(pods, "postgres", "dump").await?.len().to_string()) };
    assert_eq!(asking(&printing(&longer), "70002", length).verdict(), Verdict::Pass);
}

#[test]
fn logs_are_cut_as_asked() {
    let report = asking("", "ready\n", |pods| async move {
        let last = LogParams {
            container: Some("postgres".into()),
            tail_lines: Some(1),
            ..LogParams::default()
        };
        pods.logs("db", &last).await
    });
    assert_eq!(report.verdict(), Verdict::Pass, "{report}");
}

#[test]
fn an_unscripted_command_says_what_to_add_and_keeps_secrets() {
    let secret = apply(
        "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: hunter22}}",
    );
    let report =
        asking(&format!("{secret},"), "", |pods| exec(pods, "postgres", "mysql -phunter22"));
    assert_says(
        &report,
        Verdict::Inconclusive,
        r#"add the step OnExec("pod/db", "mysql -p*", (stdout: ""))"#,
    );
    assert!(!report.to_string().contains("hunter22"));
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_execs_as_a_process() {
    let script = "kubectl get --watch cm -o name | while read -r name; do [ $name = configmap/go ] && \
        kubectl create cm told --from-literal=text=$(kubectl exec db -c postgres -- psql -c select role); done";
    database(&format!(r#"controllers: [Process(["sh", "-c", {script:?}])],"#), "", "primary").run();
}
