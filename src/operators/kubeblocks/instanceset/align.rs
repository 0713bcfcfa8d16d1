//! Creating the instances that are missing, and deleting those that are surplus.

use super::{Tree, Write, desired};
use crate::operators::kubeblocks::manager::Meta;
use crate::operators::kubeblocks::naming;
use crate::operators::kubeblocks::types::*;

impl Tree<'_> {
    pub(super) fn align(&self) -> Vec<Write<'_>> {
        let mut writes = Vec::new();
        self.create(&mut writes);
        self.delete(&mut writes);
        writes
    }

    fn is_ordered(&self) -> bool {
        self.set.spec.pod_management_policy == PodManagementPolicy::OrderedReady
    }

    fn create<'a>(&'a self, writes: &mut Vec<Write<'a>>) {
        let mut wanted: Vec<&Pod> = self.desired.values().collect();
        wanted.sort_by_key(|pod| naming::rank(pod.name()));
        let mut follows_available = true;
        let mut is_first_missing = true;
        for pod in wanted {
            if let Some(live) = self.pods.get(pod.name()) {
                self.align_claims(pod.name(), writes);
                follows_available = self.is_available(live);
                continue;
            }
            let has_turn = !self.is_ordered() || is_first_missing && follows_available;
            if has_turn && self.align_claims(pod.name(), writes) {
                writes.push(Write::CreatePod(pod));
            }
            is_first_missing = false;
        }
    }

    /// Creates and grows a pod's claims. Returns false while an old one is still going away.
    fn align_claims(&self, pod: &str, writes: &mut Vec<Write<'_>>) -> bool {
        let mut usable = true;
        for template in &self.set.spec.volume_claim_templates {
            match self.claims.get(&template.claim_name(pod)) {
                None => writes.push(Write::CreateClaim(desired::claim(self.set, pod, template))),
                Some(claim) if claim.is_terminating() => usable = false,
                Some(claim)
                    if claim.is_bound() && claim.spec.storage() < template.spec.storage() =>
                {
                    let mut grown = PersistentVolumeClaim::clone(claim);
                    grown.spec.set_storage(template.spec.storage());
                    writes.push(Write::UpdateClaim(grown));
                }
                Some(_) => {}
            }
        }
        usable
    }

    fn delete<'a>(&'a self, writes: &mut Vec<Write<'a>>) {
        let mut surplus: Vec<_> =
            self.pods.values().filter(|pod| !self.desired.contains_key(pod.name())).collect();
        surplus.sort_by_key(|pod| std::cmp::Reverse(naming::rank(pod.name())));
        if self.is_ordered() {
            surplus.truncate(1);
        }
        writes.extend(surplus.into_iter().map(|pod| Write::DeletePod(pod)));
        // A stopped set still has its instances, and so keeps their claims.
        for claim in self.claims.values() {
            let pod = claim.label(POD_NAME_LABEL).unwrap_or_default();
            if !self.instances.contains_key(pod)
                && self.pods.get(pod).is_none_or(|pod| pod.is_terminating())
            {
                writes.push(Write::DeleteClaim(claim));
            }
        }
    }
}
