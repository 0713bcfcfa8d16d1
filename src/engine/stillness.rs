//! Whether the cluster has settled, and if it never will, why.

use std::collections::VecDeque;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::rut::Rut;
use super::waiting::whole_millis;
use super::{Entry, FAULT, Failure, Names, SCENARIO, Setup, What, brief, changed_fields};
use crate::api::{Change, Key, KindId, Object, Server};
use crate::choice::Site;
use crate::driver::Millis;
use crate::json::{Difference, Json, Text};

/// Faults may strike for this long after a change.
const LIVELY: Millis = 120_000;
/// Writes that are at least this far apart are paced by a timer.
const PACE: Millis = 500;
/// How many of the latest changes are kept to explain a loop.
const RECENT: usize = 120;

pub struct Stillness<'a> {
    setup: &'a Setup,
    quiet: Millis,
    standing: Vec<Text>,
    /// When the scenario last acted.
    phase_at: Millis,
    /// The last change by the scenario or a controller, and the last by Kubernetes itself.
    outside_at: Millis,
    cluster_at: Millis,
    disturbed_at: Millis,
    /// Until then a fault holds something back, for want of which a correct controller may loop.
    held_until: Millis,
    /// Since the scenario last acted.
    changes: usize,
    /// Steps in a row that changed nothing, with no idle moment between them.
    spinning: usize,
    last_request: Option<Site>,
    objects: usize,
    /// How many objects the scenario can be taken to have asked for.
    asked_for: usize,
    /// For each object with a heartbeat: the last beat, and how many came in quick succession.
    beats: FxHashMap<Key, (Millis, u32)>,
    recent: VecDeque<Change>,
    /// Kept only in real time.
    rut: Option<Rut>,
    /// Set during a wait, which has an end however many timers fire in it.
    pub paced_changes_are_free: bool,
}

impl<'a> Stillness<'a> {
    pub fn new(setup: &'a Setup) -> Stillness<'a> {
        let quiet = whole_millis(setup.scenario.settling.quiet);
        Stillness {
            setup,
            quiet,
            standing: setup.scenario.settling.standing.clone(),
            phase_at: 0,
            outside_at: 0,
            cluster_at: 0,
            disturbed_at: 0,
            held_until: 0,
            changes: 0,
            spinning: 0,
            last_request: None,
            objects: setup.scenario.nodes,
            asked_for: 500 + 30 * setup.scenario.nodes,
            beats: FxHashMap::default(),
            recent: VecDeque::new(),
            rut: setup.scenario.is_real_time().then(|| Rut::new(quiet)),
            paced_changes_are_free: false,
        }
    }

    pub fn begin_phase(&mut self, now: Millis) {
        (self.phase_at, self.outside_at, self.changes) = (now, now, 0);
        self.recent.clear();
        self.rut.iter_mut().for_each(Rut::begin_phase);
    }

    pub fn expect_loop(&mut self) {
        self.rut.iter_mut().for_each(|rut| rut.is_expected = true);
    }

    pub fn excuse(&mut self, writer: &Text) {
        self.standing.push(writer.clone());
    }

    /// Starts the quiet window no earlier than `at`.
    pub fn disturb(&mut self, at: Millis) {
        self.disturbed_at = self.disturbed_at.max(at);
    }

    /// Notes that a fault holds a step back until `at`.
    pub fn hold(&mut self, now: Millis, at: Millis) {
        self.disturb(at);
        if at - now >= PACE {
            self.held_until = self.held_until.max(at);
        }
    }

    /// When the cluster will have settled, if nothing changes before.
    pub fn quiet_at(&self) -> Millis {
        // What Kubernetes goes on doing by itself, as for a CronJob or a crash loop, is no one's bug.
        let outside = self.outside_at.max(self.disturbed_at);
        outside.max(self.cluster_at.min(outside + self.quiet)) + self.quiet
    }

    pub fn last_change(&self) -> Millis {
        self.outside_at
    }

    pub fn is_lively(&self, now: Millis) -> bool {
        now <= self.outside_at + LIVELY
            && now <= self.phase_at + whole_millis(self.setup.scenario.settling.horizon) / 2
    }

    /// Whether more has happened than a cluster of this size could need.
    pub fn is_runaway(&self) -> bool {
        let size = self.objects.min(self.asked_for);
        self.changes > 1000 + 30 * size
            || self.spinning > 5000 + 100 * size
            || self.objects > 4 * self.asked_for
            || self.rut.as_ref().is_some_and(Rut::is_a_loop)
            || self.spins_in_real_time()
    }

    fn spins_in_real_time(&self) -> bool {
        self.rut.as_ref().is_some_and(|rut| rut.is_a_spin(self.spinning, self.objects))
    }

    pub fn idle(&mut self, duration: Millis) {
        // A controller that asks again the moment that it is answered still leaves a tick of its timer.
        if duration > 2 {
            self.spinning = 0;
        }
        if self.paced_changes_are_free && duration >= PACE {
            self.changes = 0;
        }
    }

    pub fn step(&mut self, entry: &Entry) {
        self.rut.iter_mut().for_each(|rut| rut.step(self.spinning, entry.at));
        self.spinning += usize::from(entry.at >= self.held_until);
        if let (What::Request(_), Some((site, _))) = (&entry.what, &entry.point) {
            self.last_request = Some(site.clone());
        }
    }

    pub fn see(&mut self, server: &Server, change: &Change, now: Millis) {
        if matches!(change.key().kind, KindId::EVENT | KindId::LEASE) {
            return;
        }
        self.objects = (self.objects + usize::from(change.old.is_none()))
            .saturating_sub(usize::from(change.new.is_none()));
        if change.writer == SCENARIO {
            self.asked_for += 3 + 2 * largest_count(&change.object()["spec"], "");
        }
        let by_controller = self.setup.is_controller(&change.writer);
        if self.standing.contains(&change.writer)
            || self.is_background(server, change, by_controller, now)
        {
            return;
        }
        self.spinning = 0;
        if by_controller || change.writer == SCENARIO || change.writer == FAULT {
            self.outside_at = now;
            self.changes += usize::from(now >= self.held_until);
        } else {
            self.cluster_at = now;
        }
        if let Some(rut) = &mut self.rut {
            rut.touch(change.object().uid(), self.objects);
            if by_controller && now >= self.held_until && !self.paced_changes_are_free {
                rut.count(now);
            }
        }
        if self.recent.len() == RECENT {
            self.recent.pop_front();
        }
        self.recent.push_back(change.clone());
    }

    /// Whether it is a heartbeat, or touches only what the scenario ignores.
    fn is_background(
        &mut self,
        server: &Server,
        change: &Change,
        by_controller: bool,
        now: Millis,
    ) -> bool {
        let rules = self.setup.scenario.settling.ignore.iter();
        let ignored: Vec<&str> = rules
            .filter(|(target, _)| target.matches(server, change.object()))
            .map(|(_, path)| path.as_str())
            .collect();
        let (Some(old), Some(new)) = (&change.old, &change.new) else {
            return ignored.contains(&"");
        };
        if ignored.is_empty() && !(by_controller && old["spec"] == new["spec"]) {
            return false;
        }
        let mut fields = changed_fields(old, new);
        fields.retain(|field| !ignored.iter().any(|path| is_within(&field.path, path)));
        if fields.is_empty() && !ignored.is_empty() {
            return true;
        }
        if !by_controller || !fields.iter().all(is_beat) {
            return false;
        }
        // Only from the third beat on is it a habit, and beats that set each other off are a loop.
        let (last, quick) = self.beats.entry(new.key().clone()).or_insert((now, 2));
        *quick = if now - *last < PACE { *quick + 1 } else { 0 };
        *last = now;
        *quick < 3
    }

    /// Names what keeps happening, and who does it.
    pub fn explain(&self, server: &Server, names: &Names) -> Failure {
        if self.spinning > RECENT * 10 || self.spins_in_real_time() {
            let request = self
                .last_request
                .as_ref()
                .map(|site| format!(": {}", Site { nth: 0, ..site.clone() }));
            return Failure::new(
                "",
                format!(
                    "requests never pause, though nothing changes{}",
                    request.unwrap_or_default()
                ),
            );
        }
        let mut habits: IndexMap<(String, String), Habit<'_>, FxBuildHasher> = IndexMap::default();
        for change in &self.recent {
            let name = format!("{}/{}", server.kind(change.key().kind).singular, change.key().name);
            let family = names.family_of(&name).into_owned();
            for (path, deed, value) in deeds(change) {
                let habit = habits.entry((family.clone(), path)).or_default();
                habit.weight += 1 + 10 * usize::from(self.setup.is_controller(&change.writer));
                habit.add(deed, change, value);
            }
        }
        let Some(((object, path), habit)) =
            habits.iter().rev().max_by_key(|(_, habit)| habit.weight)
        else {
            return Failure::new("", "the cluster keeps changing");
        };
        let deeds: Vec<String> =
            habit.deeds.iter().map(|(deed, writer)| format!("{deed} by {writer}")).collect();
        let subject = if path.is_empty() { object.clone() } else { format!("{path} of {object}") };
        let failure = Failure::new("", format!("{subject} keeps being {}", deeds.join(" and ")));
        let values = habit.values.iter().rev().take(3).rev().cloned().collect();
        Failure { values, ..failure.about(habit.key.cloned()) }
    }
}

/// What keeps being done to one field, or to one object as a whole.
#[derive(Default)]
struct Habit<'a> {
    weight: usize,
    deeds: std::collections::BTreeSet<(&'static str, &'a Text)>,
    values: Vec<(String, String)>,
    key: Option<&'a Key>,
}

impl<'a> Habit<'a> {
    fn add(&mut self, deed: &'static str, change: &'a Change, value: Option<String>) {
        self.deeds.insert((deed, &change.writer));
        self.values.extend(value.map(|value| (format!("{} wrote", change.writer), value)));
        self.key = Some(change.key());
    }
}

/// What a change did: to which field (none for the whole object), and with what value.
fn deeds(change: &Change) -> Vec<(String, &'static str, Option<String>)> {
    let ends = |old: &Object| {
        !old.is_terminating() && change.new.as_ref().is_none_or(Object::is_terminating)
    };
    match (&change.old, &change.new) {
        (None, _) => vec![(String::new(), "created", None)],
        (Some(old), _) if ends(old) => vec![(String::new(), "deleted", None)],
        (Some(_), None) => Vec::new(),
        (Some(old), Some(new)) => match changed_fields(old, new) {
            fields if fields.is_empty() => {
                vec![(String::new(), "rewritten with the same content", None)]
            }
            fields => fields
                .into_iter()
                .map(|field| (field.path, "changed", Some(brief(&field.new))))
                .collect(),
        },
    }
}

fn is_within(path: &str, ancestor: &str) -> bool {
    ancestor.is_empty()
        || path
            .strip_prefix(ancestor)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// A time that moves on, or a number in the status or an annotation that goes up, even within a text.
fn is_beat(Difference { path, old, new }: &Difference) -> bool {
    let counts_up = || match (old.as_str(), new.as_str()) {
        (Some(old), Some(new)) => {
            old.matches(char::is_alphabetic).eq(new.matches(char::is_alphabetic))
                && numbers(old).lt(numbers(new))
        }
        _ => old.as_f64().zip(new.as_f64()).is_some_and(|(old, new)| new > old),
    };
    ((path.starts_with("status") || path.starts_with("metadata.annotations")) && counts_up())
        || (old.as_time().is_some() && new.as_time().is_some())
}

fn numbers(text: &str) -> impl Iterator<Item = u64> {
    text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
}

/// The largest number in a spec that could be a count of objects.
fn largest_count(value: &Json, field: &str) -> usize {
    match value {
        Json::Int(_)
            if ["ort", "econds", "User", "Group"].iter().any(|other| field.contains(other)) =>
        {
            0
        }
        Json::Int(count) => {
            usize::try_from(*count).ok().filter(|count| *count <= 100_000).unwrap_or_default()
        }
        Json::List(items) => items.iter().map(|item| largest_count(item, field)).sum(),
        _ => value
            .entries()
            .iter()
            .map(|(field, value)| largest_count(value, field))
            .max()
            .unwrap_or_default(),
    }
}
