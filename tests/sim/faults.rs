//! Each fault, as a scripted step, does to a controller what it does on a real cluster.

use std::sync::{Arc, Mutex};

use futures::StreamExt;
use kube::ResourceExt;
use kube::api::PostParams;
use kube::runtime::{WatchStreamExt, watcher};
use kube_settle::Sim;

use crate::controllers::{SOURCE, child, maps};

/// Runs `steps` after the source has settled. Returns what a watcher of it saw, with the second of each sighting.
fn sightings(config: watcher::Config, steps: &str) -> Vec<String> {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let text =
        format!(r#"Scenario(controllers: [Rust("eye")], setup: [{SOURCE}], steps: [{steps}])"#);
    let eye = move |context| {
        let log = log.clone();
        watcher(maps(&context), config.clone().labels("role=source")).default_backoff().for_each(
            move |event| {
                let value =
                    |map: k8s_openapi::api::core::v1::ConfigMap| map.data.unwrap()["value"].clone();
                log.lock().unwrap().extend(match event {
                    Ok(watcher::Event::Apply(map)) => Some(value(map)),
                    Ok(watcher::Event::InitApply(map)) => Some(format!("listed {}", value(map))),
                    Ok(watcher::Event::Delete(map)) => Some(format!("{} deleted", map.name_any())),
                    Err(watcher::Error::WatchError(status)) => Some(status.code.to_string()),
                    _ => None,
                });
                async {}
            },
        )
    };
    Sim::from_ron(text).controller("eye", eye).drive(|_| {});
    let seen = seen.lock().unwrap();
    seen[1..].to_vec()
}

fn under(twist: &str) -> Vec<String> {
    let steps = format!(
        r#"Inject("eye", "event", "cm/source", {twist}), Patch("cm/source", "data: {{value: two}}"), Patch("cm/source", "data: {{value: three}}")"#
    );
    // kube asks for any version only in a list that it does not page.
    sightings(
        watcher::Config { page_size: None, ..watcher::Config::default().any_semantic() },
        &steps,
    )
}

#[test]
fn a_late_closed_or_silent_watch_loses_nothing() {
    for twist in ["Delay(5000)", "Batch(5000)", "CloseWatch", "Silence"] {
        assert_eq!(under(twist), ["two", "three"], "{twist}");
    }
}

#[test]
fn an_expired_watch_skips_to_a_new_list() {
    assert_eq!(under("Expire"), ["410", "listed three"]);
}

#[test]
fn a_crashed_controller_lists_afresh() {
    assert_eq!(under("CrashBefore"), ["listed three"]);
    assert_eq!(under("CrashAfter"), ["two", "listed three"]);
}

#[test]
fn only_a_list_that_accepts_any_version_sees_the_past() {
    assert_eq!(under("RestartBehind(1)"), ["listed one", "two", "three"]);
    let steps = r#"Inject("eye", "event", "cm/source", RestartBehind(1)), Patch("cm/source", "data: {value: two}")"#;
    assert_eq!(sightings(watcher::Config::default(), steps), ["listed two"]);
}

/// Replaces the source once under `twist`. Returns the error that the writer got, and what is stored.
fn replace_under(twist: &str) -> (String, String) {
    let got = Arc::new(Mutex::new(String::new()));
    let (log, mut stored) = (got.clone(), String::new());
    let writer = move |context| {
        let log = log.clone();
        async move {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            let mut source = maps(&context).get("source").await.unwrap();
            source.data = child(&source, "", "two").data;
            *log.lock().unwrap() =
                match maps(&context).replace("source", &PostParams::default(), &source).await {
                    Err(kube::Error::Api(status)) => status.code.to_string(),
                    Err(_) => "no reply".into(),
                    Ok(_) => "ok".into(),
                };
        }
    };
    let text = format!(
        r#"Scenario(controllers: [Rust("pen")], steps: [{SOURCE}, Inject("pen", "update", "cm/source", {twist}), Settle])"#
    );
    Sim::from_ron(text)
        .controller("pen", writer)
        .drive(|cluster| stored = cluster.get("cm/source").unwrap()["data"]["value"].str().into());
    (got.lock().unwrap().clone(), stored)
}

#[test]
fn a_write_is_applied_only_where_the_fault_comes_after_it() {
    for (twist, error, stored) in [
        ("Refuse(500)", "500", "one"),
        ("Refuse(429)", "429", "one"),
        ("Conflict", "409", "one"),
        ("LoseReply", "no reply", "two"),
        ("Delay(900)", "ok", "two"),
    ] {
        assert_eq!(replace_under(twist), (error.into(), stored.into()), "{twist}");
    }
}

#[test]
fn a_fault_that_never_strikes_is_pointed_out() {
    let text = r#"Scenario(controllers: [Rust("idle")], steps: [Inject("idle", "create", "pods", LoseReply)])"#;
    assert!(
        Sim::from_ron(text)
            .controller("idle", |_| async {})
            .run()
            .to_string()
            .contains("no step matched")
    );
}

#[test]
fn a_part_of_the_cluster_can_be_slowed_or_made_to_choose_otherwise() {
    Sim::from_ron(r#"Scenario(steps: [
        Inject("default-scheduler", "move", "pods", Delay(5000)),
        Inject("default-scheduler", "move", "pods", Pick(2)),
        Apply("{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: a}]}}"),
        Wait("4s"),
        Expect("waits", "!has(get('pod/web').spec.nodeName)"),
        Eventually("elsewhere", "get('pod/web').spec.nodeName == 'node-3'"),
    ])"#)
    .run();
}
