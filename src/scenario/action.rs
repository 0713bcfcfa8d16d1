//! What a user does with kubectl.

use std::path::Path;

use super::{InputError, Place, Target};
use crate::api::{Propagation, Request, Server};
use crate::json::Json;

#[derive(Clone)]
pub enum Action {
    /// One object. A step that applies several becomes several steps.
    Apply(Json),
    Patch {
        target: Target,
        subresource: &'static str,
        patch: Json,
    },
    Delete {
        target: Target,
        propagation: Propagation,
        now: bool,
    },
}

#[allow(unused_variables)]
impl Action {
    /// The requests that do it, given what `server` holds now.
    pub fn requests(&self, server: &Server, writer: &str) -> Result<Vec<Request>, String> {
        todo!()
    }

    /// An `Apply` for each object of YAML or JSON text that stands at `path`, definitions first.
    pub fn manifests(text: &str, path: &Path) -> Result<Vec<(Action, Place)>, InputError> {
        todo!()
    }
}
