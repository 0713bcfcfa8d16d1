//! Real Kubernetes programs, run against a server in this process.

use std::fs::File;
use std::process::Command;

use kube_settle::api::Server;
use kube_settle::cluster::Cluster;
use kube_settle::serve::{Front, Kubeconfig, Live};
use tempfile::TempDir;
use tokio::sync::oneshot;

use crate::support::Process;

/// It logs the score of each node.
pub const SCHEDULER: &[&str] = &["kube-scheduler", "--vmodule=schedule_one=10"];
/// Our nodes send no heartbeats, so the controller must not miss them.
pub const CONTROLLER_MANAGER: &[&str] =
    &["kube-controller-manager", "--node-monitor-grace-period=10h"];

pub struct ControlPlane {
    pub live: Live,
    programs: Vec<Process>,
    kubeconfig: Kubeconfig,
    folder: TempDir,
    _stop_on_drop: oneshot::Sender<()>,
}

impl ControlPlane {
    pub fn start(server: Server, kubelets: Option<Cluster>, programs: &[&[&str]]) -> ControlPlane {
        let (live, folder) = (Live::new(server, kubelets), TempDir::new().unwrap());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let front = runtime.block_on(Front::bind(0)).unwrap();
        let kubeconfig = front.write_kubeconfig(&folder.path().join("kubeconfig")).unwrap();
        let (stop, stopped) = oneshot::channel();
        let serving = live.clone().run(front);
        std::thread::spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    _ = serving => {}
                    _ = stopped => {}
                }
            })
        });
        let mut plane =
            ControlPlane { live, programs: Vec::new(), kubeconfig, folder, _stop_on_drop: stop };
        programs.iter().for_each(|program| plane.run(program[0], &program[1..]));
        plane
    }

    /// What one of the programs has logged.
    pub fn log(&self, program: &[&str]) -> String {
        std::fs::read_to_string(self.folder.path().join(program[0])).unwrap()
    }

    fn run(&mut self, name: &str, flags: &[&str]) {
        let mut command = Command::new(name);
        command.arg("--kubeconfig").arg(self.kubeconfig.path()).args(flags);
        command.args([
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
        ]);
        command.arg("--kube-api-content-type=application/json");
        if name == CONTROLLER_MANAGER[0] {
            command.arg("--flex-volume-plugin-dir").arg(self.folder.path().join("flex"));
        }
        command.stderr(File::create(self.folder.path().join(name)).unwrap());
        self.programs.push(Process::spawn(&mut command));
    }
}
