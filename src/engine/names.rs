//! Names for objects that stay the same from run to run, and from machine to machine.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::format_smolstr;

use super::SCENARIO;
use crate::api::{Change, Key, KindId, Server};
use crate::json::Text;

/// What Kubernetes draws name suffixes and encodes hashes with. It has no vowels, so spells no words.
const SUFFIX_ALPHABET: &str = "bcdfghjklmnpqrstvwxz2456789";

/// Numbers the generated parts of names by first appearance: `web-x7k2p` becomes `web-#1`.
#[derive(Default, Clone)]
pub struct Names {
    numbers: FxHashMap<Text, u32>,
    counts: FxHashMap<(KindId, Text), u32>,
    /// Parts that the scenario wrote, however random they look.
    spelled: FxHashSet<Text>,
    known: FxHashMap<Key, Text>,
}

impl Names {
    pub(super) fn meet(&mut self, server: &Server, change: &Change) {
        let key = change.key();
        if change.old.is_some() || key.kind == KindId::EVENT {
            return;
        }
        let mut offset = 0;
        for part in key.name.split(is_separator) {
            if change.writer == SCENARIO && change.object()["metadata"]["generateName"].is_null() {
                self.spelled.insert(part.into());
            } else if self.is_generated(part) && !self.numbers.contains_key(part) {
                let count = self.counts.entry((key.kind, key.name[..offset].into())).or_default();
                *count += 1;
                self.numbers.insert(part.into(), *count);
            }
            offset += part.len()
                + key.name[offset + part.len()..].chars().next().map_or(0, char::len_utf8);
        }
        self.known.insert(key.clone(), self.spell(server, key));
    }

    /// The object or collection as kubectl would name it: `pod/web-#1`, `pods -n shop`.
    pub fn of(&self, server: &Server, key: &Key) -> Text {
        self.known.get(key).cloned().unwrap_or_else(|| self.spell(server, key))
    }

    fn spell(&self, server: &Server, key: &Key) -> Text {
        let kind = server.kind(key.kind);
        let mut text = if key.name.is_empty() || key.kind == KindId::EVENT {
            kind.plural.clone()
        } else {
            format_smolstr!("{}/{}", kind.singular, self.mask(&key.name))
        };
        if !matches!(key.namespace.as_str(), "" | "default") {
            text = format_smolstr!("{text} -n {}", self.mask(&key.namespace));
        }
        text
    }

    /// `text`, with the generated parts of names in it numbered.
    pub fn mask(&self, text: &str) -> String {
        let mut masked = String::with_capacity(text.len());
        self.replace(text, &mut masked, |number| format_smolstr!("#{number}"));
        masked
    }

    /// `text`, with the generated parts of names in it starred, so that siblings read alike.
    pub fn family_of<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if !text.split(is_separator).any(|part| self.number(part).is_some()) {
            return text.into();
        }
        let mut starred = String::new();
        self.write_family(text, &mut starred);
        starred.into()
    }

    pub fn write_family(&self, text: &str, out: &mut String) {
        self.replace(text, out, |_| "*".into());
    }

    fn replace(&self, text: &str, out: &mut String, alias: impl Fn(u32) -> Text) {
        for piece in text.split_inclusive(is_separator) {
            let part = piece.trim_end_matches(is_separator);
            match self.number(part) {
                Some(number) => out.extend([&alias(number), &piece[part.len()..]]),
                None => out.push_str(piece),
            }
        }
    }

    /// Whether a part of it looks generated.
    pub(super) fn is_drawn(&self, name: &str) -> bool {
        name.split(is_separator).any(|part| self.is_generated(part))
    }

    fn number(&self, part: &str) -> Option<u32> {
        (part.len() >= 5).then(|| self.numbers.get(part).copied()).flatten()
    }

    fn is_generated(&self, part: &str) -> bool {
        let drawn = part.len() >= 5 && part.chars().all(|letter| SUFFIX_ALPHABET.contains(letter));
        let hashed = part.len() >= 8 && part.chars().all(|letter| letter.is_ascii_hexdigit());
        (drawn || hashed) && !self.spelled.contains(part)
    }
}

fn is_separator(letter: char) -> bool {
    !letter.is_ascii_alphanumeric()
}
