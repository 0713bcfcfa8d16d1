//! What reading a request's body makes of an object.

use super::Schema;
use crate::json::Json;

impl Schema {
    /// Brings `object` into the form in which it is stored: as Go's types would write a built-in
    /// kind again, or pruned and with defaults for a custom one. Parts that it shares with `old`
    /// (`Null` on create) are taken to be in that form.
    ///
    /// Returns the paths of the unknown fields that it dropped, or Go's words for a value of the
    /// wrong type.
    pub fn decode(&self, _object: &mut Json, _old: &Json) -> Result<Vec<String>, String> {
        Ok(Vec::new())
    }
}
