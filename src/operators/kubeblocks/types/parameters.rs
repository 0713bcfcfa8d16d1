//! ParametersDefinition and ComponentParameter.

use super::*;

kind!(ParametersDefinition(ParametersDefinitionSpec, DefinitionStatus) in "parameters.kubeblocks.io" / "v1alpha1" / "parametersdefinitions");
kind!(ComponentParameter(ComponentParameterSpec, ComponentParameterStatus) in "parameters.kubeblocks.io" / "v1alpha1" / "componentparameters");

api_enums! {
    /// Of a ComponentParameter, or of one of its configs.
    enum ParameterPhase { Init, Running, Upgrading, Finished, MergeFailed, FailedAndPause }
}

api_structs! {
    struct ParametersDefinitionSpec {
        component_def: String,
        service_version: String,
        template_name: String,
        file_name: String,
        file_format_config: FileFormat,
        dynamic_parameters: Vec<String>,
        static_parameters: Vec<String>,
    }

    struct FileFormat {
        format: String,
        ini_config: IniConfig,
    }

    struct IniConfig {
        section_name: String,
    }

    struct ComponentParameterSpec {
        cluster_name: String,
        component_name: String,
        desired: DesiredParameters,
    }

    struct DesiredParameters {
        assignments: Strings,
    }

    struct ComponentParameterStatus {
        observed_generation: i64,
        phase: Option<ParameterPhase>,
        message: String,
        configuration_status: Vec<ConfigStatus>,
    }

    struct ConfigStatus {
        name: String,
        phase: ParameterPhase,
        reconcile_detail: Rollout,
    }

    /// How many instances have loaded one version of a config.
    struct Rollout {
        config_hash: String,
        succeed_count: u32,
        expected_count: u32,
    }
}

impl Rollout {
    pub fn is_finished(&self) -> bool {
        self.succeed_count >= self.expected_count
    }
}
