//! Scenarios: RON files and their manifests, read into what the engine runs.

mod action;
mod condition;
mod error;
mod model;
mod target;

pub use action::Action;
pub use condition::{Condition, Explanation, Remembered, RequestView, Scope, Truth};
pub use error::{InputError, Place};
pub use model::{
    ControllerSpec, Expectation, Injection, Launch, Named, Program, Scenario, Settling, Step,
    StepKind, Variant,
};
pub use target::Target;
