//! The server's state, and the ways to read it.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Answer, Change, Error, Key, Kind, KindId, Object, Request, Revision};

/// An API server. A clone shares the objects and schemas, and then goes its own way.
#[derive(Clone)]
pub struct Server {}

#[allow(unused_variables)]
impl Server {
    /// A server with what the real one starts with: its namespaces, and so on.
    pub fn new(now: Timestamp, seed: u64) -> Server {
        todo!()
    }

    /// Starts the stream of uids, generated names and allocations afresh.
    pub fn reseed(&mut self, seed: u64) {
        todo!()
    }

    pub fn now(&self) -> Timestamp {
        todo!()
    }

    pub fn set_now(&mut self, now: Timestamp) {
        todo!()
    }

    /// Answers any request but a watch.
    pub fn call(&mut self, request: &Request) -> Result<Answer, Error> {
        todo!()
    }

    /// The revision of the latest change.
    pub fn revision(&self) -> Revision {
        todo!()
    }

    /// The change that made `revision`, unless it is yet to come or was compacted away.
    /// Revisions have no gaps.
    pub fn change(&self, revision: Revision) -> Option<&Change> {
        todo!()
    }

    /// Forgets the changes up to `revision`. Watches and pages from before it get 410 Gone.
    pub fn compact(&mut self, revision: Revision) {
        todo!()
    }

    pub fn get(&self, key: &Key) -> Option<&Object> {
        todo!()
    }

    /// The objects of a kind in one namespace, or in all for `""`, in the order of a list.
    pub fn list(&self, kind: KindId, namespace: &str) -> impl Iterator<Item = &Object> {
        std::iter::empty()
    }

    /// Every stored object.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        std::iter::empty()
    }

    /// Still answers for a kind whose definition was deleted.
    pub fn kind(&self, id: KindId) -> &Arc<Kind> {
        todo!()
    }

    /// The kinds that are served.
    pub fn kinds(&self) -> impl Iterator<Item = &Arc<Kind>> {
        std::iter::empty()
    }

    /// The kind that a manifest or an owner reference names.
    pub fn kind_of(&self, api_version: &str, kind: &str) -> Option<&Arc<Kind>> {
        todo!()
    }

    /// The kind that kubectl would take `name` for: `po`, `Pod`, `pods`, `deployments.apps`.
    pub fn kind_named(&self, name: &str) -> Option<&Arc<Kind>> {
        todo!()
    }
}
