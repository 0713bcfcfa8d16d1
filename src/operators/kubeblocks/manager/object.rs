//! Objects: typed for the reconcilers, and untyped for kube, whose generic machinery is then
//! compiled once rather than once for each kind.

use std::any::Any;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{OwnerReference, Time};
use kube::core::{DynamicResourceScope, ObjectMeta};
use kube::runtime::reflector::ObjectRef;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub group: &'static str,
    pub version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
}

impl Kind {
    pub(super) fn reference(&'static self, namespace: &str, name: &str) -> UntypedRef {
        let mut reference = ObjectRef::new_with(name, self);
        reference.namespace = (!namespace.is_empty()).then(|| namespace.to_owned());
        reference
    }

    pub(super) fn api_version(&'static self) -> String {
        <Untyped as kube::Resource>::api_version(&self).into_owned()
    }
}

/// The content of a kind's objects.
pub trait Spec:
    Clone + PartialEq + Default + Serialize + DeserializeOwned + Send + Sync + 'static
{
    const KIND: &'static Kind;
    /// The field that holds it.
    const FIELD: &'static str = "spec";
    type Status: Clone + PartialEq + Default + Serialize + DeserializeOwned + Send + Sync;
}

#[derive(Clone, Default, PartialEq)]
pub struct Object<S: Spec> {
    pub metadata: ObjectMeta,
    pub spec: S,
    pub status: S::Status,
}

impl<S: Spec> Deref for Object<S> {
    type Target = ObjectMeta;

    fn deref(&self) -> &ObjectMeta {
        &self.metadata
    }
}

impl<S: Spec> Object<S> {
    /// A new object that this one controls, and whose labels start as `labels`.
    pub fn child<C: Spec>(
        &self,
        name: &str,
        labels: BTreeMap<String, String>,
        spec: C,
    ) -> Object<C> {
        let metadata = ObjectMeta {
            name: Some(name.to_owned()),
            namespace: self.namespace.clone(),
            labels: Some(labels),
            owner_references: Some(vec![self.controller_reference()]),
            ..ObjectMeta::default()
        };
        Object { metadata, spec, status: Default::default() }
    }

    pub fn owner_reference(&self) -> OwnerReference {
        OwnerReference {
            api_version: S::KIND.api_version(),
            kind: S::KIND.name.to_owned(),
            name: self.name().to_owned(),
            uid: self.uid().to_owned(),
            ..OwnerReference::default()
        }
    }

    pub(super) fn controller_reference(&self) -> OwnerReference {
        OwnerReference {
            controller: Some(true),
            block_owner_deletion: Some(true),
            ..self.owner_reference()
        }
    }

    /// The body of a write, without the status.
    pub(super) fn encode(&self) -> Value {
        json!({
            "apiVersion": S::KIND.api_version(),
            "kind": S::KIND.name,
            "metadata": self.metadata,
            S::FIELD: self.spec,
        })
    }

    pub(super) fn decode(untyped: &mut Untyped) -> serde_json::Result<Object<S>> {
        Ok(Object {
            metadata: untyped.metadata.clone(),
            spec: serde_json::from_value::<Option<S>>(untyped.spec.take())?.unwrap_or_default(),
            status: serde_json::from_value::<Option<_>>(untyped.status.take())?.unwrap_or_default(),
        })
    }
}

/// An object's namespace (empty if it has none) and name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

/// Reads metadata as Go does, where what is absent is empty.
pub trait Meta {
    fn name(&self) -> &str;
    fn namespace(&self) -> &str;
    fn uid(&self) -> &str;
    fn generation(&self) -> i64;
    fn label(&self, key: &str) -> Option<&str>;
    fn annotation(&self, key: &str) -> Option<&str>;
    fn is_terminating(&self) -> bool;
    fn set_label(&mut self, key: &str, value: &str);
    fn annotate(&mut self, key: &str, value: &str);

    fn key(&self) -> Key {
        self.sibling(self.name())
    }

    /// The key of `name` in the same namespace.
    fn sibling(&self, name: &str) -> Key {
        Key { namespace: self.namespace().to_owned(), name: name.to_owned() }
    }
}

impl Meta for ObjectMeta {
    fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }

    fn uid(&self) -> &str {
        self.uid.as_deref().unwrap_or_default()
    }

    fn generation(&self) -> i64 {
        self.generation.unwrap_or_default()
    }

    fn label(&self, key: &str) -> Option<&str> {
        self.labels.as_ref()?.get(key).map(String::as_str)
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.as_ref()?.get(key).map(String::as_str)
    }

    fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    fn set_label(&mut self, key: &str, value: &str) {
        self.labels.get_or_insert_default().insert(key.to_owned(), value.to_owned());
    }

    fn annotate(&mut self, key: &str, value: &str) {
        self.annotations.get_or_insert_default().insert(key.to_owned(), value.to_owned());
    }
}

pub(super) type UntypedRef = ObjectRef<Untyped>;

/// An object of any kind. In a store, its content has moved to `decoded`.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Untyped {
    #[serde(deserialize_with = "without_managed_fields")]
    pub metadata: ObjectMeta,
    #[serde(default, alias = "data")]
    spec: Value,
    #[serde(default)]
    status: Value,
    #[serde(skip)]
    pub decoded: Option<Arc<dyn Any + Send + Sync>>,
}

impl Untyped {
    pub fn typed<S: Spec>(&self) -> Arc<Object<S>> {
        let typed = self.decoded.clone().and_then(|decoded| decoded.downcast().ok());
        typed.expect("a store holds decoded objects of one kind")
    }
}

/// Managed fields are most of an object's bytes, and an update that omits them keeps them.
fn without_managed_fields<'de, D: Deserializer<'de>>(from: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Kept {
        name: Option<String>,
        generate_name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        generation: Option<i64>,
        creation_timestamp: Option<Time>,
        deletion_timestamp: Option<Time>,
        deletion_grace_period_seconds: Option<i64>,
        labels: Option<BTreeMap<String, String>>,
        annotations: Option<BTreeMap<String, String>>,
        owner_references: Option<Vec<OwnerReference>>,
        finalizers: Option<Vec<String>>,
    }
    let kept = Kept::deserialize(from)?;
    Ok(ObjectMeta {
        name: kept.name,
        generate_name: kept.generate_name,
        namespace: kept.namespace,
        uid: kept.uid,
        resource_version: kept.resource_version,
        generation: kept.generation,
        creation_timestamp: kept.creation_timestamp,
        deletion_timestamp: kept.deletion_timestamp,
        deletion_grace_period_seconds: kept.deletion_grace_period_seconds,
        labels: kept.labels,
        annotations: kept.annotations,
        owner_references: kept.owner_references,
        finalizers: kept.finalizers,
        ..ObjectMeta::default()
    })
}

impl kube::Resource for Untyped {
    type DynamicType = &'static Kind;
    type Scope = DynamicResourceScope;

    fn kind<'a>(kind: &'a &'static Kind) -> Cow<'a, str> {
        kind.name.into()
    }

    fn group<'a>(kind: &'a &'static Kind) -> Cow<'a, str> {
        kind.group.into()
    }

    fn version<'a>(kind: &'a &'static Kind) -> Cow<'a, str> {
        kind.version.into()
    }

    fn plural<'a>(kind: &'a &'static Kind) -> Cow<'a, str> {
        kind.plural.into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
