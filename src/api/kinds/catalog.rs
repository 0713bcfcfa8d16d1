//! Which kind has which rules, and the rules of the kinds that are stored with little more than defaults.

use super::check::Check::{self, *};
use super::fill::Fill::{self, Bool, Empty, Int, Str};
use super::fill::{Fills, or, or_each};
use super::{
    PLAIN, Rules, access, admission, apps, batch, cluster, config, event, limit_range, network,
    pod, quota, service, storage,
};
use crate::api::names;
use crate::json::Json;

pub fn rules(group: &str, kind: &str) -> &'static Rules {
    match (group.strip_suffix(".k8s.io").unwrap_or(group), kind) {
        ("", "Pod") => &pod::POD,
        ("", "PodTemplate") => &pod::TEMPLATE,
        ("", "ConfigMap") => &config::CONFIG_MAP,
        ("", "Secret") => &config::SECRET,
        ("", "Service") => &service::SERVICE,
        ("", "Endpoints") => &network::ENDPOINTS,
        ("", "Namespace") => &cluster::NAMESPACE,
        ("", "Node") => &cluster::NODE,
        ("", "PersistentVolume") => &storage::VOLUME,
        ("", "PersistentVolumeClaim") => &storage::CLAIM,
        ("", "ReplicationController") => &apps::REPLICATION_CONTROLLER,
        ("", "LimitRange") => &limit_range::LIMIT_RANGE,
        ("", "ResourceQuota") => &quota::QUOTA,
        ("", "ServiceAccount") | ("resource", "ResourceClaimTemplate") => &RETURNED,
        ("" | "events", "Event") => &event::EVENT,
        ("apps", "Deployment") => &apps::DEPLOYMENT,
        ("apps", "ReplicaSet") => &apps::REPLICA_SET,
        ("apps", "StatefulSet") => &apps::STATEFUL_SET,
        ("apps", "DaemonSet") => &apps::DAEMON_SET,
        ("apps", "ControllerRevision") => &apps::CONTROLLER_REVISION,
        ("batch", "Job") => &batch::JOB,
        ("batch", "CronJob") => &batch::CRON_JOB,
        ("policy", "PodDisruptionBudget") => &cluster::DISRUPTION_BUDGET,
        ("autoscaling", "HorizontalPodAutoscaler") => &AUTOSCALER,
        ("coordination", "Lease") => &cluster::LEASE,
        ("scheduling", "PriorityClass") => &cluster::PRIORITY_CLASS,
        ("discovery", "EndpointSlice") => &network::ENDPOINT_SLICE,
        ("networking", "NetworkPolicy") => &network::POLICY,
        ("networking", "Ingress") => &network::INGRESS,
        ("networking", "IngressClass") => &INGRESS_CLASS,
        ("networking", "IPAddress") => &FREELY_NAMED,
        ("networking", "ServiceCIDR") | ("apiregistration", "APIService") => &WITH_STATUS,
        ("rbac.authorization", "Role" | "ClusterRole") => &access::ROLE,
        ("rbac.authorization", "RoleBinding" | "ClusterRoleBinding") => &access::BINDING,
        ("storage", "StorageClass") => &storage::CLASS,
        ("storage", "CSIDriver") => &CSI_DRIVER,
        ("storage", "CSINode") => &CSI_NODE,
        ("storage", "VolumeAttachment") => &VOLUME_ATTACHMENT,
        ("storage", "VolumeAttributesClass") => &VOLUME_ATTRIBUTES_CLASS,
        ("node", "RuntimeClass") => &RUNTIME_CLASS,
        ("certificates", "CertificateSigningRequest") => &SIGNING_REQUEST,
        ("resource", "DeviceClass" | "ResourceSlice") => &DEVICES,
        ("resource", "ResourceClaim") => &RESOURCE_CLAIM,
        ("flowcontrol.apiserver", _) => &FLOW_CONTROL,
        ("admissionregistration", "MutatingWebhookConfiguration") => &MUTATING_WEBHOOKS,
        ("admissionregistration", "ValidatingWebhookConfiguration") => &VALIDATING_WEBHOOKS,
        ("admissionregistration", "ValidatingAdmissionPolicy") => &ADMISSION_POLICY,
        ("admissionregistration", "ValidatingAdmissionPolicyBinding") => &ADMISSION_BINDING,
        _ => &CONDITIONAL,
    }
}

const CONDITIONAL: Rules = Rules {
    strict_finalizers: false,
    metadata_passes: (0, 1),
    unconditional_update: false,
    ..PLAIN
};
const RETURNED: Rules = Rules { returns_deleted: true, ..PLAIN };
const WITH_STATUS: Rules = Rules { first_status: Some(|_| map! {}), ..PLAIN };
const FREELY_NAMED: Rules = Rules { name: names::path_segment, ..PLAIN };
const CSI_NODE: Rules = Rules { returns_deleted: true, ..CONDITIONAL };
const DEVICES: Rules = Rules { generation: &["spec"], ..RETURNED };
const FLOW_CONTROL: Rules = Rules { generation: &["spec"], ..WITH_STATUS };
const RESOURCE_CLAIM: Rules = Rules { returns_deleted: true, ..WITH_STATUS };
const RUNTIME_CLASS: Rules = Rules { create_on_update: true, ..CONDITIONAL };
const VOLUME_ATTACHMENT: Rules =
    Rules { first_status: Some(|_| map! {"attached" => false}), ..CSI_NODE };
const VOLUME_ATTRIBUTES_CLASS: Rules = Rules {
    admit: |write, class| admission::protect(write, class, "kubernetes.io/vac-protection"),
    ..RETURNED
};
const SIGNING_REQUEST: Rules =
    Rules { name: names::path_segment, selectable: &["spec.signerName"], ..PLAIN };

const INGRESS_CLASS: Rules = Rules {
    defaults: &[("spec", Fill::In(&[("parameters", Fill::In(&[("scope", Str("Cluster"))]))]))],
    generation: &["spec"],
    ..PLAIN
};

const CSI_DRIVER: Rules = Rules {
    defaults: &[(
        "spec",
        Fill::In(&[
            ("attachRequired", Bool(true)),
            ("podInfoOnMount", Bool(false)),
            ("storageCapacity", Bool(false)),
            ("requiresRepublish", Bool(false)),
            ("seLinuxMount", Bool(false)),
            ("fsGroupPolicy", Str("ReadWriteOnceWithFSType")),
            ("", Fill::With(|spec| or(spec, "volumeLifecycleModes", list!["Persistent"]))),
        ]),
    )],
    ..CSI_NODE
};

const AUTOSCALER: Rules = Rules {
    metadata_passes: (0, 1),
    defaults: &[(
        "spec",
        Fill::In(&[
            ("minReplicas", Int(1)),
            ("behavior", Fill::With(scaling_behaviour)),
            (
                "",
                Fill::With(|spec| {
                    let target = map! {"type" => "Utilization", "averageUtilization" => 80};
                    or(
                        spec,
                        "metrics",
                        list![
                            map! {"type" => "Resource", "resource" => map! {"name" => "cpu", "target" => target}}
                        ],
                    );
                }),
            ),
        ]),
    )],
    validate: |scaler, write| {
        let (target, old) =
            (scaler.at("spec.scaleTargetRef"), &write.before()["spec"]["scaleTargetRef"]);
        let is_new = target["apiVersion"] != old["apiVersion"] || target["kind"] != old["kind"];
        let ungrouped =
            !target["apiVersion"].str().contains('/') && target["kind"] != "ReplicationController";
        target
            .at("apiVersion")
            .invalid_if(is_new && ungrouped, "apiVersion must specify API group");
    },
    validate_status: |scaler, _| {
        scaler.check(&[
            ("status.currentReplicas", NonNegative),
            ("status.desiredReplicas", NonNegative),
        ])
    },
    first_status: Some(|_| {
        [("currentMetrics", Json::Null), ("desiredReplicas", 0.into())]
            .into_iter()
            .collect::<crate::json::Map>()
            .into()
    }),
    checks: &[(
        "spec",
        In(&[
            ("minReplicas", Range(1, i64::MAX, "must be greater than or equal to 1")),
            ("maxReplicas", Range(1, i64::MAX, "must be greater than 0")),
            (
                "",
                With(|spec| {
                    let outside = spec["metrics"]
                        .items()
                        .iter()
                        .any(|metric| matches!(metric["type"].str(), "Object" | "External"));
                    let fault = "must specify at least one Object or External metric to support scaling to zero replicas";
                    spec.at("metrics").forbidden_if(spec["minReplicas"] == 0 && !outside, fault);
                    let most = spec.at("maxReplicas");
                    most.invalid_if(
                        most.int() < spec["minReplicas"].int(),
                        "must be greater than or equal to `minReplicas`",
                    );
                }),
            ),
            (
                "behavior",
                In(&[
                    ("scaleUp.stabilizationWindowSeconds", WINDOW),
                    ("scaleDown.stabilizationWindowSeconds", WINDOW),
                ]),
            ),
            (
                "scaleTargetRef",
                In(&[("kind", Name(names::path_segment)), ("name", Name(names::path_segment))]),
            ),
        ]),
    )],
    ..PLAIN
};

const WINDOW: Check = In(&[
    ("", Range(0, i64::MAX, "must be greater than or equal to zero")),
    ("", Range(i64::MIN, 3600, "must be less than or equal to 3600")),
]);

fn scaling_behaviour(behaviour: &mut Json) {
    let policy =
        |unit: &str, value: i64| map! {"type" => unit, "value" => value, "periodSeconds" => 15};
    let up = list![policy("Pods", 4), policy("Percent", 100)];
    or_each(
        behaviour,
        "scaleUp",
        &map! {"selectPolicy" => "Max", "stabilizationWindowSeconds" => 0, "policies" => up},
    );
    or_each(
        behaviour,
        "scaleDown",
        &map! {"selectPolicy" => "Max", "policies" => list![policy("Percent", 100)]},
    );
}

const SCOPED: Fill = Fill::In(&[("scope", Str("*"))]);
const MATCHING: Fills = &[
    ("matchPolicy", Str("Equivalent")),
    ("namespaceSelector", Empty),
    ("objectSelector", Empty),
    ("rules", SCOPED),
    ("resourceRules", SCOPED),
    ("excludeResourceRules", SCOPED),
];
const WEBHOOK: Fills = &[
    ("", Fill::In(MATCHING)),
    ("failurePolicy", Str("Fail")),
    ("timeoutSeconds", Int(10)),
    ("clientConfig", Fill::In(&[("service", Fill::In(&[("port", Int(443))]))])),
];

const VALIDATING_WEBHOOKS: Rules = Rules {
    defaults: &[("webhooks", Fill::In(WEBHOOK))],
    generation: &["webhooks"],
    minds_spelling: true,
    checks: &[(
        "webhooks",
        Each(&[
            ("name", Required),
            ("failurePolicy", OneOf(&["Fail", "Ignore"])),
            ("sideEffects", Choice(&["None", "NoneOnDryRun"])),
            ("timeoutSeconds", Range(1, 30, "the timeout value must be between 1 and 30 seconds")),
            ("admissionReviewVersions", Needed("must specify one of v1, v1beta1")),
            (
                "clientConfig",
                Always(|config| {
                    config.required_if(
                        config.get("url").is_some() == config.get("service").is_some(),
                        "exactly one of url or service is required",
                    );
                }),
            ),
        ]),
    )],
    ..CONDITIONAL
};
const MUTATING_WEBHOOKS: Rules = Rules {
    defaults: &[(
        "webhooks",
        Fill::In(&[("", Fill::In(WEBHOOK)), ("reinvocationPolicy", Str("Never"))]),
    )],
    ..VALIDATING_WEBHOOKS
};

const ADMISSION_BINDING: Rules = Rules {
    defaults: &[("spec", Fill::In(&[("matchResources", Fill::In(MATCHING))]))],
    generation: &["spec"],
    ..CONDITIONAL
};
const ADMISSION_POLICY: Rules = Rules {
    defaults: &[(
        "spec",
        Fill::In(&[("failurePolicy", Str("Fail")), ("matchConstraints", Fill::In(MATCHING))]),
    )],
    first_status: Some(|_| map! {}),
    ..ADMISSION_BINDING
};
