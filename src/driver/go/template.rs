//! A started program, which forks a copy of itself for each life.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use tempfile::TempDir;

use super::build::Program;
use super::wire::{Frame, Heard, VERSION};
use crate::driver::rust::fatal::patience_seconds;
use crate::driver::{Boot, environment};

/// How long a template gets to end its copy and itself.
const GRACE: Duration = Duration::from_secs(5);

pub struct Template {
    boot: Boot,
    process: Child,
    wire: BufReader<UnixStream>,
    /// When this closes, however that comes about, the template ends its copy and itself.
    lifeline: UnixStream,
    /// What the runtime prints as a process dies.
    stderr: File,
    /// The program's home and temporary folder, and what its start-up left there.
    scratch: (TempDir, Option<BTreeSet<PathBuf>>),
}

impl Template {
    pub fn start(program: &Program, boot: &Boot) -> Result<Template, String> {
        let mut template = Template::spawn(program, boot)
            .map_err(|error| format!("cannot start {}: {error}", program.binary.display()))?;
        let Err(error) = template.await_life() else { return Ok(template) };
        let how = match error.kind() {
            io::ErrorKind::Unsupported => return Err(error.to_string()),
            io::ErrorKind::WouldBlock => "hangs".into(),
            _ => format!("ended ({})", template.end()),
        };
        let printed = template.take_stderr();
        Err(format!("the program {how} before it called `settle.Main`\n{printed}").trim().into())
    }

    fn spawn(program: &Program, boot: &Boot) -> io::Result<Template> {
        let ((wire, their_wire), (lifeline, their_lifeline)) =
            (UnixStream::pair()?, UnixStream::pair()?);
        let patience = Duration::from_secs(patience_seconds().into());
        wire.set_read_timeout(Some(patience).filter(|patience| !patience.is_zero()))?;
        let (stderr, scratch) = (tempfile::tempfile()?, TempDir::with_prefix("settle-")?);
        let process = command(program, boot, scratch.path())
            .stdin(OwnedFd::from(their_wire))
            .stdout(OwnedFd::from(their_lifeline))
            .stderr(stderr.try_clone()?)
            .spawn()?;
        let (boot, wire, scratch) = (boot.clone(), BufReader::new(wire), (scratch, None));
        Ok(Template { boot, process, wire, lifeline, stderr, scratch })
    }

    pub fn suits(&self, Boot { variant, args, env, .. }: &Boot) -> bool {
        (&self.boot.variant, &self.boot.args, &self.boot.env) == (variant, args, env)
    }

    /// Waits for a new copy, and clears away the files of the last.
    pub fn await_life(&mut self) -> io::Result<()> {
        let hello = loop {
            let frame = self.read()?;
            if frame.kind == Heard::Hello {
                break frame;
            }
        };
        if hello.number != VERSION {
            let cause = "its copy of the Go module is of another version of settle: run `settle init --go-module`";
            return Err(io::Error::new(io::ErrorKind::Unsupported, cause));
        }
        let (folder, original) = &mut self.scratch;
        let present = tree(folder.path())?;
        let original = original.get_or_insert_with(|| present.clone());
        // What is in a folder sorts after it.
        for path in present.iter().rev().filter(|path| !original.contains(*path)) {
            fs::remove_file(path).or_else(|_| fs::remove_dir(path))?;
        }
        self.stderr.set_len(0)?;
        self.stderr.rewind()
    }

    pub fn read(&mut self) -> io::Result<Frame> {
        Frame::read(&mut self.wire)
    }

    /// If the program has died, the next `read` says so.
    pub fn write(&mut self, frames: &[u8]) {
        let _ = self.wire.get_mut().write_all(frames);
    }

    pub fn take_stderr(&mut self) -> String {
        let mut printed = Vec::new();
        let _ = self.stderr.rewind().and_then(|()| self.stderr.read_to_end(&mut printed));
        String::from_utf8_lossy(&printed).into_owned()
    }

    /// Ends the template and its copy, which first prints its goroutines.
    pub fn end(&mut self) -> ExitStatus {
        let _ = self.lifeline.shutdown(Shutdown::Both);
        let _ = self.wire.get_ref().shutdown(Shutdown::Write);
        let _ = self.wire.get_ref().set_read_timeout(Some(GRACE));
        if io::copy(&mut self.wire, &mut io::sink()).is_err() {
            let _ = self.process.kill();
        }
        self.process.wait().unwrap_or_default()
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        self.end();
    }
}

/// All that lies below a folder.
fn tree(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let mut paths = BTreeSet::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            paths.append(&mut tree(&entry.path())?);
        }
        paths.insert(entry.path());
    }
    Ok(paths)
}

fn command(program: &Program, boot: &Boot, scratch: &Path) -> Command {
    let (scratch, kubeconfig) = (scratch.as_os_str(), program.kubeconfig());
    let own = [
        ("HOME", scratch),
        ("TMPDIR", scratch),
        ("KUBECONFIG", kubeconfig.as_os_str()),
        ("TZ", "UTC".as_ref()),
        ("GOGC", "400".as_ref()),
    ];
    let mut command = Command::new(&program.binary);
    command.arg0(program.binary.file_name().unwrap_or_default()).args(&boot.args);
    command.env_clear().envs(environment::of(boot, &own));
    command.env("GOMAXPROCS", "1").env("SETTLE_SCRATCH", scratch);
    // Ctrl-C is for the campaign.
    command.current_dir(&program.module).process_group(0);
    command
}
