//! A real control plane for the length of a test.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

use super::Client;

/// Runs `scripts/real-cluster up`, and `down` when dropped. Panics if the binaries are not on `PATH`.
pub struct RealCluster(TempDir);

impl RealCluster {
    /// etcd and kube-apiserver.
    pub fn up() -> RealCluster {
        RealCluster::start(&[])
    }

    /// With kube-controller-manager and kube-scheduler too.
    pub fn with_controllers() -> RealCluster {
        RealCluster::start(&["--controllers"])
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.0.path().join("kubeconfig")
    }

    pub fn client(&self) -> Client {
        Client::from_kubeconfig(&self.kubeconfig()).unwrap()
    }

    fn start(flags: &[&str]) -> RealCluster {
        let cluster = RealCluster(TempDir::new().unwrap());
        let output = cluster.script("up", flags).unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        cluster
    }

    fn script(&self, verb: &str, flags: &[&str]) -> std::io::Result<Output> {
        let args = [OsStr::new(verb), self.0.path().as_os_str()];
        Command::new("scripts/real-cluster").args(args).args(flags).output()
    }
}

impl Drop for RealCluster {
    fn drop(&mut self) {
        let _ = self.script("down", &[]);
    }
}
