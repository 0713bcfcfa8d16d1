//! HorizontalScaling.

use std::collections::{BTreeMap, BTreeSet};

use super::{Progress, Target};
use crate::operators::kubeblocks::manager::{Error, Result};
use crate::operators::kubeblocks::naming::{self, DEFAULT};
use crate::operators::kubeblocks::types::*;

/// The layout to give the component.
pub fn act(target: &Target, change: &HorizontalScaling) -> Result<Layout> {
    let before = target.instances_before()?;
    if let Some(pod) =
        change.scale_in.online_instances_to_offline.iter().find(|pod| !before.contains_key(*pod))
    {
        return Err(Error::Fatal(format!("instance \"{pod}\" is not online")));
    }
    if let Some(pod) = change
        .scale_out
        .offline_instances_to_online
        .iter()
        .find(|pod| !target.last.offline_instances.contains(pod))
    {
        return Err(Error::Fatal(format!("instance \"{pod}\" is not offline")));
    }
    let layout = scaled(target, change)?;
    naming::instances(&target.workload, &layout, &Assigned::new()).map_err(Error::Fatal)?;
    Ok(layout)
}

pub fn progress(target: &Target, change: &HorizontalScaling) -> Result<Progress> {
    let cancelling = target.pass.is_cancelling();
    let layout = if cancelling { target.last_settings().layout } else { scaled(target, change)? };
    let Some(after) = target.instances(&layout)? else { return Ok(Progress::unknown()) };
    let before = target.instances_before()?;
    let moved = after
        .keys()
        .chain(before.keys())
        .filter(|pod| after.contains_key(*pod) != before.contains_key(*pod));
    let mut pods: BTreeSet<&str> = moved.map(String::as_str).collect();
    if cancelling {
        // The way back undoes what the way there had begun.
        let begun = target.pass.request.status.components.get(target.name);
        let rows = begun.iter().flat_map(|begun| &begun.progress_details);
        pods.extend(rows.filter_map(|row| row.object_key.strip_prefix("Pod/")));
    }
    let rule = |pod: &&str| {
        if after.contains_key(*pod) { target.created(pod) } else { target.deleted(pod) }
    };
    Ok(target.judge(pods.iter().map(rule).collect(), pods.len(), false))
}

/// The saved layout with the changes made.
fn scaled(target: &Target, change: &HorizontalScaling) -> Result<Layout> {
    let HorizontalScaling { scale_out, scale_in, .. } = change;
    let mut layout = target.last_settings().layout;
    for (template, count) in by_template(target, scale_out, &scale_out.offline_instances_to_online)?
    {
        resize(&mut layout, template, count)?;
    }
    for (template, count) in by_template(target, scale_in, &scale_in.online_instances_to_offline)? {
        resize(&mut layout, template, -count)?;
    }
    for template in &scale_out.new_instances {
        layout.replicas += template.replicas;
        layout.instances.push(template.clone());
    }
    layout.offline_instances.retain(|pod| !scale_out.offline_instances_to_online.contains(pod));
    layout.offline_instances.extend_from_slice(&scale_in.online_instances_to_offline);
    Ok(layout)
}

/// How many replicas each existing template gains or loses. The default takes what the total leaves.
fn by_template<'a>(
    target: &'a Target,
    change: &'a ReplicaChange,
    named: &'a [String],
) -> Result<BTreeMap<&'a str, i64>> {
    let mut counts = BTreeMap::new();
    for pod in named {
        *counts.entry(target.template_of(pod)).or_default() += 1;
    }
    for TemplateChange { name, replica_changes } in &change.instances {
        let count = counts.entry(name).or_default();
        *count = i64::from(*replica_changes).max(*count);
    }
    let new: u32 = change.new_instances.iter().map(|template| template.replicas).sum();
    let parts = counts.values().sum::<i64>() + i64::from(new);
    let total = change.replica_changes.map_or(parts, i64::from);
    if total < parts {
        return Err(Error::Fatal(format!(
            "replicaChanges is {total}, but its parts come to {parts}"
        )));
    }
    *counts.entry(DEFAULT).or_default() += total - parts;
    Ok(counts)
}

/// Changes a template's replicas, and the total with them.
pub fn resize(layout: &mut Layout, template: &str, by: i64) -> Result<()> {
    let add = |replicas: &mut u32| {
        let too_few = |_| Error::Fatal(format!("cannot remove {} of {replicas} replicas", -by));
        *replicas = u32::try_from(i64::from(*replicas) + by).map_err(too_few)?;
        Ok(())
    };
    if template != DEFAULT {
        add(&mut layout
            .template_mut(template)
            .ok_or_else(|| unknown_template(template))?
            .replicas)?;
    }
    add(&mut layout.replicas)
}

pub fn unknown_template(name: &str) -> Error {
    Error::Fatal(format!("the component has no instance template \"{name}\""))
}
