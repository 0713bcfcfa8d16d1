//! The map inside [`Json`].

use std::sync::Arc;

use super::{Json, Text};

/// Entries sorted by key, copied on the first write.
#[derive(Clone, Default)]
pub struct Map(Arc<Vec<(Text, Json)>>);

/// Up to here a scan that compares lengths first beats a binary search.
const SCAN_MAX: usize = 16;

impl Map {
    pub(crate) fn without_nulls(mut entries: Vec<(Text, Json)>) -> Map {
        entries.retain(|(_, value)| !value.is_null());
        Map::from(entries)
    }

    /// All entries, in the order of their keys.
    pub fn entries(&self) -> &[(Text, Json)] {
        &self.0
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.position(key).map(|at| &self.0[at].1)
    }

    /// The value of `key`, to write to.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Json> {
        self.position(key).map(|at| &mut Arc::make_mut(&mut self.0)[at].1)
    }

    /// The value of `key`, which starts as `Null` if it was absent.
    pub fn entry(&mut self, key: &str) -> &mut Json {
        let found = self.position(key).map_or_else(|| self.search(key), Ok);
        let entries = Arc::make_mut(&mut self.0);
        let at = found.unwrap_or_else(|at| {
            entries.insert(at, (key.into(), Json::Null));
            at
        });
        &mut entries[at].1
    }

    /// Takes out the value of `key`.
    pub fn remove(&mut self, key: &str) -> Option<Json> {
        self.position(key).map(|at| Arc::make_mut(&mut self.0).remove(at).1)
    }

    /// Visits each entry, and keeps those for which `keep` returns true.
    pub fn retain(&mut self, mut keep: impl FnMut(&Text, &mut Json) -> bool) {
        Arc::make_mut(&mut self.0).retain_mut(|(key, value)| keep(key, value));
    }

    /// Each entry, with its value to write to.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Text, &mut Json)> {
        Arc::make_mut(&mut self.0).iter_mut().map(|(key, value)| (&*key, value))
    }

    pub(super) fn shares(&self, other: &Map) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn position(&self, key: &str) -> Option<usize> {
        if self.0.len() <= SCAN_MAX {
            self.0.iter().position(|(name, _)| name.as_str() == key)
        } else {
            self.search(key).ok()
        }
    }

    fn search(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(name, _)| name.as_str().cmp(key))
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        self.shares(other) || self.0 == other.0
    }
}

/// Of entries with the same key, the last wins.
impl From<Vec<(Text, Json)>> for Map {
    fn from(mut entries: Vec<(Text, Json)>) -> Map {
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|later, kept| {
                let same = later.0 == kept.0;
                if same {
                    std::mem::swap(later, kept);
                }
                same
            });
        }
        Map(Arc::new(entries))
    }
}

impl<K: Into<Text>> FromIterator<(K, Json)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Json)>>(entries: I) -> Map {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value));
        Map::from(entries.collect::<Vec<_>>())
    }
}
