//! The command line.

mod init;
mod judge;
mod look;
mod output;
mod package;
mod serve;
mod test;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::report::quoted;
use crate::sim::Suite;

/// The exit status for input that we cannot use.
const BAD_INPUT: u8 = 2;
/// What the user typed, for a binary that another has handed its command to.
const PROGRAM_VARIABLE: &str = "SETTLE_PROGRAM";

/// Why a command could not do its work.
type Error = Box<dyn std::error::Error>;

/// A deterministic Kubernetes simulator that checks whether operators converge.
#[derive(Parser)]
#[command(
    name = "settle",
    version,
    after_help = "\
Examples:
  settle init
  settle run scenarios/
  settle fuzz scenarios/ --time 10s --html timeline.html

Exit status: 0 if every outcome is the declared one, 1 if not, 2 for bad input, 3 for no verdict."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run each scenario and variant once
    #[command(after_help = "\
Examples:
  settle run scenarios/ --junit junit.xml
  settle run web.ron --variant fixed --seed 7 --html timeline.html
  settle run web.ron --serve kubeconfig --step 120")]
    Run(judge::Run),
    /// Search orderings and faults for runs that fail, and save them
    #[command(after_help = "\
Examples:
  settle fuzz web.ron --time 30s
  settle fuzz web.ron --faults crash,lost-reply --fail-fast --html timeline.html
  settle fuzz scenarios/ --runs 100000 --shard 2/8")]
    Fuzz(judge::Fuzz),
    /// Run saved findings again. Exits with 1 while one still fails
    #[command(after_help = "\
Examples:
  settle replay findings/
  settle replay findings/web.finding.ron --html timeline.html
  settle replay findings/web.finding.ron --serve kubeconfig --step 120")]
    Replay(judge::Replay),
    /// Run each scenario and saved finding as a test, and compare with the snapshots
    #[command(after_help = "\
Examples:
  settle test
  settle test scenarios/ --accept")]
    Test(test::Test),
    /// Serve a simulated cluster over HTTPS on loopback, in real time
    #[command(after_help = "\
Examples:
  settle serve --kubeconfig kubeconfig --nodes 10
  settle serve --kubeconfig kubeconfig --bare --port 6443")]
    Serve(serve::Serve),
    /// Write a scenario that runs, and the glue for your operator
    #[command(after_help = "\
Examples:
  settle init
  settle init --rust --from ../settle
  settle init --go")]
    Init(init::Init),
    /// Print completions for a shell
    #[command(after_help = "\
Examples:
  settle completions bash > ~/.local/share/bash-completion/completions/settle
  settle completions fish > ~/.config/fish/completions/settle.fish")]
    Completions {
        /// The shell that will read them
        shell: clap_complete::Shell,
    },
}

impl Suite {
    /// The `settle` command line around this suite's controllers, as the whole of a `main`.
    ///
    /// The binary starts itself again for its runs, so it should do nothing else first.
    pub fn main(self) -> ExitCode {
        self.serve_if_worker();
        self.command(typed_program(), std::env::args_os().collect())
    }

    /// As `main`, but the scenarios of a package with `tests/settle.rs` are left to that.
    #[doc(hidden)]
    pub fn installed_main(self) -> ExitCode {
        self.serve_if_worker();
        let (command, program) = (Arguments::parse().command, typed_program());
        exit(match command.scenario().and_then(|scenario| package::around(&scenario)) {
            Some(package) => package::hand_over(&package, &program).map(|never| match never {}),
            None => command.run(&self, &program),
        })
    }

    /// `program` is how reports tell the user to call this again. The first argument is passed over.
    pub(crate) fn command(self, program: String, arguments: Vec<OsString>) -> ExitCode {
        let program = std::env::var(PROGRAM_VARIABLE).unwrap_or(program);
        exit(Arguments::parse_from(arguments).command.run(&self, &program))
    }
}

impl Command {
    /// The first scenario, or folder of them, that it runs.
    fn scenario(&self) -> Option<PathBuf> {
        match self {
            Command::Run(run) => run.scenario(),
            Command::Fuzz(fuzz) => fuzz.scenario(),
            Command::Replay(replay) => replay.scenario(),
            Command::Test(test) => test.scenario(),
            _ => None,
        }
    }

    fn run(self, suite: &Suite, program: &str) -> Result<ExitCode, Error> {
        match self {
            Command::Run(run) => run.run(suite, program),
            Command::Fuzz(fuzz) => fuzz.run(suite, program),
            Command::Replay(replay) => replay.run(suite, program),
            Command::Test(test) => test.run(suite, program),
            Command::Serve(serve) => serve.run(),
            Command::Init(init) => init.run(program),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "settle", &mut script);
                let _ = std::io::stdout().write_all(&script);
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

fn exit(outcome: Result<ExitCode, Error>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "error: {error}");
        ExitCode::from(BAD_INPUT)
    })
}

/// This binary, as the user typed it.
fn typed_program() -> String {
    quoted(&std::env::args_os().next().unwrap_or_default().to_string_lossy())
}

/// What another program prints on standard output, if it succeeds.
fn output_of(command: &mut std::process::Command) -> Result<String, Error> {
    let words = std::iter::once(command.get_program()).chain(command.get_args().take(1));
    let name = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    match command.output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8(output.stdout)?),
        Ok(output) => Err(format!("`{name}` failed ({})", output.status).into()),
        Err(error) => Err(format!("cannot run `{name}`: {error}").into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_has_examples_that_parse() {
        let settle = Arguments::command();
        for command in settle.get_subcommands().chain([&settle]) {
            let help = command.get_after_help().unwrap().to_string();
            let examples: Vec<_> = help.lines().filter(|line| line.starts_with("  ")).collect();
            assert!(!examples.is_empty());
            for example in examples {
                let words = example.split_whitespace().take_while(|word| *word != ">");
                assert!(Arguments::try_parse_from(words).is_ok(), "{example}");
            }
        }
    }
}
