//! A deterministic Kubernetes simulator that checks whether real, unmodified operators converge.
//!
//! An in-memory API server, scheduler and kubelet drive your controller one request at a time,
//! under virtual time. [`Sim`] runs, searches or hand-drives one scenario from a test. [`Suite`]
//! turns a folder of scenarios into tests with snapshots, or into a command line.
//!
#![cfg_attr(feature = "operators", doc = include_str!("../docs/rust.md"))]
#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, unused_imports, reason = "some parts serve only the command line")
)]

#[macro_use]
mod json;
mod aside;

// The hidden modules are open to this package's own tests, and promise nothing to others.
#[doc(hidden)]
pub mod api;
mod check;
mod choice;
#[cfg(feature = "cli")]
mod cli;
#[doc(hidden)]
pub mod cluster;
mod driver;
mod engine;
mod entry;
mod explore;
mod expr;
#[cfg(feature = "operators")]
pub mod operators;
#[cfg(feature = "operators")]
mod reference;
mod report;
#[doc(hidden)]
pub mod scenario;
#[doc(hidden)]
pub mod serve;
mod sim;

pub use check::{Holds, Request, State};
pub use driver::rust::{Body, Context, Exit, Service};
#[doc(hidden)]
pub use json::diff;
pub use json::{Json, Map, Text};
pub use report::{Report, Verdict};
pub use scenario::InputError;
pub use sim::{Live, Sim, Suite};
