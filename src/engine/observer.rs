//! How checks and reports see a run.

use super::{Entry, Names, Setup};
use crate::api::{Key, Server};
use crate::driver::Millis;
use crate::json::Text;
use crate::scenario::{InputError, Named, Place, Remembered, Scope};

pub trait Observer {
    /// Sees each entry, with the state just after it.
    fn see(&mut self, entry: &Entry, view: &mut View<'_>) -> Result<(), InputError>;

    /// Whether it would fail the run for something that a controller's long timer may yet put right.
    fn needs_time(&mut self, _view: &View<'_>) -> bool {
        false
    }

    /// Called once, when faults have stopped and the cluster has settled for the last time.
    fn finish(&mut self, _view: &mut View<'_>) {}

    /// Called last, however the run ended.
    fn end(&mut self, _view: &View<'_>) {}
}

/// A check that did not hold.
#[derive(Clone, Debug, Default)]
pub struct Failure {
    pub check: Text,
    pub message: String,
    /// What the check saw: expressions or fields, and their values.
    pub values: Vec<(String, String)>,
    /// The objects that it is about.
    pub objects: Vec<Key>,
    pub place: Option<Place>,
    /// Whether more time might have put it right. In real time it then decides nothing.
    pub overdue: bool,
    /// Filled in by [`View::fail`].
    pub step: u32,
    pub at: Millis,
}

impl Failure {
    pub fn new(check: impl Into<Text>, message: impl Into<String>) -> Failure {
        Failure { check: check.into(), message: message.into(), ..Failure::default() }
    }

    pub fn about(self, objects: impl IntoIterator<Item = Key>) -> Failure {
        Failure { objects: objects.into_iter().collect(), ..self }
    }

    pub fn overdue(self) -> Failure {
        Failure { overdue: true, ..self }
    }

    /// The failure of a scenario's condition, with the values that it saw.
    pub fn of_condition(named: &Named, outcome: &str, scope: Scope<'_>) -> Failure {
        let explanation = named.condition.explain(scope);
        let source: Vec<&str> = named.condition.source().split_whitespace().collect();
        let failure = Failure::new(named.name.clone(), format!("{outcome}: {}", source.join(" ")));
        Failure { values: explanation.values, ..failure.about(explanation.objects) }
    }
}

pub type Origins = indexmap::IndexMap<Key, Text, rustc_hash::FxBuildHasher>;

/// A run, as it stands.
pub struct View<'a> {
    pub setup: &'a Setup,
    pub server: &'a Server,
    pub names: &'a Names,
    pub remembered: &'a Remembered,
    /// Who created each object, oldest first. Events are left out.
    pub origins: &'a Origins,
    /// Whether no controller is stopped or paused.
    pub all_running: bool,
    pub step: u32,
    pub now: Millis,
    pub(super) failures: &'a mut Vec<Failure>,
}

impl<'a> View<'a> {
    pub fn scope(&self) -> Scope<'a> {
        Scope { server: self.server, remembered: self.remembered, request: None }
    }

    /// Keeps the first failure of each check that the scenario has not waived.
    pub fn fail(&mut self, failure: Failure) {
        if !self.has_failed(&failure.check) && !self.setup.waives(&failure.check) {
            self.failures.push(Failure { step: self.step, at: self.now, ..failure });
        }
    }

    pub fn failures(&self) -> &[Failure] {
        self.failures
    }

    /// Whether no check has failed.
    pub fn is_sound(&self) -> bool {
        self.failures.is_empty()
    }

    pub fn has_failed(&self, check: &str) -> bool {
        self.failures.iter().any(|failure| failure.check == check)
    }

    /// Such as `pod/web-#1`.
    pub fn name(&self, key: &Key) -> Text {
        self.names.of(self.server, key)
    }
}
