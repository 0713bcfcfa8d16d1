//! The connection that an `exec` switches to.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Empty;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// A client that has sent nothing for this long has finished with its standard input.
const PAUSE: Duration = Duration::from_millis(20);
const BUFFER_BYTES: usize = 4096;

/// Has the server say `script` once the protocol has switched. Returns the response's extensions.
///
/// A program has a real `connection`. In process, `hyper::upgrade::on` needs an extension that only
/// hyper's own client can make, so one is run over a pipe.
pub async fn switch(
    connection: Option<OnUpgrade>,
    script: Bytes,
) -> hyper::Result<http::Extensions> {
    if let Some(connection) = connection {
        tokio::spawn(async {
            play(TokioIo::new(connection.await.map_err(io::Error::other)?), script).await
        });
        return Ok(http::Extensions::new());
    }
    let (near, mut far) = tokio::io::duplex(BUFFER_BYTES);
    let (mut client, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(near)).await?;
    tokio::spawn(connection.with_upgrades());
    tokio::spawn(async move {
        far.read_u8().await?;
        far.write_all(b"HTTP/1.1 101 Switching Protocols\r\n\r\n").await?;
        play(far, script).await
    });
    let response = client.send_request(http::Request::new(Empty::<Bytes>::new())).await?;
    Ok(response.into_parts().0.extensions)
}

async fn play(
    mut connection: impl AsyncRead + AsyncWrite + Unpin,
    script: Bytes,
) -> io::Result<()> {
    let mut heard = [0; BUFFER_BYTES];
    while let Ok(Ok(1..)) = tokio::time::timeout(PAUSE, connection.read(&mut heard)).await {}
    connection.write_all(&script).await?;
    connection.shutdown().await?;
    tokio::io::copy(&mut connection, &mut tokio::io::sink()).await.map(drop)
}
