//! What sets each built-in kind apart: its defaults, validation and admission.
//!
//! A write calls the hooks in this order: [`Rules::fill_defaults`] (after decoding, and again after
//! a mutating webhook), [`Rules::admit`] (before mutating webhooks), [`Rules::prepare`] (once a new
//! object has its name, uid and creation time), [`Rules::validate`], and [`Rules::review`] (before
//! validating webhooks). Rules of metadata that hold for all kinds are the pipeline's.
//!
//! Faults are reported under the paths, and as many times, as the real server reports them, even
//! where that is plainly a slip of its authors.

mod access;
mod admission;
mod apps;
mod batch;
mod catalog;
mod check;
mod cluster;
mod config;
mod event;
mod fill;
mod limit_range;
mod network;
mod pod;
mod quota;
mod service;
mod storage;
pub mod usage;

use smol_str::ToSmolStr;

pub use self::apps::TEMPLATE_GENERATION;
use self::check::Checks;
use self::fill::Fills;
pub use self::service::decorate as decorate_service;
use super::{Error, Field, Kind, KindId, Quantity, Server, names};
use crate::json::{Json, Text};

/// The circumstances of a write.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub server: &'a Server,
    pub kind: &'a Kind,
    /// What the request named, such as `events.k8s.io/v1`. Objects come in the stored version.
    pub api_version: &'a str,
    /// `status`, `resize` and so on. Empty for the object itself, and for `scale`.
    pub subresource: &'a str,
    /// The stored object; none for a create.
    pub old: Option<&'a Json>,
    /// Where the request's object was [respelled](super::schema::Decoded::respelled).
    pub respelled: &'a Json,
    pub dry_run: bool,
}

impl<'a> Write<'a> {
    /// The stored object, or `Null`.
    fn before(&self) -> &'a Json {
        self.old.unwrap_or(&Json::Null)
    }

    /// Whether a field differs from the stored one as Go's `reflect.DeepEqual` sees it, to which an
    /// empty map is not an absent one.
    fn alters(&self, object: &Json, name: &str) -> bool {
        object[name] != self.before()[name] || !self.respelled[name].is_null()
    }
}

type Edit = fn(Write<'_>, &mut Json) -> Result<(), Error>;

/// The rules of one kind.
pub struct Rules {
    /// The form of `metadata.name`.
    pub name: names::Rule,
    /// Whether an update of an absent object creates it.
    pub create_on_update: bool,
    /// Whether an update may leave out the resourceVersion.
    pub unconditional_update: bool,
    /// Whether a finished delete answers with the object rather than with a `Status`.
    pub returns_deleted: bool,
    /// Whether a finalizer needs a domain, unless it is a standard one.
    strict_finalizers: bool,
    /// How often the kind's own validation of an update goes over the metadata again: as for a
    /// create, and for what changed. Each pass reports its faults anew.
    metadata_passes: (usize, usize),
    defaults: Fills,
    defaults_on_read: Fills,
    admit: Edit,
    /// The status of a new object, for a kind whose status is written apart.
    first_status: Option<fn(&Json) -> Json>,
    prepare: Edit,
    /// The fields whose change makes a new generation. Without any, the kind counts none.
    generation: &'static [&'static str],
    /// Whether an empty list or map in them makes one too, though it is stored as absent.
    minds_spelling: bool,
    checks: Checks,
    /// Whether an update goes through `checks` twice, and so reports each fault twice.
    rechecks: bool,
    /// What `checks` cannot say, for any write but that of the status.
    validate: fn(Field<'_>, Write<'_>),
    /// Takes the object and its old version.
    validate_status: fn(Field<'_>, &Json),
    review: fn(Write<'_>, &Json) -> Result<(), Error>,
    selectable: &'static [&'static str],
}

const PLAIN: Rules = Rules {
    name: names::dns_subdomain,
    create_on_update: false,
    unconditional_update: true,
    returns_deleted: false,
    strict_finalizers: true,
    metadata_passes: (1, 1),
    defaults: &[],
    defaults_on_read: &[],
    admit: |_, _| Ok(()),
    first_status: None,
    prepare: |_, _| Ok(()),
    generation: &[],
    minds_spelling: false,
    checks: &[],
    rechecks: false,
    validate: |_, _| {},
    validate_status: |_, _| {},
    review: |_, _| Ok(()),
    selectable: &[],
};

impl Rules {
    /// The rules of a built-in kind. Any other kind gets those of a custom resource, whose hooks do nothing.
    pub fn of(kind: &Kind) -> &'static Rules {
        catalog::rules(&kind.group, &kind.name)
    }

    /// Fills in defaults. Parts shared with `old`, which is `Null` for a create, are skipped.
    pub fn fill_defaults(&self, object: &mut Json, old: &Json, respelled: &Json) {
        fill::fill(object, old, self.defaults);
        // This default is for an absent field alone, and so waits until the node is read back.
        if respelled["status"]["allocatable"].is_true() {
            object["status"].remove("allocatable");
        }
    }

    /// Gives an object the defaults that it still lacks, as the real server does when it reads it
    /// back. Says whether there were any.
    pub fn default_on_read(&self, object: &mut Json) -> bool {
        if self.defaults_on_read.is_empty() {
            return false;
        }
        let stored = object.clone();
        fill::fill(object, &Json::Null, self.defaults_on_read);
        *object != stored
    }

    /// Runs the admission plugins that change objects.
    pub fn admit(&self, write: Write<'_>, object: &mut Json) -> Result<(), Error> {
        if write.subresource.is_empty() { (self.admit)(write, object) } else { Ok(()) }
    }

    /// Resets what this write may not set (the status, or all but the status), allocates
    /// addresses, and sets `metadata.generation`, which comes in as the old object has it.
    pub fn prepare(&self, write: Write<'_>, object: &mut Json) -> Result<(), Error> {
        match (self.first_status, write.old) {
            (None, _) => {}
            (Some(first_status), None) => object["status"] = first_status(object),
            (Some(_), Some(old)) if write.subresource == "status" => keep(object, old, &["spec"]),
            (Some(_), Some(old)) => keep(object, old, &["status"]),
        }
        (self.prepare)(write, object)?;
        if self.generation.is_empty() || write.subresource == "status" {
            return Ok(());
        }
        let changed = |old| {
            self.generation.iter().any(|path| {
                let new = lookup(object, path);
                !alike(new, lookup(old, path))
                    || self.minds_spelling && was_empty(new, lookup(write.respelled, path))
            })
        };
        if write.old.is_none_or(changed) {
            object["metadata"]["generation"] =
                (write.before()["metadata"]["generation"].int() + 1).into();
        }
        Ok(())
    }

    /// Reports the faults of `object`, which is the root of its [`Causes`](super::Causes).
    pub fn validate(&self, write: Write<'_>, object: Field<'_>) {
        if write.subresource == "status" && write.old.is_some() {
            (self.validate_status)(object, write.before());
        } else {
            object.check(self.checks);
            if self.rechecks && write.old.is_some() {
                object.check(self.checks);
            }
            (self.validate)(object, write);
        }
    }

    /// Whether this write's finalizers need domains, unless they are standard ones.
    pub fn has_strict_finalizers(&self, write: Write<'_>) -> bool {
        self.strict_finalizers || write.api_version == "events.k8s.io/v1"
    }

    /// How often this update's metadata is checked for the kind: as for a create, and for what changed.
    pub fn metadata_passes(&self, write: Write<'_>) -> (usize, usize) {
        match (write.kind.id, write.subresource) {
            (KindId::CRON_JOB | KindId::POD_DISRUPTION_BUDGET, "status") => (0, 0),
            (KindId::EVENT, _) => (0, (write.api_version != "v1").into()),
            (_, "status" | "finalize") => (0, 1),
            _ => self.metadata_passes,
        }
    }

    /// Runs the admission plugins that only refuse.
    pub fn review(&self, write: Write<'_>, object: &Json) -> Result<(), Error> {
        (self.review)(write, object)
    }

    /// The seconds that a delete gives `object`, or none for a kind that is not deleted gracefully.
    pub fn grace_period(&self, object: &Json, requested: Option<i64>) -> Option<i64> {
        std::ptr::eq(self, &pod::POD).then(|| pod::grace_period(object, requested))
    }

    /// Whether a field selector may name `field`, beside `metadata.name` and `metadata.namespace`.
    pub fn is_selectable(&self, field: &str) -> bool {
        self.selectable.contains(&field)
    }

    pub fn has_selectable(&self) -> bool {
        !self.selectable.is_empty()
    }

    /// The value that a field selector sees for a selectable field.
    pub fn selected(&self, object: &Json, field: &str) -> Text {
        match field {
            "spec.host" => object["spec"]["nodeName"].text(),
            "spec.hostNetwork" | "spec.unschedulable" => {
                lookup(object, field).is_true().to_smolstr()
            }
            "status.replicas" => lookup(object, field).int().to_smolstr(),
            "status.successful" => object["status"]["succeeded"].int().to_smolstr(),
            "source" => {
                object["source"].get("component").unwrap_or(&object["reportingComponent"]).text()
            }
            _ => lookup(object, field).text(),
        }
    }
}

/// The value at a path such as `spec.template`.
fn lookup<'a>(object: &'a Json, path: &str) -> &'a Json {
    path.split('.').fold(object, |value, name| &value[name])
}

/// Whether `value` had an empty list or map at one of these places, which no default has filled.
fn was_empty(value: &Json, respelled: &Json) -> bool {
    let part = |step: &str| step.parse().map_or(&value[step], |index: usize| &value[index]);
    respelled.is_true() && value.is_null()
        || respelled.entries().iter().any(|(step, below)| was_empty(part(step), below))
}

/// Gives `object` these fields as `old` has them.
fn keep(object: &mut Json, old: &Json, names: &[&str]) {
    for name in names {
        object.set(name, &old[*name]);
    }
}

/// Whether two values differ only in the fields `free`.
fn alike_but_for(new: &Json, old: &Json, free: &[&str]) -> bool {
    let mut new = new.clone();
    keep(&mut new, old, free);
    alike(&new, old)
}

/// Whether two values mean the same: `1Gi` of memory is `1073741824`.
fn alike(a: &Json, b: &Json) -> bool {
    fn compare(a: &Json, b: &Json, amounts: bool) -> bool {
        match (a, b) {
            _ if a.shares(b) => true,
            (Json::Str(_), Json::Str(_)) if amounts => Quantity::of(a) == Quantity::of(b),
            (Json::List(a), Json::List(b)) => {
                a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| compare(a, b, false))
            }
            (Json::Map(a), Json::Map(b)) => {
                a.len() == b.len()
                    && a.entries().iter().zip(b.entries()).all(|((name, a), (other, b))| {
                        let lists = matches!(name.as_str(), "limits" | "requests" | "overhead")
                            && a.as_map().is_some();
                        name == other && compare(a, b, amounts || lists)
                    })
            }
            (Json::Null, Json::List(items)) | (Json::List(items), Json::Null) => items.is_empty(),
            _ => a == b,
        }
    }
    compare(a, b, false)
}
