//! Stored objects, and the changes that lead from one version to the next.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::KindId;
use crate::json::{Json, Text};

/// A resourceVersion: the count of changes to the whole store.
pub type Revision = u64;

/// Where an object is stored. The namespace is empty for a cluster-scoped kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: KindId,
    pub namespace: Text,
    pub name: Text,
}

impl Key {
    pub fn new(kind: KindId, namespace: impl Into<Text>, name: impl Into<Text>) -> Key {
        Key { kind, namespace: namespace.into(), name: name.into() }
    }
}

/// One version of a stored object, shared by the store, its history and every reader.
#[derive(Clone, Debug)]
pub struct Object(Arc<Version>);

#[derive(Debug)]
struct Version {
    key: Key,
    revision: Revision,
    json: Json,
    encoded: OnceLock<Bytes>,
}

impl Object {
    pub(super) fn new(key: Key, revision: Revision, json: Json) -> Object {
        Object(Arc::new(Version { key, revision, json, encoded: OnceLock::new() }))
    }

    pub fn key(&self) -> &Key {
        &self.0.key
    }

    pub fn revision(&self) -> Revision {
        self.0.revision
    }

    pub fn json(&self) -> &Json {
        &self.0.json
    }

    pub fn name(&self) -> &Text {
        &self.0.key.name
    }

    pub fn namespace(&self) -> &Text {
        &self.0.key.namespace
    }

    pub fn uid(&self) -> &str {
        self["metadata"]["uid"].str()
    }

    pub fn labels(&self) -> &Json {
        &self["metadata"]["labels"]
    }

    pub fn is_terminating(&self) -> bool {
        !self["metadata"]["deletionTimestamp"].is_null()
    }

    /// The owner reference that has `controller: true`.
    pub fn controller(&self) -> Option<&Json> {
        self["metadata"]["ownerReferences"]
            .items()
            .iter()
            .find(|owner| owner["controller"].is_true())
    }

    /// The object as JSON text, which is written once however many read it.
    pub fn encoded(&self) -> &Bytes {
        self.0.encoded.get_or_init(|| self.0.json.to_vec().into())
    }
}

impl std::ops::Deref for Object {
    type Target = Json;

    fn deref(&self) -> &Json {
        &self.0.json
    }
}

/// One write that changed the store. At least one of `old` and `new` is there.
#[derive(Clone, Debug)]
pub struct Change {
    pub revision: Revision,
    /// Who sent the request: a controller, a part of the cluster, or the scenario.
    pub writer: Text,
    pub old: Option<Object>,
    pub new: Option<Object>,
}

impl Change {
    /// The new version, or the last one of an object that is gone.
    pub fn object(&self) -> &Object {
        self.new.as_ref().or(self.old.as_ref()).expect("a change has an object")
    }

    pub fn key(&self) -> &Key {
        self.object().key()
    }
}
