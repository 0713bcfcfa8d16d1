//! How well a pod suits the nodes that it fits on, by the real scheduler's plugins and weights.

use std::cmp::Reverse;

use super::census::Census;
use super::filter::Demands;
use super::nodes::{Node, assumed_use};
use crate::cluster::placement::{PREFERRED, meets_term, untolerated};
use crate::cluster::resources::Resources;

/// The most that one plugin gives, before its weight.
const BEST: i64 = 100;

const TAINT_WEIGHT: i64 = 3;
const NODE_AFFINITY_WEIGHT: i64 = 2;
const POD_AFFINITY_WEIGHT: i64 = 2;
const SPREAD_WEIGHT: i64 = 2;

/// Moves the best node to the front. Where the real scheduler would toss a coin, the node with
/// the fewest pods wins, and then the earliest.
pub fn put_best_first(nodes: &mut [&Node], demands: &Demands<'_>, census: &Census) {
    let assumed = assumed_use(demands.pod);
    let preferences = demands.pod["spec"]["affinity"]["nodeAffinity"][PREFERRED].items();
    let rate =
        |figure: &dyn Fn(&Node) -> i64| nodes.iter().map(|node| figure(node)).collect::<Vec<i64>>();

    let taints = rate(&|node| {
        untolerated(&node.taints, demands.tolerations, &["PreferNoSchedule"]).count() as i64
    });
    let preferred = rate(&|node| {
        let met =
            preferences.iter().filter(|weighted| meets_term(&weighted["preference"], &node.object));
        met.map(|weighted| weighted["weight"].int()).sum()
    });
    let appeal = rate(&|node| demands.affinities.appeal(node, census));
    let crowding = demands.spread.crowding(nodes, census);

    let (_, most_taints) = range(taints.iter());
    let (_, most_preferred) = range(preferred.iter());
    let (least_appeal, most_appeal) = range(appeal.iter());
    let (least_crowding, most_crowding) = range(crowding.iter().flatten());
    let spread = |crowding: i64| match most_crowding {
        0 => BEST,
        most => share(most + least_crowding - crowding, most),
    };
    let best = (0..nodes.len()).min_by_key(|&at| {
        let score = room_left(nodes[at], &assumed)
            + balance(nodes[at], &demands.requests)
            + TAINT_WEIGHT * (BEST - share(taints[at], most_taints))
            + NODE_AFFINITY_WEIGHT * share(preferred[at], most_preferred)
            + POD_AFFINITY_WEIGHT * share(appeal[at] - least_appeal, most_appeal - least_appeal)
            + SPREAD_WEIGHT * crowding[at].map_or(0, spread);
        (Reverse(score), nodes[at].requested.pods)
    });
    if let Some(best) = best {
        nodes[..=best].rotate_right(1);
    }
}

/// Favours the node that would have the most CPU and memory left.
fn room_left(node: &Node, assumed: &Resources) -> i64 {
    let left = |room: i64, used: i64, wanted: i64| {
        share(room.saturating_sub(used).saturating_sub(wanted).max(0), room)
    };
    let cpu = left(node.room.cpu_millis, node.assumed.cpu_millis, assumed.cpu_millis);
    (cpu + left(node.room.memory, node.assumed.memory, assumed.memory)) / 2
}

/// Favours the node whose CPU and memory would be used in like measure.
fn balance(node: &Node, requests: &Resources) -> i64 {
    if requests.cpu_millis == 0 && requests.memory == 0 {
        return 0;
    }
    let used =
        |room: i64, used: i64, wanted: i64| ((used as f64 + wanted as f64) / room as f64).min(1.0);
    let cpu = used(node.room.cpu_millis, node.requested.cpu_millis, requests.cpu_millis);
    let memory = used(node.room.memory, node.requested.memory, requests.memory);
    ((1.0 - (cpu - memory).abs() / 2.0) * BEST as f64) as i64
}

fn share(part: i64, whole: i64) -> i64 {
    part.saturating_mul(BEST).checked_div(whole).unwrap_or_default()
}

fn range<'a>(figures: impl Iterator<Item = &'a i64> + Clone) -> (i64, i64) {
    (figures.clone().min().copied().unwrap_or_default(), figures.max().copied().unwrap_or_default())
}
