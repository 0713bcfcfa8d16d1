//! A run in a few lines, for snapshots.
//!
//! It has no step numbers, times or counts of updates, and is sorted within each stretch between
//! the scenario's steps, so that it changes only when the outcome does.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::explore::{Deed, Line, Results, Role};

pub fn account(results: &Results) -> String {
    let (mut text, mut stretch) = (String::new(), Stretch::default());
    let Some(trace) = &results.trace else { return text };
    for line in trace
        .lines
        .iter()
        .skip_while(|line| line.role != Role::Milestone || line.text != "set up")
        .skip(1)
    {
        if matches!(line.role, Role::Script | Role::Milestone) {
            std::mem::take(&mut stretch).write(&mut text);
            if line.text != "settled" {
                let _ = writeln!(text, "{}", line.text);
            }
        } else {
            stretch.add(line);
        }
    }
    stretch.write(&mut text);
    let mut left: BTreeMap<String, usize> = BTreeMap::new();
    for (object, health) in &trace.end {
        *left
            .entry(if health.is_empty() {
                family(object)
            } else {
                format!("{}: {health}", family(object))
            })
            .or_default() += 1;
    }
    text.push_str("\nIn the end:\n");
    for (object, count) in left {
        let _ = writeln!(text, "  {}", counted(count, &object));
    }
    text.push('\n');
    for found in results.found.iter().filter(|found| found.first_run == 1) {
        let _ = writeln!(text, "Fails \"{}\": {}", found.broken.check, found.broken.message);
        // The values that a loop went through depend on where it was cut off.
        for (name, value) in found
            .broken
            .values
            .iter()
            .filter(|_| found.broken.check != crate::engine::verdicts::QUIET)
        {
            let _ = writeln!(text, "  {name} = {value}");
        }
    }
    if results.first_failed.is_empty() {
        text.push_str("Passes.\n");
    }
    text
}

/// What the controllers did between two steps of the scenario.
#[derive(Default)]
struct Stretch<'a> {
    /// By actor and deed.
    objects: BTreeMap<(&'a str, String), BTreeSet<&'a str>>,
}

impl<'a> Stretch<'a> {
    fn add(&mut self, line: &'a Line) {
        let mut note = |deed: String, object: &'a str| {
            self.objects.entry((&line.actor, deed)).or_default().insert(object)
        };
        match line.role {
            Role::Refusal(code) if !matches!(code, 404 | 409) => {
                _ = note(format!("is refused ({code}) on"), &line.object)
            }
            Role::Departure => _ = note("meets a fault on".into(), &line.object),
            _ => {}
        }
        for effect in &line.effects {
            match (&effect.deed, line.role) {
                (Deed::Reported(true, reason, _), _) => {
                    note(format!("warns {reason} of"), effect.parent.as_deref().unwrap_or_default())
                }
                (Deed::Created, Role::Write | Role::Call) => note("creates".into(), &effect.object),
                (Deed::Deleted, Role::Write | Role::Call) => note("deletes".into(), &effect.object),
                (Deed::Changed(fields), Role::Write | Role::Call)
                    if fields
                        .iter()
                        .any(|(path, ..)| path.starts_with("spec") || path.starts_with("data")) =>
                {
                    note("changes".into(), &effect.object)
                }
                _ => false,
            };
        }
    }

    fn write(self, text: &mut String) {
        for ((actor, deed), objects) in self.objects {
            let mut families: BTreeMap<String, usize> = BTreeMap::new();
            objects
                .into_iter()
                .for_each(|object| *families.entry(family(object)).or_default() += 1);
            let objects: Vec<String> =
                families.iter().map(|(family, count)| counted(*count, family)).collect();
            let _ = writeln!(text, "  {actor} {deed} {}", objects.join(", "));
        }
    }
}

/// `pod/web-#3` is one of `pod/web-*`.
fn family(name: &str) -> String {
    let mut parts = name.split('#');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |family, part| {
        family + "*" + part.trim_start_matches(|letter: char| letter.is_ascii_digit())
    })
}

fn counted(count: usize, thing: &str) -> String {
    if count == 1 { thing.to_owned() } else { format!("{count} x {thing}") }
}
