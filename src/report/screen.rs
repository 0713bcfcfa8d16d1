//! Styled text for a terminal, and lists that are cut to fit on it.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const PLAIN: Style = Style::new();

/// The width at which lines are taken to wrap.
const COLUMNS: usize = 120;
const LINE_CHARS: usize = 3 * COLUMNS - 8;

#[derive(Default)]
pub struct Screen(pub String);

impl Screen {
    /// Control characters in users' text are shown, not obeyed.
    pub fn put(&mut self, style: Style, text: &str) -> &mut Screen {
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

    pub fn line(&mut self, style: Style, text: &str) {
        self.put(style, text).0.push('\n');
    }

    /// Shows the sections in about this many rows, at the cost of the longest.
    pub fn fit(&mut self, rows: usize, sections: &mut [Section]) {
        while sections.iter().map(Section::rows).sum::<usize>() > rows {
            let shortenable = sections.iter_mut().filter(|section| section.lines.len() > 1);
            let Some(longest) = shortenable.max_by_key(|it| it.rows() * 2 / it.worth) else {
                break;
            };
            longest.shorten();
        }
        for Section { heading, lines, left_out, .. } in sections.iter().filter(|it| it.rows() > 0) {
            let more =
                if *left_out > 0 { format!(" ({left_out} left out)") } else { String::new() };
            if !heading.is_empty() {
                self.line(FAINT, &format!("  {heading}{more}:"));
            }
            for line in lines {
                let is_cut = heading.is_empty() && *left_out > 0 && lines.last() == Some(line);
                self.line(PLAIN, &format!("    {line}{}", if is_cut { " ..." } else { "" }));
            }
        }
    }
}

/// Lines under a heading.
pub struct Section {
    heading: &'static str,
    lines: Vec<String>,
    left_out: usize,
    keeps_last: bool,
    /// How many rows it may have for each row of an ordinary section.
    worth: usize,
}

impl Section {
    /// Its first lines matter most.
    pub fn new(heading: &'static str, lines: impl IntoIterator<Item: AsRef<str>>) -> Section {
        let mut lines = lines.into_iter();
        let kept = lines
            .by_ref()
            .take(COLUMNS)
            .map(|line| crate::json::clip(line.as_ref(), LINE_CHARS))
            .collect();
        Section { heading, lines: kept, left_out: lines.count(), keeps_last: false, worth: 1 }
    }

    /// Its last lines matter most.
    pub fn latest(self) -> Section {
        Section { keeps_last: true, ..self }
    }

    pub fn worth(self, worth: usize) -> Section {
        Section { worth, ..self }
    }

    fn rows(&self) -> usize {
        let rows: usize =
            self.lines.iter().map(|it| (it.chars().count() + 4).div_ceil(COLUMNS)).sum();
        rows + usize::from(rows > 0 && !self.heading.is_empty())
    }

    fn shorten(&mut self) {
        self.lines.remove(if self.keeps_last { 0 } else { self.lines.len() - 1 });
        self.left_out += 1;
    }
}
