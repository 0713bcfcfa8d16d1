//! The command line.

mod serve;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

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
    /// Serve a simulated cluster over HTTPS on loopback, in real time
    Serve(serve::Serve),
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Serve(serve) => serve.run(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(BAD_INPUT)
    })
}
