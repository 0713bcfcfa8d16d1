//! Every choice of a run goes through here.

mod twist;

pub use twist::Twist;
