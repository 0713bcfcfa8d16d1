//! Every single departure from a run, likeliest first.

use rustc_hash::FxHashMap;

use super::job::Chance;
use super::menu::menu;
use crate::choice::{Departure, Faults, Stage};

/// Unlike steps come before more of the same: the first pod's event says most of what the tenth would.
pub fn singles(points: &[Chance], faults: Faults) -> Vec<Departure> {
    let mut alike: FxHashMap<(&str, &str, &str), (u32, u32)> = FxHashMap::default();
    let (mut ranked, mut phase) = (Vec::new(), 0);
    for Chance { site, stage, changed, .. } in points {
        phase += u32::from(*stage == Stage::Script);
        let kind = site.object.split('/').next().unwrap_or_default();
        let (seen_in, count) = alike.entry((&site.actor, &site.action, kind)).or_insert((phase, 0));
        // After the user acts again, the same step may mean something new.
        *count = if std::mem::replace(seen_in, phase) == phase { *count } else { (*count).min(1) };
        let idle =
            (*stage == Stage::Write && !changed) || kind.starts_with("events") || kind == "lease";
        let penalty = 2 * (*count + 1).ilog2()
            + *count / 2
            + 6 * u32::from(idle)
            + 2 * u32::from(site.action.contains("watch"));
        *count += 1;
        ranked.extend(
            menu(*stage, faults)
                .map(|(twist, rank)| (rank + penalty, Departure { at: site.clone(), twist })),
        );
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, departure)| departure).collect()
}
