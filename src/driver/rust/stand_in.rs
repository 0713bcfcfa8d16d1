//! A stand-in that is written in Rust.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::inside::Inside;
use super::tenant::Tenant;
use crate::driver::{Boot, Millis, Output, StoodIn};
use crate::json::Json;

type Handler = dyn Fn(http::Request<Vec<u8>>, &Json) -> StoodIn + Send + Sync;

#[derive(Clone)]
pub struct StandIn {
    initial: fn() -> Result<Json, String>,
    handler: Arc<Handler>,
}

impl StandIn {
    pub fn new<S, B>(
        handler: impl Fn(&mut S, http::Request<Vec<u8>>) -> http::Response<B> + Send + Sync + 'static,
    ) -> StandIn
    where
        S: Default + Serialize + DeserializeOwned,
        B: Into<Bytes>,
    {
        let initial = || save(&S::default());
        let handler = move |request, kept: &Json| {
            // A field that the scenario has removed starts over.
            let mut whole = initial()?;
            kept.entries().iter().for_each(|(field, value)| whole[field.as_str()] = value.clone());
            let mut state = serde_json::from_slice(&whole.to_vec())
                .map_err(|error| format!("cannot read its state: {error}"))?;
            let response = handler(&mut state, request).map(Into::into);
            Ok((response, save(&state)?))
        };
        StandIn { initial, handler: Arc::new(handler) }
    }

    pub fn initial_state(&self, now: Millis) -> Result<Json, String> {
        enclosed(now, self.initial)
    }

    pub fn answer(&self, request: &http::Request<Bytes>, state: &Json, now: Millis) -> StoodIn {
        enclosed(now, || (self.handler)(request.clone().map(Vec::from), state))
    }
}

fn save(state: &impl Serialize) -> Result<Json, String> {
    let json = serde_json::to_vec(state).and_then(|text| Json::parse(&text));
    json.map_err(|error| format!("has a state that is not JSON: {error}"))
}

/// Runs the user's code as a controller is run, with virtual time and the run's entropy.
fn enclosed<T>(now: Millis, work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let tenant = Tenant::new(&Boot::default());
    let _inside = Inside::enter(&tenant, now);
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let mut outputs = Vec::new();
        tenant.service.drain(&mut outputs);
        match outputs.pop() {
            Some(Output::Panicked(message)) => Err(format!("panicked: {message}")),
            _ => Err("panicked".into()),
        }
    })
}
