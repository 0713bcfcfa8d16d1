//! Plays a sequence on both servers, and shrinks it if they disagree.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

use kube_settle::Json;
use kube_settle::api::Server;
use serde_json::json;

use crate::case::{Case, render};
use crate::document::{Step, places, take};
use crate::generate::{Catalog, GROUP};
use crate::known;
use crate::support::{Api, Call, Client, Normaliser, Reply, Result};

/// A write that changes nothing but the time in its managed fields is stored or not as the real
/// clock ticks, and Go visits maps in any order. So a mismatch counts once it has shown this often.
const SIGHTINGS: usize = 3;

pub fn new_server() -> Server {
    Server::new(jiff::Timestamp::from_second(1_750_000_000).unwrap(), 0)
}

/// Gives `other` the catalog's custom kinds, and makes a server of ours that has them too.
pub fn install(catalog: &Catalog, other: &mut dyn Api) -> Result<Server> {
    let (setup, mut ours) = (case(0, &catalog.setup())?, new_server());
    setup.record(other)?;
    setup.record(&mut ours)?;
    ours.wait(Duration::from_secs(10));
    Ok(ours)
}

pub fn case(seed: u64, steps: &[Json]) -> Result<Case> {
    Ok(serde_json::from_value(
        json!({"name": format!("differential/{seed}"), "managedFields": true, "steps": steps}),
    )?)
}

/// A server whose replies are kept.
pub struct Logged<A> {
    api: A,
    pub replies: Vec<Reply>,
}

impl<A> Logged<A> {
    pub fn new(api: A) -> Logged<A> {
        Logged { api, replies: Vec::new() }
    }
}

impl<A: Api> Api for Logged<A> {
    fn send(&mut self, call: &Call) -> Result<Reply> {
        self.api.send(call).inspect(|reply| self.replies.push(reply.clone()))
    }

    fn wait(&mut self, time: Duration) {
        self.api.wait(time);
    }
}

impl Api for &mut Client {
    fn send(&mut self, call: &Call) -> Result<Reply> {
        Client::send(self, call)
    }

    fn wait(&mut self, time: Duration) {
        Client::wait(self, time);
    }
}

/// One sequence, played on both servers up to their first disagreement.
struct Round {
    recorded: Case,
    /// The real server's replies and ours. The first of each made the namespace.
    replies: Vec<(Reply, Reply)>,
    mismatch: Option<String>,
    /// The documented difference at which it ended instead.
    known: Option<&'static str>,
}

pub struct Pair<'a> {
    pub real: Client,
    pub ours: Server,
    pub catalog: &'a Catalog,
    pub tally: &'a Tally,
}

impl Pair<'_> {
    pub fn judge(&mut self, seed: u64) -> Result<()> {
        let mut steps = self.catalog.sequence(seed);
        let mut round = match self.play(seed, &steps) {
            // That is how the real server answers a request that makes it panic.
            Err(error)
                if error.to_string().ends_with("connection closed before message completed") =>
            {
                println!("seed {seed} made the real server hang up at {error}");
                self.tally.0.lock().unwrap().hang_ups += 1;
                return Ok(());
            }
            played => played?,
        };
        let doubted = round.mismatch.is_some();
        for _ in 1..SIGHTINGS {
            if round.mismatch.is_some() {
                round = self.play(seed, &steps)?;
            }
        }
        if self.tally.add(seed, &round, doubted) {
            steps.truncate(round.replies.len() - 1);
            let round = self.shrink(seed, steps, round);
            let mut text = render(&[round.recorded]);
            if text.contains(GROUP) {
                text = format!("after the steps {}\n{text}", Json::from(self.catalog.setup()))
                    .replace(GROUP, "${group}");
            }
            let said = &round.replies[round.replies.len() - 1].0.body["message"];
            println!(
                "seed {seed}, {}\n  the real one said: {said}\n{text}",
                round.mismatch.unwrap_or_default()
            );
        }
        Ok(())
    }

    fn play(&mut self, seed: u64, steps: &[Json]) -> Result<Round> {
        let (mut real, mut ours) = (Logged::new(&mut self.real), Logged::new(self.ours.clone()));
        let recorded = case(seed, steps)?.record(&mut real)?;
        let mismatch = recorded.check(&mut ours).err().map(|error| error.to_string());
        let replies = Vec::from_iter(real.replies.into_iter().zip(ours.replies));
        let (real, ours) = &replies[replies.len() - 1];
        let known = mismatch
            .as_ref()
            .and_then(|_| known::difference(&steps[replies.len() - 2], real, ours));
        Ok(Round { recorded, replies, mismatch: mismatch.filter(|_| known.is_none()), known })
    }

    /// Drops every step, and then every part of a body, without which the servers still disagree.
    fn shrink(&mut self, seed: u64, mut steps: Vec<Json>, mut smallest: Round) -> Round {
        let mut keep_if_failing = |steps: &mut Vec<Json>, fewer: Vec<Json>| {
            let round = self.play(seed, &fewer).ok();
            if let Some(round) =
                round.filter(|round| round.mismatch.is_some() && round.replies.len() > fewer.len())
            {
                (*steps, smallest) = (fewer, round);
            }
        };
        let whole = steps.clone();
        keep_if_failing(&mut steps, whole);
        for index in (0..steps.len() - 1).rev() {
            let fewer = [&steps[..index], &steps[index + 1..]].concat();
            keep_if_failing(&mut steps, fewer);
        }
        for index in 0..steps.len() {
            // Later items go first, so that the places of earlier ones hold.
            let mut shallow = places(&steps[index]["body"]);
            shallow.retain(|place| place.len() <= 2 && !matches!(place.last(), Some(Step::Key(key)) if ["apiVersion", "kind", "metadata", "name"].contains(&key.as_str())));
            for place in shallow.iter().rev() {
                let mut fewer = steps.clone();
                take(&mut fewer[index]["body"], place);
                keep_if_failing(&mut steps, fewer);
            }
        }
        smallest
    }
}

/// What a run has seen.
#[derive(Default)]
pub struct Tally(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    codes: BTreeMap<u16, usize>,
    /// The seeds of the sequences that differ.
    mismatches: BTreeSet<u64>,
    /// What differed in each mismatch that was printed, without the values.
    printed: BTreeSet<String>,
    passed_on_replay: usize,
    hang_ups: usize,
    known: BTreeMap<&'static str, usize>,
    same_words: usize,
    other_words: usize,
}

impl Tally {
    pub fn mismatches(&self) -> usize {
        self.0.lock().unwrap().mismatches.len()
    }

    /// Says whether the round shows a mismatch that is unlike those before.
    fn add(&self, seed: u64, round: &Round, doubted: bool) -> bool {
        let counts = &mut *self.0.lock().unwrap();
        let (namespaces, replies) = round.replies.split_first().unwrap();
        let words = |created: &Reply, reply: &Reply| {
            Normaliser::new(created.body["metadata"]["name"].str(), false)
                .value(&reply.body["message"], "")
        };
        for (real, ours) in replies {
            *counts.codes.entry(real.code).or_default() += 1;
            match (words(&namespaces.0, real), words(&namespaces.1, ours)) {
                _ if real.code < 400 => {}
                (real, ours) if real == ours => counts.same_words += 1,
                (real, ours) => {
                    counts.other_words += 1;
                    if crate::setting("WORDING") == Some(true) {
                        println!("real: {real}\nours: {ours}");
                    }
                }
            }
        }
        counts.passed_on_replay += usize::from(doubted && round.mismatch.is_none());
        round.known.into_iter().for_each(|name| *counts.known.entry(name).or_default() += 1);
        counts.mismatches.extend(round.mismatch.as_ref().map(|_| seed));
        let Some(report) = &round.mismatch else { return false };
        let (real, ours) = &replies[replies.len() - 1];
        let lines = report.lines().skip(1).filter(|_| real.code == ours.code);
        let fields =
            String::from_iter(lines.filter_map(|line| Some(line.split_once(": expected")?.0)));
        let [real, ours] = [real, ours]
            .map(|reply| (reply.code, reply.body["details"]["causes"][0]["field"].text()));
        counts.printed.insert(format!("{real:?} {ours:?} {fields}"))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts {
            codes,
            mismatches,
            passed_on_replay,
            hang_ups,
            known,
            same_words,
            other_words,
            ..
        } = &*self.0.lock().unwrap();
        writeln!(
            out,
            "{} requests compared, by status code {codes:?}",
            codes.values().sum::<usize>()
        )?;
        writeln!(
            out,
            "seeds that differ: {mismatches:?}; {passed_on_replay} more differed at first and agreed on a replay"
        )?;
        writeln!(
            out,
            "ended at a known difference: {known:?}; left out as the real server hung up: {hang_ups}"
        )?;
        write!(
            out,
            "{same_words} of {} refusals have the same message word for word",
            same_words + other_words
        )
    }
}
