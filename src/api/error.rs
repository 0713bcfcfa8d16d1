//! Refusals, as the real server words them.

use crate::json::{Json, Text};

/// A refusal: what a `Status` with `status: Failure` says.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: u16,
    pub reason: &'static str,
    pub message: String,
    /// The `details` of the status, or `Null`.
    pub details: Json,
}

/// One invalid field.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    /// Such as `FieldValueInvalid`.
    pub reason: &'static str,
    /// Such as `spec.containers[0].name`.
    pub field: Text,
    /// Such as `Invalid value: "A": must be lower case`.
    pub message: String,
}

/// The code of what the real server can do and this one cannot.
const NOT_IMPLEMENTED: u16 = 501;

impl Error {
    pub fn new(code: u16, reason: &'static str, message: impl Into<String>) -> Error {
        Error { code, reason, message: message.into(), details: Json::Null }
    }

    /// Refuses something that the real server does and this one lacks.
    pub fn unsupported(what: impl std::fmt::Display) -> Error {
        Error::new(NOT_IMPLEMENTED, "NotImplemented", format!("settle does not implement {what}"))
    }

    pub fn is_unsupported(&self) -> bool {
        self.code == NOT_IMPLEMENTED
    }

    /// The `Status` object that goes on the wire.
    pub fn to_status(&self) -> Json {
        map! {
            "apiVersion" => "v1",
            "kind" => "Status",
            "metadata" => map! {},
            "status" => "Failure",
            "code" => self.code,
            "reason" => (!self.reason.is_empty()).then_some(self.reason),
            "message" => self.message.as_str(),
            "details" => &self.details,
        }
    }
}
