//! What an object takes from the quotas of its namespace.

use std::collections::BTreeMap;

use smol_str::format_smolstr;

use super::admission::class_of;
use super::pod::{all_containers, resources};
use crate::api::{Kind, KindId, Quantity};
use crate::json::{Json, Text};

/// The kinds of the core group that a quota may name without `count/`.
const SHORTHANDS: [&str; 6] = [
    "configmaps",
    "persistentvolumeclaims",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
];
/// What follows the name of a storage class in the names of its own amounts.
const OF_CLASS: &str = ".storageclass.storage.k8s.io/";

/// Amounts, by the names that quotas give them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage(pub BTreeMap<Text, Quantity>);

impl Usage {
    /// What `object` takes from `quota`: nothing, if it is outside the quota's scopes.
    pub fn of(kind: &Kind, object: &Json, quota: &Json) -> Usage {
        let mut usage = Usage::default();
        if !Usage::is_in_scope(kind, object, quota) {
            return usage;
        }
        usage.add(&count_name(kind), 1.into());
        if is_shorthand(kind, &kind.plural) {
            usage.add(&kind.plural, 1.into());
        }
        match kind.id {
            KindId::POD if matches!(object["status"]["phase"].str(), "Succeeded" | "Failed") => {}
            KindId::POD => usage.add_pod(&object["spec"]),
            KindId::SERVICE => usage.add_service(&object["spec"]),
            KindId::PERSISTENT_VOLUME_CLAIM => usage.add_claim(object),
            _ => {}
        }
        usage
    }

    /// Whether objects of `kind` can take any of the amount `name`.
    pub fn concerns(kind: &Kind, name: &str) -> bool {
        let is_own = match kind.id {
            KindId::POD => {
                let resource = name.strip_prefix("requests.").unwrap_or(name);
                let is_computed = matches!(
                    resource.strip_prefix("limits.").unwrap_or(resource),
                    "pods" | "cpu" | "memory" | "ephemeral-storage"
                );
                let is_extended = resource != name && resources::is_extended(resource);
                is_computed || is_extended || resource.starts_with("hugepages-")
            }
            KindId::SERVICE => matches!(name, "services.loadbalancers" | "services.nodeports"),
            KindId::PERSISTENT_VOLUME_CLAIM => {
                name == "requests.storage" || name.contains(OF_CLASS)
            }
            _ => false,
        };
        is_own || is_shorthand(kind, name) || name == count_name(kind)
    }

    pub fn is_in_scope(kind: &Kind, object: &Json, quota: &Json) -> bool {
        let (spec, exists) = (&quota["spec"], map! {"operator" => "Exists"});
        let plain = spec["scopes"].items().iter().map(|scope| (scope, &exists));
        let selected = spec["scopeSelector"]["matchExpressions"].items().iter();
        plain.chain(selected.map(|test| (&test["scopeName"], test))).all(|(scope, test)| match kind
            .id
        {
            KindId::POD => has_scope(&object["spec"], scope.str(), test),
            KindId::PERSISTENT_VOLUME_CLAIM if scope == "VolumeAttributesClass" => {
                let classes = [
                    &object["spec"]["volumeAttributesClassName"],
                    &object["status"]["currentVolumeAttributesClassName"],
                    &object["status"]["modifyVolumeStatus"]["targetVolumeAttributesClassName"],
                ];
                let named = Vec::from_iter(classes.into_iter().filter(|it| !it.str().is_empty()));
                named.iter().any(|class| passes(class, test))
                    || named.is_empty() && passes(&Json::Null, test)
            }
            _ => false,
        })
    }

    /// The containers that do not state `name`, though a quota on it needs them to.
    pub fn unstated<'a>(pod: &'a Json, name: &str) -> Vec<&'a str> {
        let (side, resource) = name.split_once('.').unwrap_or(("requests", name));
        let spec = &pod["spec"];
        if !matches!(resource, "cpu" | "memory") || !spec["resources"].entries().is_empty() {
            return Vec::new();
        }
        let lacking = all_containers(spec).filter(|it| it["resources"][side][resource].is_null());
        let mut names = Vec::from_iter(lacking.map(|container| container["name"].str()));
        names.sort_unstable();
        names
    }

    pub fn get(&self, name: &str) -> Quantity {
        self.0.get(name).copied().unwrap_or_default()
    }

    pub fn add(&mut self, name: &str, amount: Quantity) {
        self.0.insert(name.into(), self.get(name) + amount);
    }

    pub fn subtract(&mut self, other: &Usage) {
        for (name, amount) in &other.0 {
            self.0.insert(name.clone(), self.get(name) - *amount);
        }
    }

    fn add_pod(&mut self, spec: &Json) {
        self.add("pods", 1.into());
        let overhead = &spec["overhead"];
        let requests = resources::of_pod(spec, "requests");
        for (name, amount) in requests.entries().iter().chain(overhead.entries()) {
            self.add(&format_smolstr!("requests.{name}"), Quantity::of(amount));
            if !resources::is_extended(name) {
                self.add(name, Quantity::of(amount));
            }
        }
        for (name, amount) in resources::of_pod(spec, "limits").entries() {
            if !resources::is_exact(name) {
                let amount = Quantity::of(amount) + Quantity::of(&overhead[name.as_str()]);
                self.add(&format_smolstr!("limits.{name}"), amount);
            }
        }
    }

    fn add_service(&mut self, spec: &Json) {
        let is_balanced = spec["type"] == "LoadBalancer";
        if is_balanced || spec["type"] == "NodePort" {
            let takes_all = spec["allocateLoadBalancerNodePorts"].as_bool() != Some(false);
            let ports =
                spec["ports"].items().iter().filter(|it| takes_all || !it["nodePort"].is_null());
            self.add("services.nodeports", (ports.count() as i64).into());
            self.add("services.loadbalancers", i64::from(is_balanced).into());
        }
    }

    fn add_claim(&mut self, claim: &Json) {
        let sizes =
            [&claim["spec"]["resources"]["requests"], &claim["status"]["allocatedResources"]];
        let [requested, allocated] = sizes.map(|amounts| Quantity::of(&amounts["storage"]));
        let size = allocated.max(requested);
        let size = if size.milli_value() % 1000 == 0 { size } else { size.value().into() };
        self.add("requests.storage", size);
        if let Some(class) = class_of(claim).as_str().filter(|class| !class.is_empty()) {
            self.add(&format!("{class}{OF_CLASS}persistentvolumeclaims"), 1.into());
            self.add(&format!("{class}{OF_CLASS}requests.storage"), size);
        }
    }
}

fn count_name(kind: &Kind) -> Text {
    let dot = if kind.group.is_empty() { "" } else { "." };
    format_smolstr!("count/{}{dot}{}", kind.plural, kind.group)
}

fn is_shorthand(kind: &Kind, name: &str) -> bool {
    kind.group.is_empty() && kind.plural == name && SHORTHANDS.contains(&name)
}

fn has_scope(pod: &Json, scope: &str, test: &Json) -> bool {
    match scope {
        "Terminating" => !pod["activeDeadlineSeconds"].is_null(),
        "NotTerminating" => pod["activeDeadlineSeconds"].is_null(),
        "BestEffort" => resources::quality_of_service(pod) == "BestEffort",
        "NotBestEffort" => resources::quality_of_service(pod) != "BestEffort",
        "PriorityClass" => passes(&pod["priorityClassName"], test),
        "CrossNamespacePodAffinity" => {
            let sides = ["podAffinity", "podAntiAffinity"].map(|side| &pod["affinity"][side]);
            let terms =
                sides.iter().flat_map(|side| side.entries()).flat_map(|(_, terms)| terms.items());
            let mut terms = terms.map(|term| term.get("podAffinityTerm").unwrap_or(term));
            terms.any(|term| term.get("namespaces").or(term.get("namespaceSelector")).is_some())
        }
        _ => false,
    }
}

/// Whether the name of a class, or `Null` for none, passes a scope's `{operator, values}`.
fn passes(class: &Json, test: &Json) -> bool {
    match test["operator"].str() {
        "In" => test["values"].items().contains(class),
        "NotIn" => !test["values"].items().contains(class),
        operator => class.is_null() != (operator == "Exists"),
    }
}
