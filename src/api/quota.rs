//! The ResourceQuota admission plugin. It goes by the `status` of each quota, which the quota
//! controller fills in and gives back to.

use super::call::Call;
use super::server::SELF;
use super::{Error, Kind, KindId, Object, Quantity, Request, Usage, Verb};
use crate::json::Json;

impl Call<'_> {
    /// Takes what a write adds from the quotas of its namespace, or refuses it.
    pub fn charge_quotas(&mut self, old: Option<&Json>, object: &Json) -> Result<(), Error> {
        let (kind, request) = (self.resource.kind.clone(), self.request);
        let is_charged = match (kind.id, request.subresource.as_str(), old) {
            (KindId::EVENT, ..) => false,
            (_, "", None) => kind.namespaced,
            (KindId::SERVICE | KindId::PERSISTENT_VOLUME_CLAIM, "", _)
            | (KindId::POD, "resize", _) => true,
            // A deadline moves a pod into the scope `Terminating`.
            (KindId::POD, "", Some(old)) => {
                old["spec"]["activeDeadlineSeconds"].is_null()
                    != object["spec"]["activeDeadlineSeconds"].is_null()
            }
            _ => false,
        };
        if !is_charged {
            return Ok(());
        }
        let quotas = self.server.list(KindId::RESOURCE_QUOTA, &request.key.namespace);
        let quotas =
            Vec::from_iter(quotas.filter(|quota| Usage::is_in_scope(&kind, object, quota)));
        if kind.id == KindId::RESOURCE_CLAIM && quotas.iter().any(|quota| limits_devices(quota)) {
            return Err(Error::unsupported("quotas on the devices of a class"));
        }
        let forbid = |why| self.resource.subject(object["metadata"]["name"].str()).forbidden(why);
        quotas.iter().try_for_each(|quota| check_known(&kind, object, quota)).map_err(forbid)?;
        let charged = quotas.iter().map(|quota| {
            let mut added = Usage::of(&kind, object, quota);
            added.subtract(&old.map(|old| Usage::of(&kind, old, quota)).unwrap_or_default());
            Ok((quota.key().clone(), charged(quota, &added).map_err(forbid)?))
        });
        for (key, quota) in charged.collect::<Result<Vec<_>, Error>>()? {
            let mut update =
                Request::new(SELF, Verb::Update, key).subresource("status").body(quota);
            update.options.dry_run = request.options.dry_run;
            Call::new(self.server, &update)?.dispatch()?;
        }
        Ok(())
    }
}

fn limits_devices(quota: &Json) -> bool {
    let mut names = quota["status"]["hard"].entries().iter().map(|(name, _)| name);
    names.any(|name| name.ends_with(".deviceclass.resource.k8s.io/devices"))
}

/// Requires that both what the object would take and what is taken already can be told.
fn check_known(kind: &Kind, object: &Json, quota: &Object) -> Result<(), String> {
    let names = quota["status"]["hard"].entries().iter().map(|(name, _)| name.as_str());
    let names = Vec::from_iter(names.filter(|name| Usage::concerns(kind, name)));
    let unstated = Vec::from_iter(names.iter().filter_map(|name| {
        let containers = Usage::unstated(object, name);
        (!containers.is_empty()).then(|| format!("{name} for: {}", containers.join(",")))
    }));
    if !unstated.is_empty() {
        return Err(format!(
            "failed quota: {}: must specify {}",
            quota.name(),
            unstated.join("; ")
        ));
    }
    if names.iter().any(|name| quota["status"]["used"].get(name).is_none()) {
        return Err(format!(
            "status unknown for quota: {}, resources: {}",
            quota.name(),
            names.join(",")
        ));
    }
    Ok(())
}

/// The quota with `added` among what it has in use, if there is room.
fn charged(quota: &Object, added: &Usage) -> Result<Json, String> {
    let (hard, used) = (&quota["status"]["hard"], &quota["status"]["used"]);
    let (mut result, mut exceeded) = (quota.json().clone(), Vec::new());
    for (name, most) in hard.entries().iter().filter(|(name, _)| added.get(name) > 0.into()) {
        let total = Quantity::of(&used[name.as_str()]) + added.get(name);
        result["status"]["used"].set(name, total);
        exceeded.extend((total > Quantity::of(most)).then_some(name.as_str()));
    }
    if exceeded.is_empty() {
        return Ok(result);
    }
    let list = |amount: &dyn Fn(&str) -> Quantity| {
        Vec::from_iter(exceeded.iter().map(|name| format!("{name}={}", amount(name)))).join(",")
    };
    Err(format!(
        "exceeded quota: {}, requested: {}, used: {}, limited: {}",
        quota.name(),
        list(&|name| added.get(name)),
        list(&|name| Quantity::of(&used[name])),
        list(&|name| Quantity::of(&hard[name])),
    ))
}
