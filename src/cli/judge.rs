//! `settle run`, `settle fuzz` and `settle replay`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Error;
use super::look::Look;
use super::output::Output;
use crate::choice::Faults;
use crate::explore::{Effort, Finding, Method, Progress, Shard, Subject, SubjectId};
use crate::sim::{Selection, Session, Suite, Task};

/// The shell's convention for a command ended by Ctrl-C.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Scenarios {
    /// Scenario files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only this variant
    #[arg(long, value_name = "V")]
    variant: Option<String>,
    /// Only this row of a scenario's cases
    #[arg(long, value_name = "NAME")]
    case: Option<String>,
}

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    scenarios: Scenarios,
    /// Order the steps at random from this seed, instead of calmly
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Where to look for findings that are marked as known
    #[arg(long, value_name = "DIR", default_value = "findings")]
    findings: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    look: Look,
}

#[derive(clap::Args)]
pub struct Fuzz {
    #[command(flatten)]
    scenarios: Scenarios,
    /// Decides the whole campaign
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Runs of each scenario and variant, over all shards [default: 1000, 30 with a Process, or no limit with --time or --exhaustive]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    runs: Option<u64>,
    /// Stop after this long, such as 30s or 5m, shared among the scenarios and variants
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time: Option<Duration>,
    /// Runs at once. Results do not depend on it [default: one for each core, 1 with a Process]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// Make only this part of the campaign
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// In place of the scenario's: none (orderings alone), default, all, or names with commas
    #[arg(long, value_name = "NAMES", value_parser = faults)]
    faults: Option<Faults>,
    /// Try every combination of up to this many departures from the calm run
    #[arg(long, value_name = "N")]
    exhaustive: Option<usize>,
    /// End each search at its first finding
    #[arg(long)]
    fail_fast: bool,
    /// Where findings are saved. Those that are there already are replayed first
    #[arg(long, value_name = "DIR", default_value = "findings")]
    out: PathBuf,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Replay {
    /// Saved findings, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Replay against this variant, instead of the one that it was found in
    #[arg(long, value_name = "V")]
    variant: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    look: Look,
}

fn duration(text: &str) -> Result<Duration, String> {
    let span: jiff::SignedDuration =
        text.parse().map_err(|_| "expected a duration such as 30s or 5m")?;
    Duration::try_from(span).map_err(|error| error.to_string())
}

fn faults(names: &str) -> Result<Faults, String> {
    Faults::named(names.split(',').map(str::trim))
}

impl Scenarios {
    fn load(&self, suite: &Suite) -> Result<Vec<Subject>, Error> {
        let selection = Selection {
            case: self.case.as_deref().map(Into::into),
            variant: self.variant.as_deref().map(Into::into),
        };
        Ok(suite.load(&self.paths, &selection)?)
    }
}

impl Run {
    pub fn scenario(&self) -> Option<PathBuf> {
        self.scenarios.paths.first().cloned()
    }

    pub fn run(self, suite: &Suite, program: &str) -> Result<ExitCode, Error> {
        let subjects = self.scenarios.load(suite)?;
        self.look.check(&subjects, "name one file, and choose with --variant or --case")?;
        let session = Session { findings: self.findings, ..self.output.session() };
        let tasks = vec![Task::Run(self.seed); subjects.len()];
        judge_each(&session, &subjects, &tasks, (&self.output, &self.look), program)
    }
}

impl Fuzz {
    pub fn scenario(&self) -> Option<PathBuf> {
        self.scenarios.paths.first().cloned()
    }

    pub fn run(self, suite: &Suite, program: &str) -> Result<ExitCode, Error> {
        let subjects = self.scenarios.load(suite)?;
        let session = Session {
            findings: self.out.clone(),
            interrupted: on_interrupt()?,
            ..self.output.session()
        };
        let has_other_end = self.time.is_some() || self.exhaustive.is_some();
        let runs = self.runs.or(has_other_end.then_some(u64::MAX));
        let effort = Effort {
            time: self.time.map(|time| time / subjects.len() as u32),
            seed: self.seed,
            jobs: self.jobs.map(usize::from),
            shard: self.shard.unwrap_or_default(),
            method: self.exhaustive.map_or(Method::Mixed, Method::Exhaustive),
            until: self.fail_fast.then(Default::default),
            ..Effort::default()
        };
        let mut printer = self.output.printer(&subjects)?;
        for subject in &subjects {
            let effort =
                Effort { runs: runs.unwrap_or(Effort::usual_runs(subject)), ..effort.clone() };
            let bar = progress_bar(effort.shard.share(effort.runs));
            let progress = |Progress { runs, findings }| {
                bar.set_message(findings.to_string());
                bar.set_position(runs);
            };
            let mut judgement =
                session.judge(subject, &Task::Fuzz(effort, self.faults), &progress)?;
            drop(bar);
            let saved = session.save(&mut judgement);
            printer.print(&judgement.offering(program, None));
            saved?;
            if session.interrupted.load(Ordering::Relaxed) {
                let status = if printer.has_failed() { 1 } else { INTERRUPTED };
                return printer.finish().map(|_| ExitCode::from(status));
            }
        }
        printer.finish()
    }
}

impl Replay {
    pub fn scenario(&self) -> Option<PathBuf> {
        Some(self.load().ok()?.swap_remove(0).scenario)
    }

    fn load(&self) -> Result<Vec<Finding>, Error> {
        let mut findings = Vec::new();
        for path in &self.files {
            findings.extend(if path.is_dir() {
                Finding::load_all(path)?
            } else {
                vec![Finding::load(path)?]
            });
        }
        if findings.is_empty() {
            return Err(
                format!("{}: there is no saved finding here", self.files[0].display()).into()
            );
        }
        Ok(findings)
    }

    pub fn run(self, suite: &Suite, program: &str) -> Result<ExitCode, Error> {
        let findings = self.load()?;
        let subject_of = |finding: &Finding| {
            let variant =
                self.variant.as_deref().map_or_else(|| finding.variant.clone(), Into::into);
            suite.subject(&SubjectId { variant, ..finding.subject() })
        };
        let subjects = findings.iter().map(subject_of).collect::<Result<Vec<_>, _>>()?;
        self.look.check(&subjects, "name one finding")?;
        let tasks = Vec::from_iter(findings.into_iter().map(Box::new).map(Task::Replay));
        judge_each(&self.output.session(), &subjects, &tasks, (&self.output, &self.look), program)
    }
}

/// Makes one run of each subject, on all cores, and tells them in order.
/// Files are written before any looking around, which may take long.
fn judge_each(
    session: &Session,
    subjects: &[Subject],
    tasks: &[Task],
    (output, look): (&Output, &Look),
    program: &str,
) -> Result<ExitCode, Error> {
    let (mut printer, mut last) = (output.printer(subjects)?, None);
    let jobs = subjects.iter().map(Effort::usual_jobs).min().unwrap_or(1);
    let (senders, answers): (Vec<_>, Vec<_>) = subjects.iter().map(|_| mpsc::channel()).unzip();
    let queue = Mutex::new(subjects.iter().zip(tasks).zip(senders));
    let judge_next = || {
        let ((subject, task), sender) = queue.lock().ok()?.next()?;
        sender.send(session.judge(subject, task, &|_| {})).ok()
    };
    std::thread::scope(|scope| {
        for _ in 0..jobs.min(subjects.len()) {
            scope.spawn(|| while judge_next().is_some() {});
        }
        let answers = answers.into_iter().map_while(|answer| answer.recv().ok());
        for ((subject, task), judgement) in subjects.iter().zip(tasks).zip(answers) {
            let seed = if let Task::Run(seed) = task { *seed } else { None };
            let judgement = judgement?.offering(program, seed);
            printer.print(&judgement);
            last = Some((subject, task, judgement));
        }
        Ok::<_, Error>(())
    })?;
    let status = printer.finish()?;
    if let Some((subject, task, judgement)) = last {
        look.around(session, subject, task, &judgement)?;
    }
    Ok(status)
}

/// It draws nothing unless standard error is a terminal.
fn progress_bar(runs: u64) -> ProgressBar {
    let (bar, template) = match runs {
        ..1_000_000_000_000 => {
            (ProgressBar::new(runs), "{bar:30} {pos}/{len} runs, {per_sec:0}, {msg} found")
        }
        _ => (ProgressBar::no_length(), "{elapsed} {pos} runs, {per_sec:0}, {msg} found"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

/// A flag that Ctrl-C sets. A second Ctrl-C ends the process at once.
fn on_interrupt() -> Result<Arc<AtomicBool>, Error> {
    let [flag, armed] = <[Arc<AtomicBool>; 2]>::default();
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(
            signal,
            INTERRUPTED.into(),
            armed.clone(),
        )?;
        signal_hook::flag::register(signal, flag.clone())?;
    }
    // `timeout` sends its signal twice in a row, which must count as once.
    let seen = flag.clone();
    std::thread::spawn(move || {
        while !armed.load(Ordering::Relaxed) {
            let was_set = seen.load(Ordering::Relaxed);
            std::thread::sleep(Duration::from_millis(300));
            armed.store(was_set, Ordering::Relaxed);
        }
    });
    Ok(flag)
}
