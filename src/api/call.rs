//! One request on its way through the server.

use super::limits::OBJECT_BYTES_MAX;
use super::resource::Resource;
use super::{Answer, Error, Key, KindId, Object, Request, Revision, Server, Subject, Verb, crd};
use crate::json::Json;

pub struct Call<'a> {
    pub server: &'a mut Server,
    pub request: &'a Request,
    pub resource: Resource,
    /// For the `Warning` headers of the answer.
    pub warnings: Vec<String>,
    /// Where the decoded body was [respelled](super::schema::Decoded::respelled).
    pub respelled: Json,
    /// Reads that accept a stale state get the one at this revision.
    pub lagging_at: Option<Revision>,
    /// Whether objects are held to etcd's size limit. Measuring one means encoding it, which only
    /// a request from the wire needs anyway.
    pub measures: bool,
}

impl<'a> Call<'a> {
    pub fn new(server: &'a mut Server, request: &'a Request) -> Result<Call<'a>, Error> {
        let resource = Resource::new(server.kind(request.key.kind), &request.version)?;
        Ok(Call {
            server,
            request,
            resource,
            warnings: Vec::new(),
            respelled: Json::Null,
            lagging_at: None,
            measures: false,
        })
    }

    pub fn answer(&mut self) -> Result<Answer, Error> {
        let before = self.server.revision();
        let answer = self.dispatch();
        if let Some(lack) = answer.as_ref().err().filter(|refusal| refusal.is_unsupported()) {
            self.server.lacked.get_or_insert_with(|| lack.clone());
        }
        if self.server.revision() != before {
            crd::follow_up(self.server, before + 1);
        }
        answer
    }

    /// Answers, and leaves the follow-up of changed definitions to the caller.
    pub fn dispatch(&mut self) -> Result<Answer, Error> {
        let Request { verb, subresource, .. } = self.request;
        if !subresource.is_empty() && !self.resource.version.has(subresource) {
            return Err(self.subject().not_found());
        }
        match (subresource.as_str(), verb) {
            ("", _) if !self.resource.version.verbs.contains(&verb.name()) => {
                Err(Error::method_not_allowed())
            }
            ("", _) if !self.resource.version.verbs.contains(&"watch") => self.answer_unstored(),
            ("", Verb::List) => self.list(),
            ("", Verb::Create) => self.write(),
            ("", Verb::Delete) => self.delete(),
            ("", Verb::DeleteCollection) => self.delete_collection(),
            ("scale", Verb::Get) => self.get_scale(),
            ("scale", Verb::Update | Verb::Patch(_)) => self.write_scale(),
            ("binding", Verb::Create) => self.bind(),
            ("eviction", Verb::Create) => self.evict(),
            ("finalize", Verb::Update) => self.write(),
            ("" | "status" | "resize" | "ephemeralcontainers" | "approval", verb) => match verb {
                Verb::Get => self.get(),
                Verb::Update | Verb::Patch(_) => self.write(),
                _ => Err(Error::method_not_allowed()),
            },
            ("scale" | "binding" | "eviction" | "finalize", _) => Err(Error::method_not_allowed()),
            _ => {
                Err(Error::unsupported(format_args!("{}/{subresource}", self.resource.kind.plural)))
            }
        }
    }

    /// Answers for the kinds that are questions to the server rather than objects in it.
    fn answer_unstored(&mut self) -> Result<Answer, Error> {
        if self.resource.kind.name == "Binding" { self.bind() } else { self.review_caller() }
    }

    /// The object that the request's path names, for a refusal.
    pub fn subject(&self) -> Subject<'_> {
        self.resource.subject(&self.request.key.name)
    }

    /// The stored object that the request's path names.
    pub fn live(&self) -> Result<Object, Error> {
        self.server.get(&self.request.key).cloned().ok_or_else(|| self.subject().not_found())
    }

    /// A stored object as this request is answered with it.
    pub fn show(&self, object: &Object) -> Object {
        match self.request.subresource.as_str() {
            "status" => self.resource.in_version(object),
            _ => self.resource.show(object),
        }
    }

    /// Stores `new` in place of `old`, unless they are equal or this is a dry run.
    pub fn commit(
        &mut self,
        key: &Key,
        old: Option<&Object>,
        mut new: Json,
    ) -> Result<Object, Error> {
        let live = old.map_or(&Json::Null, Object::json);
        let reads_otherwise = self.resource.rules().default_on_read(&mut new)
            || self.resource.is_stored() && self.applies_empty_metadata(live, &new);
        if let Some(old) =
            old.filter(|old| *old.json() == new && old.reads_otherwise() == reads_otherwise)
        {
            return Ok(old.clone());
        }
        if self.request.options.dry_run {
            return Ok(Object::new(key.clone(), old.map_or(0, Object::revision), new));
        }
        let new = Object::stamped(key.clone(), self.server.revision() + 1, new, reads_otherwise);
        if self.measures && new.encoded().len() > OBJECT_BYTES_MAX {
            return Err(Error::plain("etcdserver: request is too large"));
        }
        self.server.store.record(self.request.writer.clone(), old.cloned(), Some(new.clone()));
        Ok(new)
    }

    /// Takes `old` out of the store unless this is a dry run, and returns it as last seen.
    pub fn erase(&mut self, old: &Object) -> Object {
        if self.request.options.dry_run {
            return old.clone();
        }
        self.server.store.record(self.request.writer.clone(), Some(old.clone()), None);
        old.at(self.server.revision())
    }

    /// Refuses a write to a namespace that is missing, and anything new in one that is terminating.
    pub fn admit_to_namespace(&self, name: &str, creates: bool) -> Result<(), Error> {
        let namespace = &self.request.key.namespace;
        if !self.resource.kind.namespaced {
            return Ok(());
        }
        let Some(found) = self.server.get(&Key::new(KindId::NAMESPACE, "", namespace.clone()))
        else {
            return Err(Subject { group: "", resource: "namespaces", name: namespace }.not_found());
        };
        if !(creates && found.is_terminating()) {
            return Ok(());
        }
        let mut refusal = self.resource.subject(name).forbidden(format_args!(
            "unable to create new content in namespace {namespace} because it is being terminated"
        ));
        refusal.details["causes"] = list![map! {
            "reason" => "NamespaceTerminating",
            "message" => format!("namespace {namespace} is being terminated"),
            "field" => "metadata.namespace",
        }];
        Err(refusal)
    }
}
