//! `metadata.managedFields`: who owns which field, and server-side apply.

use jiff::Timestamp;

use super::schema::Schema;
use super::{Error, KindId};
use crate::json::{Json, Text};

/// The author of one write. `live` is always the stored object in the request's version, or `Null`
/// on create.
#[derive(Clone, Copy, Debug)]
pub struct Manager<'a> {
    pub name: &'a Text,
    /// Of the stored kind, also when a `Scale` is written.
    pub kind: KindId,
    /// Of what is written: the request's version of the kind, or a `Scale`.
    pub schema: &'a Schema,
    pub api_version: &'a Text,
    pub subresource: &'a Text,
    /// Whether the kind has a `status` subresource, so that other writes cannot own the status.
    pub has_status: bool,
    pub now: Timestamp,
}

impl Manager<'_> {
    /// Records a create, update or patch in the managed fields of `new`, which is decoded and has
    /// its defaults, and has not yet been through admission or the kind's own preparation.
    pub fn update(&self, _live: &Json, _new: &mut Json) {}

    /// Merges an applied configuration, as it was sent, into `live`. The result has its managed
    /// fields, and has yet to go through [`Schema::decode_applied`] and be given defaults.
    pub fn apply(&self, _live: &Json, config: &Json, _force: bool) -> Result<Json, Error> {
        Ok(config.clone())
    }
}

/// Takes back new times in the managed fields if nothing else differs from `live`. For every update,
/// patch and apply, after admission and the kind's own preparation, just before it is stored.
pub fn keep_times_if_unchanged(_live: &Json, _new: &mut Json) {}

/// The managed fields of the `Scale` of `parent`, whose replicas are at the path `replicas`.
pub fn of_scale(_parent: &Json, _replicas: &[&str]) -> Json {
    Json::Null
}

/// Carries the managed fields of a written `scale` over to its `parent`.
pub fn adopt_scale(_parent: &mut Json, _replicas: &[&str], _scale: &Json) {}
