//! Small kube-rs controllers. Most have the mechanism of one public bug report, and a variant
//! `fixed` without it. No scenario scripts a fault.

mod client;
mod objects;
mod operator;

pub mod copied_labels;
pub mod defaulted_drift;
pub mod dropped_delete;
pub mod early_ready;
pub mod empty_list;
pub mod failed_read;
pub mod finalizer_overwrite;
pub mod forgotten_role;
pub mod generation_filter;
pub mod immutable_field;
pub mod interrupted_resize;
pub mod map_order;
pub mod missing_pod;
pub mod ordinary_database;
pub mod ordinary_web;
pub mod orphaned_finalizer;
pub mod rebuilt_children;
pub mod replicas_reset;
pub mod stale_count;
pub mod stale_deletion;
pub mod stale_resize;
pub mod status_timestamp;
pub mod strict_budget;

use kube_settle::Sim;

/// What every controller here is written with.
mod prelude {
    pub use kube_settle::Sim;
    pub use serde_json::{Value, json};

    pub use super::client::Cx;
    pub use super::objects::*;
    pub use super::operator::{Operator, Outcome, after, done, stale_lists};
    pub use super::{Pattern, scenario};
}

pub struct Pattern {
    pub name: &'static str,
    /// The check that finds the bug.
    pub check: &'static str,
    sim: fn() -> Sim,
}

impl Pattern {
    pub fn faulty(&self) -> Sim {
        (self.sim)().variant("faulty")
    }

    pub fn fixed(&self) -> Sim {
        (self.sim)().variant("fixed")
    }
}

/// A scenario with these fields. In them, `APP` stands for the head of the manifest of `app/web`.
pub fn scenario(fields: &str) -> Sim {
    let head = "apiVersion: example.com/v1, kind: App, metadata: {name: web}";
    Sim::from_ron(format!("Scenario({})", fields.replace("APP", head)))
        .crds(objects::APP.definition())
        .crds(objects::LISTENER.definition())
}
