//! `settle test`.

use std::io::{self, IsTerminal};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::ExitCode;

use libtest_mimic::Arguments;

use crate::report::quoted;
use crate::scenario::Scenario;
use crate::sim::{Runner, Suite};

#[derive(clap::Args)]
pub struct Test {
    /// The scenarios
    #[arg(value_name = "DIR", default_value = "scenarios")]
    folder: PathBuf,
    /// Write the snapshots that are missing or differ
    #[arg(long)]
    accept: bool,
    /// Only the test with this name
    #[arg(long, value_name = "NAME")]
    exact: Option<String>,
    /// Print the names of the tests, and run none
    #[arg(long)]
    list: bool,
}

impl Test {
    pub fn scenario(&self) -> Option<PathBuf> {
        Some(self.folder.clone())
    }

    pub fn run(self, suite: &Suite, program: &str) -> Result<ExitCode, super::Error> {
        // A test that is chosen by name is not held up by a mistake in another file.
        for file in
            Scenario::find(&self.folder)?.iter().filter(|_| !self.list && self.exact.is_none())
        {
            Scenario::load(file)?;
        }
        let again = format!("{program} test {}", quoted(&self.folder.to_string_lossy()));
        let runner = Runner::Settle { program: program.into(), again, accept: self.accept };
        let tests = suite.clone().tests(&self.folder, runner);
        let wanted = |name: &str| self.exact.as_ref().is_none_or(|exact| exact == name);
        if !tests.iter().any(|test| wanted(test.name())) {
            return Err(format!("{}: there is no such test here", self.folder.display()).into());
        }
        let (list, filter) = (self.list, self.exact);
        // The harness panics at a closed pipe, so anything but a terminal gets a copy of its output.
        let (mut reader, writer) = io::pipe()?;
        let logfile =
            (!io::stdout().is_terminal()).then(|| format!("/dev/fd/{}", writer.as_raw_fd()));
        let copier = std::thread::spawn(move || {
            io::copy(&mut reader, &mut io::stdout())
                .or_else(|_| io::copy(&mut reader, &mut io::sink()))
        });
        let arguments = Arguments { list, filter, logfile, exact: true, ..Arguments::default() };
        let failed = libtest_mimic::run(&arguments, tests).has_failed();
        drop(writer);
        let _ = copier.join();
        Ok(ExitCode::from(u8::from(failed)))
    }
}
