//! KubeBlocks: one manager process whose controllers meet only in the API.
//!
//! A Cluster is split into Components, a Component becomes an InstanceSet, and an InstanceSet runs
//! pods. OpsRequests edit the Cluster and follow the result. The parameter controllers render
//! configuration files and roll them out.

mod cluster;
mod component;
mod instanceset;
mod manager;
mod naming;
mod ops;
mod parameters;
mod types;
mod variant;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::Operator;
use manager::{Cache, Manager, Writer};
use types::*;
use variant::{VARIANTS, Variant};

pub(super) const OPERATOR: Operator =
    Operator { name: "kubeblocks", variants: &VARIANTS, crds: include_str!("crds.yaml"), run };

/// Where the operator looks for its settings.
const OPERATOR_NAMESPACE: &str = "kb-system";

/// What all the controllers share.
struct Context {
    variant: Variant,
    api: Writer,
    clusters: Cache<ClusterSpec>,
    components: Cache<ComponentSpec>,
    component_definitions: Cache<ComponentDefinitionSpec>,
    instance_sets: Cache<InstanceSetSpec>,
    requests: Cache<OpsRequestSpec>,
    parameters_definitions: Cache<ParametersDefinitionSpec>,
    component_parameters: Cache<ComponentParameterSpec>,
    config_maps: Cache<Files>,
    claims: Cache<ClaimSpec>,
    pods: Cache<PodSpec>,
}

impl Context {
    /// Whether pods are resized rather than recreated: a setting of the operator, off by default.
    fn resizes_in_place(&self) -> bool {
        let settings = self.config_maps.get(OPERATOR_NAMESPACE, "kubeblocks-manager-config");
        settings.is_ok_and(|settings| {
            settings.spec.get("IN_PLACE_POD_VERTICAL_SCALING").is_some_and(|on| on == "true")
        })
    }
}

fn run(client: kube::Client, variant: &str) -> BoxFuture<'static, ()> {
    let mut manager = Manager::new(client.clone());
    let cx = Context {
        variant: Variant::named(variant),
        api: Writer::new(client),
        clusters: manager.cache(),
        components: manager.cache(),
        component_definitions: manager.cache(),
        instance_sets: manager.cache(),
        requests: manager.cache(),
        parameters_definitions: manager.cache(),
        component_parameters: manager.cache(),
        config_maps: manager.cache(),
        claims: manager.cache(),
        pods: manager.cache(),
    };
    let controllers = vec![
        cluster::controller(&cx),
        component::controller(&cx),
        component::definition_controller(&cx),
        instanceset::controller(&cx),
        ops::controller(&cx),
        parameters::definition::controller(&cx),
        parameters::driven::controller(&cx),
        parameters::render::controller(&cx),
        parameters::extension::controller(&cx),
        parameters::reconfigure::controller(&cx),
    ];
    manager.run(cx, controllers).boxed()
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("every map has string keys")
}
