//! What more than one reference controller needs.

mod backoff;
mod informer;

pub use backoff::Backoff;
pub use informer::{Change, informer};

use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::runtime::events::{Event, EventType, Recorder};
use serde_json::Value;

/// The owner that manages an object.
pub fn controller_of(object: &ObjectMeta) -> Option<&OwnerReference> {
    object.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))
}

/// Whether `owner` manages `object`. An earlier owner of the same name is another owner.
pub fn is_controlled_by(object: &ObjectMeta, owner: &ObjectMeta) -> bool {
    controller_of(object).is_some_and(|controller| Some(&controller.uid) == owner.uid.as_ref())
}

/// Whether the API server refused a request with this HTTP status.
pub fn refused_with(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}

/// A short digest that is fit for a name or a label, and the same in every release (FNV-1a).
pub fn fingerprint(mut value: Value) -> String {
    value.sort_all_objects();
    let mix = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{:08x}", value.to_string().bytes().fold(0x811c_9dc5, mix))
}

/// Publishes a Warning event. Events are best effort, so a failure is only logged.
pub async fn warn(recorder: &Recorder, about: &ObjectReference, reason: &str, mut note: String) {
    // The API server refuses a longer note.
    note.truncate(note.floor_char_boundary(1024));
    let event = Event {
        type_: EventType::Warning,
        reason: reason.into(),
        note: Some(note),
        action: "Reconcile".into(),
        secondary: None,
    };
    if let Err(error) = recorder.publish(&event, about).await {
        tracing::debug!(%error, reason, "event dropped");
    }
}
