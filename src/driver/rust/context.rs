//! What a Rust controller is started with, and how it may end.

use super::Service;
use crate::driver::Boot;

/// What a controller gets each time that it starts.
#[derive(Clone)]
pub struct Context {
    pub(super) boot: Boot,
    pub(super) service: Service,
}

impl Context {
    /// A client of the simulated cluster, whose default namespace is `default`.
    #[cfg(feature = "kube")]
    pub fn client(&self) -> kube::Client {
        kube::Client::new(self.service(), "default")
    }

    /// The simulated cluster as a tower service, for `Client::new` of any version of kube.
    pub fn service(&self) -> Service {
        self.service.clone()
    }

    /// An HTTP client for the scenario's stand-ins. It takes requests with whole URLs.
    pub fn http(&self) -> Service {
        self.service.elsewhere()
    }

    /// The controller's name in the scenario.
    pub fn name(&self) -> &str {
        &self.boot.name
    }

    /// The variant under test, or `""` if the scenario has none.
    pub fn variant(&self) -> &str {
        &self.boot.variant
    }

    /// The arguments that the scenario gives it.
    pub fn args(&self) -> &[String] {
        &self.boot.args
    }

    /// A variable of the environment that the scenario gives it.
    pub fn env(&self, name: &str) -> Option<&str> {
        self.boot.env.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// What a controller's future may return: `()` or a `Result`.
///
/// After an error the controller is started again, as its pod would be. After success the tasks
/// that it spawned go on.
pub trait Exit {
    /// The error, as text.
    fn into_result(self) -> Result<(), String>;
}

impl Exit for () {
    fn into_result(self) -> Result<(), String> {
        Ok(())
    }
}

impl Exit for std::convert::Infallible {
    fn into_result(self) -> Result<(), String> {
        match self {}
    }
}

impl<T, E: std::fmt::Display> Exit for Result<T, E> {
    fn into_result(self) -> Result<(), String> {
        self.map(drop).map_err(|error| format!("{error:#}"))
    }
}
