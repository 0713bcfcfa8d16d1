//! The budget arithmetic and the selection, on worked examples.

use serde_json::{Value, json};

use super::budget::{Budget, Limits};
use super::pod::Member;
use super::{OPERATOR, Variant};

/// `limits` are replicas, partition, maxUnavailable, maxSurge and, if there is one, the throttle.
fn limits(limits: &str) -> Limits {
    let mut amounts =
        limits.split(' ').map(|text| text.parse::<i64>().map_or_else(|_| text.into(), Value::from));
    let spec = json!({
        "replicas": amounts.next(),
        "updateStrategy": {"rollingUpdate": {
            "partition": amounts.next(),
            "maxUnavailable": amounts.next(),
            "maxSurge": amounts.next(),
        }},
        "scaleStrategy": {"maxUnavailable": amounts.next()},
    });
    Limits::of(&serde_json::from_value(spec).unwrap())
}

/// `O` and `N` are available old and new pods, `o` and `n` unavailable ones, and `*` marks a pod.
fn pods(pods: &str) -> Vec<Member> {
    let member = |pod: &str| Member {
        new: pod.starts_with(['N', 'n']),
        available: pod.starts_with(['N', 'O']),
        marked: pod.ends_with('*'),
        ..Member::default()
    };
    pods.split(' ').map(member).collect()
}

/// `figures` are upstream's missing pods, creation limit, pods to update and update budget.
/// `picks` are the positions, from 1, of the pods that each variant updates.
fn check(spec: &str, in_update_order: &str, figures: [i64; 4], picks: [&str; 4]) {
    let (limits, pods) = (limits(spec), pods(in_update_order));
    for (name, picks) in OPERATOR.variants.iter().zip(picks) {
        let variant = Variant::named(name);
        let budget = Budget::of(&limits, &pods, variant);
        let Budget { scale_up, scale_up_limit, update, update_max_unavailable, .. } = budget;
        let figures = figures.map(|it| if variant == Variant::Upstream { it } else { it.max(0) });
        assert_eq!([scale_up, scale_up_limit, update, update_max_unavailable], figures, "{name}");

        let old = pods.iter().filter(|pod| !pod.new).collect();
        let position = |pick| pods.iter().position(|pod| std::ptr::eq(pod, pick)).unwrap() + 1;
        let picked = budget.select(&limits, &pods, old, variant).into_iter();
        let picked: String = picked.map(|pick| position(pick).to_string()).collect();
        assert_eq!(picked, picks, "{name}");
    }
}

#[test]
fn a_healthy_set_updates_one_pod_at_a_time() {
    check("5 0 1 0", "O O O O O", [0, 0, 5, 1], ["1", "1", "1", "1"]);
}

#[test]
fn a_broken_pod_uses_up_part_of_the_budget() {
    check("5 0 2 0", "o O O O O", [0, 0, 5, 2], ["12", "12", "12", "12"]);
}

#[test]
fn a_broken_new_pod_halts_the_rollout() {
    check("5 0 1 0", "O O O O n", [0, 0, 4, 1], ["", "", "", ""]);
}

#[test]
fn a_full_set_of_broken_pods_is_repaired() {
    check("3 0 1 0", "o o o", [0, 0, 3, 1], ["1", "1", "1", "1"]);
}

#[test]
fn the_pull_requests_own_case_has_a_negative_budget() {
    check("5 0 1 0 1", "o o O", [2, 0, 3, -1], ["", "", "12", "1"]);
}

#[test]
fn a_lone_broken_pod_blocks_its_own_repair() {
    check("3 0 1 0 1", "o", [2, 0, 1, -1], ["", "", "1", "1"]);
}

#[test]
fn the_budget_can_be_zero_without_clamping() {
    check("3 0 1 0 1", "o O", [1, 0, 2, 0], ["", "", "1", "1"]);
}

#[test]
fn the_proposal_ignores_a_failing_new_pod() {
    check("5 0 1 0 1", "o n", [3, 0, 1, -2], ["", "", "1", ""]);
}

#[test]
fn a_positive_budget_can_be_too_small() {
    check("3 0 2 0 1", "o o", [1, 0, 2, 1], ["1", "1", "1", "12"]);
}

#[test]
fn a_marked_pod_takes_the_only_slot_again() {
    check("3 0 2 0 1", "o* o", [1, 0, 2, 1], ["1", "1", "1", "12"]);
}

#[test]
fn a_starting_pod_can_take_the_only_slot() {
    check("4 0 2 0 1", "o O n", [1, 0, 2, 1], ["", "", "", "1"]);
}

#[test]
fn a_throttled_surge_pod_leaves_no_budget() {
    check("3 0 0 1 1", "o O O", [1, 0, 3, 0], ["", "", "1", "1"]);
}

#[test]
fn a_surge_pod_makes_room_for_one_update() {
    check("3 0 0 1", "O O O N", [0, 0, 2, 1], ["1", "1", "1", "1"]);
}

#[test]
fn an_available_pod_in_front_ends_the_walk() {
    check("2 0 1 0 1", "O o", [0, 0, 2, 1], ["", "", "", "2"]);
}

#[test]
fn an_available_pod_in_front_defeats_the_proposal() {
    check("5 0 1 0 1", "O o o", [2, 0, 3, -1], ["", "", "", "2"]);
}

#[test]
fn healthy_pods_are_spared_while_others_are_missing() {
    check("5 0 0 1", "O O O", [3, 3, 3, -2], ["", "", "", ""]);
}

#[test]
fn unavailability_rounds_up_without_surge() {
    check("5 0 30% 0", "O O O O O", [0, 0, 5, 2], ["12", "12", "12", "12"]);
}

#[test]
fn unavailability_rounds_down_with_surge() {
    check("5 0 30% 10%", "O O O O O N", [0, 0, 4, 2], ["12", "12", "12", "12"]);
}

#[test]
fn a_partition_rounds_up() {
    check("5 50% 3 0", "O O O O O", [0, 0, 2, 3], ["12", "12", "12", "12"]);
}

#[test]
fn a_partition_short_of_all_lets_one_pod_through() {
    check("3 99% 1 0", "O O O", [0, 0, 1, 1], ["1", "1", "1", "1"]);
}

#[test]
fn the_proposal_takes_all_broken_pods_at_once() {
    check("10 0 20% 0 25%", "o o o", [7, 0, 3, -5], ["", "", "123", "12"]);
}

#[test]
fn a_partition_can_shelter_broken_pods() {
    check("5 4 1 0 1", "o o O", [2, 0, 0, 0], ["", "", "", ""]);
}

#[test]
fn a_partition_caps_the_repair() {
    check("5 2 1 0 1", "o o O", [2, 0, 1, -1], ["", "", "1", "1"]);
}

#[test]
fn only_the_fix_counts_a_marked_broken_pod_against_deletion() {
    let (limits, pods) = (limits("5 0 2 0 1"), pods("N N n O* o*"));
    assert_eq!(Budget::of(&limits, &pods, Variant::Proposed).delete_ready_limit, 1);
    assert_eq!(Budget::of(&limits, &pods, Variant::Fixed).delete_ready_limit, 0);
}

#[test]
fn the_default_budget_rounds_down_only_without_a_rolling_update() {
    let budget = |strategy| {
        let spec = json!({"replicas": 6, "updateStrategy": strategy});
        Limits::of(&serde_json::from_value(spec).unwrap()).max_unavailable
    };
    assert_eq!(budget(json!({})), 1);
    assert_eq!(budget(json!({"rollingUpdate": {}})), 2);
}
