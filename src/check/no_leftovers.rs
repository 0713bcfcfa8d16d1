//! What a controller made outside the cluster goes when the objects that it was for have gone.

use crate::api::Key;
use crate::engine::{Failure, View};

pub const NAME: &str = "no leftovers";

/// Judges a run in which all of the scenario's objects were deleted.
pub fn judge(view: &mut View<'_>) {
    let made = view.origins.iter().filter(|(key, writer)| {
        view.server.kind(key.kind).is_outside() && view.setup.is_controller(writer)
    });
    let is_ignored = |object| {
        let mut rules = view.setup.scenario.settling.ignore.iter();
        rules.any(|(target, path)| path.is_empty() && target.matches(view.server, object))
    };
    let left =
        made.filter_map(|(key, _)| view.server.get(key)).filter(|object| !is_ignored(object));
    let left: Vec<Key> = left.map(|object| object.key().clone()).collect();
    if let Some(first) = left.first() {
        let message =
            format!("{} is left when all that the scenario made has gone", view.name(first));
        view.fail(Failure::new(NAME, message).about(left));
    }
}
