//! How a test that has no `main` of ours gets a process for its runs.
//!
//! The test binary is started again with this one test selected. The test reaches the same call
//! there, and that call serves runs instead of returning. Calls before it return what they
//! returned the first time, without running anything, so that the process stays unused.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;

use crate::driver::rust::fatal::{self, Fatal};
use crate::explore::Isolation;
use crate::explore::worker::{self, Relaunch};
use crate::report::{Report, quoted};
use crate::scenario::InputError;

/// When set, every run takes place in a worker process.
const VARIABLE: &str = "SETTLE_ISOLATE";

pub type Answer = Result<Report, InputError>;

thread_local! {
    /// In the test: what its calls have returned. In a worker: what they have yet to return.
    static ANSWERS: RefCell<Option<VecDeque<Arc<Answer>>>> = const { RefCell::new(None) };
}

/// libtest names each test's thread after it.
fn test_name() -> Option<String> {
    std::thread::current().name().filter(|name| *name != "main").map(str::to_owned)
}

pub fn command() -> String {
    test_name().map(|name| format!("cargo test {}", quoted(&name))).unwrap_or_default()
}

/// Makes one of a test's calls. In a worker, `serve` stands in for the call that it was started for.
pub fn call(
    serve: impl FnOnce() -> Answer,
    work: impl FnOnce(Relaunch, Isolation) -> Answer,
) -> Answer {
    if worker::is_worker() {
        let earlier = ANSWERS
            .with_borrow_mut(|answers| answers.get_or_insert_with(worker::receive).pop_front());
        return earlier.map_or_else(serve, Arc::unwrap_or_clone);
    }
    fatal::on_fatal(start_over);
    let args = match test_name() {
        Some(name) => [&name, "--exact", "--nocapture", "--include-ignored"].map(Into::into).into(),
        None => std::env::args_os().skip(1).collect(),
    };
    let earlier = Arc::new(ANSWERS.take().unwrap_or_default());
    let shared = earlier.clone();
    let preface = Arc::new(move || serde_json::to_string(&shared).expect("reports are plain data"));
    let isolation =
        if std::env::var_os(VARIABLE).is_some() { Isolation::Worker } else { Isolation::Thread };
    let answer = work(Relaunch { args, preface: Some(preface) }, isolation);
    let mut answers = Arc::unwrap_or_clone(earlier);
    answers.push_back(Arc::new(answer.clone()));
    ANSWERS.set(Some(answers));
    answer
}

/// This process is lost, so it is replaced by one whose runs take place in workers.
fn start_over(fatal: Fatal) {
    if let (Ok(binary), None) = (std::env::current_exe(), std::env::var_os(VARIABLE)) {
        use std::os::unix::process::CommandExt;
        let _ = writeln!(
            std::io::stderr(),
            "\n{fatal}. Starting over with {VARIABLE}=1, to run it in processes of its own."
        );
        let _ = std::process::Command::new(binary)
            .args(std::env::args_os().skip(1))
            .env(VARIABLE, "1")
            .exec();
    }
}
