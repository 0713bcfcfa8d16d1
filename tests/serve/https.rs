//! The token, the limits on requests, and watches.

use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper_util::rt::{TokioExecutor, TokioIo};
use kube_settle::Json;
use serde_json::json;

use crate::CONFIG_MAPS;
use crate::support::{Api, Call, Served};

fn config_map(name: &str, value: String) -> Json {
    json!({"metadata": {"name": name}, "data": {"key": value}}).into()
}

#[test]
fn a_request_without_the_token_changes_nothing() {
    let served = Served::start(&["--bare"]);
    for token in [
        String::new(),
        served.client().token[1..].into(),
        Served::start(&["--bare"]).client().token,
    ] {
        let mut stranger = served.client();
        stranger.token = token;
        let reply = stranger
            .send(&Call::new("POST", CONFIG_MAPS).body(config_map("a", String::new())))
            .unwrap();
        assert_eq!((reply.code, reply.body["reason"].str()), (401, "Unauthorized"));
    }
    assert_eq!(served.client().ok(&Call::new("GET", CONFIG_MAPS))["items"].items().len(), 0);
}

#[test]
fn it_speaks_http_2() {
    let served = Served::start(&["--bare"]);
    let mut client = served.client();
    client.tls.alpn_protocols = vec![b"h2".to_vec()];
    let request = http::Request::get(format!("https://{}{CONFIG_MAPS}", client.address))
        .header("authorization", format!("Bearer {}", client.token));
    let status = client.runtime().block_on(async {
        let stream = TokioIo::new(client.connect().await.unwrap());
        let (mut sender, connection) =
            hyper::client::conn::http2::handshake(TokioExecutor::new(), stream).await.unwrap();
        tokio::spawn(connection);
        sender.send_request(request.body(Empty::<Bytes>::new()).unwrap()).await.unwrap().status()
    });
    assert_eq!(status, 200);
}

#[test]
fn oversized_and_deeply_nested_bodies_are_refused() {
    let served = Served::start(&["--bare"]);
    let nested = format!(r#"{{"data": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    for (body, content_type, code) in [
        (" ".repeat(8 << 20), "application/json", 413),
        (nested.clone(), "application/json", 400),
        (nested, "application/yaml", 400),
    ] {
        let reply = served
            .client()
            .send(&Call::new("POST", CONFIG_MAPS).content_type(content_type).body(body));
        assert_eq!(reply.unwrap().code, code, "{content_type}");
    }
}

#[test]
fn a_watch_gets_later_writes_and_ends_on_time_with_a_bookmark() {
    let served = Served::start(&["--bare"]);
    let mut watcher = served.client();
    let watch = Call::new(
        "GET",
        &format!("{CONFIG_MAPS}?watch=1&timeoutSeconds=3&allowWatchBookmarks=true"),
    );
    let stream = watcher.runtime().block_on(watcher.open(&watch)).unwrap();
    served.client().ok(&Call::new("POST", CONFIG_MAPS).body(config_map("a", String::new())));
    let text = watcher.runtime().block_on(stream.collect()).unwrap().to_bytes();
    let events = serde_json::Deserializer::from_slice(&text).into_iter::<Json>();
    assert_eq!(
        events.map(|event| event.unwrap()["type"].text()).collect::<Vec<_>>(),
        ["ADDED", "BOOKMARK"]
    );
}

#[test]
fn a_stalled_watcher_is_left_behind_rather_than_queued_for() {
    const WRITES: usize = 64;
    let served = Served::start(&["--bare"]);
    let (mut watcher, mut writer) = (served.client(), served.client());
    let watch = Call::new("GET", &format!("{CONFIG_MAPS}?watch=1&timeoutSeconds=120"));
    let stream = watcher.runtime().block_on(watcher.open(&watch)).unwrap();
    writer.ok(&Call::new("POST", CONFIG_MAPS).body(config_map("a", "x".repeat(1_000_000))));
    for count in 0..WRITES {
        let patch = Call::new("PATCH", &format!("{CONFIG_MAPS}/a"))
            .content_type("application/merge-patch+json");
        let patch = patch.accept("application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1");
        writer.ok(&patch.body(json!({"data": {"count": count.to_string()}})));
    }
    let text = watcher.runtime().block_on(stream.collect()).unwrap().to_bytes();
    let lines: Vec<_> = std::str::from_utf8(&text).unwrap().lines().collect();
    assert!(lines.len() < WRITES / 2, "{} events were held for it", lines.len());
    assert_eq!(Json::parse(lines.last().unwrap().as_bytes()).unwrap()["object"]["code"], 410);
}
