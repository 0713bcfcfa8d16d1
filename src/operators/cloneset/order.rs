//! Which pods go first, in an update and in a scale-down. Names break full ties.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};

use super::pod::{self, Member};
use super::resource::Priority;

const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

/// The old pods, those that matter least first, unless `priority` says otherwise.
pub fn for_update<'a>(pods: &'a [Member], priority: &Priority) -> Vec<&'a Member> {
    let mut old: Vec<_> = pods.iter().filter(|member| !member.new).collect();
    old.sort_by_cached_key(|Member { pod, .. }| {
        (rank(pod, priority), progress(pod), pod::is_true(pod, "Ready"), seniority(pod))
    });
    old
}

/// `pods`, those that are cheapest to lose first. Pods with the same `domain` crowd each other.
pub fn for_deletion<'a>(
    mut pods: Vec<&'a Member>,
    domain: impl Fn(&Pod) -> Option<String>,
) -> Vec<&'a Member> {
    let worth = |Member { pod, available, .. }: &Member| {
        let cost = pod.annotations().get(DELETION_COST).and_then(|cost| cost.parse().ok());
        (progress(pod), *available, pod::is_true(pod, "Ready"), cost.unwrap_or(0_i32))
    };
    pods.sort_by_cached_key(|member| Reverse((worth(member), seniority(&member.pod))));
    let mut seen = BTreeMap::new();
    let crowding = |member: &'a Member| {
        let crowd = domain(&member.pod).map_or(0, |domain| {
            *seen.entry(domain).and_modify(|neighbours| *neighbours += 1).or_insert(0)
        });
        (member, crowd)
    };
    let mut ranked: Vec<_> = pods.into_iter().map(crowding).collect();
    ranked.sort_by_cached_key(|(member, crowd)| {
        (worth(member), Reverse(*crowd), seniority(&member.pod))
    });
    ranked.into_iter().map(|(member, _)| member).collect()
}

/// How far a pod has come towards running.
fn progress(pod: &Pod) -> (bool, u8) {
    let phase = match pod::phase(pod) {
        Some("Running") => 2,
        Some("Unknown") => 1,
        _ => 0,
    };
    (pod::node(pod).is_some(), phase)
}

/// Greater for a pod that has been Ready for longer, has restarted less, or is older.
fn seniority(pod: &Pod) -> impl Ord + use<> {
    let restarts = pod::containers(pod).map(|container| container.restart_count).max();
    let ready_since = pod::ready_since(pod).map(Reverse);
    (
        ready_since,
        Reverse(restarts.unwrap_or(0)),
        pod.creation_timestamp().map(Reverse),
        pod.name_any(),
    )
}

/// Heavier pods come first. By ordered keys, pods with none of the keys come first, then those of
/// each key in turn, from the highest number that ends the label's value.
fn rank(pod: &Pod, priority: &Priority) -> (Option<usize>, Reverse<i64>) {
    if !priority.weight_priority.is_empty() {
        let matching = priority.weight_priority.iter().filter(|term| {
            Selector::try_from(term.match_selector.clone())
                .is_ok_and(|selector| selector.matches(pod.labels()))
        });
        return (None, Reverse(matching.map(|term| term.weight).sum()));
    }
    let mut terms = priority.order_priority.iter().enumerate();
    let found = terms.find_map(|(level, term)| Some((level, pod::label(pod, &term.ordered_key)?)));
    found.map_or((None, Reverse(0)), |(level, value)| {
        let digits = value.rsplit(|c: char| !c.is_ascii_digit()).next();
        (Some(level), Reverse(digits.and_then(|digits| digits.parse().ok()).unwrap_or(0)))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn member(metadata: Value, node: &str, ready: bool) -> Member {
        let condition = json!({"type": "Ready", "status": if ready { "True" } else { "False" }});
        let pod = json!({
            "metadata": metadata,
            "spec": {"nodeName": node, "containers": []},
            "status": {"phase": "Running", "conditions": [condition]},
        });
        Member { pod: from_value(pod).unwrap(), ready, available: ready, ..Member::default() }
    }

    fn names(pods: Vec<&Member>) -> String {
        pods.iter().map(|member| member.pod.name_any()).collect()
    }

    #[test]
    fn a_priority_can_put_an_available_pod_ahead_of_a_broken_one() {
        let pods = [
            member(json!({"name": "a", "labels": {"tier": "t9"}}), "n", true),
            member(json!({"name": "b", "labels": {"tier": "t2"}}), "n", false),
            member(json!({"name": "c", "labels": {"tier": "t10"}}), "n", true),
        ];
        let order = |priority| names(for_update(&pods, &from_value(priority).unwrap()));
        let heavy = json!({"weight": 5, "matchSelector": {"matchLabels": {"tier": "t9"}}});
        assert_eq!(order(json!({})), "bac");
        assert_eq!(order(json!({"weightPriority": [heavy]})), "abc");
        assert_eq!(order(json!({"orderPriority": [{"orderedKey": "tier"}]})), "cab");
    }

    #[test]
    fn broken_then_cheap_then_crowded_pods_are_deleted_first() {
        let pods = [
            member(json!({"name": "a"}), "alone", true),
            member(json!({"name": "b"}), "shared", true),
            member(json!({"name": "c"}), "shared", true),
            member(json!({"name": "d", "annotations": {DELETION_COST: "-1"}}), "cheap", true),
            member(json!({"name": "e"}), "broken", false),
        ];
        let order = for_deletion(pods.iter().collect(), |pod| pod::node(pod).map(String::from));
        assert_eq!(names(order), "edbac");
    }
}
