//! The departures from the calm run that are tried by name, likeliest first.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::chance::{Chance, Cue};
use super::menu::{LONG, menu};
use crate::choice::{Departure, Faults, Stage, Twist};

/// How many steps one volley strikes, and how many phases the rewinds go back.
const VOLLEY: usize = 4;

const WRITES: &[Cue] = &[Cue::Deletes, Cue::Updates, Cue::Creates];

/// The classic ways to get a controller wrong: a twist, and the steps at which it hurts most.
const SUSPECTS: &[(Twist, &[Cue])] = &[
    // It does not find what it has just made.
    (Twist::Delay(LONG), &[Cue::OwnObject]),
    // It is cut off between two writes that belong together.
    (Twist::CrashAfter, WRITES),
    // It takes a failed read for an answer.
    (Twist::Refuse(504), &[Cue::LooksUp]),
    // It does again what it has noted as done.
    (Twist::Delay(LONG), &[Cue::OwnUpdate]),
    (Twist::LoseReply, WRITES),
    (Twist::Refuse(500), WRITES),
    (Twist::Early(0), &[Cue::UserActs]),
    (Twist::Delay(LONG), &[Cue::UserNews, Cue::News]),
    (Twist::Conflict, &[Cue::Updates]),
    // It never sees a spec that the user soon replaces.
    (Twist::Batch(LONG), &[Cue::UserNews]),
];

/// For each suspect, one run that strikes several unlike steps. Shrinking tells which one mattered.
pub fn volleys(points: &[Chance], faults: Faults) -> Vec<Vec<Departure>> {
    let volley = |(twist, cues): &(Twist, &[Cue])| {
        let mut seen = FxHashSet::default();
        let mut targets: Vec<&Chance> = points
            .iter()
            .filter(|chance| cues.contains(&chance.cue) && allows(faults, *twist, chance))
            .filter(|chance| seen.insert((likeness(chance), chance.phase)))
            .collect();
        // Changing what exists goes wrong more often than making it.
        targets.sort_by_key(|chance| {
            (cues.iter().position(|cue| *cue == chance.cue), Reverse(chance.phase))
        });
        targets.into_iter().take(VOLLEY).map(|chance| depart(chance, *twist)).collect::<Vec<_>>()
    };
    let mut volleys: Vec<_> = SUSPECTS.iter().map(volley).filter(|it| !it.is_empty()).collect();
    let place = volleys.len().min(2);
    volleys.splice(place..place, rewinds(points, faults, Twist::RestartBehind, 0));
    // Old objects of the user's beside current children, as of just before a change and just after.
    volleys.extend(rewinds(points, faults, Twist::RestartKindBehind, 1));
    volleys.extend(rewinds(points, faults, Twist::RestartKindBehind, 0));
    volleys
}

/// Restarts at the end of the run, each onto a server that has come as far as one of the user's
/// changes, less `short` revisions.
fn rewinds(
    points: &[Chance],
    faults: Faults,
    twist: fn(u32) -> Twist,
    short: u64,
) -> impl Iterator<Item = Vec<Departure>> {
    let last = points
        .iter()
        .rfind(|chance| chance.stage == Stage::Event && allows(faults, twist(0), chance));
    let mut phases: Vec<_> =
        points.iter().map(|chance| chance.phase).filter(|at| *at > 0).collect();
    phases.dedup();
    let last = last.filter(|_| reads_stale(points));
    let rewind = move |phase| {
        let past = phase - short;
        let last = last.filter(|last| past < last.phase)?;
        Some(vec![depart(last, twist(u32::try_from(last.revision - past).ok()?))])
    };
    phases.into_iter().rev().filter_map(rewind).take(VOLLEY)
}

/// Unlike steps come before more of the same: the first pod's event says most of what the tenth would.
pub fn singles(points: &[Chance], faults: Faults) -> Vec<Departure> {
    let (mut alike, mut ranked) = (FxHashMap::default(), Vec::new());
    let reads_stale = reads_stale(points);
    for chance in points {
        let (seen_in, count) = alike.entry(likeness(chance)).or_insert((chance.phase, 0_u32));
        // After the user acts again, the same step may mean something new.
        if std::mem::replace(seen_in, chance.phase) != chance.phase {
            *count = (*count).min(1);
        }
        let penalty =
            2 * (*count + 1).ilog2() + *count / 2 + 6 * u32::from(chance.cue == Cue::Idle);
        *count += 1;
        for (twist, rank) in menu(chance.stage, faults) {
            let suspect = SUSPECTS.iter().any(|it| it.0 == twist && it.1.contains(&chance.cue));
            if reads_stale || !matches!(twist, Twist::RestartBehind(_)) {
                ranked.push((rank + penalty + 2 * u32::from(!suspect), depart(chance, twist)));
            }
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, departure)| departure).collect()
}

/// If no controller does, a restart onto a lagging server is little more than a crash.
fn reads_stale(points: &[Chance]) -> bool {
    points.iter().any(|chance| chance.cue == Cue::AcceptsStale)
}

/// The actor, the action and the kind of object.
fn likeness(Chance { site, .. }: &Chance) -> (&str, &str, &str) {
    (&site.actor, &site.action, site.object.split('/').next().unwrap_or_default())
}

fn allows(faults: Faults, twist: Twist, chance: &Chance) -> bool {
    twist.fault(chance.stage).is_some_and(|fault| faults.has(fault))
}

fn depart(chance: &Chance, twist: Twist) -> Departure {
    Departure { at: chance.site.clone(), twist }
}
