//! What fault-free runs have in common, and so what other runs are held to.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::no_extra_harm::{Harm, Harms};
use super::outline::{Family, Field, Outline, PRESENCE, as_pairs, is_compared};
use crate::engine::{Halt, Run};
use crate::json::Text;

/// One fault-free run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sample {
    pub end: Outline,
    /// The fields that go on changing in a settled cluster.
    pub moving: Vec<Field>,
    #[serde(with = "as_pairs")]
    pub harms: Harms,
    /// Whether the scenario changes an object before the cluster has settled on its last change.
    /// What a controller gets to see then depends on timing.
    pub hurried: bool,
    /// How many owned objects the controllers made and left.
    pub children: u32,
}

impl Sample {
    /// The end of a settled run, and what changes if it is left alone for another quiet window.
    pub fn watch_end(run: &mut Run<'_>) -> Result<(Outline, Vec<Field>), Halt> {
        let (end, last) = (Outline::of(&run.view()), run.server().revision());
        run.wait(run.quiet_window())?;
        let (view, mut moving) = (run.view(), BTreeSet::new());
        for change in (last + 1..=view.server.revision()).filter_map(|at| view.server.change(at)) {
            let [old, new] = [&change.old, &change.new].map(|version| {
                Outline::of_objects(version.iter().filter(|object| is_compared(object)), &view)
            });
            moving.extend(old.differences(&new).into_iter().cloned());
        }
        Ok((end, moving.into_iter().collect()))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Baseline {
    /// Kinds whose names differ from run to run in ways that we cannot tell from the name alone.
    loosely_named: BTreeSet<Text>,
    /// Maps and lists whose keys differ from run to run.
    loosely_keyed: BTreeSet<Field>,
    arbitrary: BTreeSet<Field>,
    moving: BTreeSet<Field>,
    end: Outline,
    /// The most of each harm in any sample.
    #[serde(with = "as_pairs")]
    harms: Harms,
}

impl Baseline {
    /// The first sample is the calm run's.
    pub fn learn(samples: &[Sample]) -> Baseline {
        let mut baseline = Baseline::default();
        let families = |sample: &Sample| -> BTreeSet<Family> {
            sample
                .end
                .0
                .keys()
                .map(|(family, _)| family)
                .chain(sample.harms.keys().map(|(family, _)| family))
                .cloned()
                .collect()
        };
        for pair in samples.windows(2) {
            let (one, other) = (families(&pair[0]), families(&pair[1]));
            baseline
                .loosely_named
                .extend(one.symmetric_difference(&other).map(|family| family.kind.clone()));
        }
        baseline.end = samples.first().map(|calm| baseline.regroup(&calm.end)).unwrap_or_default();
        for sample in samples {
            let end = baseline.regroup(&sample.end);
            for field in baseline.end.differences(&end) {
                baseline.loosely_keyed.extend(baseline.end.would_hold(field));
                baseline.arbitrary.insert(field.clone());
            }
            for (family, path) in &sample.moving {
                let field = (baseline.group(family), path.clone());
                baseline.arbitrary.insert(field.clone());
                baseline.moving.insert(field);
            }
            for (harm, count) in baseline.regroup_harms(&sample.harms) {
                let most = baseline.harms.entry(harm).or_default();
                *most = count.max(*most);
            }
        }
        baseline
    }

    pub fn group(&self, family: &Family) -> Family {
        let name = if self.loosely_named.contains(&family.kind) {
            "*".into()
        } else {
            family.name.clone()
        };
        Family { kind: family.kind.clone(), name }
    }

    pub fn regroup(&self, outline: &Outline) -> Outline {
        let mut grouped = Outline::default();
        for ((family, path), values) in &outline.0 {
            let merged = grouped.0.entry((self.group(family), path.clone())).or_default();
            merged.extend_from_slice(values);
            merged.sort();
        }
        grouped
    }

    pub fn regroup_harms(&self, harms: &Harms) -> Harms {
        let mut grouped = BTreeMap::new();
        for ((family, harm), count) in harms {
            *grouped.entry((self.group(family), *harm)).or_default() += count;
        }
        grouped
    }

    pub fn end(&self) -> &Outline {
        &self.end
    }

    pub fn arbitrary(&self) -> impl Iterator<Item = &Field> {
        self.arbitrary.iter()
    }

    /// Where even the number of members varies, nothing about a family is held against a run.
    pub fn is_arbitrary(&self, field: &Field) -> bool {
        let holds_it =
            |(family, parent): &Field| *family == field.0 && field.1.starts_with(&**parent);
        covers(&self.arbitrary, field)
            || (self.end.values(field).is_empty() && self.loosely_keyed.iter().any(holds_it))
    }

    /// Whether it changes even in a settled cluster.
    pub fn is_moving(&self, field: &Field) -> bool {
        covers(&self.moving, field)
    }

    pub fn most(&self, harm: &(Family, Harm)) -> u32 {
        self.harms.get(harm).copied().unwrap_or_default()
    }
}

fn covers(fields: &BTreeSet<Field>, field: &Field) -> bool {
    fields.contains(field) || fields.contains(&(field.0.clone(), PRESENCE.into()))
}
