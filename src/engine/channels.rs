//! The streams of an `exec`, as they go over the connection.
//!
//! The body of the `101` response is all that the server then writes. A driver sends it once the
//! client has finished with its standard input.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::{BufMut, Bytes};
use http::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, UPGRADE,
};
use http::{HeaderMap, Response, StatusCode};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

use crate::api::Error;
use crate::json::Json;

const PROTOCOLS: [&str; 2] = ["v5.channel.k8s.io", "v4.channel.k8s.io"];
/// Set by the Go module if it can frame the streams for SPDY itself.
const FRAMES_SPDY: &str = "settle-frames-spdy";
/// From RFC 6455, as are the frames.
const ACCEPT_SUFFIX: &[u8] = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
const FINAL_BINARY: u8 = 0x82;
const NORMAL_CLOSE: [u8; 4] = [0x88, 2, 0x03, 0xe8];

pub fn switch(
    headers: &HeaderMap,
    stdout: &str,
    stderr: &str,
    exit: u8,
) -> Result<Response<Bytes>, Error> {
    let upgrade =
        headers.get(UPGRADE).ok_or_else(|| Error::bad_request("Upgrade request required"))?;
    let head = Response::builder()
        .status(StatusCode::SWITCHING_PROTOCOLS)
        .header(CONNECTION, "Upgrade")
        .header(UPGRADE, upgrade);
    let status = status(exit).to_string();
    let response = match headers.get(SEC_WEBSOCKET_KEY) {
        Some(key) => {
            let offers =
                headers.get_all(SEC_WEBSOCKET_PROTOCOL).iter().filter_map(|it| it.to_str().ok());
            let offers: String = offers.collect();
            let protocol = PROTOCOLS.into_iter().find(|protocol| offers.contains(protocol));
            let protocol =
                protocol.ok_or_else(|| Error::unsupported(format_args!("exec over `{offers}`")))?;
            let accept =
                digest(&SHA1_FOR_LEGACY_USE_ONLY, &[key.as_bytes(), ACCEPT_SUFFIX].concat());
            head.header(SEC_WEBSOCKET_ACCEPT, BASE64_STANDARD.encode(accept))
                .header(SEC_WEBSOCKET_PROTOCOL, protocol)
                .body(frames([stdout, stderr, &status]).into())
        }
        None if !headers.contains_key(FRAMES_SPDY) => {
            return Err(Error::unsupported(
                "exec over SPDY, except for a Go controller that imports kube-settle/settle/spdy",
            ));
        }
        None => head
            .body(map! {"stdout" => stdout, "stderr" => stderr, "error" => status}.to_vec().into()),
    };
    response.map_err(Error::internal)
}

fn status(exit: u8) -> Json {
    match exit {
        0 => map! {"metadata" => map! {}, "status" => "Success"},
        _ => map! {
            "metadata" => map! {},
            "status" => "Failure",
            "reason" => "NonZeroExitCode",
            "message" => format!("command terminated with non-zero exit code: exit code {exit}"),
            "details" => map! {"causes" => list![map! {"reason" => "ExitCode", "message" => exit.to_string()}]},
        },
    }
}

/// One message for each of the channels 1, 2 and 3 that has something to say.
fn frames(channels: [&str; 3]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (channel, text) in (1..).zip(channels).filter(|(_, text)| !text.is_empty()) {
        bytes.put_u8(FINAL_BINARY);
        match text.len() + 1 {
            length @ ..126 => bytes.put_u8(length as u8),
            length @ ..0x1_0000 => {
                bytes.put_u8(126);
                bytes.put_u16(length as u16);
            }
            length => {
                bytes.put_u8(127);
                bytes.put_u64(length as u64);
            }
        }
        bytes.put_u8(channel);
        bytes.put_slice(text.as_bytes());
    }
    bytes.put_slice(&NORMAL_CLOSE);
    bytes
}
