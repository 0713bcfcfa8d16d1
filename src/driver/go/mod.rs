//! Go controllers, in lockstep.
//!
//! The program is built against a standard library that has one thread, a virtual clock and seeded
//! randomness. It is started once, as a template, and each life is a fork of that.

mod build;
mod life;
pub mod module;
mod overlay;
mod stack;
mod template;
mod wire;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use self::build::Program;
use self::life::Life;
use self::template::Template;
use super::{Boot, Driver, Launcher};
use crate::aside::aside;

/// A `main` package that calls `settle.Main`.
pub struct GoController {
    program: Program,
    spares: Spares,
}

/// Templates whose last life has ended.
#[derive(Clone, Default)]
struct Spares(Arc<Mutex<Vec<Template>>>);

impl GoController {
    /// Builds the package, unless this process has already.
    pub fn build(package: &Path) -> Result<GoController, String> {
        Program::build(package).map(GoController::of)
    }

    /// The package as another process has just built it.
    pub fn built(package: &Path) -> Result<GoController, String> {
        Program::locate(package).map(GoController::of)
    }

    fn of(program: Program) -> GoController {
        GoController { program, spares: Spares::default() }
    }
}

impl Launcher for GoController {
    fn launch(&self, boot: &Boot) -> Result<Box<dyn Driver>, String> {
        let template = match self.spares.take(boot) {
            Some(template) => template,
            None => aside(|| Template::start(&self.program, boot))?,
        };
        Ok(Box::new(Life::new(template, boot, self.spares.clone())))
    }
}

impl Spares {
    fn take(&self, boot: &Boot) -> Option<Template> {
        let mut spares = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let index = spares.iter().position(|template| template.suits(boot))?;
        let mut template = spares.swap_remove(index);
        drop(spares);
        template.await_life().ok().map(|()| template)
    }

    fn put(&self, template: Template) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(template);
    }
}
