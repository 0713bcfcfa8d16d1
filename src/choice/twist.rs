//! The ways in which a step can depart from the calm run.

use serde::{Deserialize, Serialize};

/// What happens to a step instead of happening promptly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Twist {
    /// The step waits this many milliseconds. A watch's later events wait behind it.
    Delay(u32),
    /// The request is refused with this code, and not applied.
    Refuse(u16),
}
