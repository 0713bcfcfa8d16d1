//! A kind as one of its versions shows it.

use std::sync::Arc;

use super::kinds::{Rules, decorate_service};
use super::{Error, Kind, KindId, Object, Subject, Version};
use crate::json::Json;

#[derive(Clone, Debug)]
pub struct Resource {
    pub kind: Arc<Kind>,
    pub version: Arc<Version>,
}

/// The fields of an Event that the core group and `events.k8s.io` name differently.
const EVENT_FIELDS: [(&str, &str); 7] = [
    ("involvedObject", "regarding"),
    ("message", "note"),
    ("reportingComponent", "reportingController"),
    ("source", "deprecatedSource"),
    ("firstTimestamp", "deprecatedFirstTimestamp"),
    ("lastTimestamp", "deprecatedLastTimestamp"),
    ("count", "deprecatedCount"),
];

impl Resource {
    pub fn new(kind: &Arc<Kind>, version: &str) -> Result<Resource, Error> {
        let version = kind.served(version).ok_or_else(Error::no_such_resource)?;
        let resource = Resource { kind: kind.clone(), version: version.clone() };
        let converts_by_webhook = kind.definition["conversion"]["strategy"] == "Webhook";
        match resource.is_stored() || kind.id == KindId::EVENT {
            false if converts_by_webhook => Err(Error::unsupported("conversion webhooks")),
            false if !kind.is_custom() => Err(Error::unsupported(format_args!(
                "{} in {}; use {}",
                kind.plural,
                version.api_version,
                kind.api_version()
            ))),
            _ => Ok(resource),
        }
    }

    pub fn rules(&self) -> &'static Rules {
        Rules::of(&self.kind)
    }

    pub fn subject<'a>(&'a self, name: &'a str) -> Subject<'a> {
        Subject { group: &self.version.group, resource: &self.kind.plural, name }
    }

    pub fn is_stored(&self) -> bool {
        Arc::ptr_eq(&self.version, self.kind.stored())
    }

    /// The warning that every request to a deprecated version gets.
    pub fn deprecation(&self) -> Option<String> {
        let definition = &self.version.definition;
        let usual = || format!("{} {} is deprecated", self.version.api_version, self.kind.name);
        let warning =
            || definition["deprecationWarning"].as_str().map_or_else(usual, str::to_owned);
        definition["deprecated"].is_true().then(warning)
    }

    /// A stored object as a reader of this version sees it.
    pub fn show(&self, object: &Object) -> Object {
        self.decorated(object).map_or_else(|| self.in_version(object), |json| object.showing(json))
    }

    /// What reading makes of a stored object, if it makes any difference. Patches and the `status`
    /// subresource go without.
    pub fn decorated(&self, object: &Json) -> Option<Json> {
        (self.kind.id == KindId::SERVICE).then(|| decorate_service(object))?
    }

    /// A stored object in this version.
    pub fn in_version(&self, object: &Object) -> Object {
        let is_outdated = object.revision() < self.kind.defined_at && object.revision() != 0;
        if self.is_stored() && !is_outdated {
            return object.clone();
        }
        let mut json = object.json().clone();
        if self.kind.is_custom() {
            // Defaults come from the version that the object was written in.
            let written =
                self.kind.versions.iter().find(|it| json["apiVersion"] == *it.api_version);
            if let Some(written) = written {
                written.schema.fill_defaults(&mut json, &Json::Null);
            }
            json.set("kind", &self.kind.name);
        }
        self.convert(&mut json, &self.version);
        if json == *object.json() { object.clone() } else { object.showing(json) }
    }

    /// Turns an object of this version into one of the stored version.
    pub fn to_stored(&self, object: &mut Json) {
        if !self.is_stored() {
            self.convert(object, self.kind.stored());
        }
    }

    pub fn convert(&self, object: &mut Json, to: &Version) {
        object.set("apiVersion", &to.api_version);
        if self.kind.id == KindId::EVENT {
            for (core, events) in EVENT_FIELDS {
                let (from, to) = if to.group.is_empty() { (events, core) } else { (core, events) };
                let value = object.remove(from);
                object.set(to, value);
            }
        }
        // Pruning is all that is wanted, and it cannot fail on what was decoded once.
        let _ = to.schema.prune(object);
    }
}
