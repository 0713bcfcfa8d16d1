//! The columns of each built-in kind.

use super::cells::{self, NONE, UNSET, joined, shortened, text};
use super::{Column, Row, pod};

const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";

pub fn built_in(kind: &str) -> Vec<Column> {
    let own = workloads(kind)
        .or_else(|| network(kind))
        .or_else(|| storage(kind))
        .or_else(|| cluster(kind));
    own.unwrap_or_else(|| {
        vec![name(), field("Created At", "metadata.creationTimestamp", "").of_type("date")]
    })
}

fn workloads(kind: &str) -> Option<Vec<Column>> {
    let ready = || {
        Column::new("Ready", |row| {
            format!("{}/{}", row.at("status.readyReplicas").int(), row.at("spec.replicas").int())
        })
    };
    let containers = |path: &'static str| {
        Column::new("Containers", move |row| joined(row.each(path, "name"), "")).wide()
    };
    let images = |path: &'static str| {
        Column::new("Images", move |row| joined(row.each(path, "image"), "")).wide()
    };
    let selector = |path: &'static str| {
        Column::new("Selector", move |row| cells::selector(row.at(path))).wide()
    };
    let (pods, job_pods) =
        ("spec.template.spec.containers", "spec.jobTemplate.spec.template.spec.containers");
    let workload = |own: Vec<Column>| {
        let last = [age(), containers(pods), images(pods), selector("spec.selector")];
        [name()].into_iter().chain(own).chain(last).collect()
    };
    Some(match kind {
        "Pod" => vec![
            name(),
            Column::new("Ready", pod::ready),
            Column::new("Status", pod::status),
            Column::new("Restarts", pod::restarts),
            age(),
            field("IP", "status.podIP", NONE).wide(),
            field("Node", "spec.nodeName", NONE).wide(),
            field("Nominated Node", "status.nominatedNodeName", NONE).wide(),
            Column::new("Readiness Gates", pod::readiness_gates).wide(),
        ],
        "Deployment" => workload(vec![
            ready(),
            number("Up-to-date", "status.updatedReplicas").of_type("string"),
            number("Available", "status.availableReplicas").of_type("string"),
        ]),
        "ReplicaSet" => workload(vec![
            number("Desired", "spec.replicas"),
            number("Current", "status.replicas"),
            number("Ready", "status.readyReplicas"),
        ]),
        "StatefulSet" => vec![name(), ready(), age(), containers(pods), images(pods)],
        "DaemonSet" => workload(vec![
            number("Desired", "status.desiredNumberScheduled"),
            number("Current", "status.currentNumberScheduled"),
            number("Ready", "status.numberReady"),
            number("Up-to-date", "status.updatedNumberScheduled"),
            number("Available", "status.numberAvailable"),
            Column::new("Node Selector", |row| {
                cells::labels(row.at("spec.template.spec.nodeSelector"))
            }),
        ]),
        "Job" => workload(vec![
            Column::new("Status", cells::job_status),
            Column::new("Completions", cells::job_completions),
            Column::new("Duration", cells::job_duration),
        ]),
        "CronJob" => vec![
            name(),
            field("Schedule", "spec.schedule", ""),
            field("Timezone", "spec.timeZone", NONE),
            Column::new(
                "Suspend",
                |row| if row.at("spec.suspend").is_true() { "True" } else { "False" },
            )
            .of_type("boolean"),
            length("Active", "status.active"),
            Column::new("Last Schedule", |row| {
                joined(row.at("status").get("lastScheduleTime").map(|at| row.since(at)), NONE)
            }),
            age(),
            containers(job_pods),
            images(job_pods),
            selector("spec.jobTemplate.spec.selector"),
        ],
        "ControllerRevision" => vec![
            name(),
            Column::new("Controller", controller),
            number("Revision", "revision").of_type("string"),
            age(),
        ],
        "PodDisruptionBudget" => vec![
            name(),
            field("Min Available", "spec.minAvailable", "N/A"),
            field("Max Unavailable", "spec.maxUnavailable", "N/A"),
            number("Allowed Disruptions", "status.disruptionsAllowed"),
            age(),
        ],
        _ => return None,
    })
}

fn network(kind: &str) -> Option<Vec<Column>> {
    Some(match kind {
        "Service" => vec![
            name(),
            field("Type", "spec.type", ""),
            field("Cluster-IP", "spec.clusterIP", NONE),
            Column::new("External-IP", cells::external_addresses),
            Column::new("Port(s)", cells::service_ports),
            age(),
            Column::new("Selector", |row| cells::labels(row.at("spec.selector"))).wide(),
        ],
        "Endpoints" => vec![name(), Column::new("Endpoints", cells::endpoints), age()],
        "EndpointSlice" => vec![
            name(),
            field("AddressType", "addressType", ""),
            Column::new("Ports", |row| shortened(row.each("ports", "port"), UNSET)),
            Column::new("Endpoints", |row| {
                shortened(
                    row.at("endpoints")
                        .items()
                        .iter()
                        .flat_map(|it| it["addresses"].items())
                        .map(text),
                    UNSET,
                )
            }),
            age(),
        ],
        "Ingress" => vec![
            name(),
            field("Class", "spec.ingressClassName", NONE),
            Column::new("Hosts", |row| {
                shortened(row.each("spec.rules", "host").filter(|host| !host.is_empty()), "*")
            }),
            Column::new("Address", |row| joined(cells::balancer_addresses(row), "")),
            Column::new("Ports", |row| {
                if row.at("spec.tls").items().is_empty() { "80" } else { "80, 443" }
            }),
            age(),
        ],
        "NetworkPolicy" => vec![
            name(),
            Column::new("Pod-Selector", |row| cells::selector(row.at("spec.podSelector"))),
            age(),
        ],
        _ => return None,
    })
}

fn storage(kind: &str) -> Option<Vec<Column>> {
    let modes = |path: &'static str| {
        Column::new("Access Modes", move |row| cells::access_modes(row.at(path)))
    };
    let class = || field("StorageClass", "spec.storageClassName", "");
    let attributes = || field("VolumeAttributesClass", "spec.volumeAttributesClassName", UNSET);
    let volume_mode = || field("VolumeMode", "spec.volumeMode", UNSET).wide();
    Some(match kind {
        "PersistentVolume" => vec![
            name(),
            field("Capacity", "spec.capacity.storage", "0"),
            modes("spec.accessModes"),
            field("Reclaim Policy", "spec.persistentVolumeReclaimPolicy", ""),
            Column::new("Status", cells::volume_status),
            pair("Claim", "spec.claimRef.namespace", "spec.claimRef.name"),
            class(),
            attributes(),
            field("Reason", "status.reason", ""),
            age(),
            volume_mode(),
        ],
        "PersistentVolumeClaim" => vec![
            name(),
            Column::new("Status", cells::volume_status),
            field("Volume", "spec.volumeName", ""),
            field("Capacity", "status.capacity.storage", ""),
            modes("status.accessModes"),
            class(),
            attributes(),
            age(),
            volume_mode(),
        ],
        "StorageClass" => vec![
            Column { format: "name".into(), ..Column::new("Name", class_name) },
            field("Provisioner", "provisioner", ""),
            field("ReclaimPolicy", "reclaimPolicy", ""),
            field("VolumeBindingMode", "volumeBindingMode", ""),
            Column::new("AllowVolumeExpansion", |row| row.at("allowVolumeExpansion").is_true()),
            age(),
        ],
        "ConfigMap" => {
            let keys = |row: Row<'_>| {
                row.at("data").entries().len() + row.at("binaryData").entries().len()
            };
            vec![name(), Column::new("Data", keys), age()]
        }
        "Secret" => vec![
            name(),
            field("Type", "type", ""),
            Column::new("Data", |row| row.at("data").entries().len()),
            age(),
        ],
        _ => return None,
    })
}

fn cluster(kind: &str) -> Option<Vec<Column>> {
    let address = |name, kind: &'static str| {
        Column::new(name, move |row| {
            joined([text(&row.at("status.addresses").find("type", kind)["address"])], NONE)
        })
        .wide()
    };
    let subjects = |kind: &'static str| {
        Column::new(&format!("{kind}s"), move |row| cells::subjects(row, kind)).wide()
    };
    Some(match kind {
        "Node" => vec![
            name(),
            Column::new("Status", cells::node_status),
            Column::new("Roles", cells::node_roles),
            age(),
            field("Version", "status.nodeInfo.kubeletVersion", ""),
            address("Internal-IP", "InternalIP"),
            address("External-IP", "ExternalIP"),
            field("OS-Image", "status.nodeInfo.osImage", "<unknown>").wide(),
            field("Kernel-Version", "status.nodeInfo.kernelVersion", "<unknown>").wide(),
            field("Container-Runtime", "status.nodeInfo.containerRuntimeVersion", "<unknown>")
                .wide(),
        ],
        "Event" => events(),
        "Namespace" => vec![name(), field("Status", "status.phase", ""), age()],
        "ServiceAccount" => vec![name(), length("Secrets", "secrets").of_type("string"), age()],
        "Lease" => vec![name(), field("Holder", "spec.holderIdentity", ""), age()],
        "PriorityClass" => vec![
            name(),
            number("Value", "value"),
            Column::new("Global-Default", |row| row.at("globalDefault").is_true())
                .of_type("boolean"),
            age(),
            field("PreemptionPolicy", "preemptionPolicy", ""),
        ],
        "RoleBinding" | "ClusterRoleBinding" => vec![
            name(),
            pair("Role", "roleRef.kind", "roleRef.name"),
            age(),
            subjects("User"),
            subjects("Group"),
            subjects("ServiceAccount"),
        ],
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            vec![name(), length("Webhooks", "webhooks"), age()]
        }
        _ => return None,
    })
}

fn events() -> Vec<Column> {
    const TIMES: [&str; 4] =
        ["series.lastObservedTime", "lastTimestamp", "firstTimestamp", "eventTime"];
    vec![
        Column::new("Last Seen", |row| cells::first_age(row, &TIMES)),
        field("Type", "type", ""),
        field("Reason", "reason", ""),
        Column::new("Object", |row| {
            format!(
                "{}/{}",
                row.at("involvedObject.kind").str().to_lowercase(),
                row.at("involvedObject.name").str()
            )
        }),
        field("Subobject", "involvedObject.fieldPath", "").wide(),
        Column::new("Source", cells::event_source).wide(),
        Column::new("Message", |row| row.at("message").str().trim().to_owned()),
        Column::new("First Seen", |row| cells::first_age(row, &TIMES[2..])).wide(),
        Column::new("Count", |row| {
            row.at("series.count").as_i64().unwrap_or(row.at("count").int().max(1))
        })
        .wide(),
        name().wide(),
    ]
}

pub fn name() -> Column {
    Column { format: "name".into(), ..field("Name", "metadata.name", "") }
}

pub fn age() -> Column {
    Column::new("Age", |row| row.since(row.at("metadata.creationTimestamp")))
}

fn field(name: &str, path: &'static str, absent: &'static str) -> Column {
    Column::new(name, move |row| joined([text(row.at(path))], absent))
}

fn number(name: &str, path: &'static str) -> Column {
    Column::new(name, move |row| row.at(path).int()).of_type("integer")
}

fn length(name: &str, path: &'static str) -> Column {
    Column::new(name, move |row| row.at(path).items().len()).of_type("integer")
}

/// Two fields with a slash between them, or nothing.
fn pair(name: &str, first: &'static str, second: &'static str) -> Column {
    Column::new(name, move |row| {
        joined(
            row.at(second).as_str().map(|second| format!("{}/{second}", row.at(first).str())),
            "",
        )
    })
}

fn class_name(row: Row<'_>) -> String {
    let mark =
        if row.at("metadata.annotations")[DEFAULT_CLASS] == "true" { " (default)" } else { "" };
    format!("{}{mark}", row.at("metadata.name").str())
}

/// As in `statefulset.apps/web`.
fn controller(row: Row<'_>) -> String {
    let owner = row
        .at("metadata.ownerReferences")
        .items()
        .iter()
        .find(|owner| owner["controller"].is_true());
    let name = owner.map(|owner| {
        let group = owner["apiVersion"]
            .str()
            .split_once('/')
            .map(|(group, _)| format!(".{group}"))
            .unwrap_or_default();
        format!("{}{group}/{}", owner["kind"].str().to_lowercase(), owner["name"].str())
    });
    joined(name, NONE)
}
