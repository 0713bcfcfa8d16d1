//! Label and field selectors.

use super::Error;
use crate::json::Json;

/// The default selects everything.
#[derive(Clone, Debug, Default)]
pub struct LabelSelector {}

impl LabelSelector {
    /// Reads the text form, such as `app=web,tier in (a,b)`.
    pub fn parse(text: &str) -> Result<LabelSelector, Error> {
        todo!("{text}")
    }

    /// Reads `{matchLabels, matchExpressions}`. `Null` selects nothing, and `{}` everything.
    pub fn from_json(selector: &Json) -> Result<LabelSelector, Error> {
        todo!("{selector}")
    }

    pub fn matches(&self, labels: &Json) -> bool {
        todo!("{labels}")
    }
}

/// The default selects everything.
#[derive(Clone, Debug, Default)]
pub struct FieldSelector {}
