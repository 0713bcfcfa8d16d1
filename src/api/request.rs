//! Requests and answers, free of HTTP.

use super::{FieldSelector, Key, LabelSelector, Object, Revision};
use crate::json::{Json, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch(PatchType),
    Delete,
    DeleteCollection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PatchType {
    Merge,
    Json,
    Strategic,
    Apply,
}

impl Verb {
    /// The verb as RBAC and audit logs name it.
    pub fn name(self) -> &'static str {
        match self {
            Verb::Get => "get",
            Verb::List => "list",
            Verb::Watch => "watch",
            Verb::Create => "create",
            Verb::Update => "update",
            Verb::Patch(_) => "patch",
            Verb::Delete => "delete",
            Verb::DeleteCollection => "deletecollection",
        }
    }

    pub fn writes(self) -> bool {
        !matches!(self, Verb::Get | Verb::List | Verb::Watch)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Propagation {
    Background,
    Foreground,
    Orphan,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub verb: Verb,
    /// The name is empty for a collection and for a create; the namespace, for all namespaces.
    pub key: Key,
    /// A version's name or a whole `apiVersion`. Empty for the stored version.
    pub version: Text,
    /// Such as `status`; empty for the object itself.
    pub subresource: Text,
    /// The object or the patch.
    pub body: Json,
    pub options: Options,
    /// Who sends it. Also the field manager, unless the options name one.
    pub writer: Text,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub field_manager: Option<Text>,
    pub force: bool,
    pub dry_run: bool,
    /// Passes over the webhooks, for an object that another cluster has admitted.
    pub is_admitted: bool,
    /// Refuses unknown fields, as `fieldValidation=Strict` does.
    pub strict: bool,
    /// The paths of the fields that the body gave twice, which a strict request may not.
    pub repeated_fields: Vec<String>,
    /// Drops unknown fields without a warning, as `fieldValidation=Ignore` does.
    pub lenient: bool,
    pub labels: LabelSelector,
    pub fields: FieldSelector,
    pub propagation: Option<Propagation>,
    pub grace_period_seconds: Option<i64>,
    pub precondition_uid: Option<Text>,
    pub precondition_version: Option<Text>,
    /// Answers 202 while the object stays, as the old `orphanDependents=false` does.
    pub reports_pending: bool,
    /// The state that a read accepts.
    pub freshness: Freshness,
    /// The most items in one page of a list.
    pub limit: Option<usize>,
    /// Where the page before this one ended.
    pub continue_token: Option<Text>,
    pub timeout_seconds: Option<i64>,
    pub allow_bookmarks: bool,
    pub send_initial_events: Option<bool>,
}

/// What `resourceVersion` and `resourceVersionMatch` ask of a read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Freshness {
    /// A consistent read.
    #[default]
    Latest,
    /// `resourceVersion=0`: whatever the server has, however stale.
    Any,
    /// For a watch, the revision to start after.
    NotOlderThan(Revision),
    Exactly(Revision),
}

impl Request {
    pub fn new(writer: impl Into<Text>, verb: Verb, key: Key) -> Request {
        Request {
            verb,
            key,
            version: Text::default(),
            subresource: Text::default(),
            body: Json::Null,
            options: Options::default(),
            writer: writer.into(),
        }
    }

    pub fn body(self, body: Json) -> Request {
        Request { body, ..self }
    }

    pub fn subresource(self, name: &'static str) -> Request {
        Request { subresource: Text::new_static(name), ..self }
    }
}

#[derive(Clone, Debug)]
pub enum Answer {
    /// The object as read or written. `created` makes the code 201.
    Object { object: Object, created: bool },
    List {
        items: Vec<Object>,
        revision: Revision,
        /// Set if a limit cut the list short.
        rest: Option<Rest>,
    },
    /// Anything that is not a stored object, such as a `Status` or a `Scale`.
    Other { code: u16, body: Json },
}

/// What follows one page of a list.
#[derive(Clone, Debug)]
pub struct Rest {
    pub continue_token: String,
    /// Unknown when there is a selector.
    pub count: Option<usize>,
}

impl Answer {
    pub(super) fn of(object: Object) -> Answer {
        Answer::Object { object, created: false }
    }

    /// A `Status` that reports success.
    pub(super) fn success(code: u16, details: Json) -> Answer {
        let body = map! {
            "apiVersion" => "v1",
            "kind" => "Status",
            "metadata" => map! {},
            "status" => "Success",
            "code" => (code != 200).then_some(code),
            "details" => details,
        };
        Answer::Other { code, body }
    }

    pub fn object(&self) -> Option<&Object> {
        match self {
            Answer::Object { object, .. } => Some(object),
            _ => None,
        }
    }
}
