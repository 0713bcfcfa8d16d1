//! Admission webhooks are not called, so a write that depends on one is refused by name.

use super::call::Call;
use super::{Error, Key, KindId, LabelSelector, Verb};
use crate::json::Json;

const CONFIGURATIONS: [KindId; 2] =
    [KindId::MUTATING_WEBHOOK_CONFIGURATION, KindId::VALIDATING_WEBHOOK_CONFIGURATION];

impl Call<'_> {
    /// Webhooks that may fail are passed over, as they are when a real server cannot reach them.
    pub fn refuse_if_hooked(&self) -> Result<(), Error> {
        // No webhook is ever asked about its own configuration.
        if !self.request.verb.writes() || CONFIGURATIONS.contains(&self.request.key.kind) {
            return Ok(());
        }
        let configurations = CONFIGURATIONS.iter().flat_map(|kind| self.server.list(*kind, ""));
        let mut webhooks =
            configurations.flat_map(|configuration| configuration["webhooks"].items());
        match webhooks.find(|webhook| webhook["failurePolicy"] != "Ignore" && self.is_for(webhook))
        {
            Some(webhook) => Err(Error::unsupported(format_args!(
                "admission webhooks, and {} must see this request",
                webhook["name"]
            ))),
            None => Ok(()),
        }
    }

    fn is_for(&self, webhook: &Json) -> bool {
        let (request, kind) = (self.request, &self.resource.kind);
        let stored = self.server.get(&request.key);
        let operation = match request.verb {
            Verb::Delete | Verb::DeleteCollection => "DELETE",
            Verb::Update | Verb::Patch(_) if stored.is_some() => "UPDATE",
            _ => "CREATE",
        };
        let fits = |pattern: &str, name: &str| pattern == "*" || pattern == name;
        let names =
            |list: &Json, name: &str| list.items().iter().any(|pattern| fits(pattern.str(), name));
        let names_resource = |pattern: &Json| {
            let (plural, subresource) =
                pattern.str().split_once('/').unwrap_or((pattern.str(), ""));
            fits(plural, &kind.plural) && fits(subresource, &request.subresource)
        };
        let covers = |rule: &Json| {
            names(&rule["operations"], operation)
                && names(&rule["apiGroups"], &kind.group)
                && rule["resources"].items().iter().any(names_resource)
                && fits(rule["scope"].str(), if kind.namespaced { "Namespaced" } else { "Cluster" })
        };
        let selects = |field: &str, labels: &Json| {
            LabelSelector::from_json(&webhook[field]).is_ok_and(|selector| selector.matches(labels))
        };
        let namespace =
            self.server.get(&Key::new(KindId::NAMESPACE, "", request.key.namespace.clone()));
        let mut labels = stored
            .map(|object| object.labels())
            .into_iter()
            .chain([&request.body["metadata"]["labels"]]);
        webhook["rules"].items().iter().any(covers)
            && namespace.is_none_or(|namespace| selects("namespaceSelector", namespace.labels()))
            && labels.any(|labels| selects("objectSelector", labels))
    }
}
