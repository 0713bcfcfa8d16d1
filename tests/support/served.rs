//! `settle serve` for the length of a test.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::{Client, eventually};

/// A child process that is killed when dropped.
pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Process {
        Process(command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A `settle serve` that is listening.
pub struct Served {
    pub process: Process,
    folder: TempDir,
}

impl Served {
    /// `flags` are those besides `--kubeconfig`, such as `--bare`.
    pub fn start(flags: &[&str]) -> Served {
        let folder = TempDir::new().unwrap();
        let kubeconfig = folder.path().join("kubeconfig");
        let mut command = Command::new(env!("CARGO_BIN_EXE_settle"));
        command.args(["serve", "--kubeconfig"]).arg(&kubeconfig).args(flags).stdout(Stdio::null());
        let mut process = Process::spawn(&mut command);
        eventually("the kubeconfig appears", || {
            assert_eq!(process.0.try_wait().unwrap(), None, "settle serve exited");
            kubeconfig.exists().then_some(())
        });
        Served { process, folder }
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    pub fn client(&self) -> Client {
        Client::from_kubeconfig(&self.kubeconfig()).unwrap()
    }

    /// `program` from `PATH`, such as kubectl or helm, aimed at this cluster and with a home of its own.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("KUBECONFIG", self.kubeconfig()).env("HOME", self.folder.path());
        command
    }
}
