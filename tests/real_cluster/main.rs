//! Holds the cluster to the real kube-controller-manager, kube-scheduler, kubectl and helm.
//!
//! The real programs run against our API server, with our kubelet. These tests take a sample; with
//! `SETTLE_LONG=1` they run everything.

#[cfg(feature = "cli")]
mod clients;
mod control_plane;
mod problem;
mod scheduling;
mod script;
mod summary;
#[path = "../support/mod.rs"]
mod support;
mod workloads;
#[expect(dead_code, reason = "the in-process tests use the rest")]
#[path = "../cluster/world.rs"]
mod world;

fn is_long() -> bool {
    std::env::var_os("SETTLE_LONG").is_some()
}
