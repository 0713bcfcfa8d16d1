//! What has become of an object's owners.

use crate::api::{Key, Object, Server};
use crate::json::{Json, Text};

pub fn references(object: &Object) -> &[Json] {
    object["metadata"]["ownerReferences"].items()
}

/// The owner that one of `object`'s references names, unless it is gone.
pub fn owner<'a>(object: &Object, reference: &Json, server: &'a Server) -> Option<&'a Object> {
    let kind = server.kind_of(reference["apiVersion"].str(), reference["kind"].str())?;
    let namespace = if kind.namespaced { object.namespace().clone() } else { Text::default() };
    let named = server.get(&Key::new(kind.id, namespace, reference["name"].text()));
    named.filter(|owner| reference["uid"] == owner.uid())
}

/// Whether it has owners, and all of them are gone or going.
pub fn is_doomed(object: &Object, server: &Server) -> bool {
    let departed = |reference| owner(object, reference, server).is_none_or(Object::is_terminating);
    !references(object).is_empty() && references(object).iter().all(departed)
}
