//! Reports for a terminal. They carry colour, which the stream takes out in a pipe.

use std::fmt::Write;
use std::time::Duration;

use anstyle::{AnsiColor, Style};

use super::story::Story;
use super::{Judgement, Mode, Verdict};
use crate::explore::{Found, Status};

const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
const STRONG: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const PLAIN: Style = Style::new();

const LINE_CHARS: usize = 400;
const SECTION_LINES: usize = 10;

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

#[derive(Default)]
struct Page(String);

impl Page {
    /// Control characters in users' text are shown, not obeyed.
    fn put(&mut self, style: Style, text: &str) -> &mut Page {
        let _ = write!(self.0, "{style}");
        for letter in text.chars() {
            if letter.is_control() {
                self.0.extend(letter.escape_default())
            } else {
                self.0.push(letter)
            }
        }
        let _ = write!(self.0, "{style:#}");
        self
    }

    fn line(&mut self, style: Style, text: &str) {
        self.put(style, text).0.push('\n');
    }

    fn section(&mut self, heading: &str, lines: impl IntoIterator<Item: AsRef<str>>) {
        let lines: Vec<_> = lines.into_iter().collect();
        if !lines.is_empty() {
            self.line(FAINT, &format!("  {heading}"));
        }
        for line in lines.iter().take(SECTION_LINES).map(AsRef::as_ref) {
            let end = line.char_indices().nth(LINE_CHARS).map_or(line.len(), |(end, _)| end);
            self.line(
                PLAIN,
                &format!("    {}{}", &line[..end], if end < line.len() { "..." } else { "" }),
            );
        }
        if lines.len() > SECTION_LINES {
            self.line(FAINT, &format!("    and {} more", lines.len() - SECTION_LINES));
        }
    }
}

impl Judgement {
    pub fn to_terminal(&self, detail: Detail) -> String {
        let mut page = Page::default();
        self.headline(&mut page);
        self.results
            .doubt
            .iter()
            .flat_map(|doubt| doubt.lines())
            .for_each(|line| page.line(PLAIN, &format!("  {line}")));
        for warning in &self.results.warnings {
            page.put(UNSURE, "  warning: ").line(PLAIN, warning);
        }
        let in_full = detail == Detail::All || !self.is_expected();
        if self.mode == Mode::Search && in_full {
            self.coverage(&mut page);
        }
        self.review(&mut page);
        let mut told = Vec::new();
        for found in self.results.found.iter().filter(|_| in_full) {
            // Checks that fail in one run share its steps.
            let run = (found.finding.entropy, found.finding.probe, &found.finding.departures);
            self.failure(&mut page, found, !told.contains(&run));
            told.push(run);
        }
        if !told.is_empty() {
            page.line(PLAIN, "");
        }
        page.0
    }

    fn headline(&self, page: &mut Page) {
        let (style, word) = match self.status() {
            0 => (GOOD, "ok  "),
            1 => (BAD, "FAIL"),
            _ => (UNSURE, "????"),
        };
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
            (Some(check), false, _)
                if self.results.first_failed.iter().any(|failed| failed == check) =>
            {
                " without any search".into()
            }
            (Some(check), false, _) => format!(", but is declared to fail \"{check}\""),
            (None, ..) => String::new(),
        };
        let (runs, took) = (self.results.runs, Duration::from_secs_f64(self.seconds));
        let effort = match self.mode {
            Mode::Search => {
                format!("{runs} runs in {took:.1?}, {:.0} a second", runs as f64 / self.seconds)
            }
            _ => format!("{} steps", self.results.steps),
        };
        let isolated = if self.results.isolated { ", a process for each run" } else { "" };
        page.put(style, word)
            .put(STRONG, &format!(" {} ", self.title()))
            .put(PLAIN, &outcome)
            .line(FAINT, &format!(" ({effort}{isolated})"));
    }

    fn coverage(&self, page: &mut Page) {
        let faults: Vec<String> = self
            .results
            .exercised
            .iter()
            .map(|(fault, runs)| format!("{} {runs}", fault.name()))
            .collect();
        page.line(
            FAINT,
            &format!(
                "  runs with each fault: {}",
                if faults.is_empty() { "none".into() } else { faults.join(", ") }
            ),
        );
        let checks: Vec<String> =
            self.results.judged.iter().map(|(check, runs)| format!("{check} {runs}")).collect();
        page.line(FAINT, &format!("  checks of every run: {}", self.checks.join(", ")));
        if !checks.is_empty() {
            page.line(FAINT, &format!("  runs with each other check: {}", checks.join(", ")));
        }
        if self.results.complete {
            page.line(PLAIN, "  The search is complete: it tried every run within its bound.");
        }
    }

    fn review(&self, page: &mut Page) {
        for (finding, status) in self.saved.iter().zip(&self.results.reviewed) {
            let file = finding.file.as_deref().unwrap_or("".as_ref()).display();
            match status {
                Status::StillThere => {
                    page.put(BAD, "  still there: ").line(PLAIN, &file.to_string())
                }
                Status::Fixed => page.put(GOOD, "  fixed: ").line(PLAIN, &file.to_string()),
                Status::Stale(unused) => {
                    page.put(UNSURE, "  no longer applies: ").line(PLAIN, &file.to_string());
                    page.section(
                        "the run has no such step:",
                        unused.iter().map(|departure| departure.at.to_string()),
                    );
                }
            }
        }
    }

    fn failure(&self, page: &mut Page, found: &Found, with_story: bool) {
        let Found { finding, broken, .. } = found;
        let is_new = !self.saved.is_empty()
            && self.mode == Mode::Search
            && !self.saved.iter().any(|saved| saved.is_like(finding));
        let when = if broken.step > 0 {
            format!(" at step {}, {:.1?} in", broken.step, Duration::from_millis(broken.at))
        } else {
            String::new()
        };
        page.line(PLAIN, "");
        page.put(BAD, if is_new { "  new: " } else { "  " })
            .put(STRONG, &format!("\"{}\"", broken.check))
            .put(PLAIN, &format!(" failed{when}"));
        page.line(
            FAINT,
            &broken.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default(),
        );
        // A long condition reads best with each of its terms on a line.
        let message = if broken.message.len() > 100 {
            broken.message.replace(" && ", "\n  && ")
        } else {
            broken.message.clone()
        };
        message.lines().for_each(|line| page.line(PLAIN, &format!("    {line}")));
        page.section(
            "it saw:",
            broken.values.iter().map(|(name, value)| format!("{name} = {value}")),
        );
        page.section("known:", &finding.known);
        if self.mode != Mode::Seeded {
            page.section("when:", finding.circumstances());
        }
        if let Some(story) =
            found.trace.as_ref().filter(|_| with_story).map(|trace| Story::new(trace, broken))
        {
            let width =
                story.steps.iter().map(|(line, _)| line.actor.len()).max().unwrap_or_default();
            page.section(
                "last steps:",
                story.steps.iter().map(|(line, text)| {
                    format!("{:>5}  {:width$}  {text}", line.step, line.actor.as_str())
                }),
            );
            page.section("in the end:", story.states);
            page.section("warning events:", story.warnings);
            page.section("last log lines:", story.logs);
        }
        let replay = self.replay.as_ref().zip(finding.file.as_ref());
        let again = replay.map_or_else(
            || self.again.clone(),
            |(command, file)| format!("{command} {}", quoted(&file.to_string_lossy())),
        );
        if let (None, Some(file)) = (&self.replay, &finding.file) {
            page.put(FAINT, "  saved as: ").line(PLAIN, &file.to_string_lossy());
        }
        if let Some(file) = finding.output_file().filter(|file| file.exists()) {
            page.put(FAINT, "  its output: ").line(PLAIN, &file.to_string_lossy());
        }
        if !again.is_empty() {
            page.put(FAINT, "  see it again: ").line(STRONG, &again);
        }
    }
}
