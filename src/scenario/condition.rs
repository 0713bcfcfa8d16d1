//! CEL conditions over the cluster.

use std::collections::BTreeMap;

use super::{InputError, Place};
use crate::api::{Change, Key, Object, Server};
use crate::json::{Json, Text};

/// Cheap to clone, and shared by the runs of a campaign.
#[derive(Clone)]
pub struct Condition {}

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

#[allow(unused_variables)]
impl Condition {
    pub fn compile(source: &str, place: Place) -> Result<Condition, InputError> {
        todo!()
    }

    pub fn source(&self) -> &str {
        todo!()
    }

    pub fn truth(&self, scope: Scope<'_>) -> Result<Truth, InputError> {
        todo!()
    }

    /// `None` if something is missing.
    pub fn value(&self, scope: Scope<'_>) -> Result<Option<Json>, InputError> {
        todo!()
    }

    /// False only if `change` cannot have altered the outcome. Cheap.
    pub fn affected_by(&self, server: &Server, change: &Change) -> bool {
        todo!()
    }

    pub fn explain(&self, scope: Scope<'_>) -> Explanation {
        todo!()
    }
}
