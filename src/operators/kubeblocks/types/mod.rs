//! The kinds that the controllers read and write. `crds.yaml` has the schemas of the custom ones.

/// Declares structs that are read and written as Go's are: in camel case, with absent fields
/// empty, and with empty fields other than numbers left out.
macro_rules! api_structs {
    ($(
        $(#[$attribute:meta])*
        struct $name:ident { $($(#[$field_attribute:meta])* $field:ident: $type:ty),* $(,)? }
    )*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {$(
            $(#[$field_attribute])*
            #[serde(skip_serializing_if = "super::Omit::omit")]
            pub $field: $type,
        )*}

        impl super::Omit for $name {
            fn omit(&self) -> bool {
                *self == Self::default()
            }
        }
    )*};
}

/// Declares enums that are written as the names of their variants.
macro_rules! api_enums {
    ($($(#[$attribute:meta])* enum $name:ident { $($variant:ident),* $(,)? })*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        pub enum $name { #[default] $($variant),* }

        impl super::Omit for $name {}
    )*};
}

/// Declares a kind, given its spec and its status.
macro_rules! kind {
    ($name:ident($spec:ty, $status:ty) in $group:literal / $version:literal / $plural:literal $(as $field:literal)?) => {
        pub type $name = super::Object<$spec>;

        impl super::Spec for $spec {
            const KIND: &'static super::Kind =
                &super::Kind { group: $group, version: $version, name: stringify!($name), plural: $plural };
            $(const FIELD: &'static str = $field;)?
            type Status = $status;
        }
    };
}

mod apps;
mod builtin;
mod operations;
mod parameters;
mod quantity;
mod workloads;

use std::collections::BTreeMap;

use kube::core::ObjectMeta;

use super::manager::{Kind, Meta, Object, Spec};
pub use apps::*;
pub use builtin::*;
pub use operations::*;
pub use parameters::*;
pub use quantity::Quantity;
pub use workloads::*;

pub const CLUSTER_LABEL: &str = "app.kubernetes.io/instance";
pub const COMPONENT_LABEL: &str = "apps.kubeblocks.io/component-name";
pub const TEMPLATE_LABEL: &str = "apps.kubeblocks.io/instance-template";
pub const POD_NAME_LABEL: &str = "apps.kubeblocks.io/pod-name";
pub const CLAIM_TEMPLATE_LABEL: &str = "apps.kubeblocks.io/vct-name";
pub const REVISION_LABEL: &str = "controller-revision-hash";
pub const ROLE_LABEL: &str = "kubeblocks.io/role";
pub const RESTART_ANNOTATION: &str = "kubeblocks.io/restart";
/// On a ConfigMap, a label with the digest of its data. On a pod, an annotation that maps the name
/// of each config to the digest that the pod has loaded.
pub const CONFIG_HASH: &str = "config.kubeblocks.io/config-hash";

pub type Strings = BTreeMap<String, String>;

/// The name that a component's Component, InstanceSet and ComponentParameter share.
pub fn workload_name(cluster: &str, component: &str) -> String {
    format!("{cluster}-{component}")
}

/// The labels that everything of one component carries.
pub fn component_labels(cluster: &str, component: &str) -> Strings {
    let labels = [
        ("app.kubernetes.io/managed-by", "kubeblocks"),
        (CLUSTER_LABEL, cluster),
        (COMPONENT_LABEL, component),
    ];
    labels.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// The cluster and the component that an object belongs to.
pub fn membership(object: &ObjectMeta) -> (&str, &str) {
    let label = |key| object.label(key).unwrap_or_default();
    (label(CLUSTER_LABEL), label(COMPONENT_LABEL))
}

/// The labels that `owner` hands to its children.
pub fn inherited_labels(owner: &ObjectMeta) -> Strings {
    let (cluster, component) = membership(owner);
    component_labels(cluster, component)
}

/// Whether a field is left out when its struct is written.
trait Omit {
    fn omit(&self) -> bool {
        false
    }
}

impl Omit for u32 {}
impl Omit for i64 {}
impl Omit for Quantity {}

impl Omit for bool {
    fn omit(&self) -> bool {
        !self
    }
}

impl<T> Omit for Option<T> {
    fn omit(&self) -> bool {
        self.is_none()
    }
}

macro_rules! omit_if_empty {
    ($($type:ty $(where $item:ident)?),*) => {$(
        impl$(<$item>)? Omit for $type {
            fn omit(&self) -> bool {
                self.is_empty()
            }
        }
    )*};
}

omit_if_empty!(String, Vec<T> where T, BTreeMap<String, T> where T);
