//! One scenario, from inside a test.

use std::future::Future;
use std::path::{Path, PathBuf};

use super::Live;
use super::relaunch::{self, Answer};
use super::session::{Session, Task};
use super::suite::{Selection, Suite, place_of};
use crate::check::{Holds, Request, State};
use crate::choice::Faults;
use crate::driver::rust::{Context, Exit};
use crate::explore::{Effort, Finding, Isolation, Keep, Method, Subject, worker};
use crate::report::{Report, Timeline};
use crate::scenario::{InputError, Scenario};

/// A scenario with its controllers, ready to be run, searched or driven by hand.
///
/// The methods that run it panic with the report unless every outcome is the declared one. Their
/// `try_` twins return the report instead.
///
/// ```
/// kube_settle::Sim::from_ron(r#"Scenario(steps: [
///     Apply("{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: a}]}}"),
///     Eventually("it runs", "condition('pod/web', 'Ready')"),
/// ])"#)
/// .fuzz(20);
/// ```
#[derive(Clone)]
#[must_use = "a simulation does nothing until it is run"]
pub struct Sim {
    suite: Suite,
    path: PathBuf,
    /// The scenario, if it is not the file's.
    text: Option<String>,
    selection: Selection,
    seed: Option<u64>,
    faults: Option<Vec<String>>,
    effort: Effort,
    isolated: bool,
    findings: Option<PathBuf>,
    html: Option<PathBuf>,
}

impl Default for Sim {
    fn default() -> Sim {
        Sim::from_ron("Scenario(steps: [])")
    }
}

impl Sim {
    /// An empty cluster of three nodes, to [`drive`](Sim::drive) by hand.
    pub fn new() -> Sim {
        Sim::default()
    }

    /// The scenario in a RON file.
    pub fn from_file(path: impl AsRef<Path>) -> Sim {
        let (suite, selection, effort) = Default::default();
        let path = path.as_ref().to_owned();
        Sim {
            suite,
            path,
            text: None,
            selection,
            seed: None,
            faults: None,
            effort,
            isolated: false,
            findings: None,
            html: None,
        }
    }

    /// A scenario given as text. The paths in it are relative to the working folder.
    pub fn from_ron(text: impl Into<String>) -> Sim {
        let test = std::thread::current().name().unwrap_or("scenario").replace("::", "-");
        Sim { text: Some(text.into()), ..Sim::from_file(test) }
    }

    /// Takes the controllers, definitions and invariants of a suite, in place of those given so far.
    pub fn suite(self, suite: Suite) -> Sim {
        Sim { suite, ..self }
    }

    /// As [`Suite::controller`]. If the scenario names no controllers, all that are registered run.
    pub fn controller<F>(
        self,
        name: &str,
        main: impl Fn(Context) -> F + Send + Sync + 'static,
    ) -> Sim
    where
        F: Future<Output: Exit> + 'static,
    {
        Sim { suite: self.suite.controller(name, main), ..self }
    }

    /// As [`Suite::crds`].
    pub fn crds(self, manifests: impl Into<String>) -> Sim {
        Sim { suite: self.suite.crds(manifests), ..self }
    }

    /// As [`Suite::stand_in`].
    pub fn stand_in<S, B>(
        self,
        name: &str,
        handler: impl Fn(&mut S, http::Request<Vec<u8>>) -> http::Response<B> + Send + Sync + 'static,
    ) -> Sim
    where
        S: Default + serde::Serialize + serde::de::DeserializeOwned,
        B: Into<bytes::Bytes>,
    {
        Sim { suite: self.suite.stand_in(name, handler), ..self }
    }

    /// As [`Suite::always`].
    pub fn always<H: Holds>(
        self,
        name: &str,
        holds: impl Fn(&State<'_>) -> H + Send + Sync + 'static,
    ) -> Sim {
        Sim { suite: self.suite.always(name, holds), ..self }
    }

    /// As [`Suite::requests`].
    pub fn requests<H: Holds>(
        self,
        name: &str,
        holds: impl Fn(&Request<'_>, &State<'_>) -> H + Send + Sync + 'static,
    ) -> Sim {
        Sim { suite: self.suite.requests(name, holds), ..self }
    }

    /// Runs only this variant.
    pub fn variant(mut self, name: &str) -> Sim {
        self.selection.variant = Some(name.into());
        self
    }

    /// Runs only this row of the scenario's `cases`.
    pub fn case(mut self, name: &str) -> Sim {
        self.selection.case = Some(name.into());
        self
    }

    /// Orders a single run at random, or starts a search from another seed than 0.
    pub fn seed(self, seed: u64) -> Sim {
        Sim { seed: Some(seed), ..self }
    }

    /// The faults that a search may inject, in place of the scenario's. None leaves it only orderings.
    pub fn faults(self, names: &[&str]) -> Sim {
        Sim { faults: Some(names.iter().map(|name| (*name).to_owned()).collect()), ..self }
    }

    /// How many runs a search makes at once. The default is one for each core. Results do not depend on it.
    pub fn jobs(mut self, jobs: usize) -> Sim {
        self.effort.jobs = Some(jobs);
        self
    }

    /// Has a search try every combination of up to this many departures from the calm run.
    pub fn exhaustive(mut self, departures: usize) -> Sim {
        self.effort.method = Method::Exhaustive(departures);
        self
    }

    /// Has a search take any twist at any step with equal chance, as a yardstick in benchmarks.
    #[doc(hidden)]
    pub fn uniform(mut self) -> Sim {
        self.effort.method = Method::Uniform;
        self
    }

    /// Ends a search at its first finding.
    pub fn fail_fast(mut self) -> Sim {
        self.effort.until = Some("".into());
        self
    }

    /// Gives each run a new process. That happens by itself when runs are seen to diverge.
    pub fn isolated(self) -> Sim {
        Sim { isolated: true, ..self }
    }

    /// Saves a search's findings in this folder. Those that are there are replayed first, and
    /// those marked as known do not fail the test.
    pub fn findings(self, folder: impl AsRef<Path>) -> Sim {
        Sim { findings: Some(folder.as_ref().to_owned()), ..self }
    }

    /// Has `run`, `fuzz` and `replay` write a timeline of their runs, as one self-contained page.
    pub fn html(self, file: impl AsRef<Path>) -> Sim {
        Sim { html: Some(file.as_ref().to_owned()), ..self }
    }

    /// Makes one run of each case and variant: the calm one, unless there is a [`seed`](Sim::seed).
    #[track_caller]
    pub fn run(&self) -> Report {
        insist(self.try_run())
    }

    /// As [`run`](Sim::run). The error is a mistake in the scenario.
    pub fn try_run(&self) -> Result<Report, InputError> {
        self.perform(&self.selection, &Task::Run(self.seed))
    }

    /// Searches orderings and faults, with this many runs of each case and variant.
    #[track_caller]
    pub fn fuzz(&self, runs: u64) -> Report {
        insist(self.try_fuzz(runs))
    }

    /// As [`fuzz`](Sim::fuzz). The error is a mistake in the scenario.
    pub fn try_fuzz(&self, runs: u64) -> Result<Report, InputError> {
        let faults = self.faults.as_ref().map(Faults::named);
        let faults = faults.transpose().map_err(|cause| place_of(&self.path).error(cause))?;
        self.perform(
            &self.selection,
            &Task::Fuzz(
                Effort { runs, seed: self.seed.unwrap_or_default(), ..self.effort.clone() },
                faults,
            ),
        )
    }

    /// Runs a saved finding of this scenario again, and panics while it still fails.
    #[track_caller]
    pub fn replay(&self, finding: impl AsRef<Path>) -> Report {
        insist(self.try_replay(finding))
    }

    /// As [`replay`](Sim::replay). The error is a mistake in the finding or the scenario.
    pub fn try_replay(&self, finding: impl AsRef<Path>) -> Result<Report, InputError> {
        let finding = Finding::load(finding.as_ref())?;
        let variant = self.selection.variant.clone().unwrap_or_else(|| finding.variant.clone());
        self.perform(
            &Selection { case: finding.case.clone(), variant: Some(variant) },
            &Task::Replay(Box::new(finding)),
        )
    }

    /// Plays the scenario's steps, and then hands the cluster to `script`. When that returns, the
    /// cluster settles and the checks judge it. Of several variants the first runs.
    ///
    /// ```
    /// kube_settle::Sim::new().drive(|cluster| {
    ///     cluster.apply("{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: a}]}}");
    ///     cluster.run_until(|state| state.get("pod/web").is_some_and(|pod| !pod["spec"]["nodeName"].is_null()));
    ///     assert_eq!(cluster.get("pod/web").unwrap()["status"]["phase"], "Pending");
    ///     cluster.settle();
    ///     assert_eq!(cluster.get("pod/web").unwrap()["status"]["phase"], "Running");
    /// });
    /// ```
    #[track_caller]
    pub fn drive(&self, script: impl FnOnce(&mut Live<'_, '_>) + Send) -> Report {
        insist(self.try_drive(script))
    }

    /// As [`drive`](Sim::drive). When a check ends the run, `script` is left where it stands.
    pub fn try_drive(
        &self,
        script: impl FnOnce(&mut Live<'_, '_>) + Send,
    ) -> Result<Report, InputError> {
        let subjects = self.subjects(&self.selection)?;
        let mut judgement = super::live::drive(&subjects[0], self.seed, script)?;
        judgement.again = relaunch::command();
        Ok(Report(vec![judgement]))
    }

    fn scenarios(&self) -> Result<Vec<Scenario>, InputError> {
        let mut scenarios = self
            .text
            .as_ref()
            .map_or_else(|| Scenario::load(&self.path), |text| Scenario::parse(text, &self.path))?;
        scenarios.iter_mut().for_each(|scenario| self.suite.attach_all(scenario));
        Ok(scenarios)
    }

    fn subjects(&self, selection: &Selection) -> Result<Vec<Subject>, InputError> {
        self.suite.select(&self.scenarios()?, selection)
    }

    fn perform(&self, selection: &Selection, task: &Task) -> Answer {
        let serve = || worker::serve(|id| self.suite.subject_among(&self.scenarios()?, id));
        relaunch::call(serve, |relaunch, isolation| {
            let mut session =
                Session::new(relaunch, if self.isolated { Isolation::Process } else { isolation });
            session.findings = self.findings.clone().unwrap_or(session.findings);
            session.keep = if self.html.is_some() { Keep::History } else { Keep::Nothing };
            let (mut judgements, mut timeline) = (Vec::new(), Timeline::default());
            for subject in self.subjects(selection)? {
                let mut judgement = session.judge(&subject, task, &|_| {})?;
                if self.findings.is_some() && matches!(task, Task::Fuzz(..)) {
                    session.save(&mut judgement)?;
                }
                self.html.iter().for_each(|_| timeline.add(&judgement));
                // Reports are kept for workers, and the account has what a passing run needs.
                judgement.results.trace = None;
                judgement.again = relaunch::command();
                judgements.push(judgement);
            }
            if let Some(file) = &self.html {
                let folder = std::fs::create_dir_all(file.parent().unwrap_or(file));
                let written = folder.and_then(|()| timeline.write(std::fs::File::create(file)?));
                written.map_err(|error| place_of(file).error(error))?;
            }
            Ok(Report(judgements))
        })
    }
}

#[track_caller]
fn insist(answer: Answer) -> Report {
    match answer {
        Ok(report) if report.is_as_declared() => report,
        Ok(report) => panic!("\n{report}"),
        Err(error) => panic!("\n{error}"),
    }
}
