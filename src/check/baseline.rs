//! What fault-free runs have in common, and so what other runs are held to.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::no_extra_harm::{Harm, Harms};
use super::outline::{Family, Field, Outline, PRESENCE, as_pairs};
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
        let end = Outline::of(&run.view());
        run.wait(run.quiet_window())?;
        let moving = end.differences(&Outline::of(&run.view())).into_iter().cloned().collect();
        Ok((end, moving))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Baseline {
    /// Kinds whose names differ from run to run in ways that we cannot tell from the name alone.
    loosely_named: BTreeSet<Text>,
    arbitrary: BTreeSet<Field>,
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
            let moving =
                sample.moving.iter().map(|(family, path)| (baseline.group(family), path.clone()));
            let varying: Vec<Field> =
                baseline.end.differences(&end).into_iter().cloned().chain(moving).collect();
            baseline.arbitrary.extend(varying);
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
        self.arbitrary.contains(field)
            || self.arbitrary.contains(&(field.0.clone(), PRESENCE.into()))
    }

    pub fn most(&self, harm: &(Family, Harm)) -> u32 {
        self.harms.get(harm).copied().unwrap_or_default()
    }
}
