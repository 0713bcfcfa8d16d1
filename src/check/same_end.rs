//! A run with faults ends as the fault-free ones do.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::baseline::Baseline;
use super::outline::{Family, Field, Outline, PRESENCE, compared, leaves};
use crate::engine::{Failure, View};

pub const NAME: &str = "same end";

/// How many differences a failure shows.
const SHOWN: usize = 4;

/// The failure of a run that has ended otherwise.
pub fn failure(baseline: &Baseline, view: &View<'_>) -> Option<Failure> {
    if sums_agree(baseline, view) {
        return None;
    }
    let end = baseline.regroup(&Outline::of(view));
    let differences =
        baseline.end().differences(&end).into_iter().filter(|field| !baseline.is_arbitrary(field));
    unlike(NAME, differences, (&end, "here"), (baseline.end(), "without faults"), view)
}

/// Most runs end alike, which sums of hashes show without building any text.
fn sums_agree(baseline: &Baseline, view: &View<'_>) -> bool {
    let hash_field = |family: &Family, path: &str| FxBuildHasher.hash_one((family, path));
    let hash_leaf = |field: u64, value: &str| {
        FxBuildHasher.hash_one((value, field)).rotate_left(17).wrapping_mul(field | 1)
    };
    let arbitrary: FxHashSet<u64> =
        baseline.arbitrary().map(|(family, path)| hash_field(family, path)).collect();
    let mut sum = 0_u64;
    for ((family, path), values) in &baseline.end().0 {
        let field = hash_field(family, path);
        if !arbitrary.contains(&field) && !arbitrary.contains(&hash_field(family, PRESENCE)) {
            sum = values.iter().fold(sum, |sum, value| sum.wrapping_add(hash_leaf(field, value)));
        }
    }
    for object in compared(view) {
        let family = baseline.group(&Family::of(object, view));
        if !arbitrary.contains(&hash_field(&family, PRESENCE)) {
            leaves(object, view, &mut |path, value| {
                let field = hash_field(&family, path);
                if !arbitrary.contains(&field) {
                    sum = sum.wrapping_sub(hash_leaf(field, value));
                }
            });
        }
    }
    sum == 0
}

/// The failure of a check that found two ends to differ, if they do. Each has a label, such as `here`.
pub fn unlike<'a>(
    check: &str,
    differences: impl Iterator<Item = &'a Field>,
    (end, label): (&Outline, &str),
    (other, other_label): (&Outline, &str),
    view: &View<'_>,
) -> Option<Failure> {
    let mut differences: Vec<&Field> = differences.collect();
    // An object that is missing lacks all its fields, and a status follows from the rest.
    let absent: Vec<&Family> =
        differences.iter().filter(|(_, path)| path == PRESENCE).map(|(family, _)| family).collect();
    differences.retain(|(family, path)| path == PRESENCE || !absent.contains(&family));
    differences.sort_by_key(|(_, path)| (path != PRESENCE, path.starts_with("status")));
    let subject = |(family, path): &Field| {
        if path == PRESENCE {
            format!("the number of {family}")
        } else {
            format!("{path} of {family}")
        }
    };
    let first = *differences.first()?;
    let sides =
        |field| format!("{} {label}, but {} {other_label}", end.show(field), other.show(field));
    let values =
        differences.iter().take(SHOWN).map(|field| (subject(field), sides(field))).collect();
    let members = compared(view).filter(|object| {
        differences.iter().take(SHOWN).any(|(family, _)| family.includes(&Family::of(object, view)))
    });
    let failure =
        Failure::new(check, format!("{} is not what it is {other_label}", subject(first)));
    Some(Failure {
        values,
        overdue: true,
        ..failure.about(members.map(|object| object.key().clone()))
    })
}
