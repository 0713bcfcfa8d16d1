//! RebuildInstance: gives a broken instance new volumes, or puts a new instance in its place.

use std::sync::Arc;
use std::time::Duration;

use super::progress::pod_row;
use super::{Progress, Target, horizontal};
use crate::operators::kubeblocks::instanceset::belongs_to;
use crate::operators::kubeblocks::manager::{Error, Meta, Result};
use crate::operators::kubeblocks::naming::{self, Instances};
use crate::operators::kubeblocks::types::*;

/// The pods and claims that it waits for do not wake the request.
const POLL: Duration = Duration::from_secs(5);

pub fn check(target: &Target, change: &Rebuild) -> Result<()> {
    let phase =
        target.pass.cluster.status.components.get(target.name).and_then(|summary| summary.phase);
    let is_troubled = matches!(phase, Some(Phase::Failed | Phase::Updating));
    for name in names(change) {
        let pod = pod(target, name);
        if pod.is_none() && claims(target, name).is_empty() {
            return Err(Error::Fatal(format!("the component has no instance \"{name}\"")));
        }
        if !target.pass.is_forced()
            && (!is_troubled || pod.is_some_and(|pod| target.is_available(&pod)))
        {
            return Err(Error::Fatal(format!(
                "instance \"{name}\" is not broken; set force to rebuild it"
            )));
        }
    }
    Ok(())
}

/// The uids of the pods and claims to be rebuilt.
pub fn uids(target: &Target, change: &Rebuild) -> Vec<String> {
    let mut uids = Vec::new();
    for name in names(change) {
        uids.extend(pod(target, name).and_then(|pod| pod.uid.clone()));
        uids.extend(claims(target, name).iter().filter_map(|claim| claim.uid.clone()));
    }
    uids
}

pub async fn progress(target: &Target<'_>, change: &Rebuild) -> Result<Progress> {
    let mut rows = Vec::new();
    if change.in_place {
        for name in names(change) {
            rows.push(renew(target, name).await?);
        }
    } else if names(change).all(|name| target.settings.layout.is_offline(name)) {
        rows.extend(names(change).map(|name| retired(target, name)));
    } else {
        rows = replace(target, change).await?;
    }
    Ok(Progress { poll: Some(POLL), ..target.judge(rows, change.instances.len(), false) })
}

/// Deletes the old claims and pod, which the InstanceSet then makes anew.
async fn renew(target: &Target<'_>, name: &str) -> Result<Row> {
    let is_old = |uid: &str| target.last.discarded.iter().any(|old| old == uid);
    let mut old_claims = claims(target, name);
    old_claims.retain(|claim| is_old(claim.uid()));
    let pod = pod(target, name);
    for claim in &old_claims {
        target.pass.cx.api.delete(claim).await?;
    }
    match pod {
        Some(pod) if is_old(pod.uid()) || holds_any(target, &pod, &old_claims).await? => {
            target.pass.cx.api.delete(&pod).await?;
        }
        Some(pod) if target.is_available(&pod) => {
            return Ok(pod_row(name, RowStatus::Succeed, "rebuilt"));
        }
        Some(pod) if pod.has_failed() => {
            return Ok(pod_row(name, RowStatus::Failed, "the new pod has failed"));
        }
        _ => {}
    }
    Ok(pod_row(name, RowStatus::Processing, "waiting for the new pod to be available"))
}

/// Whether a new pod took hold of an old claim before that was deleted. The server is asked, since
/// the cache may still show a claim that went before the pod came.
async fn holds_any(
    target: &Target<'_>,
    pod: &Pod,
    claims: &[Arc<PersistentVolumeClaim>],
) -> Result<bool> {
    for claim in claims.iter().filter(|_| pod.spec.other.contains_key("nodeName")) {
        let live: Option<PersistentVolumeClaim> =
            target.pass.cx.api.fetch(claim.namespace(), claim.name()).await?;
        if live.is_some_and(|live| live.uid == claim.uid) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Adds a replica for each instance, and takes the instances offline once those are available.
async fn replace(target: &Target<'_>, change: &Rebuild) -> Result<Vec<Row>> {
    let mut layout = target.last_settings().layout;
    for name in names(change) {
        horizontal::resize(&mut layout, target.template_of(name), 1)?;
    }
    if target.settings.layout == target.last_settings().layout {
        set_layout(target, layout).await?;
        return Ok(Vec::new());
    }
    let (Some(mut candidates), Some(present)) =
        (target.instances(&layout)?, target.instances(&target.settings.layout)?)
    else {
        return Ok(Vec::new());
    };
    if target.observes() {
        candidates.retain(|pod, _| !target.last.instance_templates.contains_key(pod));
    }
    let mut rows = Vec::new();
    let mut all_available = true;
    for name in names(change) {
        let new = take_last(&mut candidates, target.template_of(name))
            .filter(|new| present.contains_key(new));
        let new = new.ok_or_else(|| {
            Error::Fatal(format!("the replacement of \"{name}\" has been scaled in"))
        })?;
        let pod = pod(target, &new);
        if pod.as_ref().is_some_and(|pod| pod.has_failed()) {
            return Err(Error::Fatal(format!(
                "\"{new}\", the replacement of \"{name}\", has failed"
            )));
        }
        all_available &= pod.is_some_and(|pod| target.is_available(&pod));
        rows.push(pod_row(
            name,
            RowStatus::Processing,
            format!("waiting for its replacement {new} to be available"),
        ));
    }
    if all_available {
        let mut layout = target.last_settings().layout;
        layout.offline_instances.extend(names(change).map(str::to_owned));
        set_layout(target, layout).await?;
    }
    Ok(rows)
}

fn retired(target: &Target, name: &str) -> Row {
    match pod(target, name).is_none() && claims(target, name).is_empty() {
        true => pod_row(name, RowStatus::Succeed, "replaced"),
        false => {
            pod_row(name, RowStatus::Processing, "waiting for the pod and its claims to be deleted")
        }
    }
}

fn take_last(instances: &mut Instances, template: &str) -> Option<String> {
    let of_template = instances.iter().filter(|(_, name)| *name == template);
    let last = of_template.map(|(pod, _)| pod).max_by_key(|pod| naming::ordinal(pod))?.clone();
    instances.remove(&last);
    Some(last)
}

async fn set_layout(target: &Target<'_>, layout: Layout) -> Result<()> {
    let mut edited = target.pass.cluster.clone();
    target.settings_in(&mut edited).layout = layout;
    target.pass.write_cluster(&edited).await.map(drop)
}

fn names(change: &Rebuild) -> impl Iterator<Item = &str> {
    change.instances.iter().map(|instance| instance.name.as_str())
}

fn pod(target: &Target, name: &str) -> Option<Arc<Pod>> {
    let pod = target.pass.cx.pods.get(target.namespace(), name).ok();
    pod.filter(|pod| belongs_to(pod, target.namespace(), &target.workload))
}

fn claims(target: &Target, pod: &str) -> Vec<Arc<PersistentVolumeClaim>> {
    target.pass.cx.claims.list(|claim| {
        belongs_to(claim, target.namespace(), &target.workload)
            && claim.label(POD_NAME_LABEL) == Some(pod)
    })
}
