//! HTTPS on loopback: the listener, the token and the limits on a request.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use subtle::ConstantTimeEq;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::{Error, Kubeconfig, kubeconfig, tls};
use crate::api;

/// kube-apiserver's limits.
const BODY_BYTES_MAX: usize = 3 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(60);
const STREAMS_MAX: u32 = 1000;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
/// How much of a refused body is read and dropped. A client that is still sending when the
/// connection closes sees a reset in place of the refusal.
const DISCARD_BYTES_MAX: usize = 64 << 20;
const ACCEPT_RETRY: Duration = Duration::from_millis(50);

/// A port on 127.0.0.1 with a certificate and a token of its own.
pub struct Front {
    listener: TcpListener,
    address: SocketAddr,
    acceptor: TlsAcceptor,
    authority: String,
    token: Arc<str>,
}

impl Front {
    /// Port 0 is any that is free. Clients can connect from now on, and wait for [`Front::run`].
    pub async fn bind(port: u16) -> Result<Front, Error> {
        let failed = |source| Error::Listen { port, source };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let (acceptor, authority) = tls::acceptor_and_authority()?;
        let token = format!("{:032x}", rand::random::<u128>()).into();
        Ok(Front { listener, address, acceptor, authority, token })
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    pub fn write_kubeconfig(&self, path: &Path) -> Result<Kubeconfig, Error> {
        let authority = BASE64_STANDARD.encode(&self.authority);
        Kubeconfig::write(path, kubeconfig::document(&self.url(), &authority, &self.token))
    }

    /// Hands each request that has the token, and a body within the limit, to `answer`. If that
    /// fails, the client sees its connection or stream break.
    pub async fn run<A, F, B>(self, answer: A) -> Infallible
    where
        A: Fn(Request<Bytes>) -> F + Clone + Send + Sync + 'static,
        F: Future<Output = io::Result<Response<B>>> + Send + 'static,
        B: http_body::Body<Data = Bytes, Error = Infallible> + From<Bytes> + Send + 'static,
    {
        loop {
            match self.listener.accept().await {
                Ok((socket, _)) => {
                    let (acceptor, token) = (self.acceptor.clone(), self.token.clone());
                    tokio::spawn(converse(socket, acceptor, token, answer.clone()));
                }
                // Out of file descriptors, most likely, until some connection closes.
                Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
            }
        }
    }
}

/// Serves one connection. An error ends that connection alone.
async fn converse<A, F, B>(
    socket: TcpStream,
    acceptor: TlsAcceptor,
    token: Arc<str>,
    answer: A,
) -> io::Result<()>
where
    A: Fn(Request<Bytes>) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = io::Result<Response<B>>> + Send + 'static,
    B: http_body::Body<Data = Bytes, Error = Infallible> + From<Bytes> + Send + 'static,
{
    socket.set_nodelay(true)?;
    let stream = timeout(HANDSHAKE_TIMEOUT, acceptor.accept(socket)).await??;
    let service = service_fn(move |request| {
        let (token, answer) = (token.clone(), answer.clone());
        async move {
            io::Result::Ok(match timeout(BODY_TIMEOUT, admit(request, &token)).await? {
                Ok(request) => answer(request).await?,
                Err(refusal) => refusal.to_response().map(B::from),
            })
        }
    });
    let mut http = auto::Builder::new(TokioExecutor::new());
    http.http2().max_concurrent_streams(STREAMS_MAX);
    http.serve_connection_with_upgrades(TokioIo::new(stream), service)
        .await
        .map_err(io::Error::other)
}

async fn admit(request: Request<Incoming>, token: &str) -> Result<Request<Bytes>, api::Error> {
    let (head, mut body) = request.into_parts();
    let read = match bearer(&head.headers) {
        Some(offered) if offered.as_bytes().ct_eq(token.as_bytes()).into() => read(&mut body).await,
        _ => Err(api::Error::new(401, "Unauthorized", "Unauthorized")),
    };
    if read.is_err() {
        let mut rest = Limited::new(body, DISCARD_BYTES_MAX);
        while let Some(Ok(_)) = rest.frame().await {}
    }
    Ok(Request::from_parts(head, read?))
}

fn bearer(headers: &http::HeaderMap) -> Option<&str> {
    let (scheme, token) =
        headers.get(http::header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

async fn read(body: &mut Incoming) -> Result<Bytes, api::Error> {
    match Limited::new(body, BODY_BYTES_MAX).collect().await {
        Ok(whole) => Ok(whole.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            let message = format!("Request entity too large: limit is {BODY_BYTES_MAX}");
            Err(api::Error::new(413, "RequestEntityTooLarge", message))
        }
        Err(error) => Err(api::Error::new(400, "BadRequest", error.to_string())),
    }
}
