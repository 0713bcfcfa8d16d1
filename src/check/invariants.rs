//! The user's own invariants, over states and over requests, in CEL or in Rust.

use std::sync::Arc;

use super::{Request, State};
use crate::api::Change;
use crate::engine::{Entry, Failure, Observer, Served, View, What};
use crate::json::Text;
use crate::scenario::{InputError, RequestView, Scope, Truth};

/// What an invariant may return: a `bool`, or a `Result` whose error says what is wrong.
pub trait Holds {
    /// The reason, if it does not hold.
    fn broken(self) -> Option<String>;
}

impl Holds for bool {
    fn broken(self) -> Option<String> {
        (!self).then(|| "it returned false".into())
    }
}

impl<E: std::fmt::Display> Holds for Result<(), E> {
    fn broken(self) -> Option<String> {
        self.err().map(|error| error.to_string())
    }
}

type OfState = dyn Fn(&State<'_>) -> Option<String> + Send + Sync;
type OfRequest = dyn Fn(&Request<'_>, &State<'_>) -> Option<String> + Send + Sync;

#[derive(Clone)]
pub enum Invariant {
    Always(Text, Arc<OfState>),
    Requests(Text, Arc<OfRequest>),
}

impl Invariant {
    pub fn name(&self) -> &str {
        let (Invariant::Always(name, _) | Invariant::Requests(name, _)) = self;
        name
    }
}

pub struct Invariants<'a> {
    in_rust: &'a [Invariant],
    /// False until every state invariant has been evaluated once.
    begun: bool,
    /// How many values were remembered when they last were.
    remembered: usize,
}

impl<'a> Invariants<'a> {
    pub fn new(in_rust: &'a [Invariant]) -> Invariants<'a> {
        Invariants { in_rust, begun: false, remembered: 0 }
    }

    fn judge_state(&mut self, changes: &[Change], view: &mut View<'_>) -> Result<(), InputError> {
        let all =
            !std::mem::replace(&mut self.begun, true) || self.remembered != view.remembered.len();
        self.remembered = view.remembered.len();
        if changes.is_empty() && !all {
            return Ok(());
        }
        for named in &view.setup.scenario.always {
            let stale = all
                || changes.iter().any(|change| named.condition.affected_by(view.server, change));
            if stale
                && !view.has_failed(&named.name)
                && named.condition.truth(view.scope())? == Truth::Broken
            {
                view.fail(Failure::of_condition(named, "became false", view.scope()));
            }
        }
        for invariant in self.in_rust {
            let (Invariant::Always(name, broken), state) = (invariant, State::new(view.server))
            else {
                continue;
            };
            if let Some(reason) = broken(&state) {
                view.fail(Failure::new(name.clone(), reason).about(state.into_read()));
            }
        }
        Ok(())
    }

    fn judge_request(
        &self,
        request: &RequestView<'_>,
        view: &mut View<'_>,
    ) -> Result<(), InputError> {
        let scope = Scope { request: Some(request), ..view.scope() };
        let blame = |view: &mut View<'_>, mut failure: Failure| {
            let deed = format!("{} {} {}", request.writer, request.verb, view.name(request.key));
            failure.values.insert(0, ("the request".into(), deed));
            failure.objects.insert(0, request.key.clone());
            view.fail(failure);
        };
        for named in &view.setup.scenario.requests {
            if !view.has_failed(&named.name) && named.condition.truth(scope)? == Truth::Broken {
                blame(view, Failure::of_condition(named, "is false of a request", scope));
            }
        }
        for invariant in self.in_rust {
            let (Invariant::Requests(name, broken), state) = (invariant, State::new(view.server))
            else {
                continue;
            };
            if let Some(reason) = broken(&Request::new(request, view.server), &state) {
                blame(view, Failure::new(name.clone(), reason).about(state.into_read()));
            }
        }
        Ok(())
    }
}

impl Observer for Invariants<'_> {
    fn see(&mut self, entry: &Entry, view: &mut View<'_>) -> Result<(), InputError> {
        self.judge_state(&entry.changes, view)?;
        if view.setup.scenario.requests.is_empty() && self.in_rust.is_empty() {
            return Ok(());
        }
        match &entry.what {
            What::Request(served) => of_request(&entry.actor, served)
                .map_or(Ok(()), |request| self.judge_request(&request, view)),
            _ => entry
                .changes
                .iter()
                .try_for_each(|change| self.judge_request(&of_change(change), view)),
        }
    }
}

fn of_request<'a>(writer: &'a str, served: &'a Served) -> Option<RequestView<'a>> {
    Some(RequestView {
        writer,
        verb: served.verb.name(),
        key: served.key.as_ref()?,
        subresource: &served.subresource,
        code: served.code,
        message: served.refusal.as_ref().map_or("", |refusal| &refusal.message),
        old: served.old.as_ref(),
        new: served.new.as_ref(),
        reconcile: served.reconcile,
    })
}

/// The cluster's and the scenario's writes are known only by what they changed.
fn of_change(change: &Change) -> RequestView<'_> {
    let (old, new) = (change.old.as_ref(), change.new.as_ref());
    let (verb, subresource, code) = match (old, new) {
        (None, _) => ("create", "", 201),
        (Some(old), Some(new)) if old.is_terminating() == new.is_terminating() => {
            let status_only = old["spec"] == new["spec"] && old["status"] != new["status"];
            ("update", if status_only { "status" } else { "" }, 200)
        }
        _ => ("delete", "", 200),
    };
    RequestView {
        writer: &change.writer,
        verb,
        key: change.key(),
        subresource,
        code,
        message: "",
        old,
        new,
        reconcile: 0,
    }
}
