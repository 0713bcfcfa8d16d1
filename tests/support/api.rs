//! One way to send a request, whether the server is in this process or across a socket.

use std::time::Duration;

use bytes::Bytes;
use kube_settle::Json;
use kube_settle::api::{Caller, Server};

use super::Result;

/// A request.
#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// With its query.
    pub path: String,
    pub accept: String,
    pub content_type: String,
    pub body: Option<Bytes>,
    /// For a watch, how many events to read.
    pub events: Option<usize>,
}

impl Call {
    pub fn new(method: &str, path: &str) -> Call {
        Call {
            method: method.into(),
            path: path.into(),
            accept: "application/json".into(),
            content_type: "application/json".into(),
            body: None,
            events: None,
        }
    }

    /// A string is sent as it is, `Null` not at all, and anything else as JSON.
    pub fn body(self, body: impl Into<Json>) -> Call {
        let body = match body.into() {
            Json::Null => None,
            Json::Str(text) => Some(text.to_string().into()),
            json => Some(json.to_vec().into()),
        };
        Call { body, ..self }
    }

    pub fn accept(self, accept: &str) -> Call {
        Call { accept: accept.into(), ..self }
    }

    pub fn content_type(self, content_type: &str) -> Call {
        Call { content_type: content_type.into(), ..self }
    }

    pub fn events(self, count: usize) -> Call {
        Call { events: Some(count), ..self }
    }

    pub fn to_http(&self) -> Result<http::Request<Bytes>> {
        let mut request = http::Request::builder()
            .method(self.method.as_str())
            .uri(&self.path)
            .header("accept", &self.accept)
            // The recordings name this agent as their field manager.
            .header("user-agent", "conform");
        if self.body.is_some() {
            request = request.header("content-type", &self.content_type);
        }
        Ok(request.body(self.body.clone().unwrap_or_default())?)
    }
}

/// An answer.
#[derive(Clone, Debug)]
pub struct Reply {
    pub code: u16,
    pub headers: http::HeaderMap,
    /// A string, if the body is not JSON. `Null` for a watch that opened.
    pub body: Json,
    /// The events of a watch that opened.
    pub events: Option<Vec<Json>>,
}

impl Reply {
    pub fn whole(head: http::response::Parts, body: &[u8]) -> Reply {
        let text = |_| String::from_utf8_lossy(&body[..body.len().min(200)]).into_owned().into();
        let body = Json::parse(body).unwrap_or_else(text);
        Reply { code: head.status.as_u16(), headers: head.headers, body, events: None }
    }

    pub fn watched(head: http::response::Parts, events: Vec<Json>) -> Reply {
        Reply { body: Json::Null, events: Some(events), ..Reply::whole(head, b"") }
    }

    /// `{code, body}`, or `{code, events}`.
    pub fn to_json(&self) -> Json {
        let mut json = Json::Null;
        json["code"] = self.code.into();
        match &self.events {
            Some(events) => json["events"] = events.clone().into(),
            None => json["body"] = self.body.clone(),
        }
        json
    }
}

/// An API server, wherever it runs.
pub trait Api {
    fn send(&mut self, call: &Call) -> Result<Reply>;

    /// Lets time pass for the server.
    fn wait(&mut self, time: Duration);

    /// The body of an answer that must be a success.
    #[track_caller]
    fn ok(&mut self, call: &Call) -> Json {
        let reply = self.send(call).unwrap();
        assert!(reply.code < 300, "{} {}: {} {}", call.method, call.path, reply.code, reply.body);
        reply.body
    }
}

impl Api for Server {
    fn send(&mut self, call: &Call) -> Result<Reply> {
        self.wait(Duration::from_millis(10));
        let exchange = self.serve(&call.to_http()?, &Caller::default());
        let (head, body) = exchange.response.into_parts();
        let Some(mut watch) = exchange.watch else {
            return Ok(Reply::whole(head, &body));
        };
        let events =
            std::iter::from_fn(|| watch.next(self)).take(call.events.unwrap_or(usize::MAX));
        let events = events.map(|event| Json::parse(&event.line)).collect::<Result<_, _>>()?;
        Ok(Reply::watched(head, events))
    }

    fn wait(&mut self, time: Duration) {
        self.set_now(self.now() + time);
    }
}
