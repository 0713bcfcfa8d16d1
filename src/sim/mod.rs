//! The public face: one scenario in a test, or a suite of them.

mod builder;
mod harness;
mod live;
mod relaunch;
mod session;
mod snapshot;
mod suite;

pub use builder::Sim;
pub use harness::{MARKER, Runner};
pub use live::Live;
pub use session::{Session, Task};
pub use suite::{Selection, Suite};
