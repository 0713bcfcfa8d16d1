//! A scenario that has been read: includes joined, parameters filled in, conditions compiled.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::source::Source;
use super::{
    Action, Condition, InputError, Place, Scripted, StandInSpec, Target, Wildcard, check, reader,
    text,
};
use crate::api::Server;
use crate::cluster::{Behaviour, PodMatch};
use crate::json::{Json, Text};

#[derive(Clone, Default)]
pub struct Scenario {
    pub path: PathBuf,
    /// The row of the file's parameter table that this is.
    pub case: Option<Text>,
    pub controllers: Vec<ControllerSpec>,
    pub nodes: usize,
    pub images: Vec<(Text, Behaviour)>,
    pub stand_ins: Vec<StandInSpec>,
    /// Runs first, always calmly. The cluster settles before the steps begin.
    pub setup: Vec<Step>,
    pub steps: Vec<Step>,
    /// Must hold in every state.
    pub always: Vec<Named>,
    /// Must hold for every request.
    pub requests: Vec<Named>,
    /// Empty if the scenario declares none, and so is expected to pass.
    pub variants: Vec<Variant>,
    pub settling: Settling,
    /// The faults that a search may inject, by name; `None` for the default ones.
    pub faults: Option<Vec<(Text, Place)>>,
    /// Built-in checks to turn on beside the default ones.
    pub checks: Vec<(Text, Place)>,
    /// Built-in checks to turn off, each with its reason.
    pub waive: Vec<(Text, Text, Place)>,
}

impl Scenario {
    /// Reads a file: one scenario, or one for each row of its parameter table.
    pub fn load(path: &Path) -> Result<Vec<Scenario>, InputError> {
        Scenario::parse(&text::read(path, &Place::file(path))?, path)
    }

    /// As [`Scenario::load`], for text that stands at `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Vec<Scenario>, InputError> {
        reader::read(Source::new(text, path))
    }

    /// The scenario files at or below `path`, sorted. Files that are only there to be included,
    /// and saved findings, are left out.
    pub fn find(path: &Path) -> Result<Vec<PathBuf>, InputError> {
        let mut paths = text::files(path, &["ron"], &Place::file(path))?;
        // A file that cannot be read stays in, so that loading it says why.
        paths.retain(|path| {
            let text = text::read(path, &Place::default()).unwrap_or_default();
            !matches!(Source::new(&text, path).opening().0, "Setup" | "Finding")
        });
        Ok(paths)
    }

    /// Whether it has a controller whose clock cannot be made virtual.
    pub fn is_real_time(&self) -> bool {
        self.controllers.iter().any(ControllerSpec::is_real_time)
    }

    /// Refuses kinds and fields that neither `server` nor a definition among the manifests has,
    /// and steps that name an unknown controller or node. `server` must have its nodes, and the
    /// definitions that the controllers bring.
    pub fn check(&self, server: &Server) -> Result<(), InputError> {
        check::check(self, server)
    }

    /// Takes out the definitions that it applies before anything else, and returns `server` with
    /// them. A controller expects its kinds when it starts, and large ones cost more than a run.
    pub fn install_definitions(&mut self, server: &Server) -> Result<Server, InputError> {
        check::install_definitions(self, server)
    }
}

#[derive(Clone)]
pub struct ControllerSpec {
    /// What steps and traces call it.
    pub name: Text,
    pub program: Program,
    pub launch: Launch,
    /// What a variant adds to `launch`.
    pub variants: Vec<(Text, Launch)>,
    pub place: Place,
}

impl ControllerSpec {
    pub fn is_real_time(&self) -> bool {
        matches!(self.program, Program::Process(_))
    }
}

#[derive(Clone, Debug)]
pub enum Program {
    /// Registered under this name.
    Rust(Text),
    /// The folder of a `main` package.
    Go(PathBuf),
    /// A command, to run in the scenario's folder.
    Process(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The variant that this controller is told to be, if not the scenario's.
    pub variant: Option<Text>,
}

#[derive(Clone)]
pub struct Variant {
    pub name: Text,
    pub expectation: Expectation,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Expectation {
    Passes,
    Fails(Text),
    FailsUnderSearch(Text),
}

#[derive(Clone)]
pub struct Settling {
    /// How long stored state must stay the same.
    pub quiet: Duration,
    /// How long to wait for a condition, or for the cluster to settle.
    pub horizon: Duration,
    /// The most delay that a search injects into one run.
    pub delay: Duration,
    /// Changes that do not unsettle: objects, and a field's path as `json::diff` writes it (all
    /// fields if empty).
    pub ignore: Vec<(Target, String)>,
    /// Controllers whose writes never stop, and so do not unsettle.
    pub standing: Vec<Text>,
    pub(super) places: Places,
}

/// Where each entry of a [`Settling`] is written, as far as they come from a file.
#[derive(Clone, Default)]
pub(super) struct Places {
    pub ignore: Vec<Place>,
    pub standing: Vec<Place>,
}

impl Settling {
    /// The defaults where every second has to be waited for.
    pub(super) fn in_real_time() -> Settling {
        let [quiet, horizon, delay] = [2, 30, 6].map(Duration::from_secs);
        Settling { quiet, horizon, delay, ..Settling::default() }
    }
}

impl Default for Settling {
    fn default() -> Settling {
        Settling {
            // Longer than the 1,000 s at which controller-runtime caps its backoff.
            quiet: Duration::from_secs(1100),
            horizon: Duration::from_secs(2 * 3600),
            delay: Duration::from_secs(30),
            ignore: Vec::new(),
            standing: Vec::new(),
            places: Places::default(),
        }
    }
}

/// A condition, with the name under which it is reported.
#[derive(Clone)]
pub struct Named {
    pub name: Text,
    pub condition: Condition,
}

#[derive(Clone)]
pub struct Step {
    pub kind: StepKind,
    /// One short line for reports, such as `patch deploy/web`. Never holds a Secret's value.
    pub summary: Text,
    pub place: Place,
}

#[derive(Clone)]
pub enum StepKind {
    /// What a user would do with kubectl. Being refused is bad input.
    Act(Action),
    /// An action that the server must refuse, with this in its message. The check is named `name`.
    Refused {
        name: Text,
        action: Action,
        message: String,
    },
    Wait(Duration),
    Settle,
    Until(Named),
    Eventually(Named),
    /// Must hold at this moment.
    Expect(Named),
    /// Keeps the value, which later conditions know by the name.
    Remember(Named),
    /// Repeats the actions from now on, as a standing writer called `name`.
    Every {
        name: Text,
        period: Duration,
        actions: Vec<Action>,
    },
    /// Ends the standing writer or the controller of that name. A controller ends as in a crash.
    Stop(Text),
    Start(Text),
    Restart(Text),
    /// Holds a controller's requests, replies and events.
    Pause(Text),
    Resume(Text),
    /// Restarts a controller as another variant.
    Upgrade {
        controller: Text,
        variant: Text,
    },
    Behave(PodMatch, Behaviour),
    /// From now on pods answer so to an `exec`, or for their logs.
    Script(Scripted),
    /// A merge patch of a stand-in's state.
    Alter(Text, Json),
    /// Cordons the node and evicts its pods, trying again while a budget refuses.
    Drain(Text),
    /// The node's kubelet stops answering.
    LoseNode(Text),
    RecoverNode(Text),
    Inject(Injection),
}

/// A scripted fault: it strikes the next step of a controller that matches.
#[derive(Clone)]
pub struct Injection {
    pub controller: Text,
    /// A verb such as `create`, `event` for a watch event, or an HTTP method.
    pub action: Text,
    pub aim: Aim,
    pub twist: crate::choice::Twist,
}

#[derive(Clone)]
pub enum Aim {
    Objects(Target),
    /// A stand-in's name and a path, such as `cloud/buckets/*`.
    Calls(Wildcard),
}
