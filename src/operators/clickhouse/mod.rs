//! Altinity's ClickHouseInstallation controller, as far as it decides where pods may run.
//!
//! Upstream numbers its hosts before it can look up the pod templates, so `MaxNumberPerNode` means
//! one per node; and the entries that `CircularReplication` expands into get no `topologyKey`.

mod affinity;
mod labels;
mod normalize;
mod reconcile;
mod resource;
mod rollout;
mod settings;
mod stateful_set;
#[cfg(test)]
mod worked_examples;

use std::sync::Arc;

use futures::{FutureExt, StreamExt, future};
use kube::runtime::events::{Recorder, Reporter};
use kube::runtime::reflector::Store;
use kube::runtime::{Controller, watcher};
use kube::{Api, Client};

use super::Operator;
use super::common::Backoff;
use resource::ClickHouseInstallation;

pub const OPERATOR: Operator = Operator {
    name: "clickhouse",
    variants: &[
        "upstream",
        "fixed",
        "only-numbering",
        "only-topology-key",
        "only-circular-count",
        "without-numbering",
        "without-topology-key",
        "without-circular-count",
    ],
    crds: include_str!("crds.yaml"),
    run: |client, variant| run(client, Fixes::of(variant)).boxed(),
};

/// The three parts of the upstream fix.
#[derive(Clone, Copy)]
struct Fixes {
    /// Numbering reads the list of pod templates, not the index that is filled later.
    numbering: bool,
    /// Entries that a shortcut expands into inherit its `topologyKey`.
    topology_key: bool,
    /// Numbering counts `CircularReplication` as the `MaxNumberPerNode` that it will expand into.
    circular_count: bool,
}

impl Fixes {
    fn of(variant: &str) -> Fixes {
        let known = OPERATOR.variants;
        assert!(
            known.contains(&variant),
            "clickhouse has no variant `{variant}` (known: {known:?})"
        );
        let has = |fix| match variant.split_once('-') {
            Some(("only", part)) => part == fix,
            Some((_, part)) => part != fix,
            None => variant == "fixed",
        };
        Fixes {
            numbering: has("numbering"),
            topology_key: has("topology-key"),
            circular_count: has("circular-count"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error("a pod template is malformed: {0}")]
    Template(#[from] serde_json::Error),
    #[error("StatefulSet {0} did not become ready after its update")]
    UpdateTimedOut(String),
    #[error("StatefulSet {0} was deleted while it was starting")]
    Vanished(String),
    #[error("the installation changed during the reconcile")]
    Superseded,
}

type Result<T, E = Error> = std::result::Result<T, E>;

struct Context {
    client: Client,
    fixes: Fixes,
    installations: Store<ClickHouseInstallation>,
    recorder: Recorder,
    backoff: Backoff,
}

async fn run(client: Client, fixes: Fixes) {
    let controller = Controller::new(Api::all(client.clone()), watcher::Config::default());
    let reporter = Reporter { controller: "clickhouse-operator".into(), instance: None };
    let context = Context {
        recorder: Recorder::new(client.clone(), reporter),
        client,
        fixes,
        installations: controller.store(),
        backoff: Backoff::default(),
    };
    controller
        .run(reconcile::reconcile, reconcile::retry, Arc::new(context))
        .for_each(|_| future::ready(()))
        .await;
}
