//! Events, in the form of the core group. Writes through `events.k8s.io` are held to more.

use super::check::Check::*;
use super::{PLAIN, Rules, Write};
use crate::api::{Field, names};
use crate::json::Json;

pub static EVENT: Rules = Rules {
    strict_finalizers: false,
    name: names::path_segment,
    create_on_update: true,
    validate,
    selectable: &[
        "involvedObject.apiVersion",
        "involvedObject.fieldPath",
        "involvedObject.kind",
        "involvedObject.name",
        "involvedObject.namespace",
        "involvedObject.resourceVersion",
        "involvedObject.uid",
        "reason",
        "reportingComponent",
        "source",
        "type",
    ],
    ..PLAIN
};

fn validate(event: Field<'_>, write: Write<'_>) {
    let modern = write.api_version != "v1";
    let reporter = event.named(
        if modern { "reportingController" } else { "reportingComponent" },
        &event["reportingComponent"],
    );
    let (home, subject) =
        (event["metadata"]["namespace"].str(), event.at("involvedObject.namespace"));
    let astray = match (event["eventTime"].is_null(), subject.str()) {
        (true, "") => home != "default",
        (true, namespace) => home != namespace,
        (false, namespace) => namespace.is_empty() && !matches!(home, "default" | "kube-system"),
    };
    if astray {
        subject.invalid_value(subject.str(), "does not match event.namespace");
    }
    if !event["eventTime"].is_null() {
        reporter.check(&[("", Required), ("", Spelled(names::qualified_name))]);
        event.check(&[("reportingInstance", Required), ("action", Required), ("reason", Required)]);
        for (name, most) in
            [("reportingInstance", 128), ("action", 128), ("reason", 128), ("message", 1024)]
        {
            if event[name].str().len() > most {
                event
                    .at(name)
                    .invalid_value("", format_args!("can have at most {most} characters"));
            }
        }
    }
    if modern {
        check_modern(event, write.before());
        write.old.into_iter().for_each(|old| reporter.immutable(&old["reportingComponent"]));
    }
}

fn check_modern(event: Field<'_>, old: &Json) {
    if let Some(series) = event.child("series").filter(|series| **series != old["series"]) {
        series.at("count").invalid_if(series["count"].int() < 2, "should be at least 2");
        series.check(&[("lastObservedTime", Required)]);
    }
    if !old.is_null() {
        // The real server checks the reason twice.
        return event.unchanged(
            old,
            &[
                "involvedObject",
                "reason",
                "message",
                "source",
                "firstTimestamp",
                "lastTimestamp",
                "count",
                "reason",
                "type",
                "eventTime",
                "action",
                "related",
                "reportingInstance",
            ],
        );
    }
    event.check(&[("metadata.name", Form(names::dns_subdomain)), ("eventTime", Required)]);
    let level = event["type"].str();
    event.at("type").invalid_if(
        !matches!(level, "Normal" | "Warning"),
        format_args!("has invalid value: {level}"),
    );
    for field in ["firstTimestamp", "lastTimestamp", "count", "source"]
        .into_iter()
        .filter_map(|name| event.child(name))
    {
        field.invalid_if(*field != map! {}, "needs to be unset");
    }
}
