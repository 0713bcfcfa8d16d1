//! The labels by which a host's pod is found.

use std::collections::BTreeMap;

use super::normalize::{Host, Position};

pub type Labels = BTreeMap<String, String>;

/// The full key of one of the operator's labels.
pub fn key(name: &str) -> String {
    format!("clickhouse.altinity.com/{name}")
}

/// The labels that tell one host from all others.
pub fn identity(host: &Host) -> Labels {
    Labels::from([
        (key("app"), "chop".into()),
        (key("namespace"), host.namespace.clone()),
        (key("chi"), host.installation.clone()),
        (key("cluster"), host.cluster.clone()),
        (key("shard"), host.shard.to_string()),
        (key("replica"), host.replica.to_string()),
    ])
}

/// The labels that `appendScope` adds.
pub fn scope(host: &Host) -> Labels {
    let cycles = |scope: &str, position: Position| {
        let figures = [
            ("Index", position.index),
            ("CycleSize", position.cycle_size),
            ("CycleIndex", position.cycle()),
            ("CycleOffset", position.offset()),
        ];
        figures.map(|(name, value)| (key(&format!("{scope}Scope{name}")), value))
    };
    [(key("shardScopeIndex"), host.replica), (key("replicaScopeIndex"), host.shard)]
        .into_iter()
        .chain(cycles("chi", host.in_installation))
        .chain(cycles("cluster", host.in_cluster))
        .map(|(key, value)| (key, value.to_string()))
        .collect()
}
