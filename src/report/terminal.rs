//! Reports for a terminal. They carry colour, which the stream takes out in a pipe.

use std::time::Duration;

use super::screen::{BAD, FAINT, GOOD, PLAIN, STRONG, Screen, Section, UNSURE};
use super::story::Story;
use super::{Judgement, Mode, Verdict};
use crate::explore::{Finding, Found, Line, Status};

/// The rows that a failure's sections may take. With its first and last lines it fills a screen of 40.
const ROWS: usize = 33;

/// Which failures are told in full.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    All,
    Unexpected,
}

/// A word as a shell takes it literally.
pub fn quoted(word: &str) -> String {
    let plain = !word.is_empty()
        && word
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "_-./:=,+@".contains(letter));
    if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

impl Judgement {
    pub fn to_terminal(&self, detail: Detail) -> String {
        let mut screen = Screen::default();
        self.headline(&mut screen);
        self.results
            .doubt
            .iter()
            .flat_map(|doubt| doubt.lines())
            .for_each(|line| screen.line(PLAIN, &format!("  {line}")));
        for warning in &self.results.warnings {
            screen.put(UNSURE, "  warning: ").line(PLAIN, warning);
        }
        let in_full = detail == Detail::All || !self.is_expected();
        if self.mode == Mode::Search && in_full {
            self.coverage(&mut screen);
        }
        self.review(&mut screen);
        let mut told: Vec<&Finding> = Vec::new();
        for found in self.results.found.iter().filter(|_| in_full) {
            // Checks that fail in one run share its steps.
            let is_told = told.iter().any(|other| other.shares_run(&found.finding));
            self.failure(&mut screen, found, !is_told);
            told.push(&found.finding);
        }
        if !told.is_empty() {
            screen.line(PLAIN, "");
        }
        screen.0
    }

    /// Such as `fails "quiet", as declared`.
    pub(super) fn outcome(&self) -> String {
        let checks: indexmap::IndexSet<String> =
            self.results.found.iter().map(|found| format!("\"{}\"", found.broken.check)).collect();
        let mut outcome = match self.verdict() {
            Verdict::Pass => "passes".to_owned(),
            Verdict::Inconclusive => "cannot be judged".to_owned(),
            Verdict::Fail => format!("fails {}", Vec::from_iter(checks).join(", ")),
        };
        outcome += &match (self.declared_check(), self.is_expected(), self.verdict()) {
            _ if self.mode == Mode::Replay || self.results.doubt.is_some() => String::new(),
            (None, true, Verdict::Fail) => ", as is known".into(),
            (Some(_), true, Verdict::Fail) => ", as declared".into(),
            (Some(_), true, _) => ", and is declared to fail only under search".into(),
            (Some(_), false, _) if self.lacked_a_controller() => {
                ", which shows nothing while a controller keeps exiting".into()
            }
            (Some(check), false, _)
                if self.results.first_failed.iter().any(|failed| failed == check) =>
            {
                " without any search".into()
            }
            (Some(check), false, _) => format!(", but is declared to fail \"{check}\""),
            (None, ..) => String::new(),
        };
        outcome
    }

    fn headline(&self, screen: &mut Screen) {
        let (style, word) = match self.status() {
            0 => (GOOD, "ok  "),
            1 => (BAD, "FAIL"),
            _ => (UNSURE, "????"),
        };
        let (runs, took) = (self.results.runs, Duration::from_secs_f64(self.seconds));
        let effort = match self.mode {
            Mode::Search if self.results.real_time => format!("{runs} runs in {took:.0?}"),
            Mode::Search => {
                format!("{runs} runs in {took:.1?}, {:.0} a second", runs as f64 / self.seconds)
            }
            _ => format!("{} steps", self.results.steps),
        };
        let isolated = if self.results.isolated { ", a process for each run" } else { "" };
        screen
            .put(style, word)
            .put(STRONG, &format!(" {} ", self.title()))
            .put(PLAIN, &self.outcome())
            .line(FAINT, &format!(" ({effort}{isolated})"));
    }

    fn coverage(&self, screen: &mut Screen) {
        let faults: Vec<String> = self
            .results
            .exercised
            .iter()
            .map(|(fault, runs)| format!("{} {runs}", fault.name()))
            .collect();
        screen.line(
            FAINT,
            &format!(
                "  runs with each fault: {}",
                if faults.is_empty() { "none".into() } else { faults.join(", ") }
            ),
        );
        let checks: Vec<String> =
            self.results.judged.iter().map(|(check, runs)| format!("{check} {runs}")).collect();
        screen.line(FAINT, &format!("  checks of every run: {}", self.checks.join(", ")));
        if !checks.is_empty() {
            screen.line(FAINT, &format!("  runs with each other check: {}", checks.join(", ")));
        }
        if self.results.complete {
            let extent = match self.results.partial {
                true => {
                    "  This shard is complete: it tried its share of the runs within the bound."
                }
                false => "  The search is complete: it tried every run within its bound.",
            };
            screen.line(PLAIN, extent);
        }
    }

    fn review(&self, screen: &mut Screen) {
        for (finding, status) in self.saved.iter().zip(&self.results.reviewed) {
            let file = finding.file.as_deref().unwrap_or("".as_ref()).display();
            match status {
                Status::StillThere => {
                    screen.put(BAD, "  still there: ").line(PLAIN, &file.to_string())
                }
                Status::Fixed => screen.put(GOOD, "  fixed: ").line(PLAIN, &file.to_string()),
                Status::Stale(unused) => {
                    screen.put(UNSURE, "  no longer applies: ").line(PLAIN, &file.to_string());
                    let steps = unused.iter().map(|departure| departure.at.to_string());
                    screen.fit(ROWS, &mut [Section::new("the run has no such step", steps)]);
                }
            }
        }
    }

    fn failure(&self, screen: &mut Screen, found: &Found, with_story: bool) {
        let Found { finding, broken, .. } = found;
        let is_new = !self.saved.is_empty()
            && self.mode == Mode::Search
            && !self.saved.iter().any(|saved| saved.is_like(finding));
        let when = if broken.step > 0 {
            format!(" at step {}, {:.1?} in", broken.step, Duration::from_millis(broken.at))
        } else {
            String::new()
        };
        screen.line(PLAIN, "");
        screen
            .put(BAD, if is_new { "  new: " } else { "  " })
            .put(STRONG, &format!("\"{}\"", broken.check))
            .put(PLAIN, &format!(" failed{when}"));
        screen.line(
            FAINT,
            &broken.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default(),
        );
        // A long condition reads best with each of its terms on a line.
        let message = if broken.message.len() > 100 {
            broken.message.replace(" && ", "\n  && ")
        } else {
            broken.message.clone()
        };
        let values = broken.values.iter().map(|(name, value)| format!("{name} = {value}"));
        let circumstances =
            finding.circumstances().into_iter().filter(|_| self.mode != Mode::Seeded);
        let mut sections = vec![
            Section::new("", message.lines()).worth(2),
            Section::new("it saw", values).worth(2),
            Section::new("known", &finding.known),
            Section::new("when", circumstances).worth(2),
        ];
        let trace = found.trace.as_ref().filter(|_| with_story);
        sections.extend(trace.into_iter().flat_map(|trace| story(Story::new(trace, broken))));
        screen.fit(ROWS, &mut sections);
        self.next_command(screen, finding, trace.is_some());
    }

    fn next_command(&self, screen: &mut Screen, finding: &Finding, with_options: bool) {
        if let (None, Some(file)) = (&self.program, &finding.file) {
            screen.put(FAINT, "  saved as: ").line(PLAIN, &file.to_string_lossy());
        }
        if let Some(file) = finding.output_file().filter(|file| file.exists()) {
            screen.put(FAINT, "  its output: ").line(PLAIN, &file.to_string_lossy());
        }
        let again = self.command_for(finding);
        if again.is_empty() {
            return;
        }
        screen.put(FAINT, "  see it again: ").line(STRONG, &again);
        if with_options && self.program.is_some() {
            screen.line(FAINT, "    add --html FILE for a timeline, or --serve KUBECONFIG to look around with kubectl");
        }
    }
}

fn story(story: Story<'_>) -> [Section; 5] {
    let lines = story.steps.iter().chain(&story.logs);
    let width = lines.map(|(line, _)| line.actor.len()).max().unwrap_or_default();
    let row = |line: &Line, text: &str| {
        format!("{:>5}  {:width$}  {text}", line.step, line.actor.as_str())
    };
    let beliefs = story.beliefs.iter().flat_map(|(line, belief)| {
        [
            format!("at step {}, of {}", line.step, belief.object),
            format!("  {} believed: {}", line.actor, belief.believed),
            format!("  {:>1$}: {2}", "stored", line.actor.len() + " believed".len(), belief.stored),
        ]
    });
    [
        Section::new("last steps", story.steps.iter().map(|(line, text)| row(line, text)))
            .latest()
            .worth(3),
        Section::new("a watch was behind", beliefs).worth(ROWS),
        Section::new("in the end", &story.states),
        Section::new("warning events", &story.warnings).latest(),
        Section::new("last log lines", story.logs.iter().map(|(line, text)| row(line, text)))
            .latest(),
    ]
}
