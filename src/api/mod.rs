//! The API server, as a synchronous state machine: a request goes in, and an answer and changes
//! come out. Time and randomness are handed in.

mod error;
mod field;
pub mod fields;
mod kind;
mod kinds;
pub mod names;
mod object;
mod quantity;
mod request;
pub mod schema;
mod selector;
mod server;
mod watch;
mod wire;

pub use error::{Cause, Error};
pub use field::{Causes, Field};
pub use kind::{Kind, KindId};
pub use object::{Change, Key, Object, Revision};
pub use quantity::{Quantity, QuantityError};
pub use request::{Answer, Options, PatchType, Propagation, Request, Verb};
pub use selector::{FieldSelector, LabelSelector};
pub use server::Server;
pub use watch::{EventType, Watch, WatchEvent};
pub use wire::{Caller, Exchange, Route};
