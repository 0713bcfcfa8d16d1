//! The kinds that a server knows.

use crate::json::Text;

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
}

/// A built-in kind, or one that a CustomResourceDefinition made.
#[derive(Debug)]
pub struct Kind {
    pub id: KindId,
    /// Empty for the core group.
    pub group: Text,
    /// The version in which objects are stored.
    pub version: Text,
    /// Such as `ReplicaSet`.
    pub name: Text,
    pub singular: Text,
    pub plural: Text,
    pub namespaced: bool,
}
