//! What the benchmarks share.

use std::time::Duration;

use criterion::{Criterion, SamplingMode};

/// As in the `settle` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Times pieces of work, and hands back their means so that ratios come from one run.
pub struct Bench(Criterion);

impl Bench {
    pub fn new() -> Bench {
        let brief = Criterion::default()
            .sample_size(10)
            .warm_up_time(Duration::from_millis(200))
            .measurement_time(Duration::from_secs(1));
        Bench(brief.configure_from_args())
    }

    /// The mean in seconds of what `work` returns. It is told how many turns came before. NaN if the
    /// command line leaves this one out.
    pub fn mean(&mut self, name: &str, mut work: impl FnMut(u64) -> Duration) -> f64 {
        let (mut turns, mut total) = (0, Duration::ZERO);
        let mut group = self.0.benchmark_group(env!("CARGO_CRATE_NAME"));
        group.sampling_mode(SamplingMode::Flat).bench_function(name, |bencher| {
            bencher.iter_custom(|count| {
                let time: Duration = (turns..turns + count).map(&mut work).sum();
                (turns, total) = (turns + count, total + time);
                time
            });
        });
        total.as_secs_f64() / turns as f64
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let began = std::time::Instant::now();
    let _result = work();
    began.elapsed()
}
