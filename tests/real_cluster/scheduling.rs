//! Puts the same pods, one by one, to our scheduler and to the real one.

use std::time::Duration;

use kube_settle::Json;
use kube_settle::api::{Key, KindId, PatchType, Request, Server, Verb};

use crate::control_plane::{ControlPlane, SCHEDULER};
use crate::problem::{Dice, NAMESPACES};
use crate::support::eventually;
use crate::world::{World, yaml};

const PODS_PER_CLUSTER: usize = 40;
/// The real scheduler takes in bound and waiting pods on different threads.
const TIME_TO_NOTICE: Duration = Duration::from_millis(50);
const NODE_NAMES: [&str; 8] = ["n1", "n2", "n3", "n4", "n5", "n6", "n7", "n8"];

/// What a scheduler makes of a pod.
#[derive(Debug, PartialEq)]
enum Outcome {
    Bound(String),
    Unschedulable(String),
}

#[derive(Debug, Default)]
struct Tally {
    bound: usize,
    /// Of those, the ones with several feasible nodes.
    with_a_choice: usize,
    unschedulable: usize,
    disagreements: Vec<String>,
}

#[test]
#[ignore = "needs kube-scheduler"]
fn the_real_scheduler_finds_the_same_feasible_nodes_best_score_and_reasons() {
    let mut tally = Tally::default();
    for seed in 0..if crate::is_long() { 50 } else { 3 } {
        compare_in_cluster(seed, &mut tally);
    }
    let disagreements = std::mem::take(&mut tally.disagreements);
    println!("{tally:?}");
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert!(tally.with_a_choice > 0 && tally.unschedulable > 0);
}

fn compare_in_cluster(seed: u64, tally: &mut Tally) {
    let mut dice = Dice::new(seed);
    let nodes = &NODE_NAMES[..dice.one(&[3, 5, 8])];
    let mut ours = random_cluster(&mut dice, nodes);
    let real = ControlPlane::start(ours.server.clone(), None, &[SCHEDULER]);
    for number in 0..PODS_PER_CLUSTER {
        let pod = dice.pod(&format!("pod-{number}"), nodes);
        let key = Key::new(
            KindId::POD,
            pod["metadata"]["namespace"].text(),
            pod["metadata"]["name"].text(),
        );
        let mut send = |request: Request| {
            real.live
                .with_server(|server| server.call(&request))
                .unwrap_or_else(|error| panic!("{error}\n{pod}"));
            ours.call(request).unwrap();
        };
        send(
            Request::new("user", Verb::Create, Key { name: "".into(), ..key.clone() })
                .body(pod.clone()),
        );
        let theirs = eventually("the real scheduler decides", || {
            real.live.with_server(|server| outcome(server, &key))
        });
        let possible = our_outcomes(&mut ours, &key, &theirs);
        let scores = scores(&real.log(SCHEDULER), &key);
        let is_scored = |outcome| scores.iter().any(|(_, scored)| scored == outcome);
        let best = scores.iter().map(|(score, _)| *score).max();
        let ranks_alike = scores.len() == possible.len()
            && possible.iter().all(is_scored)
            && scores.iter().any(|(score, scored)| Some(*score) == best && *scored == possible[0]);
        if !possible.contains(&theirs) || (possible.len().max(scores.len()) > 1 && !ranks_alike) {
            let report = format!(
                "seed {seed}, pod {number}\n  real: {theirs:?} of {scores:?}\n  ours: {possible:?}\n  {pod}"
            );
            return tally.disagreements.push(report);
        }
        let is_bound = matches!(theirs, Outcome::Bound(_));
        *if is_bound { &mut tally.bound } else { &mut tally.unschedulable } += 1;
        tally.with_a_choice += usize::from(possible.len() > 1);
        if let Some(request) = afterwards(&mut dice, key, is_bound) {
            real.live.with_server(|server| server.call(&request)).unwrap();
            ours.call(request).unwrap();
            std::thread::sleep(if is_bound { TIME_TO_NOTICE } else { Duration::ZERO });
        }
    }
}

/// The score that the real scheduler gave to each feasible node. It gives none to an only one.
fn scores(log: &str, pod: &Key) -> Vec<(u32, Outcome)> {
    let marker = format!(r#"final score for pod" pod="{}/{}" node=""#, pod.namespace, pod.name);
    let scored =
        log.lines().filter_map(|line| line.split_once(&marker)?.1.split_once(r#"" score="#));
    scored.map(|(node, score)| (score.parse().unwrap(), Outcome::Bound(node.into()))).collect()
}

/// Its kubelets have reported their nodes and then stopped, so that pods stay as they are put.
fn random_cluster(dice: &mut Dice, nodes: &[&str]) -> World {
    let mut world = World::new(0);
    nodes.iter().for_each(|name| world.create_json(dice.node(name)));
    NAMESPACES
        .iter()
        .flat_map(|namespace| dice.storage(namespace, "data"))
        .for_each(|object| world.create_json(object));
    world.settle();
    nodes.iter().for_each(|name| world.cluster.lose_node(&world.server, name));
    world
}

/// A pod that is left waiting could be placed at any later time, so it is deleted. Of the others,
/// some finish and some are left terminating.
fn afterwards(dice: &mut Dice, key: Key, is_bound: bool) -> Option<Request> {
    if !is_bound || dice.chance(10) {
        return Some(Request::new("user", Verb::Delete, key));
    }
    let finish = Request::new("user", Verb::Patch(PatchType::Merge), key).subresource("status");
    dice.chance(30).then(|| finish.body(yaml("status: {phase: Succeeded}")))
}

fn outcome(server: &Server, key: &Key) -> Option<Outcome> {
    let pod: &Json = server.get(key)?;
    let bound = pod["spec"]["nodeName"].as_str().map(|node| Outcome::Bound(node.into()));
    let reasons = pod["status"]["conditions"].find("type", "PodScheduled")["message"].as_str();
    bound.or(reasons.map(|message| Outcome::Unschedulable(message.into())))
}

/// Makes our scheduler's move with each choice in turn, the usual one first, and goes on from the
/// one that matches `real`. Other actors make no moves.
fn our_outcomes(ours: &mut World, key: &Key, real: &Outcome) -> Vec<Outcome> {
    let mut moves = std::iter::from_fn(|| ours.cluster.next_move(ours.server.now()))
        .collect::<Vec<_>>()
        .into_iter();
    let next = moves
        .find(|next| next.key == *key && ours.cluster.mover(next) == "default-scheduler")
        .unwrap();
    let (before, mut choices, mut outcomes) = (ours.server.clone(), 1, Vec::new());
    while outcomes.len() < choices {
        let mut server = before.clone();
        ours.cluster.make(&next, &mut server, &mut |n| {
            choices = n;
            outcomes.len()
        });
        outcomes.push(outcome(&server, key).unwrap());
        if outcomes.last() == Some(real) {
            ours.server = server;
        }
    }
    ours.observe();
    outcomes
}
