//! HTTP in, HTTP out.

use bytes::Bytes;

use super::{Answer, Error, Request, Revision, Server, Verb, Watch};
use crate::json::Text;

/// What the method, path and query of a request for a resource say, before any server is asked.
#[derive(Clone, Debug)]
pub struct Route {
    pub verb: Verb,
    pub group: Text,
    pub version: Text,
    pub plural: Text,
    pub namespace: Text,
    pub name: Text,
    pub subresource: Text,
}

impl Route {
    /// `None` for discovery and other paths that name no resource.
    pub fn of<B>(request: &http::Request<B>) -> Option<Route> {
        todo!("{}", request.uri())
    }
}

/// Who sends an HTTP request.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// Becomes the writer of each change. The field manager still comes from the `User-Agent`.
    pub name: Text,
    /// Reads that accept any version are answered as of this revision, as a lagging server would.
    pub lagging_at: Option<Revision>,
}

/// An HTTP request, served.
#[derive(Debug)]
pub struct Exchange {
    /// The request as understood, if it named a known resource and could be read.
    pub request: Option<Request>,
    /// `Ok(None)` for a watch, and for paths that name no resource.
    pub answer: Result<Option<Answer>, Error>,
    /// For a watch, the head alone.
    pub response: http::Response<Bytes>,
    pub watch: Option<Watch>,
}

impl Server {
    pub fn serve(&mut self, request: &http::Request<Bytes>, caller: &Caller) -> Exchange {
        todo!("{request:?} {caller:?}")
    }
}

impl Error {
    pub fn to_response(&self) -> http::Response<Bytes> {
        todo!()
    }
}
