//! Bringing up the hosts of an installation, in the order that their affinities rely on.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::apps::v1::StatefulSet;
use kube::api::{DeleteParams, ListParams, PostParams};
use kube::runtime::reflector::ObjectRef;
use kube::{Api, Resource, ResourceExt};
use tokio::time::{Instant, sleep};

use super::normalize::{Host, Normalized};
use super::resource::ClickHouseInstallation;
use super::settings::Settings;
use super::{Context, Error, Result, labels, stateful_set};
use crate::operators::common::{is_controlled_by, refused_with, warn};

const POLL_INTERVAL: Duration = Duration::from_secs(5);

pub struct Rollout<'a> {
    chi: &'a ClickHouseInstallation,
    normalized: &'a Normalized,
    context: &'a Context,
    settings: Settings,
    api: Api<StatefulSet>,
}

impl Rollout<'_> {
    pub async fn run(
        chi: &ClickHouseInstallation,
        normalized: &Normalized,
        context: &Context,
    ) -> Result<()> {
        let settings = Settings::read(&context.client).await?;
        let api = Api::namespaced(context.client.clone(), &chi.namespace().unwrap_or_default());
        let rollout = Rollout { chi, normalized, context, settings, api };
        let existing = rollout.existing().await?;
        let wanted: BTreeSet<_> = normalized.hosts.iter().map(Host::stateful_set_name).collect();
        for cluster in normalized.hosts.chunk_by(|a, b| a.cluster == b.cluster) {
            rollout.cluster(cluster, existing.is_disjoint(&wanted)).await?;
        }
        for removed in existing.difference(&wanted) {
            rollout.api.delete_opt(removed, &DeleteParams::default()).await?;
        }
        Ok(())
    }

    async fn existing(&self) -> Result<BTreeSet<String>> {
        let selector = format!("{}={}", labels::key("chi"), self.chi.name_any());
        let sets = self.api.list(&ListParams::default().labels(&selector)).await?;
        let owned = sets.iter().filter(|set| is_controlled_by(&set.metadata, &self.chi.metadata));
        Ok(owned.map(ResourceExt::name_any).collect())
    }

    /// A first install starts all shards together. A change is tried on the first shard alone.
    async fn cluster(&self, hosts: &[Host], is_first_install: bool) -> Result<()> {
        let shards = hosts.chunk_by(|a, b| a.shard == b.shard);
        let mut shards: Vec<_> = shards.map(|shard| self.shard(shard)).collect();
        let mut workers = self.settings.shard_threads;
        if !is_first_install {
            workers = workers.min(shards.len().div_ceil(2));
            shards.remove(0).await?;
        }
        stream::iter(shards).buffer_unordered(workers).try_collect().await
    }

    async fn shard(&self, hosts: &[Host]) -> Result<()> {
        for host in hosts {
            match self.host(host).await {
                Err(Error::Api(error)) if refused_with(&error, 422) => {
                    let about = self.chi.object_ref(&());
                    warn(&self.context.recorder, &about, "CreateFailed", error.to_string()).await;
                }
                result => result?,
            }
        }
        Ok(())
    }

    async fn host(&self, host: &Host) -> Result<()> {
        self.check_still_wanted()?;
        let template = self.normalized.template_of(host);
        let wanted = stateful_set::build(self.chi, host, template, self.settings.append_scope)?;
        let name = wanted.name_any();
        let set = match self.api.get_opt(&name).await? {
            None => self.api.create(&PostParams::default(), &wanted).await?,
            Some(found) if !self.is_ours(&found) => self.recreate(&wanted).await?,
            // An interrupted reconcile may have written it, and the hosts behind it must still wait.
            Some(found) if stateful_set::is_same_version(&found, &wanted) => found,
            Some(found) if !stateful_set::is_ready(&found) => self.recreate(&wanted).await?,
            Some(found) => self.update(found, wanted).await?,
        };
        // A new host that does not start is left behind, but a change that breaks one host reaches
        // no more. The generation tells which this is even after a crash.
        let is_new = set.metadata.generation == Some(1);
        let may_go_on = self.wait_until_ready(&name).await? || is_new;
        may_go_on.then_some(()).ok_or(Error::UpdateTimedOut(name))
    }

    fn is_ours(&self, set: &StatefulSet) -> bool {
        is_controlled_by(&set.metadata, &self.chi.metadata)
            && set.metadata.deletion_timestamp.is_none()
    }

    async fn recreate(&self, wanted: &StatefulSet) -> Result<StatefulSet> {
        let name = wanted.name_any();
        self.api.delete_opt(&name, &DeleteParams::foreground()).await?;
        self.poll(&name, |set| Ok(set.is_none())).await?;
        Ok(self.api.create(&PostParams::default(), wanted).await?)
    }

    async fn update(&self, mut set: StatefulSet, wanted: StatefulSet) -> Result<StatefulSet> {
        (set.metadata.labels, set.spec) = (wanted.metadata.labels, wanted.spec);
        Ok(self.api.replace(&set.name_any(), &PostParams::default(), &set).await?)
    }

    /// False if it timed out.
    async fn wait_until_ready(&self, name: &str) -> Result<bool> {
        let until = |test: fn(&StatefulSet) -> bool| {
            self.poll(name, move |set| set.map(test).ok_or_else(|| Error::Vanished(name.into())))
        };
        Ok(until(stateful_set::is_rolled_out).await? && until(stateful_set::is_ready).await?)
    }

    /// False if it timed out.
    async fn poll(
        &self,
        name: &str,
        is_done: impl Fn(Option<&StatefulSet>) -> Result<bool>,
    ) -> Result<bool> {
        let deadline = Instant::now() + self.settings.timeout;
        loop {
            match self.api.get_opt(name).await {
                Ok(set) if is_done(set.as_ref())? => return Ok(true),
                Ok(_) if Instant::now() >= deadline => return Ok(false),
                Ok(_) => {}
                Err(error) => tracing::debug!(%error, name, "poll failed"),
            }
            sleep(POLL_INTERVAL).await;
            self.check_still_wanted()?;
        }
    }

    /// A reconcile can last many minutes, and the next one cannot start until it ends.
    fn check_still_wanted(&self) -> Result<()> {
        let version = |chi: &ClickHouseInstallation| (chi.uid(), chi.metadata.generation);
        let latest = self.context.installations.get(&ObjectRef::from_obj(self.chi));
        let is_latest = latest.is_some_and(|latest| version(&latest) == version(self.chi));
        is_latest.then_some(()).ok_or(Error::Superseded)
    }
}
