//! `settle serve`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use jiff::Timestamp;
use tokio::signal::unix::{SignalKind, signal};

use super::Error;
use crate::api::Server;
use crate::cluster::{self, Cluster};
use crate::serve::{Front, Live};

/// The most that Kubernetes supports.
const NODES_MAX: i64 = 5000;

#[derive(clap::Args)]
pub struct Serve {
    /// Where to write the kubeconfig. It appears once the server listens, and goes when it stops
    #[arg(long, value_name = "FILE")]
    kubeconfig: PathBuf,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// How many nodes the cluster starts with
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(..=NODES_MAX))]
    nodes: u16,
    /// The API server alone: no nodes, scheduler, kubelet or controllers
    #[arg(long, conflicts_with = "nodes")]
    bare: bool,
}

impl Serve {
    pub fn run(self) -> Result<ExitCode, Error> {
        let mut server = Server::new(Timestamp::now(), rand::random());
        let cluster = (!self.bare).then(|| {
            cluster::furnish(&mut server, self.nodes.into());
            Cluster::new(&server)
        });
        let (live, port) = (Live::new(server, cluster), self.port.unwrap_or_default());
        // A closed pipe is no reason to stop serving.
        let announce = |serving: &str| drop(std::io::stdout().write_all(serving.as_bytes()));
        until_signal(live, &self.kubeconfig, port, announce).map(|()| ExitCode::SUCCESS)
    }
}

/// Serves until SIGINT or SIGTERM. `announce` gets a line that says where.
pub fn until_signal(
    live: Live,
    kubeconfig: &Path,
    port: u16,
    announce: impl FnOnce(&str),
) -> Result<(), Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        // Whoever sees the kubeconfig may signal at once, so the handlers come first.
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let front = Front::bind(port).await?;
        let kubeconfig = front.write_kubeconfig(kubeconfig)?;
        let (url, path) = (front.url(), kubeconfig.path().display());
        announce(&format!("Serving at {url} with kubeconfig {path}. Ctrl-C stops it.\n"));
        tokio::select! {
            never = live.run(front) => match never {},
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    })
}
