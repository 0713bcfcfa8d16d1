//! Comparing and merging a container's CPU and memory.

use crate::operators::kubeblocks::types::{Quantities, Quantity, Resources};
use crate::operators::kubeblocks::variant::OmittedRequest;

pub const RESIZABLE: [&str; 2] = ["cpu", "memory"];

/// The first way in which `live` is not as desired.
pub fn difference(
    live: &Resources,
    desired: &Resources,
    omitted: OmittedRequest,
) -> Option<String> {
    RESIZABLE.iter().find_map(|&name| {
        let amount = |amounts: &Quantities| amounts.get(name).cloned().unwrap_or_default();
        let request = match omitted {
            // The server fills in a new pod's requests from its limits.
            OmittedRequest::Compared if desired.requests.is_empty() => {
                Some(amount(&desired.limits))
            }
            OmittedRequest::Compared => Some(amount(&desired.requests)),
            _ => desired.requests.get(name).cloned(),
        };
        let compare = |what: &str, has: Quantity, wants: Quantity| {
            (has != wants).then(|| format!("has {name} {what} {has}, not {wants}"))
        };
        compare("limit", amount(&live.limits), amount(&desired.limits))
            .or_else(|| compare("request", amount(&live.requests), request?))
    })
}

/// Lays what the template sets over `live`. Nothing is removed.
pub fn merge(live: &mut Resources, desired: &Resources, omitted: OmittedRequest) {
    for name in RESIZABLE {
        let limit = desired.limits.get(name);
        let implied = limit.filter(|&limit| match omitted {
            OmittedRequest::Compared | OmittedRequest::Ignored => false,
            OmittedRequest::Clamped => live.requests.get(name).is_some_and(|kept| kept > limit),
            OmittedRequest::FollowsLimit => true,
        });
        let request = desired.requests.get(name).or(implied);
        live.requests.extend(request.map(|amount| (name.to_owned(), amount.clone())));
        live.limits.extend(limit.map(|amount| (name.to_owned(), amount.clone())));
    }
}
