//! A blocking HTTPS client that sends exactly what it is given.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use kube_settle::Json;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::{Api, Call, Reply, Result};

const TIMEOUT: Duration = Duration::from_secs(20);

/// Talks to a real or a served cluster, over one connection for as long as that lasts.
pub struct Client {
    /// `HOST:PORT`.
    pub address: String,
    pub token: String,
    pub tls: rustls::ClientConfig,
    connection: Option<SendRequest<Full<Bytes>>>,
    runtime: Arc<Runtime>,
}

impl Client {
    /// The kubeconfig is JSON, with a token and `certificate-authority-data`.
    pub fn from_kubeconfig(path: &Path) -> Result<Client> {
        let config = Json::parse(&std::fs::read(path)?)?;
        let named =
            |kind: &str, name: &Json| &config[&*format!("{kind}s")].find("name", name.str())[kind];
        let context = named("context", &config["current-context"]);
        let cluster = named("cluster", &context["cluster"]);
        let authority = BASE64_STANDARD.decode(cluster["certificate-authority-data"].str())?;
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(&authority)?)?;
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, and this is loopback")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = rustls::ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let address =
            cluster["server"].str().strip_prefix("https://").ok_or("not an HTTPS server")?;
        Ok(Client {
            address: address.into(),
            token: named("user", &context["user"])["token"].str().into(),
            tls,
            connection: None,
            runtime: Arc::new(Builder::new_current_thread().enable_all().build()?),
        })
    }

    /// A new connection, with the TLS handshake done.
    pub async fn connect(&self) -> Result<TlsStream<TcpStream>> {
        let (host, _) = self.address.rsplit_once(':').ok_or("the server has no port")?;
        let socket = TcpStream::connect(&self.address).await?;
        socket.set_nodelay(true)?;
        let connector = TlsConnector::from(Arc::new(self.tls.clone()));
        Ok(connector.connect(ServerName::try_from(host.to_owned())?, socket).await?)
    }

    /// Sends a request, and gives back the answer with its body still to be read.
    pub async fn open(&mut self, call: &Call) -> Result<http::Response<Incoming>> {
        let mut request = call.to_http()?.map(Full::new);
        request.headers_mut().insert("host", self.address.parse()?);
        request.headers_mut().insert("authorization", format!("Bearer {}", self.token).parse()?);
        let mut sender = match self.connection.take() {
            Some(sender) => sender,
            None => {
                let (sender, connection) = handshake(TokioIo::new(self.connect().await?)).await?;
                tokio::spawn(connection);
                sender
            }
        };
        sender.ready().await?;
        let response = sender.send_request(request).await?;
        let closing = response.headers().get("connection").is_some_and(|value| value == "close");
        if call.events.is_none() && !closing {
            self.connection = Some(sender);
        }
        Ok(response)
    }

    pub fn runtime(&self) -> Arc<Runtime> {
        self.runtime.clone()
    }

    async fn exchange(&mut self, call: &Call) -> Result<Reply> {
        let (head, mut body) = self.open(call).await?.into_parts();
        let Some(count) = call.events.filter(|_| head.status == 200) else {
            return Ok(Reply::whole(head, &body.collect().await?.to_bytes()));
        };
        let (mut text, mut lines) = (Vec::new(), 0);
        while lines < count
            && let Some(frame) = body.frame().await
        {
            let data = frame?.into_data().unwrap_or_default();
            lines += data.iter().filter(|byte| **byte == b'\n').count();
            text.extend(data);
        }
        let events = text.split_inclusive(|byte| *byte == b'\n').take(count).map(Json::parse);
        Ok(Reply::watched(head, events.collect::<Result<_, _>>()?))
    }
}

impl Api for Client {
    fn send(&mut self, call: &Call) -> Result<Reply> {
        self.runtime().block_on(async { tokio::time::timeout(TIMEOUT, self.exchange(call)).await? })
    }

    fn wait(&mut self, time: Duration) {
        std::thread::sleep(time);
    }
}
