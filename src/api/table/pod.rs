//! The cells that sum up a pod.

use super::Row;
use super::cells::NONE;
use crate::json::Json;

pub fn ready(row: Row<'_>) -> String {
    let sidecars =
        row.at("spec.initContainers").items().iter().filter(|it| it["restartPolicy"] == "Always");
    let total = row.at("spec.containers").items().len() + sidecars.count();
    let ready = lasting(row)
        .filter(|status| status["ready"].is_true() && !status["state"]["running"].is_null());
    format!("{}/{total}", ready.count())
}

pub fn status(row: Row<'_>) -> String {
    let (phase, reason) = (row.at("status.phase").str(), row.at("status.reason").as_str());
    if row.is_terminating() && reason == Some("NodeLost") {
        return "Unknown".into();
    }
    if row.is_terminating() && !matches!(phase, "Succeeded" | "Failed") {
        return "Terminating".into();
    }
    let gated =
        row.at("status.conditions").find("type", "PodScheduled")["reason"] == "SchedulingGated";
    let initializing = initializing(row);
    let started = initializing.is_none() || row.holds("Initialized");
    let own = started.then(|| containers(row)).flatten().or(initializing);
    own.unwrap_or_else(|| if gated { "SchedulingGated" } else { reason.unwrap_or(phase) }.into())
}

pub fn restarts(row: Row<'_>) -> String {
    let statuses: Vec<_> = match initializing(row) {
        Some(_) if !row.holds("Initialized") => {
            row.at("status.initContainerStatuses").items().iter().collect()
        }
        _ => lasting(row).collect(),
    };
    let count = statuses.iter().map(|status| status["restartCount"].int()).sum::<i64>();
    let ends = statuses.iter().map(|status| &status["lastState"]["terminated"]["finishedAt"]);
    match ends.filter(|end| !end.is_null()).max_by_key(|end| end.str()) {
        Some(end) if count > 0 => format!("{count} ({} ago)", row.since(end)),
        _ => count.to_string(),
    }
}

pub fn readiness_gates(row: Row<'_>) -> String {
    match row.at("spec.readinessGates").items() {
        [] => NONE.into(),
        gates => format!(
            "{}/{}",
            gates.iter().filter(|gate| row.holds(gate["conditionType"].str())).count(),
            gates.len()
        ),
    }
}

/// What holds up the first init container that has not done its part.
fn initializing(row: Row<'_>) -> Option<String> {
    let is_done = |status: &Json| {
        status["state"]["terminated"]["exitCode"] == 0
            || (is_sidecar(row, status) && status["started"].is_true())
    };
    let mut statuses = row.at("status.initContainerStatuses").items().iter().enumerate();
    let (done, status) = statuses.find(|(_, status)| !is_done(status))?;
    let progress = || format!("{done}/{}", row.at("spec.initContainers").items().len());
    Some(format!(
        "Init:{}",
        stopped(status).filter(|why| why != "PodInitializing").unwrap_or_else(progress)
    ))
}

/// Why the first container that does not run does not.
fn containers(row: Row<'_>) -> Option<String> {
    let statuses = row.at("status.containerStatuses").items();
    let why = statuses.iter().find_map(stopped)?;
    let others_run = statuses
        .iter()
        .any(|status| status["ready"].is_true() && !status["state"]["running"].is_null());
    Some(match why.as_str() {
        "Completed" if others_run => if row.holds("Ready") { "Running" } else { "NotReady" }.into(),
        _ => why,
    })
}

fn stopped(status: &Json) -> Option<String> {
    if let Some(reason) = status["state"]["waiting"]["reason"].as_str() {
        return Some(reason.into());
    }
    let end = status["state"].get("terminated")?;
    Some(match (end["reason"].as_str(), end["signal"].int()) {
        (Some(reason), _) => reason.into(),
        (None, 0) => format!("ExitCode:{}", end["exitCode"].int()),
        (None, signal) => format!("Signal:{signal}"),
    })
}

/// The statuses of the containers that run for as long as the pod does.
fn lasting(row: Row<'_>) -> impl Iterator<Item = &Json> {
    let sidecars = row
        .at("status.initContainerStatuses")
        .items()
        .iter()
        .filter(move |status| is_sidecar(row, status));
    sidecars.chain(row.at("status.containerStatuses").items())
}

fn is_sidecar(row: Row<'_>, status: &Json) -> bool {
    row.at("spec.initContainers").find("name", status["name"].str())["restartPolicy"] == "Always"
}
