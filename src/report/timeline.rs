//! Runs as one self-contained web page. What draws them is in `page/`.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::story::{self, Belief};
use super::{Judgement, Mode};
use crate::explore::{Deed, Found, Line, Role, Trace};

const PAGE: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/run.js"),
    include_str!("page/diff.js"),
    include_str!("page/lanes.js"),
    include_str!("page/panes.js"),
    include_str!("page/main.js"),
);

#[derive(Default)]
pub struct Timeline {
    headings: Vec<Heading>,
    /// The steps and objects of each run, which the page reads only when it shows that run.
    bodies: Vec<String>,
}

#[derive(Serialize)]
struct Heading {
    /// Runs of one scenario and case can stand beside each other.
    scenario: String,
    title: String,
    label: String,
    failures: Vec<Value>,
    doubt: Option<String>,
    /// Whether it fails in a way that nobody declared.
    surprise: bool,
    /// The index of the calm run that it departs from.
    calm: Option<usize>,
}

impl Timeline {
    /// Adds the first run of a judgement, and each run that a search found to fail.
    pub fn add(&mut self, judgement: &Judgement) {
        let Judgement { results, calm, mode, .. } = judgement;
        let first = self.headings.len();
        if let Some(calm) = calm {
            self.push(judgement, "calm run", calm.trace.as_ref(), calm.found.iter(), None);
        }
        let label = match mode {
            Mode::Calm | Mode::Search => "calm run",
            Mode::Seeded => "seeded run",
            Mode::Replay => "replay",
        };
        let (own, searched): (Vec<_>, Vec<_>) = results
            .found
            .iter()
            .partition(|found| *mode != Mode::Search || found.finding.is_calm());
        let calm = calm.as_ref().map(|_| first);
        self.push(judgement, label, results.trace.as_ref(), own.into_iter(), calm);
        let runs = searched.chunk_by(|one, other| one.finding.shares_run(&other.finding));
        for (run, number) in runs.zip(1..) {
            let (label, trace) = (format!("finding {number}"), run[0].trace.as_ref());
            self.push(judgement, &label, trace, run.iter().copied(), Some(first));
        }
    }

    fn push<'a>(
        &mut self,
        judgement: &Judgement,
        label: &str,
        trace: Option<&Trace>,
        found: impl Iterator<Item = &'a Found> + Clone,
        calm: Option<usize>,
    ) {
        let subject = &judgement.subject;
        self.headings.push(Heading {
            scenario: format!("{} {:?}", subject.scenario.display(), subject.case),
            title: judgement.title(),
            label: label.into(),
            failures: found.clone().map(failure).collect(),
            doubt: judgement.results.doubt.clone(),
            surprise: found.clone().any(|found| judgement.is_surprise(found)),
            calm,
        });
        #[derive(Serialize)]
        struct Body<'a, H> {
            lines: Vec<Row<'a>>,
            objects: H,
        }
        let lines = trace.iter().flat_map(|trace| &trace.lines).map(Row::of).collect();
        let objects = trace.map_or(&[][..], |trace| &trace.kept.history);
        self.bodies.push(inert(&Body { lines, objects }));
    }

    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let page = PAGE.replace("/* style */", STYLE).replace("/* script */", SCRIPT);
        let (before, after) = page.split_once("<!-- runs -->").expect("the page has the marker");
        out.write_all(before.as_bytes())?;
        for json in [&inert(&self.headings)].into_iter().chain(&self.bodies) {
            writeln!(out, r#"<script type="application/json">{json}</script>"#)?;
        }
        out.write_all(after.as_bytes())
    }
}

fn failure(Found { finding, broken, .. }: &Found) -> Value {
    json!({
        "check": broken.check,
        "message": broken.message,
        "values": broken.values,
        "objects": broken.objects,
        "step": broken.step,
        "at": broken.at,
        "when": finding.circumstances(),
    })
}

/// A line of a trace, as the page has it.
#[derive(Serialize)]
struct Row<'a> {
    step: u32,
    at: u64,
    actor: &'a str,
    role: Role,
    text: String,
    /// What it is about, and then what else it changed.
    objects: Vec<&'a str>,
    /// Each object that it changed, with its owner.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    changes: Vec<(&'a str, Option<&'a str>)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    beliefs: Vec<Belief<'a>>,
    reconcile: u32,
    cause: u32,
}

impl<'a> Row<'a> {
    fn of(line: &'a Line) -> Row<'a> {
        let (reports, changes): (Vec<_>, Vec<_>) =
            line.effects.iter().partition(|effect| matches!(effect.deed, Deed::Reported(..)));
        let about = reports.iter().filter_map(|report| report.parent.as_deref());
        let about = about.chain([line.object.as_str()]).filter(|name| !name.is_empty());
        let objects: indexmap::IndexSet<&str> =
            about.chain(changes.iter().map(|change| change.object.as_str())).collect();
        Row {
            step: line.step,
            at: line.at,
            actor: &line.actor,
            role: line.role,
            text: story::describe(line, changes.first().or(reports.first()).copied()),
            objects: objects.into_iter().collect(),
            changes: changes.iter().map(|it| (it.object.as_str(), it.parent.as_deref())).collect(),
            beliefs: line.unseen.iter().map(Belief::of).collect(),
            reconcile: line.reconcile,
            cause: line.cause,
        }
    }
}

/// JSON in which no text can end the element around it.
fn inert(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("runs are plain data").replace('<', "\\u003c")
}
