//! VolumeExpansion.

use std::time::Duration;

use super::{Progress, Target};
use crate::operators::kubeblocks::manager::{Error, Meta, Result};
use crate::operators::kubeblocks::naming::Instances;
use crate::operators::kubeblocks::types::*;

const PATIENCE_SECONDS: u32 = 30 * 60;

pub fn apply(change: &VolumeExpansion, settings: &mut Settings) -> Result<()> {
    for VolumeSize { name, storage } in &change.volume_claim_templates {
        let template =
            settings.volume_claim_templates.iter_mut().find(|template| template.name == *name);
        let template = template
            .ok_or_else(|| Error::Fatal(format!("the component has no volume \"{name}\"")))?;
        if *storage < template.spec.storage() {
            return Err(Error::Fatal(format!("volume \"{name}\" cannot shrink to {storage}")));
        }
        template.spec.set_storage(storage.clone());
    }
    Ok(())
}

pub fn progress(target: &Target, change: &VolumeExpansion) -> Result<Progress> {
    let progress = match target.instances(&target.settings.layout)? {
        Some(instances) => follow(target, change, &instances),
        None => Progress::unknown(),
    };
    match &progress.awaited {
        Some(awaited) if target.pass.time_left(PATIENCE_SECONDS).is_zero() => {
            Err(Error::Fatal(format!("{awaited} after 30 minutes")))
        }
        _ => Ok(Progress { poll: Some(Duration::from_secs(60)), ..progress }),
    }
}

/// A claim that does not exist gets no row, but is still expected.
fn follow(target: &Target, change: &VolumeExpansion, instances: &Instances) -> Progress {
    let (mut rows, mut missing) = (Vec::new(), None);
    for VolumeSize { name, storage } in &change.volume_claim_templates {
        for pod in instances.keys() {
            match target.pass.cx.claims.get(target.namespace(), &format!("{name}-{pod}")) {
                Ok(claim) => rows.push(row(&claim, storage)),
                Err(_) => missing = Some(format!("no claim {name}-{pod}")),
            }
        }
    }
    let progress = target.judge(rows, instances.len() * change.volume_claim_templates.len(), false);
    Progress { awaited: missing.or(progress.awaited), ..progress }
}

fn row(claim: &PersistentVolumeClaim, storage: &Quantity) -> Row {
    let (status, message) = match claim.spec.storage() == *storage {
        true if claim.is_bound() && claim.holds(storage) => (RowStatus::Succeed, "expanded"),
        true => (RowStatus::Processing, "waiting for the volume to grow"),
        false => (RowStatus::Pending, "waiting for the claim to ask for more"),
    };
    Row { object_key: format!("PVC/{}", claim.name()), status, message: message.to_owned() }
}
