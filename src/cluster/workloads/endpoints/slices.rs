//! EndpointSlices.

use std::collections::BTreeMap;

use super::{Backends, Form, endpoint, labels, publishes_unready};
use crate::api::{KindId, Object};
use crate::cluster::actor::Turn;
use crate::cluster::kubelet::node::ZONE_LABEL;
use crate::cluster::pods::{is_ready, node_key, node_name};
use crate::cluster::workloads::owned;
use crate::json::{Json, Text};

const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";
const MANAGER: &str = "endpointslice-controller.k8s.io";
const ENDPOINTS_MAX: usize = 100;

#[derive(Default)]
pub struct Slices;

/// What a slice is to hold.
#[derive(Default)]
struct Draft {
    ports: Json,
    endpoints: Vec<Json>,
}

impl Form for Slices {
    const NAME: &'static str = "endpoint-slice-controller";
    const OWNS: &'static [KindId] = &[KindId::ENDPOINT_SLICE];
    const NAMESAKE: Option<KindId> = None;

    fn publish(service: &Object, backends: Backends, turn: &mut Turn<'_>) -> Option<()> {
        (!service.is_terminating()).then_some(())?;
        let mut slices = owned::controlled(turn, service, KindId::ENDPOINT_SLICE);
        slices.retain(|slice| slice.labels()[MANAGED_BY] == MANAGER && !slice.is_terminating());
        let (kept, mut fresh) = arrange(turn, service, backends, &slices);
        // An empty slice tells a Service without endpoints from one that is yet to be looked at.
        if fresh.is_empty() && kept.iter().all(|draft| draft.endpoints.is_empty()) {
            fresh.push(Draft::default());
        }
        for (slice, draft) in slices.iter().zip(kept) {
            match if draft.endpoints.is_empty() { fresh.pop() } else { Some(draft) } {
                Some(draft) => {
                    drop(turn.update(slice, fill(slice.json().clone(), service, draft))?)
                }
                None => turn.delete(slice).then_some(())?,
            }
        }
        let mut metadata = owned::metadata(service, &Json::Null);
        metadata.set("generateName", format!("{}-", service.name()));
        let blank = map! {"metadata" => metadata, "addressType" => "IPv4"};
        fresh.into_iter().try_for_each(|draft| {
            turn.create(KindId::ENDPOINT_SLICE, fill(blank.clone(), service, draft)).ok().map(drop)
        })
    }
}

/// A draft for each of `slices`, and more for what they cannot hold. An endpoint stays where it is.
fn arrange(
    turn: &Turn<'_>,
    service: &Object,
    backends: Backends,
    slices: &[Object],
) -> (Vec<Draft>, Vec<Draft>) {
    let mut kept: Vec<Draft> = slices.iter().map(|_| Draft::default()).collect();
    let mut fresh = Vec::new();
    for (ports, pods) in backends {
        let mut homeless: BTreeMap<Text, Json> =
            pods.iter().map(|pod| (pod.name().clone(), describe(turn, service, pod))).collect();
        let fitting = kept
            .iter_mut()
            .zip(slices)
            .filter(|(_, slice)| slice["ports"].items() == ports.items());
        let fitting: Vec<&mut Draft> = fitting
            .map(|(draft, slice)| {
                let names =
                    slice["endpoints"].items().iter().map(|old| old["targetRef"]["name"].str());
                *draft = Draft {
                    ports: ports.clone(),
                    endpoints: names.filter_map(|name| homeless.remove(name)).collect(),
                };
                draft
            })
            .collect();
        let mut homeless = homeless.into_values();
        for draft in fitting {
            let room = ENDPOINTS_MAX.saturating_sub(draft.endpoints.len());
            draft.endpoints.extend(homeless.by_ref().take(room));
        }
        let rest: Vec<Json> = homeless.collect();
        fresh.extend(
            rest.chunks(ENDPOINTS_MAX)
                .map(|chunk| Draft { ports: ports.clone(), endpoints: chunk.to_vec() }),
        );
    }
    (kept, fresh)
}

fn describe(turn: &Turn<'_>, service: &Object, pod: &Object) -> Json {
    let (serving, terminating) = (is_ready(pod), pod.is_terminating());
    let ready = publishes_unready(service) || (serving && !terminating);
    let node = turn.server.get(&node_key(node_name(pod)));
    let mut endpoint = endpoint(service, pod);
    endpoint.set("addresses", list![&pod["status"]["podIP"]]);
    endpoint.set(
        "conditions",
        map! {"ready" => ready, "serving" => serving, "terminating" => terminating},
    );
    endpoint.set("zone", node.map(|node| &node.labels()[ZONE_LABEL]));
    endpoint
}

fn fill(mut slice: Json, service: &Object, draft: Draft) -> Json {
    let mut labels = labels(service);
    labels.set("kubernetes.io/service-name", service.name());
    labels.set(MANAGED_BY, MANAGER);
    slice["metadata"].set("labels", labels);
    for (field, items) in [("ports", draft.ports), ("endpoints", draft.endpoints.into())] {
        if slice.get(field).map_or(&[][..], Json::items) != items.items() {
            slice.set(field, (!items.items().is_empty()).then_some(items));
        }
    }
    slice
}
