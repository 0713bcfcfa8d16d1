//! All checks of one run, as one observer.

use super::baseline::{Baseline, Sample};
use super::deletion_ends::DeletionEnds;
use super::invariants::{Invariant, Invariants};
use super::keeps_running::KeepsRunning;
use super::no_extra_harm::NoExtraHarm;
use super::no_lost_update::NoLostUpdate;
use super::no_stuck_error::NoStuckError;
use super::{Probe, no_extra_harm, no_leftovers, probe, same_end};
use crate::engine::{Entry, Observer, View, What};
use crate::json::Text;
use crate::scenario::InputError;

pub struct Checks<'a> {
    invariants: Invariants<'a>,
    built_in: [Box<dyn Observer>; 4],
    harm: NoExtraHarm,
    baseline: Option<&'a Baseline>,
    /// Whether the scenario has acted since the cluster last settled.
    unsettled: bool,
    /// The scenario's invariants and its fault-free end say nothing of what a probe does.
    probing: bool,
    /// Whether the run was held against the baseline.
    compared: bool,
    /// Saves comparing the ends twice.
    ends_alike: bool,
    /// What the run showed, if it was asked for a sample.
    pub sample: Option<Sample>,
}

impl<'a> Checks<'a> {
    pub fn new(
        invariants: &'a [Invariant],
        baseline: Option<&'a Baseline>,
        sample: bool,
    ) -> Checks<'a> {
        Checks {
            invariants: Invariants::new(invariants),
            built_in: [
                Box::new(KeepsRunning::default()),
                Box::new(NoStuckError::default()),
                Box::new(DeletionEnds::default()),
                Box::new(NoLostUpdate::default()),
            ],
            harm: NoExtraHarm::default(),
            baseline,
            unsettled: false,
            probing: false,
            compared: false,
            ends_alike: false,
            sample: sample.then(Sample::default),
        }
    }

    /// Of the checks that judge only some runs, those that this one reached.
    pub fn reached(&self, probe: Option<Probe>) -> Vec<Text> {
        let compared = [same_end::NAME, no_extra_harm::NAME].into_iter().filter(|_| self.compared);
        let probed = probe.filter(|_| self.probing).map(Probe::check);
        let cleaned = probe.filter(|it| self.probing && it.cleans_up()).map(|_| no_leftovers::NAME);
        compared.chain(probed).chain(cleaned).map(Text::new_static).collect()
    }

    /// None for a run that has failed already: it ends differently too, which would say nothing new.
    fn yardstick(&self, view: &View<'_>) -> Option<&'a Baseline> {
        self.baseline.filter(|_| !self.probing && view.is_sound())
    }
}

impl Observer for Checks<'_> {
    fn see(&mut self, entry: &Entry, view: &mut View<'_>) -> Result<(), InputError> {
        match (&entry.what, &mut self.sample) {
            (What::Probe(_), _) => self.probing = true,
            (What::Settled, _) => self.unsettled = false,
            (What::Script(_), Some(sample)) => {
                sample.hurried |=
                    self.unsettled && entry.changes.iter().all(|change| change.old.is_some());
                self.unsettled = true;
            }
            _ => {}
        }
        if !self.probing {
            self.invariants.see(entry, view)?;
        }
        if self.baseline.is_some() || self.sample.is_some() {
            self.harm.see(entry, view);
        }
        self.built_in.iter_mut().try_for_each(|check| check.see(entry, view))
    }

    fn needs_time(&mut self, view: &View<'_>) -> bool {
        let baseline = self.yardstick(view).filter(|_| !view.setup.waives(same_end::NAME));
        self.ends_alike =
            baseline.is_none_or(|baseline| same_end::failure(baseline, view).is_none());
        !self.ends_alike || self.built_in.iter_mut().any(|check| check.needs_time(view))
    }

    fn finish(&mut self, view: &mut View<'_>) {
        self.built_in.iter_mut().for_each(|check| check.finish(view));
        if let Some(sample) = &mut self.sample {
            (sample.harms, sample.children) =
                (self.harm.harms(view), probe::children(view).len() as u32);
        }
        if let Some(baseline) = self.yardstick(view) {
            self.compared = true;
            // Harm is nearer to the cause than the end that it leads to.
            let other_end =
                || (!self.ends_alike).then(|| same_end::failure(baseline, view)).flatten();
            let harm = self.harm.failure(baseline, view);
            let harm = harm.filter(|harm| !view.setup.waives(&harm.check));
            harm.or_else(other_end).into_iter().for_each(|failure| view.fail(failure));
        }
    }
}
