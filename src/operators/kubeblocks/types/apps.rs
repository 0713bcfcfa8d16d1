//! Cluster, Component and ComponentDefinition.

use std::collections::BTreeMap;

use super::*;

kind!(Cluster(ClusterSpec, ClusterStatus) in "apps.kubeblocks.io" / "v1" / "clusters");
kind!(Component(ComponentSpec, ComponentStatus) in "apps.kubeblocks.io" / "v1" / "components");
kind!(ComponentDefinition(ComponentDefinitionSpec, DefinitionStatus) in "apps.kubeblocks.io" / "v1" / "componentdefinitions");

api_enums! {
    /// Of a component or a cluster.
    enum Phase { Creating, Starting, Running, Updating, Stopping, Stopped, Failed, Abnormal }

    enum Availability { Unavailable, Available, Deleting }
}

api_structs! {
    struct ClusterSpec {
        termination_policy: String,
        component_specs: Vec<ClusterComponent>,
    }

    struct ClusterComponent {
        name: String,
        component_def: String,
        #[serde(flatten)]
        settings: Settings,
    }

    /// What a Cluster hands down to a Component.
    struct Settings {
        #[serde(flatten)]
        layout: Layout,
        service_version: String,
        resources: Resources,
        volume_claim_templates: Vec<ClaimTemplate>,
        labels: Strings,
        annotations: Strings,
        pod_update_policy: Option<PodUpdatePolicy>,
        configs: Vec<ComponentConfig>,
    }

    struct ComponentConfig {
        name: String,
        /// Where an externally managed config comes from.
        config_map: Option<Named>,
        config_hash: String,
        restart: bool,
        reconfigure: bool,
    }

    struct Named {
        name: String,
    }

    struct ClusterStatus {
        observed_generation: i64,
        phase: Option<Phase>,
        components: BTreeMap<String, ClusterComponentStatus>,
    }

    struct ClusterComponentStatus {
        phase: Option<Phase>,
        /// Whether the phase speaks of the spec at the Cluster's observed generation.
        up_to_date: bool,
    }

    struct ComponentSpec {
        comp_def: String,
        #[serde(flatten)]
        settings: Settings,
    }

    struct ComponentStatus {
        observed_generation: i64,
        phase: Option<Phase>,
        conditions: Vec<Condition>,
    }

    struct ComponentDefinitionSpec {
        service_version: String,
        runtime: PodSpec,
        roles: Vec<Role>,
        configs: Vec<ConfigTemplate>,
        min_ready_seconds: u32,
        pod_management_policy: PodManagementPolicy,
    }

    struct ConfigTemplate {
        name: String,
        /// The ConfigMap with the files, and its namespace.
        template: String,
        namespace: String,
        volume_name: String,
        external_managed: bool,
        reconfigure: Option<LifecycleAction>,
    }

    struct DefinitionStatus {
        observed_generation: i64,
        phase: Option<Availability>,
        message: String,
    }
}

impl ClusterSpec {
    pub fn component(&self, name: &str) -> Option<&Settings> {
        let found = self.component_specs.iter().find(|component| component.name == name);
        found.map(|component| &component.settings)
    }

    pub fn component_mut(&mut self, name: &str) -> Option<&mut Settings> {
        let found = self.component_specs.iter_mut().find(|component| component.name == name);
        found.map(|component| &mut component.settings)
    }
}

impl Settings {
    pub fn config(&self, name: &str) -> Option<&ComponentConfig> {
        self.configs.iter().find(|config| config.name == name)
    }

    /// Adds an entry if there is none. Entries go by name, whichever came first.
    pub fn config_mut(&mut self, name: &str) -> &mut ComponentConfig {
        let index =
            self.configs.iter().position(|config| config.name == name).unwrap_or_else(|| {
                let index = self.configs.iter().take_while(|config| *config.name < *name).count();
                self.configs
                    .insert(index, ComponentConfig { name: name.to_owned(), ..Default::default() });
                index
            });
        &mut self.configs[index]
    }
}

impl ConfigTemplate {
    /// The name of the ConfigMap that is rendered from this for a workload.
    pub fn rendered_name(&self, workload: &str) -> String {
        format!("{workload}-{}", self.name)
    }
}

impl DefinitionStatus {
    /// The status of a definition that has been checked.
    pub fn new(definition: &ObjectMeta, verdict: Result<(), String>) -> DefinitionStatus {
        let phase = match verdict {
            _ if definition.is_terminating() => Availability::Deleting,
            Ok(()) => Availability::Available,
            Err(_) => Availability::Unavailable,
        };
        let message = verdict.err().unwrap_or_default();
        DefinitionStatus {
            observed_generation: definition.generation(),
            phase: Some(phase),
            message,
        }
    }

    pub fn is_available(&self, definition: &ObjectMeta) -> bool {
        self.phase == Some(Availability::Available)
            && self.observed_generation == definition.generation()
    }
}
