//! Exchanges recorded from a real kube-apiserver, which ours must repeat. See `README.md` here.

mod case;
#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use case::Case;
use kube_settle::api::Server;
use libtest_mimic::{Arguments, Failed, Trial};
use support::{Client, RealCluster, Result};

const CASES: &str = "tests/conformance/cases";
/// Cases spend most of their time on a real server waiting for it.
const REAL_CASES_AT_ONCE: usize = 8;

/// What answers the cases, and what becomes of the answers.
#[derive(Clone)]
enum Mode {
    InProcess,
    Check(PathBuf),
    Record(PathBuf),
}

fn main() -> Result<ExitCode> {
    let kubeconfig = |name| std::env::var_os(name).map(PathBuf::from);
    let mode = (kubeconfig("CONFORMANCE_RECORD").map(Mode::Record))
        .or(kubeconfig("CONFORMANCE_CHECK").map(Mode::Check))
        .unwrap_or(Mode::InProcess);
    let mut files =
        std::fs::read_dir(CASES)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    let (mut trials, mut all) = (Vec::new(), Vec::new());
    for file in files {
        for case in read(&file)? {
            all.push(case.clone());
            let (mode, file) = (mode.clone(), file.clone());
            trials.push(Trial::test(case.name.clone(), move || Ok(run(&case, &file, &mode)?)));
        }
    }
    // Needs etcd and kube-apiserver.
    let real = Trial::test("a_real_server_gives_the_recorded_answers", move || check_real(&all));
    trials.push(real.with_ignored_flag(true));
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn read(file: &Path) -> Result<Vec<Case>> {
    let cases = serde_json::from_slice(&std::fs::read(file)?);
    Ok(cases.map_err(|error| format!("{}: {error}", file.display()))?)
}

fn run(case: &Case, file: &Path, mode: &Mode) -> Result<()> {
    match mode {
        Mode::InProcess => case.check(&mut Server::new("2025-06-01T12:00:00Z".parse()?, 0)),
        Mode::Check(kubeconfig) => case.check(&mut Client::from_kubeconfig(kubeconfig)?),
        Mode::Record(kubeconfig) => {
            save(case.record(&mut Client::from_kubeconfig(kubeconfig)?)?, file)
        }
    }
}

fn save(recorded: Case, file: &Path) -> Result<()> {
    static WRITING: Mutex<()> = Mutex::new(());
    let _writing = WRITING.lock();
    let mut cases = read(file)?;
    let place =
        cases.iter().position(|case| case.name == recorded.name).ok_or("the case is gone")?;
    cases[place] = recorded;
    Ok(std::fs::write(file, case::render(&cases))?)
}

fn check_real(cases: &[Case]) -> Result<(), Failed> {
    let cluster = RealCluster::up();
    let failures = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for share in cases.chunks(cases.len().div_ceil(REAL_CASES_AT_ONCE)) {
            scope.spawn(|| {
                for case in share.iter() {
                    if let Err(error) = case.check(&mut cluster.client()) {
                        failures.lock().unwrap().push(format!("{}: {error}", case.name));
                    }
                }
            });
        }
    });
    let failures = failures.into_inner()?;
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}
