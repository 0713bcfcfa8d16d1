//! The kinds that a server knows.

use std::sync::Arc;

use super::Revision;
use super::crd::Constraints;
use super::schema::Schema;
use crate::json::{Json, Text};

/// Names a stored kind for the life of a server, whatever its versions. Ids are small and dense.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KindId(pub u16);

impl KindId {
    pub const NAMESPACE: KindId = KindId(0);
    pub const NODE: KindId = KindId(1);
    pub const POD: KindId = KindId(2);
    pub const SERVICE: KindId = KindId(3);
    pub const ENDPOINTS: KindId = KindId(4);
    pub const ENDPOINT_SLICE: KindId = KindId(5);
    pub const CONFIG_MAP: KindId = KindId(6);
    pub const SECRET: KindId = KindId(7);
    pub const SERVICE_ACCOUNT: KindId = KindId(8);
    pub const PERSISTENT_VOLUME: KindId = KindId(9);
    pub const PERSISTENT_VOLUME_CLAIM: KindId = KindId(10);
    pub const STORAGE_CLASS: KindId = KindId(11);
    pub const DEPLOYMENT: KindId = KindId(12);
    pub const REPLICA_SET: KindId = KindId(13);
    pub const STATEFUL_SET: KindId = KindId(14);
    pub const DAEMON_SET: KindId = KindId(15);
    pub const CONTROLLER_REVISION: KindId = KindId(16);
    pub const JOB: KindId = KindId(17);
    pub const CRON_JOB: KindId = KindId(18);
    pub const POD_DISRUPTION_BUDGET: KindId = KindId(19);
    pub const PRIORITY_CLASS: KindId = KindId(20);
    pub const LEASE: KindId = KindId(21);
    pub const EVENT: KindId = KindId(22);
    pub const CUSTOM_RESOURCE_DEFINITION: KindId = KindId(23);
    pub const MUTATING_WEBHOOK_CONFIGURATION: KindId = KindId(24);
    pub const VALIDATING_WEBHOOK_CONFIGURATION: KindId = KindId(25);
    pub const LIMIT_RANGE: KindId = KindId(28);
    pub const RESOURCE_QUOTA: KindId = KindId(31);
    pub const INGRESS_CLASS: KindId = KindId(41);
    pub const ADMISSION_POLICY: KindId = KindId(55);
    pub const ADMISSION_POLICY_BINDING: KindId = KindId(56);
    pub const RESOURCE_CLAIM: KindId = KindId(59);
}

/// A built-in kind, or one that a CustomResourceDefinition made.
#[derive(Clone, Debug)]
pub struct Kind {
    pub id: KindId,
    /// Empty for the core group.
    pub group: Text,
    /// The version in which objects are stored.
    pub version: Text,
    /// Such as `ReplicaSet`.
    pub name: Text,
    /// Such as `ReplicaSetList`.
    pub list_name: Text,
    pub singular: Text,
    pub plural: Text,
    pub short_names: Vec<Text>,
    pub categories: Vec<Text>,
    pub namespaced: bool,
    /// The stored version first, served or not.
    pub versions: Vec<Arc<Version>>,
    /// The `spec` of the definition. `Null` for a built-in kind.
    pub definition: Json,
    /// When the definition last changed. Older objects may lack its defaults.
    pub defined_at: Revision,
}

/// One version of a kind.
#[derive(Clone, Debug)]
pub struct Version {
    /// The kind's own group, except for the Events of `events.k8s.io`.
    pub group: Text,
    /// Such as `v1`.
    pub name: Text,
    /// Such as `apps/v1`.
    pub api_version: Text,
    pub served: bool,
    pub schema: Schema,
    pub verbs: &'static [&'static str],
    pub subresources: Vec<&'static str>,
    /// This version's entry in the definition. `Null` for a built-in kind.
    pub definition: Json,
    pub(super) constraints: Option<Arc<Constraints>>,
}

impl Kind {
    pub fn is_custom(&self) -> bool {
        !self.definition.is_null()
    }

    pub fn is_served(&self) -> bool {
        self.versions.iter().any(|version| version.served)
    }

    /// The version in which objects are stored.
    pub fn stored(&self) -> &Arc<Version> {
        &self.versions[0]
    }

    /// The `apiVersion` of stored objects.
    pub fn api_version(&self) -> &Text {
        &self.stored().api_version
    }

    /// The schema of stored objects.
    pub fn schema(&self) -> &Schema {
        &self.stored().schema
    }

    /// The served version of this name or `apiVersion`; for `""`, the stored one if it is served.
    pub fn served(&self, version: &str) -> Option<&Arc<Version>> {
        self.versions.iter().find(|it| {
            it.served && (version.is_empty() || it.name == version || it.api_version == version)
        })
    }
}

impl Version {
    pub fn has(&self, subresource: &str) -> bool {
        self.subresources.contains(&subresource)
    }
}

/// Such as `apps/v1`, or `v1` for the core group.
pub fn api_version(group: &str, version: &str) -> Text {
    if group.is_empty() { version.into() } else { smol_str::format_smolstr!("{group}/{version}") }
}
