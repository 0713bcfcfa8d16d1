//! One run: what is asked for, and what comes back. Both can cross to another process.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::chance::{Chance, Scout};
use super::coverage::Coverage;
use super::history::{Keep, Keeper};
use super::noise::Noise;
use super::secrets::{Censor, HIDDEN, Secrets};
use super::trace::{Trace, Tracer};
use crate::check::{Baseline, Checks, Invariant, NO_HANG, Probe, Sample};
use crate::choice::{Chooser, Departure, Fault, Point, Twist};
use crate::driver::Millis;
use crate::driver::rust::on_fresh_thread;
use crate::engine::{Entry, Failure, Halt, Observer, Pace, Run, Setup, View};
use crate::json::Text;
use crate::scenario::{InputError, Place};

/// A scenario and variant, ready to run.
pub struct Subject {
    pub setup: Setup,
    pub invariants: Vec<Invariant>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SubjectId {
    pub scenario: PathBuf,
    pub case: Option<Text>,
    pub variant: Text,
}

/// Decides a run in full.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// Seeds uids, generated names, map orders, and whatever else the controllers draw.
    pub entropy: u64,
    pub departures: Vec<Departure>,
    /// Decides at the steps that `departures` does not name.
    pub noise: Option<Noise>,
    pub probe: Option<Probe>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Job {
    pub plan: Plan,
    /// Asks for the steps at which the run could have departed.
    pub points: bool,
    pub trace: bool,
    pub keep: Keep,
    /// Whether it is to confirm a loop in real time.
    pub expects_loop: bool,
    /// Asks for what comparisons need to know of a fault-free run.
    pub sample: Option<Pace>,
}

/// A check that failed, told without reference to the run's memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Broken {
    pub check: Text,
    pub message: String,
    pub values: Vec<(String, String)>,
    pub objects: Vec<Text>,
    pub place: Option<Place>,
    pub step: u32,
    pub at: Millis,
    /// The same for failures with the same symptom, whatever their names and numbers.
    pub cause: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub broken: Vec<Broken>,
    /// In real time, the checks that more time might have satisfied.
    pub overdue: Vec<Broken>,
    pub bad_input: Option<InputError>,
    /// Why the run cannot be judged.
    pub doubt: Option<String>,
    pub warnings: Vec<String>,
    /// Whether the controller took its process down.
    pub fatal: bool,
    pub departures: Vec<Departure>,
    /// The kind of each departure.
    pub faults: Vec<Fault>,
    /// Of the checks that judge only some runs, those that judged this one.
    pub judged_by: Vec<Text>,
    pub steps: u32,
    pub digest: u64,
    pub cost: Cost,
    /// Hashes of what the controllers were seen to do.
    pub features: Vec<u64>,
    pub points: Vec<Chance>,
    pub trace: Option<Trace>,
    pub sample: Option<Sample>,
}

/// Real time, summed over runs.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cost {
    pub whole: Duration,
    pub in_controllers: Duration,
}

impl Job {
    pub fn of(plan: &Plan) -> Job {
        Job { plan: plan.clone(), ..Job::default() }
    }
}

impl Outcome {
    pub fn fails(&self, check: &str) -> bool {
        self.broken.iter().any(|broken| broken.check == check)
    }
}

impl Plan {
    /// Orders the steps at random, with no faults.
    pub fn ordered_by(seed: u64) -> Plan {
        Plan::noisy(seed, Noise::orderings(seed))
    }

    pub fn noisy(entropy: u64, noise: Noise) -> Plan {
        Plan { entropy, noise: Some(noise), ..Plan::default() }
    }

    /// This plan, taking `departures` and no others.
    pub fn exactly(&self, departures: Vec<Departure>) -> Plan {
        Plan { departures, noise: None, ..*self }
    }

    pub fn chooser(&self) -> impl Chooser + Send + '_ {
        struct Planned<'a, C>(&'a [Departure], Option<C>);

        impl<C: Chooser> Chooser for Planned<'_, C> {
            fn choose(&mut self, point: &Point<'_>) -> Option<Twist> {
                self.0.choose(point).or_else(|| self.1.as_mut()?.choose(point))
            }
        }

        Planned(&self.departures, self.noise.as_ref().map(Noise::chooser))
    }
}

impl Subject {
    pub fn id(&self) -> SubjectId {
        let Setup { scenario, variant, .. } = &self.setup;
        SubjectId {
            scenario: scenario.path.clone(),
            case: scenario.case.clone(),
            variant: variant.clone(),
        }
    }

    pub fn is_real_time(&self) -> bool {
        self.setup.scenario.is_real_time()
    }

    /// Runs the scenario in this process. `chooser` is the plan's, or wraps it.
    pub fn run(
        &self,
        job: &Job,
        baseline: Option<&Baseline>,
        chooser: &mut (dyn Chooser + Send),
    ) -> Outcome {
        let mut end = None;
        let mut outcome =
            self.drive(job, baseline, chooser, |run| match (job.plan.probe, job.sample) {
                (Some(probe), _) => probe.play(run, baseline),
                (None, None) => run.play(),
                (None, Some(pace)) => {
                    run.play_at(pace)?;
                    end = Some(Sample::watch_end(run)?);
                    Ok(())
                }
            });
        outcome.sample = outcome.sample.take().zip(end).map(|(sample, (end, moving))| Sample {
            end,
            moving,
            ..sample
        });
        outcome
    }

    /// As `run`, with `play` in place of the scenario's script.
    pub fn drive(
        &self,
        job: &Job,
        baseline: Option<&Baseline>,
        chooser: &mut (dyn Chooser + Send),
        play: impl FnOnce(&mut Run<'_>) -> Result<(), Halt> + Send,
    ) -> Outcome {
        on_fresh_thread(job.plan.entropy, || {
            let mut audience = Audience {
                checks: Checks::new(&self.invariants, baseline, job.sample.is_some()),
                coverage: Coverage::default(),
                scout: job.points.then(Scout::default),
                secrets: Secrets::default(),
                censor: Censor::default(),
                told: Default::default(),
                tracer: job
                    .trace
                    .then(|| Tracer::new(Keeper::new(job.keep, self.setup.server.objects()))),
            };
            let mut run =
                Run::new(&self.setup, job.plan.entropy, job.trace, chooser, &mut audience);
            if job.expects_loop {
                run.expect_loop();
            }
            let halt = play(&mut run).err();
            let ending = run.end();
            let (told, trace) = audience.told;
            let [broken, overdue] = [false, true].map(|overdue| {
                let such = |(_, it): &(_, &Failure)| overdue == (it.overdue && self.is_real_time());
                let told = told.iter().zip(&ending.failures).filter(such);
                Vec::from_iter(told.map(|(broken, _)| broken.clone()))
            });
            let mut warnings = ending.in_vain;
            let escape = ending.escapes.first().map(|address| {
                format!(
                    "a controller tried to reach {address} over the real network, and was refused"
                )
            });
            // It may have failed for want of that, or have been talking to another cluster altogether.
            let escape_matters = !told.is_empty() || ending.requests == 0;
            let doubt = ending.lacking.or(escape.clone().filter(|_| escape_matters));
            warnings.extend(escape.filter(|_| !escape_matters));
            // A doubt may offer a step to paste, in which a star stands for anything.
            let doubt = doubt.map(|doubt| audience.censor.hidden(doubt).replace(HIDDEN, "*"));
            let mut bad_input = if let Some(Halt::BadInput(it)) = halt { Some(it) } else { None };
            let causes = bad_input.iter_mut().map(|error| &mut error.cause);
            warnings.iter_mut().chain(causes).for_each(|text| audience.censor.hide(text));
            Outcome {
                fatal: broken.iter().any(|broken| broken.check == NO_HANG),
                broken,
                overdue,
                bad_input,
                doubt,
                warnings,
                departures: ending.departures,
                faults: ending.faults,
                judged_by: audience.checks.reached(job.plan.probe),
                steps: ending.steps,
                digest: ending.digest,
                cost: Cost { in_controllers: ending.in_controllers, ..Cost::default() },
                sample: audience.checks.sample,
                features: audience.coverage.into_features(),
                points: audience.scout.unwrap_or_default().chances,
                trace,
            }
        })
    }
}

impl Broken {
    fn new(failure: &Failure, view: &View<'_>, censor: &Censor) -> Broken {
        let mask = |text: &str| censor.hidden(view.names.mask(text));
        // A word such as a phase tells causes apart. Counts and lists vary within one.
        let words = failure.values.iter().filter(|(_, value)| !value.contains([' ', '[', '{']));
        let mut symptom: Vec<String> =
            words.map(|(name, value)| format!("{name} = {value}")).collect();
        symptom.sort();
        symptom.dedup();
        symptom.insert(0, failure.message.clone());
        Broken {
            check: failure.check.clone(),
            message: mask(&failure.message),
            values: failure.values.iter().map(|(name, value)| (mask(name), mask(value))).collect(),
            objects: failure.objects.iter().map(|key| view.name(key)).collect(),
            place: failure.place.clone(),
            step: failure.step,
            at: failure.at,
            cause: without_numbers(&view.names.family_of(&censor.hidden(symptom.join("; ")))),
        }
    }

    pub fn is_like(&self, other: &Broken) -> bool {
        self.check == other.check && self.cause == other.cause
    }
}

fn without_numbers(text: &str) -> String {
    let mut letters: Vec<char> =
        text.chars().map(|letter| if letter.is_ascii_digit() { '0' } else { letter }).collect();
    letters.dedup_by(|a, b| (*a, *b) == ('0', '0'));
    letters.into_iter().map(|letter| if letter == '0' { 'N' } else { letter }).collect()
}

/// Everything that observes one run.
struct Audience<'a> {
    checks: Checks<'a>,
    coverage: Coverage,
    scout: Option<Scout>,
    secrets: Secrets,
    censor: Censor,
    tracer: Option<Tracer>,
    /// The failures and the trace, once the run is over.
    told: (Vec<Broken>, Option<Trace>),
}

impl Observer for Audience<'_> {
    fn see(&mut self, entry: &Entry, view: &mut View<'_>) -> Result<(), InputError> {
        self.coverage.see(entry);
        self.secrets.see(entry);
        if let Some(scout) = &mut self.scout {
            scout.see(entry, view);
        }
        if let Some(tracer) = &mut self.tracer {
            tracer.see(entry, view);
        }
        self.checks.see(entry, view)
    }

    fn needs_time(&mut self, view: &View<'_>) -> bool {
        self.checks.needs_time(view)
    }

    fn finish(&mut self, view: &mut View<'_>) {
        self.checks.finish(view);
    }

    fn end(&mut self, view: &View<'_>) {
        self.censor = self.secrets.censor(view);
        let broken = view.failures().iter().map(|failure| Broken::new(failure, view, &self.censor));
        self.told = (broken.collect(), self.tracer.take().map(|it| it.finish(view, &self.censor)));
    }
}
