//! Every choice of a run goes through here.
//!
//! Left alone, each step happens as soon as it can: that is the calm run. Before a step the engine
//! asks a [`Chooser`] whether to depart from that, so a run is told in full by its [`Departure`]s.
//! They name steps by content, not by position, and so survive each other's removal.

mod fault;
mod twist;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::json::Text;
pub use fault::{Fault, Faults};
pub use twist::Twist;

/// A step, named by what it does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    /// A controller, a part of the cluster, or `scenario`.
    pub actor: Text,
    /// Such as `create`, `patch status` or `sees modified`.
    pub action: Text,
    /// Such as `pod/web-#1`, with generated parts of the name numbered by first appearance.
    pub object: Text,
    /// Counts steps that are otherwise alike, from 1.
    pub nth: u32,
}

/// What sort of step is about to happen, which decides the twists that it can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stage {
    Read,
    Write,
    Reply,
    Event,
    /// A part of the cluster acts.
    Move,
    /// The scenario's next action.
    Script,
    /// Kubernetes allows this many outcomes.
    Pick(u32),
}

/// The moment before a step.
pub struct Point<'a> {
    pub site: &'a Site,
    pub stage: Stage,
    /// The milliseconds of delay that this run may still inject.
    pub delay_left: u32,
}

pub trait Chooser {
    /// Asked once for each step. `None` is the calm choice.
    fn choose(&mut self, point: &Point<'_>) -> Option<Twist>;
}

/// One way in which a run left the calm one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Departure {
    pub at: Site,
    pub twist: Twist,
}

/// Takes the given departures and no others. With none, that is the calm run.
impl Chooser for &[Departure] {
    fn choose(&mut self, point: &Point<'_>) -> Option<Twist> {
        self.iter().find(|departure| departure.at == *point.site).map(|departure| departure.twist)
    }
}

impl fmt::Display for Site {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.actor, self.action)?;
        if !self.object.is_empty() {
            write!(formatter, " {}", self.object)?;
        }
        if self.nth > 1 {
            write!(formatter, " (number {})", self.nth)?;
        }
        Ok(())
    }
}

impl fmt::Display for Departure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.at, self.twist)
    }
}
