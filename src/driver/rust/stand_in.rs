//! A stand-in that is written in Rust.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::inside::Inside;
use super::tenant::Tenant;
use crate::driver::{Boot, Output, StoodIn};
use crate::json::Json;

type Handler = dyn Fn(http::Request<Vec<u8>>, &Json) -> StoodIn + Send + Sync;

#[derive(Clone)]
pub struct StandIn(Arc<Handler>);

impl StandIn {
    pub fn new<S, B>(
        handler: impl Fn(&mut S, http::Request<Vec<u8>>) -> http::Response<B> + Send + Sync + 'static,
    ) -> StandIn
    where
        S: Default + Serialize + DeserializeOwned,
        B: Into<Bytes>,
    {
        let save = |state: &S| {
            let json = serde_json::to_vec(state).and_then(|text| Json::parse(&text));
            json.map_err(|error| format!("has a state that is not JSON: {error}"))
        };
        StandIn(Arc::new(move |request, kept| {
            let mut whole = save(&S::default())?;
            kept.entries().iter().for_each(|(field, value)| whole[field.as_str()] = value.clone());
            let mut state = serde_json::from_slice(&whole.to_vec())
                .map_err(|error| format!("cannot read its state: {error}"))?;
            let response = handler(&mut state, request).map(Into::into);
            Ok((response, save(&state)?))
        }))
    }

    /// Runs it as a controller is run, with virtual time and the run's entropy.
    pub fn answer(&self, request: &http::Request<Bytes>, state: &Json, boot: &Boot) -> StoodIn {
        let (tenant, request) = (Tenant::new(boot), request.clone().map(Vec::from));
        let _inside = Inside::enter(&tenant, boot.now);
        catch_unwind(AssertUnwindSafe(|| self.0(request, state))).unwrap_or_else(|_| {
            let mut outputs = Vec::new();
            tenant.service.drain(&mut outputs);
            match outputs.pop() {
                Some(Output::Panicked(message)) => Err(format!("panicked: {message}")),
                _ => Err("panicked".into()),
            }
        })
    }
}
