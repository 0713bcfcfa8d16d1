//! The `settle` command as users call it, on small and large inputs: time and peak memory.
//!
//! Each case runs once, since the large ones take seconds. Arguments choose cases by name.

use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

const CLONESET: &str = "scenarios/cloneset/under-replication.ron";

#[derive(Clone, Copy)]
struct Usage {
    seconds: f64,
    mebibytes: f64,
}

/// A name, and how to measure the small input and the large one.
type Case = (&'static str, fn() -> [Usage; 2]);

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let cases: [Case; 7] = [
        ("start: --version, and the run of a small scenario", || {
            [settle("--version"), settle(&format!("run {CLONESET} --variant fixed"))]
        }),
        ("isolation: 200 runs in one worker, and in a process each", || {
            ["", "--isolate"].map(|flag| {
                settle(&format!("fuzz {CLONESET} --variant fixed --runs 200 --jobs 1 {flag}"))
            })
        }),
        ("pods: 1,000 on 100 nodes, and 10,000 on 1,000", || [1, 10].map(|size| pods(size, ""))),
        ("anti-affinity: the same, with one pod of a Deployment on a node", || {
            [1, 10].map(|size| pods(size, ANTI_AFFINITY))
        }),
        ("objects: 100 CloneSets with a pod each, and 1,000", || [100, 1000].map(objects)),
        ("time: a reconcile each minute for three virtual weeks, and for nine", || {
            [504, 1512].map(hours)
        }),
        ("campaign: 10,000 runs of a tiny scenario, and a million", || {
            let tiny =
                r#"steps: [Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")]"#;
            [10_000, 1_000_000].map(|runs| scenario(&format!("fuzz --jobs 1 --runs {runs}"), tiny))
        }),
    ];
    for (name, measure) in cases {
        if wanted.is_empty() || wanted.iter().any(|word| name.starts_with(word)) {
            let [small, large] = measure();
            println!("{name}");
            for (unit, small, large) in
                [("s", small.seconds, large.seconds), ("MiB", small.mebibytes, large.mebibytes)]
            {
                println!("  {small:>8.3} {unit:<3} {large:>8.3} {unit:<3} {:>6.1}x", large / small);
            }
        }
    }
}

const ANTI_AFFINITY: &str =
    "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
    [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: NAME}}}]}},";

/// Deployments of 100 pods each, to ready.
fn pods(size: usize, placement: &str) -> Usage {
    let apply = |number| workload("apps/v1, kind: Deployment", number, 100, placement);
    let (nodes, steps) = (100 * size, String::from_iter((0..10 * size).map(apply)));
    let ready = "list('deployments').all(d, d.status.readyReplicas == 100)";
    scenario("run", &format!(r#"nodes: {nodes}, steps: [{steps} Eventually("ready", "{ready}")]"#))
}

fn objects(count: usize) -> Usage {
    let steps = String::from_iter((0..count).map(cloneset));
    let ready = "list('clonesets').all(c, c.status.readyReplicas == 1)";
    let body = format!(r#"nodes: 20, steps: [{steps} Eventually("ready", "{ready}")]"#);
    scenario("run", &format!(r#"controllers: [Rust("cloneset")], {body}"#))
}

fn hours(hours: u32) -> Usage {
    let touch = r#"Patch("cloneset/app-0", "metadata: {annotations: {at: '${now}'}}")"#;
    let steps = format!(r#"{} Every("clock", "1m", [{touch}]), Wait("{hours}h")"#, cloneset(0));
    scenario("run", &format!(r#"controllers: [Rust("cloneset")], steps: [{steps}]"#))
}

fn cloneset(number: usize) -> String {
    workload("apps.kruise.io/v1beta1, kind: CloneSet", number, 1, "")
}

fn workload(kind: &str, number: usize, replicas: u32, placement: &str) -> String {
    let manifest = format!(
        "{{apiVersion: {kind}, metadata: {{name: NAME}}, spec: {{replicas: {replicas},
          selector: {{matchLabels: {{app: NAME}}}},
          template: {{metadata: {{labels: {{app: NAME}}}},
            spec: {{{placement} containers: [{{name: main, image: web}}]}}}}}}}}"
    );
    format!("Apply({:?}),", manifest.replace("NAME", &format!("app-{number}")))
}

fn scenario(command: &str, body: &str) -> Usage {
    let file = tempfile::Builder::new().suffix(".ron").tempfile().unwrap();
    std::fs::write(&file, format!("Scenario({body})")).unwrap();
    settle(&format!("{command} {}", file.path().display()))
}

fn settle(arguments: &str) -> Usage {
    let (mut command, began) = (Command::new(env!("CARGO_BIN_EXE_settle")), Instant::now());
    command.args(arguments.split_whitespace()).stdout(Stdio::null());
    let end = command.spawn().unwrap().wait4().unwrap();
    assert!(end.status.success(), "settle {arguments} failed");
    let mebibytes = end.rusage.maxrss as f64 / f64::from(1 << 20);
    Usage { seconds: began.elapsed().as_secs_f64(), mebibytes }
}
