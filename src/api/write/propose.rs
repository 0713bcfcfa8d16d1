//! From a request's body to the object that it asks for.

use super::check_uid;
use crate::api::call::Call;
use crate::api::fields::Manager;
use crate::api::kinds::Rules;
use crate::api::patch::{json_patch, merge_patch};
use crate::api::resource::Resource;
use crate::api::schema::{Decoded, Schema};
use crate::api::{Causes, Error, KindId, PatchType, Verb, crd, scale};
use crate::json::{Json, Text};

/// The type that a request reads and writes: its resource's own, or one such as `Scale`.
pub struct Form<'a> {
    pub api_version: &'a Text,
    pub kind: &'a str,
    pub schema: &'a Schema,
    /// Set if this is the resource's own type.
    pub own: Option<&'a Resource>,
}

impl<'a> Form<'a> {
    pub fn of(resource: &'a Resource) -> Form<'a> {
        let Resource { kind, version } = resource;
        Form {
            api_version: &version.api_version,
            kind: &kind.name,
            schema: &version.schema,
            own: Some(resource),
        }
    }

    fn is_custom(&self) -> bool {
        self.own.is_some_and(|resource| resource.kind.is_custom())
    }

    /// A built-in type may be left unnamed. The `kind` of a custom one is left to validation, and
    /// after a patch so is its `apiVersion`.
    fn check_type(&self, object: &mut Json, is_patched: bool) -> Result<(), String> {
        if object.as_map().is_none() && !object.is_null() {
            return Err("json: cannot unmarshal into Go value of type object".to_owned());
        }
        for (field, expected) in [("kind", self.kind), ("apiVersion", self.api_version.as_str())] {
            match object[field].str() {
                given if given == expected => {}
                "" if self.is_custom() || !matches!(object[field], Json::Null | Json::Str(_)) => {
                    return Err(format!("Object '{field}' is missing"));
                }
                "" => object.set(field, expected),
                _ if self.is_custom() && (field == "kind" || is_patched) => {}
                given => {
                    let field = if field == "kind" { field } else { "API version" };
                    return Err(format!(
                        "the {field} in the data ({given}) does not match the expected {field} ({expected})"
                    ));
                }
            }
        }
        Ok(())
    }

    /// Whether a custom object names another type, and so is neither pruned nor given defaults.
    pub fn is_foreign(&self, object: &Json) -> bool {
        self.is_custom()
            && (object["kind"] != self.kind || object["apiVersion"] != self.api_version.as_str())
    }

    fn fill_defaults(&self, object: &mut Json, old: &Json, respelled: &Json) {
        match self.own.map(|resource| &resource.kind) {
            _ if self.is_foreign(object) => {}
            Some(kind) if kind.is_custom() => self.schema.fill_defaults(object, old),
            Some(kind) if kind.id == KindId::CUSTOM_RESOURCE_DEFINITION => {
                crd::fill_defaults(object)
            }
            Some(kind) => Rules::of(kind).fill_defaults(object, old, respelled),
            None => {}
        }
    }
}

impl Call<'_> {
    /// What the request makes of `current`, which is `Null` if there is no such object yet.
    pub fn propose(&mut self, form: &Form<'_>, current: &Json) -> Result<Json, Error> {
        let request = self.request;
        let manager = Manager {
            name: request.options.field_manager.as_ref().unwrap_or(&request.writer),
            schema: form.schema,
            api_version: form.api_version,
            subresource: &request.subresource,
            has_status: self.resource.version.has("status"),
            now: self.server.now(),
        };
        let mut object = match request.verb {
            Verb::Patch(patch_type) => self.patched(patch_type, form, &manager, current)?,
            _ => request.body.clone(),
        };
        let is_apply = request.verb == Verb::Patch(PatchType::Apply);
        let is_custom_scale = form.own.is_none() && self.resource.kind.is_custom();
        // The real server cannot compare such a scale with the old one, and drops its managers.
        let is_unmanaged = is_custom_scale && object["apiVersion"].str().is_empty();
        if is_apply {
            form.fill_defaults(&mut object, current, &self.respelled);
        } else {
            self.decode(form, &mut object, current)?;
        }
        self.check_identity(&mut object, current)?;
        // The repeats that a patch makes count as its own.
        if !matches!(request.verb, Verb::Patch(_)) {
            self.drop_repeated_owners(&mut object);
        }
        if is_unmanaged {
            object["metadata"].remove("managedFields");
        } else if !is_apply {
            manager.update(current, &mut object, &self.respelled);
        }
        self.drop_repeated_owners(&mut object);
        Ok(object)
    }

    /// The body of a request that creates no object of its own, such as an `Eviction`.
    pub fn decode_as(&mut self, api_version: &Text, kind: &str) -> Result<Json, Error> {
        let schema = Schema::built_in(api_version, kind).expect("the type is built in");
        let mut body = self.request.body.clone();
        self.decode(
            &Form { api_version, kind, schema: &schema, own: None },
            &mut body,
            &Json::Null,
        )?;
        Ok(body)
    }

    /// Reads what a webhook has made of `before`, as a request's body is read.
    pub fn accept_mutation(
        &self,
        form: &Form<'_>,
        object: &mut Json,
        before: &Json,
        current: &Json,
    ) -> Result<(), Error> {
        form.check_type(object, false).map_err(Error::internal)?;
        form.schema.decode(object, before).map_err(Error::internal)?;
        form.fill_defaults(object, before, &Json::Null);
        self.check_identity(object, current)
    }

    fn patched(
        &mut self,
        patch_type: PatchType,
        form: &Form<'_>,
        manager: &Manager<'_>,
        current: &Json,
    ) -> Result<Json, Error> {
        let patch = &self.request.body;
        let creates = patch_type == PatchType::Apply
            && (self.request.subresource.is_empty() || self.resource.rules().create_on_update);
        if current.is_null() && !creates {
            return Err(self.subject().not_found());
        }
        match patch_type {
            PatchType::Json => json_patch(current, patch),
            _ if patch.as_map().is_none() => {
                Err(Error::bad_request("error decoding patch: it must be an object"))
            }
            PatchType::Merge => {
                let mut object = current.clone();
                merge_patch(&mut object, patch);
                Ok(object)
            }
            PatchType::Strategic => form.schema.strategic_merge(current, patch),
            PatchType::Apply if form.is_custom() && patch["kind"] != form.kind => {
                Err(Error::bad_request(format!(
                    "invalid object type: {}, Kind={}",
                    patch["apiVersion"].str(),
                    patch["kind"].str()
                )))
            }
            PatchType::Apply if form.own.is_none() && self.resource.kind.is_custom() => {
                scale::apply_to_custom(manager, current, patch, self.request.options.force)
            }
            PatchType::Apply => {
                let (object, decoded) =
                    manager.apply(current, patch, self.request.options.force)?;
                self.respelled = decoded.respelled;
                Ok(object)
            }
        }
    }

    /// Prunes `object` and gives it its defaults.
    fn decode(&mut self, form: &Form<'_>, object: &mut Json, old: &Json) -> Result<(), Error> {
        let options = &self.request.options;
        let is_patched = matches!(self.request.verb, Verb::Patch(_));
        let unread = self.take_unread(form, object)?;
        let decoded = form.check_type(object, is_patched).and_then(|()| {
            if form.is_foreign(object) && self.request.subresource.is_empty() {
                return Schema::from_openapi(&Json::Null).decode(object, old);
            }
            form.schema.decode(object, old)
        });
        let Decoded { unknown, respelled } =
            decoded.map_err(|fault| self.undecodable(form, object, &fault))?;
        let repeated =
            options.repeated_fields.iter().map(|path| format!("duplicate field {path:?}"));
        let unknown = unread.iter().chain(&unknown).map(|path| format!("unknown field {path:?}"));
        let unknown = Vec::from_iter(repeated.chain(unknown));
        if options.strict && !unknown.is_empty() {
            let fault = format!("strict decoding error: {}", unknown.join(", "));
            return Err(self.undecodable(form, object, &fault));
        }
        if !options.lenient {
            self.warnings.extend(unknown);
        }
        form.fill_defaults(object, old, &respelled);
        self.respelled = respelled;
        Ok(())
    }

    /// The real server knows no field of an object that a patch has left without a version.
    fn take_unread(&self, form: &Form<'_>, object: &mut Json) -> Result<Vec<String>, Error> {
        let is_textual =
            matches!(self.request.verb, Verb::Patch(PatchType::Json | PatchType::Merge));
        let has_version = !object["apiVersion"].is_null() && object["apiVersion"] != "";
        if is_textual && !has_version && form.is_custom() && !object["kind"].str().is_empty() {
            return Err(Error::internal(
                "Object 'apiVersion' is missing in 'object has no apiVersion field'",
            ));
        }
        if !is_textual || has_version || self.resource.kind.is_custom() {
            return Ok(Vec::new());
        }
        let whole = std::mem::take(object);
        *object = map! {"kind" => &whole["kind"]};
        let names = whole.entries().iter().map(|(name, _)| name.to_string());
        Ok(names.filter(|name| name != "kind" && name != "apiVersion").collect())
    }

    fn undecodable(&self, form: &Form<'_>, object: &Json, fault: &str) -> Error {
        if !matches!(self.request.verb, Verb::Patch(_)) {
            let (kind, version) =
                (form.kind, form.api_version.rsplit('/').next().unwrap_or_default());
            return Error::bad_request(format!(
                "{kind} in version {version:?} cannot be handled as a {kind}: {fault}"
            ));
        }
        let causes = Causes::default();
        causes.root(object).at("patch").invalid_value(object.to_string(), fault);
        let mut refusal = causes.into_result("", "", "").expect_err("there is a cause");
        refusal.details.remove("kind");
        refusal
    }

    /// Requires the object to be the one that the path names.
    fn check_identity(&self, object: &mut Json, current: &Json) -> Result<(), Error> {
        let (verb, key) = (self.request.verb, &self.request.key);
        let namespace = object["metadata"]["namespace"].str();
        if self.resource.kind.namespaced && !namespace.is_empty() && namespace != key.namespace {
            return Err(Error::bad_request(
                "the namespace of the provided object does not match the namespace sent on the request",
            ));
        }
        let metadata = &mut object["metadata"];
        metadata.set("namespace", self.resource.kind.namespaced.then_some(&key.namespace));
        metadata.remove("selfLink");
        let (name, uid) = (metadata["name"].str(), metadata["uid"].text());
        let creates = self.resource.rules().create_on_update;
        match verb {
            Verb::Create => Ok(()),
            _ if name.is_empty() => Err(Error::bad_request(format!(
                "the name of the object ({} based on URL) was undeterminable: name must be provided",
                key.name
            ))),
            _ if name != key.name => Err(Error::bad_request(format!(
                "the name of the object ({name}) does not match the name on the URL ({})",
                key.name
            ))),
            Verb::Update if current.is_null() && !creates => Err(self.subject().not_found()),
            Verb::Update => {
                check_uid(self.subject(), &key.namespace, &uid, current["metadata"]["uid"].str())
            }
            _ if current.is_null() && !uid.is_empty() => Err(self.subject().conflict(format_args!(
                "uid mismatch: the provided object specified uid {uid}, and no existing object was found"
            ))),
            _ => Ok(()),
        }
    }

    fn drop_repeated_owners(&mut self, object: &mut Json) {
        let owners = object["metadata"]["ownerReferences"].items();
        if owners.len() < 2 {
            return;
        }
        let mut seen = rustc_hash::FxHashSet::default();
        let (kept, repeated): (Vec<&Json>, Vec<&Json>) =
            owners.iter().partition(|it| seen.insert(*it));
        if !repeated.is_empty() {
            let uids = Vec::from_iter(repeated.iter().map(|owner| owner["uid"].str())).join(", ");
            self.warnings.push(format!(
                ".metadata.ownerReferences contains duplicate entries; API server dedups owner \
                 references in 1.20+, and may reject such requests as early as 1.24; please fix your \
                 requests; duplicate UID(s) observed: {uids}"
            ));
            object["metadata"]["ownerReferences"] = kept.into_iter().cloned().collect();
        }
    }
}
