//! The operator's own settings, which ClickHouseOperatorConfiguration objects override.

use std::time::Duration;

use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::{Api, Client};

pub struct Settings {
    /// Whether pods carry the labels that `MaxNumberPerNode` and `PreviousTailAffinity` select.
    /// Upstream ships with this off, which disables both; here it starts on.
    pub append_scope: bool,
    /// How many shards are reconciled at once.
    pub shard_threads: usize,
    /// How long each wait for a StatefulSet lasts.
    pub timeout: Duration,
}

impl Settings {
    /// Where several objects give one setting, the last that is listed wins.
    pub async fn read(client: &Client) -> kube::Result<Settings> {
        let kind = GroupVersionKind::gvk(
            "clickhouse.altinity.com",
            "v1",
            "ClickHouseOperatorConfiguration",
        );
        let api = Api::<DynamicObject>::all_with(client.clone(), &ApiResource::from_gvk(&kind));
        let objects = api.list(&ListParams::default()).await?.items;
        let setting =
            |path| objects.iter().rev().find_map(|object| object.data["spec"].pointer(path));
        let number = |path| setting(path).and_then(|value| value.as_u64());
        Ok(Settings {
            append_scope: setting("/label/appendScope").is_none_or(|value| value == "yes"),
            shard_threads: number("/reconcile/runtime/reconcileShardsThreadsNumber").unwrap_or(5)
                as usize,
            timeout: Duration::from_secs(
                number("/reconcile/statefulSet/update/timeout").unwrap_or(300),
            ),
        })
    }
}
