//! How soon the search finds the bugs of `tests/patterns`, and how it treats their fixed twins.

#[path = "../tests/patterns/subjects/mod.rs"]
mod subjects;

use std::time::Instant;

use kube_settle::{Sim, Verdict};

use subjects::*;

/// Holds another number of campaign seeds.
const SEEDS_VARIABLE: &str = "PATTERN_SEEDS";
const SEEDS: u64 = 20;
/// Holds another number of runs for each correct controller.
const RUNS_VARIABLE: &str = "PATTERN_RUNS";
/// A campaign that finds nothing counts as this many runs.
const RUNS_MAX: u64 = 2_000;
/// The length of a campaign that is not meant to end at a finding.
const RUNS_WHOLE: u64 = 200;

const PATTERNS: [Pattern; 21] = [
    status_timestamp::PATTERN,
    map_order::PATTERN,
    empty_list::PATTERN,
    defaulted_drift::PATTERN,
    copied_labels::PATTERN,
    replicas_reset::PATTERN,
    finalizer_overwrite::PATTERN,
    stale_count::PATTERN,
    missing_pod::PATTERN,
    stale_deletion::PATTERN,
    stale_resize::PATTERN,
    interrupted_resize::PATTERN,
    failed_read::PATTERN,
    generation_filter::PATTERN,
    dropped_delete::PATTERN,
    orphaned_finalizer::PATTERN,
    rebuilt_children::PATTERN,
    forgotten_role::PATTERN,
    immutable_field::PATTERN,
    strict_budget::PATTERN,
    early_ready::PATTERN,
];

/// Every controller that has no bug.
fn correct() -> impl Iterator<Item = (&'static str, Sim)> {
    let ordinary =
        [("ordinary_web", ordinary_web::sim()), ("ordinary_database", ordinary_database::sim())];
    PATTERNS.iter().map(|pattern| (pattern.name, pattern.fixed())).chain(ordinary)
}

/// Arguments choose parts by name.
fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let wants = |part: &str| wanted.is_empty() || wanted.iter().any(|word| word == part);
    if wants("findings") {
        println!("at most {} findings for one bug\n", findings());
    }
    if wants("uniform") {
        println!("uniform choice needs {:.1} times the runs\n", against_uniform());
    }
    if wants("correct") {
        println!("a run takes {:.2} times its controller's time\n", correct_controllers());
    }
    if wants("opt-in") {
        println!("{} failures of correct controllers", opt_in_faults());
    }
}

fn setting(variable: &str, usual: u64) -> u64 {
    std::env::var(variable).map_or(usual, |number| number.parse().unwrap())
}

/// Searches each with the default faults, and prints any alarm. Returns the cost of a run.
fn correct_controllers() -> f64 {
    let runs = setting(RUNS_VARIABLE, RUNS_WHOLE);
    println!("{:<20} {:>6} {:>7} {:>5}", "controller", "runs", "ms each", "cost");
    geometric_mean(correct().map(|(name, sim)| {
        let began = Instant::now();
        let report = sim.jobs(1).try_fuzz(runs).unwrap();
        let each = began.elapsed().as_secs_f64() * 1000.0 / runs as f64;
        let (cost, verdict) = (report.controller_share().recip(), report.verdict());
        println!("{name:<20} {:>6} {each:>7.2} {cost:>5.2} {verdict:?}", report.runs());
        if verdict != Verdict::Pass {
            println!("{report}");
        }
        cost
    }))
}

/// Returns the most findings that any one bug gives.
fn findings() -> usize {
    println!("{:<20} {:>4} {:>8}  departures of each finding, checks", "bug", "run", "seconds");
    let count = |pattern: &Pattern| {
        let (sim, began) = (pattern.faulty().jobs(1), Instant::now());
        let run = runs_to_first_finding(sim.clone());
        let seconds = began.elapsed().as_secs_f64();
        // A bug of the calm run is in every other run too, and a loop makes each of them long.
        let report = sim.try_fuzz(if run == 1 { 1 } else { RUNS_WHOLE }).unwrap();
        let sizes: Vec<usize> = report.departures().iter().map(Vec::len).collect();
        let (Pattern { name, check, .. }, checks) = (pattern, report.failed_checks());
        println!("{name:<20} {run:>4} {seconds:>8.2}  {sizes:?} {checks:?}, expecting {check:?}");
        sizes.len()
    };
    PATTERNS.iter().map(count).max().unwrap()
}

/// Returns how many times more runs uniform choice needs, for the bugs that the calm run misses.
fn against_uniform() -> f64 {
    let seeds = setting(SEEDS_VARIABLE, SEEDS);
    println!("{:<20} {:>8} {:>8} {:>6}", "bug", "search", "uniform", "ratio");
    let is_hidden =
        |pattern: &&Pattern| pattern.faulty().try_run().unwrap().verdict() == Verdict::Pass;
    geometric_mean(PATTERNS.iter().filter(is_hidden).map(|pattern| {
        let [search, uniform] = [pattern.faulty(), pattern.faulty().uniform()].map(|sim| {
            let runs = |seed| runs_to_first_finding(sim.clone().jobs(1).seed(seed)) as f64;
            geometric_mean((0..seeds).map(runs))
        });
        println!("{:<20} {search:>8.1} {uniform:>8.1} {:>6.1}", pattern.name, uniform / search);
        uniform / search
    }))
}

/// Returns how often a correct controller fails when one more fault joins the default ones.
fn opt_in_faults() -> usize {
    let count = |fault| {
        let failure = |(name, sim): (&str, Sim)| {
            let sim = sim.faults(&["default", fault]).jobs(1).fail_fast();
            let report = sim.try_fuzz(RUNS_WHOLE).unwrap();
            report.failed_checks().first().map(|check| format!("{name} ({check})"))
        };
        let failures: Vec<String> = correct().filter_map(failure).collect();
        println!("{fault} fails {} correct controllers: {}", failures.len(), failures.join(", "));
        failures.len()
    };
    ["silent-watch", "object-loss", "node-loss", "recreate"].into_iter().map(count).sum()
}

fn runs_to_first_finding(sim: Sim) -> u64 {
    sim.fail_fast().try_fuzz(RUNS_MAX).unwrap().runs_to_first_failure().unwrap_or(RUNS_MAX)
}

fn geometric_mean(values: impl Iterator<Item = f64>) -> f64 {
    let logarithms: Vec<f64> = values.map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}
