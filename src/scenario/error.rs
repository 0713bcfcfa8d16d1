//! Bad input, and where it is.

use std::fmt;
use std::sync::Arc;

/// A place in a scenario or a manifest. Lines and columns count from 1; 0 is unknown.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Place {
    pub file: Arc<str>,
    pub line: u32,
    pub column: u32,
}

/// Something wrong with a scenario or a manifest, as opposed to the controller under test.
#[derive(Clone, Debug, PartialEq, thiserror::Error, serde::Serialize, serde::Deserialize)]
#[error("{place}: {cause}")]
pub struct InputError {
    pub place: Place,
    pub cause: String,
}

impl Place {
    pub fn error(&self, cause: impl fmt::Display) -> InputError {
        InputError { place: self.clone(), cause: cause.to_string() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.file)?;
        [self.line, self.column]
            .iter()
            .take_while(|n| **n > 0)
            .try_for_each(|n| write!(formatter, ":{n}"))
    }
}
