//! Bodies that Go's serializer wrote, beside the JSON that Go writes for the same objects.

use std::path::PathBuf;
use std::process::Command;

use base64::prelude::*;
use kube_settle::Json;
use kube_settle::api::schema::{Schema, built_ins};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::server;
use crate::support::{Api, Call, differences};

fn bodies() -> impl Iterator<Item = (Vec<u8>, Json)> {
    include_str!("bodies.txt").lines().map(|line| {
        let (body, json) = line.split_once(' ').unwrap();
        (BASE64_STANDARD.decode(body).unwrap(), Json::parse(json.as_bytes()).unwrap())
    })
}

fn schema_of(object: &Json) -> Schema {
    Schema::built_in(object["apiVersion"].str(), object["kind"].str()).unwrap()
}

fn read(schema: &Schema, body: &[u8]) -> Result<Json, String> {
    let mut object = schema.read_protobuf(body)?;
    schema.decode(&mut object, &Json::Null)?;
    Ok(object)
}

fn assert_reads_as(body: &[u8], expected: &Json) {
    let actual = read(&schema_of(expected), body).unwrap();
    assert!(actual == *expected, "{}:\n{}", expected["kind"], differences(expected, &actual));
}

fn post(path: &str, body: Vec<u8>) -> Call {
    let call = Call::new("POST", path).content_type("application/vnd.kubernetes.protobuf");
    Call { body: Some(body.into()), ..call }
}

#[test]
fn a_body_reads_as_the_json_that_go_writes() {
    for (body, expected) in bodies() {
        assert_reads_as(&body, &expected);
    }
}

#[test]
fn the_server_stores_a_protobuf_body_and_refuses_half_of_one() {
    let (body, secret) = bodies().find(|(_, object)| object["kind"] == "Secret").unwrap();
    let (mut server, path) = (server(), "/api/v1/namespaces/default/secrets");
    let refusal = server.send(&post(path, body[..body.len() / 2].to_vec())).unwrap();
    assert_eq!((refusal.code, refusal.body["reason"].str()), (400, "BadRequest"));
    assert_eq!(server.ok(&post(path, body))["data"], secret["data"]);
}

#[test]
fn damaged_bodies_are_read_or_refused_without_a_panic() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (body, object) in bodies() {
        let damaged = |_: &u32| {
            let mut body = body.clone();
            for _ in 0..rng.random_range(1..4) {
                let at = rng.random_range(4..body.len());
                body[at] = rng.random();
            }
            read(&schema_of(&object), &body).is_err()
        };
        let refused = (0..300).filter(damaged).count();
        assert!((1..300).contains(&refused), "{refused} of {}", object["kind"]);
    }
}

#[test]
fn a_body_that_nests_without_end_is_refused() {
    let wrap = |inner: Vec<u8>, number| {
        let mut outer = Vec::new();
        prost::encoding::bytes::encode(number, &inner, &mut outer);
        outer
    };
    // `not` 5,000 times, in openAPIV3Schema, schema, versions, spec and the envelope.
    let nested = std::iter::repeat_n(28, 5_000).chain([1, 4, 7, 2, 2]).fold(Vec::new(), wrap);
    let schema = Schema::built_in("apiextensions.k8s.io/v1", "CustomResourceDefinition").unwrap();
    assert_eq!(read(&schema, &[b"k8s\0", &nested[..]].concat()), Err("exceeded max depth".into()));
}

/// `k8s.io/api` ships an object of each kind in which every field is set.
#[test]
#[ignore = "needs Go"]
fn every_field_of_every_kind_has_the_number_that_go_gives_it() {
    let arguments = ["mod", "download", "-C", "scripts/built-in-kinds", "-json", "k8s.io/api"];
    let module = Json::parse(&Command::new("go").args(arguments).output().unwrap().stdout).unwrap();
    let folder = PathBuf::from(module["Dir"].str()).join("testdata/HEAD");
    let elsewhere = ["APIService", "CustomResourceDefinition"];
    for kind in built_ins().iter().filter(|kind| !elsewhere.contains(&kind.kind)) {
        let group = if kind.group.is_empty() { "core" } else { kind.group };
        let file = |extension| {
            std::fs::read(
                folder.join(format!("{group}.{}.{}.{extension}", kind.version, kind.kind)),
            )
            .unwrap()
        };
        assert_reads_as(&file("pb"), &Json::parse(&file("json")).unwrap());
    }
}
