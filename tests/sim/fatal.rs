//! A controller that takes its process down gives a finding, not a dead campaign.

use std::process::Command;

use kube_settle::Sim;

use crate::controllers::{Maps, note, reconciling, scenario};

/// A controller that does `deed` when a write fails.
fn on_error(deed: fn()) -> Sim {
    let reconcile =
        move |api: Maps, _| async move { note(&api, "note", "").await.inspect_err(|_| deed()) };
    scenario("", r#"settling: (quiet: "10s")"#)
        .controller("fragile", reconciling(reconcile))
        .faults(&["errors"])
}

fn is_found(sim: Sim, check: &str) {
    let report = sim.try_fuzz(30).unwrap();
    assert_eq!(report.failed_checks(), [check], "{report}");
    assert!(report.departures()[0][0].contains("patch configmap/note: is refused"), "{report}");
}

/// These would have the whole test binary start over, so `each_is_a_finding` runs them by themselves.
mod alone {
    use super::*;

    macro_rules! alone {
        ($($name:ident: $deed:expr, $check:literal;)*) => {$(
            #[test]
            #[ignore = "run by each_is_a_finding"]
            fn $name() {
                is_found(on_error($deed), $check);
            }
        )*};
    }

    alone! {
        exits: || std::process::exit(0), "keeps running";
        aborts: || std::process::abort(), "keeps running";
        blocks: || loop { std::thread::park() }, "no hang";
    }
}

#[test]
fn each_is_a_finding() {
    for test in ["exits", "aborts", "blocks"] {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = command
            .args([&format!("fatal::alone::{test}"), "--exact", "--ignored"])
            .env("SETTLE_HANG_SECONDS", "2")
            .output()
            .unwrap();
        let (stdout, stderr) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert!(
            output.status.success()
                && stdout.contains("1 passed")
                && stderr.contains("Starting over"),
            "{test}: {stdout}{stderr}"
        );
    }
}
