//! The ways in which a step can depart from the calm run.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Fault, Stage};

/// What happens to a step instead of happening promptly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Twist {
    /// The step waits this many milliseconds. A watch's later events wait behind it.
    Delay(u32),
    /// The watch waits this many milliseconds, then delivers all that it has at once.
    Batch(u32),
    /// The scenario acts after this many more steps, without waiting for the cluster to go idle.
    Early(u32),
    /// Takes another of the outcomes that Kubernetes allows, such as another feasible node.
    Pick(u32),
    /// The request is refused with this code, and not applied.
    Refuse(u16),
    /// The write is applied, and the connection breaks before the reply.
    LoseReply,
    /// Another writer changes the object's resourceVersion just before the write.
    Conflict,
    CrashBefore,
    CrashAfter,
    /// The controller crashes, and restarts onto a server that is this many revisions behind.
    RestartBehind(u32),
    /// The same, but only one kind is behind: that which the user changed at that revision, or next.
    RestartKindBehind(u32),
    /// The watch closes before this event. The client resumes where it was.
    CloseWatch,
    /// The watch delivers nothing more until it times out.
    Silence,
    /// The watch ends with 410 Gone, so that its events are never seen.
    Expire,
    /// Someone deletes the pod or owned object that this event is about.
    Lose,
    /// The node of the pod that this event is about goes dark for ten minutes.
    LoseNode,
    /// The user deletes the object that the step wrote, and creates it again as soon as it is gone.
    Recreate,
}

impl Twist {
    /// The kind of fault that this is at a stage, or `None` if it cannot happen there.
    pub fn fault(self, stage: Stage) -> Option<Fault> {
        use Stage::{Event, Move, Read, Reply, Script, Write};
        Some(match (self, stage) {
            (Twist::Delay(_), Read | Write | Reply) => Fault::SlowRequest,
            (Twist::Delay(_), Event) => Fault::Lag,
            (Twist::Delay(_), Move) => Fault::SlowCluster,
            (Twist::Delay(_) | Twist::Early(_), Script) => Fault::UserTiming,
            (Twist::Batch(_), Event) => Fault::Batch,
            (Twist::Pick(index), Stage::Pick(count)) if index < count => Fault::Placement,
            (Twist::Refuse(_), Read | Write) => Fault::Errors,
            (Twist::LoseReply, Write) => Fault::LostReply,
            (Twist::Conflict, Write) => Fault::Conflict,
            (Twist::CrashBefore | Twist::CrashAfter, Read | Write | Event) => Fault::Crash,
            (Twist::RestartBehind(_) | Twist::RestartKindBehind(_), Read | Write | Event) => {
                Fault::StaleRestart
            }
            (Twist::CloseWatch, Event) => Fault::CloseWatch,
            (Twist::Silence, Event) => Fault::SilentWatch,
            (Twist::Expire, Event) => Fault::ExpireWatch,
            (Twist::Lose, Event) => Fault::ObjectLoss,
            (Twist::LoseNode, Event) => Fault::NodeLoss,
            (Twist::Recreate, Script) => Fault::Recreate,
            _ => return None,
        })
    }

    /// The milliseconds that it takes from a run's allowance of delay.
    pub fn delay(self) -> u32 {
        match self {
            Twist::Delay(millis) | Twist::Batch(millis) => millis,
            _ => 0,
        }
    }
}

impl fmt::Display for Twist {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let span = Duration::from_millis(self.delay().into());
        match self {
            Twist::Delay(_) => write!(formatter, "comes {span:?} late"),
            Twist::Batch(_) => {
                write!(formatter, "comes {span:?} late, in one batch with what follows")
            }
            Twist::Early(steps) => write!(formatter, "comes early, after {steps} steps"),
            Twist::Pick(index) => write!(formatter, "takes choice {}", index + 1),
            Twist::Refuse(code) => write!(formatter, "is refused with {code}"),
            Twist::LoseReply => write!(formatter, "is applied, but the reply is lost"),
            Twist::Conflict => write!(formatter, "another writer gets there first"),
            Twist::CrashBefore => write!(formatter, "the controller crashes just before"),
            Twist::CrashAfter => write!(formatter, "the controller crashes just after"),
            Twist::RestartBehind(revisions) => {
                write!(
                    formatter,
                    "the controller restarts onto a server {revisions} revisions behind"
                )
            }
            Twist::RestartKindBehind(revisions) => write!(
                formatter,
                "the controller restarts onto a server {revisions} revisions behind in one kind"
            ),
            Twist::CloseWatch => write!(formatter, "the watch closes first"),
            Twist::Silence => write!(formatter, "the watch goes silent"),
            Twist::Expire => write!(formatter, "the watch expires with 410 instead"),
            Twist::Lose => write!(formatter, "someone deletes the object"),
            Twist::LoseNode => write!(formatter, "its node is lost"),
            Twist::Recreate => write!(formatter, "the user then deletes and recreates the object"),
        }
    }
}
