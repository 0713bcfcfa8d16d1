//! Publishes the addresses of the pods behind a Service, in both of the forms that clients read.

mod legacy;
mod slices;

use std::marker::PhantomData;

use indexmap::IndexMap;
pub use legacy::Endpoints;
use rustc_hash::{FxBuildHasher, FxHashMap};
pub use slices::Slices;

use super::controller::{Controller, alters_standing};
use super::selectors::Selectors;
use crate::api::{Change, Key, KindId, Object, Server};
use crate::cluster::actor::Turn;
use crate::cluster::index::alters;
use crate::cluster::pods::{containers, is_finished};
use crate::cluster::writes::reference;
use crate::json::Json;

const HEADLESS: &str = "service.kubernetes.io/headless";

/// The pods that have an address, by their ports: a port that is named may differ from pod to pod.
type Backends = IndexMap<Json, Vec<Object>, FxBuildHasher>;

/// One form in which addresses are published.
pub trait Form: Default + Send {
    const NAME: &'static str;
    const OWNS: &'static [KindId];
    /// The kind of the object that has the Service's name and no owner reference, if there is one.
    const NAMESAKE: Option<KindId>;

    fn publish(service: &Object, backends: Backends, turn: &mut Turn<'_>) -> Option<()>;
}

/// Remembers how many pods each Service has.
#[derive(Default)]
pub struct Publisher<F>(FxHashMap<Key, i64>, PhantomData<F>);

impl<F: Form> Controller for Publisher<F> {
    const NAME: &'static str = F::NAME;
    const KIND: KindId = KindId::SERVICE;
    const OWNS: &'static [KindId] = F::OWNS;

    fn heeds(service: &Object, _: bool) -> bool {
        !selector(service).is_null()
    }

    fn sync(&mut self, service: &Object, turn: &mut Turn<'_>) -> Option<()> {
        (!selector(service).is_null()).then_some(())?;
        let backends = backends(turn, service);
        self.0.insert(service.key().clone(), backends.values().map(|pods| pods.len() as i64).sum());
        F::publish(service, backends, turn)
    }

    fn forget(&mut self, gone: &Object) {
        self.0.remove(gone.key());
    }

    fn selector(service: &Json) -> Json {
        selector(service)
    }

    fn minds(change: &Change) -> bool {
        alters_standing(change) || alters(change, |pod| &pod["status"]["podIP"])
    }

    fn concerned(change: &Change, _: &Server, selectors: &Selectors) -> Vec<Key> {
        if Some(change.key().kind) == F::NAMESAKE && change.new.is_none() {
            return vec![namesake(change.key(), KindId::SERVICE)];
        }
        selectors.selecting_pod(change)
    }

    fn leftover(change: &Change, _: &Server) -> Option<Key> {
        let kind =
            F::NAMESAKE.filter(|_| change.key().kind == KindId::SERVICE && change.new.is_none())?;
        Some(namesake(change.key(), kind))
    }

    fn tidy(leftover: &Object, turn: &mut Turn<'_>) {
        if turn.get(&namesake(leftover.key(), KindId::SERVICE)).is_none() {
            turn.delete(leftover);
        }
    }

    fn size(&self, service: &Object) -> i64 {
        self.0.get(service.key()).copied().unwrap_or_default()
    }
}

fn namesake(key: &Key, kind: KindId) -> Key {
    Key { kind, ..key.clone() }
}

/// `Null` for a Service whose endpoints are not ours to keep.
fn selector(service: &Json) -> Json {
    match &service["spec"]["selector"] {
        labels if labels.is_null() || service["spec"]["type"] == "ExternalName" => Json::Null,
        labels => map! {"matchLabels" => labels},
    }
}

fn backends(turn: &Turn<'_>, service: &Object) -> Backends {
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
