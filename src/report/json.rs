//! One line of JSON for each scenario and variant.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Judgement;
use crate::explore::{Found, Status};
use crate::scenario::Expectation;

impl Judgement {
    pub fn to_json(&self) -> Value {
        let (subject, results) = (&self.subject, &self.results);
        let reviewed = self.saved.iter().zip(&results.reviewed).map(|(finding, status)| {
            let status = match status {
                Status::StillThere => "still there",
                Status::Fixed => "fixed",
                Status::Stale(_) => "no longer applies",
            };
            json!({"file": finding.file, "status": status})
        });
        let checks = self.checks.iter().map(|check| (check, &results.runs)).chain(&results.judged);
        json!({
            "scenario": subject.scenario.to_string_lossy(),
            "case": subject.case,
            "variant": Some(&subject.variant).filter(|variant| !variant.is_empty()),
            "verdict": self.verdict(),
            "expected": self.is_expected(),
            "declared": match self.declared {
                Expectation::Passes => "pass",
                Expectation::Fails(_) => "fail",
                Expectation::FailsUnderSearch(_) => "fail under search",
            },
            "check": results.found.first().map(|found| &found.broken.check),
            "runs": results.runs,
            "steps": results.steps,
            "seconds": self.seconds,
            "run_seconds": results.cost.whole.as_secs_f64(),
            "controller_seconds": results.cost.in_controllers.as_secs_f64(),
            "digest": format!("{:016x}", results.digest),
            "findings": results.found.iter().filter_map(|found| found.finding.file.as_ref()).collect::<Vec<_>>(),
            "failures": results.found.iter().map(failure).collect::<Vec<_>>(),
            "reviewed": reviewed.collect::<Vec<_>>(),
            "faults": results.exercised,
            "checks": checks.collect::<BTreeMap<_, _>>(),
            "isolated": results.isolated,
            "complete": results.complete,
            "reason": results.doubt,
            "warnings": results.warnings,
        })
    }
}

fn failure(Found { finding, broken, first_run, runs, .. }: &Found) -> Value {
    json!({
        "check": broken.check,
        "message": broken.message,
        "values": broken.values,
        "departures": finding.departures.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "probe": finding.probe.map(|probe| probe.to_string()),
        "first_run": first_run,
        "runs": runs,
        "known": finding.known,
        "file": finding.file,
        "output": finding.output_file().filter(|file| file.exists()),
    })
}
