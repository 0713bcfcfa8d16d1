//! Gets and lists.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::call::Call;
use super::resource::Resource;
use super::{Answer, Error, Freshness, Key, Object, Options, Rest, Revision};
use crate::json::Json;

impl Options {
    /// Whether the label and field selectors both take `object`.
    pub(super) fn selects(&self, resource: &Resource, object: &Object) -> bool {
        self.labels.matches(object.labels()) && self.fields.matches(resource, object)
    }
}

impl Call<'_> {
    pub fn get(&self) -> Result<Answer, Error> {
        let key = &self.request.key;
        let table = self.server.store.table_at(key.kind, self.read_revision()?);
        let object = table.get(key).ok_or_else(|| self.subject().not_found())?;
        Ok(Answer::of(self.show(object)))
    }

    pub fn list(&self) -> Result<Answer, Error> {
        let (key, options) = (&self.request.key, &self.request.options);
        options.fields.check(&self.resource)?;
        let (revision, after) = match &options.continue_token {
            Some(token) => self.resume(token).map(|(revision, after)| (revision, Some(after)))?,
            None => (self.read_revision()?, None),
        };
        // The watch cache, which answers for any version, does not make pages.
        let limit =
            options.limit.filter(|_| after.is_some() || options.freshness != Freshness::Any);
        let table = self.server.store.table_at(key.kind, revision);
        let mut objects = table.scan(&key.namespace, after.as_ref());
        let items: Vec<Object> = (objects.by_ref())
            .filter(|object| options.selects(&self.resource, object))
            .take(limit.unwrap_or(usize::MAX))
            .map(|object| self.resource.show(object))
            .collect();
        let is_single =
            options.fields.names_one() && self.resource.kind.namespaced != key.namespace.is_empty();
        let remaining = if is_single { 0 } else { objects.count() };
        let is_counted = options.labels.selects_everything() && options.fields.selects_everything();
        let rest = items.last().filter(|_| remaining > 0).map(|last| Rest {
            continue_token: self.continue_token(revision, last.key()),
            count: is_counted.then_some(remaining),
        });
        Ok(Answer::List { items, revision, rest })
    }

    /// The revision whose state the read sees.
    pub fn read_revision(&self) -> Result<Revision, Error> {
        let (oldest, latest) = (self.server.store.oldest(), self.server.revision());
        let cached = self.lagging_at.map_or(latest, |revision| revision.clamp(oldest, latest));
        match self.request.options.freshness {
            Freshness::Latest => Ok(latest),
            Freshness::Any => Ok(cached),
            Freshness::NotOlderThan(wanted) | Freshness::Exactly(wanted) if wanted > latest => {
                Err(too_new(wanted, latest))
            }
            Freshness::NotOlderThan(wanted) => Ok(cached.max(wanted)),
            Freshness::Exactly(wanted) if wanted < oldest => {
                Err(Error::expired("The resourceVersion for the provided list is too old."))
            }
            Freshness::Exactly(wanted) => Ok(wanted),
        }
    }

    fn continue_token(&self, revision: Revision, last: &Key) -> String {
        let start = if last.namespace == self.request.key.namespace {
            format!("{}\0", last.name)
        } else {
            format!("{}/{}\0", last.namespace, last.name)
        };
        let token = map! {"v" => "meta.k8s.io/v1", "rv" => revision, "start" => start};
        URL_SAFE_NO_PAD.encode(token.to_vec())
    }

    /// The revision of the page before, and the key of its last item.
    fn resume(&self, token: &str) -> Result<(Revision, Key), Error> {
        let token = URL_SAFE_NO_PAD.decode(token).ok().and_then(|text| Json::parse(&text).ok());
        let token = token
            .filter(|it| {
                it["v"] == "meta.k8s.io/v1" && it["rv"].int() != 0 && it["start"].str() != ""
            })
            .ok_or_else(|| {
                Error::bad_request("invalid continue token: continue key is not valid")
            })?;
        let (key, start) = (&self.request.key, token["start"].str().trim_end_matches('\0'));
        let after = match start.split_once('/').filter(|_| key.namespace.is_empty()) {
            Some((namespace, name)) => Key::new(key.kind, namespace, name),
            None => Key::new(key.kind, key.namespace.clone(), start),
        };
        let latest = self.server.revision();
        match Revision::try_from(token["rv"].int()).unwrap_or(latest) {
            revision if revision > latest => Err(too_new(revision, latest)),
            revision if revision < self.server.store.oldest() => {
                let message = "The provided continue parameter is too old to display a consistent \
                    list result. You can start a new list without the continue parameter.";
                Err(Error::expired(message))
            }
            revision => Ok((revision, after)),
        }
    }
}

fn too_new(wanted: Revision, latest: Revision) -> Error {
    let cause =
        map! {"reason" => "ResourceVersionTooLarge", "message" => "Too large resource version"};
    let message = format!("Timeout: Too large resource version: {wanted}, current: {latest}");
    Error::new(504, "Timeout", message)
        .with_details(map! {"causes" => list![cause], "retryAfterSeconds" => 1})
}
