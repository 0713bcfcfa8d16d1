//! Campaigns, and the findings that they keep.

use std::path::PathBuf;

use kube_settle::{Sim, Verdict};

use crate::controllers::{copy, mark_then_copy, reconciling, scenario};

fn sim(correct: bool) -> Sim {
    let sim = scenario("", r#"settling: (quiet: "60s")"#);
    if correct {
        sim.controller("copy", reconciling(copy))
    } else {
        sim.controller("copy", reconciling(mark_then_copy))
    }
}

fn files(folder: &tempfile::TempDir) -> Vec<PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_correct_controller_survives_every_fault() {
    assert_eq!(sim(true).faults(&["all"]).fuzz(300).runs(), 300);
}

#[test]
fn a_bug_that_the_calm_run_misses_is_found_with_no_invariant_and_shrunk() {
    assert_eq!(sim(false).run().verdict(), Verdict::Pass);
    let report = sim(false).try_fuzz(60).unwrap();
    assert_eq!(report.failed_checks(), ["same end"]);
    assert!(report.departures().iter().all(|departures| departures.len() == 1), "{report}");
    assert!(
        report
            .to_string()
            .contains("the number of configmap/source-copy = 0 here, but 1 without faults"),
        "{report}"
    );
}

#[test]
fn results_do_not_depend_on_the_number_of_jobs() {
    let digest = |jobs, seed| sim(false).jobs(jobs).seed(seed).try_fuzz(150).unwrap().digest();
    assert_eq!(digest(1, 1), digest(3, 1));
    assert_ne!(digest(1, 1), digest(1, 2));
}

#[test]
fn an_exhaustive_search_ends_and_says_so() {
    let runs = |bound| {
        let report = sim(true).faults(&[]).exhaustive(bound).fuzz(u64::MAX);
        assert!(report.to_string().contains("The search is complete"), "{report}");
        report.runs()
    };
    assert!(runs(0) == 1 && runs(1) > 20);
    assert!(!sim(true).exhaustive(2).fuzz(100).to_string().contains("complete"));
}

#[test]
fn a_saved_finding_fails_until_the_bug_is_fixed() {
    let folder = tempfile::tempdir().unwrap();
    sim(false).findings(&folder).fail_fast().try_fuzz(60).unwrap();
    let [file] = &files(&folder)[..] else { panic!("one finding is saved") };
    assert!(sim(false).try_replay(file).unwrap().to_string().contains("still there"));
    let fixed = sim(true).replay(file).to_string();
    assert!(fixed.contains("no longer applies") && fixed.contains("configmap/source"), "{fixed}");
}

#[test]
fn a_known_finding_passes_while_another_cause_does_not() {
    let folder = tempfile::tempdir().unwrap();
    sim(false).findings(&folder).try_fuzz(60).unwrap();
    for file in files(&folder) {
        let text = std::fs::read_to_string(&file).unwrap();
        std::fs::write(
            file,
            text.replace("    entropy:", "    known: \"https://example.com/1\",\n    entropy:"),
        )
        .unwrap();
    }
    assert!(sim(false).findings(&folder).fuzz(60).to_string().contains("https://example.com/1"));
    let another = sim(false)
        .findings(&folder)
        .requests("no errors", |request, _| request.code < 500)
        .try_fuzz(60)
        .unwrap();
    assert!(
        !another.is_as_declared() && another.to_string().contains("new: \"no errors\""),
        "{another}"
    );
}

#[test]
fn a_finding_in_the_first_format_still_opens() {
    let report = sim(false).try_replay("tests/sim/version-1.finding.ron").unwrap();
    assert_eq!(report.failed_checks(), ["same end"]);
}
