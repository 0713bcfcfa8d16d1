//! OpsRequest.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::*;

kind!(OpsRequest(OpsRequestSpec, OpsRequestStatus) in "operations.kubeblocks.io" / "v1alpha1" / "opsrequests");

api_enums! {
    enum OpsType {
        HorizontalScaling, Start, Stop, VerticalScaling, VolumeExpansion, RebuildInstance, Restart,
        Reconfiguring,
    }

    enum OpsPhase { Pending, Creating, Running, Cancelling, Succeed, Failed, Aborted, Cancelled }

    enum RowStatus { Pending, Processing, Succeed, Failed }
}

api_structs! {
    struct OpsRequestSpec {
        cluster_name: String,
        r#type: OpsType,
        force: bool,
        enqueue_on_force: bool,
        cancel: bool,
        timeout_seconds: u32,
        pre_condition_deadline_seconds: u32,
        horizontal_scaling: Vec<HorizontalScaling>,
        start: Vec<WholeComponent>,
        stop: Vec<WholeComponent>,
        vertical_scaling: Vec<VerticalScaling>,
        volume_expansion: Vec<VolumeExpansion>,
        rebuild_from: Vec<Rebuild>,
        restart: Vec<WholeComponent>,
        reconfigures: Vec<Reconfigure>,
    }

    struct WholeComponent {
        component_name: String,
    }

    struct HorizontalScaling {
        component_name: String,
        scale_out: ReplicaChange,
        scale_in: ReplicaChange,
    }

    /// The schema admits the last three fields only in the direction that they belong to.
    struct ReplicaChange {
        replica_changes: Option<u32>,
        instances: Vec<TemplateChange>,
        new_instances: Vec<InstanceTemplate>,
        offline_instances_to_online: Vec<String>,
        online_instances_to_offline: Vec<String>,
    }

    struct TemplateChange {
        name: String,
        replica_changes: u32,
    }

    struct VerticalScaling {
        component_name: String,
        #[serde(flatten)]
        resources: Resources,
        instances: Vec<TemplateResources>,
    }

    struct TemplateResources {
        name: String,
        #[serde(flatten)]
        resources: Resources,
    }

    struct VolumeExpansion {
        component_name: String,
        volume_claim_templates: Vec<VolumeSize>,
    }

    struct VolumeSize {
        name: String,
        storage: Quantity,
    }

    struct Rebuild {
        component_name: String,
        instances: Vec<Named>,
        in_place: bool,
    }

    struct Reconfigure {
        component_name: String,
        parameters: Vec<Parameter>,
    }

    struct Parameter {
        key: String,
        /// Without one, the key goes back to what the template says.
        value: Option<String>,
    }

    struct OpsRequestStatus {
        phase: Option<OpsPhase>,
        progress: String,
        /// What it is waiting for, or why it ended as it did.
        message: String,
        start_timestamp: Option<Time>,
        completion_timestamp: Option<Time>,
        /// The first generation of the Cluster that has the action in it.
        cluster_generation: i64,
        last_configuration: LastConfiguration,
        components: BTreeMap<String, ComponentProgress>,
        conditions: Vec<Condition>,
    }

    struct LastConfiguration {
        components: BTreeMap<String, LastComponent>,
    }

    /// A component as it was when the request started.
    struct LastComponent {
        replicas: u32,
        instances: Vec<InstanceTemplate>,
        offline_instances: Vec<String>,
        resources: Resources,
        /// The template of each instance, online or not, as the InstanceSet reported it.
        instance_templates: Strings,
        /// The uids of the pods and claims that a rebuild in place replaces.
        discarded: Vec<String>,
    }

    struct ComponentProgress {
        progress_details: Vec<Row>,
    }

    struct Row {
        object_key: String,
        status: RowStatus,
        message: String,
    }

    /// An item of the queue in a Cluster's annotation.
    struct QueueEntry {
        name: String,
        r#type: OpsType,
        /// Whether it is still waiting for its turn.
        in_queue: bool,
        /// Whether it waits only for requests of its own type.
        queue_by_self: bool,
    }
}

impl OpsRequestStatus {
    pub fn has_ended(&self) -> bool {
        use OpsPhase::*;
        matches!(self.phase, Some(Succeed | Failed | Aborted | Cancelled))
    }
}
