//! What all runs of one scenario and variant share.

use std::sync::Arc;

use super::SCENARIO;
use crate::api::Server;
use crate::cluster;
use crate::driver::rust::StandIn;
use crate::driver::{Boot, Launcher, timestamp};
use crate::json::Text;
use crate::scenario::{Action, ControllerSpec, InputError, Place, Scenario, StandInSpec};

#[derive(Clone)]
pub struct Setup {
    pub scenario: Scenario,
    /// Empty if the scenario has none.
    pub variant: Text,
    pub controllers: Vec<Attached>,
    /// The stand-ins that are written in Rust, by name.
    pub stand_ins: Vec<(Text, StandIn)>,
    /// Each run starts from a clone.
    pub server: Server,
}

/// A scenario's controller, with the program that it names.
#[derive(Clone)]
pub struct Attached {
    pub spec: ControllerSpec,
    pub launcher: Arc<dyn Launcher>,
    /// The variants that the program has, if it says. It runs the first in place of one it lacks.
    pub variants: Vec<Text>,
}

impl Setup {
    /// `installed` is what the controllers bring with them, such as their definitions.
    pub fn new(
        mut scenario: Scenario,
        controllers: Vec<Attached>,
        installed: &[(Action, Place)],
    ) -> Result<Setup, InputError> {
        let mut server = Server::new(timestamp(0), 0);
        cluster::furnish(&mut server, scenario.nodes);
        for (action, place) in installed {
            for request in action.requests(&server, SCENARIO).map_err(|cause| place.error(cause))? {
                server.call(&request).map_err(|refusal| place.error(refusal))?;
            }
        }
        let mut server = scenario.install_definitions(&server)?;
        for StandInSpec { name, collections, .. } in &scenario.stand_ins {
            collections.iter().for_each(|collection| _ = server.outside_kind(name, collection));
        }
        scenario.check(&server)?;
        Ok(Setup { scenario, variant: Text::default(), controllers, stand_ins: Vec::new(), server })
    }

    pub fn waives(&self, check: &str) -> bool {
        self.scenario.waive.iter().any(|(name, ..)| name == check)
    }

    pub fn is_controller(&self, writer: &str) -> bool {
        self.controllers.iter().any(|controller| controller.spec.name == writer)
    }
}

impl Attached {
    /// How it starts under a variant of the scenario.
    pub fn boot(&self, variant: &Text) -> Boot {
        let own =
            self.spec.variants.iter().find(|(name, _)| name == variant).map(|(_, launch)| launch);
        let launches = || std::iter::once(&self.spec.launch).chain(own);
        let variant =
            launches().filter_map(|launch| launch.variant.as_ref()).next_back().unwrap_or(variant);
        let fallback = self.variants.first().filter(|_| !self.variants.contains(variant));
        Boot {
            name: self.spec.name.clone(),
            variant: fallback.unwrap_or(variant).clone(),
            args: launches().flat_map(|launch| launch.args.clone()).collect(),
            env: launches().flat_map(|launch| launch.env.clone()).collect(),
            ..Boot::default()
        }
    }
}
