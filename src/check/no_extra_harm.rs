//! Under faults, the controllers create, delete, restart and scale down no more than without them.
//!
//! What Kubernetes then does about it varies with timing, and is not counted.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::outline::{Family, PRESENCE, is_compared};
use super::owners::is_doomed;
use crate::api::{Change, KindId, Object, Verb};
use crate::choice::Twist;
use crate::engine::{Cause, Entry, FAULT, Failure, SCENARIO, View, What};
use crate::json::Json;

pub const NAME: &str = "no extra harm";

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Harm {
    Deleted,
    Restarted,
    /// Counted in replicas.
    ScaledDown,
    Created,
}

pub type Harms = BTreeMap<(Family, Harm), u32>;

#[derive(Default)]
pub struct NoExtraHarm {
    done: Vec<(Object, Harm, u32)>,
    /// Creations whose author never learned that they happened.
    unacknowledged: u32,
    reply_will_be_lost: bool,
    restarted_behind: bool,
    /// A controller that sees the past rightly works towards the spec of that time.
    saw_the_past: bool,
    user_deleted: bool,
    /// The last reconcile that deleted something after seeing the past.
    deleting_in: Option<u32>,
    /// That reconcile was then refused, so the spec that it worked towards was out of reach.
    deleted_in_vain: bool,
    /// Another writer touched a ConfigMap or a Secret, which is a reason to roll pods.
    reconfigured: bool,
    /// A fault destroyed something, and there is no telling what making up for that takes.
    destroyed: bool,
}

impl NoExtraHarm {
    pub fn see(&mut self, entry: &Entry, view: &View<'_>) {
        match &entry.what {
            What::Departure(departure, Cause::Search) => match departure.twist {
                Twist::LoseReply | Twist::CrashAfter => self.reply_will_be_lost = true,
                Twist::RestartBehind(_) | Twist::RestartKindBehind(_) => {
                    self.restarted_behind = true
                }
                Twist::Lose | Twist::LoseNode | Twist::Recreate => self.destroyed = true,
                _ => {}
            },
            What::Request(served) => {
                let lost = std::mem::take(&mut self.reply_will_be_lost);
                self.unacknowledged += u32::from(lost && served.verb == Verb::Create);
                self.saw_the_past |= self.restarted_behind && served.accepts_stale();
                if self.saw_the_past && served.verb == Verb::Delete {
                    self.deleting_in = Some(served.reconcile);
                }
                self.deleted_in_vain |=
                    served.code == 422 && self.deleting_in == Some(served.reconcile);
            }
            What::Call(called) if called.code != 0 => {
                let made = entry.changes.iter().filter(|change| change.old.is_none()).count();
                self.unacknowledged +=
                    u32::from(std::mem::take(&mut self.reply_will_be_lost)) * made as u32;
            }
            _ => {}
        }
        for change in entry.changes.iter().filter(|change| is_compared(change.object())) {
            if change.writer == FAULT {
                self.reconfigured |=
                    matches!(change.key().kind, KindId::CONFIG_MAP | KindId::SECRET);
            } else if change.writer == SCENARIO {
                self.user_deleted |= matches!(harm(change), Some((Harm::Deleted, _)));
            } else if view.setup.is_controller(&change.writer)
                && let Some((harm, amount)) = harm(change)
                // Until it hears that an owner has gone, a controller keeps making its children.
                && !is_doomed(change.old.as_ref().unwrap_or(change.object()), view.server)
            {
                self.done.push((change.object().clone(), harm, amount));
            }
        }
    }

    pub fn harms(&self, view: &View<'_>) -> Harms {
        let mut harms = Harms::new();
        for (object, harm, amount) in &self.done {
            *harms.entry((Family::of(object, view), *harm)).or_default() += amount;
        }
        harms
    }

    pub fn failure(&self, baseline: &Baseline, view: &View<'_>) -> Option<Failure> {
        let harms = baseline.regroup_harms(&self.harms(view));
        let excess = harms.iter().filter(|(what @ (family, _), count)| {
            **count > baseline.most(what).saturating_add(self.allowance(what))
                && !baseline.is_moving(&(family.clone(), PRESENCE.into()))
        });
        let (what @ (family, harm), count) = excess.min_by_key(|((_, harm), _)| *harm)?;
        let deed = match harm {
            Harm::Deleted => "deleted",
            Harm::Restarted => "restarted",
            Harm::ScaledDown => "scaled down",
            Harm::Created => "created",
        };
        let members = (self.done.iter().map(|(object, ..)| object))
            .filter(|object| family.includes(&Family::of(object, view)));
        let failure =
            Failure::new(NAME, format!("{family} is {deed} more often than without faults"))
                .about(members.map(|object| object.key().clone()));
        let counts = format!("{count} here, but {} without faults", baseline.most(what));
        Some(Failure { values: vec![(format!("times {deed}"), counts)], ..failure })
    }

    /// What the faults themselves account for.
    fn allowance(&self, (family, harm): &(Family, Harm)) -> u32 {
        // Under a fixed name, a second attempt to create is refused.
        let generated = family.name.contains('*');
        // No view of the past excuses losing data, taking an object for its earlier namesake,
        // or tearing one down for a change that cannot be made.
        let needless = self.user_deleted || self.deleted_in_vain;
        let inexcusable = *harm == Harm::Deleted
            && (family.kind == "persistentvolumeclaim" || (needless && !generated));
        let rolls = *harm == Harm::Restarted || family.kind == "pod";
        if self.destroyed || (self.saw_the_past && !inexcusable) || (self.reconfigured && rolls) {
            u32::MAX
        } else if generated {
            self.unacknowledged
        } else {
            0
        }
    }
}

fn harm(change: &Change) -> Option<(Harm, u32)> {
    let (old, new) = match (&change.old, &change.new) {
        (None, _) => return Some((Harm::Created, 1)),
        (Some(old), _) if old.is_terminating() => return None,
        (Some(old), Some(new)) if !new.is_terminating() => (&old["spec"], &new["spec"]),
        _ => return Some((Harm::Deleted, 1)),
    };
    let rolls =
        !old["template"]["spec"]["containers"].is_null() && old["template"] != new["template"];
    if rolls || !images(old).eq(images(new)) {
        return Some((Harm::Restarted, 1));
    }
    let fewer = old["replicas"].as_i64()?.checked_sub(new["replicas"].as_i64()?)?;
    (fewer > 0).then_some((Harm::ScaledDown, u16::try_from(fewer).unwrap_or(u16::MAX).into()))
}

fn images(spec: &Json) -> impl Iterator<Item = &Json> {
    spec["containers"].items().iter().map(|container| &container["image"])
}
