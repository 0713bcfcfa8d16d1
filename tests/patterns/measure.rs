//! How well the search does on the patterns. Each function prints a table.

use std::time::Instant;

use kube_settle::{Sim, Verdict};

use crate::subjects::{PATTERNS, Pattern, correct};

/// Holds another number of campaign seeds.
const SEEDS_VARIABLE: &str = "PATTERN_SEEDS";
const SEEDS: u64 = 20;
/// A campaign that finds nothing counts as this many runs.
const RUNS_MAX: u64 = 2_000;
/// The length of a campaign that is not meant to end at a finding.
const RUNS_WHOLE: u64 = 200;

/// Returns the most findings that any one bug gives.
pub fn findings() -> usize {
    println!("{:<20} {:>4} {:>8}  departures of each finding, checks", "bug", "run", "seconds");
    let count = |pattern: &Pattern| {
        let (sim, began) = (pattern.faulty().jobs(1), Instant::now());
        let run = runs_to_first_finding(sim.clone());
        let seconds = began.elapsed().as_secs_f64();
        let report = sim.try_fuzz(RUNS_WHOLE).unwrap();
        let sizes: Vec<usize> = report.departures().iter().map(Vec::len).collect();
        let (name, checks) = (pattern.name, report.failed_checks());
        println!("{name:<20} {run:>4} {seconds:>8.2}  {sizes:?} {checks:?}");
        sizes.len()
    };
    PATTERNS.iter().map(count).max().unwrap()
}

/// Returns how many times more runs uniform choice needs, for the bugs that the calm run misses.
pub fn against_uniform() -> f64 {
    let seeds = std::env::var(SEEDS_VARIABLE).map_or(SEEDS, |seeds| seeds.parse().unwrap());
    println!("{:<20} {:>8} {:>8} {:>6}", "bug", "search", "uniform", "ratio");
    let is_hidden =
        |pattern: &&Pattern| pattern.faulty().try_run().unwrap().verdict() == Verdict::Pass;
    let ratio = geometric_mean(PATTERNS.iter().filter(is_hidden).map(|pattern| {
        let [search, uniform] = [pattern.faulty(), pattern.faulty().uniform()].map(|sim| {
            let runs = |seed| runs_to_first_finding(sim.clone().jobs(1).seed(seed)) as f64;
            geometric_mean((0..seeds).map(runs))
        });
        println!("{:<20} {search:>8.1} {uniform:>8.1} {:>6.1}", pattern.name, uniform / search);
        uniform / search
    }));
    println!("{:<38} {ratio:>6.1}", "geometric mean");
    ratio
}

/// Returns how often a correct controller fails when one more fault joins the default ones.
pub fn opt_in_faults() -> usize {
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
