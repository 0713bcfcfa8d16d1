//! What came of a scenario, for people and for programs.

mod account;
mod json;
mod judgement;
#[cfg(feature = "cli")]
mod junit;
mod logs;
mod screen;
mod story;
mod terminal;
mod timeline;

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use judgement::{Judgement, Mode, Verdict};
#[cfg(feature = "cli")]
pub use junit::Junit;
pub use terminal::{Detail, quoted};
pub use timeline::Timeline;

/// What came of a scenario, over all its cases and variants. Printing it tells each failure in full.
#[derive(Clone, Serialize, Deserialize)]
pub struct Report(pub(crate) Vec<Judgement>);

impl Report {
    /// Whether every outcome is the one that the scenario declares.
    pub fn is_as_declared(&self) -> bool {
        self.0.iter().all(Judgement::is_expected)
    }

    /// What happened, whatever was declared. Of several variants, the worst.
    pub fn verdict(&self) -> Verdict {
        self.0.iter().map(Judgement::verdict).max().unwrap_or(Verdict::Pass)
    }

    /// The names of the checks that failed, in the order in which they first did.
    pub fn failed_checks(&self) -> Vec<&str> {
        let failed = self.0.iter().flat_map(|judgement| &judgement.results.found);
        let names: indexmap::IndexSet<&str> =
            failed.map(|found| found.broken.check.as_str()).collect();
        names.into_iter().collect()
    }

    /// The part of the report that is about one variant.
    pub fn variant(&self, name: &str) -> Report {
        Report(
            self.0.iter().filter(|judgement| judgement.subject.variant == name).cloned().collect(),
        )
    }

    /// How many runs were made.
    pub fn runs(&self) -> u64 {
        self.0.iter().map(|judgement| judgement.results.runs).sum()
    }

    /// The share of the runs' real time that was spent inside the controllers, from 0 to 1.
    pub fn controller_share(&self) -> f64 {
        let costs = || self.0.iter().map(|judgement| judgement.results.cost);
        let whole: Duration = costs().map(|cost| cost.whole).sum();
        let inside: Duration = costs().map(|cost| cost.in_controllers).sum();
        inside.div_duration_f64(whole.max(Duration::from_nanos(1)))
    }

    /// The number of the first run that failed, from 1.
    pub fn runs_to_first_failure(&self) -> Option<u64> {
        self.0
            .iter()
            .flat_map(|judgement| &judgement.results.found)
            .map(|found| found.first_run)
            .min()
    }

    /// For each finding, the ways in which its run left the calm one.
    pub fn departures(&self) -> Vec<Vec<String>> {
        let found = self.0.iter().flat_map(|judgement| &judgement.results.found);
        found
            .map(|found| found.finding.departures.iter().map(ToString::to_string).collect())
            .collect()
    }

    /// A hash of all traces. It is the same whenever the same runs are made with the same build.
    pub fn digest(&self) -> u64 {
        self.0.iter().fold(0, |digest, judgement| digest.rotate_left(7) ^ judgement.results.digest)
    }

    /// Whether each run needed a process of its own.
    pub fn was_isolated(&self) -> bool {
        self.0.iter().any(|judgement| judgement.results.isolated)
    }

    /// A short and stable account of the first run and how it ended, made for snapshots.
    pub fn account(&self) -> String {
        self.0.iter().map(|judgement| judgement.account.as_str()).collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|judgement| {
            anstream::adapter::strip_str(&judgement.to_terminal(Detail::All)).fmt(formatter)
        })
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
