//! Rust controllers, in process.
//!
//! Each life of a controller has a tokio runtime of its own, because dropping a runtime is the
//! only way to end every task that the controller spawned.

mod blocking;
mod context;
pub mod fatal;
mod inside;
mod runtime;
#[allow(unsafe_code)]
pub mod seams;
mod service;
mod spans;
mod stand_in;
mod tenant;
mod upgrade;
mod webhooks;

use std::future::Future;
use std::pin::Pin;

pub use context::{Context, Exit};
pub use inside::on_fresh_thread;
pub use service::{Body, Service};
pub use stand_in::StandIn;

use super::{Boot, Driver, Launcher};

type Main = Pin<Box<dyn Future<Output = Result<(), String>>>>;

/// A controller given as a function that returns its main future.
pub struct RustController(std::sync::Arc<dyn Fn(Context) -> Main + Send + Sync>);

impl RustController {
    pub fn new<F>(main: impl Fn(Context) -> F + Send + Sync + 'static) -> RustController
    where
        F: Future<Output: Exit> + 'static,
    {
        RustController(std::sync::Arc::new(move |context| {
            let main = main(context);
            Box::pin(async move { main.await.into_result() })
        }))
    }
}

impl Launcher for RustController {
    fn launch(&self, boot: &Boot) -> Result<Box<dyn Driver>, String> {
        let start = self.0.clone();
        let driver =
            runtime::Life::new(boot, move |context| Box::pin(async move { start(context).await }));
        Ok(Box::new(driver.map_err(|error| format!("cannot start a runtime: {error}"))?))
    }
}
