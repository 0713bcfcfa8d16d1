//! A deterministic Kubernetes simulator that checks whether real, unmodified operators converge.

#[macro_use]
mod json;
mod aside;

#[doc(hidden)]
pub mod choice;

#[doc(hidden)]
pub mod expr;

#[doc(hidden)]
pub mod api;

#[doc(hidden)]
pub mod cluster;

#[doc(hidden)]
pub mod serve;

#[doc(hidden)]
pub mod driver;

#[doc(hidden)]
pub mod scenario;

#[doc(hidden)]
pub mod engine;

mod check;
mod explore;
mod report;
mod sim;

#[cfg(feature = "operators")]
mod reference;

#[cfg(feature = "operators")]
pub mod operators;

#[cfg(feature = "cli")]
mod cli;

#[doc(hidden)]
pub use json::diff;
pub use json::{Json, Map, Text};

pub use check::{Holds, Request, State};
pub use driver::rust::{Body, Context, Exit, Service};
pub use report::{Report, Verdict};
pub use scenario::InputError;
pub use sim::{Live, Sim, Suite};
