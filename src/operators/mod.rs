//! Reference reconcilers: Rust reimplementations of operators with known bugs, and of their fixes.
//!
//! They are ordinary kube-rs code and know nothing of the simulator.

mod clickhouse;
mod cloneset;
mod common;
mod kubeblocks;

use futures::future::BoxFuture;

/// A reference controller, and what it needs to run.
pub struct Operator {
    /// What a scenario calls it: `Rust("cloneset")`.
    pub name: &'static str,
    /// The variants that it has. The first runs where a scenario names none.
    pub variants: &'static [&'static str],
    /// Its CustomResourceDefinitions, as YAML documents.
    pub crds: &'static str,
    /// Runs one of its variants until the future is dropped.
    pub run: fn(kube::Client, &str) -> BoxFuture<'static, ()>,
}

/// Every reference controller.
pub fn all() -> Vec<Operator> {
    vec![cloneset::OPERATOR, kubeblocks::OPERATOR, clickhouse::OPERATOR]
}
