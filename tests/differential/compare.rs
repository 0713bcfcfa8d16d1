//! Plays a sequence on both servers, and shrinks it if they disagree.

use std::time::Duration;

use jiff::Timestamp;
use kube_settle::Json;
use kube_settle::api::Server;
use serde_json::json;

use crate::case::{Case, render};
use crate::document::{Step, places, take};
use crate::generate::{Catalog, GROUP};
use crate::support::{Api, Call, Client, Reply, Result, differences};
use crate::tally::Tally;
use crate::transcript::{Answer, Archive, Transcript};

/// Go visits maps in any order, and the real clock may tick between a write and its answer. So a
/// mismatch counts once it has shown this often.
const SIGHTINGS: usize = 4;

pub fn new_server() -> Server {
    Server::new(Timestamp::from_second(1_750_000_000).unwrap(), 0)
}

/// Gives `other` the catalog's custom kinds, and makes a server of ours that has them too.
pub fn install(catalog: &Catalog, other: &mut dyn Api) -> Result<Server> {
    let (setup, mut ours) = (case(0, &catalog.setup())?, new_server());
    setup.record(other)?;
    setup.record(&mut ours)?;
    Ok(ours)
}

pub fn case(seed: u64, steps: &[Json]) -> Result<Case> {
    Ok(serde_json::from_value(
        json!({"name": format!("differential/{seed}"), "managedFields": true, "steps": steps}),
    )?)
}

/// Our server, whose clock shows for each request the second that the real one's did. Whether a
/// write changes anything can depend on that, and so a slow machine makes no difference.
struct InStep<I> {
    server: Server,
    seconds: I,
}

impl<I: Iterator<Item = i64>> Api for InStep<I> {
    fn send(&mut self, call: &Call) -> Result<Reply> {
        if let Some(second) = self.seconds.next() {
            self.server.set_now(self.server.now().max(Timestamp::from_second(second)?));
        }
        self.server.send(call)
    }

    fn wait(&mut self, time: Duration) {
        self.server.wait(time);
    }
}

/// How a sequence ended.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Agreed,
    /// At a request that made the real server panic.
    HungUp,
    Mismatch,
}

/// One sequence, played on both servers up to their first disagreement.
pub struct Round {
    /// The real server's answers and ours.
    pub answers: Vec<(Answer, Answer)>,
    pub end: End,
}

pub struct Pair<'a> {
    pub real: Client,
    pub ours: Server,
    pub catalog: &'a Catalog,
    pub archive: &'a Archive,
    pub tally: &'a Tally,
}

impl Pair<'_> {
    pub fn judge(&mut self, seed: u64) -> Result<()> {
        let mut steps = self.catalog.sequence(seed);
        let (mut kept, mut plays) = (self.archive.find(&steps), 0);
        let round = loop {
            let transcript = match kept.take() {
                Some(transcript) => transcript,
                None => {
                    let transcript = Transcript::take(&case(seed, &steps)?, &mut self.real)?;
                    self.archive.keep(&steps, &transcript)?;
                    transcript
                }
            };
            let round = self.compare(&steps, transcript)?;
            plays += 1;
            if round.end != End::Mismatch || plays == SIGHTINGS {
                break round;
            }
        };
        if self.tally.add(seed, &round, plays > 1) {
            steps.truncate(round.answers.len());
            let round = self.shrink(&mut steps, round);
            println!("seed {seed} differs\n{}", self.describe(seed, steps, &round)?);
        }
        Ok(())
    }

    /// Gives our server the steps, for as long as it answers as the transcript has it.
    fn compare(&self, steps: &[Json], transcript: Transcript) -> Result<Round> {
        // The first request makes the namespace.
        let seconds = transcript.seconds.first().into_iter().chain(&transcript.seconds).copied();
        let mut ours = InStep { server: self.ours.clone(), seconds };
        let mut expected = transcript.answers.into_iter();
        let mut round = Round { answers: Vec::new(), end: End::Agreed };
        let played = case(0, steps)?.play(&mut ours, |_, reply, normalised| {
            match expected.next() {
                Some(real) => {
                    let agrees = real.normalised == normalised;
                    round.answers.push((real, Answer::new(reply, normalised)));
                    if agrees {
                        return Ok(());
                    }
                    round.end = End::Mismatch;
                }
                None => round.end = End::HungUp,
            }
            Err("the sequence ends here".into())
        });
        if round.end == End::Agreed {
            played?;
        }
        Ok(round)
    }

    /// Drops every step, and then every part of a body, without which the servers still disagree.
    fn shrink(&mut self, steps: &mut Vec<Json>, mut smallest: Round) -> Round {
        let mut keep_if_failing = |steps: &mut Vec<Json>, fewer: Vec<Json>| {
            let round = case(0, &fewer)
                .and_then(|case| Transcript::attempt(&case, &mut self.real))
                .and_then(|transcript| self.compare(&fewer, transcript));
            if let Ok(round) = round
                && round.end == End::Mismatch
                && round.answers.len() == fewer.len()
            {
                (*steps, smallest) = (fewer, round);
            }
        };
        for index in (0..steps.len() - 1).rev() {
            let fewer = [&steps[..index], &steps[index + 1..]].concat();
            keep_if_failing(steps, fewer);
        }
        let names_the_object = |step: Option<&Step>| matches!(step, Some(Step::Key(key)) if ["apiVersion", "kind", "metadata", "name"].contains(&key.as_str()));
        for index in 0..steps.len() {
            let mut shallow = places(&steps[index]["body"]);
            shallow.retain(|place| place.len() <= 2 && !names_the_object(place.last()));
            // Later items go first, so that the places of earlier ones hold.
            for place in shallow.iter().rev() {
                let mut fewer = steps.clone();
                take(&mut fewer[index]["body"], place);
                keep_if_failing(steps, fewer);
            }
        }
        smallest
    }

    /// The difference, and a recorded case that shows it.
    fn describe(&self, seed: u64, mut steps: Vec<Json>, round: &Round) -> Result<String> {
        for (step, (real, _)) in steps.iter_mut().zip(&round.answers) {
            step["expect"] = real.normalised.clone();
        }
        let mut text = render(&[case(seed, &steps)?]);
        if text.contains(GROUP) {
            text = format!("after the steps {}\n{text}", Json::from(self.catalog.setup()))
                .replace(GROUP, "${group}");
        }
        let (real, ours) = &round.answers[round.answers.len() - 1];
        let lines = differences(&real.normalised, &ours.normalised);
        Ok(format!("{lines}  real: {}\n  ours: {}\n{text}", real.message, ours.message))
    }
}
