//! The Endpoints object, which came before slices.

use super::{Backends, Form, endpoint, labels, namesake, publishes_unready};
use crate::api::{KindId, Object};
use crate::cluster::actor::Turn;
use crate::cluster::pods::is_ready;
use crate::json::Json;

const ADDRESSES_MAX: usize = 1000;

#[derive(Default)]
pub struct Endpoints;

impl Form for Endpoints {
    const NAME: &'static str = "endpoint-controller";
    const OWNS: &'static [KindId] = &[];
    const NAMESAKE: Option<KindId> = Some(KindId::ENDPOINTS);

    fn publish(service: &Object, backends: Backends, turn: &mut Turn<'_>) -> Option<()> {
        let subsets: Vec<Json> = backends
            .into_iter()
            .filter_map(|(ports, pods)| subset(service, &ports, pods))
            .collect();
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
