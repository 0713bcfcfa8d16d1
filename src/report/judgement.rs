//! One scenario and variant: what happened, against what was declared.

use serde::{Deserialize, Serialize};

use super::quoted;
use crate::check::KEEPS_RUNNING;
use crate::explore::{Finding, Found, Results, SubjectId};
use crate::json::Text;
use crate::scenario::Expectation;

/// What happened in a run or a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// No check failed.
    Pass,
    /// Runs diverged, or the controller needs something that the simulator lacks.
    Inconclusive,
    /// A check failed.
    Fail,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    Calm,
    Seeded,
    Search,
    Replay,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Judgement {
    pub subject: SubjectId,
    pub declared: Expectation,
    pub mode: Mode,
    pub results: Results,
    /// The saved findings that `results.reviewed` is about.
    pub saved: Vec<Finding>,
    /// The checks that judged every run.
    pub checks: Vec<Text>,
    pub seconds: f64,
    pub account: String,
    /// The command that does it all again.
    pub again: String,
    /// How to call the command line that has these controllers, if there is one.
    pub program: Option<String>,
    /// For a timeline, the calm run beside a seeded run or a replay.
    pub calm: Option<Results>,
}

impl Judgement {
    pub fn new(
        subject: SubjectId,
        declared: Expectation,
        mode: Mode,
        results: Results,
    ) -> Judgement {
        let account = super::account::account(&results);
        let (saved, checks, again) = Default::default();
        Judgement {
            subject,
            declared,
            mode,
            results,
            saved,
            checks,
            seconds: 0.0,
            account,
            again,
            program: None,
            calm: None,
        }
    }

    /// Has the report offer the commands of `program`. `seed` is that of a seeded run.
    pub fn offering(self, program: &str, seed: Option<u64>) -> Judgement {
        let SubjectId { scenario, case, variant } = &self.subject;
        let seed = seed.map(|seed| seed.to_string()).unwrap_or_default();
        let options =
            [("case", case.as_deref().unwrap_or_default()), ("variant", variant), ("seed", &seed)];
        let options = options.into_iter().filter(|(_, value)| !value.is_empty());
        let options: String =
            options.map(|(option, value)| format!(" --{option} {}", quoted(value))).collect();
        let again = format!("{program} run {}{options}", quoted(&scenario.to_string_lossy()));
        Judgement { again, program: Some(program.into()), ..self }
    }

    /// The command that shows one failure again. Empty if there is none.
    pub(super) fn command_for(&self, finding: &Finding) -> String {
        let saved = if self.mode == Mode::Replay { self.saved.first() } else { Some(finding) };
        let file = saved.and_then(|saved| saved.file.as_ref());
        match (&self.program, file) {
            (Some(program), Some(file)) => {
                let is_other = saved.is_some_and(|saved| saved.variant != self.subject.variant);
                let variant =
                    is_other.then(|| format!(" --variant {}", quoted(&self.subject.variant)));
                let file = quoted(&file.to_string_lossy());
                format!("{program} replay {file}{}", variant.unwrap_or_default())
            }
            (Some(_), None) if self.mode == Mode::Search && !finding.is_calm() => String::new(),
            _ => self.again.clone(),
        }
    }

    pub fn verdict(&self) -> Verdict {
        match (&self.results.doubt, self.results.found.is_empty()) {
            // Whatever was found before a doubt arose has been replayed, and stands.
            (_, false) => Verdict::Fail,
            (Some(_), true) => Verdict::Inconclusive,
            (None, true) => Verdict::Pass,
        }
    }

    pub fn is_expected(&self) -> bool {
        let found = &self.results.found;
        let failed = |check: &str| found.iter().any(|found| found.broken.check == check);
        let only_known = found.iter().all(|found| found.finding.known.is_some());
        self.results.doubt.is_none()
            && match (&self.declared, self.mode) {
                (_, Mode::Replay) => found.is_empty(),
                (Expectation::Passes, _) | (Expectation::FailsUnderSearch(_), Mode::Calm) => {
                    only_known
                }
                (Expectation::Fails(check), _) => failed(check) && !self.lacked_a_controller(),
                (Expectation::FailsUnderSearch(check), Mode::Seeded) => only_known || failed(check),
                (Expectation::FailsUnderSearch(check), Mode::Search) => {
                    self.results.first_failed.is_empty()
                        && (failed(check) || (self.results.partial && only_known))
                }
            }
    }

    /// Nearly any condition fails with a controller that keeps exiting, so that reproduces no bug.
    pub(super) fn lacked_a_controller(&self) -> bool {
        self.declared_check() != Some(KEEPS_RUNNING)
            && self.results.first_failed.iter().any(|check| check == KEEPS_RUNNING)
    }

    /// The exit status that it calls for.
    pub fn status(&self) -> u8 {
        let surprises = self.results.found.iter().any(|found| self.is_surprise(found));
        match (self.is_expected(), &self.results.doubt) {
            (true, _) => 0,
            (false, Some(_)) if !surprises => 3,
            (false, _) => 1,
        }
    }

    /// Whether a failure is neither declared nor marked as known.
    pub fn is_surprise(&self, found: &Found) -> bool {
        self.declared_check() != Some(&found.broken.check) && found.finding.known.is_none()
    }

    pub(super) fn declared_check(&self) -> Option<&str> {
        match &self.declared {
            Expectation::Passes => None,
            Expectation::Fails(check) | Expectation::FailsUnderSearch(check) => Some(check),
        }
    }

    /// Such as `scenarios/web.ron [large, fixed]`.
    pub fn title(&self) -> String {
        let SubjectId { scenario, case, variant } = &self.subject;
        let tags: Vec<&str> = case
            .iter()
            .chain([variant])
            .map(|tag| tag.as_str())
            .filter(|tag| !tag.is_empty())
            .collect();
        if tags.is_empty() {
            scenario.display().to_string()
        } else {
            format!("{} [{}]", scenario.display(), tags.join(", "))
        }
    }
}
