//! Taking one scenario and variant from a request to a judgement. Every way in comes through here.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use super::suite::place_of;
use crate::check;
use crate::choice::Faults;
use crate::explore::worker::Relaunch;
use crate::explore::{Campaign, Effort, Finding, Isolation, Keep, Plan, Progress, Status, Subject};
use crate::report::{Judgement, Mode};
use crate::scenario::{Expectation, InputError};

#[derive(Clone)]
pub enum Task {
    /// The calm run, or the one that a seed orders.
    Run(Option<u64>),
    /// With these faults in place of the scenario's, if given.
    Fuzz(Effort, Option<Faults>),
    Replay(Box<Finding>),
}

#[derive(Clone)]
pub struct Session {
    pub relaunch: Relaunch,
    pub isolation: Isolation,
    /// The folder of saved findings.
    pub findings: PathBuf,
    /// What traces keep of the stored objects.
    pub keep: Keep,
    pub interrupted: Arc<AtomicBool>,
}

impl Session {
    pub fn new(relaunch: Relaunch, isolation: Isolation) -> Session {
        Session {
            relaunch,
            isolation,
            findings: "findings".into(),
            keep: Keep::Nothing,
            interrupted: Arc::default(),
        }
    }

    pub fn judge(
        &self,
        subject: &Subject,
        task: &Task,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Judgement, InputError> {
        let began = Instant::now();
        let (relaunch, interrupted) = (&self.relaunch, &*self.interrupted);
        let campaign = Campaign {
            subject,
            relaunch,
            isolation: self.isolation,
            keep: self.keep,
            progress,
            interrupted,
        };
        let mut saved = match task {
            Task::Replay(finding) => vec![(**finding).clone()],
            _ => Finding::load_all(&self.findings)?
                .into_iter()
                .filter(|finding| finding.is_of(&subject.id()))
                .collect(),
        };
        let (mode, mut results) = match task {
            Task::Run(None) => (Mode::Calm, campaign.once(&Plan::default())?),
            Task::Run(Some(seed)) => (Mode::Seeded, campaign.once(&Plan::ordered_by(*seed))?),
            Task::Replay(finding) => (Mode::Replay, campaign.replay(finding)?),
            Task::Fuzz(effort, faults) => {
                let faults = faults.map_or_else(|| check::faults(&subject.setup.scenario), Ok)?;
                (Mode::Search, campaign.search(&Effort { faults, ..effort.clone() }, &saved)?)
            }
        };
        for found in &mut results.found {
            if let Some(index) = saved.iter().position(|saved| saved.is_like(&found.finding)) {
                found.finding.known.clone_from(&saved[index].known);
                // A file that still shows the failure stays as it is, with whatever was added to it.
                let still_there = results.reviewed.get(index) == Some(&Status::StillThere);
                found.finding.file = saved[index].file.clone().filter(|_| still_there);
            }
        }
        saved.truncate(results.reviewed.len());
        let judgement = Judgement::new(subject.id(), declared(subject), mode, results);
        let wants_calm = self.keep == Keep::History && matches!(mode, Mode::Seeded | Mode::Replay);
        Ok(Judgement {
            saved,
            calm: wants_calm.then(|| campaign.once(&Plan::default())).transpose()?,
            checks: check::of_every_run(&subject.setup, &subject.invariants),
            seconds: began.elapsed().as_secs_f64(),
            ..judgement
        })
    }

    /// Saves the findings that have no file yet.
    pub fn save(&self, judgement: &mut Judgement) -> Result<(), InputError> {
        let real_time = judgement.results.real_time;
        let unsaved =
            judgement.results.found.iter_mut().filter(|found| found.finding.file.is_none());
        unsaved.into_iter().try_for_each(|found| found.save(&self.findings, real_time)).map_err(
            |error| place_of(&self.findings).error(format!("cannot save a finding: {error}")),
        )
    }
}

pub fn declared(subject: &Subject) -> Expectation {
    let variant = subject
        .setup
        .scenario
        .variants
        .iter()
        .find(|variant| variant.name == subject.setup.variant);
    variant.map_or(Expectation::Passes, |variant| variant.expectation.clone())
}
