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

#[cfg(feature = "operators")]
pub mod operators;

#[cfg(feature = "cli")]
pub mod cli;

#[doc(hidden)]
pub use json::diff;
pub use json::{Json, Map, Text};
