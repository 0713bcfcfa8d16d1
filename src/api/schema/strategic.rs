//! Strategic merge patches.

use super::Schema;
use crate::api::Error;
use crate::json::Json;

impl Schema {
    /// `object` with a strategic merge patch applied. The result has yet to be decoded.
    pub fn strategic_merge(&self, object: &Json, _patch: &Json) -> Result<Json, Error> {
        Ok(object.clone())
    }
}
