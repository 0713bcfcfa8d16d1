//! Configuration: from a parameter's new value, through a ConfigMap, to the pods that load it.

pub mod definition;
pub mod driven;
pub mod extension;
mod file;
pub mod reconfigure;
pub mod render;

use std::sync::Arc;

use kube::core::ObjectMeta;

use super::Context;
use super::manager::{Error, Key, Meta, Result};
use super::types::*;

/// On a rendered ConfigMap: the name of its config.
const CONFIG_LABEL: &str = "config.kubeblocks.io/tpl-name";
/// On a rendered ConfigMap: the data that the last finished rollout brought to the pods.
const LAST_APPLIED: &str = "config.kubeblocks.io/last-applied-configuration";
/// On a rendered ConfigMap: how far the latest rollout has come.
const ROLLOUT: &str = "config.kubeblocks.io/reconcile-result";

/// What describes one component's parameters.
pub struct Schema {
    component: Arc<ComponentDefinition>,
    definitions: Vec<Arc<ParametersDefinition>>,
}

impl Schema {
    /// Empty if nothing matches. A match that is not available yet is an error instead.
    pub fn resolve(component: &Component, cx: &Context) -> Result<Schema> {
        let definition = cx.component_definitions.get("", &component.spec.comp_def)?;
        let version = match component.spec.settings.service_version.as_str() {
            "" => &definition.spec.service_version,
            chosen => chosen,
        };
        let mut definitions =
            cx.parameters_definitions.list(|_| !definition.spec.configs.is_empty());
        definitions.retain(|candidate| {
            let wanted = &candidate.spec.service_version;
            (wanted.is_empty() || wanted == version) && covers(&candidate.spec, definition.name())
        });
        if let Some(pending) = definitions.iter().find(|found| !found.status.is_available(found)) {
            return Err(Error::NotYet(format!(
                "ParametersDefinition \"{}\" is not available",
                pending.name()
            )));
        }
        Ok(Schema { component: definition, definitions })
    }

    pub fn is_empty(&self) -> bool {
        self.definitions.is_empty()
    }

    /// The configs that the parameter controllers render.
    fn configs(&self) -> impl Iterator<Item = &ConfigTemplate> {
        self.component.spec.configs.iter().filter(|config| config.external_managed)
    }

    /// The files that have parameters.
    fn files(&self) -> impl Iterator<Item = &ParametersDefinitionSpec> {
        self.definitions.iter().map(|definition| &definition.spec)
    }
}

/// Whether `componentDef` is a prefix of the name, or a regular expression that matches it.
fn covers(definition: &ParametersDefinitionSpec, component_definition: &str) -> bool {
    let pattern = &definition.component_def;
    let is_expression = || pattern.contains(|c| r"^$*+?|[(\{".contains(c));
    component_definition.starts_with(pattern)
        || is_expression()
            && regex::Regex::new(pattern).is_ok_and(|regex| regex.is_match(component_definition))
}

/// The Component or ComponentParameter that an object belongs with.
fn workload_of(_: &Context, object: &ObjectMeta) -> Vec<Key> {
    let (cluster, component) = membership(object);
    let key = (!component.is_empty()).then(|| object.sibling(&workload_name(cluster, component)));
    key.into_iter().collect()
}

/// How far the ConfigMap's present data has come, if a rollout of it has begun.
fn rollout(config_map: &ConfigMap) -> Option<Rollout> {
    let rollout: Rollout = serde_json::from_str(config_map.annotation(ROLLOUT)?).ok()?;
    (config_map.label(CONFIG_HASH) == Some(&rollout.config_hash)).then_some(rollout)
}
