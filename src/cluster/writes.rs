//! How actors write. A refusal makes the move come again after a backoff, so an actor that has
//! nothing to say about one may drop it.

use super::actor::Turn;
use crate::api::{
    Answer, Error, Key, KindId, Object, PatchType, Propagation, Request, Server, Verb,
};
use crate::json::{Json, Text};

impl Turn<'_> {
    /// A request in this actor's name.
    pub fn request(&self, verb: Verb, key: Key) -> Request {
        Request::new(Text::new_static(self.name), verb, key)
    }

    /// Makes the writes of `work` in the name of another part of the cluster.
    pub fn on_behalf_of<T>(&mut self, name: &'static str, work: impl FnOnce(&mut Self) -> T) -> T {
        let own = std::mem::replace(&mut self.name, name);
        let result = work(self);
        self.name = own;
        result
    }

    pub fn call(&mut self, request: &Request) -> Result<Answer, Error> {
        let answer = (self.send)(self.server, request);
        self.retry |=
            answer.as_ref().is_err_and(|error| error.code != 404 || request.verb == Verb::Create);
        answer
    }

    /// Creates `body` in the namespace that it names. It needs no `apiVersion` or `kind`.
    pub fn create(&mut self, kind: KindId, body: Json) -> Result<Object, Error> {
        let request = creation(self.server, self.name, kind, body);
        self.write(&request)
    }

    /// Replaces `object` by `body`, an edited copy of it, unless they are the same.
    pub fn update(&mut self, object: &Object, body: Json) -> Option<Object> {
        self.put(object, "", body)
    }

    /// Replaces the status of `object`, unless it is the same.
    pub fn update_status(&mut self, object: &Object, status: Json) -> Option<Object> {
        let mut body = object.json().clone();
        body.set("status", status);
        self.put(object, "status", body)
    }

    /// Sends a merge patch.
    pub fn patch(&mut self, object: &Object, patch: Json) -> Option<Object> {
        let request = self.request(Verb::Patch(PatchType::Merge), object.key().clone());
        self.write(&request.body(patch)).ok()
    }

    /// Adds or removes a finalizer.
    pub fn set_finalizer(&mut self, object: &Object, name: &str, present: bool) -> Option<Object> {
        if has_finalizer(object, name) == present {
            return Some(object.clone());
        }
        let others =
            object["metadata"]["finalizers"].items().iter().filter(|other| **other != name);
        self.set_metadata_list(
            object,
            "finalizers",
            others.cloned().chain(present.then(|| name.into())),
        )
    }

    /// Replaces a list in the metadata, such as `ownerReferences`.
    pub fn set_metadata_list(
        &mut self,
        object: &Object,
        field: &str,
        items: impl Iterator<Item = Json>,
    ) -> Option<Object> {
        let items: Json = items.collect();
        let mut body = object.json().clone();
        body["metadata"].set(field, (!items.items().is_empty()).then_some(items));
        self.update(object, body)
    }

    /// Deletes `object` in the way that is usual for its kind. Says whether that was accepted.
    pub fn delete(&mut self, object: &Object) -> bool {
        self.delete_with(object, None, None)
    }

    pub fn delete_with(
        &mut self,
        object: &Object,
        propagation: Option<Propagation>,
        grace_period_seconds: Option<i64>,
    ) -> bool {
        let mut request = self.request(Verb::Delete, object.key().clone());
        request.options.propagation = propagation;
        request.options.grace_period_seconds = grace_period_seconds;
        self.call(&request).is_ok()
    }

    /// Replaces `object`, or its subresource, unless `body` is the same.
    pub fn put(
        &mut self,
        object: &Object,
        subresource: &'static str,
        body: Json,
    ) -> Option<Object> {
        if body == *object.json() {
            return Some(object.clone());
        }
        let request = self.request(Verb::Update, object.key().clone());
        self.write(&request.subresource(subresource).body(body)).ok()
    }

    fn write(&mut self, request: &Request) -> Result<Object, Error> {
        let answer = self.call(request)?;
        Ok(answer.object().expect("a write of an object is answered with the object").clone())
    }
}

/// The request that creates `body`, with the `apiVersion` and `kind` filled in.
pub fn creation(server: &Server, writer: &str, kind: KindId, mut body: Json) -> Request {
    let known = server.kind(kind);
    body["kind"] = (&known.name).into();
    body["apiVersion"] = match known.group.as_str() {
        "" => (&known.version).into(),
        group => smol_str::format_smolstr!("{group}/{}", known.version).into(),
    };
    let key = Key::new(kind, body["metadata"]["namespace"].text(), "");
    Request::new(writer, Verb::Create, key).body(body)
}

pub fn has_finalizer(object: &Json, name: &str) -> bool {
    object["metadata"]["finalizers"].items().iter().any(|finalizer| *finalizer == name)
}

/// An `ObjectReference` to `object`.
pub fn reference(object: &Object) -> Json {
    let metadata = &object["metadata"];
    map! {
        "apiVersion" => &object["apiVersion"],
        "kind" => &object["kind"],
        "namespace" => &metadata["namespace"],
        "name" => &metadata["name"],
        "uid" => &metadata["uid"],
    }
}

/// The owner reference that makes `owner` the controller of an object.
pub fn controller_reference(owner: &Object) -> Json {
    let mut reference = reference(owner);
    reference.remove("namespace");
    reference["controller"] = true.into();
    reference["blockOwnerDeletion"] = true.into();
    reference
}
