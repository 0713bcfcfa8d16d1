//! Jobs and CronJobs.

mod policy;
mod schedule;
mod status;

use super::apps::check_selection;
use super::check::Check::*;
use super::check::Checks;
use super::fill::{Fill, Fills, edit, or, or_each};
use super::pod::placement::keep_node_affinity;
use super::{PLAIN, Rules, Write, alike, keep, pod};
use crate::api::{Error, Field, LabelSelector, names};
use crate::json::Json;

const SPEC_DEFAULTS: Fills = &[
    ("template", Fill::In(pod::defaults::TEMPLATE)),
    (
        "podFailurePolicy",
        Fill::In(&[(
            "rules",
            Fill::In(&[(
                "onPodConditions",
                Fill::In(&[(
                    "",
                    Fill::With(|pattern| {
                        if pattern["status"].str().is_empty() {
                            pattern.set("status", "True");
                        }
                    }),
                )]),
            )]),
        )]),
    ),
];

pub static JOB: Rules = Rules {
    defaults: &[
        (
            "spec",
            Fill::In(&[
                ("", Fill::In(SPEC_DEFAULTS)),
                ("", Fill::With(dependent_defaults)),
                ("completionMode", Fill::Str("NonIndexed")),
                ("suspend", Fill::Bool(false)),
                ("manualSelector", Fill::Bool(false)),
            ]),
        ),
        ("", Fill::With(borrow_labels)),
    ],
    first_status: Some(|_| map! {}),
    defaults_on_read: &[("", Fill::With(borrow_labels))],
    prepare: prepare_job,
    generation: &["spec"],
    validate: validate_job,
    validate_status: status::validate,
    selectable: &["status.successful"],
    ..PLAIN
};

pub static CRON_JOB: Rules = Rules {
    metadata_passes: (0, 1),
    defaults: &[(
        "spec",
        Fill::In(&[
            ("jobTemplate", Fill::In(&[("spec", Fill::In(SPEC_DEFAULTS))])),
            ("concurrencyPolicy", Fill::Str("Allow")),
            ("suspend", Fill::Bool(false)),
            ("successfulJobsHistoryLimit", Fill::Int(3)),
            ("failedJobsHistoryLimit", Fill::Int(1)),
        ]),
    )],
    first_status: Some(|_| map! {}),
    prepare: |write, cron_job| {
        let old = &write.before()["spec"]["jobTemplate"]["spec"];
        edit(cron_job, "spec", |spec| {
            edit(spec, "jobTemplate", |job| edit(job, "spec", |spec| pod::drop_gated(spec, old)))
        });
        Ok(())
    },
    generation: &["spec"],
    checks: &[(
        "spec",
        In(&[
            ("schedule", Name(schedule::faults)),
            ("startingDeadlineSeconds", NonNegative),
            ("timeZone", Form(schedule::time_zone_faults)),
            ("concurrencyPolicy", Choice(&["Allow", "Forbid", "Replace"])),
            (
                "jobTemplate.spec",
                In(&[
                    ("", In(SPEC)),
                    (
                        "selector",
                        With(|selector| selector.invalid("`selector` will be auto-generated")),
                    ),
                    (
                        "manualSelector",
                        With(|manual| {
                            if manual.is_true() {
                                manual.not_supported(&["nil", "false"]);
                            }
                        }),
                    ),
                ]),
            ),
            ("successfulJobsHistoryLimit", NonNegative),
            ("failedJobsHistoryLimit", NonNegative),
        ]),
    )],
    validate: |cron_job, write| {
        // The names of its jobs are eleven characters longer.
        let name = cron_job.at("metadata.name");
        name.invalid_if(
            write.old.is_none() && name.str().len() > 52,
            "must be no more than 52 characters",
        );
    },
    ..PLAIN
};

const SPEC: Checks = &[
    ("parallelism", NonNegative),
    ("completions", NonNegative),
    ("activeDeadlineSeconds", NonNegative),
    ("backoffLimit", NonNegative),
    ("ttlSecondsAfterFinished", NonNegative),
    ("backoffLimitPerIndex", NonNegative),
    ("maxFailedIndexes", NonNegative),
    (
        "managedBy",
        With(|manager| {
            let prefixed = manager
                .str()
                .split_once('/')
                .is_some_and(|(domain, path)| !domain.is_empty() && !path.is_empty());
            manager.invalid_if(
                manager.require() && !prefixed,
                "must be a domain-prefixed path (such as \"acme.io/foo\")",
            );
            if manager.str().len() > 63 {
                manager.too_long(63);
            }
        }),
    ),
    ("completionMode", OneOf(&["NonIndexed", "Indexed"])),
    ("", With(policy::check)),
    ("template", With(pod::spec::check_template)),
];

const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";
const NAME_LABEL: &str = "batch.kubernetes.io/job-name";

fn dependent_defaults(spec: &mut Json) {
    if spec["parallelism"].is_null() {
        or(spec, "completions", 1);
        spec.set("parallelism", 1);
    }
    or(spec, "backoffLimit", if spec["backoffLimitPerIndex"].is_null() { 6 } else { i32::MAX });
    or(
        spec,
        "podReplacementPolicy",
        if spec["podFailurePolicy"].is_null() { "TerminatingOrFailed" } else { "Failed" },
    );
}

/// A job without labels has those of its pods.
fn borrow_labels(job: &mut Json) {
    let labels = job["spec"]["template"]["metadata"]["labels"].clone();
    edit(job, "metadata", |metadata| or(metadata, "labels", labels));
}

/// The labels by which a job knows its pods.
fn generated_labels(job: &Json) -> Json {
    let (name, uid) = (job["metadata"]["name"].text(), &job["metadata"]["uid"]);
    map! {UID_LABEL => uid, "controller-uid" => uid, NAME_LABEL => &name, "job-name" => &name}
}

fn prepare_job(write: Write<'_>, job: &mut Json) -> Result<(), Error> {
    edit(job, "spec", |spec| pod::drop_gated(spec, &write.before()["spec"]));
    if write.old.is_none() && !job["spec"]["manualSelector"].is_true() {
        // Borrowed labels are one map with the template's, so the generated ones show in both.
        let borrowed =
            job["metadata"]["labels"].shares(&job["spec"]["template"]["metadata"]["labels"]);
        let labels = generated_labels(job);
        or_each(&mut job["spec"]["template"]["metadata"], "labels", &labels);
        or_each(
            &mut job["spec"]["selector"],
            "matchLabels",
            &map! {UID_LABEL => &labels[UID_LABEL]},
        );
        if borrowed {
            job["metadata"]["labels"] = job["spec"]["template"]["metadata"]["labels"].clone();
        }
    }
    Ok(())
}

fn validate_job(job: Field<'_>, write: Write<'_>) {
    let (spec, old) = (job.at("spec"), write.before());
    if *spec == old["spec"] {
        return;
    }
    if !spec["manualSelector"].is_true() && !spec["selector"].is_null() {
        // A job that lacks the labels with a prefix need not gain them.
        let (mut expected, before) =
            (generated_labels(&job), &old["spec"]["template"]["metadata"]["labels"]);
        if write.old.is_some()
            && [UID_LABEL, NAME_LABEL].iter().any(|label| before[*label].is_null())
        {
            expected.remove(UID_LABEL);
            expected.remove(NAME_LABEL);
        }
        check_generated(spec, &expected);
    }
    for _ in 0..if write.old.is_some() { 2 } else { 1 } {
        spec.check(SPEC);
        spec.check(&[("selector", Required)]);
        check_selection(spec, "");
    }
    if spec["completionMode"] == "Indexed" && spec["completions"].int() > 0 {
        let name = job.at("metadata.name");
        let host = format!("{}-{}", name.str(), spec["completions"].int() - 1);
        name.invalid_if(
            !names::dns_label(&host).is_empty(),
            format_args!("will not able to create pod with invalid DNS label: {host}"),
        );
    }
    if write.old.is_some() {
        check_update(spec, old);
    }
}

fn check_generated(spec: Field<'_>, expected: &Json) {
    let labels = spec.at("template.metadata.labels");
    for (key, value) in expected.entries() {
        match labels.key(key) {
            label if label.is_null() => label.required(format_args!("must be '{}'", value.str())),
            label => label
                .with(labels.json())
                .invalid_if(*label != *value, format_args!("must be '{}'", value.str())),
        }
    }
    let foreign = LabelSelector::from_json(&spec["selector"])
        .is_ok_and(|selector| !selector.matches(expected));
    spec.at("selector").invalid_if(foreign, "`selector` not auto-generated");
}

fn check_update(spec: Field<'_>, old_job: &Json) {
    let old = &old_job["spec"];
    let completions = spec.at("completions");
    if spec["completionMode"] != "Indexed" {
        spec.unchanged(old, &["completions"]);
    } else if !completions.is_null() && *completions != old["completions"] {
        completions.invalid_if(
            *completions != spec["parallelism"],
            "can only be modified in tandem with spec.parallelism",
        );
    }
    spec.unchanged(old, &["selector"]);
    let (mut template, old_template) = (spec["template"].clone(), &old["template"]);
    // A queue may still steer a job that has never run.
    if old["suspend"].is_true() && old_job["status"]["startTime"].is_null() {
        keep(&mut template["metadata"], &old_template["metadata"], &["labels", "annotations"]);
        keep(
            &mut template["spec"],
            &old_template["spec"],
            &["nodeSelector", "tolerations", "schedulingGates"],
        );
        keep_node_affinity(&mut template["spec"], &old_template["spec"]);
    }
    spec.at("template").invalid_if(!alike(&template, old_template), "field is immutable");
    spec.unchanged(
        old,
        &[
            "completionMode",
            "podFailurePolicy",
            "backoffLimitPerIndex",
            "managedBy",
            "successPolicy",
        ],
    );
}
