//! Patterns and rules, compiled once for the process: large definitions repeat them a great deal,
//! and each run installs its definitions anew.

use std::sync::{Mutex, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::expr::{Expression, Pattern};
use crate::json::Text;

/// Keeps a long-lived server from growing without bound.
const ENTRIES_MAX: usize = 4096;

struct Cache<T>(Mutex<FxHashMap<Text, Result<T, String>>>);

impl<T: Clone> Cache<T> {
    const fn new() -> Cache<T> {
        Cache(Mutex::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    fn get(&self, source: &str, compile: fn(&str) -> Result<T, String>) -> Result<T, String> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= ENTRIES_MAX {
            entries.clear();
        }
        entries.entry(source.into()).or_insert_with(|| compile(source)).clone()
    }
}

pub fn pattern(source: &str) -> Result<Pattern, String> {
    static PATTERNS: Cache<Pattern> = Cache::new();
    PATTERNS.get(source, Pattern::new)
}

pub fn expression(source: &str) -> Result<Expression, String> {
    static EXPRESSIONS: Cache<Expression> = Cache::new();
    EXPRESSIONS.get(source, Expression::compile)
}
