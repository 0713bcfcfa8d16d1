//! The same controller and script, in the simulator and against a real kube-apiserver.
//!
//! Needs etcd and kube-apiserver on `PATH`.

mod live;
mod scripts;
#[path = "../support/mod.rs"]
mod support;
#[path = "../../tests/support/mod.rs"]
mod test_support;

use kube_settle::Sim;
use live::Live;
use scripts::Script;
use support::{Bench, timed};
use test_support::RealCluster;

/// The calm run is made twice, and traced. Orderings of it give the cost of one.
const RUNS: u32 = 100;

fn main() {
    let (mut bench, scripts) = (Bench::new(), scripts::all());
    let cluster = RealCluster::up();
    let live = Live::connect(&cluster);
    let times = scripts.each_ref().map(|script| {
        let (name, sim) = (script.operator.name, simulated(script));
        let run = bench.mean(&format!("{name}, a run of a search"), |seed| {
            timed(|| sim.clone().seed(seed).fuzz(RUNS.into())) / RUNS
        });
        let test =
            bench.mean(&format!("{name}, a whole test"), |_| timed(|| simulated(script).run()));
        live.install(script);
        // The server holds back the first objects of a new definition for two seconds.
        live.play(script);
        (run, test, bench.mean(&format!("{name}, real and warm"), |_| live.play(script)))
    });
    drop((live, cluster));
    // Each start takes seconds and is the same for all, so it is not sampled.
    for (script, (run, test, warm)) in scripts.iter().zip(times) {
        let fresh = timed(|| {
            let cluster = RealCluster::up();
            let live = Live::connect(&cluster);
            live.install(script);
            live.play(script);
            (live, cluster)
        });
        let fresh = fresh.as_secs_f64();
        println!(
            "{}: a run is {:.1}x faster than on a warm server, and {:.0}x than on a fresh one; a whole test {:.1}x and {:.0}x",
            script.operator.name,
            warm / run,
            fresh / run,
            warm / test,
            fresh / test,
        );
    }
}

fn simulated(Script { operator, steps }: &Script) -> Sim {
    let steps = steps.iter().map(|step| {
        let wait = step.awaits.iter().map(|(path, value)| {
            format!("get('{}'){} == {value}", step.target(), path.replace('/', "."))
        });
        let wait = wait.map(|condition| format!("Until({condition:?}, {condition:?}),"));
        format!("Apply({:?}), {}", step.manifest.to_string(), String::from_iter(wait))
    });
    let run = operator.run;
    Sim::from_ron(format!("Scenario(steps: [{}])", String::from_iter(steps)))
        .controller(operator.name, move |context| run(context.client(), "fixed"))
        .crds(operator.crds)
        .faults(&[])
        .jobs(1)
}
