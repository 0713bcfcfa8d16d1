//! A controller does not exit again and again.

use std::collections::BTreeMap;

use crate::engine::{Entry, Failure, Observer, View, What};
use crate::json::Text;
use crate::scenario::InputError;

pub const NAME: &str = "keeps running";

/// So many exits with nothing new between them are a crash loop.
const EXITS: u32 = 3;

#[derive(Default)]
pub struct KeepsRunning {
    exits: BTreeMap<Text, (u32, String)>,
}

impl Observer for KeepsRunning {
    fn see(&mut self, entry: &Entry, view: &mut View<'_>) -> Result<(), InputError> {
        match &entry.what {
            What::Exited(cause) => {
                let exits = self.exits.entry(entry.actor.clone()).or_default();
                *exits = (exits.0 + 1, cause.clone());
                // In real time there is no waiting to see whether it recovers.
                if view.setup.scenario.is_real_time() {
                    self.finish(view);
                }
            }
            What::Script(_) | What::Probe(_) | What::Departure(..) => self.exits.clear(),
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, view: &mut View<'_>) {
        for (controller, (_, cause)) in self.exits.iter().filter(|(_, (exits, _))| *exits >= EXITS)
        {
            view.fail(Failure::new(
                NAME,
                format!("{controller} exits each time that it starts: {cause}"),
            ));
        }
    }
}
