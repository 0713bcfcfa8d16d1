//! What a run has seen.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Mutex;

use crate::compare::{End, Round};

#[derive(Default)]
pub struct Tally(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    codes: BTreeMap<i64, usize>,
    agreed: usize,
    /// The seeds of the sequences that ended in another way.
    mismatches: BTreeSet<u64>,
    hang_ups: BTreeSet<u64>,
    replayed: BTreeSet<u64>,
    /// What differed in each mismatch that was printed, without the values.
    printed: BTreeSet<String>,
    same_words: usize,
    refusals: usize,
}

impl Tally {
    pub fn mismatches(&self) -> usize {
        self.0.lock().unwrap().mismatches.len()
    }

    /// Says whether the round shows a mismatch that is unlike those before.
    pub fn add(&self, seed: u64, round: &Round, is_replay: bool) -> bool {
        let counts = &mut *self.0.lock().unwrap();
        for (real, ours) in &round.answers {
            *counts.codes.entry(real.code()).or_default() += 1;
            counts.refusals += usize::from(real.code() >= 400);
            counts.same_words += usize::from(real.code() >= 400 && real.message == ours.message);
            if real.message != ours.message && crate::setting("WORDING") == Some(true) {
                println!("real: {}\nours: {}", real.message, ours.message);
            }
        }
        counts.replayed.extend((is_replay && round.end != End::Mismatch).then_some(seed));
        match round.end {
            End::Agreed => counts.agreed += 1,
            End::HungUp => counts.hang_ups.extend([seed]),
            End::Mismatch => counts.mismatches.extend([seed]),
        }
        round.end == End::Mismatch && counts.printed.insert(outline(round))
    }
}

/// Where the last answers of a round differ.
fn outline(round: &Round) -> String {
    let (real, ours) = &round.answers[round.answers.len() - 1];
    let differences = kube_settle::diff(real.body(), ours.body()).into_iter();
    let places = differences.filter(|_| real.code() == ours.code()).map(|it| it.path.to_string());
    let [real, ours] = [real, ours].map(|answer| {
        let (body, details) = (answer.body(), &answer.body()["details"]);
        (answer.code(), [&body["kind"], &details["kind"], &details["causes"][0]["field"]])
    });
    format!("{real:?} {ours:?} {}", String::from_iter(places))
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self.0.lock().unwrap();
        let requests: usize = counts.codes.values().sum();
        writeln!(out, "{requests} requests compared, by status code {:?}", counts.codes)?;
        writeln!(out, "{} sequences agreed throughout", counts.agreed)?;
        let others = [
            ("ended as the real server hung up", &counts.hang_ups),
            ("differed at first, and not on a replay", &counts.replayed),
            ("differ", &counts.mismatches),
        ];
        for (what, seeds) in others {
            writeln!(out, "{} {what}: {seeds:?}", seeds.len())?;
        }
        let Counts { same_words, refusals, .. } = *counts;
        write!(out, "{same_words} of {refusals} refusals have the same message word for word")
    }
}
