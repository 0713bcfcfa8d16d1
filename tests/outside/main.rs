//! What operators need beyond the API: webhooks, stand-ins, exec and logs, and leader election.

mod bucket;
mod docs;
mod election;
mod go;
mod pods;
mod stand_ins;
mod webhooks;

use kube_settle::{Report, Sim, Verdict};

/// A scenario under `scenarios/`.
fn file(name: &str) -> Sim {
    Sim::from_file(format!("{}/tests/outside/scenarios/{name}.ron", env!("CARGO_MANIFEST_DIR")))
}

/// The step that applies a manifest.
fn apply(manifest: impl ToString) -> String {
    format!("Apply({:?})", manifest.to_string())
}

#[track_caller]
fn assert_says(report: &Report, verdict: Verdict, text: &str) {
    assert!(report.verdict() == verdict && report.to_string().contains(text), "{report}");
}
