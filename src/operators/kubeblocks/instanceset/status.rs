//! What an InstanceSet reports.

use std::collections::BTreeSet;

use super::{Tree, desired};
use crate::operators::kubeblocks::manager::Meta;
use crate::operators::kubeblocks::types::*;
use crate::operators::kubeblocks::{naming, to_json};

impl Tree<'_> {
    /// The pass that first sees a generation leaves the counts and the instances as they were.
    pub(super) fn status_for_new_spec(&self) -> InstanceSetStatus {
        InstanceSetStatus {
            observed_generation: self.set.generation(),
            assigned_ordinals: self.assigned_ordinals(),
            update_revisions: revisions(self.desired.values()),
            updated_replicas: self.count(|pod| self.is_updated(pod)),
            ..self.set.status.clone()
        }
    }

    pub(super) fn status(&self) -> InstanceSetStatus {
        let mut conditions = vec![
            self.condition(INSTANCE_READY, true, "NotReady", |pod| !pod.is_ready()),
            self.condition(INSTANCE_AVAILABLE, true, "NotAvailable", |pod| !self.is_available(pod)),
        ];
        if self.count(Pod::has_failed) > 0 {
            conditions.push(self.condition(
                INSTANCE_FAILURE,
                false,
                "InstanceFailure",
                Pod::has_failed,
            ));
        }
        InstanceSetStatus {
            replicas: self.count(|_| true),
            ready_replicas: self.count(Pod::is_ready),
            available_replicas: self.count(|pod| self.is_available(pod)),
            updated_replicas: self.count(|pod| self.is_updated(pod)),
            current_revisions: revisions(self.pods.values().map(AsRef::as_ref)),
            instance_status: self.instance_statuses(),
            message: self.next_update().unwrap_or_default(),
            conditions,
            ..self.set.status.clone()
        }
    }

    fn is_updated(&self, pod: &Pod) -> bool {
        !pod.is_terminating() && self.is_up_to_date(pod)
    }

    fn count(&self, counts: impl Fn(&Pod) -> bool) -> u32 {
        self.pods.values().filter(|pod| counts(pod)).count() as u32
    }

    /// A condition that is `normally` so, and otherwise names the pods that are `amiss`.
    fn condition(
        &self,
        kind: &str,
        normally: bool,
        reason: &str,
        amiss: impl Fn(&Pod) -> bool,
    ) -> Condition {
        let names: Vec<&str> =
            self.pods.values().filter(|pod| amiss(pod)).map(|pod| pod.name()).collect();
        match names.is_empty() {
            true => Condition::new(kind, normally, "", String::new()),
            false => Condition::new(kind, !normally, reason, to_json(&names)),
        }
    }

    fn assigned_ordinals(&self) -> Assigned {
        let mut assigned = Assigned::new();
        if !self.set.spec.layout.flat_instance_ordinal {
            return assigned;
        }
        for (pod, template) in &self.instances {
            assigned.entry(template.clone()).or_default().discrete.extend(naming::ordinal(pod));
        }
        // A template that is left with no names holds on to those whose pods have yet to go. That goes
        // by the last status, so that it comes out the same if this pass is cut short and repeated.
        for (template, ordinals) in &self.set.status.assigned_ordinals {
            let mut lingering = ordinals.clone();
            lingering.discrete.retain(|n| {
                let pod = format!("{}-{n}", self.set.name());
                self.set.status.current_revisions.contains_key(&pod)
                    && !self.instances.contains_key(&pod)
            });
            if !lingering.discrete.is_empty() {
                assigned.entry(template.clone()).or_insert(lingering);
            }
        }
        assigned.values_mut().for_each(|ordinals| ordinals.discrete.sort_unstable());
        assigned
    }

    fn instance_statuses(&self) -> Vec<InstanceStatus> {
        let offline = &self.set.spec.layout.offline_instances;
        let names: BTreeSet<_> =
            self.instances.keys().chain(self.pods.keys()).chain(offline).collect();
        let mut statuses: Vec<_> =
            names.into_iter().map(|name| self.instance_status(name)).collect();
        statuses.sort_by(|a, b| naming::rank(&a.pod_name).cmp(&naming::rank(&b.pod_name)));
        statuses
    }

    fn instance_status(&self, name: &str) -> InstanceStatus {
        let desired_state = if self.desired.contains_key(name) {
            DesiredState::Active
        } else if self.instances.contains_key(name) || self.set.spec.layout.is_offline(name) {
            DesiredState::Offline
        } else {
            DesiredState::Released
        };
        let absent = InstanceStatus {
            pod_name: name.to_owned(),
            template_name: self.template_of(name).to_owned(),
            desired_state,
            ..Default::default()
        };
        let Some(pod) = self.pods.get(name) else { return absent };
        let configs = desired::loaded_configs(pod).into_iter();
        InstanceStatus {
            current_state: if pod.is_terminating() {
                CurrentState::Terminating
            } else {
                CurrentState::Present
            },
            role: pod.label(ROLE_LABEL).unwrap_or_default().to_owned(),
            configs: configs
                .map(|(name, config_hash)| LoadedConfig { name, config_hash })
                .collect(),
            up_to_date: self.is_updated(pod),
            ready: pod.is_ready(),
            available: self.is_available(pod),
            failed: pod.has_failed(),
            volume_expansion: self.has_growing_volume(name),
            ..absent
        }
    }

    /// An instance that has left the spec keeps the template that it was last reported with.
    fn template_of<'a>(&'a self, name: &'a str) -> &'a str {
        let reported = || {
            let known = self.set.status.instance_status.iter().find(|known| known.pod_name == name);
            known.map(|known| &known.template_name)
        };
        let template = self.instances.get(name).or_else(reported);
        template.map_or_else(|| naming::template_in_name(self.set.name(), name), String::as_str)
    }

    fn has_growing_volume(&self, pod: &str) -> bool {
        self.set.spec.volume_claim_templates.iter().any(|template| {
            let claim = self.claims.get(&template.claim_name(pod));
            claim.is_some_and(|claim| claim.is_bound() && !claim.holds(&template.spec.storage()))
        })
    }
}

fn revisions<'a>(pods: impl Iterator<Item = &'a Pod>) -> Strings {
    let revision = |pod: &Pod| pod.label(REVISION_LABEL).unwrap_or_default().to_owned();
    pods.map(|pod| (pod.name().to_owned(), revision(pod))).collect()
}
