//! InstanceSet.

use std::collections::BTreeMap;

use super::*;

kind!(InstanceSet(InstanceSetSpec, InstanceSetStatus) in "workloads.kubeblocks.io" / "v1" / "instancesets");

/// Conditions whose messages are JSON lists of the pods that are unready, unavailable or failed.
pub const INSTANCE_READY: &str = "InstanceReady";
pub const INSTANCE_AVAILABLE: &str = "InstanceAvailable";
pub const INSTANCE_FAILURE: &str = "InstanceFailure";

/// The ordinals that each template has been given.
pub type Assigned = BTreeMap<String, Ordinals>;

api_enums! {
    enum PodUpdatePolicy { PreferInPlace, ReCreate }

    enum PodManagementPolicy { OrderedReady, Parallel }

    enum DesiredState { Active, Offline, Released }

    enum CurrentState { Absent, Present, Terminating }
}

api_structs! {
    /// Which instances there are.
    struct Layout {
        replicas: u32,
        instances: Vec<InstanceTemplate>,
        ordinals: Ordinals,
        flat_instance_ordinal: bool,
        offline_instances: Vec<String>,
        stop: bool,
    }

    struct InstanceTemplate {
        name: String,
        replicas: u32,
        ordinals: Ordinals,
        resources: Option<Resources>,
    }

    struct Ordinals {
        ranges: Vec<OrdinalRange>,
        discrete: Vec<u32>,
    }

    /// Includes both ends.
    struct OrdinalRange {
        start: u32,
        end: u32,
    }

    struct InstanceSetSpec {
        #[serde(flatten)]
        layout: Layout,
        template: PodTemplate,
        volume_claim_templates: Vec<ClaimTemplate>,
        pod_update_policy: PodUpdatePolicy,
        pod_management_policy: PodManagementPolicy,
        max_unavailable: Option<u32>,
        min_ready_seconds: u32,
        roles: Vec<Role>,
        configs: Vec<InstanceConfig>,
    }

    struct PodTemplate {
        metadata: TemplateMetadata,
        spec: PodSpec,
    }

    struct TemplateMetadata {
        labels: Strings,
        annotations: Strings,
    }

    struct ClaimTemplate {
        name: String,
        spec: ClaimSpec,
    }

    struct Role {
        name: String,
        update_priority: i64,
    }

    struct InstanceConfig {
        name: String,
        config_hash: String,
        restart: bool,
        reconfigure: Option<LifecycleAction>,
    }

    struct LifecycleAction {
        exec: Exec,
    }

    struct Exec {
        command: Vec<String>,
    }

    struct InstanceSetStatus {
        observed_generation: i64,
        replicas: u32,
        ready_replicas: u32,
        available_replicas: u32,
        updated_replicas: u32,
        /// Why the next pod to be updated is out of date.
        message: String,
        current_revisions: Strings,
        update_revisions: Strings,
        assigned_ordinals: Assigned,
        instance_status: Vec<InstanceStatus>,
        conditions: Vec<Condition>,
    }

    struct InstanceStatus {
        pod_name: String,
        template_name: String,
        desired_state: DesiredState,
        current_state: CurrentState,
        role: String,
        configs: Vec<LoadedConfig>,
        up_to_date: bool,
        ready: bool,
        available: bool,
        failed: bool,
        volume_expansion: bool,
    }

    struct LoadedConfig {
        name: String,
        config_hash: String,
    }
}

impl Layout {
    pub fn template(&self, name: &str) -> Option<&InstanceTemplate> {
        self.instances.iter().find(|template| template.name == name)
    }

    pub fn template_mut(&mut self, name: &str) -> Option<&mut InstanceTemplate> {
        self.instances.iter_mut().find(|template| template.name == name)
    }

    /// The resources that a template's pods have in place of the component's.
    pub fn own_resources(&self, template: &str) -> Option<&Resources> {
        self.template(template)?.resources.as_ref()
    }

    pub fn is_offline(&self, pod: &str) -> bool {
        self.offline_instances.iter().any(|offline| offline == pod)
    }
}

impl ClaimTemplate {
    pub fn claim_name(&self, pod: &str) -> String {
        format!("{}-{pod}", self.name)
    }
}

impl InstanceSetStatus {
    /// The pods that a condition's message names.
    pub fn named_by(&self, kind: &str) -> Vec<String> {
        let condition = self.conditions.iter().find(|condition| condition.r#type == kind);
        condition
            .and_then(|condition| serde_json::from_str(&condition.message).ok())
            .unwrap_or_default()
    }
}
