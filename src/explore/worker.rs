//! Runs in another process: this same binary, started afresh.
//!
//! Jobs go in on standard input, one JSON line each. Answers come back on standard output behind
//! a marker, among whatever the controller and the test harness print there.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::job::{Broken, Job, Outcome, Subject, SubjectId};
use crate::check::{self, Baseline};
use crate::choice::{Chooser, Departure, Point, Twist};
use crate::driver::rust::fatal::{self, Fatal};
use crate::driver::rust::seams;
use crate::scenario::InputError;

const VARIABLE: &str = "SETTLE_WORKER";
const MARKER: &[u8] = b"\x1esettle ";
/// How many lines of a worker's own output are kept, to explain its death.
const TAIL: usize = 12;
/// In real time a worker prints an empty line this often, at which its parent can give up on it.
const PULSE: Duration = Duration::from_millis(100);

/// How to start this binary so that it reaches [`serve`].
#[derive(Clone, Default)]
pub struct Relaunch {
    pub args: Vec<OsString>,
    /// A line that the worker reads on its way there, with [`receive`].
    pub preface: Option<Arc<dyn Fn() -> String + Send + Sync>>,
}

pub struct Worker {
    child: Child,
    input: ChildStdin,
    output: BufReader<PipeReader>,
    tail: VecDeque<String>,
}

impl Worker {
    pub fn start(
        relaunch: &Relaunch,
        subject: &SubjectId,
        baseline: Option<&Baseline>,
    ) -> Result<Worker, String> {
        let mut worker = Worker::spawn(relaunch)
            .map_err(|error| format!("cannot start a process for the run: {error}"))?;
        if let Some(preface) = &relaunch.preface {
            // If it has died, the next exchange says so.
            let _ = writeln!(worker.input, "{}", preface());
        }
        worker
            .ask::<Result<(), InputError>>(&(subject, baseline), None)?
            .map_err(|error| error.to_string())?;
        Ok(worker)
    }

    fn spawn(relaunch: &Relaunch) -> io::Result<Worker> {
        let (output, sink) = io::pipe()?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(&relaunch.args)
            .env(VARIABLE, "1")
            .stdin(Stdio::piped())
            .stdout(sink.try_clone()?)
            .stderr(sink);
        // Whatever loads a configuration itself, a kubectl that a controller starts too, finds no cluster.
        command.env("KUBECONFIG", "/dev/null").env_remove("KUBERNETES_SERVICE_HOST");
        // Ctrl-C is for the campaign, which then ends its workers.
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn()?;
        let input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Worker { child, input, output: BufReader::new(output), tail: VecDeque::new() })
    }

    /// Gives up on the run once `interrupted` is set.
    pub fn run(&mut self, job: &Job, interrupted: Option<&AtomicBool>) -> Result<Outcome, String> {
        self.ask(job, interrupted)
    }

    fn ask<T: DeserializeOwned>(
        &mut self,
        question: &impl Serialize,
        interrupted: Option<&AtomicBool>,
    ) -> Result<T, String> {
        let _ = self.input.write_all(&encode(b"", question));
        let mut line = Vec::new();
        while self.output.read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
            if let Some(answer) = line.strip_prefix(MARKER) {
                return serde_json::from_slice(answer)
                    .map_err(|error| format!("the run's process sent a garbled answer: {error}"));
            }
            if interrupted.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                return Err("interrupted".into());
            }
            if !line.trim_ascii().is_empty() {
                self.tail.truncate(TAIL - 1);
                self.tail.push_front(String::from_utf8_lossy(&line).into_owned());
            }
            line.clear();
        }
        let status =
            self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        Err(format!(
            "the run's process ended ({status})\n{}",
            self.tail.iter().rev().cloned().collect::<String>()
        ))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn encode(prefix: &[u8], message: &impl Serialize) -> Vec<u8> {
    let mut line = prefix.to_vec();
    serde_json::to_writer(&mut line, message).expect("messages are plain data");
    line.push(b'\n');
    line
}

/// Whether this process was started to be a worker.
pub fn is_worker() -> bool {
    std::env::var_os(VARIABLE).is_some()
}

/// The next message from the parent. Ends the process when the parent has gone.
pub fn receive<T: DeserializeOwned>() -> T {
    let mut line = String::new();
    let _ = io::stdin().read_line(&mut line);
    serde_json::from_str(&line).unwrap_or_else(|_| std::process::exit(0))
}

fn answer(message: &impl Serialize) {
    // The newline ends whatever line the controller left open.
    let _ = io::stdout().write_all(&encode(&[b"\n", MARKER].concat(), message));
}

/// The departures of the run in progress, for the case that it never returns.
static TAKEN: Mutex<Vec<Departure>> = Mutex::new(Vec::new());

/// Runs the parent's jobs until it has no more.
pub fn serve(prepare: impl FnOnce(&SubjectId) -> Result<Subject, InputError>) -> ! {
    struct Noting<C>(C);

    impl<C: Chooser> Chooser for Noting<C> {
        fn choose(&mut self, point: &Point<'_>) -> Option<Twist> {
            let twist = self.0.choose(point)?;
            TAKEN
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(Departure { at: point.site.clone(), twist });
            Some(twist)
        }
    }

    fatal::on_fatal(|fatal| answer(&last_outcome(fatal)));
    let (id, baseline): (SubjectId, Option<Baseline>) = receive();
    let subject = prepare(&id);
    answer(&subject.as_ref().map(drop));
    let Ok(subject) = subject else { std::process::exit(0) };
    // A thread of its own notices that the parent has gone, even in the middle of a run.
    let (sender, jobs) = std::sync::mpsc::channel::<Job>();
    std::thread::spawn(move || while sender.send(receive()).is_ok() {});
    if subject.is_real_time() {
        std::thread::spawn(|| {
            while writeln!(io::stdout()).is_ok() {
                std::thread::sleep(PULSE)
            }
        });
    }
    seams::dedicate_process();
    for job in jobs {
        take_departures();
        answer(&subject.run(&job, baseline.as_ref(), &mut Noting(job.plan.chooser())));
    }
    std::process::exit(0)
}

fn take_departures() -> Vec<Departure> {
    std::mem::take(&mut TAKEN.lock().unwrap_or_else(PoisonError::into_inner))
}

fn last_outcome(fatal: Fatal) -> Outcome {
    let check = if fatal == Fatal::Hang { check::NO_HANG } else { check::KEEPS_RUNNING };
    let broken = Broken {
        check: check.into(),
        message: fatal.to_string(),
        cause: fatal.to_string(),
        ..Broken::default()
    };
    let departures = take_departures();
    // Operators commonly list their kind as they start, and exit if that fails. Their pod would be
    // started again, as after the crashes that a search injects anyway.
    let is_refused_read = |Departure { at, twist }: &Departure| {
        matches!((at.action.as_str(), twist), ("get" | "list", Twist::Refuse(_)))
    };
    let is_excused = fatal == Fatal::Exit && departures.iter().any(is_refused_read);
    let broken = if is_excused { Vec::new() } else { vec![broken] };
    Outcome { broken, fatal: true, departures, ..Outcome::default() }
}
