//! Damaged copies of the recorded requests, sent to the state in which each was recorded.
//!
//! `FUZZ_SEEDS=100 cargo test --test api fuzz` runs for longer.

use std::panic::{AssertUnwindSafe, catch_unwind};

use base64::prelude::*;
use kube_settle::Json;
use kube_settle::api::{FieldSelector, LabelSelector, Quantity, Server, merge_patch};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::server;
use crate::support::{Api, Call};

const MUTANTS_PER_STEP: usize = 2;

const METHODS: [&str; 6] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];
const MEDIA_TYPES: [&str; 8] = [
    "application/json",
    "application/yaml",
    "application/vnd.kubernetes.protobuf",
    "application/merge-patch+json",
    "application/json-patch+json",
    "application/strategic-merge-patch+json",
    "application/apply-patch+yaml",
    "application/json;as=Table;g=meta.k8s.io;v=v1",
];
const PARAMETERS: &str = "labelSelector fieldSelector limit continue resourceVersion resourceVersionMatch \
    watch timeoutSeconds gracePeriodSeconds dryRun fieldManager fieldValidation sendInitialEvents";
const PATH_ENDS: &str = "/status /scale /binding /eviction /resize /finalize /log /a / // /%ff /..";

/// Pieces of the languages inside strings: selectors, quantities, pointers, paths, rules, times.
const PIECES: &str = r#"a é 0 1 - . , = == != ! ( ) < > in notin \ / ~ ~1 % * [ ] ' " { } e E Ki m : @ $ self
    1e999 9223372036854775807 -9223372036854775808 18446744073709551615 9999-12-31T23:59:59Z $patch"#;

struct Mutator(ChaCha8Rng);

impl Mutator {
    fn word(&mut self, words: &'static str) -> &'static str {
        Vec::from_iter(words.split_whitespace()).choose(&mut self.0).unwrap()
    }

    fn text(&mut self) -> String {
        let separator = if self.0.random_bool(0.2) { " " } else { "" };
        Vec::from_iter((0..self.0.random_range(0..6)).map(|_| self.word(PIECES))).join(separator)
    }

    fn value(&mut self) -> Json {
        let odd = json!([
            null,
            true,
            0,
            -1,
            0.5,
            1e300,
            i32::MAX,
            i32::MIN,
            i64::MAX,
            i64::MIN,
            [],
            {},
            [null],
            [[]],
            [{}],
            [""]
        ]);
        match self.0.random_range(0..5) {
            0 | 1 => self.text().into(),
            2 => json!({self.text(): self.text()}).into(),
            _ => odd.as_array().unwrap().choose(&mut self.0).unwrap().into(),
        }
    }

    /// Replaces, repeats or extends one part of `value`.
    fn damage(&mut self, value: &mut Json) {
        let descends = self.0.random_bool(0.9);
        if let Some((key, _)) = value.entries().choose(&mut self.0).filter(|_| descends) {
            let key = key.clone();
            self.damage(&mut value[key.as_str()]);
        } else if let Some(first) = value.items().first().filter(|_| descends).cloned() {
            let at = self.0.random_range(0..=value.items().len());
            match value.list_mut().get_mut(at) {
                Some(item) => self.damage(item),
                None => value.list_mut().push(first),
            }
        } else {
            *value = match value {
                Json::Str(text) if self.0.random() => format!("{text}{}", self.text()).into(),
                Json::Int(_) if self.0.random() => {
                    (*[-1, i32::MAX.into(), i64::MAX, i64::MIN].choose(&mut self.0).unwrap()).into()
                }
                _ => self.value(),
            };
        }
    }

    fn scramble(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        let at = self.0.random_range(0..=bytes.len());
        match bytes.get_mut(at) {
            Some(byte) if self.0.random() => *byte = self.0.random(),
            _ => bytes.truncate(at),
        }
        bytes
    }

    fn mutate(&mut self, mut call: Call) -> Call {
        let body = call.body.clone().unwrap_or_default();
        match (self.0.random_range(0..if body.is_empty() { 5 } else { 20 }), Json::parse(&body)) {
            (0, _) => call.method = METHODS.choose(&mut self.0).unwrap().to_string(),
            (1, _) => {
                call.content_type = MEDIA_TYPES.choose(&mut self.0).unwrap().to_string();
                call.accept = format!("{}, */*", MEDIA_TYPES.choose(&mut self.0).unwrap());
            }
            (2, _) => call
                .path
                .insert_str(call.path.find('?').unwrap_or(call.path.len()), self.word(PATH_ENDS)),
            (3 | 4, _) => {
                let (path, query) = call.path.split_once('?').unwrap_or((&call.path, ""));
                let value: String =
                    form_urlencoded::byte_serialize(self.text().as_bytes()).collect();
                call.path = format!("{path}?{}={value}&{query}", self.word(PARAMETERS));
            }
            (5, _) | (_, Err(_)) => call.body = Some(self.scramble(&body).into()),
            (_, Ok(mut json)) => {
                self.damage(&mut json);
                call.body = Some(json.to_vec().into());
            }
        }
        call
    }
}

fn mutators() -> impl Iterator<Item = Mutator> {
    let seeds = std::env::var("FUZZ_SEEDS").map_or(1, |count| count.parse().unwrap());
    (0..seeds).map(|seed| Mutator(ChaCha8Rng::seed_from_u64(seed)))
}

/// Sends `call`, and says whether it was served. What a server stores it must be able to show.
fn survive(server: &mut Server, call: &Call) -> bool {
    let reply = catch_unwind(AssertUnwindSafe(|| server.send(call)));
    let reply = reply.unwrap_or_else(|_| panic!("the server panicked on {call:?}")).unwrap();
    if reply.headers["content-type"] == "application/json" && reply.events.is_none() {
        assert!(reply.body.as_map().is_some(), "{call:?} was answered with {}", reply.body);
    }
    reply.code < 300
}

/// The request of a recorded step. What it refers to is looked up in `saved`.
fn call_of(step: &Json, saved: &Json) -> Call {
    let mut text = step.to_string();
    while let Some((before, rest)) = text.split_once("${") {
        let (path, after) = rest.split_once('}').unwrap();
        let value = path.split('.').fold(saved, |value, name| &value[name]);
        text = format!("{before}{}{after}", value.str());
    }
    let step = Json::parse(text.as_bytes()).unwrap();
    let mut body = step["body"].clone();
    if let Some(id) = step["from"].as_str() {
        body = saved[id].clone();
        merge_patch(&mut body, step.get("body").unwrap_or(&saved[id]));
    }
    let call = Call::new(step["method"].str(), step["path"].str()).body(body);
    call.content_type(step["contentType"].as_str().unwrap_or("application/json"))
}

fn recorded_cases() -> Vec<Json> {
    let files = std::fs::read_dir("tests/conformance/cases").unwrap();
    let mut files = Vec::from_iter(files.map(|entry| entry.unwrap().path()));
    files.sort();
    let read = |file| Json::parse(&std::fs::read(file).unwrap()).unwrap().items().to_vec();
    files.iter().flat_map(read).collect()
}

/// Plays a case with mutants before each step, and returns how many of them were served.
fn play(case: &Json, mutator: &mut Mutator) -> usize {
    let (mut server, mut served) = (server(), 0);
    let mut saved = Json::from(json!({"ns": "fuzz", "group": "fuzz.example.com"}));
    server.ok(&Call::new("POST", "/api/v1/namespaces").body(json!({"metadata": {"name": "fuzz"}})));
    for step in case["steps"].items() {
        let mut step = step.clone();
        step.remove("expect");
        let call = call_of(&step, &saved);
        for _ in 0..MUTANTS_PER_STEP {
            let mut copy = server.clone();
            served += usize::from(survive(&mut copy, &mutator.mutate(call.clone())));
            // Now and then the later steps meet what a mutant left behind.
            if mutator.0.random_bool(0.1) {
                server = copy;
            }
        }
        let reply = server.send(&call).unwrap();
        saved.set(step["id"].str(), reply.body);
    }
    served
}

#[test]
fn no_damaged_request_panics_the_server() {
    let cases = recorded_cases();
    for mut mutator in mutators() {
        let served: usize = cases.iter().map(|case| play(case, &mut mutator)).sum();
        assert!(served > cases.len(), "too few mutants got past decoding: {served}");
    }
}

#[test]
fn no_damaged_protobuf_body_panics_the_server() {
    let server = server();
    for mut mutator in mutators() {
        for line in include_str!("../schema/bodies.txt").lines() {
            let (body, object) = line.split_once(' ').unwrap();
            let (body, object) =
                (BASE64_STANDARD.decode(body).unwrap(), Json::parse(object.as_bytes()).unwrap());
            let Some(kind) = server.kind_of(object["apiVersion"].str(), object["kind"].str())
            else {
                continue;
            };
            let root = if kind.group.is_empty() { "api" } else { "apis" };
            let scope = if kind.namespaced { "/namespaces/default" } else { "" };
            let path = format!("/{root}/{}{scope}/{}", object["apiVersion"].str(), kind.plural);
            let call = Call::new("POST", &path).content_type("application/vnd.kubernetes.protobuf");
            for _ in 0..200 {
                let call = Call { body: Some(mutator.scramble(&body).into()), ..call.clone() };
                survive(&mut server.clone(), &call);
            }
        }
    }
}

#[test]
fn selectors_and_quantities_are_refused_or_read_back_as_they_print() {
    for mut mutator in mutators() {
        for text in (0..20_000).map(|_| mutator.text()) {
            if let Ok(selector) = LabelSelector::parse(&text) {
                assert_eq!(LabelSelector::parse(&selector.to_string()), Ok(selector), "{text}");
            }
            if let Err(refusal) = FieldSelector::parse(&text) {
                assert_eq!(refusal.code, 400, "{text}");
            }
            if let Ok(canonical) = Quantity::canonical(&text) {
                assert!(Quantity::canonical(&canonical).is_ok(), "{text} became {canonical}");
            }
        }
    }
}
