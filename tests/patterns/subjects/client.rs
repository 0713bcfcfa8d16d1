//! What a reconciler reads and writes with.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use kube::api::{
    DeleteParams, DynamicObject, GetParams, ListParams, Patch, PatchParams, PostParams,
};
use kube::core::Request;
use kube::runtime::reflector::Store;
use kube::{Client, Resource, Result};
use serde_json::{Value, json};

use super::objects::{Kind, finalizers, name};

#[derive(Clone)]
pub struct Cx {
    pub client: Client,
    /// The controller's name, which is also its field manager.
    pub name: String,
    pub fixed: bool,
    /// That of the object being reconciled.
    pub namespace: String,
    pub cache: Option<Store<DynamicObject>>,
    /// Lost in a crash.
    pub memory: Arc<Mutex<BTreeSet<String>>>,
}

impl Cx {
    pub async fn get(&self, kind: Kind, name: &str) -> Result<Option<Value>> {
        allow(404, self.send(self.at(kind).get(name, &GetParams::default())).await)
    }

    /// The objects that carry the label of `app`, as the server has them.
    pub async fn list(&self, kind: Kind, app: &Value) -> Result<Vec<Value>> {
        let labelled = ListParams::default().labels(&format!("app={}", name(app)));
        let list = self.send(self.at(kind).list(&labelled)).await?;
        Ok(list["items"].as_array().cloned().unwrap_or_default())
    }

    /// The objects of the kind that the operator caches, by name.
    pub async fn cached(&self) -> Vec<Value> {
        let cache = self.cache.as_ref().unwrap();
        cache.wait_until_ready().await.unwrap();
        let mut objects: Vec<Value> = cache.state().iter().map(|object| json!(**object)).collect();
        objects.sort_by(|a, b| name(a).cmp(name(b)));
        objects
    }

    /// None if it exists already.
    pub async fn create(&self, kind: Kind, object: &Value) -> Result<Option<Value>> {
        let request = self.at(kind).create(&PostParams::default(), object.to_string().into());
        allow(409, self.send(request).await)
    }

    pub async fn replace(&self, kind: Kind, object: &Value) -> Result<Value> {
        let body = object.to_string().into();
        self.send(self.at(kind).replace(name(object), &PostParams::default(), body)).await
    }

    /// Applies the child that [`Kind::of`] describes.
    pub async fn apply(
        &self,
        kind: Kind,
        owner: &Value,
        suffix: &str,
        body: Value,
    ) -> Result<Value> {
        let (child, params) =
            (kind.of(owner, suffix, body), PatchParams::apply(&self.name).force());
        self.send(self.at(kind).patch(name(&child), &params, &Patch::Apply(child.clone()))).await
    }

    /// `path` is a name, or a name and a subresource as in `web/scale`.
    pub async fn merge(&self, kind: Kind, path: &str, patch: Value) -> Result<Value> {
        let (at, params, patch) = (self.at(kind), PatchParams::default(), Patch::Merge(patch));
        let request = match path.split_once('/') {
            Some((name, subresource)) => at.patch_subresource(subresource, name, &params, &patch),
            None => at.patch(path, &params, &patch),
        };
        self.send(request).await
    }

    pub async fn report(&self, app: &Value, status: Value) -> Result<Value> {
        let path = format!("{}/status", name(app));
        self.merge(super::objects::APP, &path, json!({"status": status})).await
    }

    /// Adds or removes this controller's finalizer, unless the object has changed since it was read.
    pub async fn hold(&self, kind: Kind, object: &Value, held: bool) -> Result<()> {
        if let Some(mut patch) = self.finalizer_patch(object, held) {
            patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
            self.merge(kind, name(object), patch).await?;
        }
        Ok(())
    }

    /// None if there is nothing to change.
    pub fn finalizer_patch(&self, object: &Value, held: bool) -> Option<Value> {
        let own = format!("example.com/{}", self.name);
        let mut names = finalizers(object);
        (names.contains(&own.as_str()) != held).then_some(())?;
        names.retain(|name| *name != own);
        names.extend(held.then_some(own.as_str()));
        Some(json!({"metadata": {"finalizers": names}}))
    }

    pub async fn delete(&self, kind: Kind, object: &Value) -> Result<()> {
        self.delete_with(kind, object, &DeleteParams::background()).await
    }

    pub async fn delete_with(&self, kind: Kind, object: &Value, how: &DeleteParams) -> Result<()> {
        allow(404, self.send(self.at(kind).delete(name(object), how)).await).map(drop)
    }

    fn at(&self, kind: Kind) -> Request {
        Request::new(DynamicObject::url_path(&kind.resource(), Some(&self.namespace)))
    }

    async fn send(
        &self,
        request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<Value> {
        self.client.request(request.map_err(kube::Error::BuildRequest)?).await
    }
}

fn allow(code: u16, answer: Result<Value>) -> Result<Option<Value>> {
    match answer {
        Err(kube::Error::Api(status)) if status.code == code => Ok(None),
        answer => answer.map(Some),
    }
}
