//! One life of a program: a home, a front of its own, and the processes behind it.
//!
//! The front runs only while the engine waits here, and passes each request to the same wire that
//! a Rust controller has. So a request is a step like any other.

use std::collections::VecDeque;
use std::error::Error;
use std::io::{self, PipeWriter};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;

use http_body_util::Full;
use tempfile::TempDir;
use tokio::net::unix::pipe;
use tokio::runtime::{Builder, Runtime};
use tower_service::Service as _;

use super::{Process, output, proxy};
use crate::driver::activity::Patience;
use crate::driver::family::Family;
use crate::driver::rust::Service;
use crate::driver::{Activity, Boot, Driver, Input, Millis, Output, environment};
use crate::serve::{Front, Kubeconfig};

/// The longest that a request waits to be noticed.
const POLL_MAX: Millis = 20;
/// Enough turns of the runtime to take a message through TLS and HTTP/2, either way.
const TURNS: u32 = 12;
/// How many of its last lines explain a program that ends before its first request.
const LAST_LINES: usize = 12;

pub struct Life {
    /// First, so that the program is dead before it could see its connections close.
    family: Family,
    runtime: Runtime,
    service: Service,
    patience: Patience,
    lines: mpsc::Receiver<String>,
    /// Kept until its first request.
    last_lines: Option<VecDeque<String>>,
    logs: bool,
    /// When it last heard or asked anything. None while it has yet to act on what it heard.
    active_at: Option<Millis>,
    _files: (Kubeconfig, TempDir),
}

impl Life {
    pub fn new(process: &Process, boot: &Boot) -> Result<Life, Box<dyn Error>> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let home = tempfile::Builder::new().prefix("settle-").tempdir()?;
        std::fs::create_dir(home.path().join(".kube"))?;
        // This thread's randomness may follow from the run's seed, which the token must not.
        let front = crate::aside::aside(|| runtime.block_on(Front::bind(0)))?;
        let kubeconfig = front.write_kubeconfig(&home.path().join(".kube/config"))?;
        let service = Service::default();
        let wire = service.clone();
        runtime.spawn(front.run(move |request| {
            let reply = wire.clone().call(request.map(Full::new));
            async { reply.await.map_err(io::Error::other) }
        }));

        let ((printed, sink), (sender, lines)) = (io::pipe()?, mpsc::channel());
        let printed = runtime.block_on(async { pipe::Receiver::from_owned_fd(printed.into()) })?;
        runtime.spawn(output::read_lines(printed, sender));
        let mut command = command(process, boot, home.path(), sink)?;
        if process.has_stand_ins {
            command.envs(runtime.block_on(proxy::serve(service.elsewhere()))?);
        }
        let family = Family::start(command.env("KUBECONFIG", kubeconfig.path()), home.path())?;
        Ok(Life {
            family,
            runtime,
            service,
            patience: Patience::default(),
            lines,
            last_lines: Some(VecDeque::new()),
            logs: boot.logs,
            active_at: None,
            _files: (kubeconfig, home),
        })
    }

    fn pass_on_lines(&mut self, outputs: &mut Vec<Output>) {
        for line in self.lines.try_iter() {
            if let Some(last) = &mut self.last_lines {
                last.drain(..last.len().saturating_sub(LAST_LINES - 1));
                last.push_back(line.clone());
            }
            outputs.extend(self.logs.then_some(Output::Did(Activity::Log { reconcile: 0, line })));
        }
    }

    fn cause(&self, status: ExitStatus) -> String {
        let lines = self.last_lines.iter().flatten();
        lines.fold(status.to_string(), |cause, line| format!("{cause}\n  | {line}"))
    }
}

fn command(process: &Process, boot: &Boot, home: &Path, sink: PipeWriter) -> io::Result<Command> {
    let home = home.as_os_str();
    // Python holds back what it prints to a pipe, and a kill would lose that.
    let own = [("HOME", home), ("TMPDIR", home), ("PYTHONUNBUFFERED", "1".as_ref())];
    let mut command = Command::new(&process.program);
    command.args(&process.args).args(&boot.args).current_dir(&process.folder);
    command.env_clear().envs(environment::of(boot, &own));
    command.stdin(Stdio::null()).stdout(sink.try_clone()?).stderr(sink);
    Ok(command)
}

/// Moves what can be moved between the sockets and the wire, without waiting.
fn pump(runtime: &Runtime) {
    runtime.block_on(async {
        for _ in 0..TURNS {
            tokio::task::yield_now().await;
        }
    });
}

impl Driver for Life {
    fn send(&mut self, input: Input) {
        self.active_at = None;
        self.service.deliver(input);
    }

    fn run(&mut self, now: Millis, outputs: &mut Vec<Output>) -> Option<Millis> {
        let ended = self.family.ended();
        let mut look = || {
            pump(&self.runtime);
            self.family.is_busy()
        };
        // The second look finds what it sent just before it came to rest.
        self.patience.wait_while(|| look() || look());
        self.pass_on_lines(outputs);
        let printed = outputs.len();
        self.service.drain(outputs);
        if outputs.len() > printed {
            (self.last_lines, self.active_at) = (None, None);
        }
        outputs.extend(ended.map(|status| Output::Exited(self.cause(status))));
        let quiet = now - *self.active_at.get_or_insert(now);
        Some(now + (1 + quiet / 4).min(POLL_MAX))
    }
}
