//! VolumeExpansion.

use std::time::Duration;

use super::{Progress, Target};
use crate::operators::kubeblocks::manager::{Error, Meta, Result};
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
    let mut progress = Progress::unknown();
    let mut missing = Vec::new();
    if let Some(instances) = target.instances(&target.settings.layout)? {
        let mut rows = Vec::new();
        for VolumeSize { name, storage } in &change.volume_claim_templates {
            for pod in instances.keys() {
                match target.pass.cx.claims.get(target.namespace(), &format!("{name}-{pod}")) {
                    Ok(claim) => rows.push(row(&claim, storage)),
                    Err(error) => missing.push(format!("; {error}")),
                }
            }
        }
        progress = target.judge(rows, instances.len() * change.volume_claim_templates.len(), false);
    }
    if progress.waiting && target.pass.time_left(PATIENCE_SECONDS).is_zero() {
        return Err(Error::Fatal(format!(
            "the volumes have not grown in 30 minutes{}",
            missing.concat()
        )));
    }
    Ok(Progress { poll: Some(Duration::from_secs(60)), ..progress })
}

fn row(claim: &PersistentVolumeClaim, storage: &Quantity) -> Row {
    let (status, message) = match claim.spec.storage() == *storage {
        true if claim.is_bound() && claim.holds(storage) => (RowStatus::Succeed, "expanded"),
        true => (RowStatus::Processing, "waiting for the volume to grow"),
        false => (RowStatus::Pending, "waiting for the claim to ask for more"),
    };
    Row { object_key: format!("PVC/{}", claim.name()), status, message: message.to_owned() }
}
