//! Picks out of a trace the few lines that explain a failure.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use crate::explore::{Broken, Deed, Effect, Line, Role, Trace};

const STEPS: usize = 10;
/// How much of a line the changed fields may take, unless the first needs more.
const CHANGES_CHARS: usize = 80;
const REMARKS: usize = 4;

pub struct Story<'a> {
    /// The last steps that touched the objects, each with what it did.
    pub steps: Vec<(&'a Line, String)>,
    /// The latest warning Events about them, each once.
    pub warnings: Vec<String>,
    /// The controllers' last log lines, each once.
    pub logs: Vec<&'a str>,
    /// How they are doing at the end.
    pub states: Vec<String>,
}

impl<'a> Story<'a> {
    pub fn new(trace: &'a Trace, broken: &'a Broken) -> Story<'a> {
        let lines = &trace.lines[..trace.lines.partition_point(|line| line.step <= broken.step)];
        let related = related(lines, broken);
        let concerns = |name: &str| related.is_empty() || related.contains(name);
        let reports = lines.iter().flat_map(|line| &line.effects).filter_map(|effect| {
            match (&effect.deed, &effect.parent) {
                (Deed::Reported(true, reason, message), Some(about)) => {
                    Some((concerns(about), format!("{about}: {reason}: {message}")))
                }
                _ => None,
            }
        });
        let (near, far): (Vec<_>, Vec<_>) = reports.partition(|(near, _)| *near);
        let is_over = trace.lines.last().is_none_or(|last| last.step <= broken.step);
        let states = trace.end.iter().filter(|(object, health)| {
            is_over && related.contains(object.as_str()) && !health.is_empty()
        });
        Story {
            steps: steps(lines, &concerns),
            warnings: latest(far.into_iter().chain(near).map(|(_, warning)| warning)),
            logs: latest(
                lines.iter().filter(|line| line.role == Role::Log).map(|line| line.text.as_str()),
            ),
            states: states.map(|(object, health)| format!("{object}: {health}")).collect(),
        }
    }
}

/// The objects that a failure names, and all that they own.
fn related<'a>(lines: &'a [Line], broken: &'a Broken) -> BTreeSet<&'a str> {
    let mut related: BTreeSet<&str> = broken.objects.iter().map(|object| object.as_str()).collect();
    for Effect { object, parent, deed } in lines.iter().flat_map(|line| &line.effects) {
        if !matches!(deed, Deed::Reported(..))
            && parent.as_deref().is_some_and(|parent| related.contains(parent))
        {
            related.insert(object);
        }
    }
    related
}

fn latest<T: std::hash::Hash + Eq>(all: impl DoubleEndedIterator<Item = T>) -> Vec<T> {
    let distinct: indexmap::IndexSet<T> = all.rev().collect();
    distinct.into_iter().take(REMARKS).rev().collect()
}

/// A step that keeps recurring is shown once, where it last was.
fn steps<'a>(lines: &'a [Line], concerns: &dyn Fn(&str) -> bool) -> Vec<(&'a Line, String)> {
    let mut told: IndexMap<(&str, String), (&Line, usize)> = IndexMap::new();
    let mut by_cluster = 0;
    for line in lines.iter().rev() {
        let Some(text) = tell(line, concerns) else { continue };
        // What Kubernetes did in reply would crowd out what the controller did.
        by_cluster += usize::from(line.role == Role::Cluster);
        let key = (line.actor.as_str(), text);
        if !told.contains_key(&key) && told.len() == STEPS {
            break;
        }
        if line.role != Role::Cluster || by_cluster <= 2 {
            told.entry(key).or_insert((line, 0)).1 += 1;
        }
    }
    let times = |text: String, count: usize| {
        if count > 1 { format!("{text} ({count} times)") } else { text }
    };
    told.into_iter().rev().map(|((_, text), (line, count))| (line, times(text, count))).collect()
}

fn tell(line: &Line, concerns: &dyn Fn(&str) -> bool) -> Option<String> {
    let effect = line
        .effects
        .iter()
        .find(|effect| !matches!(effect.deed, Deed::Reported(..)) && concerns(&effect.object));
    let unseen = if line.unseen.is_empty() {
        String::new()
    } else {
        format!(" [had not yet seen: {}]", line.unseen.join(", "))
    };
    match (line.role, effect) {
        (Role::Script, Some(Effect { deed: Deed::Changed(fields), .. })) => {
            Some(format!("{}: {}", line.text, changes(fields)))
        }
        (Role::Script, _) => Some(line.text.clone()),
        (Role::Call, Some(Effect { object, deed: Deed::Created, .. })) => {
            Some(format!("{}, which creates {object}", line.text))
        }
        (Role::Call, _) => Some(line.text.clone()),
        (Role::Life, _) if line.step > 0 => Some(line.text.clone()),
        (Role::Departure, _) => {
            Some(line.text.strip_prefix(line.actor.as_str())?.trim_start().to_owned())
        }
        // A refusal may be the whole cause, whichever object it is about.
        (Role::Refusal(code), _) if code != 409 || concerns(&line.object) => {
            Some(format!("{}{unseen}", line.text))
        }
        (Role::Write | Role::Cluster, Some(Effect { object, deed, .. })) => Some(match deed {
            Deed::Created => format!("creates {object}{unseen}"),
            Deed::Deleted => format!("deletes {object}{unseen}"),
            Deed::Changed(fields) if !fields.is_empty() => {
                format!("changes {object}: {}{unseen}", changes(fields))
            }
            Deed::Changed(_) => format!("touches {object}"),
            Deed::Removed | Deed::Reported(..) => format!("removes {object}"),
        }),
        _ => None,
    }
}

fn changes(fields: &[(String, String, String)]) -> String {
    let noise = |path: &str| {
        ["Time", "At", "Generation", "ID", ".type", ".name", "Count"]
            .iter()
            .any(|end| path.ends_with(end))
    };
    let mut telling: Vec<_> = fields.iter().collect();
    telling.sort_by_key(|(path, old, _)| (noise(path), old == "unset"));
    let mut shown: Vec<String> = Vec::new();
    for (path, old, new) in telling {
        let change = if old == "unset" {
            format!("{path} = {new}")
        } else {
            format!("{path} {old} -> {new}")
        };
        if !shown.is_empty()
            && shown.iter().chain([&change]).map(String::len).sum::<usize>() > CHANGES_CHARS
        {
            return format!("{} (+{})", shown.join(", "), fields.len() - shown.len());
        }
        shown.push(change);
    }
    shown.join(", ")
}
