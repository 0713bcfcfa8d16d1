//! Time, crashes, and the checks that every run makes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use kube::api::{Patch, PatchParams, PostParams};
use kube::runtime::controller::Action;
use kube_settle::{Report, Sim, Verdict};
use serde_json::json;

use crate::controllers::{Maps, child, copy, maps, note, put, reconciling, scenario};

#[track_caller]
fn fails(sim: Sim, check: &str, saying: &[&str]) -> Report {
    let report = sim.try_run().unwrap();
    assert_eq!(report.failed_checks().first(), Some(&check), "{report}");
    for words in saying {
        assert!(report.to_string().contains(words), "no `{words}` in:\n{report}");
    }
    report
}

async fn annotate(api: &Maps, key: &str, value: String) -> Result<(), kube::Error> {
    api.patch(
        "source",
        &PatchParams::default(),
        &Patch::Merge(json!({"metadata": {"annotations": {key: value}}})),
    )
    .await
    .map(drop)
}

#[test]
fn a_correct_controller_converges() {
    let steps = r#"Settle, Patch("cm/source", "data: {value: two}"), Eventually("copied", "get('cm/source-copy').data.value == 'two'")"#;
    assert_eq!(
        scenario(steps, "").controller("copy", reconciling(copy)).run().verdict(),
        Verdict::Pass
    );
}

#[test]
fn a_false_condition_is_reported_with_its_values_and_last_steps() {
    let sim = scenario(r#"Eventually("copied", "get('cm/source-copy').data.value == 'two'")"#, "")
        .controller("copy", reconciling(copy));
    fails(
        sim,
        "copied",
        &[
            "data.value = 'one'",
            "creates configmap/source-copy",
            "see it again: cargo test engine::a_false",
        ],
    );
}

#[test]
fn controllers_share_one_exact_clock() {
    let sleeper = |millis: u64| {
        move |context: kube_settle::Context| async move {
            let began = SystemTime::now();
            tokio::time::sleep(Duration::from_millis(millis)).await;
            note(&maps(&context), context.name(), began.elapsed().unwrap().as_millis()).await
        }
    };
    Sim::new().controller("early", sleeper(600_007)).controller("late", sleeper(600_021)).drive(
        |cluster| {
            cluster.run_until(|state| state.get("cm/early").is_some());
            assert!(cluster.get("cm/late").is_none());
            cluster.settle();
            assert_eq!(cluster.get("cm/early").unwrap()["data"]["value"], "600007");
            assert_eq!(cluster.get("cm/late").unwrap()["data"]["value"], "600021");
        },
    );
}

#[test]
fn eventually_waits_for_a_timer_longer_than_the_quiet_window() {
    let slow = |context| async move {
        tokio::time::sleep(Duration::from_secs(6_900)).await;
        note(&maps(&context), "late", "").await
    };
    scenario(r#"Eventually("it comes", "exists('cm/late')")"#, "").controller("slow", slow).run();
}

#[test]
fn a_crash_ends_detached_tasks_too() {
    let ticks = Arc::new(AtomicU32::new(0));
    let counted = ticks.clone();
    let ticker = move |_| {
        let ticks = counted.clone();
        async move {
            tokio::spawn(async move {
                loop {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    ticks.fetch_add(1, Ordering::Relaxed);
                }
            });
        }
    };
    Sim::new().controller("ticker", ticker).drive(|cluster| {
        cluster.wait(Duration::from_millis(3_500));
        cluster.crash("ticker");
        cluster.wait(Duration::from_secs(60));
    });
    assert_eq!(ticks.load(Ordering::Relaxed), 3);
}

#[test]
fn a_paused_controller_catches_up_when_resumed() {
    let steps = r#"Settle, Pause("copy"), Patch("cm/source", "data: {value: two}"), Settle,
        Expect("held", "get('cm/source-copy').data.value == 'one'"), Resume("copy"), Eventually("copied", "get('cm/source-copy').data.value == 'two'")"#;
    scenario(steps, r#"controllers: [Rust("copy")]"#).controller("copy", reconciling(copy)).run();
}

#[test]
fn a_loop_names_its_field_and_its_writer() {
    let stamp = |api: Maps, _| async move {
        annotate(&api, "seen", jiff::Timestamp::now().to_string())
            .await
            .map(|()| Action::await_change())
    };
    fails(
        scenario("", "").controller("stamper", reconciling(stamp)),
        "quiet",
        &["metadata.annotations.seen of configmap/source keeps being changed by stamper"],
    );
}

#[test]
fn two_writers_at_odds_are_both_named() {
    let insist_on = |value: &'static str| {
        reconciling(move |api: Maps, source| async move {
            put(&api, child(&source, "shared", value)).await
        })
    };
    fails(
        scenario("", "").controller("left", insist_on("l")).controller("right", insist_on("r")),
        "quiet",
        &["changed by left and changed by right"],
    );
}

#[test]
fn heartbeats_and_polling_do_not_unsettle() {
    let beat = |context| async move {
        loop {
            tokio::time::sleep(Duration::from_secs(30)).await;
            maps(&context).get("source").await.unwrap();
            annotate(&maps(&context), "alive", jiff::Timestamp::now().to_string()).await.unwrap();
        }
    };
    scenario("Settle", "")
        .controller::<_>("heart", move |context| async move { beat(context).await as () })
        .run();
}

#[test]
fn slow_churn_is_no_heartbeat() {
    let churn = |api: Maps, _| async move {
        note(&api, "churn", rand::random::<u32>())
            .await
            .map(|_| Action::requeue(Duration::from_secs(300)))
    };
    let sim = |fields| scenario("", fields).controller("churner", reconciling(churn));
    fails(sim(""), "quiet", &["data.value of configmap/churn"]);
    sim(r#"settling: (ignore: {"cm/churn": ["data"]})"#).run();
    sim(r#"controllers: [Rust("churner")], settling: (standing: ["churner"])"#).run();
}

#[test]
fn a_request_refused_for_ever_is_reported() {
    let invalid = |api: Maps, source: Arc<_>| async move {
        put(&api, child(&source, "Not_A_Name", "")).await
    };
    fails(
        scenario("", "").controller("stubborn", reconciling(invalid)),
        "no stuck error",
        &["refused with 422"],
    );
}

#[test]
fn already_exists_is_stuck_only_if_the_controller_minds() {
    let create = |minds: bool| {
        reconciling(move |api: Maps, source| async move {
            match api.create(&PostParams::default(), &child(&source, "once", "")).await {
                Err(error) if minds => Err(error),
                _ => Ok(Action::requeue(Duration::from_secs(60))),
            }
        })
    };
    scenario("", "").controller("easy", create(false)).run();
    fails(
        scenario("", "").controller("minding", create(true)),
        "no stuck error",
        &["already exists"],
    );
}

#[test]
fn a_panic_in_a_detached_task_fails_the_run() {
    let sim = Sim::new()
        .controller("fragile", |_| async { drop(tokio::spawn(async { panic!("out of cheese") })) });
    fails(sim, "no panic", &["fragile panicked: out of cheese", "tests/sim/engine.rs"]);
}

#[test]
fn a_controller_that_keeps_giving_up_is_reported() {
    fails(
        Sim::new().controller("quitter", |_| async { Err::<(), _>("no licence") }),
        "keeps running",
        &["no licence"],
    );
}

#[test]
fn a_controller_that_keeps_giving_up_reproduces_no_other_failure() {
    let declaring = |check: &str| {
        let variants = format!(r#"variants: {{"old": Fails("{check}")}}"#);
        scenario(r#"Eventually("copied", "exists('cm/source-copy')")"#, &variants)
            .controller("quitter", |_| async { Err::<(), _>("no licence") })
            .try_run()
            .unwrap()
    };
    let report = declaring("copied");
    assert!(report.failed_checks().contains(&"copied") && !report.is_as_declared(), "{report}");
    assert!(declaring("keeps running").is_as_declared());
}

#[test]
fn an_invariant_in_rust_sees_each_request_and_its_reconcile() {
    let sim = scenario("", "").controller("copy", reconciling(copy)).requests(
        "hands off",
        |request, _| {
            !(request.writer == "copy"
                && request.reconcile == 1
                && request.code == 201
                && request.old.is_none()
                && request.new.is_some_and(|new| new["data"]["value"] == "one"))
        },
    );
    fails(sim, "hands off", &["copy patch configmap/source-copy"]);
}

#[test]
fn an_invariant_catches_a_passing_state() {
    let steps =
        r#"Patch("cm/source", "data: {value: bad}"), Patch("cm/source", "data: {value: good}")"#;
    let sim = |fields| scenario(steps, fields).controller("copy", reconciling(copy));
    fails(
        sim(r#"always: {"never bad": "get('cm/source-copy').data.value != 'bad'"}"#),
        "never bad",
        &[],
    );
    fails(
        sim("").always("never bad", |state| {
            state.get("cm/source-copy").is_none_or(|copy| copy["data"]["value"] != "bad")
        }),
        "never bad",
        &[],
    );
}

#[test]
fn a_secret_stays_out_of_the_report() {
    let secret = r#"Apply("{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {pass: hunter2}}"),
        Patch("secret/key", "stringData: {pass: hunter3}"), Expect("changed back", "get('secret/key').data.pass == 'x'")"#;
    let report = fails(scenario(secret, ""), "changed back", &["data.pass"]);
    assert!(!(report.to_string() + &report.account()).contains("aHVudGVy"), "{report}");
}

#[test]
fn the_real_network_is_out_of_reach() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let caller =
        move |_| async move { assert!(tokio::net::TcpStream::connect(address).await.is_err()) };
    let report = Sim::new().controller("caller", caller).try_run().unwrap();
    assert_eq!(report.verdict(), Verdict::Inconclusive);
    assert!(report.to_string().contains(&format!("tried to reach {address}")), "{report}");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn a_write_that_needs_a_webhook_makes_the_run_inconclusive() {
    let verdict = |resource: &str, policy: &str| {
        let hook = format!(
            r#"setup: [Apply("{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: guard}},
            webhooks: [{{name: guard.example.com, failurePolicy: {policy}, sideEffects: None, admissionReviewVersions: [v1],
            clientConfig: {{service: {{namespace: default, name: guard}}}},
            rules: [{{operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [{resource}]}}]}}]}}")]"#
        );
        scenario("", &hook.replace('\n', "")).try_run().unwrap().verdict()
    };
    assert_eq!(verdict("configmaps", "Fail"), Verdict::Inconclusive);
    assert_eq!([verdict("configmaps", "Ignore"), verdict("secrets", "Fail")], [Verdict::Pass; 2]);
}

#[test]
fn definitions_that_open_a_scenario_are_there_when_controllers_start() {
    const DEFINE: &str = r#"Apply("
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: backups.example.com}
        spec:
          group: example.com
          scope: Namespaced
          names: {kind: Backup, plural: backups}
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
    ")"#;
    let discover = |context: kube_settle::Context| async move {
        let served = context.client().list_api_group_resources("example.com/v1").await.is_ok();
        note(&maps(&context), "served", served).await?;
        std::future::pending::<Result<(), kube::Error>>().await
    };
    for (opening, served) in [
        (format!("setup: [{DEFINE}], steps: ["), true),
        (format!("steps: [{DEFINE},"), true),
        (format!(r#"steps: [Wait("1s"), {DEFINE},"#), false),
    ] {
        let expectation = format!("get('cm/served').data.value == '{served}'");
        Sim::from_ron(format!(r#"Scenario({opening} Eventually("seen", "{expectation}")])"#))
            .controller("discover", discover)
            .run();
    }
}
