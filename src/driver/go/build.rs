//! From a `main` package to a binary that runs in lockstep. Nothing in the user's module is written.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IsTerminal, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde::Deserialize;

use super::module;
use super::overlay::{Overlay, digest, write_if_changed};
use crate::driver::family::Family;

const CONTROLLER_RUNTIME: &str = "sigs.k8s.io/controller-runtime";
const CONTROLLER_PACKAGE: &str = "pkg/internal/controller";

/// Debugging information would take a good part of the time to compile and link.
const FLAGS: [&str; 3] = ["-gcflags=all=-dwarf=false", "-ldflags=-w", "-buildvcs=false"];

/// For code that loads a configuration by itself. `go/settle.go` has the provider.
const KUBECONFIG: &str = "\
apiVersion: v1
kind: Config
clusters: [{name: settle, cluster: {server: 'https://kubernetes.default.svc'}}]
users: [{name: settle, user: {auth-provider: {name: settle}}}]
contexts: [{name: settle, context: {cluster: settle, user: settle}}]
current-context: settle
";

/// A build that takes longer than this says so.
const SLOW: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Program {
    pub binary: PathBuf,
    /// The folder of its `go.mod`.
    pub module: PathBuf,
    package: PathBuf,
    cache: PathBuf,
}

impl Program {
    /// Where the package's binary is kept.
    pub fn locate(package: &Path) -> Result<Program, String> {
        let package = package
            .canonicalize()
            .map_err(|error| format!("there is no Go package at {}: {error}", package.display()))?;
        if !package.is_dir() {
            return Err(format!("{} must be the folder of a main package", package.display()));
        }
        let module = package.ancestors().find(|folder| folder.join("go.mod").is_file());
        let module =
            module.ok_or(format!("there is no go.mod at or above {}", package.display()))?;
        let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let cache = cache.filter(|path| path.is_absolute());
        let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let cache = cache.ok_or("neither XDG_CACHE_HOME nor HOME is set")?.join("settle/go");
        let name = package.file_name().unwrap_or("controller".as_ref());
        let binary = cache.join("bin").join(digest(&package)).join(name);
        Ok(Program { binary, module: module.into(), package, cache })
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.binary.with_added_extension("kubeconfig")
    }

    pub fn build(package: &Path) -> Result<Program, String> {
        static BUILT: Mutex<BTreeMap<PathBuf, Result<(), String>>> = Mutex::new(BTreeMap::new());
        let program = Program::locate(package)?;
        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = built.entry(program.package.clone()).or_insert_with(|| {
            let build = Build::new(&program).and_then(Build::run);
            build.map_err(|error| error.to_string())
        });
        outcome.clone().map(|()| program)
    }
}

type Error = Box<dyn std::error::Error>;

/// What `go env` says, once it has chosen a toolchain for the module.
#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
struct Toolchain {
    goroot: PathBuf,
    goversion: String,
    gomodcache: PathBuf,
}

struct Build<'a> {
    program: &'a Program,
    toolchain: Toolchain,
    overlay: Overlay,
    /// Arguments for `go mod edit`.
    edits: Vec<String>,
    /// Arguments for each command that loads packages.
    loading: Vec<&'static str>,
}

impl Build<'_> {
    fn new(program: &Program) -> Result<Build<'_>, Error> {
        let mut env = Command::new("go");
        env.args(["env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE"]);
        let toolchain = serde_json::from_str(&output(env.current_dir(&program.package))?)?;
        let (overlay, edits, loading) = Default::default();
        Ok(Build { program, toolchain, overlay, edits, loading })
    }

    fn run(mut self) -> Result<(), Error> {
        self.toolchain.goroot = self.editable(&self.toolchain.goroot)?;
        self.overlay.edit_standard_library(&self.toolchain.goroot, &self.toolchain.goversion)?;
        self.supply_module()?;
        self.mark_reconciles()?;
        if !self.edits.is_empty() {
            let edited = output(self.go().args(["mod", "edit", "-print"]).args(&self.edits))?;
            self.overlay.add(self.program.module.join("go.mod"), edited);
        }
        self.compile()
    }

    fn go(&self) -> Command {
        let goroot = &self.toolchain.goroot;
        let mut go = Command::new(goroot.join("bin/go"));
        go.env("GOROOT", goroot).envs([("GOTOOLCHAIN", "local"), ("CGO_ENABLED", "0")]);
        go.env_remove("GOOS").env_remove("GOARCH");
        go.current_dir(&self.program.package).env("PWD", &self.program.package);
        go
    }

    /// The folder of a package, if the module can import it.
    fn find(&self, package: &str) -> Result<Option<PathBuf>, Error> {
        let list = ["list", "-e", "-find", "-f", "{{.Dir}}"];
        let folder = output(self.go().args(list).args(&self.loading).arg(package))?;
        Ok(Some(folder.trim_end()).filter(|folder| !folder.is_empty()).map(PathBuf::from))
    }

    /// Go takes no overlay for a path in its module cache, so such a folder gets another name.
    fn editable(&self, folder: &Path) -> Result<PathBuf, Error> {
        if !folder.starts_with(&self.toolchain.gomodcache) {
            return Ok(folder.into());
        }
        let links = self.program.cache.join("links").join(digest(folder));
        std::fs::create_dir_all(&links).map_err(|error| self.cannot_write(error))?;
        let link = links.join(folder.file_name().unwrap_or_default());
        match std::os::unix::fs::symlink(folder, &link) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                Err(self.cannot_write(error))
            }
            _ => Ok(link),
        }
    }

    fn replace(&mut self, module: &str, folder: &Path) {
        self.edits.push(format!("-replace={module}={}", folder.display()));
    }

    fn supply_module(&mut self) -> Result<(), Error> {
        if self.find(module::PATH)?.is_none() {
            let folder = self.program.cache.join("module").join(module::digest());
            module::write(&folder).map_err(|error| self.cannot_write(error))?;
            self.edits.push(format!("-require={}@v0.0.0", module::PATH));
            self.replace(module::PATH, &folder);
            // A vendor folder would no longer agree with go.mod.
            self.loading.push("-mod=readonly");
        }
        Ok(())
    }

    fn mark_reconciles(&mut self) -> Result<(), Error> {
        let Some(root) = self.find(CONTROLLER_RUNTIME)? else { return Ok(()) };
        let editable = self.editable(&root)?;
        if editable != root {
            self.replace(CONTROLLER_RUNTIME, &editable);
        }
        self.overlay.mark_reconciles(&editable.join(CONTROLLER_PACKAGE));
        Ok(())
    }

    fn compile(&self) -> Result<(), Error> {
        let Program { binary, package, cache, .. } = self.program;
        let prepare = || {
            std::fs::create_dir_all(binary.parent().unwrap_or(cache))?;
            // Another settle that builds the same package then finds the work done.
            let lock = File::create(binary.with_added_extension("lock"))?;
            lock.lock()?;
            write_if_changed(&self.program.kubeconfig(), KUBECONFIG)?;
            Ok((lock, self.overlay.write(&cache.join("overlay"))?))
        };
        let (_lock, overlay) = prepare().map_err(|error| self.cannot_write(error))?;
        let mut go = self.go();
        go.arg("build").args(FLAGS).args(&self.loading).arg("-overlay").arg(overlay);
        // Only a main package can be built in this mode.
        go.arg("-buildmode=exe").arg("-o").arg(binary);
        let _notice = notice_if_slow(package);
        // It takes minutes, and must not go on if settle is killed.
        let mut compile = || {
            let (scratch, mut printed) = (tempfile::tempdir()?, tempfile::tempfile()?);
            go.env("GOTMPDIR", scratch.path()).stdin(Stdio::null());
            go.stdout(printed.try_clone()?).stderr(printed.try_clone()?);
            let status = Family::start(&mut go, scratch.path())?.wait()?;
            printed.rewind()?;
            io::read_to_string(printed).map(|printed| (status, printed))
        };
        match compile().map_err(|error| format!("cannot run `go`: {error}"))? {
            (status, _) if status.success() => Ok(()),
            (_, cause) => {
                Err(format!("cannot build {}:\n{}", package.display(), cause.trim_end()).into())
            }
        }
    }

    fn cannot_write(&self, error: io::Error) -> Error {
        format!("cannot write in {}: {error}", self.program.cache.display()).into()
    }
}

pub fn output(go: &mut Command) -> Result<String, String> {
    let output = go.stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("cannot run `go`: {error}"))?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).trim_end().into())
    }
}

/// Explains the wait, unless the result is dropped soon.
fn notice_if_slow(package: &Path) -> impl Sized {
    let (done, waiting) = mpsc::channel::<()>();
    let notice = format!("Building {}. The first time takes minutes.", package.display());
    std::thread::spawn(move || {
        if waiting.recv_timeout(SLOW) == Err(RecvTimeoutError::Timeout)
            && io::stderr().is_terminal()
        {
            let _ = writeln!(io::stderr(), "{notice}");
        }
    });
    done
}
