//! What one request has heard from the webhooks so far.

use jiff::Timestamp;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::review::{Question, Reply, Verdict};
use crate::api::call::Call;
use crate::api::{Error, Server};
use crate::json::Json;

/// How often a request starts over because its object changed while a webhook looked at it.
const RESTARTS_MAX: u32 = 100;

#[derive(Clone)]
pub struct Hearing {
    /// The `userInfo` of the request.
    pub(super) user: Json,
    /// Each attempt has the same seed and time, so that it asks the same if nothing has changed.
    start: Option<(u64, Timestamp)>,
    answers: Vec<(Question, Reply)>,
    /// How many of the answers this attempt has used.
    used: usize,
    restarts: u32,
    open: Option<Question>,
}

impl Hearing {
    pub fn new(user: Json) -> Hearing {
        Hearing { user, start: None, answers: Vec::new(), used: 0, restarts: 0, open: None }
    }

    pub fn answer(&mut self, question: Question, reply: Reply) {
        self.answers.push((question, reply));
    }

    fn recall(&mut self, question: &Question) -> Result<&Reply, Error> {
        if self.answers.get(self.used).is_some_and(|(asked, _)| asked == question) {
            self.used += 1;
            return Ok(&self.answers[self.used - 1].1);
        }
        self.restarts += u32::from(self.used < self.answers.len());
        self.answers.truncate(self.used);
        self.open = (self.restarts <= RESTARTS_MAX).then(|| question.clone());
        // The caller sees this only if there is no open question.
        Err(Error::new(
            504,
            "Timeout",
            "Timeout: request did not complete within requested timeout",
        ))
    }
}

impl Server {
    /// Has `attempt` make one request. If that needs an answer which `hearing` lacks, nothing has
    /// changed, and the question comes back.
    pub fn attempt<T>(
        &mut self,
        hearing: &mut Hearing,
        attempt: impl FnOnce(&mut Server) -> T,
    ) -> Result<T, Box<Question>> {
        let (seed, began) =
            *hearing.start.get_or_insert_with(|| (self.random.next_u64(), self.now));
        let random = std::mem::replace(&mut self.random, ChaCha8Rng::seed_from_u64(seed));
        let now = std::mem::replace(&mut self.now, began);
        hearing.used = 0;
        self.hearing = Some(Box::new(std::mem::replace(hearing, Hearing::new(Json::Null))));
        let outcome = attempt(self);
        *hearing = *self.hearing.take().expect("attempts do not nest");
        (self.random, self.now) = (random, now);
        hearing.open.take().map_or(Ok(outcome), |question| Err(Box::new(question)))
    }
}

impl Call<'_> {
    /// What the webhook says, with its `failurePolicy` applied. An error ends the attempt.
    pub(super) fn hear(&mut self, question: Question) -> Result<Verdict, Error> {
        let verdict = match &mut self.server.hearing {
            Some(hearing) => question.verdict(hearing.recall(&question)?),
            None if question.may_fail() => Ok(Verdict::default()),
            None => {
                return Err(Error::unsupported(format_args!(
                    "admission webhooks here, and {:?} must see this request",
                    question.webhook()
                )));
            }
        };
        let verdict = verdict.unwrap_or_else(|failure| Verdict {
            refusal: (!question.may_fail()).then_some(failure),
            ..Verdict::default()
        });
        for warning in &verdict.warnings {
            if !self.warnings.contains(warning) {
                self.warnings.push(warning.clone());
            }
        }
        Ok(verdict)
    }
}
