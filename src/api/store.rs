//! The stored objects, and the history of changes that led to them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::Arc;

use super::{Change, Key, KindId, Object, Revision};
use crate::json::Text;

/// What etcd holds. A clone shares each kind's table until it writes to it.
#[derive(Clone)]
pub struct Store {
    tables: Vec<Arc<Table>>,
    history: VecDeque<Change>,
    /// The history starts just after this revision.
    compacted: Revision,
}

/// The objects of one kind, in the order of a list.
#[derive(Clone, Default)]
pub struct Table(BTreeMap<Place, Object>);

/// A namespace and a name, ordered as etcd orders `namespace/name`.
#[derive(Clone, PartialEq, Eq)]
struct Place(Text, Text);

impl Place {
    fn of(key: &Key) -> Place {
        Place(key.namespace.clone(), key.name.clone())
    }
}

impl Ord for Place {
    fn cmp(&self, other: &Place) -> Ordering {
        if self.0 == other.0 {
            return self.1.cmp(&other.1);
        }
        self.0.bytes().chain(*b"/").cmp(other.0.bytes().chain(*b"/"))
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Place) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

static EMPTY: Table = Table(BTreeMap::new());

impl Table {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.0.get(&Place::of(key))
    }

    /// The objects of one namespace, or of all for `""`, that come after `after`.
    pub fn scan<'a>(
        &'a self,
        namespace: &str,
        after: Option<&Key>,
    ) -> impl Iterator<Item = &'a Object> + use<'a> {
        let namespace = Text::new(namespace);
        let start = match after {
            Some(key) => Bound::Excluded(Place::of(key)),
            None if namespace.is_empty() => Bound::Unbounded,
            None => Bound::Included(Place(namespace.clone(), Text::default())),
        };
        self.0
            .range((start, Bound::Unbounded))
            .take_while(move |(place, _)| namespace.is_empty() || place.0 == namespace)
            .map(|(_, object)| object)
    }

    fn put(&mut self, key: &Key, object: Option<&Object>) {
        match object {
            Some(object) => self.0.insert(Place::of(key), object.clone()),
            None => self.0.remove(&Place::of(key)),
        };
    }
}

impl Store {
    /// An empty store. As in etcd it stands at revision 1, since 0 means "any" to a reader.
    pub fn new() -> Store {
        Store::at(1)
    }

    pub fn at(revision: Revision) -> Store {
        Store { tables: Vec::new(), history: VecDeque::new(), compacted: revision }
    }

    pub fn revision(&self) -> Revision {
        self.compacted + self.history.len() as Revision
    }

    /// The oldest revision that can still be read or watched from.
    pub fn oldest(&self) -> Revision {
        self.compacted
    }

    pub fn change(&self, revision: Revision) -> Option<&Change> {
        self.history.get(usize::try_from(revision.checked_sub(self.compacted + 1)?).ok()?)
    }

    pub fn compact(&mut self, revision: Revision) {
        let revision = revision.clamp(self.compacted, self.revision());
        self.history.drain(..(revision - self.compacted) as usize);
        self.compacted = revision;
    }

    pub fn table(&self, kind: KindId) -> &Table {
        self.tables.get(usize::from(kind.0)).map_or(&EMPTY, Arc::as_ref)
    }

    /// The table as it was at `revision`, or as far back as the history goes.
    pub fn table_at(&self, kind: KindId, revision: Revision) -> Cow<'_, Table> {
        let mut table = Cow::Borrowed(self.table(kind));
        let later = self.history.iter().rev().take_while(|change| change.revision > revision);
        for change in later.filter(|change| change.key().kind == kind) {
            table.to_mut().put(change.key(), change.old.as_ref());
        }
        table
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.tables.iter().flat_map(|table| table.0.values())
    }

    /// Makes the next revision.
    pub fn record(&mut self, writer: Text, old: Option<Object>, new: Option<Object>) {
        let change = Change { revision: self.revision() + 1, writer, old, new };
        let index = usize::from(change.key().kind.0);
        if self.tables.len() <= index {
            self.tables.resize(index + 1, Arc::default());
        }
        Arc::make_mut(&mut self.tables[index]).put(change.key(), change.new.as_ref());
        self.history.push_back(change);
    }
}
