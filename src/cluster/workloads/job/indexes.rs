//! Sets of completion indexes, written as `1,3-5`.

use std::fmt;

/// Inclusive ranges, in order and with gaps between them.
pub struct Indexes(Vec<(i64, i64)>);

impl Indexes {
    pub fn parse(text: &str) -> Indexes {
        let range = |text: &str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            Some((first.parse::<i32>().ok()?.into(), last.parse::<i32>().ok()?.into()))
        };
        Indexes(text.split(',').filter_map(range).collect())
    }

    pub fn count(&self) -> i64 {
        self.0.iter().map(|(first, last)| last - first + 1).sum()
    }

    /// How many are in both sets.
    pub fn overlap(&self, other: &Indexes) -> i64 {
        let pairs = self.0.iter().flat_map(|ours| other.0.iter().map(move |theirs| (ours, theirs)));
        pairs.map(|(ours, theirs)| (ours.1.min(theirs.1) - ours.0.max(theirs.0) + 1).max(0)).sum()
    }

    pub fn contains(&self, index: i64) -> bool {
        self.0
            .get(self.0.partition_point(|(_, last)| *last < index))
            .is_some_and(|(first, _)| *first <= index)
    }

    pub fn insert(&mut self, index: i64) {
        self.0.insert(self.0.partition_point(|(first, _)| *first < index), (index, index));
        self.0.dedup_by(|next, range| {
            let touches = next.0 <= range.1 + 1;
            if touches {
                range.1 = range.1.max(next.1);
            }
            touches
        });
    }

    /// Drops the indexes from `end` on.
    pub fn truncate(&mut self, end: i64) {
        self.0.retain_mut(|(first, last)| {
            *last = (end - 1).min(*last);
            first <= last
        });
    }
}

impl fmt::Display for Indexes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges = self.0.iter().map(|(first, last)| match last - first {
            0 => format!("{first}"),
            1 => format!("{first},{last}"),
            _ => format!("{first}-{last}"),
        });
        formatter.write_str(&ranges.collect::<Vec<_>>().join(","))
    }
}
