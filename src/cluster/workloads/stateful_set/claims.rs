//! The claims of a StatefulSet's pods, and who owns them.

use super::Members;
use crate::api::{Key, KindId, Object};
use crate::cluster::writes::controller_reference;
use crate::json::Json;

impl Members<'_, '_> {
    /// Creates the claims that a pod lacks. Gives `None` until all of them can be used.
    pub(super) fn create_claims(&mut self, ordinal: i64) -> Option<()> {
        let pod = self.pod_name(ordinal);
        for (key, template) in self.claims(ordinal) {
            let failure = match self.turn.get(&key) {
                None => self
                    .turn
                    .create(key.kind, self.new_claim(&key, &template))
                    .err()
                    .map(|error| error.message),
                Some(_) if self.pods.contains_key(&ordinal) => continue,
                Some(claim) if claim.is_terminating() => {
                    Some(format!("pvc {} is being deleted", key.name))
                }
                // It is about to follow the pod that was scaled down.
                Some(claim)
                    if self.deletes("whenScaled")
                        && owners(&claim).any(|owner| is(owner, "Pod", &pod)) =>
                {
                    self.turn.retry = true;
                    return None;
                }
                Some(_) => continue,
            };
            self.record("Create", &format!("Claim {} Pod {pod}", key.name), failure.as_deref());
            if failure.is_some() {
                self.turn.retry = true;
                return None;
            }
        }
        Some(())
    }

    /// Gives the claims of `pod` the owner that the retention policy asks for. The garbage
    /// collector does the rest.
    pub(super) fn own_claims(&mut self, ordinal: i64, pod: &Object) -> Option<()> {
        let goes_with_pod = self.deletes("whenScaled") && !self.wanted.contains(&ordinal);
        let heir =
            if goes_with_pod { Some(pod) } else { self.deletes("whenDeleted").then_some(self.set) };
        let ours = |owner: &Json| {
            is(owner, "Pod", pod.name()) || is(owner, "StatefulSet", self.set.name())
        };
        for (key, _) in self.claims(ordinal) {
            let Some(claim) = self.turn.get(&key) else { continue };
            let heir = heir.filter(|_| claim.controller().is_none_or(ours));
            if !owners(&claim)
                .filter(|owner| ours(owner))
                .map(|owner| owner["uid"].str())
                .eq(heir.map(Object::uid))
            {
                let others = owners(&claim).filter(|owner| !ours(owner)).cloned();
                self.turn.set_metadata_list(
                    &claim,
                    "ownerReferences",
                    others.chain(heir.map(controller_reference)),
                )?;
            }
        }
        Some(())
    }

    /// A claim takes the place of the template's volume of the same name.
    pub(super) fn mount_claims(&self, ordinal: i64, spec: &mut Json) {
        let mount = |(key, template): (Key, Json)| {
            map! {"name" => &template["metadata"]["name"], "persistentVolumeClaim" => map! {"claimName" => key.name}}
        };
        let mut volumes: Json = self.claims(ordinal).into_iter().map(mount).collect();
        for volume in spec["volumes"].items() {
            if volumes.find("name", volume["name"].str()).is_null() {
                volumes.list_mut().push(volume.clone());
            }
        }
        spec.set("volumes", (!volumes.items().is_empty()).then_some(volumes));
    }

    fn claims(&self, ordinal: i64) -> Vec<(Key, Json)> {
        let claim = |template: &Json| {
            let name = format!("{}-{}", template["metadata"]["name"].str(), self.pod_name(ordinal));
            (
                Key::new(KindId::PERSISTENT_VOLUME_CLAIM, self.set.namespace().clone(), name),
                template.clone(),
            )
        };
        self.set["spec"]["volumeClaimTemplates"].items().iter().map(claim).collect()
    }

    fn new_claim(&self, key: &Key, template: &Json) -> Json {
        let mut metadata = template["metadata"].clone();
        metadata.set("name", &key.name);
        metadata.set("namespace", &key.namespace);
        for (label, value) in self.set["spec"]["selector"]["matchLabels"].entries() {
            metadata["labels"].set(label, value);
        }
        map! {"metadata" => metadata, "spec" => &template["spec"]}
    }

    fn deletes(&self, when: &str) -> bool {
        self.set["spec"]["persistentVolumeClaimRetentionPolicy"][when] == "Delete"
    }
}

fn owners(claim: &Object) -> impl Iterator<Item = &Json> {
    claim["metadata"]["ownerReferences"].items().iter()
}

fn is(owner: &Json, kind: &str, name: &str) -> bool {
    owner["kind"] == kind && owner["name"] == name
}
