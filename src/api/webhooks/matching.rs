//! Which webhooks a request is for.

use super::{Attempt, MUTATING, VALIDATING};
use crate::api::call::Call;
use crate::api::resource::Resource;
use crate::api::{Error, Key, Kind, KindId, LabelSelector, Server, Version, crd};
use crate::expr::Value;
use crate::json::Json;

impl Server {
    /// The name of a webhook that must see a connection to a pod, such as its `exec`.
    pub fn guard_of(&self, subresource: &str) -> Option<&str> {
        let pods = self.kind(KindId::POD);
        let guards = |webhook: &&Json| {
            webhook["failurePolicy"] != "Ignore"
                && covers(webhook, "CONNECT", (pods, pods.stored()), subresource)
        };
        self.webhooks(MUTATING)
            .chain(self.webhooks(VALIDATING))
            .find(guards)
            .map(|it| it["name"].str())
    }
}

impl Call<'_> {
    /// The resource in the version that the webhook asks for, if the attempt is for it.
    pub fn resource_for(
        &self,
        webhook: &Json,
        attempt: Attempt<'_>,
    ) -> Result<Option<Resource>, Error> {
        let Resource { kind, version } = &self.resource;
        let equivalents =
            kind.versions.iter().filter(|it| it.served && webhook["matchPolicy"] == "Equivalent");
        let version = std::iter::once(version).chain(equivalents).find(|version| {
            covers(webhook, attempt.operation(), (kind, version), &self.request.subresource)
        });
        let Some(version) = version.filter(|_| self.is_selected(webhook, attempt)) else {
            return Ok(None);
        };
        let resource = Resource::new(kind, &version.api_version)?;
        Ok(self.meets_conditions(webhook, &resource, attempt)?.then_some(resource))
    }

    fn is_selected(&self, webhook: &Json, attempt: Attempt<'_>) -> bool {
        let selects = |field: &str, object: &Json| {
            let labels = &object["metadata"]["labels"];
            LabelSelector::from_json(&webhook[field]).is_ok_and(|selector| selector.matches(labels))
        };
        let namespace = match self.resource.kind.id {
            KindId::NAMESPACE => Some(attempt.object()),
            _ => {
                let key = Key::new(KindId::NAMESPACE, "", self.request.key.namespace.clone());
                self.server.get(&key).map(|namespace| namespace.json())
            }
        };
        namespace.is_none_or(|namespace| selects("namespaceSelector", namespace))
            && [attempt.old, attempt.new]
                .iter()
                .any(|it| !it.is_null() && selects("objectSelector", it))
    }

    /// A false condition counts before one that has no value.
    fn meets_conditions(
        &self,
        webhook: &Json,
        resource: &Resource,
        attempt: Attempt<'_>,
    ) -> Result<bool, Error> {
        let conditions = webhook["matchConditions"].items();
        if conditions.is_empty() {
            return Ok(true);
        }
        let request = self.admission_request(resource, attempt);
        let variables = [
            ("object", Value::new(&request["object"], None)),
            ("oldObject", Value::new(&request["oldObject"], None)),
            ("request", Value::new(&request, None)),
        ];
        let mut fault = None;
        for source in conditions.iter().map(|condition| condition["expression"].str()) {
            let expression = crd::expression(source).ok().filter(|it| !it.mentions("authorizer"));
            let expression = expression.ok_or_else(|| {
                Error::unsupported(format_args!("the match condition `{source}`"))
            })?;
            match expression.holds(&variables) {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(error) => {
                    _ = fault
                        .get_or_insert(format!("expression '{source}' resulted in error: {error}"))
                }
            }
        }
        match fault {
            Some(_) if webhook["failurePolicy"] == "Ignore" => Ok(false),
            Some(fault) => Err(self.resource.subject(request["name"].str()).forbidden(fault)),
            None => Ok(true),
        }
    }
}

fn covers(
    webhook: &Json,
    operation: &str,
    (kind, version): (&Kind, &Version),
    subresource: &str,
) -> bool {
    let fits = |pattern: &str, name: &str| pattern == "*" || pattern == name;
    let names =
        |list: &Json, name: &str| list.items().iter().any(|pattern| fits(pattern.str(), name));
    let names_resource = |pattern: &Json| {
        let (plural, part) = pattern.str().split_once('/').unwrap_or((pattern.str(), ""));
        fits(plural, &kind.plural) && fits(part, subresource)
    };
    webhook["rules"].items().iter().any(|rule| {
        names(&rule["operations"], operation)
            && names(&rule["apiGroups"], &version.group)
            && names(&rule["apiVersions"], &version.name)
            && rule["resources"].items().iter().any(names_resource)
            && fits(rule["scope"].str(), if kind.namespaced { "Namespaced" } else { "Cluster" })
    })
}
