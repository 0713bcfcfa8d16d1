//! The map inside [`Json`].

use ecow::EcoVec;

use super::{Json, Text};

/// Entries sorted by key, copied on the first write.
#[derive(Clone, Default)]
pub struct Map(EcoVec<(Text, Json)>);

/// Up to here a scan that compares lengths first beats a binary search.
const SCAN_MAX: usize = 24;

impl Map {
    pub(crate) fn without_nulls<const N: usize>(entries: [(Text, Json); N]) -> Map {
        let mut kept = EcoVec::with_capacity(N);
        kept.extend(entries.into_iter().filter(|(_, value)| !value.is_null()));
        Map::sorted(kept)
    }

    /// Of entries with the same key, the last wins.
    fn sorted(mut entries: EcoVec<(Text, Json)>) -> Map {
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.make_mut().sort_by(|a, b| a.0.cmp(&b.0));
            if entries.windows(2).any(|pair| pair[0].0 == pair[1].0) {
                let runs = entries.chunk_by(|a, b| a.0 == b.0);
                entries = runs.filter_map(|run| run.last().cloned()).collect();
            }
        }
        Map(entries)
    }

    /// All entries, in the order of their keys.
    #[inline]
    pub fn entries(&self) -> &[(Text, Json)] {
        &self.0
    }

    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value of `key`.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.position(key).map(|at| &self.0[at].1)
    }

    /// The value of `key`, to write to.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Json> {
        self.position(key).map(|at| self.value_mut(at))
    }

    /// The value of the entry at this place in [`Map::entries`], to write to.
    pub(crate) fn value_mut(&mut self, at: usize) -> &mut Json {
        &mut self.0.make_mut()[at].1
    }

    /// The value of `key`, which starts as `Null` if it was absent.
    pub fn entry(&mut self, key: &str) -> &mut Json {
        let found = self.position(key).map_or_else(|| self.search(key), Ok);
        let at = found.unwrap_or_else(|at| {
            self.0.insert(at, (key.into(), Json::Null));
            at
        });
        self.value_mut(at)
    }

    /// Takes out the value of `key`.
    pub fn remove(&mut self, key: &str) -> Option<Json> {
        self.position(key).map(|at| self.0.remove(at).1)
    }

    /// Visits each entry, and keeps those for which `keep` returns true.
    pub fn retain(&mut self, mut keep: impl FnMut(&Text, &mut Json) -> bool) {
        self.0.retain(|(key, value)| keep(key, value));
    }

    /// Each entry, with its value to write to.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Text, &mut Json)> {
        self.0.make_mut().iter_mut().map(|(key, value)| (&*key, value))
    }

    #[inline]
    pub(super) fn shares(&self, other: &Map) -> bool {
        std::ptr::eq(self.entries(), other.entries())
    }

    #[inline]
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
    #[inline]
    fn eq(&self, other: &Map) -> bool {
        self.shares(other) || self.0 == other.0
    }
}

/// Of entries with the same key, the last wins.
impl From<Vec<(Text, Json)>> for Map {
    fn from(entries: Vec<(Text, Json)>) -> Map {
        Map::sorted(entries.into())
    }
}

impl<K: Into<Text>> FromIterator<(K, Json)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Json)>>(entries: I) -> Map {
        Map::sorted(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }
}
