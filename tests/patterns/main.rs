//! Bugs from public reports are found without being told where to look, and correct controllers
//! raise no alarm.

mod subjects;

use kube_settle::{Sim, Verdict};
use subjects::Pattern;

/// Enough to try each class of suspect and each probe.
const RUNS_TO_PASS: u64 = 16;
const RUNS_TO_FIND: u64 = 100;

fn assert_found(pattern: &Pattern) {
    let folder = tempfile::tempdir().unwrap();
    let sim = pattern.faulty().jobs(1).fail_fast();
    let report = sim.clone().findings(folder.path()).try_fuzz(RUNS_TO_FIND).unwrap();
    assert_eq!(report.failed_checks(), [pattern.check], "{}: {report}", pattern.name);
    assert!(report.departures()[0].len() <= 3, "{report}");

    let saved = std::fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let replayed = sim.try_replay(saved).unwrap();
    assert_eq!(replayed.failed_checks(), [pattern.check], "{replayed}");
}

fn assert_passes(sim: Sim) {
    let report = sim.jobs(1).try_fuzz(RUNS_TO_PASS).unwrap();
    assert_eq!((report.verdict(), report.runs()), (Verdict::Pass, RUNS_TO_PASS), "{report}");
}

macro_rules! test_patterns {
    ($($name:ident)*) => {$(
        mod $name {
            use crate::subjects::$name::PATTERN;

            #[test]
            fn is_found_small_and_replays() {
                crate::assert_found(&PATTERN);
            }

            #[test]
            fn passes_once_fixed() {
                crate::assert_passes(PATTERN.fixed());
            }
        }
    )*};
}

test_patterns! {
    status_timestamp map_order empty_list defaulted_drift copied_labels replicas_reset
    finalizer_overwrite stale_count missing_pod stale_deletion interrupted_resize failed_read
    generation_filter dropped_delete orphaned_finalizer rebuilt_children forgotten_role
    immutable_field strict_budget early_ready stale_resize
}

#[test]
fn an_ordinary_web_operator_passes() {
    assert_passes(subjects::ordinary_web::sim());
}

#[test]
fn an_ordinary_database_operator_passes() {
    assert_passes(subjects::ordinary_database::sim());
}
