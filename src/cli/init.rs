//! `settle init`.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use super::Error;
use super::judge::program;
use crate::report::quoted;

const STARTER: &str = include_str!("starter.ron");

#[derive(clap::Args)]
pub struct Init {
    /// Where to write it
    #[arg(value_name = "DIR", default_value = "scenarios")]
    folder: PathBuf,
}

impl Init {
    pub fn run(self) -> Result<ExitCode, Error> {
        let file = self.folder.join("starter.ron");
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| File::create_new(&file)?.write_all(STARTER.as_bytes()))
            .map_err(|error| format!("cannot write {}: {error}", file.display()))?;
        let file = quoted(&file.to_string_lossy());
        let _ = writeln!(
            std::io::stdout(),
            "Wrote {file}. Try it:\n  {0} run {file}\n  {0} fuzz {file}",
            program()
        );
        Ok(ExitCode::SUCCESS)
    }
}
