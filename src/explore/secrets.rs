//! Keeps the values of Secrets out of what a run tells, wherever a controller has copied them.

use base64::prelude::{BASE64_STANDARD, Engine};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::{KindId, Object};
use crate::engine::{Entry, View};
use crate::json::Json;

pub const HIDDEN: &str = "(hidden)";
/// A shorter value, such as a port, turns up in other text by chance.
const BYTES_MIN: usize = 6;
/// So much of a value is known for one, where a report has cut it short.
const START: usize = 3;

/// Each version of each Secret in a run.
#[derive(Default)]
pub struct Secrets(Vec<Object>);

/// The [`bare`] spellings of the values, by how they begin.
#[derive(Default)]
pub struct Censor(FxHashMap<[u8; START], Vec<Vec<u8>>>);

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
                for text in [plain, &masked] {
                    censor.add(text);
                    // Rust, JSON and Go's JSON each spell some characters by number.
                    let json = Json::from(text).to_string();
                    let go = json.replace('&', "u0026").replace('<', "u003c").replace('>', "u003e");
                    for quoted in [format!("{text:?}"), json, go] {
                        censor.add(&quoted[1..quoted.len() - 1]);
                    }
                }
            }
        }
        censor
    }
}

impl Censor {
    fn add(&mut self, value: &str) {
        let value: Vec<u8> = bare(value).map(|(_, byte)| byte).collect();
        if let Some(start) = value.first_chunk().filter(|_| value.len() >= BYTES_MIN) {
            let alike = self.0.entry(*start).or_default();
            if alike.last() != Some(&value) {
                alike.push(value);
            }
        }
    }

    pub fn hidden(&self, mut text: String) -> String {
        self.hide(&mut text);
        text
    }

    pub fn hide(&self, text: &mut String) {
        if self.0.is_empty() {
            return;
        }
        let (places, bytes): (Vec<usize>, Vec<u8>) = bare(text).unzip();
        let (mut hidden, mut copied, mut at) = (String::new(), 0, 0);
        while at < bytes.len() {
            let Some(length) = self.length_at(&bytes[at..]) else {
                at += 1;
                continue;
            };
            hidden.extend([&text[copied..places[at]], HIDDEN]);
            at += length;
            copied = places[at - 1] + 1;
        }
        *text = hidden + &text[copied..];
    }

    /// The length of the value that `text` begins with: whole, or as far as a report cut it short.
    fn length_at(&self, text: &[u8]) -> Option<usize> {
        let values = self.0.get(text.first_chunk()?)?;
        let lengths = values.iter().filter_map(|value| {
            let common = value.iter().zip(text).take_while(|(one, other)| one == other).count();
            let is_cut = |end: &usize| text[*end..].starts_with(b"...");
            (common == value.len()).then_some(common).or((common - 2..=common).rfind(is_cut))
        });
        lengths.max()
    }
}

/// The bytes of `text` and their places, less all that escaping changes, however often it was done.
fn bare(text: &str) -> impl Iterator<Item = (usize, u8)> {
    text.bytes().enumerate().filter_map(|(place, byte)| match byte {
        b'\\' => None,
        b'\n' => Some((place, b'n')),
        b'\r' => Some((place, b'r')),
        b'\t' => Some((place, b't')),
        byte => Some((place, byte)),
    })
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

    #[test]
    fn a_value_is_hidden_however_often_it_was_escaped() {
        let (mut censor, mut text) = (Censor::default(), "one\"two\nthree".to_owned());
        censor.add(&text);
        for _ in 0..3 {
            assert_eq!(censor.hidden(text.clone()).trim_matches(['"', '\\']), HIDDEN);
            text = format!("{text:?}");
        }
        assert_eq!(censor.hidden("x one\"...".into()), "x (hidden)...");
    }
}
