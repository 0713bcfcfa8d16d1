//! The kinds that keep pods running.

use super::check::Check::*;
use super::check::{AT_MOST_ALL, COUNT_OR_PERCENT, SELECTOR, is_nothing};
use super::fill::{Fill, edit, or};
use super::pod::spec::{check_template, check_template_metadata};
use super::{PLAIN, Rules, Write, alike, alike_but_for, keep, pod, storage};
use crate::api::{Error, Field, LabelSelector, names};
use crate::json::Json;

const TEMPLATE: (&str, Fill) = ("template", Fill::In(pod::defaults::TEMPLATE));
const REPLICAS: (&str, Fill) = ("replicas", Fill::Int(1));
const HISTORY: (&str, Fill) = ("revisionHistoryLimit", Fill::Int(10));
const WORKLOAD: Rules =
    Rules { metadata_passes: (0, 1), prepare, generation: &["spec"], validate_status, ..PLAIN };

pub static DEPLOYMENT: Rules = Rules {
    defaults: &[(
        "spec",
        Fill::In(&[
            TEMPLATE,
            REPLICAS,
            HISTORY,
            ("progressDeadlineSeconds", Fill::Int(600)),
            (
                "strategy",
                Fill::With(|strategy| roll_by_default(strategy, "25%".into(), "25%".into())),
            ),
        ]),
    )],
    first_status: Some(|_| map! {}),
    prepare: |write, deployment| {
        if write.subresource == "status" {
            edit(deployment, "metadata", |metadata| {
                keep(metadata, &write.before()["metadata"], &["labels"])
            });
        }
        prepare(write, deployment)
    },
    generation: &["spec", "metadata.annotations"],
    checks: &[(
        "spec",
        In(&[
            ("replicas", NonNegative),
            ("strategy", With(deployment_strategy)),
            ("minReadySeconds", NonNegative),
            ("revisionHistoryLimit", NonNegative),
            ("progressDeadlineSeconds", NonNegative),
            (
                "",
                With(|spec| {
                    let deadline = spec.at("progressDeadlineSeconds");
                    deadline.invalid_if(
                        deadline.int() <= spec["minReadySeconds"].int(),
                        "must be greater than minReadySeconds",
                    );
                }),
            ),
        ]),
    )],
    validate: validate_replicated,
    ..WORKLOAD
};

pub static REPLICA_SET: Rules = Rules {
    defaults: &[("spec", Fill::In(&[TEMPLATE, REPLICAS]))],
    first_status: Some(|_| map! {"replicas" => 0}),
    checks: &[("spec.replicas", NonNegative), ("spec.minReadySeconds", NonNegative)],
    validate: validate_replicated,
    ..WORKLOAD
};

pub static REPLICATION_CONTROLLER: Rules = Rules {
    defaults: &[
        ("spec", Fill::In(&[TEMPLATE, REPLICAS])),
        (
            "",
            Fill::With(|controller| {
                let labels = controller["spec"]["template"]["metadata"]["labels"].clone();
                edit(controller, "spec", |spec| or(spec, "selector", &labels));
                edit(controller, "metadata", |metadata| or(metadata, "labels", &labels));
            }),
        ),
    ],
    first_status: Some(|_| map! {"replicas" => 0}),
    checks: &[(
        "spec",
        In(&[
            ("selector", Required),
            ("replicas", NonNegative),
            ("template", Required),
            ("template", With(check_template)),
        ]),
    )],
    selectable: &["status.replicas"],
    ..WORKLOAD
};

pub static STATEFUL_SET: Rules = Rules {
    name: names::dns_label,
    defaults: &[(
        "spec",
        Fill::In(&[
            TEMPLATE,
            REPLICAS,
            HISTORY,
            ("podManagementPolicy", Fill::Str("OrderedReady")),
            (
                "updateStrategy",
                Fill::With(|strategy| {
                    if strategy["type"].is_null() {
                        strategy.set("type", "RollingUpdate");
                        or(strategy, "rollingUpdate", map! {});
                    }
                    edit(strategy, "rollingUpdate", |rolling| or(rolling, "partition", 0));
                }),
            ),
            ("persistentVolumeClaimRetentionPolicy", Fill::Empty),
            (
                "persistentVolumeClaimRetentionPolicy",
                Fill::In(&[
                    ("whenDeleted", Fill::Str("Retain")),
                    ("whenScaled", Fill::Str("Retain")),
                ]),
            ),
            (
                "volumeClaimTemplates",
                Fill::In(&[
                    ("", Fill::In(storage::CLAIM_DEFAULTS)),
                    (
                        "",
                        Fill::With(|claim| {
                            claim.set("apiVersion", "v1");
                            claim.set("kind", "PersistentVolumeClaim");
                        }),
                    ),
                ]),
            ),
        ]),
    )],
    first_status: Some(|_| map! {"replicas" => 0, "availableReplicas" => 0}),
    prepare: |write, set| {
        const GATED: super::Fills = &[(
            "updateStrategy",
            Fill::In(&[("rollingUpdate", Fill::In(&[("maxUnavailable", Fill::Gated)]))]),
        )];
        super::fill::fill(set, write.before(), &[("spec", Fill::In(GATED))]);
        prepare(write, set)
    },
    checks: &[(
        "spec",
        In(&[
            (
                "podManagementPolicy",
                With(|policy| {
                    policy.invalid_if(
                        !matches!(policy.str(), "OrderedReady" | "Parallel"),
                        "must be 'OrderedReady' or 'Parallel'",
                    );
                }),
            ),
            ("updateStrategy", With(stateful_strategy)),
            (
                "persistentVolumeClaimRetentionPolicy",
                In(&[
                    ("whenDeleted", Among(&["Retain", "Delete"])),
                    ("whenScaled", Among(&["Retain", "Delete"])),
                ]),
            ),
            ("replicas", NonNegative),
            ("minReadySeconds", NonNegative),
            ("ordinals.start", NonNegative),
        ]),
    )],
    validate: validate_stateful,
    ..WORKLOAD
};

/// Where the count of a DaemonSet's templates is kept.
pub const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

pub static DAEMON_SET: Rules = Rules {
    defaults: &[
        (
            "spec",
            Fill::In(&[
                TEMPLATE,
                HISTORY,
                (
                    "updateStrategy",
                    Fill::With(|strategy| roll_by_default(strategy, 1.into(), 0.into())),
                ),
            ]),
        ),
        (
            "metadata",
            Fill::In(&[
                ("annotations", Fill::Empty),
                ("annotations", Fill::In(&[(TEMPLATE_GENERATION, Fill::Str("0"))])),
            ]),
        ),
    ],
    first_status: Some(
        |_| map! {"currentNumberScheduled" => 0, "desiredNumberScheduled" => 0, "numberMisscheduled" => 0, "numberReady" => 0},
    ),
    prepare: |write, set| {
        prepare(write, set)?;
        let count = |set: &Json| {
            set["metadata"]["annotations"][TEMPLATE_GENERATION].str().parse().unwrap_or(0_i64)
        };
        let count = match write.old {
            Some(old) => count(old).saturating_add(
                (!alike(&set["spec"]["template"], &old["spec"]["template"])).into(),
            ),
            None => count(set).max(1),
        };
        edit(set, "metadata", |metadata| {
            edit(metadata, "annotations", |all| all.set(TEMPLATE_GENERATION, count.to_string()))
        });
        Ok(())
    },
    checks: &[(
        "spec",
        In(&[
            ("minReadySeconds", NonNegative),
            ("updateStrategy", With(daemon_strategy)),
            ("revisionHistoryLimit", NonNegative),
        ]),
    )],
    validate: |set, write| {
        let (spec, old) = (set.at("spec"), &write.before()["spec"]);
        if write.old.is_some() {
            spec.unchanged(old, &["selector"]);
        }
        if has_new_pods(&spec, old) {
            check_selection(spec, "daemonset");
            check_template(spec.at("template"));
            check_endless(spec, "DaemonSet");
        }
    },
    ..WORKLOAD
};

pub static CONTROLLER_REVISION: Rules = Rules {
    checks: &[("revision", NonNegative)],
    validate: |revision, write| match write.old {
        Some(old) => revision.at("data").immutable(&old["data"]),
        None if revision["data"].is_null() => revision.at("data").required("data is mandatory"),
        None => revision
            .at("data")
            .required_if(revision["data"].as_map().is_none(), "data must be a valid JSON object"),
    },
    ..PLAIN
};

fn roll_by_default(strategy: &mut Json, unavailable: Json, surge: Json) {
    or(strategy, "type", "RollingUpdate");
    if strategy["type"] == "RollingUpdate" {
        super::fill::or_each(
            strategy,
            "rollingUpdate",
            &map! {"maxUnavailable" => unavailable, "maxSurge" => surge},
        );
    } else if !strategy["rollingUpdate"].is_null() {
        super::fill::or_each(
            strategy,
            "rollingUpdate",
            &map! {"maxUnavailable" => 0, "maxSurge" => 0},
        );
    }
}

fn prepare(write: Write<'_>, workload: &mut Json) -> Result<(), Error> {
    edit(workload, "spec", |spec| pod::drop_gated(spec, &write.before()["spec"]));
    edit(workload, "status", |status| drop(status.remove("terminatingReplicas")));
    Ok(())
}

fn has_new_pods(spec: &Json, old: &Json) -> bool {
    spec["template"] != old["template"] || spec["selector"] != old["selector"]
}

/// Requires the selector to be sound and to select the template. Says whether it could be read.
/// An empty selector is refused for the sake of `what`, unless that is empty.
pub fn check_selection(spec: Field<'_>, what: &str) -> bool {
    let selector = spec.at("selector");
    let faults_before = spec.fault_count();
    selector.check(SELECTOR);
    let sound = spec.fault_count() == faults_before;
    let empty = selector.as_map().is_some_and(|terms| terms.is_empty());
    selector.invalid_if(
        empty && !what.is_empty(),
        format_args!("empty selector is invalid for {what}"),
    );
    let labels = spec.at("template.metadata.labels");
    let misses = sound
        && LabelSelector::from_json(&selector).is_ok_and(|selector| !selector.matches(&labels));
    labels.invalid_if(misses, "`selector` does not match template `labels`");
    sound
}

/// Requires pods that are meant to run for ever.
fn check_endless(spec: Field<'_>, kind: &str) {
    spec.at("template.spec.restartPolicy").one_of(&["Always"]);
    let deadline = spec.at("template.spec.activeDeadlineSeconds");
    deadline.forbidden_if(
        !deadline.is_null(),
        format_args!("activeDeadlineSeconds in {kind} is not Supported"),
    );
}

fn validate_replicated(workload: Field<'_>, write: Write<'_>) {
    let (spec, old) = (workload.at("spec"), &write.before()["spec"]);
    if has_new_pods(&spec, old) {
        spec.check(&[("selector", Required)]);
        if check_selection(spec, "deployment") {
            check_template(spec.at("template"));
            check_endless(spec, "ReplicaSet");
        } else {
            spec.at("selector").invalid("invalid label selector");
        }
    }
    if write.old.is_some() {
        spec.unchanged(old, &["selector"]);
    }
}

fn validate_stateful(set: Field<'_>, write: Write<'_>) {
    let (spec, old) = (set.at("spec"), &write.before()["spec"]);
    if write.old.is_none() {
        spec.check(&[("volumeClaimTemplates", Each(&[("spec", In(storage::CLAIM_SPEC))]))]);
        if spec["serviceName"] != "" {
            spec.check(&[("serviceName", Form(names::dns_label))]);
        }
    }
    if has_new_pods(&spec, old) || spec["volumeClaimTemplates"] != old["volumeClaimTemplates"] {
        spec.check(&[("selector", Required)]);
        if check_selection(spec, "statefulset") {
            check_template(spec.named("template", &as_stateful_pod(&spec)));
            check_template_metadata(spec.at("template"));
        } else {
            spec.at("selector").invalid("");
        }
        check_endless(spec, "StatefulSet");
    }
    let free = [
        "replicas",
        "ordinals",
        "template",
        "updateStrategy",
        "revisionHistoryLimit",
        "persistentVolumeClaimRetentionPolicy",
        "minReadySeconds",
    ];
    let fault = "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', \
        'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden";
    spec.forbidden_if(write.old.is_some() && !alike_but_for(&spec, old, &free), fault);
}

/// The template as the controller will use it: with a volume for each claim, and with its own host name.
fn as_stateful_pod(spec: &Json) -> Json {
    let (mut template, claims) = (spec["template"].clone(), spec["volumeClaimTemplates"].items());
    edit(&mut template, "spec", |pod| {
        keep(pod, &Json::Null, &["hostname", "subdomain"]);
        let names: indexmap::IndexSet<_, rustc_hash::FxBuildHasher> =
            claims.iter().map(|claim| claim["metadata"]["name"].str()).collect();
        let claimed = names.iter().map(
            |name| map! {"name" => *name, "persistentVolumeClaim" => map! {"claimName" => *name}},
        );
        let others =
            pod["volumes"].items().iter().filter(|volume| !names.contains(volume["name"].str()));
        pod.set("volumes", Json::from_iter(claimed.chain(others.cloned())));
    });
    template
}

fn deployment_strategy(strategy: Field<'_>) {
    let rolling = strategy.at("rollingUpdate");
    match strategy["type"].str() {
        "Recreate" => rolling.forbidden_if(
            !rolling.is_null(),
            "may not be specified when strategy `type` is 'Recreate'",
        ),
        "RollingUpdate" => {
            rolling.check(&[
                ("maxUnavailable", COUNT_OR_PERCENT),
                ("maxSurge", COUNT_OR_PERCENT),
                ("maxUnavailable", AT_MOST_ALL),
            ]);
            let stuck = is_nothing(&rolling["maxUnavailable"]) && is_nothing(&rolling["maxSurge"]);
            rolling.at("maxUnavailable").invalid_if(stuck, "may not be 0 when `maxSurge` is 0");
        }
        _ => strategy.not_supported(&["Recreate", "RollingUpdate"]),
    }
}

fn daemon_strategy(strategy: Field<'_>) {
    let rolling = strategy.at("rollingUpdate");
    let (unavailable, surge) = (rolling.at("maxUnavailable"), rolling.at("maxSurge"));
    match strategy["type"].str() {
        "OnDelete" => {}
        "RollingUpdate" => {
            [unavailable, surge]
                .iter()
                .for_each(|pace| pace.check(&[("", COUNT_OR_PERCENT), ("", AT_MOST_ALL)]));
            surge.invalid_if(
                !is_nothing(&unavailable) && !is_nothing(&surge),
                "may not be set when maxUnavailable is non-zero",
            );
            unavailable.required_if(
                is_nothing(&unavailable) && is_nothing(&surge),
                "cannot be 0 when maxSurge is 0",
            );
        }
        _ => strategy.not_supported(&["RollingUpdate", "OnDelete"]),
    }
}

fn stateful_strategy(strategy: Field<'_>) {
    let rolling = strategy.at("rollingUpdate");
    match strategy["type"].str() {
        "OnDelete" => rolling
            .invalid_if(!rolling.is_null(), "only allowed for updateStrategy 'RollingUpdate'"),
        "RollingUpdate" => rolling.at("partition").non_negative(),
        _ => strategy.invalid("must be 'RollingUpdate' or 'OnDelete'"),
    }
}

/// Every number in the status of a workload is a count, and some are parts of others.
fn validate_status(workload: Field<'_>, old: &Json) {
    let status = workload.at("status");
    status.entries().iter().for_each(|(name, count)| status.named(name, count).non_negative());
    for name in [
        "fullyLabeledReplicas",
        "readyReplicas",
        "currentReplicas",
        "updatedReplicas",
        "availableReplicas",
    ] {
        let has = match workload["kind"].str() {
            "StatefulSet" => name != "fullyLabeledReplicas",
            "Deployment" => !matches!(name, "fullyLabeledReplicas" | "currentReplicas"),
            _ => !matches!(name, "currentReplicas" | "updatedReplicas"),
        };
        if has && status[name].int() > status["replicas"].int() {
            status
                .at(name)
                .invalid_value(status[name].int(), "cannot be greater than status.replicas");
        }
    }
    if status["availableReplicas"].int() > status["readyReplicas"].int() {
        let whole = if workload["kind"] == "StatefulSet" {
            "status.readyReplicas"
        } else {
            "readyReplicas"
        };
        status.at("availableReplicas").invalid_value(
            status["availableReplicas"].int(),
            format_args!("cannot be greater than {whole}"),
        );
    }
    if status["collisionCount"].as_i64() < old["status"]["collisionCount"].as_i64() {
        status
            .at("collisionCount")
            .invalid_value(status["collisionCount"].int(), "cannot be decremented");
    }
}
