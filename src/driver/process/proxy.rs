//! The way from a program to the scenario's stand-ins: a proxy for plain HTTP, on loopback.

use std::io;
use std::net::Ipv4Addr;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tower_service::Service as _;

use crate::driver::rust::Service;

/// Passes each request to `stand_ins` from now on. Returns the variables that lead clients here.
pub async fn serve(stand_ins: Service) -> io::Result<Vec<(&'static str, String)>> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let _ = socket.set_nodelay(true);
            let stand_ins = stand_ins.clone();
            let service = service_fn(move |request| stand_ins.clone().call(request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
        }
    });
    // Some clients would send even their requests for the API server to a proxy for plain HTTP.
    let direct = ["no_proxy", "NO_PROXY"].map(|name| (name, Ipv4Addr::LOCALHOST.to_string()));
    Ok([["http_proxy", "HTTP_PROXY"].map(|name| (name, url.clone())), direct].concat())
}
