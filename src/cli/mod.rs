//! The command line.

mod init;
mod judge;
mod serve;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::sim::Suite;

/// The exit status for input that we cannot use.
const BAD_INPUT: u8 = 2;

/// Why a command could not do its work.
type Error = Box<dyn std::error::Error>;

/// A deterministic Kubernetes simulator that checks whether operators converge.
#[derive(Parser)]
#[command(name = "settle", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run each scenario and variant once
    #[command(
        after_help = "Examples:\n  settle run scenarios/\n  settle run web.ron --variant fixed --seed 7"
    )]
    Run(judge::Run),
    /// Search orderings and faults for runs that fail, and save them
    #[command(
        after_help = "Examples:\n  settle fuzz web.ron --time 30s\n  settle fuzz scenarios/ --runs 100000 --shard 2/8"
    )]
    Fuzz(judge::Fuzz),
    /// Run saved findings again. Exits with 1 while one still fails
    #[command(after_help = "Example:\n  settle replay findings/")]
    Replay(judge::Replay),
    /// Serve a simulated cluster over HTTPS on loopback, in real time
    Serve(serve::Serve),
    /// Write a starter scenario that runs
    Init(init::Init),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

impl Suite {
    /// The `settle` command line around this suite's controllers, as the whole of a `main`.
    ///
    /// The binary starts itself again for its runs, so it should do nothing else first.
    pub fn main(self) -> ExitCode {
        self.serve_if_worker();
        let outcome = match Arguments::parse().command {
            Command::Run(run) => run.run(&self),
            Command::Fuzz(fuzz) => fuzz.run(&self),
            Command::Replay(replay) => replay.run(&self),
            Command::Serve(serve) => serve.run(),
            Command::Init(init) => init.run(),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "settle", &mut script);
                let _ = std::io::stdout().write_all(&script);
                Ok(ExitCode::SUCCESS)
            }
        };
        outcome.unwrap_or_else(|error| {
            let _ = writeln!(std::io::stderr(), "error: {error}");
            ExitCode::from(BAD_INPUT)
        })
    }
}
