//! Searching for failures, and handing each back as the smallest story.

mod campaign;
mod chance;
mod coverage;
mod exhaustive;
mod finding;
mod history;
mod job;
mod lane;
mod menu;
mod noise;
mod pool;
mod real_time;
mod results;
mod search;
mod secrets;
mod shrink;
mod singles;
mod tally;
mod trace;
pub mod worker;

pub use campaign::{Campaign, Effort, Progress};
pub use finding::{Finding, Found, relative};
pub use history::Keep;
pub use job::{Broken, Job, Plan, Subject, SubjectId};
pub use lane::Isolation;
pub use results::{Results, Status};
pub use search::{Method, Shard};
pub use trace::{Deed, Effect, Line, Role, Trace};
