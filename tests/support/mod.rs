//! What the test binaries share. Each includes it with `#[path = "../support/mod.rs"] mod support;`.

#![allow(dead_code, unused_imports, reason = "no test binary uses all of it")]

mod api;
mod client;
mod normalise;
mod real;
#[cfg(feature = "cli")]
mod served;

use std::time::{Duration, Instant};

pub use api::{Api, Call, Reply};
pub use client::Client;
use kube_settle::Json;
pub use normalise::Normaliser;
pub use real::RealCluster;
#[cfg(feature = "cli")]
pub use served::{Process, Served};

pub type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

/// Polls in real time until `probe` gives something, and panics after a minute.
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep((start.elapsed() / 10).min(Duration::from_millis(100)));
    }
}

/// One line for each innermost field in which two values differ.
pub fn differences(expected: &Json, actual: &Json) -> String {
    let show = |value: &Json| if value.is_null() { "nothing".into() } else { value.to_string() };
    let lines = kube_settle::diff(expected, actual).into_iter().map(|difference| {
        let (expected, actual) = (show(&difference.old), show(&difference.new));
        format!("  {}: expected {expected}, got {actual}\n", difference.path)
    });
    lines.collect()
}
