//! A Cargo package whose controllers are registered in `tests/settle.rs`.
//!
//! The installed `settle` cannot contain them, so it builds that test and hands it the command.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Error, PROGRAM_VARIABLE};
use crate::json::Json;
use crate::sim::MARKER;

pub const GLUE: &str = "tests/settle.rs";

/// The nearest package around a scenario, if it has the glue.
pub fn around(scenario: &Path) -> Option<PathBuf> {
    let scenario = scenario.canonicalize().ok()?;
    let package = scenario.ancestors().find(|folder| folder.join("Cargo.toml").is_file())?;
    package.join(GLUE).is_file().then(|| package.to_owned())
}

/// Replaces this process with the package's test. It returns only what went wrong.
pub fn hand_over(package: &Path, program: &str) -> Result<std::convert::Infallible, Error> {
    let build = "test --test settle --no-run --message-format json-render-diagnostics";
    let messages = cargo(package, build.split(' '))?;
    let mut messages = messages.lines().filter_map(|line| Json::parse(line.as_bytes()).ok());
    let test =
        messages.rfind(|it| it["target"]["kind"][0] == "test").ok_or("cargo built no test")?;
    if !is_without_harness(package) {
        let manifest = package.join("Cargo.toml");
        return Err(
            format!("{}: the test `settle` needs `harness = false`", manifest.display()).into()
        );
    }
    let mut command = Command::new(test["executable"].str());
    command.arg(MARKER).args(std::env::args_os().skip(1)).env(PROGRAM_VARIABLE, program);
    Err(format!("cannot start {GLUE}: {}", command.exec()).into())
}

/// Under libtest's own harness the test would run nothing, and pass.
fn is_without_harness(package: &Path) -> bool {
    let manifest = std::fs::read_to_string(package.join("Cargo.toml")).unwrap_or_default();
    let manifest = manifest.replace(' ', "").replace('\'', "\"");
    let is_glue = |table: &&str| table.starts_with("[test]]") && table.contains("name=\"settle\"");
    manifest.split("\n[").find(is_glue).is_some_and(|table| table.contains("\nharness=false"))
}

/// What cargo prints on standard output. The user sees the rest.
pub fn cargo<'a>(
    package: &Path,
    arguments: impl IntoIterator<Item = &'a str>,
) -> Result<String, Error> {
    let mut cargo = Command::new("cargo");
    super::output_of(cargo.current_dir(package).args(arguments).stderr(Stdio::inherit()))
}
