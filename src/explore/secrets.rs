//! Keeps the values of Secrets out of what a run tells, wherever a controller has copied them.

use base64::prelude::{BASE64_STANDARD, Engine};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::{KindId, Object};
use crate::engine::{Entry, View};

pub const HIDDEN: &str = "(hidden)";
/// A shorter value, such as a port, turns up in other text by chance.
const BYTES_MIN: usize = 6;

/// Each version of each Secret in a run.
#[derive(Default)]
pub struct Secrets(Vec<Object>);

/// The spellings of the values, by how they begin.
#[derive(Default)]
pub struct Censor(FxHashMap<[u8; BYTES_MIN], Vec<String>>);

impl Secrets {
    pub fn see(&mut self, entry: &Entry) {
        let changes = entry.changes.iter().filter(|change| change.key().kind == KindId::SECRET);
        self.0.extend(changes.map(|change| change.object().clone()));
    }

    pub fn censor(&self, view: &View<'_>) -> Censor {
        let secrets = self.0.iter().chain(view.setup.server.list(KindId::SECRET, ""));
        let values: FxHashSet<&str> =
            secrets.flat_map(|secret| secret["data"].entries()).map(|(_, it)| it.str()).collect();
        if values.is_empty() {
            return Censor::default();
        }
        // Secrets also hold host and user names. What names an object is no secret.
        let names: String =
            view.origins.keys().map(|key| format!("{}\n", view.name(key))).collect();
        let mut censor = Censor::default();
        for encoded in values {
            censor.add(encoded);
            let decoded = BASE64_STANDARD.decode(encoded).unwrap_or_default();
            let plain = String::from_utf8_lossy(&decoded);
            let (plain, masked) = (plain.trim(), view.names.mask(plain.trim()));
            if !names.contains(&masked) {
                let escaped = format!("{masked:?}");
                for spelling in [plain, &masked, &escaped[1..escaped.len() - 1]] {
                    censor.add(spelling);
                }
            }
        }
        censor
    }
}

impl Censor {
    fn add(&mut self, value: &str) {
        if let Some(start) = value.as_bytes().first_chunk() {
            self.0.entry(*start).or_default().push(value.to_owned());
        }
    }

    pub fn hidden(&self, mut text: String) -> String {
        self.hide(&mut text);
        text
    }

    pub fn hide(&self, text: &mut String) {
        let mut at = 0;
        while !self.0.is_empty() && at < text.len() {
            match self.length_at(&text.as_bytes()[at..]) {
                Some(length) => {
                    text.replace_range(at..at + length, HIDDEN);
                    at += HIDDEN.len();
                }
                None => at += 1,
            }
        }
    }

    /// The length of the value that `text` begins with: whole, or as far as a report cut it short.
    fn length_at(&self, text: &[u8]) -> Option<usize> {
        let values = self.0.get(text.first_chunk()?)?;
        let lengths = values.iter().filter_map(|value| {
            let common = value.bytes().zip(text).take_while(|(one, other)| one == *other).count();
            let is_cut = |end: &usize| text[*end..].starts_with(b"...");
            (common == value.len()).then_some(common).or((common - 2..=common).rfind(is_cut))
        });
        lengths.max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_hidden_whole_or_cut_short_and_a_look_alike_is_not() {
        let mut censor = Censor::default();
        censor.add("pässwörd.42");
        censor.add("5432");
        let mut text = "é pässwörd.42@db:5432 \"pässwörd... pässwörter".to_owned();
        censor.hide(&mut text);
        assert_eq!(text, "é (hidden)@db:5432 \"(hidden)... pässwörter");
    }
}
