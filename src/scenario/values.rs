//! The plain values of a scenario file, with parameters put in.

use std::cell::Cell;
use std::time::Duration;

use super::format::{self, Entries, Raw};
use super::source::{Source, past_comments};
use super::{InputError, Place, Target};
use crate::cluster::Behaviour;
use crate::json::Text;

const DURATION_MAX: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

pub(super) struct Parameter {
    pub name: Text,
    pub value: String,
    pub place: Place,
    pub used: Cell<bool>,
}

/// Reads the values of one file.
#[derive(Clone)]
pub(super) struct Values<'a> {
    pub source: &'a Source,
    /// Of those with one name, the last counts.
    pub parameters: Vec<&'a Parameter>,
}

impl<'a> Values<'a> {
    pub fn without_parameters(source: &'a Source) -> Values<'a> {
        Values { source, parameters: Vec::new() }
    }

    /// `text`, with the value of each parameter in place of its `${name}`.
    pub fn fill(&self, mut text: &str) -> String {
        let mut filled = String::new();
        while let Some((before, after)) = text.split_once("${") {
            let named = |parameter: &&'a Parameter| {
                Some((*parameter, after.strip_prefix(parameter.name.as_str())?.strip_prefix('}')?))
            };
            let (parts, rest) =
                match (self.parameters.iter().rev().find_map(named), before.strip_suffix('$')) {
                    (None, _) => ([before, "${"], after),
                    (Some(_), Some(unescaped)) => ([unescaped, "${"], after),
                    (Some((parameter, rest)), None) => {
                        parameter.used.set(true);
                        ([before, &parameter.value], rest)
                    }
                };
            filled.extend(parts);
            text = rest;
        }
        filled + text
    }

    pub fn string(&self, raw: Raw<'_>) -> Result<String, InputError> {
        self.source.read(raw).map(|text: String| self.fill(&text))
    }

    /// What `parse` makes of a string. Its error is placed at the string.
    pub fn parsed<T>(
        &self,
        raw: Raw<'_>,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, InputError> {
        parse(&self.string(raw)?).map_err(|cause| self.source.place(raw).error(cause))
    }

    pub fn name(&self, raw: Raw<'_>) -> Result<Text, InputError> {
        self.parsed(raw, |name| match name.trim() {
            "" => Err("a name cannot be empty".into()),
            _ => Ok(name.into()),
        })
    }

    /// A name that expressions or `${...}` will spell.
    pub fn identifier(&self, raw: Raw<'_>) -> Result<Text, InputError> {
        self.parsed(raw, |name| {
            let is_word = name.chars().all(|sign| sign.is_ascii_alphanumeric() || sign == '_');
            let fits = is_word && name.starts_with(|first: char| !first.is_ascii_digit());
            fits.then(|| name.into())
                .ok_or_else(|| format!("`{name}` must be made of letters, digits and `_`"))
        })
    }

    /// A string, or the text of a number or a boolean.
    pub fn scalar(&self, raw: Raw<'_>) -> Result<String, InputError> {
        match self.source.read(raw)? {
            ron::Value::String(text) => Ok(self.fill(&text)),
            ron::Value::Bool(value) => Ok(value.to_string()),
            // As it was written, so that 1.10 does not become 1.1.
            ron::Value::Number(_) => Ok(past_comments(raw.get_ron())
                .split([' ', '\n', '/'])
                .next()
                .unwrap_or_default()
                .replace('_', "")),
            _ => {
                Err(self.source.place(raw).error("expected a string, a number, `true` or `false`"))
            }
        }
    }

    pub fn count(&self, raw: Raw<'_>, most: usize) -> Result<usize, InputError> {
        let text = self.scalar(raw)?;
        let count = text.parse().ok().filter(|count| *count <= most);
        count.ok_or_else(|| {
            self.source
                .place(raw)
                .error(format!("expected a whole number up to {most}, but found `{text}`"))
        })
    }

    pub fn duration(&self, raw: Raw<'_>) -> Result<Duration, InputError> {
        let text = self.scalar(raw)?;
        let duration =
            text.parse::<jiff::SignedDuration>().ok().and_then(|signed| signed.try_into().ok());
        let cause = match duration {
            Some(duration) if duration <= DURATION_MAX => return Ok(duration),
            Some(_) => format!("`{text}` is longer than 10 years"),
            None => format!("`{text}` is not a duration such as \"250ms\", \"30s\" or \"1h30m\""),
        };
        Err(self.source.place(raw).error(cause))
    }

    /// A duration in which time must pass.
    pub fn period(&self, raw: Raw<'_>) -> Result<Duration, InputError> {
        let period = Some(self.duration(raw)?).filter(|period| period.as_millis() > 0);
        period.ok_or_else(|| self.source.place(raw).error("this must be at least \"1ms\""))
    }

    pub fn target(&self, raw: Raw<'_>) -> Result<Target, InputError> {
        self.parsed(raw, Target::parse)
    }

    pub fn behaviour(&self, raw: Raw<'_>) -> Result<Behaviour, InputError> {
        Ok(match self.source.read(raw)? {
            format::Behaviour::Ready => Behaviour::Ready,
            format::Behaviour::ReadyAfter(time) => Behaviour::ReadyAfter(self.duration(time)?),
            format::Behaviour::NeverReady => Behaviour::NeverReady,
            format::Behaviour::CrashLoop => Behaviour::CrashLoop,
            format::Behaviour::PullFailure => Behaviour::PullFailure,
            format::Behaviour::Succeeds(time) => Behaviour::Succeeds(self.duration(time)?),
            format::Behaviour::Fails(time) => Behaviour::Fails(self.duration(time)?),
        })
    }

    /// What `read` makes of each entry of a map, given its key, its value and its place.
    pub fn map<'r, T>(
        &self,
        entries: &Entries<'r>,
        mut read: impl FnMut(Text, Raw<'r>, Place) -> Result<T, InputError>,
    ) -> Result<Vec<T>, InputError> {
        let mut seen = rustc_hash::FxHashSet::default();
        let entries = entries.0.iter().map(|(key, value)| {
            let (name, place) = (self.name(key)?, self.source.place(key));
            if !seen.insert(name.clone()) {
                return Err(place.error(format!("`{name}` is given twice")));
            }
            read(name, value, place)
        });
        entries.collect()
    }

    /// Names, each with its place.
    pub fn names(&self, list: &[Raw<'_>]) -> Result<Vec<(Text, Place)>, InputError> {
        list.iter().map(|raw| Ok((self.name(raw)?, self.source.place(raw)))).collect()
    }

    pub fn declarations(&self, entries: &Entries<'_>) -> Result<Vec<Parameter>, InputError> {
        self.map(entries, |name, value, place| {
            Ok(Parameter { name, value: self.scalar(value)?, place, used: Cell::new(false) })
        })
    }

    /// The YAML in a string, freed of the indentation that it has in the file, and where it begins.
    pub fn yaml(&self, raw: Raw<'_>) -> Result<(String, Place), InputError> {
        let text = self.scalar(raw)?;
        let written = past_comments(raw.get_ron());
        let start =
            self.source.place_of(&written[written.find('"').map_or(0, |quote| quote + 1)..]);
        let indents = text.lines().filter(|line| !line.trim().is_empty());
        let indent =
            indents.map(|line| line.len() - line.trim_start_matches([' ', '\t']).len()).min();
        let lines =
            text.split('\n').map(|line| line.get(indent.unwrap_or(0)..).unwrap_or_default());
        Ok((lines.collect::<Vec<_>>().join("\n"), start))
    }
}
