//! Creating and deleting pods.

use std::collections::BTreeMap;

use futures::future::join_all;
use k8s_openapi::api::core::v1::{Node, Pod, PodReadinessGate, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::{DeleteParams, ListParams, PostParams, Preconditions};
use kube::{Api, Resource, ResourceExt};
use rand::seq::IndexedRandom;
use serde::Deserialize;

use super::expectations::Scale;
use super::pod::{self, Member};
use super::reconcile::Pass;
use super::resource::CloneSet;
use super::revisions::Revision;
use super::{Error, Result, Variant, order};
use crate::operators::common::warn;

/// Kubernetes' alphabet for generated names, which spells no words.
const ID_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";

#[derive(Default)]
pub struct Scaled {
    /// A pod was really created or deleted.
    pub changed: bool,
    pub error: Option<Error>,
}

impl Scaled {
    fn record(&mut self, result: Result<()>) {
        self.changed |= result.is_ok();
        self.error = self.error.take().or(result.err());
    }
}

impl Pass<'_> {
    pub async fn scale(&self) -> Scaled {
        let (missing, limit) = (self.budget.scale_up, self.budget.scale_up_limit);
        if missing > limit {
            let note = format!("scaleStrategy.maxUnavailable allows {limit} of {missing} new pods");
            warn(&self.context.recorder, &self.set.object_ref(&()), "ScaleUpLimited", note).await;
        }
        // Upstream ends here even if it may create nothing, so marked pods stay while any is missing.
        let scales_up = if self.context.variant == Variant::Fixed { limit } else { missing } > 0;
        if scales_up {
            return self.create_in_batches().await;
        }
        let mut marked: Vec<_> = self.pods.iter().filter(|member| member.marked).collect();
        if !marked.is_empty() {
            marked.sort_by_key(|member| member.new);
            return self.delete_within_budget(marked).await;
        }
        match self.surplus().await {
            Ok(victims) => self.delete_within_budget(victims).await,
            Err(error) => Scaled { changed: false, error: Some(error) },
        }
    }

    /// Batches double, so that a template that is refused costs one request.
    async fn create_in_batches(&self) -> Scaled {
        let mut scaled = Scaled::default();
        let mut revisions = (0..self.budget.scale_up_limit).map(|index| {
            let is_old = index < self.budget.scale_up_old;
            if is_old { &self.revisions.current } else { &self.revisions.update }
        });
        let mut size = 1;
        while scaled.error.is_none() {
            let batch: Vec<_> = revisions.by_ref().take(size).map(|it| self.create(it)).collect();
            if batch.is_empty() {
                break;
            }
            join_all(batch).await.into_iter().for_each(|result| scaled.record(result));
            size *= 2;
        }
        scaled
    }

    async fn create(&self, revision: &Revision) -> Result<()> {
        let pod = new_pod(self.set, revision)?;
        let request = async { self.api.create(&PostParams::default(), &pod).await.map(drop) };
        self.expecting(Scale::Create, &pod.name_any(), request).await
    }

    async fn delete_within_budget(&self, victims: Vec<&Member>) -> Scaled {
        let mut scaled = Scaled::default();
        let mut allowance = self.budget.delete_ready_limit;
        for victim in victims {
            allowance -= i64::from(victim.ready);
            if scaled.error.is_none() && (!victim.ready || allowance >= 0) {
                scaled.record(self.delete(&victim.pod).await);
            }
        }
        scaled
    }

    async fn delete(&self, pod: &Pod) -> Result<()> {
        // The budget was spent on the pod as it was seen, and it may have turned ready since.
        let seen = Preconditions { resource_version: pod.resource_version(), uid: None };
        let (name, params) = (pod.name_any(), DeleteParams::default().preconditions(seen));
        let request = async { self.api.delete(&name, &params).await.map(drop) };
        self.expecting(Scale::Delete, &name, request).await
    }

    async fn expecting(
        &self,
        scale: Scale,
        pod: &str,
        request: impl Future<Output = kube::Result<()>>,
    ) -> Result<()> {
        let expectations = &self.context.expectations;
        expectations.expect(self.set, scale, pod);
        Ok(request.await.inspect_err(|_| expectations.withdraw(self.set, scale, pod))?)
    }

    /// The pods that the set has too many of.
    async fn surplus(&self) -> Result<Vec<&Member>> {
        if self.budget.scale_down == 0 {
            return Ok(Vec::new());
        }
        let domains = self.spread_domains().await?;
        let domain = |pod: &Pod| match &domains {
            Some(domains) => domains.get(pod::node(pod)?).cloned(),
            None => pod::node(pod).map(String::from),
        };
        let cheapest = |new: bool, count: i64| {
            let group = self.pods.iter().filter(|member| member.new == new).collect();
            order::for_deletion(group, domain).into_iter().take(count as usize)
        };
        let old = self.budget.scale_down_old.min(self.budget.scale_down);
        Ok(cheapest(false, old).chain(cheapest(true, self.budget.scale_down - old)).collect())
    }

    /// Each node's place in the topology over which the template spreads its pods, if it does.
    async fn spread_domains(&self) -> Result<Option<BTreeMap<String, String>>> {
        let constraints = self.set.spec.template["spec"]["topologySpreadConstraints"].as_array();
        let keys: Vec<_> =
            constraints.into_iter().flatten().filter_map(|it| it["topologyKey"].as_str()).collect();
        if keys.is_empty() {
            return Ok(None);
        }
        let api = Api::<Node>::all(self.context.client.clone());
        let nodes = api.list_metadata(&ListParams::default()).await?;
        let domains = nodes.iter().filter_map(|node| {
            let values = keys.iter().map(|key| node.labels().get(*key).map(String::as_str));
            Some((node.name_any(), values.collect::<Option<Vec<_>>>()?.join("/")))
        });
        Ok(Some(domains.collect()))
    }
}

fn new_pod(set: &CloneSet, revision: &Revision) -> Result<Pod> {
    let template = PodTemplateSpec::deserialize(revision.template())?;
    let (metadata, mut spec) =
        (template.metadata.unwrap_or_default(), template.spec.unwrap_or_default());
    let gates = spec.readiness_gates.get_or_insert_default();
    if gates.iter().all(|gate| gate.condition_type != pod::IN_PLACE_READY) {
        gates.push(PodReadinessGate { condition_type: pod::IN_PLACE_READY.into() });
    }
    let id: String = (0..5)
        .filter_map(|_| ID_ALPHABET.choose(&mut rand::rng()))
        .map(|&c| char::from(c))
        .collect();
    let own = [(pod::INSTANCE_ID, id.as_str()), (pod::LIFECYCLE, pod::PREPARING_NORMAL)];
    let mut labels = metadata.labels.unwrap_or_default();
    labels.extend(
        own.into_iter().chain(revision.labels()).map(|(key, value)| (key.into(), value.into())),
    );
    let prefix = format!("{}-", set.name_any());
    let metadata = ObjectMeta {
        name: Some(format!("{prefix}{id}")),
        generate_name: Some(prefix),
        labels: Some(labels),
        annotations: metadata.annotations,
        finalizers: metadata.finalizers,
        owner_references: Some(set.controller_owner_ref(&()).into_iter().collect()),
        ..ObjectMeta::default()
    };
    Ok(Pod { metadata, spec: Some(spec), status: None })
}
