//! What a trace is made of.

use crate::api::{Change, Error, EventType, Key, KindId, Object, Verb};
use crate::choice::{Departure, Site, Stage};
use crate::driver::{Activity, Millis};
use crate::json::{Json, Text};

/// A step, or something that happened between two.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The number of this step, or of the one before.
    pub step: u32,
    pub at: Millis,
    pub actor: Text,
    pub what: What,
    /// What it changed in the store.
    pub changes: Vec<Change>,
    /// Where a search could have departed from it.
    pub point: Option<(Site, Stage)>,
}

#[derive(Clone, Debug)]
pub enum What {
    Request(Box<Served>),
    Call(Box<Called>),
    /// The reply to the request of an earlier step reaches the controller.
    Reply {
        request: u32,
        lost: bool,
    },
    /// A watch event reaches the controller, which the server sent at `sent`.
    Event {
        event_type: EventType,
        kind: KindId,
        object: Option<Object>,
        sent: Millis,
    },
    WatchEnded(KindId),
    /// A part of the cluster, a standing writer or a fault changed the store.
    Write,
    /// A step of the scenario.
    Script(Text),
    /// A condition of the scenario held.
    Held(Text),
    Settled,
    /// The set-up is over, and the steps under test begin.
    Began,
    /// The scenario is over, and a check does something of its own.
    Probe(Text),
    Departure(Departure, Cause),
    Started,
    /// A controller crashed or was stopped.
    Stopped,
    Exited(String),
    Did(Activity),
}

/// Who asked for a departure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Search,
    Scenario,
}

/// A call to a webhook, to a stand-in or into a pod, and its answer.
#[derive(Clone, Debug, Default)]
pub struct Called {
    pub text: String,
    pub object: Text,
    /// The HTTP status that a controller got, or 0.
    pub code: u16,
    /// Whether it failed, or may have done something.
    pub is_notable: bool,
    pub reconcile: u32,
}

/// A controller's request, and its answer.
#[derive(Clone, Debug)]
pub struct Served {
    pub verb: Verb,
    /// None for discovery, and for a resource that the server does not have.
    pub key: Option<Key>,
    pub subresource: Text,
    pub uri: http::Uri,
    pub body: Json,
    pub code: u16,
    pub refusal: Option<Error>,
    /// Whether the refusal is an injected fault.
    pub injected: bool,
    /// The object as stored before and after.
    pub old: Option<Object>,
    pub new: Option<Object>,
    /// What a list returned.
    pub items: Vec<Object>,
    /// For a write, the first few events that were still on their way to its author.
    pub unseen: Vec<(EventType, Object)>,
    /// The reconcile that made it, or 0.
    pub reconcile: u32,
}

impl Served {
    /// Whether it is a read that a lagging server may answer from its past.
    pub fn accepts_stale(&self) -> bool {
        self.uri.query().is_some_and(|query| query.split('&').any(|it| it == "resourceVersion=0"))
    }
}
