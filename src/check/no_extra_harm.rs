//! A run with faults creates, deletes and restarts no more than the fault-free ones do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::outline::{Family, is_compared};
use crate::api::{Change, KindId, Object, Verb};
use crate::choice::Twist;
use crate::engine::{Cause, Entry, FAULT, Failure, SCENARIO, View, What};

pub const NAME: &str = "no extra harm";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Harm {
    Deleted,
    Restarted,
    Created,
}

pub type Harms = BTreeMap<(Family, Harm), u32>;

#[derive(Default)]
pub struct NoExtraHarm {
    done: Vec<(Object, Harm)>,
    /// Creations whose author never learned that they happened.
    unacknowledged: u32,
    reply_will_be_lost: bool,
    /// A controller that sees the past cannot know which of its objects exist already.
    saw_the_past: bool,
    /// A fault destroyed something, and there is no telling what making up for that takes.
    destroyed: bool,
}

impl NoExtraHarm {
    pub fn see(&mut self, entry: &Entry) {
        match &entry.what {
            What::Departure(departure, Cause::Search) => match departure.twist {
                Twist::LoseReply => self.reply_will_be_lost = true,
                Twist::RestartBehind(_) => self.saw_the_past = true,
                Twist::Lose | Twist::LoseNode | Twist::Recreate => self.destroyed = true,
                _ => {}
            },
            What::Request(served) => {
                self.unacknowledged += u32::from(
                    std::mem::take(&mut self.reply_will_be_lost) && served.verb == Verb::Create,
                );
            }
            _ => {}
        }
        let counted = |change: &&Change| {
            is_compared(change.key().kind) && change.writer != SCENARIO && change.writer != FAULT
        };
        self.done.extend(
            entry
                .changes
                .iter()
                .filter(counted)
                .filter_map(|change| Some((change.object().clone(), harm(change)?))),
        );
    }

    pub fn harms(&self, view: &View<'_>) -> Harms {
        let mut harms = Harms::new();
        for (object, harm) in &self.done {
            *harms.entry((Family::of(object, view), *harm)).or_default() += 1;
        }
        harms
    }

    pub fn judge(&self, baseline: &Baseline, view: &mut View<'_>) {
        if self.destroyed {
            return;
        }
        let harms = baseline.regroup_harms(&self.harms(view));
        let excess = harms.iter().filter(|(harm, count)| {
            **count > baseline.most(harm).saturating_add(self.allowance(harm))
        });
        let Some((what @ (family, harm), count)) = excess.min_by_key(|((_, harm), _)| *harm) else {
            return;
        };
        let deed = match harm {
            Harm::Deleted => "deleted",
            Harm::Restarted => "restarted",
            Harm::Created => "created",
        };
        let members = self
            .done
            .iter()
            .map(|(object, _)| object)
            .filter(|object| family.includes(&Family::of(object, view)));
        let failure =
            Failure::new(NAME, format!("{family} is {deed} more often than without faults"))
                .about(members.map(|object| object.key().clone()));
        view.fail(Failure {
            values: vec![(
                format!("times {deed}"),
                format!("{count} here, but {} without faults", baseline.most(what)),
            )],
            ..failure
        });
    }

    /// What the faults themselves account for.
    fn allowance(&self, (family, harm): &(Family, Harm)) -> u32 {
        let generated = family.name.contains('*');
        match (self.saw_the_past, generated) {
            (true, _) if generated || *harm == Harm::Created => u32::MAX,
            // Under a fixed name, a second attempt to create is refused.
            (_, true) => self.unacknowledged,
            _ => 0,
        }
    }
}

fn harm(change: &Change) -> Option<Harm> {
    let Some(old) = &change.old else { return Some(Harm::Created) };
    let images = |pod: &Object| {
        pod["spec"]["containers"]
            .items()
            .iter()
            .map(|container| container["image"].clone())
            .collect::<Vec<_>>()
    };
    match &change.new {
        _ if old.is_terminating() => None,
        Some(new) if !new.is_terminating() => (old.key().kind == KindId::POD
            && old["spec"] != new["spec"]
            && images(old) != images(new))
        .then_some(Harm::Restarted),
        _ => Some(Harm::Deleted),
    }
}
