//! The operator that the other tests start, as this same binary with only this test selected.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, Patch, PatchParams, PostParams};
use kube::runtime::{Controller, controller::Action, watcher};
use kube::{Client, ResourceExt};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

struct Operator {
    maps: Api<ConfigMap>,
    manner: String,
}

#[tokio::test]
#[ignore = "is a program for other tests to start"]
async fn operator() {
    let maps = Api::<ConfigMap>::default_namespaced(Client::try_default().await.unwrap());
    let manner = std::env::var("MANNER").unwrap();
    maps.list(&Default::default()).await.unwrap();
    let mut sources = "app=source";
    match manner.as_str() {
        "slow to start" => tokio::time::sleep(Duration::from_millis(1500)).await,
        "spins" => loop {
            maps.watch(&Default::default(), "0").await.map(drop).unwrap();
            maps.get_opt("absent").await.unwrap();
        },
        "calls out" => call_stand_in().await,
        "gives up" => panic!("the licence has run out"),
        "only once" if std::fs::File::create_new("once").is_err() => sources = "app=none",
        _ => {}
    }
    let retry = |_, _: &kube::Error, _| Action::requeue(Duration::from_millis(50));
    Controller::new(maps.clone(), watcher::Config::default().labels(sources))
        .run(reconcile, retry, Arc::new(Operator { maps, manner }))
        .for_each(|_| async {})
        .await;
}

async fn call_stand_in() {
    let proxy = std::env::var("http_proxy").unwrap().replace("http://", "");
    let mut socket = tokio::net::TcpStream::connect(proxy).await.unwrap();
    let head =
        "POST http://cloud.invalid/logs HTTP/1.1\r\nhost: cloud.invalid\r\nconnection: close";
    socket.write_all(format!("{head}\r\ncontent-length: 2\r\n\r\neu").as_bytes()).await.unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).await.unwrap();
    assert!(answer.ends_with("\r\n\r\nmade"), "{answer}");
}

async fn reconcile(source: Arc<ConfigMap>, operator: Arc<Operator>) -> kube::Result<Action> {
    let Operator { maps, manner } = &*operator;
    println!("reconciling {}", source.name_any());
    let data = if manner == "loops" {
        json!({"seen": source.resource_version()})
    } else if source.data.is_none() {
        // The bug of "forgets": a second attempt makes a second copy.
        let name = if manner == "forgets" { "generateName" } else { "name" };
        let copy = json!({"metadata": {name: "copy-of", "labels": {"app": "copy"}}});
        match maps.create(&PostParams::default(), &serde_json::from_value(copy).unwrap()).await {
            Err(kube::Error::Api(refusal)) if refusal.code == 409 => {}
            made => drop(made?),
        }
        let age = k8s_openapi::jiff::Timestamp::now()
            .duration_since(source.creation_timestamp().unwrap().0);
        json!({"fresh": (0..60).contains(&age.as_secs()).to_string()})
    } else {
        return Ok(Action::await_change());
    };
    maps.patch("source", &PatchParams::default(), &Patch::Merge(json!({"data": data}))).await?;
    Ok(Action::await_change())
}
