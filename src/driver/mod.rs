//! How a controller attaches to a run. The engine owns the wire and the clock, and nothing else.

mod activity;
mod environment;
mod family;
pub mod go;
pub mod process;
pub mod rust;

use bytes::Bytes;
use jiff::Timestamp;

use crate::json::{Json, Text};

/// Virtual milliseconds since the run began.
pub type Millis = u64;

/// When every run begins: 2025-01-01T00:00:00Z.
const EPOCH_SECONDS: i64 = 1_735_689_600;

pub fn timestamp(at: Millis) -> Timestamp {
    Timestamp::from_millisecond(EPOCH_SECONDS * 1000 + at as i64).unwrap_or(Timestamp::MAX)
}

/// The first millisecond that is not before `at`.
pub fn millis(at: Timestamp) -> Millis {
    let partial = i64::from(at.subsec_nanosecond() % 1_000_000 != 0);
    (at.as_millisecond() + partial - EPOCH_SECONDS * 1000).max(0) as Millis
}

/// A controller that can be started any number of times, in any number of runs.
pub trait Launcher: Send + Sync {
    fn launch(&self, boot: &Boot) -> Result<Box<dyn Driver>, String>;
}

/// What one life of a controller starts with.
#[derive(Clone, Debug, Default)]
pub struct Boot {
    pub name: Text,
    pub variant: Text,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The hosts that have stand-ins, as patterns.
    pub hosts: Vec<Text>,
    /// Seeds whatever the controller draws.
    pub entropy: u64,
    pub now: Millis,
    /// Whether anyone will read [`Activity::Log`].
    pub logs: bool,
}

/// One life of a controller. Dropping it is a crash, and ends all that it started.
pub trait Driver {
    /// Hands something over. The controller acts on it in the next `run`.
    fn send(&mut self, input: Input);

    /// Sets the clock, and lets the controller work until it is idle. Returns when it should next
    /// be run if nothing is sent: no later than its next timer.
    fn run(&mut self, now: Millis, outputs: &mut Vec<Output>) -> Option<Millis>;

    /// Promises that nothing will be sent before `until`. Its next timer is at `from`, which is
    /// earlier. A driver for which each `run` is costly may go through its timers, up to the first
    /// that has an output. Returns when it should next be run.
    fn coast(&mut self, from: Millis, _until: Millis) -> Option<Millis> {
        Some(from)
    }
}

/// Names a request within one life of a controller.
pub type CallId = u32;

/// Names a request to a webhook within one run.
pub type ReviewId = u32;

/// A stand-in's answer and its state after that, or what is wrong with it.
pub type StoodIn = Result<(http::Response<Bytes>, Json), String>;

pub enum Input {
    Reply(CallId, http::Response<Bytes>),
    /// The head of a watch's reply. `Chunk`s follow, and then `End`.
    Open(CallId, http::Response<Bytes>),
    Chunk(CallId, Bytes),
    End(CallId),
    /// The connection breaks before any reply.
    Break(CallId),
    /// A request for its webhook server. Sent only after [`Output::Listening`].
    Review(ReviewId, Box<http::Request<Bytes>>),
    /// Has a stand-in that is compiled into the program answer an [`Output::Call`], at once.
    StandIn {
        name: Text,
        request: Box<http::Request<Bytes>>,
        state: Json,
    },
}

/// The reason for a reconcile that follows a failed one, as kube-runtime words it.
pub const RETRY: &str = "error policy requested retry";

/// What goes on inside a controller. Reconciles are counted from 1; 0 is none.
#[derive(Clone, Debug)]
pub enum Activity {
    Began { reconcile: u32, object: Text, reason: Text },
    Ended { reconcile: u32 },
    Log { reconcile: u32, line: String },
}

pub enum Output {
    Request {
        id: CallId,
        request: Box<http::Request<Bytes>>,
        /// The reconcile that made it, counted from 1; 0 for none.
        reconcile: u32,
    },
    /// A request to some other host than the API server, with its whole URL.
    Call {
        id: CallId,
        request: Box<http::Request<Bytes>>,
        reconcile: u32,
    },
    /// It serves webhooks from now on.
    Listening,
    Reviewed(ReviewId, Box<http::Response<Bytes>>),
    StoodIn(Box<StoodIn>),
    /// The client let go of a watch.
    Closed(CallId),
    Did(Activity),
    Panicked(String),
    /// Some part of it will never go on. The stack has its innermost frame first.
    Hung {
        cause: String,
        stack: Vec<String>,
    },
    /// It gave up with this error. Kubernetes would start it again.
    Exited(String),
    /// It tried to reach this address outside the simulation, and was refused.
    Escaped(String),
}
