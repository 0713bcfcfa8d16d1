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

    pub fn bad_request(message: impl Into<String>) -> Error {
        Error::new(400, "BadRequest", message)
    }

    /// What the real server makes of a plain Go error.
    pub fn plain(message: impl Into<String>) -> Error {
        Error::new(500, "", message)
    }

    pub fn internal(cause: impl std::fmt::Display) -> Error {
        Error::new(500, "InternalError", format!("Internal error occurred: {cause}"))
            .with_details(map! {"causes" => list![map! {"message" => cause.to_string()}]})
    }

    pub fn too_large(why: impl std::fmt::Display) -> Error {
        Error::new(413, "RequestEntityTooLarge", format!("Request entity too large: {why}"))
    }

    /// The history that a request needs was compacted away.
    pub fn expired(message: impl Into<String>) -> Error {
        Error::new(410, "Expired", message)
    }

    /// The path names no resource that is served.
    pub fn no_such_resource() -> Error {
        Error::new(404, "NotFound", "the server could not find the requested resource")
            .with_details(map! {})
    }

    pub fn method_not_allowed() -> Error {
        let message = "the server does not allow this method on the requested resource";
        Error::new(405, "MethodNotAllowed", message).with_details(map! {})
    }

    pub fn with_details(self, details: Json) -> Error {
        Error { details, ..self }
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

/// The object that a refusal is about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub group: &'a str,
    /// Mostly a plural such as `pods`, though some refusals put the kind here.
    pub resource: &'a str,
    pub name: &'a str,
}

impl Subject<'_> {
    pub fn not_found(self) -> Error {
        self.refusal(404, "NotFound", format!("{self} not found"))
    }

    pub fn already_exists(self) -> Error {
        self.refusal(409, "AlreadyExists", format!("{self} already exists"))
    }

    pub fn conflict(self, why: impl std::fmt::Display) -> Error {
        self.refusal(409, "Conflict", format!("Operation cannot be fulfilled on {self}: {why}"))
    }

    pub fn forbidden(self, why: impl std::fmt::Display) -> Error {
        self.refusal(403, "Forbidden", format!("{self} is forbidden: {why}"))
    }

    /// The `details` of a status about this object.
    pub fn details(self) -> Json {
        let filled = |text: &str| (!text.is_empty()).then(|| Json::from(text));
        map! {"name" => filled(self.name), "group" => filled(self.group), "kind" => self.resource}
    }

    fn refusal(self, code: u16, reason: &'static str, message: String) -> Error {
        Error::new(code, reason, message).with_details(self.details())
    }
}

impl std::fmt::Display for Subject<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let dot = if self.group.is_empty() { "" } else { "." };
        write!(out, "{}{dot}{}", self.resource, self.group)?;
        if self.name.is_empty() { Ok(()) } else { write!(out, " {:?}", self.name) }
    }
}
