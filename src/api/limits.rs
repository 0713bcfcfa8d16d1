//! How much a request may ask of the server.

use crate::json::Json;

/// The largest request body.
pub const BODY_BYTES_MAX: usize = 3 << 20;

/// The largest object that etcd takes by default.
pub const OBJECT_BYTES_MAX: usize = 3 << 19;

pub const PATCH_OPERATIONS_MAX: usize = 10_000;

/// The most warnings in one answer.
pub const WARNINGS_MAX: usize = 100;

/// The deepest nesting that this server walks.
pub const DEPTH_MAX: usize = 128;

/// The deepest nesting that the real server reads.
pub const REAL_DEPTH_MAX: usize = 10_000;

/// How many maps and lists lie around the innermost value.
pub fn depth(value: &Json) -> usize {
    match value {
        Json::List(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Json::Map(map) => {
            1 + map.entries().iter().map(|(_, value)| depth(value)).max().unwrap_or(0)
        }
        _ => 0,
    }
}
