//! Picks out of a trace the few lines that explain a failure.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Serialize;

use super::logs::readable;
use crate::explore::{Broken, Deed, Effect, Line, Role, Trace};

const STEPS: usize = 10;
/// How much of a line the changed fields may take, unless the first needs more.
const CHANGES_CHARS: usize = 80;
const REMARKS: usize = 4;
const BELIEFS: usize = 2;

pub struct Story<'a> {
    /// The last steps that touched the objects, each with what it did.
    pub steps: Vec<(&'a Line, String)>,
    /// Where the last of those steps went by an old view, latest first.
    pub beliefs: Vec<(&'a Line, Belief<'a>)>,
    /// The latest warning Events about them, each once.
    pub warnings: Vec<String>,
    /// The controllers' last log lines, each once.
    pub logs: Vec<(&'a Line, String)>,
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
        let steps = steps(lines, &concerns);
        let gaps =
            steps.iter().flat_map(|(line, _)| line.unseen.iter().map(move |gap| (*line, gap)));
        let beliefs = latest(gaps, |(_, gap)| gap.object.clone()).into_iter().rev().take(BELIEFS);
        Story {
            beliefs: beliefs.map(|(line, gap)| (line, Belief::of(gap))).collect(),
            steps,
            warnings: latest(
                far.into_iter().chain(near).map(|(_, warning)| warning),
                String::clone,
            ),
            logs: last_logs(lines),
            states: states.map(|(object, health)| format!("{object}: {health}")).collect(),
        }
    }
}

/// What a controller's watches had told it of an object, and what was so.
#[derive(Serialize)]
pub struct Belief<'a> {
    pub object: &'a str,
    pub believed: String,
    pub stored: String,
}

impl Belief<'_> {
    pub fn of(gap: &Effect) -> Belief<'_> {
        let (believed, stored) = match &gap.deed {
            Deed::Created => ("it does not exist".into(), "it exists".into()),
            Deed::Changed(fields) => {
                let longer = |(path, old, new): &Field| format!("{path} = {}", old.max(new));
                let (shown, more) = fitting(fields, longer);
                let side = |value: fn(&Field) -> &String| {
                    let fields =
                        shown.iter().map(|field| format!("{} = {}", field.0, value(field)));
                    fields.collect::<Vec<_>>().join(", ") + &more
                };
                (side(|field| &field.1), side(|field| &field.2))
            }
            _ => ("it exists".into(), "it is deleted".into()),
        };
        Belief { object: &gap.object, believed, stored }
    }
}

/// The objects that a failure names, and all that they own.
fn related<'a>(lines: &'a [Line], broken: &'a Broken) -> BTreeSet<&'a str> {
    let mut related: BTreeSet<&str> = broken.objects.iter().map(|object| object.as_str()).collect();
    for Effect { object, parent, deed, .. } in lines.iter().flat_map(|line| &line.effects) {
        if !matches!(deed, Deed::Reported(..))
            && parent.as_deref().is_some_and(|parent| related.contains(parent))
        {
            related.insert(object);
        }
    }
    related
}

/// What a controller says as it starts would crowd out what it said while it worked.
fn last_logs(lines: &[Line]) -> Vec<(&Line, String)> {
    let logs = lines.iter().filter(|line| line.role == Role::Log);
    let logs = logs.map(|line| (line, readable(&line.text)));
    let telling =
        logs.clone().filter(|(line, text)| line.reconcile > 0 || !text.starts_with("INFO"));
    let text = |(_, text): &(_, String)| text.clone();
    Some(latest(telling, text)).filter(|it| !it.is_empty()).unwrap_or_else(|| latest(logs, text))
}

/// The last few that differ in their `key`, in order.
fn latest<T, K: std::hash::Hash + Eq>(
    all: impl DoubleEndedIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<T> {
    let mut seen = rustc_hash::FxHashSet::default();
    let mut last: Vec<T> = all.rev().filter(|item| seen.insert(key(item))).take(REMARKS).collect();
    last.reverse();
    last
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
    let matters = match line.role {
        Role::Script | Role::Departure | Role::Call => true,
        Role::Life => line.step > 0,
        // A refusal may be the whole cause, whichever object it is about.
        Role::Refusal(code) => code != 409 || concerns(&line.object),
        Role::Write | Role::Cluster => effect.is_some(),
        _ => false,
    };
    matters.then(|| describe(line, effect))
}

/// What a line's actor did, with the one of its effects that matters.
pub fn describe(line: &Line, effect: Option<&Effect>) -> String {
    match (line.role, effect) {
        (Role::Script, Some(Effect { deed: Deed::Changed(fields), object, .. })) => {
            // The summary of a `Set` would name the field twice.
            let is_set = line.text.starts_with("set ");
            let step = if is_set { &format!("changes {object}") } else { &line.text };
            format!("{step}: {}", changes(fields))
        }
        (Role::Call, Some(Effect { object, deed: Deed::Created, .. })) => {
            format!("{}, which creates {object}", line.text)
        }
        (Role::Departure, _) => {
            line.text.strip_prefix(line.actor.as_str()).unwrap_or(&line.text).trim_start().into()
        }
        (Role::Write | Role::Cluster, Some(Effect { object, parent, deed, .. })) => match deed {
            Deed::Created => format!("creates {object}"),
            Deed::Deleted => format!("deletes {object}"),
            Deed::Changed(fields) if fields.is_empty() => format!("touches {object}"),
            Deed::Changed(fields) => format!("changes {object}: {}", changes(fields)),
            Deed::Removed => format!("removes {object}"),
            Deed::Reported(warns, reason, message) => {
                let (verb, about) = (if *warns { "warns" } else { "reports" }, parent.as_deref());
                format!("{verb} {reason} of {}: {message}", about.unwrap_or("an object"))
            }
        },
        (Role::Log, _) => readable(&line.text),
        (Role::Write, None) => format!("{}, which changes nothing", line.text),
        (Role::Cluster, None) if line.text.is_empty() => "finds nothing to do".into(),
        _ => line.text.clone(),
    }
}

/// A path, with its old and its new value.
type Field = (String, String, String);

fn changes(fields: &[Field]) -> String {
    let change = |(path, old, new): &Field| match old.as_str() {
        "unset" => format!("{path} = {new}"),
        _ => format!("{path} {old} -> {new}"),
    };
    let (shown, more) = fitting(fields, change);
    shown.into_iter().map(change).collect::<Vec<_>>().join(", ") + &more
}

/// The most telling fields that fit on a line as `show` writes them, and a count of the others.
fn fitting(fields: &[Field], show: impl Fn(&Field) -> String) -> (Vec<&Field>, String) {
    let noise = |path: &str| {
        ["Time", "Timestamp", "At", "Generation", "ID", ".type", ".name", "Count"]
            .iter()
            .any(|end| path.ends_with(end))
    };
    let mut telling: Vec<_> = fields.iter().collect();
    telling.sort_by_key(|(path, old, _)| (noise(path), old == "unset"));
    let mut chars = 0;
    let fit = telling.iter().take_while(|field| {
        chars += show(field).len();
        chars <= CHANGES_CHARS
    });
    let fit = fit.count().max(1);
    telling.truncate(fit);
    let more = fields.len() - telling.len();
    (telling, if more > 0 { format!(" (+{more})") } else { String::new() })
}
