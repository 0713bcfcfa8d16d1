//! Requests of the scenario and of the cluster's parts, which wait for webhooks where they stand.
//!
//! The steps that a webhook needs are taken inside the step that made the request.

use std::cell::RefCell;
use std::mem::swap;

use super::agenda::{Item, Waiting};
use super::choices::Choices;
use super::{Halt, Run};
use crate::api::{Answer, Error, Question, Reply, Request, Server};
use crate::cluster::{Cluster, Move};
use crate::driver::Millis;

/// How long after a fault has passed a user still blames it for a webhook's refusal.
const RECOVERY: Millis = 10_000;
const RETRY: Millis = 1_000;

#[derive(Default)]
pub struct Admitting {
    /// How many requests are waiting, one inside the other.
    depth: u32,
    /// Whether one of them is part of a move, so that the cluster is in use.
    in_move: bool,
    /// The steps that cannot be taken meanwhile.
    pub parked: Vec<Waiting>,
    /// What takes the server's place while a move has it.
    spare: Option<Box<Server>>,
}

impl Admitting {
    pub fn parks(&self, item: &Item) -> bool {
        self.depth > 0
            && match item {
                Item::Move(_) | Item::RecoverNode(_) => self.in_move,
                item => matches!(item, Item::Tick(_)),
            }
    }
}

impl Run<'_> {
    /// As [`Server::call`], with the webhooks called.
    pub(super) fn call(&mut self, request: &Request) -> Result<Result<Answer, Error>, Halt> {
        if !self.server.has_webhooks() || request.options.is_admitted {
            return Ok(self.server.call(request));
        }
        let mut hearing = self.hearing_for(&request.writer, &request.key);
        loop {
            let question = match self.server.attempt(&mut hearing, |server| server.call(request)) {
                Ok(answer) => return Ok(answer),
                Err(question) => *question,
            };
            // The next step would otherwise take what this one has written so far for its own.
            self.record_writes(request.writer.clone())?;
            let reply = self.await_reply(question.clone())?;
            hearing.answer(question, reply);
        }
    }

    /// As `call`, but tries again while a fault of the search may be why a webhook refuses.
    /// A refusal with `wanted` in it is final.
    pub(super) fn insist(
        &mut self,
        request: &Request,
        wanted: Option<&str>,
    ) -> Result<Result<Answer, Error>, Halt> {
        loop {
            let before = self.choices.departures.len();
            let answer = self.call(request)?;
            let troubled = self.choices.departures.len() > before
                || (before > 0 && self.now < self.choices.held_until + RECOVERY);
            let is_wanted =
                |refusal: &Error| wanted.is_some_and(|text| refusal.message.contains(text));
            if !(troubled && answer.as_ref().is_err_and(|it| it.is_of_webhook() && !is_wanted(it)))
            {
                return Ok(answer);
            }
            self.wait(RETRY)?;
        }
    }

    /// Sends requests as `insist` does, up to the first refusal.
    pub(super) fn first_refusal(
        &mut self,
        requests: &[Request],
        wanted: Option<&str>,
    ) -> Result<Option<Error>, Halt> {
        requests
            .iter()
            .find_map(|request| self.insist(request, wanted).map(Result::err).transpose())
            .transpose()
    }

    fn await_reply(&mut self, question: Question) -> Result<Reply, Halt> {
        let id = self.begin_review(question, None);
        self.admitting.depth += 1;
        // The review's timeout ends this at the latest.
        let reply = loop {
            if let Some(reply) = self.webhooks.replies.remove(&id) {
                break Ok(reply);
            }
            if let Err(halt) = self.step(Millis::MAX) {
                break Err(halt);
            }
        };
        self.admitting.depth -= 1;
        self.admitting.parked.drain(..).for_each(|waiting| self.agenda.resume(waiting));
        reply
    }

    /// Makes a move whose writes may have to wait. The rest of the cluster waits with it.
    pub(super) fn move_past_webhooks(
        &mut self,
        next: &Move,
        pick: &mut dyn FnMut(&mut Choices<'_>, usize) -> usize,
    ) -> Result<(), Halt> {
        let mut cluster: Cluster = std::mem::take(&mut self.cluster);
        let mut server =
            self.admitting.spare.take().unwrap_or_else(|| Box::new(self.setup.server.clone()));
        swap(&mut self.server, &mut server);
        self.admitting.in_move = true;
        let (observed, mut outcome, run) = (self.seen, Ok(()), RefCell::new(&mut *self));
        let mut send = |server: &mut Server, request: &Request| {
            let mut run = run.borrow_mut();
            swap(&mut run.server, server);
            let answer =
                outcome.is_ok().then(|| run.call(request).map_err(|halt| outcome = Err(halt)));
            swap(&mut run.server, server);
            answer.and_then(Result::ok).unwrap_or_else(|| Err(Error::internal("the run is over")))
        };
        cluster.make_through(
            next,
            &mut server,
            &mut |count| pick(&mut run.borrow_mut().choices, count),
            &mut send,
        );
        swap(&mut self.server, &mut server);
        for change in (observed + 1..=self.seen).filter_map(|at| self.server.change(at)) {
            cluster.observe(&self.server, change);
        }
        (self.cluster, self.admitting.spare, self.admitting.in_move) =
            (cluster, Some(server), false);
        outcome
    }
}
