//! Requests that go to the server. All but [`Writer::patch`] are refused if the object has moved on.

use k8s_openapi::api::core::v1::ObjectReference;
use kube::Resource;
use kube::api::{DeleteParams, GetParams, Patch, PatchParams, PostParams, Preconditions};
use kube::core::{ObjectMeta, Request, request};
use kube::runtime::events::{Event, EventType, Recorder, Reporter};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::object::Untyped;
use super::{Error, Kind, Meta, Object, Result, Spec};
use crate::operators::common::{controller_of, is_controlled_by};

const MANAGER: &str = "kubeblocks";

type Built = Result<http::Request<Vec<u8>>, request::Error>;

pub struct Writer {
    client: kube::Client,
    recorder: Recorder,
}

impl Writer {
    pub fn new(client: kube::Client) -> Writer {
        let reporter = Reporter { controller: MANAGER.to_owned(), instance: None };
        Writer { recorder: Recorder::new(client.clone(), reporter), client }
    }

    /// Reads past the cache, before a decision that cannot be taken back.
    pub async fn fetch<S: Spec>(&self, namespace: &str, name: &str) -> Result<Option<Object<S>>> {
        let request = collection(S::KIND, namespace).get(name, &GetParams::default());
        match self.exchange(request).await {
            Ok(mut object) => {
                Ok(Some(Object::decode(&mut object).map_err(kube::Error::SerdeError)?))
            }
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Succeeds if the object exists already: the watch is about to say so.
    pub async fn create<S: Spec>(&self, object: &Object<S>) -> Result<()> {
        let request =
            collection(S::KIND, object.namespace()).create(&post(), bytes(object.encode()));
        self.send(request)
            .await
            .or_else(|error| if error.is_conflict() { Ok(()) } else { Err(error) })
    }

    /// Returns the new generation.
    pub async fn update<S: Spec>(&self, object: &Object<S>) -> Result<i64> {
        let request = collection(S::KIND, object.namespace()).replace(
            object.name(),
            &post(),
            bytes(object.encode()),
        );
        Ok(self.exchange(request).await?.metadata.generation())
    }

    pub async fn resize<S: Spec>(&self, pod: &Object<S>) -> Result<()> {
        self.send(replace_subresource(S::KIND, pod, "resize", pod.encode())).await
    }

    /// Sends nothing if the object has that status already.
    pub async fn set_status<S: Spec>(&self, object: &Object<S>, status: S::Status) -> Result<()> {
        if object.status == status {
            return Ok(());
        }
        let mut body = object.encode();
        body["status"] = json!(status);
        self.send(replace_subresource(S::KIND, object, "status", body)).await
    }

    /// A merge patch.
    pub async fn patch<S: Spec>(&self, object: &Object<S>, patch: Value) -> Result<()> {
        let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..Default::default() };
        self.send(collection(S::KIND, object.namespace()).patch(
            object.name(),
            &params,
            &Patch::Merge(patch),
        ))
        .await
    }

    /// As [`Writer::patch`], but only for the version at hand.
    pub async fn amend<S: Spec>(&self, object: &Object<S>, mut patch: Value) -> Result<()> {
        patch["metadata"]["resourceVersion"] = json!(object.resource_version);
        self.patch(object, patch).await
    }

    /// Never touches a later object of the same name. Succeeds if it is gone or going already.
    pub async fn delete<S: Spec>(&self, object: &Object<S>) -> Result<()> {
        if object.is_terminating() {
            return Ok(());
        }
        let same = Preconditions { uid: object.uid.clone(), resource_version: None };
        let params = DeleteParams::background().preconditions(same);
        let request = collection(S::KIND, object.namespace()).delete(object.name(), &params);
        self.send(request)
            .await
            .or_else(|error| if error.is_not_found() { Ok(()) } else { Err(error) })
    }

    /// Asks whether an owner still lives before it is given a child. A child that is missing or
    /// orphaned may be so because of a deletion that the owner's cache does not show yet.
    pub async fn confirm<O: Spec>(&self, owner: &Object<O>) -> Result<()> {
        match self.fetch::<O>(owner.namespace(), owner.name()).await? {
            Some(live) if live.uid == owner.uid && !live.is_terminating() => Ok(()),
            _ => Err(Error::NotYet(format!(
                "{} \"{}\" has been deleted",
                O::KIND.name,
                owner.name()
            ))),
        }
    }

    /// Succeeds only if `owner` controls `child`. An orphan is adopted for the next pass.
    pub async fn claim<O: Spec, S: Spec>(
        &self,
        owner: &Object<O>,
        child: &Object<S>,
    ) -> Result<()> {
        if is_controlled_by(child, owner) {
            return Ok(());
        }
        if controller_of(child).is_none() {
            self.confirm(owner).await?;
            let mut owners = child.owner_references.clone().unwrap_or_default();
            owners.push(owner.controller_reference());
            self.amend(child, json!({"metadata": {"ownerReferences": owners}})).await?;
        }
        Err(Error::NotYet(format!(
            "{} \"{}\" belongs to another owner",
            S::KIND.name,
            child.name()
        )))
    }

    /// Creates `desired`, or gives its spec to `existing`. Returns whether there was nothing to do.
    pub async fn sync<O: Spec, S: Spec>(
        &self,
        owner: &Object<O>,
        existing: Option<&Object<S>>,
        desired: Object<S>,
    ) -> Result<bool> {
        let Some(existing) = existing else {
            self.confirm(owner).await?;
            return self.create(&desired).await.map(|()| false);
        };
        self.claim(owner, existing).await?;
        if existing.spec == desired.spec {
            return Ok(true);
        }
        self.update(&Object { spec: desired.spec, ..existing.clone() }).await.map(|_| false)
    }

    pub async fn note<S: Spec>(&self, about: &Object<S>, reason: &str, note: String) {
        self.publish(reference(S::KIND, about), EventType::Normal, reason, note).await;
    }

    pub async fn warn<S: Spec>(&self, about: &Object<S>, reason: &str, note: String) {
        self.publish(reference(S::KIND, about), EventType::Warning, reason, note).await;
    }

    /// Passes `error` on, after a warning unless it comes of a cache that is behind.
    pub async fn report<S: Spec>(&self, about: &Object<S>, reason: &str, error: Error) -> Error {
        match &error {
            error if error.is_conflict() || matches!(error, Error::NotYet(_)) => {}
            Error::Api(kube::Error::Api(status)) => {
                self.warn(about, reason, status.message.clone()).await
            }
            error => self.warn(about, reason, error.to_string()).await,
        }
        error
    }

    async fn publish(
        &self,
        about: ObjectReference,
        type_: EventType,
        reason: &str,
        mut note: String,
    ) {
        // The most that the server accepts.
        note.truncate(note.floor_char_boundary(1024));
        let event = Event {
            type_,
            reason: reason.to_owned(),
            note: Some(note),
            action: "Reconcile".to_owned(),
            secondary: None,
        };
        if let Err(error) = self.recorder.publish(&event, &about).await {
            tracing::debug!(%error, "dropped an event");
        }
    }

    async fn send(&self, request: Built) -> Result<()> {
        self.client.request::<IgnoredAny>(request.map_err(kube::Error::BuildRequest)?).await?;
        Ok(())
    }

    async fn exchange(&self, request: Built) -> Result<Untyped> {
        Ok(self.client.request(request.map_err(kube::Error::BuildRequest)?).await?)
    }
}

fn collection(kind: &'static Kind, namespace: &str) -> Request {
    Request::new(Untyped::url_path(&kind, Some(namespace).filter(|name| !name.is_empty())))
}

fn replace_subresource(
    kind: &'static Kind,
    object: &ObjectMeta,
    subresource: &str,
    body: Value,
) -> Built {
    collection(kind, object.namespace()).replace_subresource(
        subresource,
        object.name(),
        &post(),
        bytes(body),
    )
}

fn reference(kind: &'static Kind, object: &ObjectMeta) -> ObjectReference {
    ObjectReference {
        uid: object.uid.clone(),
        ..kind.reference(object.namespace(), object.name()).into()
    }
}

fn post() -> PostParams {
    PostParams { field_manager: Some(MANAGER.to_owned()), dry_run: false }
}

fn bytes(body: Value) -> Vec<u8> {
    body.to_string().into_bytes()
}
