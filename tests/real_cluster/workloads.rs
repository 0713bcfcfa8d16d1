//! Runs each script with our actors and with the real ones, and compares them after every step.

use std::hash::BuildHasher;
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use kube_settle::Json;
use kube_settle::api::{Key, KindId, Request, Server, Verb};
use kube_settle::cluster::{Behaviour, Cluster, PodMatch, furnish};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxBuildHasher;

use crate::control_plane::{CONTROLLER_MANAGER, ControlPlane, SCHEDULER};
use crate::script::{self, Script};
use crate::summary::Witness;
use crate::support::{differences, eventually};
use crate::world::{World, yaml};

const NODES: usize = 3;
/// How long the real programs may stand still, short of where ours got.
const PATIENCE: Duration = Duration::from_secs(25);
/// For how long they must then stay in the same state.
const HOLD: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(400);

/// Other images become ready.
const IMAGES: [(&str, Behaviour); 4] = [
    ("never-ready", Behaviour::NeverReady),
    ("runs", Behaviour::Ready),
    ("succeeds", Behaviour::Succeeds(Duration::from_secs(2))),
    ("fails", Behaviour::Fails(Duration::from_secs(2))),
];

#[test]
#[ignore = "needs kube-controller-manager and kube-scheduler"]
fn scripts_end_as_they_do_under_the_real_controllers() {
    let mut scripts = script::all();
    match std::env::var("SETTLE_SCRIPT") {
        Ok(part) => scripts.retain(|script| script.name.contains(&part)),
        Err(_) if crate::is_long() => {}
        Err(_) => {
            scripts = scripts
                .into_iter()
                .filter(|script| !script.slow && !script.alone)
                .step_by(3)
                .collect()
        }
    }
    assert!(!scripts.is_empty());
    let (alone, together): (Vec<&Script>, Vec<&Script>) =
        scripts.iter().partition(|script| script.alone);
    let groups: Vec<&[&Script]> = [&together[..]]
        .into_iter()
        .chain(alone.chunks(1))
        .filter(|group| !group.is_empty())
        .collect();
    let mut failures = Vec::new();
    // The real controllers race with each other, while a mistake of ours shows every time.
    for (script, difference) in in_parallel(&groups, |group| compare_all(group)).concat() {
        println!("playing again, by itself: {difference}");
        failures.extend(compare_all(&[script]).into_iter().map(|(_, difference)| difference));
    }
    println!("{} of {} scripts agree", scripts.len() - failures.len(), scripts.len());
    assert!(
        failures.is_empty(),
        "\"expected\" is the real state, and \"got\" is ours\n\n{}",
        failures.join("\n")
    );
}

#[test]
fn scripts_end_the_same_in_any_order_of_moves() {
    for script in script::all() {
        let calm = our_course(&script, World::new(NODES));
        for seed in 0..if crate::is_long() { 10 } else { 1 } {
            let (mut world, mut random) = (World::new(NODES), ChaCha8Rng::seed_from_u64(seed));
            world.order = Box::new(move |due| random.random_range(0..due));
            for (calm, shuffled) in calm.iter().zip(our_course(&script, world)) {
                let differences = differences(&calm.summary, &shuffled.summary);
                assert!(differences.is_empty(), "{}, seed {seed}\n{differences}", script.name);
            }
        }
    }
}

/// Where a step has led.
struct Stage {
    accepted: bool,
    summary: Json,
}

fn our_course(script: &Script, mut world: World) -> Vec<Stage> {
    teach_images(&mut world.cluster, &world.server);
    let mut witness = begin(script, &mut world.server);
    world.settle();
    let stages = script.steps.iter().map(|step| {
        let accepted = step.take(&mut world.server, &witness.namespace);
        world.run_for(step.seconds);
        let summary = (step.seconds > 0.0).then(|| witness.summary(&world.server, &script.order));
        Stage { accepted, summary: summary.into() }
    });
    stages.collect()
}

fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(move || work(item))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Runs scripts side by side under one real control plane, and says how any of them differed.
fn compare_all<'a>(scripts: &[&'a Script]) -> Vec<(&'a Script, String)> {
    let mut server = Server::new(Timestamp::now(), 2);
    furnish(&mut server, NODES);
    let mut kubelets = Cluster::of_kubelets(&server);
    teach_images(&mut kubelets, &server);
    let real = ControlPlane::start(server, Some(kubelets), &[CONTROLLER_MANAGER, SCHEDULER]);
    let outcomes = in_parallel(scripts, |script| {
        compare(script, &real).map_err(|failure| format!("{}: {failure}", script.name))
    });
    scripts
        .iter()
        .zip(outcomes)
        .filter_map(|(script, outcome)| Some((*script, outcome.err()?)))
        .collect()
}

fn compare(script: &Script, real: &ControlPlane) -> Result<(), String> {
    let course = our_course(script, World::new(NODES));
    let mut witness = real.live.with_server(|server| begin(script, server));
    let account = Key::new(KindId::SERVICE_ACCOUNT, &witness.namespace, "default");
    eventually("the controller manager works", || {
        real.live.with_server(|server| server.get(&account).map(drop))
    });
    let mut failures = String::new();
    for ((number, step), ours) in (1..).zip(&script.steps).zip(course) {
        if real.live.with_server(|server| step.take(server, &witness.namespace)) != ours.accepted {
            failures += &format!("step {number} was accepted on one side only\n");
        }
        let patience =
            PATIENCE + Duration::from_secs_f64(if script.slow { step.seconds } else { 0.0 });
        let look = || real.live.with_server(|server| witness.summary(server, &script.order));
        if step.seconds > 0.0
            && let Err(real) = await_state(&ours.summary, patience, look)
        {
            failures += &format!("after step {number}\n{}", differences(&real, &ours.summary));
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(failures) }
}

/// Waits until `look` gives `expected`, and keeps giving it. Fails with what it gave last.
fn await_state(
    expected: &Json,
    patience: Duration,
    mut look: impl FnMut() -> Json,
) -> Result<(), Json> {
    let (start, mut since, mut seen) = (Instant::now(), Instant::now(), Json::Null);
    loop {
        thread::sleep(POLL);
        let before = std::mem::replace(&mut seen, look());
        if seen != before {
            since = Instant::now();
        }
        if seen == *expected && since.elapsed() > HOLD {
            return Ok(());
        }
        if since.elapsed() > patience || start.elapsed() > 3 * patience {
            return Err(seen);
        }
    }
}

fn begin(script: &Script, server: &mut Server) -> Witness {
    let namespace = format!("script-{:x}", FxBuildHasher.hash_one(&script.name));
    let witness = Witness::new(&namespace, script.alone, server);
    let manifest =
        yaml(&format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: {namespace}}}}}"));
    server
        .call(
            &Request::new("user", Verb::Create, Key::new(KindId::NAMESPACE, "", "")).body(manifest),
        )
        .unwrap();
    witness
}

fn teach_images(cluster: &mut Cluster, server: &Server) {
    for (image, behaviour) in IMAGES {
        cluster.behave(server, PodMatch::Image(image.into()), behaviour);
    }
}
