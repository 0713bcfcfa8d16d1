//! What a definition's schema demands of objects.

use crate::api::Causes;
use crate::api::kinds::Write;
use crate::json::Json;

#[derive(Debug)]
pub struct Constraints {}

impl Constraints {
    pub fn new(_root: &Json) -> Constraints {
        Constraints {}
    }

    pub fn validate(&self, _write: Write<'_>, _causes: &Causes, _object: &Json) {}
}
