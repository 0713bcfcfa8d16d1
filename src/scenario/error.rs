//! Bad input, and where it is.

use std::fmt;
use std::path::Path;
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
    /// A file as a whole.
    pub fn file(path: &Path) -> Place {
        Place { file: path.to_string_lossy().into(), line: 0, column: 0 }
    }

    /// The first character of a file.
    pub(super) fn start(path: &Path) -> Place {
        Place { line: 1, column: 1, ..Place::file(path) }
    }

    /// The end of `text`, which begins here.
    pub(super) fn after(&self, text: &str) -> Place {
        let last_line = text.rsplit('\n').next().unwrap_or_default();
        self.within(text.matches('\n').count() + 1, last_line.chars().count() + 1)
    }

    /// A line and column of a text that begins here.
    pub(super) fn within(&self, line: usize, column: usize) -> Place {
        let (lines, columns) = (line.saturating_sub(1) as u32, column.saturating_sub(1) as u32);
        let column = if lines == 0 { self.column + columns } else { 1 + columns };
        Place { file: self.file.clone(), line: self.line + lines, column }
    }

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
