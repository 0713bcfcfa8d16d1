//! Publishes the addresses of the pods behind a Service, in both of the forms that clients read.

mod legacy;
mod slices;

use indexmap::IndexMap;
pub use legacy::Endpoints;
use rustc_hash::FxBuildHasher;
pub use slices::Slices;

use super::controller::alters_standing;
use crate::api::{Change, Object};
use crate::cluster::actor::Turn;
use crate::cluster::index::alters;
use crate::cluster::pods::{containers, is_finished};
use crate::cluster::writes::reference;
use crate::json::Json;

const HEADLESS: &str = "service.kubernetes.io/headless";

/// `Null` for a Service whose endpoints are not ours to keep.
fn selector(service: &Json) -> Json {
    match &service["spec"]["selector"] {
        labels if labels.is_null() || service["spec"]["type"] == "ExternalName" => Json::Null,
        labels => map! {"matchLabels" => labels},
    }
}

fn alters_endpoint(change: &Change) -> bool {
    alters_standing(change) || alters(change, |pod| &pod["status"]["podIP"])
}

/// The pods that have an address, by their ports: a port that is named may differ from pod to pod.
fn backends(turn: &Turn<'_>, service: &Object) -> IndexMap<Json, Vec<Object>, FxBuildHasher> {
    let mut groups = IndexMap::<_, Vec<_>, _>::default();
    for pod in turn.pods_selected(service.namespace(), &selector(service)) {
        if !is_finished(&pod) && !pod["status"]["podIP"].is_null() {
            let ports =
                service["spec"]["ports"].items().iter().filter_map(|port| resolve(port, &pod));
            groups.entry(ports.collect()).or_default().push(pod);
        }
    }
    groups
}

fn resolve(port: &Json, pod: &Object) -> Option<Json> {
    let target = &port["targetPort"];
    let mut offered = containers(pod).flat_map(|container| container["ports"].items());
    let number = match target {
        Json::Str(_) => {
            &offered.find(|it| it["name"] == *target && it["protocol"] == port["protocol"])?["containerPort"]
        }
        _ => target,
    };
    Some(
        map! {"name" => port["name"].str(), "port" => number, "protocol" => &port["protocol"], "appProtocol" => &port["appProtocol"]},
    )
}

/// What both forms say of a pod.
fn endpoint(service: &Object, pod: &Object) -> Json {
    let mut target = reference(pod);
    target.remove("apiVersion");
    let in_domain = pod["spec"]["subdomain"] == **service.name();
    map! {"targetRef" => target, "nodeName" => &pod["spec"]["nodeName"], "hostname" => in_domain.then_some(&pod["spec"]["hostname"])}
}

fn publishes_unready(service: &Object) -> bool {
    service["spec"]["publishNotReadyAddresses"].is_true()
}

/// The labels of a Service, as its endpoints bear them.
fn labels(service: &Object) -> Json {
    let mut labels = service.labels().clone();
    labels.set(HEADLESS, (service["spec"]["clusterIP"] == "None").then_some(""));
    labels
}
