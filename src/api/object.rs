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
    encoded: OnceLock<Encoding>,
    /// What the real server stores is not quite what it reads back, say for lack of a default. So
    /// writing back what was read is a change.
    reads_otherwise: bool,
}

/// JSON text that begins with `apiVersion` and `kind`, so that a list can leave them out.
#[derive(Debug)]
struct Encoding {
    text: Bytes,
    type_length: usize,
}

impl Encoding {
    fn of(json: &Json) -> Encoding {
        let mut text = Vec::with_capacity(1024);
        let mut write = |type_fields: bool| {
            let is_type = |key: &Text| key == "apiVersion" || key == "kind";
            for (key, value) in json.entries().iter().filter(|it| is_type(&it.0) == type_fields) {
                text.push(if text.is_empty() { b'{' } else { b',' });
                serde_json::to_writer(&mut text, key.as_str()).expect("a vector takes any text");
                text.push(b':');
                serde_json::to_writer(&mut text, value).expect("a vector takes any text");
            }
            text.len()
        };
        let type_length = write(true) + 1;
        write(false);
        text.push(b'}');
        Encoding { text: text.into_boxed_slice().into(), type_length }
    }
}

impl Object {
    pub(super) fn new(key: Key, revision: Revision, json: Json) -> Object {
        Object(Arc::new(Version {
            key,
            revision,
            json,
            encoded: OnceLock::new(),
            reads_otherwise: false,
        }))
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
        &self.encoding().text
    }

    /// The text that follows `{` in a list of a built-in kind, whose items do not name their type.
    pub(super) fn encoded_untyped(&self) -> &[u8] {
        let encoding = self.encoding();
        &encoding.text[encoding.type_length..]
    }

    fn encoding(&self) -> &Encoding {
        self.0.encoded.get_or_init(|| Encoding::of(&self.0.json))
    }

    /// The same object with other content, as another version of its kind shows it.
    pub(super) fn showing(&self, json: Json) -> Object {
        Object::new(self.key().clone(), self.revision(), json)
    }

    /// The same content at another revision.
    pub(super) fn at(&self, revision: Revision) -> Object {
        Object::stamped(self.key().clone(), revision, self.json().clone(), false)
    }

    /// An object whose `resourceVersion` is set to `revision`.
    pub(super) fn stamped(
        key: Key,
        revision: Revision,
        mut json: Json,
        reads_otherwise: bool,
    ) -> Object {
        json["metadata"]["resourceVersion"] = smol_str::format_smolstr!("{revision}").into();
        Object(Arc::new(Version { key, revision, json, encoded: OnceLock::new(), reads_otherwise }))
    }

    pub(super) fn reads_otherwise(&self) -> bool {
        self.0.reads_otherwise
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
