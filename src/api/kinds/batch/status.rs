//! The life of a job, as writes to its status must tell it. Whoever manages the job is held to it.

use rustc_hash::FxHashSet;

use super::policy::{check_indexes, indexes};
use crate::api::Field;
use crate::json::Json;

fn has(status: &Json, condition: &str, value: &str) -> bool {
    status["conditions"]
        .items()
        .iter()
        .any(|held| held["type"] == condition && held["status"] == value)
}

/// Which of the conditions that end a job are true.
#[derive(Clone, Copy)]
struct Ending {
    complete: bool,
    failed: bool,
    succeeding: bool,
    failing: bool,
}

impl Ending {
    fn of(status: &Json) -> Ending {
        let [complete, failed, succeeding, failing] =
            ["Complete", "Failed", "SuccessCriteriaMet", "FailureTarget"]
                .map(|condition| has(status, condition, "True"));
        Ending { complete, failed, succeeding, failing }
    }
}

pub fn validate(job: Field<'_>, old: &Json) {
    let (status, old, spec) = (job.at("status"), &old["status"], &job["spec"]);
    for name in ["active", "succeeded", "failed", "ready", "terminating"] {
        status.at(name).non_negative();
    }
    let mut seen = FxHashSet::default();
    for name in ["uncountedTerminatedPods.succeeded", "uncountedTerminatedPods.failed"] {
        for uid in status.at(name).each() {
            uid.invalid_if(*uid == "", "must not be empty");
            uid.unique(&mut seen, uid.text());
        }
    }
    let (now, before) = (Ending::of(&status), Ending::of(old));
    check_conditions(status.at("conditions"), now, before, !spec["successPolicy"].is_null());
    check_times(status, old, spec, now);
    if now.complete || now.failed {
        check_finished(status, spec);
    }
    check_index_lists(status, old, spec);
    let ready = status.at("ready");
    ready.invalid_if(
        ready.as_i64() > Some(status["active"].int()),
        "cannot set more ready pods than active",
    );
    let elastic = spec["completionMode"] == "Indexed" && spec["completions"] == spec["parallelism"];
    for name in ["failed", "succeeded"] {
        if status[name].int() < old[name].int() && !(elastic && name == "succeeded") {
            status.at(name).invalid_value(
                status[name].int(),
                format_args!("cannot decrease the {name} counter"),
            );
        }
    }
}

fn check_conditions(conditions: Field<'_>, now: Ending, before: Ending, has_policy: bool) {
    let faults = [
        (now.complete && now.failed, "set Complete=True and Failed=true conditions"),
        (now.complete && now.failing, "set Complete=True and FailureTarget=true conditions"),
        (
            now.failed && !before.failed && !now.failing,
            "set Failed=True condition without the FailureTarget=true condition",
        ),
        (
            now.complete && !now.succeeding,
            "set Complete=True condition without the SuccessCriteriaMet=true condition",
        ),
        (now.succeeding && now.failed, "set SuccessCriteriaMet=True and Failed=true conditions"),
        (
            now.succeeding && now.failing,
            "set SuccessCriteriaMet=True and FailureTarget=true conditions",
        ),
        (
            has_policy && now.complete && !now.succeeding,
            "set Complete=True for Job with SuccessPolicy unless SuccessCriteriaMet=True",
        ),
        (before.failed && !now.failed, "disable the terminal Failed=True condition"),
        (before.complete && !now.complete, "disable the terminal Complete=True condition"),
        (before.failing && !now.failing, "disable the terminal FailureTarget=True condition"),
        (before.succeeding && !now.succeeding, "disable the SuccessCriteriaMet=True condition"),
    ];
    for (_, fault) in faults.iter().filter(|(broken, _)| *broken) {
        conditions.report("FieldValueInvalid", "Invalid value", format_args!("cannot {fault}"));
    }
}

fn check_times(status: Field<'_>, old: &Json, spec: &Json, now: Ending) {
    let (start, end) = (status.at("startTime"), status.at("completionTime"));
    end.invalid_if(
        !end.is_null() && !now.complete,
        "cannot set completionTime when there is no Complete=True condition",
    );
    end.required_if(end.is_null() && now.complete, "completionTime is required for Complete jobs");
    end.invalid_if(
        !end.is_null() && end.as_time() < start.as_time(),
        "must be equal to or after `startTime`",
    );
    if !end.is_null() && !old["completionTime"].is_null() {
        end.immutable(&old["completionTime"]);
    }
    let resumes = has(old, "Suspended", "True") && has(&status, "Suspended", "False");
    let moved = !old["startTime"].is_null() && *start != old["startTime"];
    start.required_if(
        moved && !resumes && !spec["suspend"].is_true(),
        "startTime cannot be removed for unsuspended job",
    );
}

fn check_finished(status: Field<'_>, spec: &Json) {
    for name in ["active", "terminating"] {
        status.at(name).invalid_if(
            status[name].int() > 0,
            format_args!("{name}>0 is invalid for finished job"),
        );
    }
    let never_ran = spec["suspend"].is_true() && spec["completions"] == 0;
    status.at("startTime").required_if(
        status["startTime"].is_null() && !never_ran,
        "startTime is required for finished job",
    );
    let uncounted = status.at("uncountedTerminatedPods");
    uncounted.invalid_if(!uncounted.entries().is_empty(), "must be empty for finished job");
}

fn check_index_lists(status: Field<'_>, old: &Json, spec: &Json) {
    let (completed, failed) = (status.at("completedIndexes"), status.at("failedIndexes"));
    let (completions, per_index) =
        (spec["completions"].as_i64(), !spec["backoffLimitPerIndex"].is_null());
    if *completed != old["completedIndexes"] {
        completions.map(|completions| check_indexes(completed, "completedIndexes", completions));
        let fault = "cannot set non-empty completedIndexes when non-indexed completion mode";
        completed.invalid_if(!completed.is_null() && spec["completionMode"] != "Indexed", fault);
    }
    if failed.is_null() {
        return;
    }
    if *failed != old["failedIndexes"] {
        completions
            .filter(|_| per_index)
            .map(|completions| check_indexes(failed, "failedIndexes", completions));
        failed.invalid_if(
            !per_index,
            "cannot set non-null failedIndexes when backoffLimitPerIndex is null",
        );
    }
    let mut all = [completed, failed]
        .map(|list| indexes(list.str(), completions.unwrap_or_default()).unwrap_or_default())
        .concat();
    all.sort_by_key(|range| *range.start());
    if let Some(pair) = all.windows(2).find(|pair| pair[1].start() <= pair[0].end()) {
        failed.invalid(format_args!(
            "failedIndexes and completedIndexes overlap at index: {}",
            pair[1].start()
        ));
    }
}
