//! CustomResourceDefinitions, and the objects of the kinds that they define.

mod compiled;
mod constraints;
mod definition;
mod format;
mod instance;
mod lifecycle;
mod rules;
mod structural;
mod typing;

pub use compiled::expression;
pub use constraints::Constraints;
pub use definition::{fill_defaults, prepare_definition, validate_definition};
pub use instance::{admit_instance, prepare_instance, validate_instance};
pub use lifecycle::{begin_deletion, follow_up, register};
