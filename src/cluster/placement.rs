//! Whether a pod belongs on a node: selectors, node affinity, taints and tolerations.

use crate::json::Json;

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// Whether `node` meets the `nodeSelector` and the required node affinity of a pod's `spec`.
pub fn wants_node(spec: &Json, node: &Json) -> bool {
    let labels = &node["metadata"]["labels"];
    spec["nodeSelector"].entries().iter().all(|(key, value)| labels[key.as_str()] == *value)
        && selects_node(&spec["affinity"]["nodeAffinity"][REQUIRED], node)
}

/// Whether `node` meets one of the `nodeSelectorTerms` of `selector`. `Null` takes any node.
pub fn selects_node(selector: &Json, node: &Json) -> bool {
    selector.is_null()
        || selector["nodeSelectorTerms"].items().iter().any(|term| meets_term(term, node))
}

/// An empty term matches no node.
pub fn meets_term(term: &Json, node: &Json) -> bool {
    let metadata = &node["metadata"];
    let (on_labels, on_name) = (term["matchExpressions"].items(), term["matchFields"].items());
    !(on_labels.is_empty() && on_name.is_empty())
        && on_labels.iter().all(|test| passes(test, &metadata["labels"][test["key"].str()]))
        && on_name.iter().all(|test| passes(test, &metadata["name"]))
}

fn passes(test: &Json, value: &Json) -> bool {
    let values = &test["values"];
    let numbers = || value.str().parse::<i64>().ok().zip(values[0].str().parse::<i64>().ok());
    match test["operator"].str() {
        "In" => values.items().contains(value),
        "NotIn" => !values.items().contains(value),
        "Exists" => !value.is_null(),
        "DoesNotExist" => value.is_null(),
        "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
        "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
        _ => false,
    }
}

pub fn tolerates(toleration: &Json, taint: &Json) -> bool {
    let open_or_same =
        |field: &str| toleration[field].str().is_empty() || toleration[field] == taint[field];
    open_or_same("effect")
        && open_or_same("key")
        && (toleration["operator"] == "Exists" || toleration["value"].str() == taint["value"].str())
}

/// Those of `taints` that have one of `effects`, and that none of `tolerations` tolerates.
pub fn untolerated<'a>(
    taints: &'a Json,
    tolerations: &'a Json,
    effects: &'a [&str],
) -> impl Iterator<Item = &'a Json> {
    taints.items().iter().filter(|taint| {
        effects.contains(&taint["effect"].str())
            && !tolerations.items().iter().any(|toleration| tolerates(toleration, taint))
    })
}

/// The effects of the taints that keep new pods away.
pub const REPELLING: &[&str] = &["NoSchedule", "NoExecute"];
