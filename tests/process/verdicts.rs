//! How a run with a program is judged.

use std::collections::BTreeMap;

use kube_settle::{Sim, Verdict};

use crate::Folder;

/// Short windows, since these tests wait for them.
const BRISK: &str = r#"settling: (quiet: "400ms", delay: "100ms")"#;
const APPLY: &str = r#"Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: source, labels: {app: source}}}")"#;
const COPIED: &str = r#"Expect("copied", "exists('configmap/copy-of')")"#;
const ONE_COPY: &str = r#"always: {"one copy": "size(list('configmaps -l app=copy')) <= 1"}"#;

fn steps(manner: &str, steps: &str) -> Folder {
    Folder::of_operator(manner, &format!("{BRISK}, steps: [{steps}]"))
}

#[test]
fn a_correct_program_passes_and_shares_its_clock_with_the_server() {
    let fresh = r#"Eventually("fresh", "get('configmap/source').data.fresh == 'true'")"#;
    steps("correct", &format!("{APPLY}, {fresh}, {COPIED}")).settle("run .").expect(0, &["passes"]);
}

#[test]
fn the_quiet_period_starts_at_the_first_watch_of_each_life() {
    let restarted = format!(r#"Stop("operator"), {APPLY}, Start("operator"), Settle, {COPIED}"#);
    steps("slow to start", &restarted).settle("run .").expect(0, &["passes"]);
}

#[test]
fn settling_waits_for_pods_that_take_longer_than_the_quiet_period() {
    let set = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2, \
        selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, \
        spec: {containers: [{name: db, image: db}]}}}}";
    let ready = r#"Expect("ready", "get('statefulset/db').status.readyReplicas == 2")"#;
    steps("correct", &format!("Apply({set:?}), Settle, {ready}")).settle("run .").expect(0, &[]);
}

#[test]
fn a_write_loop_fails_with_the_field_and_what_the_program_printed() {
    let phrases = ["\"quiet\"", "data.seen of configmap/source keeps being", "reconciling source"];
    steps("loops", APPLY).settle("run .").expect(1, &phrases);
}

#[test]
fn requests_that_never_pause_fail() {
    steps("spins", "").settle("run .").expect(1, &["\"quiet\"", "requests never pause"]);
}

#[test]
fn a_condition_that_runs_out_of_time_is_inconclusive_but_a_deadline_fails() {
    let ending = |last: &str| {
        let never = r#"("never", "exists('configmap/never')")"#;
        let settling = r#"settling: (quiet: "400ms", horizon: "5s")"#;
        let fields = format!("{settling}, steps: [{APPLY}, {last}{never}]");
        Folder::of_operator("correct", &fields).settle("run .")
    };
    ending("Eventually").expect(3, &["\"never\" ran out of real time", "| reconciling source"]);
    ending(r#"Wait("200ms"), Expect"#).expect(1, &["fails \"never\""]);
}

#[test]
fn a_failure_that_does_not_repeat_is_inconclusive() {
    let no_copy = r#"always: {"no copy": "!exists('configmap/copy-of')"}"#;
    Folder::of_operator("only once", &format!("{BRISK}, {no_copy}, steps: [{APPLY}]"))
        .settle("run .")
        .expect(3, &["\"no copy\" failed once, but not in 3 repeats"]);
}

#[test]
fn a_program_that_keeps_exiting_fails() {
    steps("gives up", "").settle("run .").expect(1, &["\"keeps running\"", "exit status: 101"]);
}

#[test]
fn a_search_finds_what_a_crash_does_and_keeps_the_output() {
    let folder = Folder::of_operator("forgets", &format!("{BRISK}, {ONE_COPY}, steps: [{APPLY}]"));
    folder.settle("run .").expect(0, &[]);
    let said = folder.settle("fuzz . --faults crash --runs 60 --fail-fast --format json");
    let failure = &said.expect(1, &["crash"]).json()["failures"][0];
    assert_eq!(failure["check"], "one copy");
    let output = folder.read(failure["output"].as_str().unwrap());
    let (_, second_life) = output.split_once("operator  stops").unwrap();
    assert!(second_life.contains("starts") && second_life.contains("reconciling"), "{output}");
    folder.settle("replay findings").expect(1, &["still there"]);
}

#[test]
fn a_lost_reply_breaks_the_connection() {
    let lost = r#"Inject("operator", "create", "configmaps", LoseReply)"#;
    let twice = r#"Expect("twice", "size(list('configmaps -l app=copy')) == 2")"#;
    steps("forgets", &format!("{lost}, {APPLY}, Settle, {twice}")).settle("run .").expect(0, &[]);
}

#[test]
fn a_program_reaches_stand_ins_through_its_proxy() {
    type Cloud = BTreeMap<String, BTreeMap<String, String>>;
    let cloud = |cloud: &mut Cloud, request: http::Request<Vec<u8>>| {
        let (name, region) = (&request.uri().path()[1..], String::from_utf8_lossy(request.body()));
        cloud.insert("buckets".into(), [(name.into(), region.into())].into());
        http::Response::new("made")
    };
    let stand_in = r#"stand_ins: {"cloud": (hosts: ["cloud.invalid"], collections: ["buckets"])}"#;
    let made = r#"Expect("made", "exists('buckets.cloud/logs')")"#;
    let folder = Folder::of_operator("calls out", &format!("{BRISK}, {stand_in}, steps: [{made}]"));
    let report = Sim::from_file(folder.path().join("test.ron")).stand_in("cloud", cloud).run();
    assert_eq!(report.verdict(), Verdict::Pass);
}
