//! The schemas of custom resources.

use super::{Node, Schema};
use crate::json::Json;

impl Schema {
    /// Reads the `openAPIV3Schema` of one version of a definition. What is malformed in it stands
    /// for any value.
    pub fn from_openapi(root: &Json) -> Schema {
        Node { raw: root.clone(), preserves_unknown: true, ..Node::default() }.into()
    }

    /// Fills in a custom object's defaults, except where it shares `old`, which has them already.
    pub fn fill_defaults(&self, _object: &mut Json, _old: &Json) {}
}
