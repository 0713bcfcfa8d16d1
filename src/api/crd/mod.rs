//! CustomResourceDefinitions, and the objects of the kinds that they define.

mod constraints;
mod definition;
mod instance;
mod lifecycle;

pub use constraints::Constraints;
pub use definition::{fill_defaults, prepare_definition, validate_definition};
pub use instance::{admit_instance, prepare_instance, validate_instance};
pub use lifecycle::{begin_deletion, follow_up};
