//! A seed decides a run, whatever the controller draws and whatever ran before.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant, SystemTime};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::controller::Action;
use kube_settle::{Sim, Verdict};

use crate::controllers::{Maps, Outcome, maps, note, reconciling, scenario};

/// Sets how many seeds the comparisons below take.
const SEEDS_VARIABLE: &str = "SETTLE_TEST_SEEDS";

fn seeds() -> u64 {
    std::env::var(SEEDS_VARIABLE).map_or(8, |seeds| seeds.parse().unwrap())
}

async fn unruly(api: Maps, _: Arc<ConfigMap>) -> Outcome {
    let began = Instant::now();
    let order: Vec<u32> =
        (0..20).map(|key| (key, ())).collect::<HashMap<_, _>>().into_keys().collect();
    note(&api, "order", format!("{order:?}")).await?;
    note(&api, "drawn", format!("{} {}", rand::random::<u64>(), uuid::Uuid::new_v4())).await?;
    tokio::time::sleep(Duration::from_millis(fastrand::u64(1..500))).await;
    let blocking =
        tokio::task::spawn_blocking(|| (rand::random::<u64>(), SystemTime::now())).await.unwrap();
    note(
        &api,
        "clocks",
        format!(
            "{:?} {} {:?} {blocking:?}",
            SystemTime::now(),
            jiff::Timestamp::now(),
            began.elapsed()
        ),
    )
    .await
}

async fn selecting(api: Maps, _: Arc<ConfigMap>) -> Outcome {
    let mut winners = String::new();
    for _ in 0..32 {
        tokio::select! {
            () = async {} => winners.push('a'),
            () = async {} => winners.push('b'),
        }
    }
    note(&api, "winners", winners).await
}

fn brief() -> Sim {
    scenario("", r#"settling: (quiet: "10s")"#)
}

/// Each seed's digest alone in a new process, against that after other seeds on another thread.
fn compare(sim: Sim) -> Vec<bool> {
    let digest = |sim: &Sim, seed| sim.clone().seed(seed).run();
    let alone: Vec<u64> =
        (0..seeds()).map(|seed| digest(&sim.clone().isolated(), seed).digest()).collect();
    let shared: Vec<_> = (0..seeds()).rev().map(|seed| digest(&sim, seed)).collect();
    assert_eq!(alone, shared.iter().rev().map(|report| report.digest()).collect::<Vec<_>>());
    assert_eq!(
        BTreeSet::from_iter(&alone).len(),
        alone.len(),
        "different seeds give different traces"
    );
    shared.iter().map(|report| report.was_isolated()).collect()
}

#[test]
fn maps_randomness_and_clocks_follow_the_seed_without_isolation() {
    assert!(!compare(brief().controller("unruly", reconciling(unruly))).contains(&true));
}

#[test]
fn select_follows_the_seed_in_a_process_of_its_own() {
    assert!(!compare(brief().controller("selecting", reconciling(selecting))).contains(&false));
}

#[test]
fn the_reference_controller_follows_the_seed_without_isolation() {
    let sim = Sim::from_file("scenarios/cloneset/under-replication.ron")
        .suite(kube_settle::Suite::reference());
    assert!(!compare(sim.variant("fixed")).contains(&true));
}

#[test]
fn a_mutable_static_does_not_leak_from_run_to_run() {
    static STARTS: AtomicU32 = AtomicU32::new(0);
    let report = scenario(r#"Eventually("first", "get('cm/starts').data.value == '0'")"#, "")
        .controller("counter", |context| async move {
            note(&maps(&context), "starts", STARTS.fetch_add(1, Ordering::Relaxed)).await
        })
        .faults(&[])
        .run();
    assert!(report.was_isolated());
}

#[test]
fn what_diverges_in_new_processes_too_is_inconclusive_and_says_where() {
    let tell_pid = |api: Maps, _| async move {
        note(&api, &format!("pid-{}", std::process::id()), "").await.map(|_| Action::await_change())
    };
    let report = brief().controller("pid", reconciling(tell_pid)).isolated().try_run().unwrap();
    assert_eq!(report.verdict(), Verdict::Inconclusive);
    assert!(report.to_string().contains("once: pid patch configmap/pid-"), "{report}");
}
