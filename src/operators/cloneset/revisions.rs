//! The ControllerRevisions that record each template a set has had.

use std::collections::BTreeSet;
use std::sync::Arc;

use k8s_openapi::api::apps::v1::ControllerRevision;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::apimachinery::pkg::runtime::RawExtension;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PostParams};
use kube::core::{Selector, SelectorExt};
use kube::{Api, Resource, ResourceExt};
use serde_json::{Value, json};

use super::resource::CloneSet;
use super::{Context, Result, pod};
use crate::operators::common::{controller_of, fingerprint, is_controlled_by, refused_with};

const DEFAULT_HISTORY_LIMIT: usize = 10;

#[derive(Clone)]
pub struct Revision(Arc<ControllerRevision>);

impl Revision {
    pub fn name(&self) -> &str {
        self.0.metadata.name.as_deref().unwrap_or_default()
    }

    /// The labels that put a pod on this revision.
    pub fn labels(&self) -> [(&'static str, &str); 2] {
        let hash = self.name().rsplit('-').next().unwrap_or_default();
        [(pod::REVISION, self.name()), (pod::TEMPLATE_HASH, hash)]
    }

    pub fn template(&self) -> &Value {
        &self.0.data.0["spec"]["template"]
    }
}

pub struct Revisions {
    /// The one that matches the present template.
    pub update: Revision,
    /// The one that all pods were last on.
    pub current: Revision,
    pub collisions: i64,
    /// Oldest first.
    history: Vec<Revision>,
    api: Api<ControllerRevision>,
}

impl Revisions {
    /// Finds the set's revisions, and makes the present template the newest of them.
    pub async fn resolve(
        set: &CloneSet,
        selector: &Selector,
        pods: &[Arc<Pod>],
        context: &Context,
    ) -> Result<Revisions> {
        let api = Api::namespaced(context.client.clone(), &set.namespace().unwrap_or_default());
        let (current, mut collisions) =
            set.status.as_ref().map_or(("", 0), |it| (&it.current_revision, it.collision_count));
        let is_present = |revision: &Revision| *revision.template() == set.spec.template;

        let mut history = history_of(set, selector, context.revisions.state());
        let mut needed =
            pods.iter().filter_map(|pod| pod::label(pod, pod::REVISION)).chain([current]);
        // A revision that a lagging cache lacks must not pass for a lost one.
        if !history.last().is_some_and(is_present)
            || needed.any(|name| !name.is_empty() && find(&history, name).is_none())
        {
            let listed = api.list(&ListParams::default()).await?;
            history = history_of(set, selector, listed.into_iter().map(Arc::new).collect());
        }

        let next = history.last().and_then(|newest| newest.0.revision).unwrap_or(0) + 1;
        let update = match history.iter().rposition(is_present) {
            Some(index) if index + 1 == history.len() => history.remove(index),
            Some(index) => renumber(&api, &history.remove(index), next).await?,
            None => create(&api, set, next, &mut collisions).await?,
        };
        history.push(update.clone());
        let current = find(&history, current).unwrap_or(&update).clone();
        Ok(Revisions { update, current, collisions, history, api })
    }

    pub fn of(&self, pod: &Pod) -> Option<&Revision> {
        find(&self.history, pod::label(pod, pod::REVISION)?)
    }

    /// Deletes the oldest revisions that nothing uses, down to the set's limit.
    pub async fn trim(&self, set: &CloneSet, pods: &[pod::Member]) -> Result<()> {
        let on_pods = pods.iter().filter_map(|member| pod::label(&member.pod, pod::REVISION));
        let used: BTreeSet<_> = on_pods.chain([self.current.name(), self.update.name()]).collect();
        let mut unused: Vec<_> = self.history.iter().map(Revision::name).collect();
        unused.retain(|name| !used.contains(name));
        let limit = set.spec.revision_history_limit.unwrap_or(DEFAULT_HISTORY_LIMIT);
        for name in &unused[..unused.len().saturating_sub(limit)] {
            self.api.delete_opt(name, &DeleteParams::default()).await?;
        }
        Ok(())
    }
}

fn find<'a>(history: &'a [Revision], name: &str) -> Option<&'a Revision> {
    history.iter().find(|revision| revision.name() == name)
}

/// Those of `all` that the set owns, and orphans that it selects, oldest first.
fn history_of(
    set: &CloneSet,
    selector: &Selector,
    mut all: Vec<Arc<ControllerRevision>>,
) -> Vec<Revision> {
    all.retain(|revision| match controller_of(&revision.metadata) {
        Some(_) => is_controlled_by(&revision.metadata, &set.metadata),
        None => revision.namespace() == set.namespace() && selector.matches(revision.labels()),
    });
    all.sort_by_key(|revision| (revision.revision, revision.name_any()));
    all.into_iter().map(Revision).collect()
}

async fn renumber(api: &Api<ControllerRevision>, old: &Revision, number: i64) -> Result<Revision> {
    let patch = Patch::Merge(json!({"revision": number}));
    Ok(Revision(Arc::new(api.patch(old.name(), &PatchParams::default(), &patch).await?)))
}

async fn create(
    api: &Api<ControllerRevision>,
    set: &CloneSet,
    number: i64,
    collisions: &mut i64,
) -> Result<Revision> {
    let template = &set.spec.template;
    let mut wanted = ControllerRevision {
        metadata: ObjectMeta {
            labels: serde_json::from_value(template["metadata"]["labels"].clone())?,
            owner_references: Some(set.controller_owner_ref(&()).into_iter().collect()),
            ..ObjectMeta::default()
        },
        data: RawExtension(json!({"spec": {"template": template}})),
        revision: Some(number),
    };
    loop {
        let name = format!("{}-{}", set.name_any(), fingerprint(json!([template, collisions])));
        wanted.metadata.name = Some(name.clone());
        let stored = match api.create(&PostParams::default(), &wanted).await {
            Err(error) if refused_with(&error, 409) => api.get(&name).await?,
            created => return Ok(Revision(Arc::new(created?))),
        };
        if stored.data == wanted.data {
            return Ok(Revision(Arc::new(stored)));
        }
        *collisions += 1;
    }
}
