//! `settle init`.

mod go;
mod rust;
mod scenario;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::Error;
use super::output::unwritable;
use crate::report::quoted;

const STARTER: &str = include_str!("starter.ron");
/// The sources that this binary was built from.
const SOURCE: &str = env!("CARGO_MANIFEST_DIR");

#[derive(clap::Args)]
pub struct Init {
    /// Where to write the scenario
    #[arg(value_name = "DIR", default_value = "scenarios")]
    folder: PathBuf,
    /// Also write tests/settle.rs for the Cargo package in this folder, and add the dependency
    #[arg(long)]
    rust: bool,
    /// Also write cmd/_sim/main.go for the Go module in this folder, after its own main
    #[arg(long, conflicts_with_all = ["rust", "from"])]
    go: bool,
    /// Only add settle's Go module to the one in this folder, for editors and `go test`, or renew it
    #[arg(long, exclusive = true)]
    go_module: bool,
    /// For --rust, the settle to depend on: a checkout or a git URL [default: the sources of this binary]
    #[arg(long, value_name = "PATH|URL", requires = "rust")]
    from: Option<String>,
}

/// What connects a project's controller to settle.
struct Glue {
    /// The configurations of the webhooks that it serves.
    webhooks: Option<PathBuf>,
    /// What the project is called.
    name: String,
    /// The controller, as a scenario names it.
    controller: String,
    /// The file that the user has to finish comes first.
    files: Vec<(PathBuf, String)>,
    /// Makes the project depend on settle.
    depend: Box<dyn FnOnce() -> Result<(), Error>>,
}

impl Init {
    pub fn run(self, program: &str) -> Result<ExitCode, Error> {
        if self.go_module {
            let folder = crate::driver::go::module::install()?;
            let _ = writeln!(std::io::stdout(), "Wrote {folder}, and added it to go.mod");
            return Ok(ExitCode::SUCCESS);
        }
        let (scenario, remark) = if self.rust {
            self.scaffold(rust::glue(self.source()?, &self.folder)?)?
        } else if self.go {
            self.scaffold(go::glue(&self.folder)?)?
        } else {
            let scenario = self.folder.join("starter.ron");
            create(&scenario, STARTER)?;
            let remark = format!(
                "For your own operator, run `{program} init --rust` or `--go` in its folder."
            );
            (scenario, remark)
        };
        let file = quoted(&scenario.to_string_lossy());
        let _ = writeln!(
            std::io::stdout(),
            "{remark}\nTry it:\n  {program} run {file}\n  {program} fuzz {file} --time 10s"
        );
        Ok(ExitCode::SUCCESS)
    }

    fn source(&self) -> Result<String, Error> {
        let source = self.from.as_deref().unwrap_or(SOURCE);
        if is_url(source) || Path::new(source).join("Cargo.toml").is_file() {
            return Ok(source.into());
        }
        Err(format!("settle's sources are not in {source}; name a checkout with --from").into())
    }

    /// Returns the scenario's path, and what is left to do. It changes nothing if a file is in the way.
    fn scaffold(&self, mut glue: Glue) -> Result<(PathBuf, String), Error> {
        let scenario = self.folder.join(format!("{}.ron", glue.name));
        glue.files.push((scenario.clone(), scenario::draft(&glue, &self.folder)?));
        if let Some((taken, _)) = glue.files.iter().find(|(path, _)| path.exists()) {
            return Err(format!("{} exists already", taken.display()).into());
        }
        (glue.depend)()?;
        glue.files.iter().try_for_each(|(path, text)| create(path, text))?;
        let remark = format!(
            "See that {} starts your controller,\nand that {} applies your definitions and an object.",
            glue.files[0].0.display(),
            scenario.display()
        );
        Ok((scenario, remark))
    }
}

fn is_url(source: &str) -> bool {
    source.contains("://")
}

fn create(path: &Path, text: &str) -> Result<(), Error> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| File::create_new(path)?.write_all(text.as_bytes()))
        .map_err(|error| unwritable(path, error))?;
    let _ = writeln!(std::io::stdout(), "Wrote {}", path.display());
    Ok(())
}
