//! `settle test`.

use std::path::PathBuf;
use std::process::ExitCode;

use libtest_mimic::Arguments;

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
        let runner = Runner::Settle { program: program.into(), accept: self.accept };
        let tests = suite.clone().tests(&self.folder, runner);
        let wanted = |name: &str| self.exact.as_ref().is_none_or(|exact| exact == name);
        if !tests.iter().any(|test| wanted(test.name())) {
            return Err(format!("{}: there is no such test here", self.folder.display()).into());
        }
        let (list, filter) = (self.list, self.exact);
        let arguments = Arguments { list, filter, exact: true, ..Arguments::default() };
        let failed = libtest_mimic::run(&arguments, tests).has_failed();
        Ok(ExitCode::from(u8::from(failed)))
    }
}
