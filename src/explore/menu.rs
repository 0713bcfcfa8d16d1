//! The twists worth trying at each sort of step.

use crate::choice::{Faults, Stage, Twist};

/// Long enough for a pod to start and for a controller to finish all that it can.
pub const LONG: u32 = 3_000;
/// Lets a few other steps go first.
const SHORT: u32 = 4;

/// The twists that `faults` allows at a stage, each with its rank. Lower ranks find bugs sooner.
pub fn menu(stage: Stage, faults: Faults) -> impl Iterator<Item = (Twist, u32)> {
    let twists: &[(Twist, u32)] = match stage {
        Stage::Event => &[
            (Twist::Delay(LONG), 0),
            (Twist::Batch(LONG), 3),
            (Twist::Lose, 3),
            (Twist::Expire, 4),
            (Twist::Delay(SHORT), 5),
            (Twist::CrashBefore, 6),
            (Twist::RestartBehind(20), 6),
            (Twist::LoseNode, 6),
            (Twist::Silence, 6),
            (Twist::RestartBehind(200), 7),
            (Twist::CloseWatch, 8),
        ],
        Stage::Write => &[
            (Twist::CrashAfter, 1),
            (Twist::Delay(LONG), 2),
            (Twist::Refuse(500), 2),
            (Twist::LoseReply, 2),
            (Twist::Conflict, 3),
            (Twist::RestartBehind(5), 4),
            (Twist::Delay(SHORT), 5),
            (Twist::Refuse(429), 8),
        ],
        Stage::Read => &[(Twist::Refuse(504), 2), (Twist::Delay(LONG), 4), (Twist::Refuse(429), 8)],
        Stage::Reply => &[(Twist::Delay(LONG), 5), (Twist::Delay(SHORT), 7)],
        Stage::Move => &[(Twist::Delay(LONG), 4), (Twist::Delay(SHORT), 7)],
        Stage::Script => &[
            (Twist::Early(0), 0),
            (Twist::Recreate, 2),
            (Twist::Early(SHORT), 2),
            (Twist::Early(16), 3),
            (Twist::Delay(LONG), 4),
        ],
        Stage::Pick(_) => &[(Twist::Pick(1), 2), (Twist::Pick(2), 4), (Twist::Pick(3), 5)],
    };
    twists
        .iter()
        .copied()
        .filter(move |(twist, _)| twist.fault(stage).is_some_and(|fault| faults.has(fault)))
}
