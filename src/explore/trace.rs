//! A run told in words, for reports. Names are numbered, and a Secret's values are hidden.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::history::{Keeper, Kept};
use super::secrets::Censor;
use crate::api::{Change, EventType, Key, KindId, Object, Revision};
use crate::check::is_furniture;
use crate::driver::{Activity, Millis};
use crate::engine::{Entry, Served, View, What, brief, brief_pair, changed_fields, spelled};
use crate::json::{Difference, Json, Text};

/// A longer run keeps its latest lines.
const LINES_MAX: usize = 200_000;
const FIELDS_MAX: usize = 40;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Trace {
    pub lines: Vec<Line>,
    /// Each object that the run made and left, with how it is doing.
    pub end: Vec<(Text, String)>,
    pub kept: Arc<Kept>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Line {
    pub step: u32,
    pub at: Millis,
    pub actor: Text,
    pub role: Role,
    pub text: String,
    /// What it is about, if it is about one object or collection.
    pub object: Text,
    pub effects: Vec<Effect>,
    /// The reconcile that it belongs to, or 0.
    pub reconcile: u32,
    /// For a write, how the store had moved on from what its author's watches had told it.
    pub unseen: Vec<Effect>,
    /// For a reply or a watch event, the step that it tells of, or 0.
    pub cause: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Role {
    /// A step of the scenario.
    Script,
    /// The end of the set-up, a settled cluster, or a condition that held.
    Milestone,
    Departure,
    /// A controller starts, stops or exits.
    Life,
    Read,
    Write,
    /// A call to a webhook, to a stand-in or into a pod that failed, or may have done something.
    Call,
    /// A request that was refused with this code.
    Refusal(u16),
    Reply,
    /// A watch event, and when it was sent.
    Event(Millis),
    /// A write by a part of the cluster.
    Cluster,
    ReconcileBegan,
    ReconcileEnded,
    Log,
}

/// What a step did to one object.
#[derive(Clone, Serialize, Deserialize)]
pub struct Effect {
    pub object: Text,
    /// Its owner, or for an Event what it is about.
    pub parent: Option<Text>,
    pub deed: Deed,
    /// What goes into `Deed::Changed` when the run is over. Only then are all Secrets known, and a
    /// value must be whole to be searched for them.
    #[serde(skip)]
    untold: Vec<Difference>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Deed {
    Created,
    /// Each field, with its old and its new value.
    Changed(Vec<(String, String, String)>),
    /// Marked for deletion, or deleted at once.
    Deleted,
    /// Gone, some time after it was marked.
    Removed,
    /// A Kubernetes Event: whether it is a warning, its reason and its message.
    Reported(bool, Text, String),
}

pub struct Tracer {
    lines: VecDeque<Line>,
    /// The step that made each revision.
    written: FxHashMap<Revision, u32>,
    keeper: Keeper,
}

impl Tracer {
    pub fn new(keeper: Keeper) -> Tracer {
        Tracer { lines: VecDeque::new(), written: FxHashMap::default(), keeper }
    }

    pub fn see(&mut self, entry: &Entry, view: &View<'_>) {
        let (role, text, object, reconcile) = tell(entry, view);
        self.keeper.see(entry, view);
        self.written.extend(entry.changes.iter().map(|change| (change.revision, entry.step)));
        let cause = match &entry.what {
            What::Reply { request, .. } => Some(*request),
            What::Event { object: Some(it), .. } => self.written.get(&it.revision()).copied(),
            _ => None,
        };
        if self.lines.len() == LINES_MAX {
            self.lines.pop_front();
        }
        self.lines.push_back(Line {
            step: entry.step,
            at: entry.at,
            actor: entry.actor.clone(),
            role,
            text: view.names.mask(&text),
            object,
            effects: entry.changes.iter().map(|change| effect(change, view)).collect(),
            reconcile,
            unseen: unseen(entry, view),
            cause: cause.unwrap_or_default(),
        });
    }

    pub fn finish(self, view: &View<'_>, censor: &Censor) -> Trace {
        let (mut lines, mut end) = (Vec::from(self.lines), Trace::end_state(view));
        lines.iter_mut().for_each(|line| line.finish(view, censor));
        end.iter_mut().for_each(|(_, health)| censor.hide(health));
        Trace { lines, end, kept: Arc::new(self.keeper.finish(view, censor)) }
    }
}

/// For each object with an event on its way to the author: from the version before that to the stored one.
fn unseen(entry: &Entry, view: &View<'_>) -> Vec<Effect> {
    let What::Request(served) = &entry.what else { return Vec::new() };
    let mut keys = FxHashSet::default();
    let firsts = served.unseen.iter().filter(|(_, object)| keys.insert(object.key()));
    let gaps = firsts.filter_map(|(event, object)| {
        let key = Some(object.key()).filter(|key| key.kind != KindId::EVENT)?;
        let old = match event {
            EventType::Added => None,
            EventType::Deleted => Some(object.clone()),
            _ => view.server.change(object.revision())?.old.clone(),
        };
        let overwritten = entry.changes.iter().find(|change| change.key() == key);
        let new = overwritten.map_or(view.server.get(key), |change| change.old.as_ref()).cloned();
        let gap = Change { revision: 0, writer: Text::default(), old, new };
        (gap.old.is_some() || gap.new.is_some()).then(|| effect(&gap, view))
    });
    gaps.filter(|gap| !(matches!(gap.deed, Deed::Changed(_)) && gap.untold.is_empty())).collect()
}

fn tell(entry: &Entry, view: &View<'_>) -> (Role, String, Text, u32) {
    let plain = |role, text: &str| (role, text.to_owned(), Text::default(), 0);
    match &entry.what {
        What::Request(served) => tell_request(served, view),
        What::Call(called) => {
            let role = if called.is_notable { Role::Call } else { Role::Read };
            (role, called.text.clone(), called.object.clone(), called.reconcile)
        }
        What::Reply { request, lost: false } => {
            plain(Role::Reply, &format!("gets the reply to step {request}"))
        }
        What::Reply { request, lost: true } => {
            plain(Role::Reply, &format!("loses the reply to step {request}"))
        }
        What::Event { event_type, kind, object, sent } => {
            let name = object.as_ref().map_or_else(
                || view.server.kind(*kind).plural.clone(),
                |object| view.name(object.key()),
            );
            (Role::Event(*sent), format!("sees {name} {}", past(*event_type)), name, 0)
        }
        What::WatchEnded(kind) => {
            plain(Role::Reply, &format!("sees its watch of {} end", view.server.kind(*kind).plural))
        }
        What::Write => plain(Role::Cluster, ""),
        What::Script(summary) => plain(Role::Script, summary),
        What::Held(name) => plain(Role::Milestone, &format!("\"{name}\" holds")),
        What::Settled => plain(Role::Milestone, "settled"),
        What::Probe(summary) => plain(Role::Script, summary),
        What::Began => plain(Role::Milestone, "set up"),
        What::Departure(departure, _) => {
            (Role::Departure, departure.to_string(), departure.at.object.clone(), 0)
        }
        What::Started => plain(Role::Life, "starts"),
        What::Stopped => plain(Role::Life, "stops"),
        What::Exited(cause) => plain(Role::Life, &format!("exits: {cause}")),
        What::Did(Activity::Began { reconcile, object, reason }) => (
            Role::ReconcileBegan,
            format!("reconciles {object} ({reason})"),
            Text::default(),
            *reconcile,
        ),
        What::Did(Activity::Ended { reconcile }) => {
            (Role::ReconcileEnded, "ends the reconcile".into(), Text::default(), *reconcile)
        }
        What::Did(Activity::Log { reconcile, line }) => {
            (Role::Log, line.clone(), Text::default(), *reconcile)
        }
    }
}

fn tell_request(served: &Served, view: &View<'_>) -> (Role, String, Text, u32) {
    let object = served.key.as_ref().map_or_else(|| served.uri.path().into(), |key| view.name(key));
    let request = [served.verb.name(), &object, &served.subresource].join(" ");
    let request = request.trim_end();
    let (role, text) = match &served.refusal {
        Some(refusal) => {
            (Role::Refusal(refusal.code), format!("{request}: {} {refusal}", refusal.code))
        }
        None => (if served.verb.writes() { Role::Write } else { Role::Read }, request.to_owned()),
    };
    (role, text, object, served.reconcile)
}

fn past(event: EventType) -> &'static str {
    match event {
        EventType::Added => "added",
        EventType::Modified => "modified",
        EventType::Deleted => "deleted",
        EventType::Bookmark => "bookmarked",
        EventType::Error => "expired",
    }
}

fn effect(change: &Change, view: &View<'_>) -> Effect {
    let (object, mask) = (change.object(), |text: &str| view.names.mask(text));
    let name_of = |reference: &Json| {
        let kind = view
            .server
            .kind_of(reference["apiVersion"].as_str().unwrap_or("v1"), reference["kind"].str())?;
        let namespace = reference["namespace"].as_str().unwrap_or(object.namespace());
        Some(view.name(&Key::new(
            kind.id,
            if kind.namespaced { namespace } else { "" },
            reference["name"].text(),
        )))
    };
    if object.key().kind == KindId::EVENT && change.new.is_some() {
        let deed = Deed::Reported(
            object["type"] == "Warning",
            object["reason"].text(),
            mask(object["message"].str()),
        );
        return Effect {
            object: view.name(object.key()),
            parent: name_of(&object["involvedObject"]),
            deed,
            untold: Vec::new(),
        };
    }
    let mut untold = Vec::new();
    let deed = match (&change.old, &change.new) {
        (None, _) => Deed::Created,
        (Some(old), None) if old.is_terminating() => Deed::Removed,
        (Some(old), Some(new)) if old.is_terminating() || !new.is_terminating() => {
            untold = changed_fields(old, new).into_iter().take(FIELDS_MAX).collect();
            Deed::Changed(Vec::new())
        }
        _ => Deed::Deleted,
    };
    let owner = object.controller().unwrap_or(&object["metadata"]["ownerReferences"][0]);
    Effect { object: view.name(object.key()), parent: name_of(owner), deed, untold }
}

impl Trace {
    fn end_state(view: &View<'_>) -> Vec<(Text, String)> {
        let shown = |object: &&Object| {
            let incidental = is_furniture(object.key().kind);
            let automatic = matches!(
                (object.key().kind, object.name().as_str()),
                (KindId::SERVICE_ACCOUNT, "default") | (KindId::CONFIG_MAP, "kube-root-ca.crt")
            );
            !incidental && !automatic && view.setup.server.get(object.key()).is_none()
        };
        let mut end: Vec<_> = view
            .server
            .objects()
            .filter(shown)
            .map(|object| (view.name(object.key()), view.names.mask(&health(object))))
            .collect();
        end.sort();
        end
    }
}

/// What `kubectl get` might show of an object, less anything arbitrary.
pub(super) fn health(object: &Object) -> String {
    let status = &object["status"];
    let mut words: Vec<String> =
        object.is_terminating().then(|| "Terminating".into()).into_iter().collect();
    if object.key().kind == KindId::POD {
        let waiting = status["containerStatuses"]
            .items()
            .iter()
            .filter_map(|container| container["state"]["waiting"]["reason"].as_str());
        let unscheduled = status["conditions"].find("type", "PodScheduled")["reason"].as_str();
        words.push(waiting.chain(unscheduled).next().unwrap_or(status["phase"].str()).into());
        words.push(
            if status["conditions"].find("type", "Ready")["status"] == "True" {
                "ready"
            } else {
                "not ready"
            }
            .into(),
        );
        words.extend(
            object["spec"]["containers"]
                .items()
                .iter()
                .map(|container| container["image"].str().into()),
        );
        return words.join(", ");
    }
    let telling = |(field, value): &&(Text, Json)| {
        let scalar = value.as_f64().is_some()
            || value.as_bool().is_some()
            || value.as_str().is_some_and(|text| !text.is_empty());
        scalar
            && value.as_time().is_none()
            && !["Generation", "elector", "Count", "Hash"]
                .iter()
                .any(|noise| field.ends_with(noise))
    };
    words.extend(
        status
            .entries()
            .iter()
            .filter(telling)
            .map(|(field, value)| format!("{field}={}", brief(value).trim_matches('"'))),
    );
    words.extend(
        status["conditions"]
            .items()
            .iter()
            .map(|condition| format!("{}={}", condition["type"].str(), condition["status"].str())),
    );
    words.join(", ")
}

impl Line {
    fn finish(&mut self, view: &View<'_>, censor: &Censor) {
        censor.hide(&mut self.text);
        let tell = |Difference { path, old, new }| {
            let [old, new] = [old, new].map(|value| censor.hidden(spelled(&value)));
            let [old, new] = brief_pair(&old, &new).map(|value| view.names.mask(&value));
            (view.names.mask(&censor.hidden(path)), old, new)
        };
        for effect in self.effects.iter_mut().chain(&mut self.unseen) {
            match &mut effect.deed {
                Deed::Changed(fields) => fields.extend(effect.untold.drain(..).map(tell)),
                Deed::Reported(_, _, message) => censor.hide(message),
                _ => {}
            }
        }
    }

    /// The fields that it changed, in full.
    pub(super) fn detail(&self) -> String {
        let fields = self.effects.iter().flat_map(|effect| {
            if let Deed::Changed(fields) = &effect.deed { fields.as_slice() } else { &[] }
        });
        fields.map(|(path, _, new)| format!(", {path} = {new}")).collect()
    }
}
