//! The Endpoints object, which came before slices.

use rustc_hash::FxHashMap;

use super::{alters_endpoint, backends, endpoint, labels, publishes_unready};
use crate::api::{Change, Key, KindId, Object, Server};
use crate::cluster::actor::Turn;
use crate::cluster::pods::is_ready;
use crate::cluster::workloads::controller::Controller;
use crate::cluster::workloads::selectors::Selectors;
use crate::json::Json;

const ADDRESSES_MAX: usize = 1000;

/// Remembers how many pods each Service has.
#[derive(Default)]
pub struct Endpoints(FxHashMap<Key, i64>);

impl Controller for Endpoints {
    const NAME: &'static str = "endpoint-controller";
    const KIND: KindId = KindId::SERVICE;

    fn heeds(service: &Object, _: bool) -> bool {
        !super::selector(service).is_null()
    }

    fn sync(&mut self, service: &Object, turn: &mut Turn<'_>) -> Option<()> {
        (!super::selector(service).is_null()).then_some(())?;
        let groups = backends(turn, service);
        self.0.insert(service.key().clone(), groups.values().map(|pods| pods.len() as i64).sum());
        let subsets: Vec<Json> =
            groups.into_iter().filter_map(|(ports, pods)| subset(service, &ports, pods)).collect();
        let mut labels = labels(service);
        labels.set("endpoints.kubernetes.io/managed-by", Self::NAME);
        let old = turn.get(&namesake(service.key(), KindId::ENDPOINTS));
        let blank = || map! {"metadata" => map! {"name" => service.name(), "namespace" => service.namespace()}};
        let mut body = old.as_deref().cloned().unwrap_or_else(blank);
        body["metadata"].set("labels", labels);
        body.set("subsets", (!subsets.is_empty()).then_some(subsets));
        match old {
            Some(old) => turn.update(&old, body).map(drop),
            None => turn.create(KindId::ENDPOINTS, body).ok().map(drop),
        }
    }

    fn forget(&mut self, gone: &Object) {
        self.0.remove(gone.key());
    }

    fn selector(service: &Json) -> Json {
        super::selector(service)
    }

    fn minds(change: &Change) -> bool {
        alters_endpoint(change)
    }

    fn concerned(change: &Change, _: &Server, selectors: &Selectors) -> Vec<Key> {
        if change.key().kind == KindId::ENDPOINTS && change.new.is_none() {
            return vec![namesake(change.key(), KindId::SERVICE)];
        }
        selectors.selecting_pod(change)
    }

    /// Endpoints have no owner reference for the garbage collector to go by.
    fn leftover(change: &Change, _: &Server) -> Option<Key> {
        (change.key().kind == KindId::SERVICE && change.new.is_none())
            .then(|| namesake(change.key(), KindId::ENDPOINTS))
    }

    fn tidy(endpoints: &Object, turn: &mut Turn<'_>) {
        if turn.get(&namesake(endpoints.key(), KindId::SERVICE)).is_none() {
            turn.delete(endpoints);
        }
    }

    fn size(&self, service: &Object) -> i64 {
        self.0.get(service.key()).copied().unwrap_or_default()
    }
}

fn subset(service: &Object, ports: &Json, mut pods: Vec<Object>) -> Option<Json> {
    pods.retain(|pod| publishes_unready(service) || !pod.is_terminating());
    pods.sort_by_cached_key(|pod| pod["status"]["podIP"].text());
    pods.truncate(ADDRESSES_MAX);
    // Only a Service that has no ports at all publishes addresses without any.
    if pods.is_empty() || (ports.items().is_empty() && !service["spec"]["ports"].items().is_empty())
    {
        return None;
    }
    let mut subset = map! {};
    for pod in &pods {
        let mut address = endpoint(service, pod);
        address.set("ip", &pod["status"]["podIP"]);
        let list = if publishes_unready(service) || is_ready(pod) {
            "addresses"
        } else {
            "notReadyAddresses"
        };
        subset[list].list_mut().push(address);
    }
    for mut port in ports.items().iter().cloned() {
        if port["name"] == "" {
            port.remove("name");
        }
        subset["ports"].list_mut().push(port);
    }
    Some(subset)
}

fn namesake(key: &Key, kind: KindId) -> Key {
    Key { kind, ..key.clone() }
}
