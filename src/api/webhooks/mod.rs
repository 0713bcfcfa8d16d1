//! Admission webhooks.
//!
//! The server cannot wait. So a request that needs a webhook's answer is given up before it has
//! changed anything, and is made again once its [`Hearing`] has that answer.

mod hearing;
mod matching;
mod review;

pub use hearing::Hearing;
pub use review::{Question, Reply};

use super::call::Call;
use super::resource::Resource;
use super::schema::Schema;
use super::server::SELF;
use super::write::Form;
use super::{Error, KindId, Server, json_patch};
use crate::json::Json;
use review::Verdict;

const MUTATING: KindId = KindId::MUTATING_WEBHOOK_CONFIGURATION;
const VALIDATING: KindId = KindId::VALIDATING_WEBHOOK_CONFIGURATION;

/// What a request would do to one object. `Null` stands for none.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub old: &'a Json,
    pub new: &'a Json,
}

impl Attempt<'_> {
    fn operation(self) -> &'static str {
        match (self.old, self.new) {
            (Json::Null, _) => "CREATE",
            (_, Json::Null) => "DELETE",
            _ => "UPDATE",
        }
    }

    pub fn object(&self) -> &Json {
        if self.new.is_null() { self.old } else { self.new }
    }
}

impl Server {
    pub fn has_webhooks(&self) -> bool {
        !(self.store.table(MUTATING).is_empty() && self.store.table(VALIDATING).is_empty())
    }

    /// In the order in which they are called.
    fn webhooks(&self, kind: KindId) -> impl Iterator<Item = &Json> {
        self.list(kind, "").flat_map(|configuration| configuration["webhooks"].items())
    }
}

impl Call<'_> {
    /// Lets the mutating webhooks change `object`.
    pub fn call_mutating(&mut self, old: Option<&Json>, object: &mut Json) -> Result<(), Error> {
        let webhooks = self.webhooks(MUTATING);
        // For each webhook that asks to be called again after a change, the object as it left it.
        let mut left = vec![None; webhooks.len()];
        let mut changed = false;
        for (webhook, left) in webhooks.iter().zip(&mut left) {
            let before = object.clone();
            let called = self.mutate(webhook, old, object)?;
            changed |= *object != before;
            *left = (called && webhook["reinvocationPolicy"] == "IfNeeded").then(|| object.clone());
        }
        if !changed {
            return Ok(());
        }
        if self.is_own(object) {
            self.admit(old, object)?;
        }
        for (webhook, left) in webhooks.iter().zip(left) {
            if left.is_some_and(|left| left != *object) {
                self.mutate(webhook, old, object)?;
            }
        }
        Ok(())
    }

    /// Every validating webhook is asked, whatever the others say. The first refusal stands.
    pub fn call_validating(&mut self, old: Option<&Json>, object: &Json) -> Result<(), Error> {
        let (attempt, mut outcome) =
            (Attempt { old: old.unwrap_or(&Json::Null), new: object }, Ok(()));
        for webhook in self.webhooks(VALIDATING) {
            let Some(resource) = self.resource_for(&webhook, attempt)? else { continue };
            let question = self.question(webhook, &resource, attempt, false);
            let verdict = self.hear(question)?;
            outcome = outcome.and(verdict.refusal.map_or(Ok(()), Err));
        }
        outcome
    }

    /// Both rounds, for a request that has no stage between them.
    pub fn call_webhooks(&mut self, old: Option<&Json>, object: &mut Json) -> Result<(), Error> {
        self.call_mutating(old, object)?;
        self.call_validating(old, object)
    }

    fn webhooks(&self, kind: KindId) -> Vec<Json> {
        // A broken webhook must not be able to prevent its own removal.
        let is_exempt = || {
            self.resource.kind.group == "admissionregistration.k8s.io"
                || self.request.writer == SELF
                || self.request.options.is_admitted
        };
        if self.server.store.table(kind).is_empty() || is_exempt() {
            return Vec::new();
        }
        self.server.webhooks(kind).cloned().collect()
    }

    /// False if the webhook is not for this request.
    fn mutate(
        &mut self,
        webhook: &Json,
        old: Option<&Json>,
        object: &mut Json,
    ) -> Result<bool, Error> {
        let attempt = Attempt { old: old.unwrap_or(&Json::Null), new: object };
        let Some(resource) = self.resource_for(webhook, attempt)? else { return Ok(false) };
        let question = self.question(webhook.clone(), &resource, attempt, true);
        let Verdict { refusal, patch, .. } = self.hear(question)?;
        refusal.map_or(Ok(()), Err)?;
        if patch.items().is_empty() {
            return Ok(true);
        }
        if object.is_null() {
            return Err(Error::internal(format_args!(
                "admission webhook {} attempted to modify the object, which is not supported for this operation",
                webhook["name"]
            )));
        }
        let shown = self.as_seen(object, &resource);
        let mut patched = json_patch(&shown, &patch).map_err(|_| {
            Error::internal(format_args!(
                "the patch of admission webhook {} does not apply",
                webhook["name"]
            ))
        })?;
        if self.is_own(object) {
            self.accept_mutation(&Form::of(&resource), &mut patched, &shown, attempt.old)?;
            let back = Resource::new(&resource.kind, object["apiVersion"].str())?;
            *object = self.as_seen(&patched, &back);
        } else {
            let (api_version, kind) = (&shown["apiVersion"].text(), shown["kind"].str());
            let schema = &Schema::built_in(api_version, kind).expect("it was decoded as that type");
            let form = Form { api_version, kind, schema, own: None };
            self.accept_mutation(&form, &mut patched, &shown, attempt.old)?;
            *object = patched;
        }
        Ok(true)
    }

    /// Whether it is of the resource's own kind, and not one such as `Scale` or `Eviction`.
    fn is_own(&self, object: &Json) -> bool {
        object["kind"] == *self.resource.kind.name
    }

    /// `object` in the version of `resource`.
    fn as_seen(&self, object: &Json, resource: &Resource) -> Json {
        let mut object = object.clone();
        if self.is_own(&object) && object["apiVersion"] != *resource.version.api_version {
            resource.convert(&mut object, &resource.version);
        }
        object
    }
}
