//! The StatefulSet of one host.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Affinity, Container, PodSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::{Resource, ResourceExt};
use serde::Deserialize;
use serde_json::json;

use super::affinity;
use super::labels::{self, key};
use super::normalize::Host;
use super::resource::{ClickHouseInstallation, PodTemplate};
use crate::operators::common::fingerprint;

const DEFAULT_IMAGE: &str = "clickhouse/clickhouse-server:latest";

/// The label that holds a digest of what was asked for, which the server's defaults do not alter.
const VERSION: &str = "object-version";

pub fn build(
    installation: &ClickHouseInstallation,
    host: &Host,
    template: Option<&PodTemplate>,
    append_scope: bool,
) -> serde_json::Result<StatefulSet> {
    let default = PodTemplate::default();
    let template = template.unwrap_or(&default);
    let mut labels = labels::identity(host);
    if append_scope {
        labels.extend(labels::scope(host));
    }
    labels.extend(installation.labels().clone());

    let given = Option::<ObjectMeta>::deserialize(&template.metadata)?.unwrap_or_default();
    let mut pod_labels = labels.clone();
    pod_labels.insert(key("ready"), "yes".into());
    pod_labels.extend(given.labels.unwrap_or_default());

    let name = host.stateful_set_name();
    let spec = json!({
        "replicas": 1,
        "serviceName": name,
        "podManagementPolicy": "OrderedReady",
        "updateStrategy": {"type": "RollingUpdate"},
        "selector": {"matchLabels": labels::identity(host)},
        "template": {
            "metadata": {"labels": pod_labels, "annotations": given.annotations},
            "spec": pod_spec(template, host)?,
        },
    });
    labels.insert(key(VERSION), fingerprint(spec.clone()));
    let metadata = ObjectMeta {
        name: Some(name),
        labels: Some(labels),
        owner_references: Some(installation.controller_owner_ref(&()).into_iter().collect()),
        ..ObjectMeta::default()
    };
    Ok(StatefulSet { metadata, spec: serde_json::from_value(spec)?, status: None })
}

fn pod_spec(template: &PodTemplate, host: &Host) -> serde_json::Result<PodSpec> {
    let mut spec = Option::<PodSpec>::deserialize(&template.spec)?.unwrap_or_default();
    if spec.containers.is_empty() {
        let image = Some(DEFAULT_IMAGE.into());
        spec.containers.push(Container {
            name: "clickhouse".into(),
            image,
            ..Container::default()
        });
    }
    affinity::extend(spec.affinity.get_or_insert_default(), template, host);
    spec.affinity.take_if(|affinity| *affinity == Affinity::default());
    Ok(spec)
}

pub fn is_same_version(a: &StatefulSet, b: &StatefulSet) -> bool {
    a.labels().get(&key(VERSION)) == b.labels().get(&key(VERSION))
}

/// Whether its pod exists and is on its latest template.
pub fn is_rolled_out(set: &StatefulSet) -> bool {
    set.status.as_ref().is_some_and(|status| {
        status.observed_generation == set.metadata.generation
            && status.current_replicas == Some(1)
            && status.updated_replicas == Some(1)
            && status.current_revision == status.update_revision
    })
}

pub fn is_ready(set: &StatefulSet) -> bool {
    set.status.as_ref().is_some_and(|status| status.ready_replicas == Some(1))
}
