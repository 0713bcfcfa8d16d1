//! Controllers and invariants, registered once for tests, fuzzing and replay.

use std::future::Future;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::check::{self, Holds, Invariant, Request, State};
use crate::driver::Launcher;
use crate::driver::process::Process;
use crate::driver::rust::{Context, Exit, RustController, StandIn};
use crate::engine::{Attached, Setup};
use crate::explore::{Subject, SubjectId, worker};
use crate::json::Text;
use crate::scenario::{
    Action, ControllerSpec, InputError, Launch, Place, Program, Scenario, StepKind,
};

/// Your controllers, by the names that scenarios call them.
///
/// ```no_run
/// # mod backup_operator { pub async fn run<T>(_: T) {} }
/// // tests/scenarios.rs, with `harness = false`
/// fn main() -> std::process::ExitCode {
///     kube_settle::Suite::new()
///         .controller("backup", |cx| backup_operator::run(cx.service()))
///         .test("scenarios")
/// }
/// ```
#[derive(Clone, Default)]
pub struct Suite {
    controllers: Vec<Registered>,
    /// Manifests that every run starts with, and the controller that brings them, if one does.
    manifests: Vec<(Option<Text>, String)>,
    invariants: Vec<Invariant>,
    stand_ins: Vec<(Text, StandIn)>,
}

#[derive(Clone)]
struct Registered {
    name: Text,
    launcher: Arc<dyn Launcher>,
    variants: Vec<Text>,
}

/// Which cases and variants of a scenario to run. `None` is all.
#[derive(Clone, Default)]
pub struct Selection {
    pub case: Option<Text>,
    pub variant: Option<Text>,
}

impl Suite {
    /// A suite with no controllers.
    pub fn new() -> Suite {
        Suite::default()
    }

    /// Registers what `Rust("name")` runs. `main` is called each time that the controller starts.
    #[must_use]
    pub fn controller<F>(
        mut self,
        name: &str,
        main: impl Fn(Context) -> F + Send + Sync + 'static,
    ) -> Suite
    where
        F: Future<Output: Exit> + 'static,
    {
        self.controllers.retain(|known| known.name != name);
        self.controllers.push(Registered {
            name: name.into(),
            launcher: Arc::new(RustController::new(main)),
            variants: Vec::new(),
        });
        self
    }

    /// Names the variants of the controller registered last, so that a misspelt one is refused.
    /// It runs as the first where a scenario names none.
    #[must_use]
    pub fn variants(mut self, variants: &[&str]) -> Suite {
        if let Some(controller) = self.controllers.last_mut() {
            controller.variants = variants.iter().copied().map(Text::from).collect();
        }
        self
    }

    /// Installs CustomResourceDefinitions, given as YAML or JSON, before each run. After a
    /// controller, they are installed only where that one runs.
    #[must_use]
    pub fn crds(mut self, manifests: impl Into<String>) -> Suite {
        self.manifests.push((
            self.controllers.last().map(|controller| controller.name.clone()),
            manifests.into(),
        ));
        self
    }

    /// Registers what answers for the stand-in that a scenario declares under this name. Each run
    /// begins with `S::default()`, and keeps the state as JSON between calls.
    #[must_use]
    pub fn stand_in<S, B>(
        mut self,
        name: &str,
        handler: impl Fn(&mut S, http::Request<Vec<u8>>) -> http::Response<B> + Send + Sync + 'static,
    ) -> Suite
    where
        S: Default + serde::Serialize + serde::de::DeserializeOwned,
        B: Into<bytes::Bytes>,
    {
        self.stand_ins.retain(|(known, _)| known != name);
        self.stand_ins.push((name.into(), StandIn::new(handler)));
        self
    }

    /// Adds an invariant that must hold in every state of every scenario.
    #[must_use]
    pub fn always<H: Holds>(
        mut self,
        name: &str,
        holds: impl Fn(&State<'_>) -> H + Send + Sync + 'static,
    ) -> Suite {
        self.invariants
            .push(Invariant::Always(name.into(), Arc::new(move |state| holds(state).broken())));
        self
    }

    /// Adds an invariant that must hold for every request, with the state just after it.
    #[must_use]
    pub fn requests<H: Holds>(
        mut self,
        name: &str,
        holds: impl Fn(&Request<'_>, &State<'_>) -> H + Send + Sync + 'static,
    ) -> Suite {
        self.invariants.push(Invariant::Requests(
            name.into(),
            Arc::new(move |request, state| holds(request, state).broken()),
        ));
        self
    }

    /// Has every registered controller run in a scenario that names none.
    pub(super) fn attach_all(&self, scenario: &mut Scenario) {
        if scenario.controllers.is_empty() {
            scenario.controllers.extend(self.controllers.iter().map(|controller| ControllerSpec {
                name: controller.name.clone(),
                program: Program::Rust(controller.name.clone()),
                launch: Launch::default(),
                variants: Vec::new(),
                place: place_of(&scenario.path),
            }));
        }
    }

    /// The selected cases and variants of all scenarios at or below `paths`.
    pub(crate) fn load(
        &self,
        paths: &[PathBuf],
        selection: &Selection,
    ) -> Result<Vec<Subject>, InputError> {
        let mut scenarios = Vec::new();
        for path in paths {
            for file in Scenario::find(path)? {
                scenarios.extend(Scenario::load(&file)?);
            }
        }
        if scenarios.is_empty() {
            return Err(place_of(paths.first().map_or(Path::new("."), PathBuf::as_path))
                .error("there is no scenario here"));
        }
        self.select(&scenarios, selection)
    }

    pub(super) fn select(
        &self,
        scenarios: &[Scenario],
        selection: &Selection,
    ) -> Result<Vec<Subject>, InputError> {
        let mut subjects = Vec::new();
        let mut passed_over = None;
        for scenario in scenarios {
            match self.variants_of(scenario, selection)? {
                Ok(variants) => subjects.extend(self.prepare(scenario, variants)?),
                Err(cause) => _ = passed_over.get_or_insert(place_of(&scenario.path).error(cause)),
            }
        }
        passed_over.filter(|_| subjects.is_empty()).map_or(Ok(subjects), Err)
    }

    /// The variants to run, or why the selection does not fit this scenario.
    fn variants_of(
        &self,
        scenario: &Scenario,
        selection: &Selection,
    ) -> Result<Result<Vec<Text>, String>, InputError> {
        if let Some(case) =
            selection.case.as_ref().filter(|case| Some(*case) != scenario.case.as_ref())
        {
            return Ok(Err(format!("there is no case `{case}`")));
        }
        let declared: Vec<Text> =
            scenario.variants.iter().map(|variant| variant.name.clone()).collect();
        Ok(match selection.variant.as_ref().filter(|variant| !variant.is_empty()) {
            None if declared.is_empty() => Ok(vec![Text::default()]),
            None => Ok(declared),
            Some(variant) if declared.contains(variant) => Ok(vec![variant.clone()]),
            Some(variant) if declared.is_empty() => {
                check_variant(&self.attach(scenario)?, variant).map(|()| vec![variant.clone()])
            }
            Some(variant) => {
                Err(format!("there is no variant `{variant}` (known: {})", declared.join(", ")))
            }
        })
    }

    fn prepare(
        &self,
        scenario: &Scenario,
        variants: Vec<Text>,
    ) -> Result<Vec<Subject>, InputError> {
        let controllers = self.attach(scenario)?;
        for variant in &scenario.variants {
            check_variant(&controllers, &variant.name)
                .map_err(|cause| variant.place.error(cause))?;
        }
        for step in scenario.setup.iter().chain(&scenario.steps) {
            let StepKind::Upgrade { controller, variant } = &step.kind else { continue };
            let upgraded: Vec<Attached> =
                controllers.iter().filter(|one| one.spec.name == *controller).cloned().collect();
            check_variant(&upgraded, variant).map_err(|cause| step.place.error(cause))?;
        }
        check::validate(scenario, &self.invariants)?;
        self.check_stand_ins(scenario)?;
        let runs = |name: &Text| {
            scenario
                .controllers
                .iter()
                .any(|spec| matches!(&spec.program, Program::Rust(program) if program == name))
        };
        let mut installed = Vec::new();
        for (_, text) in self.manifests.iter().filter(|(owner, _)| owner.as_ref().is_none_or(runs))
        {
            installed.extend(Action::manifests(text, Path::new("<registered definitions>"))?);
        }
        let setup = Setup::new(scenario.clone(), controllers, &installed)?;
        Ok(variants
            .into_iter()
            .map(|variant| Subject {
                setup: Setup { variant, stand_ins: self.stand_ins.clone(), ..setup.clone() },
                invariants: self.invariants.clone(),
            })
            .collect())
    }

    /// A Go controller may bring stand-ins of its own, which only a call to them can show.
    fn check_stand_ins(&self, scenario: &Scenario) -> Result<(), InputError> {
        let has_go = scenario.controllers.iter().any(|spec| matches!(spec.program, Program::Go(_)));
        let known = || self.stand_ins.iter().map(|(name, _)| name);
        match scenario
            .stand_ins
            .iter()
            .find(|spec| !has_go && known().all(|name| *name != spec.name))
        {
            Some(spec) => {
                let hint = crate::expr::suggest(&spec.name, known());
                Err(spec.place.error(format!("no stand-in is registered as `{}`{hint}", spec.name)))
            }
            None => Ok(()),
        }
    }

    fn attach(&self, scenario: &Scenario) -> Result<Vec<Attached>, InputError> {
        scenario
            .controllers
            .iter()
            .map(|spec| self.attach_one(spec, scenario).map_err(|cause| spec.place.error(cause)))
            .collect()
    }

    fn attach_one(&self, spec: &ControllerSpec, scenario: &Scenario) -> Result<Attached, String> {
        let file = &scenario.path;
        match &spec.program {
            Program::Rust(name) => {
                let Some(Registered { launcher, variants, .. }) =
                    self.controllers.iter().find(|known| known.name == *name)
                else {
                    let known: Vec<&str> =
                        self.controllers.iter().map(|known| known.name.as_str()).collect();
                    return Err(format!(
                        "no controller is registered as `{name}` (known: {}); \
                         `settle init --rust` registers your own",
                        if known.is_empty() { "none".into() } else { known.join(", ") }
                    ));
                };
                let launches = spec.variants.iter().map(|(_, launch)| launch).chain([&spec.launch]);
                if let Some(unknown) = launches
                    .filter_map(|launch| launch.variant.as_ref())
                    .find(|told| !variants.is_empty() && !variants.contains(told))
                {
                    return Err(format!(
                        "`{name}` has no variant `{unknown}` (known: {})",
                        variants.join(", ")
                    ));
                }
                Ok(Attached {
                    spec: spec.clone(),
                    launcher: launcher.clone(),
                    variants: variants.clone(),
                })
            }
            Program::Process(command) => {
                let launcher =
                    Arc::new(Process::new(command, file, !scenario.stand_ins.is_empty())?);
                Ok(Attached { spec: spec.clone(), launcher, variants: Vec::new() })
            }
            Program::Go(package) => {
                use crate::driver::go::GoController;
                // A worker's parent has built it.
                let find =
                    if worker::is_worker() { GoController::built } else { GoController::build };
                let launcher = Arc::new(find(package)?);
                Ok(Attached { spec: spec.clone(), launcher, variants: Vec::new() })
            }
        }
    }

    /// The one subject that a finding or a parent process names.
    pub(crate) fn subject(&self, id: &SubjectId) -> Result<Subject, InputError> {
        self.subject_among(&Scenario::load(&id.scenario)?, id)
    }

    pub(super) fn subject_among(
        &self,
        scenarios: &[Scenario],
        id: &SubjectId,
    ) -> Result<Subject, InputError> {
        let selection = Selection { case: id.case.clone(), variant: Some(id.variant.clone()) };
        let subject = self.select(scenarios, &selection)?.into_iter().next();
        subject.ok_or_else(|| place_of(&id.scenario).error("there is no scenario here"))
    }

    /// In a process that was started to be a worker, serves its parent and never returns.
    pub(crate) fn serve_if_worker(&self) {
        if worker::is_worker() {
            worker::serve(|id| self.subject(id));
        }
    }
}

pub(super) fn place_of(file: &Path) -> Place {
    Place { file: file.display().to_string().into(), ..Place::default() }
}

/// A variant must mean something to one of the controllers, unless one does not say what it has.
fn check_variant(controllers: &[Attached], variant: &Text) -> Result<(), String> {
    let known = controllers.iter().flat_map(|controller| {
        controller.variants.iter().chain(controller.spec.variants.iter().map(|(name, _)| name))
    });
    let known: indexmap::IndexSet<&str> = known.map(Text::as_str).collect();
    if known.contains(variant.as_str())
        || controllers.is_empty()
        || controllers.iter().any(|controller| controller.variants.is_empty())
    {
        return Ok(());
    }
    Err(format!("there is no variant `{variant}` (known: {})", Vec::from_iter(known).join(", ")))
}
