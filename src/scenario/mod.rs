//! Scenarios: RON files and their manifests, read into what the engine runs.

mod action;
mod check;
mod condition;
mod error;
mod export;
mod field;
mod format;
mod manifest;
mod model;
mod outside;
mod reader;
mod source;
mod steps;
mod target;
mod text;
mod values;
mod yaml;

pub use action::Action;
pub use condition::{Condition, Explanation, Remembered, RequestView, Scope, Truth};
pub use error::{InputError, Place};
pub use field::FieldPath;
pub use manifest::manifests_below;
pub use model::{
    Aim, ControllerSpec, Expectation, Injection, Launch, Named, Program, Scenario, Settling, Step,
    StepKind, Variant,
};
pub use outside::{Printed, Scripted, StandInSpec, Wildcard};
pub use target::Target;
