//! What one run of a search costs: against its controllers' own time, and on one core against two.

mod support;

use kube_settle::{Sim, Suite};
use support::{Bench, timed};

/// A campaign this long makes its one-off costs small.
const RUNS: u64 = 150;

fn main() {
    let mut bench = Bench::new();
    for file in
        ["cloneset/under-replication", "kubeblocks/flat-ordinals", "clickhouse/max-number-per-node"]
    {
        let sim = Sim::from_file(format!("scenarios/{file}.ron"))
            .suite(Suite::reference())
            .variant("fixed");
        let mut shares = Vec::new();
        let one = bench.mean(&format!("{file}, one core"), |seed| {
            timed(|| shares.push(sim.clone().jobs(1).seed(seed).fuzz(RUNS).controller_share()))
        });
        let two = bench.mean(&format!("{file}, two cores"), |seed| {
            timed(|| sim.clone().jobs(2).seed(seed).fuzz(RUNS))
        });
        println!(
            "{file}: {:.0} runs a second on one core, {:.2}x that on two; a run takes {:.2}x its controller's time\n",
            RUNS as f64 / one,
            one / two,
            shares.len() as f64 / shares.iter().sum::<f64>(),
        );
    }
}
