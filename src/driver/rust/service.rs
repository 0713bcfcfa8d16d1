//! The client's end of the wire.

use std::convert::Infallible;
use std::future::Future;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use rustc_hash::FxHashMap;
use tokio::sync::{mpsc, oneshot};

use super::{spans, upgrade, webhooks};
use crate::driver::{CallId, Input, Output, ReviewId};

type BoxError = Box<dyn std::error::Error + Send + Sync>;

type Review = (ReviewId, http::Request<Bytes>);

/// The simulated API server, or the scenario's stand-ins, as a tower service.
#[derive(Clone, Default)]
pub struct Service {
    wire: Arc<Mutex<Wire>>,
    /// Whether its requests are for the stand-ins.
    is_elsewhere: bool,
}

#[derive(Default)]
struct Wire {
    outputs: Vec<Output>,
    calls: CallId,
    waiting: FxHashMap<CallId, oneshot::Sender<http::Response<Body>>>,
    streams: FxHashMap<CallId, mpsc::UnboundedSender<Bytes>>,
    /// By path. The one without takes the rest.
    listeners: FxHashMap<Option<String>, mpsc::UnboundedSender<Review>>,
}

impl Service {
    fn wire(&self) -> MutexGuard<'_, Wire> {
        self.wire.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(in crate::driver) fn elsewhere(&self) -> Service {
        Service { is_elsewhere: true, ..self.clone() }
    }

    pub(super) fn listen(&self, path: Option<&str>) -> mpsc::UnboundedReceiver<Review> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.wire().listeners.insert(path.map(str::to_owned), sender);
        self.report(Output::Listening);
        receiver
    }

    fn route(&self, id: ReviewId, request: http::Request<Bytes>) {
        let paths = [Some(request.uri().path().to_owned()), None];
        let listener = paths.iter().find_map(|path| self.wire().listeners.get(path).cloned());
        if listener.is_none_or(|listener| listener.send((id, request)).is_err()) {
            let unknown = webhooks::refusal(http::StatusCode::NOT_FOUND, String::new());
            self.report(Output::Reviewed(id, Box::new(unknown)));
        }
    }

    pub(super) fn report(&self, output: Output) {
        self.wire().outputs.push(output);
    }

    pub(in crate::driver) fn drain(&self, outputs: &mut Vec<Output>) {
        outputs.append(&mut self.wire().outputs);
    }

    pub(in crate::driver) fn deliver(&self, input: Input) {
        match input {
            Input::Reply(id, response) => self.reply(id, response.map(Body::from)),
            Input::Open(id, head) => {
                let (sender, chunks) = mpsc::unbounded_channel();
                self.wire().streams.insert(id, sender);
                self.reply(
                    id,
                    head.map(|_| Body(Source::Stream { id, chunks, service: self.clone() })),
                );
            }
            Input::Chunk(id, bytes) => {
                drop(self.wire().streams.get(&id).map(|stream| stream.send(bytes)))
            }
            Input::End(id) => drop(self.wire().streams.remove(&id)),
            Input::Break(id) => drop(self.wire().waiting.remove(&id)),
            Input::Review(id, request) => self.route(id, *request),
            Input::StandIn { .. } => self
                .report(Output::StoodIn(Box::new(Err("is not registered with the suite".into())))),
        }
    }

    fn reply(&self, id: CallId, response: http::Response<Body>) {
        // Not under the lock, which a body that nobody awaits takes as it drops.
        let caller = self.wire().waiting.remove(&id);
        drop(caller.map(|caller| caller.send(response)));
    }

    fn ask(&self, request: http::Request<Bytes>) -> oneshot::Receiver<http::Response<Body>> {
        let (sender, receiver) = oneshot::channel();
        let mut wire = self.wire();
        wire.calls += 1;
        let id = wire.calls;
        wire.waiting.insert(id, sender);
        let (request, reconcile) = (Box::new(request), spans::current_reconcile());
        wire.outputs.push(match self.is_elsewhere {
            true => Output::Call { id, request, reconcile },
            false => Output::Request { id, request, reconcile },
        });
        receiver
    }
}

impl<B> tower_service::Service<http::Request<B>> for Service
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = http::Response<Body>;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, BoxError>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> Self::Future {
        let service = self.clone();
        // kube calls from a worker task but polls this future in the caller's, where the reconcile is known.
        Box::pin(async move {
            let (mut head, body) = request.into_parts();
            let connection = head.extensions.remove();
            let body = body.collect().await.map_err(Into::into)?.to_bytes();
            let reply = service.ask(http::Request::from_parts(head, body)).await;
            let mut response =
                reply.map_err(|_| io::Error::from(io::ErrorKind::ConnectionReset))?;
            if response.status() == http::StatusCode::SWITCHING_PROTOCOLS
                && let Source::Whole(script) = &mut response.body_mut().0
            {
                let script = script.take().unwrap_or_default();
                *response.extensions_mut() = Box::pin(upgrade::switch(connection, script)).await?;
            }
            Ok(response)
        })
    }
}

/// The body of a reply from [`Service`], or of a request to a webhook.
pub struct Body(Source);

enum Source {
    Whole(Option<Bytes>),
    Stream { id: CallId, chunks: mpsc::UnboundedReceiver<Bytes>, service: Service },
}

impl From<Bytes> for Body {
    fn from(bytes: Bytes) -> Body {
        Body(Source::Whole(Some(bytes)))
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match &mut self.0 {
            Source::Whole(bytes) => Poll::Ready(bytes.take()),
            Source::Stream { chunks, .. } => chunks.poll_recv(context),
        };
        next.map(|bytes| bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Source::Whole(bytes) => {
                SizeHint::with_exact(bytes.as_ref().map_or(0, Bytes::len) as u64)
            }
            Source::Stream { .. } => SizeHint::new(),
        }
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        if let Source::Stream { id, service, .. } = &self.0 {
            let mut wire = service.wire();
            if wire.streams.remove(id).is_some() {
                wire.outputs.push(Output::Closed(*id));
            }
        }
    }
}
