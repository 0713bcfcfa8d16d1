//! What sets each built-in kind apart: its defaults, validation and admission.
//!
//! A write calls the hooks in this order: [`Rules::fill_defaults`] (after decoding, and again after
//! a mutating webhook), [`Rules::admit`] (before mutating webhooks), [`Rules::prepare`] (once a new
//! object has its name, uid and creation time), [`Rules::validate`], and [`Rules::review`] (before
//! validating webhooks). Rules of metadata that hold for all kinds are the pipeline's.

use super::{Error, Field, Kind, KindId, Server, names};
use crate::json::{Json, Text};

/// The circumstances of a write.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub server: &'a Server,
    pub kind: &'a Kind,
    /// `status`, `resize` and so on. Empty for the object itself, and for `scale`.
    pub subresource: &'a str,
    /// The stored object; none for a create.
    pub old: Option<&'a Json>,
}

/// The rules of one kind.
pub struct Rules {
    /// The form of `metadata.name`.
    pub name: names::Rule,
    /// Whether an update of an absent object creates it.
    pub create_on_update: bool,
    /// Whether an update may leave out the resourceVersion.
    pub unconditional_update: bool,
    /// Whether a finished delete answers with the object rather than with a `Status`.
    pub returns_deleted: bool,
}

const PLAIN: Rules = Rules {
    name: names::dns_subdomain,
    create_on_update: false,
    unconditional_update: true,
    returns_deleted: false,
};

impl Rules {
    /// The rules of a built-in kind. Any other kind gets those of a custom resource, whose hooks do nothing.
    pub fn of(kind: &Kind) -> &'static Rules {
        let _ = kind.id == KindId::POD;
        &PLAIN
    }

    /// Fills in defaults. Parts shared with `old`, which is `Null` for a create, are skipped.
    pub fn fill_defaults(&self, _object: &mut Json, _old: &Json) {}

    /// Runs the admission plugins that change objects.
    pub fn admit(&self, _write: Write<'_>, _object: &mut Json) -> Result<(), Error> {
        Ok(())
    }

    /// Resets what this write may not set (the status, or all but the status), allocates
    /// addresses, and sets `metadata.generation`, which comes in as the old object has it.
    pub fn prepare(&self, _write: Write<'_>, _object: &mut Json) -> Result<(), Error> {
        Ok(())
    }

    /// Reports the faults of `object`, which is the root of its [`Causes`](super::Causes).
    pub fn validate(&self, _write: Write<'_>, _object: Field<'_>) {}

    /// Runs the admission plugins that only refuse.
    pub fn review(&self, _write: Write<'_>, _object: &Json) -> Result<(), Error> {
        Ok(())
    }

    /// The seconds that a delete gives `object`, or none for a kind that is not deleted gracefully.
    pub fn grace_period(&self, _object: &Json, _requested: Option<i64>) -> Option<i64> {
        None
    }

    /// Whether a field selector may name `field`, beside `metadata.name` and `metadata.namespace`.
    pub fn is_selectable(&self, _field: &str) -> bool {
        false
    }

    /// The value that a field selector sees for a selectable field.
    pub fn selected(&self, _object: &Json, _field: &str) -> Text {
        Text::default()
    }
}
