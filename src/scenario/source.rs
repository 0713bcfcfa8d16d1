//! The text of a RON file, and the places in it.

use std::path::{Path, PathBuf};

use ron::extensions::Extensions;
use serde::Deserialize;

use super::format::{self, Raw};
use super::{InputError, Place, text};
use crate::expr::suggest;

pub(super) struct Source {
    pub path: PathBuf,
    text: String,
    /// The offset at which each line begins.
    lines: Vec<usize>,
}

impl Source {
    pub fn new(text: &str, path: &Path) -> Source {
        let text = text::normalize(text);
        let lines =
            std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Source { path: path.into(), text, lines }
    }

    /// The name that the file begins with, such as `Scenario`, and what follows it.
    pub fn opening(&self) -> (&str, &str) {
        let mut body = past_comments(&self.text);
        while let Some((_, rest)) =
            body.strip_prefix("#!").and_then(|attribute| attribute.split_once(']'))
        {
            body = past_comments(rest);
        }
        body.split_at(body.find(|sign: char| !sign.is_alphanumeric()).unwrap_or(body.len()))
    }

    /// Whether the file is only there to be included.
    pub fn is_setup(&self) -> bool {
        self.opening().0 == "Setup"
    }

    pub fn scenario(&self) -> Result<format::Scenario<'_>, InputError> {
        let (name, body) = self.opening();
        if !matches!(name, "Scenario" | "Setup" | "") || !past_comments(body).starts_with('(') {
            return Err(self.place_of(name).error("expected `Scenario(`"));
        }
        // A later version's new fields should not be reported as misspelt.
        if let Ok(format::Head { version: Some(raw) }) = self.parse(body)
            && self.read::<u32>(raw)? != format::VERSION
        {
            let cause = format!(
                "this release of settle reads only version {} of the format",
                format::VERSION
            );
            return Err(self.place(raw).error(cause));
        }
        self.parse(body)
    }

    pub fn read<'a, T: Deserialize<'a>>(&self, raw: Raw<'a>) -> Result<T, InputError> {
        self.parse(raw.get_ron())
    }

    pub fn place(&self, raw: Raw<'_>) -> Place {
        self.place_of(past_comments(raw.get_ron()))
    }

    /// Where `part`, a slice of the text, begins.
    pub fn place_of(&self, part: &str) -> Place {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        let line = self.lines.partition_point(|start| *start <= offset);
        Place::start(&self.path)
            .within(line, self.text[self.lines[line - 1]..offset].chars().count() + 1)
    }

    fn parse<'a, T: Deserialize<'a>>(&self, part: &'a str) -> Result<T, InputError> {
        let options = ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
        options.from_str(part).map_err(|error| {
            let at = &error.span.end;
            let (cause, length) = describe(&error.code);
            self.place_of(part).within(at.line, at.col.saturating_sub(length)).error(cause)
        })
    }
}

/// The cause, and the length of the name that the parser has just passed if that is at fault.
fn describe(error: &ron::Error) -> (String, usize) {
    let unknown = |what: &str, found: &str, known: &[&str]| {
        let hint = Some(suggest(found, known)).filter(|hint| !hint.is_empty());
        let hint = hint.unwrap_or_else(|| format!(" (known: {})", known.join(", ")));
        (format!("unknown {what} `{found}`{hint}"), found.chars().count())
    };
    let cause = match error {
        ron::Error::NoSuchStructField { expected, found, .. } => {
            return unknown("field", found, expected);
        }
        ron::Error::NoSuchEnumVariant { expected, found, outer } => {
            return unknown(&outer.as_deref().unwrap_or("name").to_lowercase(), found, expected);
        }
        ron::Error::DuplicateStructField { field, .. } => {
            return (format!("`{field}` is given twice"), field.len());
        }
        ron::Error::ExpectedString => "expected a string in double quotes".into(),
        ron::Error::ExpectedStringEnd => "this string never ends".into(),
        ron::Error::ExpectedChar => "strings go in double quotes".into(),
        ron::Error::InvalidEscape(_) => {
            "unknown escape; double the backslash, or write r#\"...\"#".into()
        }
        ron::Error::ExpectedDifferentLength { expected, found } => {
            format!(
                "wrong number of arguments: expected {}, but found {found}",
                expected.trim_start_matches("tuple variant Step::")
            )
        }
        other => other.to_string().replacen("Expected", "expected", 1),
    };
    (cause, 0)
}

pub(super) fn past_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let end = match text.as_bytes() {
            [b'/', b'/', ..] => "\n",
            [b'/', b'*', ..] => "*/",
            _ => return text,
        };
        text = &text[text.find(end).map_or(text.len(), |at| at + end.len())..];
    }
}
