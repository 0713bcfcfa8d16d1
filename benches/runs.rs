//! What one run of a search costs, on one core and on all.

use std::time::Instant;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use kube_settle::{Sim, Suite};

/// A campaign this long makes its one-off costs small.
const RUNS: u64 = 200;

fn search(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("search");
    group
        .sample_size(10)
        .sampling_mode(criterion::SamplingMode::Flat)
        .throughput(Throughput::Elements(RUNS));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    for (name, file) in
        [("cloneset", "cloneset/under-replication"), ("kubeblocks", "kubeblocks/flat-ordinals")]
    {
        let sim = Sim::from_file(format!("scenarios/{file}.ron"))
            .suite(Suite::reference())
            .variant("fixed")
            .faults(&[]);
        for (label, jobs) in [("one core", 1), ("all cores", cores)] {
            group.bench_function(format!("{name}/{label}"), |bencher| {
                bencher.iter_custom(|campaigns| {
                    let began = Instant::now();
                    (0..campaigns)
                        .for_each(|seed| drop(sim.clone().jobs(jobs).seed(seed).fuzz(RUNS)));
                    began.elapsed()
                });
            });
        }
    }
}

criterion_group!(benches, search);
criterion_main!(benches);
