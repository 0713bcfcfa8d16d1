//! The step loop: virtual time, the wire between controllers and server, faults, and the script.
//!
//! A step serves one request, delivers one reply or watch event, makes one move of the cluster or
//! takes one action of the scenario. Each costs a millisecond, since a frozen clock hides loops.

mod admitting;
mod agenda;
mod channels;
mod choices;
mod controllers;
mod entry;
mod fields;
mod losses;
mod moves;
mod names;
mod observer;
mod outside;
mod pod_access;
mod probing;
mod real_time;
mod requests;
mod run;
mod rut;
mod script;
mod setup;
mod stand_ins;
mod stillness;
mod user;
mod waiting;
mod watches;
mod webhooks;

pub use entry::{Called, Cause, Entry, Served, What};
pub use fields::{brief, brief_pair, changed_fields, spelled};
pub use names::Names;
pub use observer::{Failure, Observer, View};
pub use probing::Pace;
pub use run::{Halt, Run};
pub use setup::{Attached, Setup};

/// The writer of whatever the scenario's steps do.
pub const SCENARIO: &str = "scenario";
/// The writer of whatever an injected fault does.
pub const FAULT: &str = "fault";

/// The checks that the engine makes itself, because a run cannot go on without them.
pub mod verdicts {
    pub const QUIET: &str = "quiet";
    pub const NO_PANIC: &str = "no panic";
    pub const NO_HANG: &str = "no hang";
    pub const STEPS_APPLY: &str = "steps apply";
    pub const DRAIN_ENDS: &str = "drain ends";
}
