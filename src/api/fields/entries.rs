//! The list in `metadata.managedFields`.

use super::set;
use crate::json::{Json, Text};

/// Beyond this many, the oldest updaters are merged into one.
const UPDATERS_MAX: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Apply,
    Update,
}

/// Who an entry is about. An applier stays the same whichever version it uses.
#[derive(Clone, Debug)]
pub struct Owner {
    pub name: Text,
    pub operation: Operation,
    pub api_version: Text,
    pub subresource: Text,
}

impl PartialEq for Owner {
    fn eq(&self, other: &Owner) -> bool {
        self.name == other.name
            && self.operation == other.operation
            && self.subresource == other.subresource
            && (self.operation == Operation::Apply || self.api_version == other.api_version)
    }
}

#[derive(Clone)]
pub struct Entry {
    pub owner: Owner,
    /// Empty if there is none. Stored times sort as text.
    pub time: Text,
    pub fields: Json,
    /// What the entry was read from, to share if it has not changed.
    stored: Json,
}

impl Entry {
    pub fn new(owner: Owner, time: Text, fields: Json) -> Entry {
        Entry { owner, time, fields, stored: Json::Null }
    }

    fn read(stored: &Json) -> Entry {
        let is_apply = stored["operation"] == "Apply";
        let owner = Owner {
            name: stored["manager"].text(),
            operation: if is_apply { Operation::Apply } else { Operation::Update },
            api_version: stored["apiVersion"].text(),
            subresource: stored["subresource"].text(),
        };
        let fields = &stored["fieldsV1"];
        let fields = if set::children(fields).is_empty() { Json::Null } else { fields.clone() };
        Entry { owner, time: stored["time"].text(), fields, stored: stored.clone() }
    }

    fn write(self) -> Json {
        let Entry { owner, time, fields, stored } = self;
        if fields.shares(&stored["fieldsV1"]) && time == stored["time"].str() {
            return stored;
        }
        let unless_empty = |text: Text| (!text.is_empty()).then_some(text);
        map! {
            "apiVersion" => owner.api_version,
            "fieldsType" => "FieldsV1",
            "fieldsV1" => fields,
            "manager" => unless_empty(owner.name),
            "operation" => if owner.operation == Operation::Apply { "Apply" } else { "Update" },
            "subresource" => unless_empty(owner.subresource),
            "time" => unless_empty(time),
        }
    }

    fn rank(&self) -> impl Ord + '_ {
        let Owner { name, operation, api_version, subresource } = &self.owner;
        (operation, &self.time, name, api_version, subresource)
    }
}

#[derive(Clone, Default)]
pub struct Entries(pub Vec<Entry>);

impl Entries {
    /// Those of an object that the server has written.
    pub fn of(object: &Json) -> Entries {
        let mut entries = Entries::default();
        for entry in object["metadata"]["managedFields"].items().iter().map(Entry::read) {
            // A write to the scale can leave an owner with two entries. The later one counts.
            entries.take(&entry.owner);
            entries.0.push(entry);
        }
        entries
    }

    /// Those that a client sent, unless any is malformed.
    pub fn sent(list: &Json) -> Option<Entries> {
        let mut entries = Entries::default();
        for sent in list.items() {
            let is_valid = matches!(sent["operation"].str(), "Apply" | "Update")
                && !sent["apiVersion"].str().is_empty()
                && sent["fieldsType"] == "FieldsV1";
            let fields = set::read(&sent["fieldsV1"]).filter(|_| is_valid)?;
            let fields = set::node(false, set::children(&fields).to_vec());
            let Entry { owner, time, .. } = Entry::read(sent);
            entries.take(&owner);
            entries.0.push(Entry::new(owner, time, fields));
        }
        Some(entries)
    }

    pub fn take(&mut self, owner: &Owner) -> Option<Entry> {
        let at = self.0.iter().position(|entry| entry.owner == *owner)?;
        Some(self.0.remove(at))
    }

    /// Takes `fields` away from everybody.
    pub fn disown(&mut self, fields: &Json) {
        for entry in &mut self.0 {
            entry.fields = set::difference(&entry.fields, fields);
        }
    }

    /// Merges the oldest updaters of each version into `ancient-changes`, until few enough are left.
    pub fn cap(&mut self) {
        let is_updater = |entry: &&Entry| entry.owner.operation == Operation::Update;
        let mut excess = self.0.iter().filter(is_updater).count().saturating_sub(UPDATERS_MAX);
        if excess == 0 {
            return;
        }
        self.sort();
        let updaters: Vec<Entry> = self.0.iter().filter(is_updater).cloned().collect();
        for (at, entry) in updaters.iter().enumerate() {
            let same_version = |other: &&Entry| other.owner.api_version == entry.owner.api_version;
            let Some(oldest) = updaters[..at].iter().find(same_version).filter(|_| excess > 0)
            else {
                continue;
            };
            let owner = Owner {
                name: "ancient-changes".into(),
                subresource: Text::default(),
                ..entry.owner.clone()
            };
            let bucket = self.take(&owner).or_else(|| self.take(&oldest.owner));
            let fields =
                set::union(&bucket.map_or(Json::Null, |bucket| bucket.fields), &entry.fields);
            self.0.push(Entry::new(owner, entry.time.clone(), fields));
            self.take(&entry.owner);
            excess -= 1;
        }
    }

    pub fn drop_empty(&mut self) {
        self.0.retain(|entry| !entry.fields.is_null());
    }

    fn sort(&mut self) {
        self.0.sort_by(|a, b| a.rank().cmp(&b.rank()));
    }

    /// The list as it is stored, or `Null` if nobody owns anything.
    pub fn into_json(mut self) -> Json {
        self.drop_empty();
        self.sort();
        if self.0.is_empty() { Json::Null } else { self.0.into_iter().map(Entry::write).collect() }
    }

    pub fn write_to(self, object: &mut Json) {
        let list = self.into_json();
        if object["metadata"]["managedFields"] != list {
            object["metadata"].set("managedFields", list);
        }
    }
}
