//! How many pods one pass may create, delete and update, and which it updates.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::Variant;
use super::pod::{Member, count};
use super::resource::Spec;

/// The spec's limits, with defaults applied and percentages resolved.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub replicas: i64,
    /// How many pods stay on old revisions.
    pub partition: i64,
    pub max_surge: i64,
    pub max_unavailable: i64,
    /// Creation stops while this many pods are unavailable.
    pub scale_max_unavailable: i64,
}

impl Limits {
    pub fn of(spec: &Spec) -> Limits {
        let replicas = spec.replicas();
        let rolling = spec.rolling_update();
        let rounded_up = |amount| resolve(amount, replicas, true);
        let max_surge = rolling
            .filter(|rolling| !rolling.paused)
            .and_then(|rolling| rolling.max_surge.as_ref())
            .map_or(0, rounded_up);
        let default = IntOrString::String("20%".into());
        let max_unavailable = rolling.and_then(|rolling| rolling.max_unavailable.as_ref());
        // Upstream rounds its default down when `rollingUpdate` is absent altogether.
        let round_up = rolling.is_some() && max_surge == 0;
        let throttle = spec.scale_strategy.max_unavailable.as_ref();
        Limits {
            replicas,
            partition: rolling
                .and_then(|rolling| rolling.partition.as_ref())
                .map_or(0, |amount| partition(amount, replicas)),
            max_surge,
            max_unavailable: resolve(max_unavailable.unwrap_or(&default), replicas, round_up),
            scale_max_unavailable: throttle.map_or(i32::MAX.into(), rounded_up),
        }
    }
}

fn resolve(amount: &IntOrString, replicas: i64, round_up: bool) -> i64 {
    match amount {
        IntOrString::Int(number) => (*number).into(),
        IntOrString::String(text) => {
            let percent: i64 = text.trim_end_matches('%').parse().unwrap_or(0);
            (percent * replicas + if round_up { 99 } else { 0 }) / 100
        }
    }
}

fn partition(amount: &IntOrString, replicas: i64) -> i64 {
    let kept = resolve(amount, replicas, true);
    // Rounding alone must not keep every pod back.
    let is_partial = matches!(amount, IntOrString::String(text) if text != "100%");
    if is_partial && kept == replicas && replicas > 1 { kept - 1 } else { kept.min(replicas) }
}

/// What one pass may do.
#[derive(Debug)]
pub struct Budget {
    /// Pods that are missing.
    pub scale_up: i64,
    /// How many of those may be created now.
    pub scale_up_limit: i64,
    /// How many of those belong on the current revision.
    pub scale_up_old: i64,
    pub scale_down: i64,
    pub scale_down_old: i64,
    /// How many ready pods may be deleted.
    pub delete_ready_limit: i64,
    /// Pods that are yet to move to the update revision.
    pub update: i64,
    /// How many pods the update may leave unavailable. Each missing pod takes one away.
    pub update_max_unavailable: i64,
}

impl Budget {
    pub fn of(limits: &Limits, pods: &[Member], variant: Variant) -> Budget {
        let Limits { replicas, partition, max_unavailable, .. } = *limits;
        let (old, new) = (count(pods, |pod| !pod.new), count(pods, |pod| pod.new));
        let marked = count(pods, |pod| pod.marked);
        let marked_old = count(pods, |pod| pod.marked && !pod.new);
        let down = count(pods, |pod| !pod.available && !pod.marked);

        let update = (old - partition).min(replicas - partition - new).max(0);
        let delete_surge = (down + marked - max_unavailable).clamp(0, marked);
        let surge = limits.max_surge.min(delete_surge.max(update));
        let surge_old = match delete_surge >= update {
            true => (delete_surge - (marked - marked_old)).clamp(0, surge),
            false => 0,
        };
        let scale_up = (replicas + surge - old - new).max(0);
        let scale_down = (old + new - marked - replicas - surge).max(0);

        let headroom = max_unavailable + old + new - replicas;
        // A broken pod serves no better for being marked.
        let out_of_service = match variant {
            Variant::Fixed => count(pods, |pod| !pod.available),
            _ => down,
        };
        Budget {
            scale_up,
            scale_up_limit: (limits.scale_max_unavailable - down).clamp(0, scale_up),
            scale_up_old: (partition + surge_old - old).max(0),
            scale_down,
            scale_down_old: (old - marked_old - partition - surge_old).max(0),
            delete_ready_limit: (headroom - out_of_service).max(0),
            update,
            update_max_unavailable: match variant {
                _ if update == 0 => 0,
                Variant::Upstream => headroom,
                _ => headroom.max(0),
            },
        }
    }

    /// Which of `candidates`, the old ones among `pods` in update order, are updated now.
    pub fn select<'a>(
        &self,
        limits: &Limits,
        pods: &[Member],
        mut candidates: Vec<&'a Member>,
        variant: Variant,
    ) -> Vec<&'a Member> {
        if variant == Variant::Fixed {
            candidates.sort_by_key(|pod| pod.available);
        }
        let allowed = self.update_max_unavailable;
        // Pacing bounds how many pods a bad revision can reach.
        let pace_of_unavailable = match variant {
            Variant::Proposed if allowed == 0 => i64::MAX,
            Variant::Fixed => allowed.max(limits.max_unavailable).max(1),
            _ => allowed,
        };
        let mut unavailable = count(pods, |pod| !pod.available);
        let mut unproven = count(pods, |pod| pod.new && !pod.available);
        let admit = |pod: &&Member| {
            let admitted = match pod.available {
                true => unproven < allowed && unavailable < allowed,
                false => unproven < pace_of_unavailable,
            };
            unproven += 1;
            unavailable += i64::from(pod.available);
            admitted
        };
        candidates.into_iter().take(self.update as usize).take_while(admit).collect()
    }
}
