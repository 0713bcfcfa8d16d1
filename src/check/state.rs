//! What an invariant written in Rust can see.

use std::cell::RefCell;
use std::time::Duration;

use crate::api::{Key, Object, Server};
use crate::json::Json;
use crate::scenario::{RequestView, Target};

/// The objects that the cluster stores at one moment.
pub struct State<'a> {
    server: &'a Server,
    /// What was looked at, for the report.
    read: RefCell<Vec<Key>>,
}

impl<'a> State<'a> {
    pub(crate) fn new(server: &'a Server) -> State<'a> {
        State { server, read: RefCell::default() }
    }

    pub(crate) fn into_read(self) -> Vec<Key> {
        self.read.into_inner()
    }

    /// The object that a target such as `deploy/web -n shop` names, or the first that it selects.
    ///
    /// # Panics
    /// If the target is malformed or names no known kind.
    #[track_caller]
    pub fn get(&self, target: &str) -> Option<&'a Json> {
        self.list(target).first().copied()
    }

    /// The objects that a target such as `pods -l app=web` selects.
    ///
    /// # Panics
    /// If the target is malformed or names no known kind.
    #[track_caller]
    pub fn list(&self, target: &str) -> Vec<&'a Json> {
        let objects = match Target::parse(target).and_then(|target| target.find(self.server)) {
            Ok(objects) => objects,
            Err(cause) => panic!("bad target `{target}`: {cause}"),
        };
        self.read.borrow_mut().extend(objects.iter().map(|object| object.key().clone()));
        objects.into_iter().map(Object::json).collect()
    }

    /// The virtual time since the run began.
    pub fn elapsed(&self) -> Duration {
        Duration::from_millis(crate::driver::millis(self.server.now()))
    }
}

/// A request to the API server, and its answer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// A controller's name, a part of the cluster such as `kubelet`, or `scenario`.
    pub writer: &'a str,
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: &'a str,
    /// Such as `Pod`.
    pub kind: &'a str,
    /// Empty where there is none.
    pub namespace: &'a str,
    /// Empty for a collection.
    pub name: &'a str,
    /// Such as `status`, or empty.
    pub subresource: &'a str,
    /// The answer's HTTP status.
    pub code: u16,
    /// A refusal's text, or empty.
    pub message: &'a str,
    /// The stored object before the request.
    pub old: Option<&'a Json>,
    /// The stored object after it.
    pub new: Option<&'a Json>,
    /// Counts the writer's reconciles; 0 outside of one.
    pub reconcile: u32,
}

impl<'a> Request<'a> {
    pub(crate) fn new(view: &RequestView<'a>, server: &'a Server) -> Request<'a> {
        Request {
            writer: view.writer,
            verb: view.verb,
            kind: &server.kind(view.key.kind).name,
            namespace: &view.key.namespace,
            name: &view.key.name,
            subresource: view.subresource,
            code: view.code,
            message: view.message,
            old: view.old.map(Object::json),
            new: view.new.map(Object::json),
            reconcile: view.reconcile,
        }
    }
}
