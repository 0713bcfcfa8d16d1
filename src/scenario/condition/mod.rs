//! CEL conditions over the cluster.

mod reads;
mod trace;
mod world;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{InputError, Named, Place};
use crate::api::{Change, Key, Object, Server};
use crate::expr::{Error, Expression, Value};
use crate::json::{Json, Text};
use reads::Reads;
use world::{Witness, World};

/// The variable that holds the request.
pub(super) const REQUEST: &str = "request";

pub(super) const VERBS: [&str; 8] =
    ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];

/// The functions that conditions add to CEL, each with its number of arguments and an example.
const FUNCTIONS: [(&str, usize, &str); 5] = [
    ("get", 1, "get('pod/web-0')"),
    ("list", 1, "list('pods -l app=web')"),
    ("exists", 1, "exists('pod/web-0')"),
    ("condition", 2, "condition('pod/web-0', 'Ready')"),
    ("now", 0, "now()"),
];

/// Cheap to clone, and shared by the runs of a campaign.
#[derive(Clone)]
pub struct Condition(Arc<Compiled>);

struct Compiled {
    source: String,
    place: Place,
    expression: Expression,
    reads: Reads,
}

pub type Remembered = BTreeMap<Text, Json>;

/// What a condition can see.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub server: &'a Server,
    pub remembered: &'a Remembered,
    pub request: Option<&'a RequestView<'a>>,
}

/// A request and its answer. `Scope::server` is the state after it.
pub struct RequestView<'a> {
    pub writer: &'a str,
    pub verb: &'static str,
    pub key: &'a Key,
    pub subresource: &'a str,
    pub code: u16,
    /// The refusal's message, or empty.
    pub message: &'a str,
    /// The stored object before and after.
    pub old: Option<&'a Object>,
    pub new: Option<&'a Object>,
    /// Counts the writer's reconciles; 0 outside of one.
    pub reconcile: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Truth {
    Holds,
    Broken,
    /// An object or field that it needs is not there.
    Missing,
}

/// Why a condition came out as it did.
#[derive(Default)]
pub struct Explanation {
    /// Parts of the expression, and their values. Never holds a Secret's value.
    pub values: Vec<(String, String)>,
    /// The objects that it read.
    pub objects: Vec<Key>,
}

impl Condition {
    /// A condition that stands alone, and so knows no variables.
    pub fn compile(source: &str, place: Place) -> Result<Condition, InputError> {
        Condition::compile_among(source, place, &[], false)
    }

    /// A condition that may use the values of `remembered`, and perhaps the request.
    pub fn compile_among(
        source: &str,
        place: Place,
        remembered: &[Named],
        sees_request: bool,
    ) -> Result<Condition, InputError> {
        let bad = |cause| place.error(format!("bad condition: {cause}"));
        let expression =
            Expression::compile_with(source, &FUNCTIONS.map(|(name, ..)| name)).map_err(bad)?;
        let reads = trace::reads(expression.root(), remembered, sees_request).map_err(bad)?;
        Ok(Condition(Arc::new(Compiled { source: source.into(), place, expression, reads })))
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    pub fn place(&self) -> &Place {
        &self.0.place
    }

    /// Refuses kinds and fields that `server` lacks. To evaluation they are merely not there yet.
    pub fn check(&self, server: &Server) -> Result<(), InputError> {
        self.0.reads.check(server).map_err(|cause| self.bad(cause))
    }

    pub fn truth(&self, scope: Scope<'_>) -> Result<Truth, InputError> {
        Ok(match self.evaluate(scope)?.as_ref().map(Value::truth) {
            None => Truth::Missing,
            Some(Ok(true)) => Truth::Holds,
            Some(Ok(false)) => Truth::Broken,
            Some(Err(error)) => return Err(self.bad(error)),
        })
    }

    /// `None` if something is missing.
    pub fn value(&self, scope: Scope<'_>) -> Result<Option<Json>, InputError> {
        let Some(value) = self.evaluate(scope)? else { return Ok(None) };
        let advice = || {
            self.bad(format!(
                "a {} cannot be kept; make a string or a number of it",
                value.type_name()
            ))
        };
        value.to_json().ok_or_else(advice).map(Some)
    }

    /// False only if `change` cannot have altered the outcome. Cheap.
    pub fn affected_by(&self, server: &Server, change: &Change) -> bool {
        self.0.reads.affected_by(server, change)
    }

    pub fn explain(&self, scope: Scope<'_>) -> Explanation {
        let witness = Witness::new(World::new(scope, &self.0.reads));
        let values = self.0.expression.explain(&witness, &witness);
        Explanation { values, objects: witness.into_objects() }
    }

    fn evaluate<'a>(&'a self, scope: Scope<'a>) -> Result<Option<Value<'a>>, InputError> {
        match self.0.expression.evaluate(&World::new(scope, &self.0.reads)) {
            Ok(value) => Ok(Some(value)),
            Err(Error::Missing { .. }) => Ok(None),
            Err(_) if self.0.reads.reach_secrets(scope) => {
                Err(self.bad("it has no value; the cause is hidden, since it might quote a Secret"))
            }
            Err(error) => Err(self.bad(error)),
        }
    }

    fn bad(&self, cause: impl std::fmt::Display) -> InputError {
        self.0.place.error(format!("bad condition: {cause}"))
    }
}
