//! A controller's requests and their replies, and what can go wrong on the way.

use bytes::Bytes;
use smol_str::format_smolstr;

use super::agenda::{Item, Life};
use super::watches::StreamId;
use super::webhooks::Admission;
use super::{FAULT, Halt, Run, Served, What};
use crate::api::{Answer, Caller, Error, Exchange, Key, KindId, Question, Route, Server, Verb};
use crate::choice::{Site, Stage, Twist};
use crate::driver::{CallId, Input};
use crate::json::Text;

pub struct Call {
    pub id: CallId,
    pub request: http::Request<Bytes>,
    pub reconcile: u32,
    /// Whether it is for another host than the API server.
    pub is_elsewhere: bool,
    /// Set once it has been attempted in a cluster with webhooks.
    pub admission: Option<Box<Admission>>,
}

impl Call {
    pub fn new(id: CallId, request: http::Request<Bytes>, reconcile: u32) -> Call {
        Call { id, request, reconcile, is_elsewhere: false, admission: None }
    }
}

pub struct Reply {
    id: CallId,
    /// None if it is lost.
    response: Option<http::Response<Bytes>>,
    stream: Option<StreamId>,
    request: (u32, Site),
}

impl Run<'_> {
    pub(super) fn serve(
        &mut self,
        life: Life,
        call: Box<Call>,
        asked: Option<Site>,
    ) -> Result<(), Halt> {
        if call.is_elsewhere {
            return self.call_stand_in(life, call, asked);
        }
        let route = Route::of(&call.request);
        let verb = route.as_ref().map_or(Verb::Get, |route| route.verb);
        let key = route.as_ref().and_then(|route| self.key_of(route));
        if let (Some(Route { subresource, .. }), Some(key)) = (&route, &key)
            && key.kind == KindId::POD
            && matches!(subresource.as_str(), "exec" | "log")
        {
            return self.access_pod((life, call, asked), key, subresource);
        }
        let stage = if verb.writes() { Stage::Write } else { Stage::Read };
        let (site, twist) = match asked {
            Some(site) => (site, call.admission.as_ref().and_then(|it| it.twist)),
            None => {
                let site = self.site_of(life, &call, route.as_ref(), key.as_ref());
                let exists = key.as_ref().is_some_and(|key| self.server.get(key).is_some());
                let applies = |twist| twist != Twist::Conflict || exists;
                let twist =
                    self.ask_or_inject(&site, stage, (verb.name(), key.as_ref()), applies)?;
                (site, twist)
            }
        };
        let Some(mut call) = self.waylay(life, call, &site, twist)? else { return Ok(()) };
        if let (Some(Twist::Conflict), Some(key)) = (twist, &key) {
            self.server.touch(key, FAULT);
            self.record(FAULT.into(), What::Write, None)?;
        }
        if let Some(key) = key.as_ref().filter(|_| verb.writes() && self.server.has_webhooks()) {
            let (hearing, twist) =
                (self.hearing_for(&site.actor, key), twist.filter(|it| *it != Twist::Conflict));
            call.admission.get_or_insert(Box::new(Admission { hearing, twist }));
        }
        let (served, response, stream) = match self.answer(life, &mut call, verb, key, twist) {
            Ok(answered) => answered,
            Err(question) => {
                self.begin_review(*question, Some((life, call, site)));
                return Ok(());
            }
        };
        let point = self.is_open().then(|| (site.clone(), stage));
        self.record(site.actor.clone(), What::Request(Box::new(served)), point)?;
        self.dispatch_reply(life, (call.id, response, stream), site, twist)
    }

    /// Hands the call back, unless the twist keeps it from being served now.
    pub(super) fn waylay(
        &mut self,
        life: Life,
        call: Box<Call>,
        site: &Site,
        twist: Option<Twist>,
    ) -> Result<Option<Box<Call>>, Halt> {
        match twist {
            Some(Twist::Delay(delay)) => {
                self.postpone(delay, Item::Serve(life, call), site.clone())
            }
            Some(Twist::CrashBefore) => self.crash(life)?,
            Some(Twist::RestartBehind(revisions)) => self.crash_behind(life, revisions, false)?,
            Some(Twist::RestartKindBehind(revisions)) => {
                self.crash_behind(life, revisions, true)?
            }
            _ => return Ok(Some(call)),
        }
        Ok(None)
    }

    /// Sends the reply to the step that was just recorded on its way.
    pub(super) fn dispatch_reply(
        &mut self,
        life: Life,
        (id, response, stream): (CallId, http::Response<Bytes>, Option<StreamId>),
        site: Site,
        twist: Option<Twist>,
    ) -> Result<(), Halt> {
        if twist == Some(Twist::CrashAfter) {
            return self.crash(life);
        }
        let response = (twist != Some(Twist::LoseReply)).then_some(response);
        let reply = Reply { id, response, stream, request: (self.steps, site) };
        self.agenda.push(Item::Reply(life, Box::new(reply)));
        Ok(())
    }

    /// The error is what a webhook must be asked first.
    fn answer(
        &mut self,
        life: Life,
        call: &mut Call,
        verb: Verb,
        key: Option<Key>,
        twist: Option<Twist>,
    ) -> Result<(Served, http::Response<Bytes>, Option<StreamId>), Box<Question>> {
        let old = key.as_ref().and_then(|key| self.server.get(key)).cloned();
        let lagging = self.controllers[life.controller].lagging.filter(|lag| {
            self.now < lag.until
                && (lag.kind.is_none() || lag.kind == key.as_ref().map(|key| key.kind))
        });
        let Exchange { request, answer, response, watch } = match twist {
            Some(Twist::Refuse(code)) => refuse(code),
            _ => {
                let caller = Caller {
                    name: self.name_of(life.controller),
                    lagging_at: lagging.map(|lag| lag.revision),
                };
                let serve = |server: &mut Server| server.serve(&call.request, &caller);
                match &mut call.admission {
                    Some(admission) => self.server.attempt(&mut admission.hearing, serve)?,
                    None => serve(&mut self.server),
                }
            }
        };
        let (subresource, body) =
            request.map(|request| (request.subresource, request.body)).unwrap_or_default();
        let (answer, refusal) =
            answer.map_or_else(|refusal| (None, Some(refusal)), |answer| (answer, None));
        if let Some(lack) = refusal.as_ref().filter(|refusal| refusal.is_unsupported()) {
            self.ending.lacking.get_or_insert_with(|| lack.message.clone());
        }
        self.ending.requests += 1;
        let key = key.map(|key| match (verb, answer.as_ref().and_then(Answer::object)) {
            (Verb::Create, Some(object)) if key.name.is_empty() => object.key().clone(),
            (Verb::Create, None) if key.name.is_empty() => {
                Key { name: body["metadata"]["name"].text(), ..key }
            }
            _ => key,
        });
        let served = Served {
            verb,
            new: key.as_ref().and_then(|key| self.server.get(key)).cloned(),
            key,
            subresource,
            uri: call.request.uri().clone(),
            body,
            code: response.status().as_u16(),
            refusal,
            injected: matches!(twist, Some(Twist::Refuse(_))),
            old,
            items: if let Some(Answer::List { items, .. }) = answer { items } else { Vec::new() },
            unseen: if verb.writes() { self.streams.undelivered(life) } else { Vec::new() },
            reconcile: call.reconcile,
        };
        let stream =
            watch.map(|watch| self.open_stream(life, call.id, watch, lagging.map(|lag| lag.until)));
        Ok((served, response, stream))
    }

    pub(super) fn reply(
        &mut self,
        life: Life,
        reply: Box<Reply>,
        asked: Option<Site>,
    ) -> Result<(), Halt> {
        let site = match asked {
            Some(site) => site,
            None => {
                let request = &reply.request.1;
                let site = Site {
                    action: format_smolstr!("reply to {}", request.action),
                    ..request.clone()
                };
                if let Some(Twist::Delay(delay)) = self.ask(&site, Stage::Reply, |_| true)? {
                    self.postpone(delay, Item::Reply(life, reply), site);
                    return Ok(());
                }
                site
            }
        };
        let what = What::Reply { request: reply.request.0, lost: reply.response.is_none() };
        self.record(site.actor.clone(), what, self.is_open().then_some((site, Stage::Reply)))?;
        match (reply.response, reply.stream) {
            (None, _) => self.send(life, Input::Break(reply.id)),
            (Some(response), None) => self.send(life, Input::Reply(reply.id, response)),
            (Some(head), Some(stream)) => {
                self.send(life, Input::Open(reply.id, head));
                self.release_stream(stream);
            }
        }
        Ok(())
    }

    fn key_of(&self, route: &Route) -> Option<Key> {
        let kind = self.server.kind_at(&route.group, &route.plural)?;
        Some(Key::new(kind.id, route.namespace.clone(), route.name.clone()))
    }

    fn site_of(
        &mut self,
        life: Life,
        call: &Call,
        route: Option<&Route>,
        key: Option<&Key>,
    ) -> Site {
        let action = match route {
            Some(route) if !route.subresource.is_empty() => {
                format_smolstr!("{} {}", route.verb.name(), route.subresource)
            }
            _ => Text::new_static(route.map_or(Verb::Get, |route| route.verb).name()),
        };
        let object = key.map_or_else(
            || call.request.uri().path().into(),
            |key| self.names.of(&self.server, key),
        );
        self.choices.site(&self.name_of(life.controller), action, object)
    }
}

/// The refusals of a server that is overloaded or has lost its store.
fn refuse(code: u16) -> Exchange {
    let refusal = match code {
        429 => Error {
            details: map! {"retryAfterSeconds" => 1},
            ..Error::new(code, "TooManyRequests", "Too many requests, please try again later.")
        },
        500 => {
            Error::new(code, "InternalError", "Internal error occurred: etcdserver: leader changed")
        }
        503 => Error::new(
            code,
            "ServiceUnavailable",
            "the server is currently unable to handle the request",
        ),
        504 => Error::new(
            code,
            "Timeout",
            "Timeout: request did not complete within the allotted timeout",
        ),
        _ => Error::new(code, "", "the scenario refuses this request"),
    };
    Exchange { request: None, response: refusal.to_response(), answer: Err(refusal), watch: None }
}
