//! A folder of scenarios as named tests, each with a snapshot.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Failed, Trial};

use super::session::{Session, Task, declared};
use super::suite::{Selection, Suite};
use crate::explore::worker::Relaunch;
use crate::explore::{Effort, Finding, Isolation, Status, Subject};
use crate::report::{Judgement, Report, quoted};
use crate::scenario::{Expectation, InputError, Scenario};

/// The first argument that has a test binary act as the command line.
pub const MARKER: &str = "settle";
/// When set, each test also searches with this many runs.
const RUNS_VARIABLE: &str = "SETTLE_RUNS";
/// How many runs a search gets to find what is declared `FailsUnderSearch`.
const RUNS_TO_FIND: u64 = 2_000;

/// What all tests of one binary share.
struct Harness {
    suite: Suite,
    session: Session,
    runner: Runner,
}

/// What runs the tests, with the command that does, up to its arguments.
pub enum Runner {
    Cargo(String),
    /// `settle test`.
    Settle {
        program: String,
        /// The command that runs these tests.
        again: String,
        accept: bool,
    },
}

impl Suite {
    pub(crate) fn harness(self, folder: &Path, cargo: String) -> ExitCode {
        let tests = self.tests(folder, Runner::Cargo(cargo));
        libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
    }

    pub(crate) fn tests(self, folder: &Path, runner: Runner) -> Vec<Trial> {
        let session = Session::new(Relaunch::default(), Isolation::Worker);
        let harness = Arc::new(Harness { suite: self, session, runner });
        let scenarios = Scenario::find(folder).map(|files| {
            files.iter().flat_map(|file| scenario_tests(&harness, folder, file)).collect()
        });
        let findings = Finding::load_all(&harness.session.findings)
            .map(|all| all.into_iter().map(|finding| finding_test(&harness, finding)).collect());
        [("scenarios", scenarios), ("findings", findings)]
            .into_iter()
            .flat_map(|(name, tests)| tests.unwrap_or_else(|error| broken(name, error)))
            .collect()
    }
}

fn broken(name: &str, error: InputError) -> Vec<Trial> {
    vec![Trial::test(name, move || Err(error.into()))]
}

fn scenario_tests(harness: &Arc<Harness>, folder: &Path, file: &Path) -> Vec<Trial> {
    let relative = file.strip_prefix(folder).ok().filter(|path| path.file_name().is_some());
    let stem = relative.or(file.file_name().map(Path::new)).unwrap_or(file).with_extension("");
    let path: Vec<String> = stem.iter().map(|part| part.to_string_lossy().into_owned()).collect();
    let scenarios = match Scenario::load(file) {
        Ok(scenarios) => scenarios,
        Err(error) => return broken(&path.join("::"), error),
    };
    let mut tests = Vec::new();
    for scenario in scenarios.into_iter().map(Arc::new) {
        let variants: Vec<_> =
            scenario.variants.iter().map(|variant| Some(variant.name.clone())).collect();
        for variant in if variants.is_empty() { vec![None] } else { variants } {
            let tags = scenario.case.iter().chain(&variant).map(ToString::to_string);
            let name: Vec<String> = path.iter().cloned().chain(tags).collect();
            let (harness, scenario, folders) = (harness.clone(), scenario.clone(), path.len() - 1);
            tests.push(Trial::test(name.join("::"), move || {
                let subjects = harness
                    .suite
                    .select(std::slice::from_ref(&*scenario), &Selection { case: None, variant })?;
                let account = judge(&harness, &subjects[0], &name.join("::"))?;
                let root = PathBuf::from_iter(
                    std::iter::once("snapshots").chain(name[..folders].iter().map(String::as_str)),
                );
                assert_snapshot(&harness, &root, &name[folders..].join("."), &account)
            }));
        }
    }
    tests
}

/// Returns the account for the snapshot.
fn judge(harness: &Harness, subject: &Subject, name: &str) -> Result<String, Failed> {
    let session = &harness.session;
    let search =
        |runs, until| Task::Fuzz(Effort { runs, until, jobs: Some(1), ..Effort::default() }, None);
    let mut account =
        insist(harness, session.judge(subject, &Task::Run(None), &|_| {})?, name)?.account;
    let task = match (declared(subject), std::env::var(RUNS_VARIABLE)) {
        (Expectation::FailsUnderSearch(check), _) => {
            account += &format!("Under search, fails \"{check}\".\n");
            search(RUNS_TO_FIND, Some(check))
        }
        (Expectation::Passes, Ok(runs)) => search(
            runs.parse().map_err(|_| format!("{RUNS_VARIABLE} must be a number, not `{runs}`"))?,
            None,
        ),
        _ => return Ok(account),
    };
    let mut judgement = session.judge(subject, &task, &|_| {})?;
    if !judgement.is_expected() {
        session.save(&mut judgement)?;
    }
    insist(harness, judgement, name).map(|_| account)
}

fn finding_test(harness: &Arc<Harness>, finding: Finding) -> Trial {
    let file =
        finding.file.as_deref().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let name = format!("findings::{}", file.trim_end_matches(".finding.ron"));
    let harness = harness.clone();
    Trial::test(name.clone(), move || {
        let judgement = harness.session.judge(
            &harness.suite.subject(&finding.subject())?,
            &Task::Replay(Box::new(finding)),
            &|_| {},
        )?;
        if matches!(judgement.results.reviewed[..], [Status::Stale(_)]) {
            // Past any capture, since the test passes and yet guards nothing.
            let _ = write!(std::io::stderr(), "\n{}", Report(vec![judgement.clone()]));
        }
        let all_accounted_for =
            judgement.results.found.iter().all(|found| !judgement.is_surprise(found));
        if all_accounted_for && judgement.results.doubt.is_none() {
            Ok(())
        } else {
            insist(&harness, judgement, &name).map(drop)
        }
    })
}

fn insist(harness: &Harness, judgement: Judgement, name: &str) -> Result<Judgement, Failed> {
    if judgement.is_expected() {
        return Ok(judgement);
    }
    let cargo = match &harness.runner {
        Runner::Cargo(cargo) => cargo,
        Runner::Settle { program, .. } => {
            return Err(Report(vec![judgement.offering(program, None)]).into());
        }
    };
    if cfg!(feature = "cli") {
        return Err(Report(vec![judgement.offering(&format!("{cargo} {MARKER}"), None)]).into());
    }
    let runs = std::env::var(RUNS_VARIABLE)
        .map(|runs| format!("{RUNS_VARIABLE}={} ", quoted(&runs)))
        .unwrap_or_default();
    let again = format!("{runs}{cargo} --exact {}", quoted(name));
    Err(Report(vec![Judgement { again, ..judgement }]).into())
}

fn assert_snapshot(
    harness: &Harness,
    folder: &Path,
    name: &str,
    account: &str,
) -> Result<(), Failed> {
    if let Runner::Settle { accept, again, .. } = &harness.runner {
        return super::snapshot::review(folder, name, account, (!accept).then_some(again));
    }
    let folder = std::path::absolute(folder)?;
    insta::with_settings!({snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, account);
    });
    Ok(())
}
