//! VerticalScaling.

use super::horizontal::unknown_template;
use super::{Progress, Target};
use crate::operators::kubeblocks::manager::{Meta, Result};
use crate::operators::kubeblocks::naming::{DEFAULT, Instances};
use crate::operators::kubeblocks::types::*;

pub fn apply(change: &VerticalScaling, settings: &mut Settings) -> Result<()> {
    if changes_component(change) {
        settings.resources = change.resources.clone();
    }
    for TemplateResources { name, resources } in &change.instances {
        let template = settings.layout.template_mut(name).ok_or_else(|| unknown_template(name))?;
        template.resources = Some(resources.clone());
    }
    Ok(())
}

pub fn progress(target: &Target, change: &VerticalScaling) -> Result<Progress> {
    let mut wanted = target.last_settings();
    if !target.pass.is_cancelling() {
        apply(change, &mut wanted)?;
    }
    let layout = &wanted.layout;
    let Some(mut affected) = target.instances(layout)? else { return Ok(Progress::unknown()) };
    affected.retain(|_, template| {
        change.instances.iter().any(|named| named.name == *template)
            || changes_component(change) && layout.own_resources(template).is_none()
    });
    let among = (target.observes() || !layout.instances.is_empty()).then_some(&affected);
    let rows = target.rolled(among, "resized", |pod| {
        let template = affected.get(pod.name()).map_or(DEFAULT, String::as_str);
        has_resources(pod, layout.own_resources(template).unwrap_or(&wanted.resources))
    });
    let progress = target.judge(rows, affected.len(), changes_component(change));
    let mut lookups = among
        .into_iter()
        .flat_map(Instances::keys)
        .map(|pod| target.pass.cx.pods.get(target.namespace(), pod));
    let missing = lookups.find_map(Result::err).map(|error| error.to_string());
    Ok(Progress { awaited: missing.or(progress.awaited), ..progress })
}

fn changes_component(change: &VerticalScaling) -> bool {
    change.resources != Resources::default()
}

/// Goes by the first container's spec, where an omitted request means the limit.
fn has_resources(pod: &Pod, wanted: &Resources) -> bool {
    let mut requests = wanted.limits.clone();
    requests.extend(wanted.requests.clone());
    let includes = |live: &Quantities, wanted: &Quantities| {
        wanted.iter().all(|(name, amount)| live.get(name) == Some(amount))
    };
    let live = pod.spec.containers.first().map(|main| &main.resources);
    live.is_some_and(|live| {
        includes(&live.limits, &wanted.limits) && includes(&live.requests, &requests)
    })
}
