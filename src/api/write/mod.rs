//! The one pipeline of creates, updates and patches.
//!
//! A write is proposed (decoded, patched, given defaults and managed fields), admitted, prepared,
//! validated, reviewed and committed. Only the commit changes the store, so a write can stop after
//! any earlier stage, as an admission webhook needs it to.

mod metadata;
mod propose;

pub use metadata::validate_embedded;
pub use propose::Form;

use super::call::Call;
use super::kinds::Write;
use super::{
    Answer, Causes, Error, Key, KindId, Object, PatchType, Revision, Subject, Verb, crd, fields,
};
use crate::json::{Json, Text};

/// How often a taken generated name is drawn again.
const NAME_ATTEMPTS_MAX: usize = 8;

impl Call<'_> {
    pub fn write(&mut self) -> Result<Answer, Error> {
        let request = self.request;
        let live = self.server.get(&request.key).filter(|_| request.verb != Verb::Create).cloned();
        let shown = live.as_ref().map(|live| self.resource.in_version(live));
        let resource = self.resource.clone();
        let current = shown.as_ref().map_or(&Json::Null, Object::json);
        let mut object = self.propose(&Form::of(&resource), current)?;
        // The rules of a built-in kind know its stored version alone.
        let old = if resource.kind.is_custom() { &shown } else { &live };
        if !resource.kind.is_custom() {
            resource.to_stored(&mut object);
        }
        self.admit(old.as_deref(), &mut object)?;
        self.call_mutating(old.as_deref(), &mut object)?;
        let stored = match &live {
            Some(live) => {
                self.update(live, old.as_ref().unwrap_or(live), object, &request.subresource)?
            }
            None => self.create(object)?,
        };
        Ok(Answer::Object { object: self.show(&stored), created: live.is_none() })
    }

    /// Runs the admission plugins that change objects.
    pub fn admit(&self, old: Option<&Json>, object: &mut Json) -> Result<(), Error> {
        let metadata = &object["metadata"];
        let name = metadata["name"].as_str().unwrap_or(metadata["generateName"].str());
        self.admit_to_namespace(name, old.is_none())?;
        if old.is_none() {
            crd::admit_instance(self.server, &self.resource, name)?;
        }
        self.resource.rules().admit(self.circumstances(old, &self.request.subresource), object)
    }

    /// Runs the admission plugins that come last. None changes the object.
    fn review(&mut self, old: Option<&Json>, object: &Json) -> Result<(), Error> {
        self.check_policies(old, object)?;
        self.call_validating(old, object)?;
        self.charge_quotas(old, object)
    }

    fn create(&mut self, mut object: Json) -> Result<Object, Error> {
        let metadata = &mut object["metadata"];
        metadata.set("uid", self.server.new_uid());
        metadata.set("creationTimestamp", self.server.now());
        metadata.remove("deletionTimestamp");
        metadata.remove("deletionGracePeriodSeconds");
        let has_version =
            metadata["resourceVersion"].str().parse().is_ok_and(|it: Revision| it != 0);
        let key = self.new_key(metadata);
        self.prepare_and_check(None, &mut object, &self.request.subresource)?;
        self.review(None, &object)?;
        if has_version && self.request.verb == Verb::Create && !self.request.options.dry_run {
            return Err(Error::plain("resourceVersion should not be set on objects to be created"));
        }
        if let Some(existing) = self.server.get(&key) {
            let mut refusal = self.resource.subject(&key.name).already_exists();
            if existing.is_terminating() {
                refusal.message.insert_str(0, "object is being deleted: ");
            }
            return Err(refusal);
        }
        self.commit(&key, None, object)
    }

    /// The key of a new object, whose name is generated if need be.
    fn new_key(&mut self, metadata: &mut Json) -> Key {
        let mut key = Key { name: metadata["name"].text(), ..self.request.key.clone() };
        let prefix = metadata["generateName"].text();
        if key.name.is_empty() && !prefix.is_empty() {
            for _ in 0..NAME_ATTEMPTS_MAX {
                key.name = self.server.new_name(&prefix);
                if self.server.get(&key).is_none() {
                    break;
                }
            }
            metadata.set("name", &key.name);
        } else if key.name.is_empty() && key.kind == KindId::LIMIT_RANGE {
            key.name = self.server.new_uid();
            metadata.set("name", &key.name);
        }
        key
    }

    /// Replaces `live`, which the rules see as `old`, by the admitted `object`.
    pub fn update(
        &mut self,
        live: &Object,
        old: &Json,
        mut object: Json,
        subresource: &str,
    ) -> Result<Object, Error> {
        self.check_version(live, &object["metadata"]["resourceVersion"])?;
        metadata::keep_system_fields(&mut object, &old["metadata"]);
        self.prepare_and_check(Some(old), &mut object, subresource)?;
        // A change of scale has been reviewed as a `Scale`.
        if self.request.subresource != "scale" {
            self.review(Some(old), &object)?;
        }
        if !self.applies_empty_metadata(live, &object) {
            let read = subresource.is_empty().then(|| self.resource.decorated(live)).flatten();
            fields::keep_times_if_unchanged(read.as_ref().unwrap_or(live), &mut object);
        }
        if is_released(live, &object) {
            // The last finalizer's removal is never stored: watchers see the object go with it.
            self.erase(live);
            restore_empty_lists(&mut object, &self.respelled);
            return Ok(live.showing(object));
        }
        self.commit(live.key(), Some(live), object)
    }

    /// Whether this applies metadata such as `labels: {}` to a custom object.
    pub fn applies_empty_metadata(&self, live: &Json, object: &Json) -> bool {
        self.request.verb == Verb::Patch(PatchType::Apply)
            && self.request.subresource.is_empty()
            && self.resource.kind.is_custom()
            && fields::has_empty_metadata(&self.request.body, live, object)
    }

    fn check_version(&self, live: &Object, version: &Json) -> Result<(), Error> {
        let subject = self.resource.subject(live.name());
        let version = match version.str() {
            "" => 0,
            text => text.parse::<Revision>().map_err(|_| {
                Error::plain(format!("strconv.ParseUint: parsing {text:?}: invalid syntax"))
            })?,
        };
        let kind = &self.resource.kind;
        let needs_version = kind.is_custom()
            || kind.id == KindId::CUSTOM_RESOURCE_DEFINITION
            || !self.resource.rules().unconditional_update;
        match version {
            0 if needs_version => {
                let causes = Causes::default();
                let root = causes.root(&Json::Null);
                root.at("metadata.resourceVersion").invalid_value(0, "must be specified for an update");
                causes.into_result(subject.group, subject.resource, subject.name)
            }
            version if version == 0 || version == live.revision() => Ok(()),
            _ => Err(subject.conflict(
                "the object has been modified; please apply your changes to the latest version and try again",
            )),
        }
    }

    /// Leaves `object` as it is to be stored, or refuses it.
    fn prepare_and_check(
        &self,
        old: Option<&Json>,
        object: &mut Json,
        subresource: &str,
    ) -> Result<(), Error> {
        let (resource, write) = (&self.resource, self.circumstances(old, subresource));
        let (kind, rules) = (&resource.kind, resource.rules());
        let is_definition = kind.id == KindId::CUSTOM_RESOURCE_DEFINITION;
        match kind.is_custom() {
            true => crd::prepare_instance(&resource.version, write, object),
            false if is_definition => crd::prepare_definition(write, object),
            false => rules.prepare(write, object)?,
        }
        let causes = Causes::default();
        // The metadata of a new object whose kind does not check it is looked at once all else is right.
        let passes = if Form::of(resource).is_foreign(object) {
            (0, 0)
        } else {
            rules.metadata_passes(write)
        };
        let metadata_waits = old.is_none() && passes == (0, 0);
        let check_metadata =
            || metadata::validate(write, passes, causes.root(object).at("metadata"));
        if !metadata_waits {
            check_metadata();
        }
        match kind.is_custom() {
            true => crd::validate_instance(&resource.version, write, causes.root(object)),
            false if is_definition => crd::validate_definition(write, causes.root(object)),
            false => rules.validate(write, causes.root(object)),
        }
        if metadata_waits && causes.is_empty() {
            check_metadata();
        }
        causes.into_result(&kind.group, object["kind"].str(), object["metadata"]["name"].str())?;
        rules.review(write, object)?;
        if kind.is_custom() {
            resource.to_stored(object);
            // The real server adds these whenever it reads the object back.
            kind.schema()
                .fill_defaults(object, old.filter(|_| resource.is_stored()).unwrap_or(&Json::Null));
        }
        Ok(())
    }

    fn circumstances<'a>(&'a self, old: Option<&'a Json>, subresource: &'a str) -> Write<'a> {
        let api_version = &self.resource.version.api_version;
        Write {
            server: self.server,
            kind: &self.resource.kind,
            api_version,
            subresource,
            old,
            respelled: &self.respelled,
            dry_run: self.request.options.dry_run,
        }
    }
}

/// Only storage turns an empty list into `null`. `places` are where decoding did that ahead of it.
fn restore_empty_lists(value: &mut Json, places: &Json) {
    if places.is_true() && value.is_null() {
        *value = list![];
    }
    for (key, places) in places.entries() {
        let below = match key.parse::<usize>() {
            Ok(index) if value.as_list().is_some() => value.list_mut().get_mut(index),
            _ => value.get_mut(key),
        };
        below.into_iter().for_each(|below| restore_empty_lists(below, places));
    }
}

/// Whether an update frees an object that only its finalizers were keeping.
fn is_released(old: &Object, new: &Json) -> bool {
    old.is_terminating()
        && old["metadata"]["deletionGracePeriodSeconds"].int() == 0
        && new["metadata"]["finalizers"].items().is_empty()
        && (old.key().kind != KindId::NAMESPACE || new["spec"]["finalizers"].items().is_empty())
}

/// Refuses a write that was meant for another object of the same name.
pub fn check_uid(
    subject: Subject<'_>,
    namespace: &str,
    wanted: &Text,
    actual: &str,
) -> Result<(), Error> {
    if wanted.is_empty() || wanted == actual {
        return Ok(());
    }
    let Subject { resource, name, .. } = subject;
    let slash = if namespace.is_empty() { "" } else { "/" };
    Err(subject.conflict(format_args!(
        "StorageError: invalid object, Code: 4, Key: /registry/{resource}{slash}{namespace}/{name}, \
         ResourceVersion: 0, AdditionalErrorMsg: Precondition failed: UID in precondition: {wanted}, \
         UID in object meta: {actual}"
    )))
}
