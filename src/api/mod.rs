//! The API server, as a synchronous state machine: a request goes in, and an answer and changes
//! come out. Time and randomness are handed in.

mod call;
mod condition;
mod crd;
mod cron;
mod delete;
mod discovery;
mod error;
mod field;
pub mod fields;
mod kind;
mod kinds;
mod limits;
pub mod names;
mod object;
mod openapi;
mod patch;
mod pods;
mod quantity;
mod read;
mod registry;
mod request;
mod resource;
mod review;
mod scale;
pub mod schema;
mod selector;
mod server;
mod store;
mod table;
mod watch;
mod wire;
mod write;

pub use cron::Schedule;
pub use error::{Cause, Error, Subject};
pub use field::{Causes, Field};
pub use kind::{Kind, KindId, Version};
pub use limits::BODY_BYTES_MAX;
pub use object::{Change, Key, Object, Revision};
pub use patch::{json_patch, merge_patch};
pub use quantity::{Quantity, QuantityError};
pub use request::{Answer, Freshness, Options, PatchType, Propagation, Request, Rest, Verb};
pub use selector::{FieldSelector, LabelSelector};
pub use server::Server;
pub use watch::{EventType, Watch, WatchEvent};
pub use wire::{Caller, Exchange, Route};
