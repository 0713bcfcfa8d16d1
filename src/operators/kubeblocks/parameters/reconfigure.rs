//! Rolls a rendered ConfigMap out: writes its hash to the Cluster, and counts who has loaded it.

use std::sync::Arc;
use std::time::Duration;

use kube::runtime::controller::Action;

use super::{CONFIG_LABEL, LAST_APPLIED, ROLLOUT, Schema, file, rollout};
use crate::operators::kubeblocks::manager::{Controller, DONE, Meta, Result};
use crate::operators::kubeblocks::types::*;
use crate::operators::kubeblocks::{Context, to_json};

const POLL: Result<Action> = Ok(Action::requeue(Duration::from_secs(1)));

pub fn controller(cx: &Context) -> Controller {
    Controller::new(&cx.config_maps, reconcile)
}

async fn reconcile(config_map: Arc<ConfigMap>, cx: Arc<Context>) -> Result<Action> {
    let Some((config, hash)) = config_map.label(CONFIG_LABEL).zip(config_map.label(CONFIG_HASH))
    else {
        return DONE;
    };
    if config_map.is_terminating()
        || rollout(&config_map).is_some_and(|rollout| rollout.is_finished())
    {
        return DONE;
    }
    let (cluster, name) = membership(&config_map);
    let component = cx.components.get(config_map.namespace(), &workload_name(cluster, name))?;
    let applied =
        config_map.annotation(LAST_APPLIED).and_then(|data| serde_json::from_str(data).ok());
    let applied: Files = applied.unwrap_or_default();
    let settings = &component.spec.settings;
    let runs_another = settings.config(config).is_some_and(|config| config.config_hash != hash);

    let mut progress = Rollout { config_hash: hash.to_owned(), ..Default::default() };
    if applied != config_map.spec || runs_another {
        // A new hash would make the InstanceSet delete the first pods while they are pending.
        if matches!(component.status.phase, None | Some(Phase::Creating)) {
            return POLL;
        }
        let restart =
            needs_restart(&Schema::resolve(&component, &cx)?, config, &applied, &config_map.spec);
        if !announce(&config_map, config, hash, restart, &cx).await? {
            return POLL;
        }
        progress.expected_count = if settings.layout.stop { 0 } else { settings.layout.replicas };
        progress.succeed_count = count_loaded(
            &*cx.instance_sets.get(component.namespace(), component.name())?,
            config,
            hash,
        );
    }

    let mut marked = ConfigMap::clone(&config_map);
    marked.metadata.annotate(ROLLOUT, &to_json(&progress));
    if progress.is_finished() {
        marked.metadata.annotate(LAST_APPLIED, &to_json(&config_map.spec));
    }
    if marked != *config_map {
        cx.api.update(&marked).await?;
    }
    if progress.is_finished() { DONE } else { POLL }
}

/// Puts the hash into the Cluster. Returns whether it was there already.
async fn announce(
    config_map: &ConfigMap,
    config: &str,
    hash: &str,
    restart: bool,
    cx: &Context,
) -> Result<bool> {
    let (cluster, component) = membership(config_map);
    let mut cluster = Arc::unwrap_or_clone(cx.clusters.get(config_map.namespace(), cluster)?);
    let Some(settings) = cluster.spec.component_mut(component) else { return Ok(false) };
    let entry = settings.config_mut(config);
    if entry.config_hash == hash {
        return Ok(true);
    }
    (entry.config_hash, entry.restart, entry.reconfigure) = (hash.to_owned(), restart, !restart);
    cx.api.update(&cluster).await.map(|_| false)
}

/// A reload is enough if there is an action for it, and only dynamic parameters have changed.
fn needs_restart(schema: &Schema, config: &str, old: &Files, new: &Files) -> bool {
    let reloads = schema.configs().any(|known| known.name == config && known.reconfigure.is_some());
    let is_reloadable = |(name, text): (&String, &String)| {
        let before = old.get(name).map_or("", String::as_str);
        let known =
            schema.files().find(|file| file.template_name == config && file.file_name == *name);
        file::changed(before, text)
            .into_iter()
            .all(|key| known.is_some_and(|file| is_dynamic(file, key)))
    };
    !(reloads && new.iter().all(is_reloadable))
}

/// Where only static parameters are listed, all others are dynamic.
fn is_dynamic(file: &ParametersDefinitionSpec, key: &str) -> bool {
    let lists = |keys: &[String]| keys.iter().any(|listed| listed == key);
    match file.dynamic_parameters.as_slice() {
        [] => !file.static_parameters.is_empty() && !lists(&file.static_parameters),
        dynamic => lists(dynamic),
    }
}

fn count_loaded(workload: &InstanceSet, config: &str, hash: &str) -> u32 {
    let active = workload
        .status
        .instance_status
        .iter()
        .filter(|instance| instance.desired_state == DesiredState::Active);
    let loaded = active.flat_map(|instance| &instance.configs);
    loaded.filter(|loaded| loaded.name == config && loaded.config_hash == hash).count() as u32
}
