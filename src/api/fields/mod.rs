//! `metadata.managedFields`: who owns which field, and server-side apply.

mod check;
mod compare;
mod conflict;
mod entries;
mod last_applied;
mod merge;
mod parts;
mod reset;
mod scale;
mod set;

use jiff::Timestamp;
pub use scale::{adopt_scale, of_scale};

use self::compare::Changes;
use self::entries::{Entries, Entry, Operation, Owner};
use super::Error;
use super::schema::{Decoded, Schema, split_api_version, with_whole_numbers};
use crate::json::{Json, Text};

/// The author of one write. `live` is always the stored object in the request's version, or `Null`
/// on create.
#[derive(Clone, Copy, Debug)]
pub struct Manager<'a> {
    pub name: &'a Text,
    /// Of what is written: the request's version of the kind, or a `Scale`.
    pub schema: &'a Schema,
    pub api_version: &'a Text,
    pub subresource: &'a Text,
    /// Whether the kind has a `status` subresource, so that other writes cannot own the status.
    pub has_status: bool,
    pub now: Timestamp,
}

impl Manager<'_> {
    /// Records a create, update or patch in the managed fields of `new`, which is decoded and has
    /// its defaults, and has not yet been through admission or the kind's own preparation.
    pub fn update(&self, live: &Json, new: &mut Json, respelled: &Json) {
        let mut entries = self.entries_for_update(live, new);
        // An object that has lost its managers stays without them until somebody applies to it.
        if self.has_misfit(live, new) {
            entries.0.clear();
        } else if live.is_null() || !entries.0.is_empty() {
            let live = if live.is_null() { self.schema.zero() } else { live };
            let mut changes = compare::compare(self.schema, live, new);
            let seeming = compare::respelled(self.schema, new, respelled);
            changes.written = set::union(&changes.written, &seeming);
            self.record_update(&mut entries, self.name, changes);
        }
        entries.write_to(new);
    }

    /// Whether some part is unfit to be merged, though validation will let it pass: an item without
    /// its key, or what this write to a custom object cannot change. That costs an object its managers.
    fn has_misfit(&self, live: &Json, new: &Json) -> bool {
        let is_unfit = |schema, value| check::check_stored(schema, value).is_err();
        if !self.schema.is_custom() {
            return self.has_optional_keys()
                && (is_unfit(self.schema, live) || is_unfit(self.schema, new));
        }
        let is_dropped =
            |key: &str| key != "metadata" && (key == "status") != (self.subresource == "status");
        self.has_status
            && new.entries().iter().any(|(key, value)| {
                is_dropped(key)
                    && *value != live[key.as_str()]
                    && is_unfit(parts::entry_schema(self.schema, key), value)
            })
    }

    /// Whether this is one of the built-in kinds that can store an item of a keyed list without its key.
    fn has_optional_keys(&self) -> bool {
        matches!(
            self.schema.struct_name(),
            "ServiceAccount" | "FlowSchema" | "PriorityLevelConfiguration"
        )
    }

    /// Merges an applied configuration, as it was sent, into `live`. The result is decoded and has
    /// its managed fields, but not yet its defaults.
    pub fn apply(&self, live: &Json, config: &Json, force: bool) -> Result<(Json, Decoded), Error> {
        let config = with_whole_numbers(config);
        self.check(live, &config)?;
        let live = if live.is_null() { self.schema.zero() } else { live };
        let mut others = self.entries_for_apply(live)?;
        let owner = self.owner(self.name, Operation::Apply);
        let (before, time) = others.take(&owner).map(|it| (it.fields, it.time)).unwrap_or_default();

        let fields = self.without_reset(compare::fields_of(self.schema, &config));
        let mut merged = merge::merge(self.schema, live, &config);
        if !set::difference(&before, &fields).is_null() {
            let owned =
                others.0.iter().fold(fields.clone(), |all, it| set::union(&all, &it.fields));
            merged = merge::prune(self.schema, &merged, &before, &owned);
        }

        let changes = self.countable(compare::compare(self.schema, live, &merged));
        let is_kubectl = self.name == last_applied::MANAGER;
        if !force {
            let free =
                if is_kubectl { last_applied::fields(self.schema, live) } else { Json::Null };
            conflict::refuse_conflicts(&others, &set::difference(&changes.written, &free))?;
        }
        others.disown(&changes.written);
        others.disown(&changes.removed);
        let time = if merged == *live { time } else { self.time() };
        others.0.push(Entry::new(owner, time, reset::without_bookkeeping(&fields)));
        others.write_to(&mut merged);
        if is_kubectl {
            last_applied::refresh(&mut merged, &config);
        }
        let decoded = self.schema.decode_applied(&mut merged, live).map_err(|cause| {
            let (object, kind) = (object_name(&config), type_name(&config));
            Error::plain(format!(
                "failed to convert new object ({object}) to proper version: \
                 unable to convert unstructured object to {kind}: {cause}"
            ))
        })?;
        Ok((merged, decoded))
    }

    /// Refuses a configuration of another version or kind.
    pub fn check_type(&self, live: &Json, config: &Json) -> Result<(), Error> {
        let kind = live["kind"].as_str().unwrap_or(self.schema.struct_name());
        if config["apiVersion"] != self.api_version.as_str()
            || !kind.is_empty() && config["kind"] != kind
        {
            return Err(Error::bad_request(format!("invalid object type: {}", type_name(config))));
        }
        Ok(())
    }

    /// Refuses a configuration that cannot be merged.
    fn check(&self, live: &Json, config: &Json) -> Result<(), Error> {
        self.check_type(live, config)?;
        if config["metadata"]["managedFields"].as_list().is_some() {
            return Err(Error::bad_request("metadata.managedFields must be nil"));
        }
        check::check(self.schema, config).map_err(|cause| {
            let object = object_name(config);
            Error::plain(format!("failed to create typed patch object ({object}): {cause}"))
        })
    }

    /// A write to the object itself may replace the entries, or clear them with `[{}]`.
    fn entries_for_update(&self, live: &Json, new: &Json) -> Entries {
        let sent = &new["metadata"]["managedFields"];
        if !self.subresource.is_empty()
            || sent.items().is_empty()
            || *sent == live["metadata"]["managedFields"]
        {
            return Entries::of(live);
        }
        if matches!(sent.items(), [entry] if entry.entries().is_empty()) {
            return Entries::default();
        }
        let Some(mut entries) = Entries::sent(sent) else { return Entries::of(live) };
        let is_served = |entry: &Entry| {
            Schema::built_in(&entry.owner.api_version, self.schema.struct_name()).is_some()
        };
        entries.0.retain(|entry| self.schema.is_custom() || is_served(entry));
        self.reconcile(&mut entries);
        entries
    }

    fn entries_for_apply(&self, live: &Json) -> Result<Entries, Error> {
        let mut entries = Entries::of(live);
        if entries.0.is_empty() || self.has_optional_keys() {
            check::check_stored(self.schema, live).map_err(|cause| {
                let object = object_name(live);
                Error::plain(match entries.0.is_empty() {
                    true => format!(
                        "failed to create manager for existing fields: \
                         failed to convert new object ({object}) to smd typed: {cause}"
                    ),
                    false => format!("failed to create typed live object ({object}): {cause}"),
                })
            })?;
        }
        if entries.0.is_empty() {
            let changes = compare::compare(self.schema, self.schema.zero(), live);
            self.record_update(&mut entries, "before-first-apply", changes);
        } else if self.schema.is_custom() {
            // The definition may have changed since the entries were written.
            self.reconcile(&mut entries);
        }
        Ok(entries)
    }

    fn reconcile(&self, entries: &mut Entries) {
        for entry in &mut entries.0 {
            entry.fields = merge::reconcile(self.schema, &entry.fields);
        }
    }

    fn record_update(&self, entries: &mut Entries, name: &str, changes: Changes) {
        let changes = self.countable(changes);
        let written = reset::without_bookkeeping(&changes.written);
        entries.disown(&changes.removed);
        if !written.is_null() {
            let owner = self.owner(name, Operation::Update);
            let before = entries.take(&owner).map(|entry| entry.fields).unwrap_or_default();
            entries.disown(&written);
            entries.0.push(Entry::new(owner, self.time(), set::union(&before, &written)));
        }
        entries.drop_empty();
        entries.cap();
    }

    fn countable(&self, Changes { written, removed }: Changes) -> Changes {
        Changes { written: self.without_reset(written), removed: self.without_reset(removed) }
    }

    fn owner(&self, name: &str, operation: Operation) -> Owner {
        Owner {
            name: if name.is_empty() { "unknown" } else { name }.into(),
            operation,
            api_version: self.api_version.clone(),
            subresource: self.subresource.clone(),
        }
    }

    fn time(&self) -> Text {
        Json::from(self.now).text()
    }
}

/// Takes back new times in the managed fields if nothing else differs from `live`. For every update,
/// patch and apply, after admission and the kind's own preparation, just before it is stored.
///
/// A new time can also move an entry down the list. That does count as a change, so an apply that
/// never quite matches what is stored, say by an empty list, can write again and again.
pub fn keep_times_if_unchanged(live: &Json, new: &mut Json) {
    let (before, after) = (&live["metadata"]["managedFields"], &new["metadata"]["managedFields"]);
    let same_but_time = |(a, b)| equal_except(a, b, &["time"]);
    if !before.shares(after)
        && equal_except(live, new, &["metadata"])
        && equal_except(&live["metadata"], &new["metadata"], &["managedFields", "resourceVersion"])
        && before.items().len() == after.items().len()
        && before.items().iter().zip(after.items()).all(same_but_time)
    {
        new["metadata"].set("managedFields", before);
    }
}

/// Whether `config` has metadata such as `labels: {}` that `object` lacks. For a custom object the
/// real server stores that and takes it for a change, so each such apply in a new second is a write.
pub fn has_empty_metadata(config: &Json, live: &Json, object: &Json) -> bool {
    config["metadata"].entries().iter().any(|(key, value)| {
        // A list whose last item is given up goes altogether.
        let stays = matches!(value, Json::Null | Json::Map(_))
            || value.as_list().is_some() && live["metadata"].get(key).is_none();
        stays && object["metadata"].get(key).is_none()
    })
}

fn equal_except(a: &Json, b: &Json, keys: &[&str]) -> bool {
    let counts = |(key, _): &&(Text, Json)| !keys.contains(&key.as_str());
    a.entries().iter().filter(counts).eq(b.entries().iter().filter(counts))
}

/// Such as `apps/v1, Kind=Deployment`.
fn type_name(object: &Json) -> String {
    let (group, version) = split_api_version(object["apiVersion"].str());
    format!("{group}/{version}, Kind={}", object["kind"].str())
}

fn object_name(object: &Json) -> String {
    let metadata = &object["metadata"];
    format!("{}/{}; {}", metadata["namespace"].str(), metadata["name"].str(), type_name(object))
}
