//! Calls from the API server to the webhooks that the controllers serve.
//!
//! The run goes on while a webhook works, so its handler may use the API like any other code.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use smol_str::format_smolstr;

use super::agenda::{Item, Life, Waiting};
use super::requests::Call;
use super::run::Ending;
use super::{Called, FAULT, Halt, Run, SCENARIO, What};
use crate::api::{Hearing, Key, Question, Reply};
use crate::choice::{Site, Stage, Twist};
use crate::driver::{Input, ReviewId};
use crate::json::{Json, Text};

/// Who is said to have answered when no controller did.
const SERVER: &str = "kube-apiserver";

#[derive(Default)]
pub struct Webhooks {
    /// The latest life of each controller that has ever listened.
    listeners: BTreeMap<usize, Life>,
    open: BTreeMap<ReviewId, Review>,
    opened: ReviewId,
    /// Replies that the scenario or a part of the cluster has yet to pick up.
    pub replies: BTreeMap<ReviewId, Reply>,
    /// The webhooks that a controller has answered for.
    served: BTreeSet<Text>,
    /// Those that none knew when they were called, each with whether it may fail.
    unknown: BTreeMap<Text, bool>,
}

struct Review {
    question: Question,
    /// The controller that was asked last.
    server: Option<usize>,
    is_answered: bool,
    /// The controller's request that waits for it.
    caller: Option<(Life, Box<Call>, Site)>,
}

/// A controller's request, between two of its attempts.
pub struct Admission {
    pub hearing: Hearing,
    /// What is to befall it once it is through.
    pub twist: Option<Twist>,
}

impl Webhooks {
    pub fn listen(&mut self, life: Life) {
        self.listeners.insert(life.controller, life);
    }

    /// Tells of the webhooks that no controller served at any time.
    pub fn report(&self, ending: &mut Ending) {
        for (name, may_fail) in self.unknown.iter().filter(|(name, _)| !self.served.contains(*name))
        {
            let lack = format!("no controller under test serves the admission webhook {name:?}");
            if *may_fail {
                ending.in_vain.push(format!("{lack}, so it was passed over"));
            } else {
                ending.lacking = Some(format!("{lack}, which a request must pass"));
            }
        }
    }
}

impl Run<'_> {
    /// Calls a webhook. `caller` is served again with the reply; without one it is kept in `replies`.
    pub(super) fn begin_review(
        &mut self,
        question: Question,
        caller: Option<(Life, Box<Call>, Site)>,
    ) -> ReviewId {
        self.webhooks.opened += 1;
        let id = self.webhooks.opened;
        let timeout = Item::Verdict(id, Box::new(Err("context deadline exceeded".into())));
        self.agenda.push_at(self.now + 1000 * question.timeout_seconds(), timeout, None);
        self.webhooks
            .open
            .insert(id, Review { question, server: None, is_answered: false, caller });
        self.ask_next_listener(id);
        id
    }

    /// There are no pods behind the webhook's Service, so each listener is asked until one knows the path.
    fn ask_next_listener(&mut self, id: ReviewId) {
        let Webhooks { listeners, open, unknown, .. } = &mut self.webhooks;
        let Some(Review { question, server, .. }) = open.get_mut(&id) else { return };
        let is_up = |life: &&Life| self.controllers[life.controller].lives == life.number;
        let next =
            listeners.values().filter(is_up).find(|life| Some(life.controller) > *server).copied();
        *server = next.map(|life| life.controller);
        let cause = match (next, question.request()) {
            (Some(life), Ok(request)) => {
                return self.send(life, Input::Review(id, Box::new(request)));
            }
            (_, Err(error)) => error.to_string(),
            _ if listeners.values().all(|life| is_up(&life)) => {
                unknown.insert(question.webhook().into(), question.may_fail());
                "no controller under test serves it".into()
            }
            _ if question.service().is_empty() => "connect: connection refused".into(),
            _ => format!("no endpoints available for service {:?}", question.service()),
        };
        self.agenda.push(Item::Verdict(id, Box::new(Err(cause))));
    }

    pub(super) fn hear_review(&mut self, id: ReviewId, response: http::Response<Bytes>) {
        let Some(review) = self.webhooks.open.get_mut(&id) else { return };
        if response.status() == http::StatusCode::NOT_FOUND {
            return self.ask_next_listener(id);
        }
        review.is_answered = true;
        self.webhooks.served.insert(review.question.webhook().into());
        self.agenda.push(Item::Verdict(id, Box::new(Ok(response))));
    }

    /// Breaks the connections to a controller that has stopped.
    pub(super) fn break_reviews(&mut self, controller: usize) {
        for (id, review) in &self.webhooks.open {
            if review.server == Some(controller) && !review.is_answered {
                self.agenda.push(Item::Verdict(*id, Box::new(Err("EOF".into()))));
            }
        }
    }

    /// A reply, a failure or the timeout reaches the server. Only the first of them counts.
    pub(super) fn end_review(
        &mut self,
        id: ReviewId,
        reply: Box<Reply>,
        asked: Option<Site>,
    ) -> Result<(), Halt> {
        let Some(Review { question, server, .. }) = self.webhooks.open.get(&id) else {
            return Ok(());
        };
        let actor = server.map_or(Text::new_static(SERVER), |index| self.name_of(index));
        let (called, mut site) = (self.tell_of_review(question, &reply), asked);
        if site.is_none() && reply.is_ok() {
            let action = format_smolstr!("reply of {} on", question.webhook());
            let new = self.choices.site(&actor, action, called.object.clone());
            if let Some(Twist::Delay(delay)) = self.ask(&new, Stage::Reply, |_| true)? {
                self.postpone(delay, Item::Verdict(id, reply), new);
                return Ok(());
            }
            site = Some(new);
        }
        let point = site.filter(|_| self.is_open()).map(|site| (site, Stage::Reply));
        match self.webhooks.open.remove(&id) {
            Some(Review { question, caller: Some((life, mut call, site)), .. }) => {
                let admission = call.admission.as_mut().expect("it was attempted");
                admission.hearing.answer(question, *reply);
                self.agenda.resume(Waiting { item: Item::Serve(life, call), asked: Some(site) });
            }
            _ => _ = self.webhooks.replies.insert(id, *reply),
        }
        self.record(actor, What::Call(Box::new(called)), point)
    }

    fn tell_of_review(&self, question: &Question, reply: &Reply) -> Called {
        // A name that was generated just now has no number yet.
        let mut key = question.key.clone();
        if self.server.get(&key).is_none() && self.names.is_drawn(&key.name) {
            key = Key { name: Text::default(), ..key };
        }
        let object = self.names.of(&self.server, &key);
        let subject = format!("{} {object}", question.operation().to_lowercase());
        let (refusal, patches, warnings) = match question.verdict(reply) {
            Ok(verdict) => (verdict.refusal, !verdict.patch.items().is_empty(), verdict.warnings),
            Err(failure) => (Some(failure), false, Vec::new()),
        };
        let mut text = match &refusal {
            Some(refusal) => format!("on {subject}: {refusal}"),
            None if patches => format!("webhook {} patches {subject}", question.webhook()),
            None => format!("webhook {} allows {subject}", question.webhook()),
        };
        text.extend(warnings.iter().map(|warning| format!(" (warning: {warning})")));
        Called { text, object, is_notable: refusal.is_some(), ..Called::default() }
    }

    /// A hearing for a request of `writer`, under the name that it would have in a real cluster.
    pub(super) fn hearing_for(&self, writer: &str, key: &Key) -> Hearing {
        let user = |name: String, group: &str| {
            map! {"username" => name, "groups" => list![group, "system:authenticated"]}
        };
        let account = |namespace: &str, name: &str| -> Json {
            user(format!("system:serviceaccount:{namespace}:{name}"), "system:serviceaccounts")
        };
        Hearing::new(match writer {
            _ if self.setup.is_controller(writer) => account("default", writer),
            _ if [SCENARIO, FAULT].contains(&writer)
                || self.standing.iter().any(|it| it.name == writer) =>
            {
                user("admin".into(), "system:masters")
            }
            "kubelet" => {
                let node = self.server.get(key).and_then(|pod| pod["spec"]["nodeName"].as_str());
                user(format!("system:node:{}", node.unwrap_or(&key.name)), "system:nodes")
            }
            "default-scheduler" => {
                map! {"username" => "system:kube-scheduler", "groups" => list!["system:authenticated"]}
            }
            "garbage-collector" => account("kube-system", "generic-garbage-collector"),
            part => account("kube-system", part),
        })
    }
}
