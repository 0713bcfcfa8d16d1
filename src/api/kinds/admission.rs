//! The admission plugins that a cluster has by default, but for that of service accounts.

use std::fmt::Display;

use super::fill::{edit, or, or_each};
use super::pod::{all_containers, resources};
use super::storage::{CLASS_ANNOTATION, requested};
use super::{Write, limit_range};
use crate::api::{Error, Key, KindId};
use crate::json::Json;

const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

pub fn forbidden(write: Write<'_>, object: &Json, why: impl Display) -> Error {
    let (kind, metadata) = (write.kind, &object["metadata"]);
    let name = metadata.get("name").or(metadata.get("generateName")).map_or("Unknown", Json::str);
    let group = Some(&kind.group).filter(|group| !group.is_empty());
    let resource =
        group.map_or(kind.plural.to_string(), |group| format!("{}.{group}", kind.plural));
    let details = map! {"name" => name, "group" => group, "kind" => &kind.plural};
    Error {
        details,
        ..Error::new(403, "Forbidden", format!("{resource} {name:?} is forbidden: {why}"))
    }
}

pub fn admit_pod(write: Write<'_>, pod: &mut Json) -> Result<(), Error> {
    let old = &write.before()["spec"];
    if pod["spec"].shares(old) {
        return Ok(());
    }
    if write.old.is_none() {
        limit_range::default_resources(write, pod);
        resolve_priority(write, pod).map_err(|why| forbidden(write, pod, why))?;
    }
    edit(pod, "spec", |spec| {
        or(spec, "priority", &old["priority"]);
        or(spec, "preemptionPolicy", &old["preemptionPolicy"]);
        for taint in [NOT_READY, UNREACHABLE] {
            let covers = |given: &Json| {
                ["", taint].contains(&given["key"].str())
                    && matches!(given["effect"].str(), "" | "NoExecute")
            };
            if !spec["tolerations"].items().iter().any(covers) {
                let toleration = map! {"effect" => "NoExecute", "key" => taint, "operator" => "Exists", "tolerationSeconds" => 300};
                spec["tolerations"].list_mut().push(toleration);
            }
        }
    });
    if write.old.is_none() {
        apply_runtime_class(write, &mut pod["spec"]).map_err(|why| forbidden(write, pod, why))?;
    }
    Ok(())
}

/// A pod has the overhead of its runtime, and goes where that is installed.
fn apply_runtime_class(write: Write<'_>, spec: &mut Json) -> Result<(), String> {
    let class = match spec["runtimeClassName"].as_str() {
        None => &Json::Null,
        Some(name) => {
            let kind = write.server.kind_of("node.k8s.io/v1", "RuntimeClass");
            let class = kind.and_then(|kind| write.server.get(&Key::new(kind.id, "", name)));
            class.ok_or_else(|| format!("pod rejected: RuntimeClass {name:?} not found"))?.json()
        }
    };
    match (&class["overhead"]["podFixed"], spec.get("overhead")) {
        (Json::Null, Some(_)) => return Err(
            "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead"
                .into(),
        ),
        (fixed, Some(given)) if fixed != given => {
            return Err(
                "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead".into(),
            );
        }
        (fixed, _) => spec.set("overhead", fixed),
    }
    or_each(spec, "nodeSelector", &class["scheduling"]["nodeSelector"]);
    for toleration in class["scheduling"]["tolerations"].items() {
        if !spec["tolerations"].items().contains(toleration) {
            spec["tolerations"].list_mut().push(toleration.clone());
        }
    }
    Ok(())
}

fn default_priority_class<'a>(write: Write<'a>) -> Option<&'a Json> {
    let defaults = write
        .server
        .list(KindId::PRIORITY_CLASS, "")
        .filter(|class| class["globalDefault"].is_true());
    defaults.min_by_key(|class| class["value"].int()).map(|class| class.json())
}

fn resolve_priority(write: Write<'_>, pod: &mut Json) -> Result<(), String> {
    let spec = &mut pod["spec"];
    let class = match spec["priorityClassName"].as_str() {
        Some(name) => {
            let class = write.server.get(&Key::new(KindId::PRIORITY_CLASS, "", name));
            class.ok_or_else(|| format!("no PriorityClass with name {name} was found"))?.json()
        }
        None => default_priority_class(write).unwrap_or(&Json::Null),
    };
    let policy = class["preemptionPolicy"].as_str().unwrap_or("PreemptLowerPriority");
    let computed = [
        ("priority", "integer value of priority", class["value"].int().into()),
        ("preemptionPolicy", "string value of PreemptionPolicy", Json::from(policy)),
    ];
    for (name, what, value) in computed {
        if let Some(given) = spec.get(name).filter(|given| **given != value) {
            let [given, value] = [given, &value].map(|value| value.to_string().replace('"', ""));
            return Err(format!(
                "the {what} ({given}) must not be provided in pod spec; priority admission controller computed {value} from the given PriorityClass name"
            ));
        }
        spec.set(name, value);
    }
    spec.set("priorityClassName", &class["metadata"]["name"]);
    Ok(())
}

pub fn review_priority_class(write: Write<'_>, class: &Json) -> Result<(), Error> {
    match default_priority_class(write).map(|other| &other["metadata"]["name"]) {
        Some(other)
            if class["globalDefault"].is_true() && *other != write.before()["metadata"]["name"] =>
        {
            Err(forbidden(
                write,
                class,
                format_args!(
                    "PriorityClass {} is already marked as default. Only one default can exist",
                    other.str()
                ),
            ))
        }
        _ => Ok(()),
    }
}

/// A node takes no pods until it has been seen to be ready.
pub fn admit_node(write: Write<'_>, node: &mut Json) -> Result<(), Error> {
    let tainted = node["spec"]["taints"]
        .items()
        .iter()
        .any(|taint| taint["key"] == NOT_READY && taint["effect"] == "NoSchedule");
    if write.old.is_none() && !tainted {
        node["spec"]["taints"].list_mut().push(map! {"key" => NOT_READY, "effect" => "NoSchedule"});
    }
    Ok(())
}

/// Gives a new object the finalizer that holds it while it is in use.
pub fn protect(write: Write<'_>, object: &mut Json, finalizer: &str) -> Result<(), Error> {
    if write.old.is_none()
        && !object["metadata"]["finalizers"].items().iter().any(|held| *held == finalizer)
    {
        object["metadata"]["finalizers"].list_mut().push(finalizer.into());
    }
    Ok(())
}

pub fn class_of(claim: &Json) -> &Json {
    claim["metadata"]["annotations"]
        .get(CLASS_ANNOTATION)
        .unwrap_or(&claim["spec"]["storageClassName"])
}

pub fn admit_claim(write: Write<'_>, claim: &mut Json) -> Result<(), Error> {
    const MARKS: [&str; 2] = [
        "storageclass.kubernetes.io/is-default-class",
        "storageclass.beta.kubernetes.io/is-default-class",
    ];
    if write.old.is_none() && class_of(claim).is_null() {
        claim["spec"].set("storageClassName", default_class(write, KindId::STORAGE_CLASS, &MARKS));
    }
    protect(write, claim, "kubernetes.io/pvc-protection")
}

pub fn review_claim(write: Write<'_>, claim: &Json) -> Result<(), Error> {
    if !write.subresource.is_empty()
        || !write.before()["metadata"]["deletionTimestamp"].is_null()
            && write.before()["spec"] == claim["spec"]
    {
        return Ok(());
    }
    // A claim has only requests, which must meet both bounds.
    let requests = &claim["spec"]["resources"]["requests"];
    limit_range::review(write, claim, |of| {
        Vec::from_iter(
            (of == "PersistentVolumeClaim")
                .then(|| map! {"requests" => requests, "limits" => requests}),
        )
    })?;
    let Some(old) = write.old.filter(|old| requested(claim) > requested(old)) else {
        return Ok(());
    };
    let class = write.server.get(&Key::new(KindId::STORAGE_CLASS, "", class_of(claim).str()));
    if old["status"]["phase"] != "Bound" {
        Err(forbidden(write, claim, "Only bound persistent volume claims can be expanded"))
    } else if class_of(claim) != class_of(old)
        || !class.is_some_and(|class| class["allowVolumeExpansion"].is_true())
    {
        let why = "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize";
        Err(forbidden(write, claim, why))
    } else {
        Ok(())
    }
}

pub fn review_pod(write: Write<'_>, pod: &Json) -> Result<(), Error> {
    if write.old.is_some() && write.subresource != "resize" {
        return Ok(());
    }
    let spec = &pod["spec"];
    limit_range::review(write, pod, |of| match of {
        "Container" => {
            all_containers(spec).map(|container| container["resources"].clone()).collect()
        }
        "Pod" => vec![
            map! {"requests" => resources::of_pod(spec, "requests"), "limits" => resources::of_pod(spec, "limits")},
        ],
        _ => Vec::new(),
    })
}

/// A new Ingress that names no class gets the default one.
pub fn admit_ingress(write: Write<'_>, ingress: &mut Json) -> Result<(), Error> {
    if write.old.is_none()
        && ingress["metadata"]["annotations"].get("kubernetes.io/ingress.class").is_none()
    {
        let marks = ["ingressclass.kubernetes.io/is-default-class"];
        let class = default_class(write, KindId::INGRESS_CLASS, &marks);
        or(&mut ingress["spec"], "ingressClassName", class);
    }
    Ok(())
}

/// The name of the newest class that has one of these annotations.
fn default_class<'a>(write: Write<'a>, kind: KindId, marks: &[&str]) -> Option<&'a Json> {
    let classes = write.server.list(kind, "").map(|class| &class["metadata"]);
    let defaults =
        classes.filter(|class| marks.iter().any(|mark| class["annotations"][*mark] == "true"));
    let newest = defaults.min_by_key(|class| std::cmp::Reverse(class["creationTimestamp"].str()));
    newest.map(|class| &class["name"])
}
