//! The services that users write in place of a database or a cloud API.
//!
//! The run keeps a stand-in's state and lends it for each call. So it is fresh in each run, and
//! outlives the controller even if the stand-in is compiled into that.

use bytes::Bytes;
use smol_str::format_smolstr;

use super::agenda::Life;
use super::outside::Errand;
use super::requests::Call;
use super::{Halt, Run, SCENARIO};
use crate::api::merge_patch;
use crate::choice::{Site, Stage};
use crate::driver::rust::StandIn;
use crate::driver::{Input, Output, StoodIn};
use crate::json::{Json, Text};
use crate::scenario::StandInSpec;

#[derive(Default)]
pub struct StandIns {
    /// By name. One in Go has only the fields that were set, until its first call.
    states: Json,
    /// From a stand-in in a controller's program.
    pub answer: Option<StoodIn>,
}

impl Run<'_> {
    pub(super) fn call_stand_in(
        &mut self,
        life: Life,
        call: Box<Call>,
        asked: Option<Site>,
    ) -> Result<(), Halt> {
        let (uri, method) = (call.request.uri(), call.request.method().clone());
        let Some(spec) = self.setup.scenario.stand_ins.iter().find(|spec| spec.serves(uri)) else {
            let host = uri.authority().map_or(uri.path(), |host| host.as_str());
            let host = host.rsplit('@').next().unwrap_or_default().to_owned();
            self.send(life, Input::Break(call.id));
            return self.hear(life, Output::Escaped(host));
        };
        // The query is left out, since it may hold credentials.
        let object = format_smolstr!("{}{}", spec.name, self.names.mask(uri.path()));
        let stage = if method.is_safe() { Stage::Read } else { Stage::Write };
        let text = format!("{method} {object}");
        let errand = Errand { action: method.as_str(), object, key: None, stage, text };
        self.run_errand((life, call, asked), errand, |run, call| {
            run.stand_in(life, spec, &call.request)
        })
    }

    fn stand_in(
        &mut self,
        life: Life,
        spec: &StandInSpec,
        request: &http::Request<Bytes>,
    ) -> Result<Option<http::Response<Bytes>>, Halt> {
        let (name, state) = (spec.name.clone(), self.stand_ins.states[spec.name.as_str()].clone());
        let answer = match self.in_rust(spec) {
            Some(stand_in) => Some(stand_in.answer(request, &state, self.origin() + self.now)),
            None => {
                self.send(life, Input::StandIn { name, request: Box::new(request.clone()), state });
                self.run_controller(life.controller)?;
                self.stand_ins.answer.take()
            }
        };
        if self.controllers[life.controller].lives != life.number {
            return Ok(None);
        }
        let answer = answer.unwrap_or_else(|| Err("must answer at once, but waits".into()));
        let (response, state) = answer.map_err(|cause| spec.fault(cause))?;
        spec.require_collections(&state)?;
        self.keep_state(spec, state, &self.name_of(life.controller))?;
        Ok(Some(response))
    }

    fn in_rust(&self, spec: &StandInSpec) -> Option<&StandIn> {
        self.setup.stand_ins.iter().find(|(name, _)| *name == spec.name).map(|(_, it)| it)
    }

    /// Makes what the stand-ins hold from the start the scenario's doing, and not their first caller's.
    pub(super) fn stock_stand_ins(&mut self) -> Result<(), Halt> {
        for spec in &self.setup.scenario.stand_ins {
            let Some(stand_in) = self.in_rust(spec) else { continue };
            let state = stand_in
                .initial_state(self.origin() + self.now)
                .map_err(|cause| spec.fault(cause))?;
            self.keep_state(spec, state, &SCENARIO.into())?;
        }
        self.record_writes(SCENARIO.into())
    }

    /// Changes a stand-in's state behind the controllers' backs.
    pub(super) fn alter(&mut self, name: &Text, patch: &Json) -> Result<(), Halt> {
        let Some(spec) = self.setup.scenario.stand_ins.iter().find(|spec| spec.name == *name)
        else {
            return Ok(());
        };
        let mut state = self.stand_ins.states[name.as_str()].clone();
        merge_patch(&mut state, patch);
        self.keep_state(spec, state, &SCENARIO.into())
    }

    fn keep_state(&mut self, spec: &StandInSpec, state: Json, writer: &Text) -> Result<(), Halt> {
        for collection in &spec.collections {
            let items = &state[collection.as_str()];
            if !items.is_null() && items.as_map().is_none() {
                let cause = format!(
                    "`{collection}` of the stand-in `{}` must be a map from names",
                    spec.name
                );
                return Err(spec.place.error(cause).into());
            }
            let kind = self.server.outside_kind(&spec.name, collection);
            self.server.mirror(kind, items, writer);
        }
        self.stand_ins.states[spec.name.as_str()] = state;
        Ok(())
    }
}
