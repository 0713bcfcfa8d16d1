//! Keeps one-off work from disturbing a run.

/// Runs `work` on a scratch thread.
///
/// Each `std::collections::HashMap` made on a thread moves the keys of the next one. A cache that
/// the first run fills and later runs find full would so change the map order that a controller
/// sees. Whatever fills such a cache through a library (regular expressions, CEL) goes through here.
pub fn aside<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
