//! One life of a Go controller.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use bytes::Bytes;

use super::template::Template;
use super::wire::{self, Frame, Heard, Sent};
use super::{Spares, stack};
use crate::driver::rust::fatal::PATIENCE_VARIABLE;
use crate::driver::{
    Activity, Boot, CallId, Driver, EPOCH_SECONDS, Input, Millis, Output, RETRY, StoodIn,
};
use crate::json::Json;

const EPOCH: Millis = EPOCH_SECONDS as Millis * 1000;

pub struct Life {
    /// None once the process has died.
    template: Option<Template>,
    spares: Spares,
    unsent: Vec<u8>,
    /// What it said while it ran ahead of the engine.
    said: Vec<Output>,
    next_timer: Option<Millis>,
    logs: bool,
    /// A program that gives up usually logs why.
    last_log: Option<Frame>,
}

impl Life {
    pub fn new(template: Template, boot: &Boot, spares: Spares) -> Life {
        let mut unsent = Vec::new();
        let hosts = Vec::from_iter(boot.hosts.iter().map(|host| host.as_bytes()));
        wire::encode(&mut unsent, Sent::Start, 0, boot.entropy, &hosts);
        let (template, said, logs) = (Some(template), Vec::new(), boot.logs);
        Life { template, spares, unsent, said, next_timer: None, logs, last_log: None }
    }

    fn send_head(&mut self, kind: Sent, id: CallId, response: &http::Response<Bytes>) {
        let fields = Vec::from_iter(content(response.body(), response.headers()));
        wire::encode(&mut self.unsent, kind, id, response.status().as_u16().into(), &fields);
    }

    fn send_request(
        &mut self,
        kind: Sent,
        id: u32,
        first: &[&[u8]],
        request: &http::Request<Bytes>,
    ) {
        let url = request.uri().to_string();
        let mut fields = [first, &[request.method().as_str().as_bytes(), url.as_bytes()]].concat();
        fields.extend(content(request.body(), request.headers()));
        wire::encode(&mut self.unsent, kind, id, 0, &fields);
    }

    /// Runs it at `now`, and up to `ahead` later while it is silent. Returns when it stopped.
    fn exchange(&mut self, mut now: Millis, ahead: u32) -> Millis {
        let Some(mut template) = self.template.take() else { return now };
        wire::encode(&mut self.unsent, Sent::Run, ahead, EPOCH + now, &[]);
        template.write(&self.unsent);
        self.unsent.clear();
        self.next_timer = None;
        let last_words = loop {
            match template.read() {
                Ok(Frame { kind: Heard::Idle, number, .. }) => {
                    self.next_timer = number.checked_sub(EPOCH);
                    self.template = Some(template);
                    return now;
                }
                Ok(Frame { kind: Heard::Clock, number, .. }) => now = number - EPOCH,
                Ok(Frame { kind: Heard::Died, number, .. }) => {
                    let status = ExitStatus::from_raw(number as i32);
                    let death = self.death(status, &template.take_stderr());
                    self.spares.put(template);
                    break death;
                }
                Ok(frame) => self.hear(frame),
                Err(error) => {
                    let (status, printed) = (template.end(), template.take_stderr());
                    break match error.kind() {
                        io::ErrorKind::WouldBlock => stack::hang(
                            &printed,
                            &format!(
                                "spins or blocks in a system call (if it is only slow, raise {PATIENCE_VARIABLE})"
                            ),
                        ),
                        _ => self.death(status, &printed),
                    };
                }
            }
        };
        self.said.push(last_words);
        now
    }

    fn hear(&mut self, frame: Frame) {
        let id = frame.id;
        let output = match frame.kind {
            Heard::Request | Heard::Call => match frame.request() {
                Some(request) if frame.kind == Heard::Call => {
                    Output::Call { id, request: request.into(), reconcile: frame.number as u32 }
                }
                Some(request) => {
                    Output::Request { id, request: request.into(), reconcile: frame.number as u32 }
                }
                None => Output::Exited("it made a request that is not valid HTTP".into()),
            },
            Heard::Listening => Output::Listening,
            Heard::Reviewed => match frame.response(0) {
                Some(response) => Output::Reviewed(id, response.into()),
                None => Output::Exited("a webhook's response is not valid HTTP".into()),
            },
            Heard::StoodIn => Output::StoodIn(Box::new(stood_in(&frame))),
            Heard::Closed => Output::Closed(id),
            Heard::Began => {
                let reason = if frame.number == 1 { RETRY } else { "queued" }.into();
                Output::Did(Activity::Began { reconcile: id, object: frame.text().into(), reason })
            }
            Heard::Ended => Output::Did(Activity::Ended { reconcile: id }),
            Heard::Log => return self.log(frame),
            Heard::Panicked => Output::Panicked(stack::panic(&frame.text()).unwrap_or_default()),
            Heard::Hung => stack::hang(&frame.text(), "is deadlocked"),
            Heard::Exited => Output::Exited(frame.text()),
            Heard::Escaped => Output::Escaped(frame.text()),
            Heard::Hello | Heard::Idle | Heard::Clock | Heard::Died => return,
        };
        self.said.push(output);
    }

    fn log(&mut self, frame: Frame) {
        if self.logs {
            let (reconcile, text) = (frame.id, frame.text());
            self.said.extend(
                text.lines()
                    .map(|line| Output::Did(Activity::Log { reconcile, line: line.into() })),
            );
        }
        self.last_log = Some(frame);
    }

    fn death(&self, status: ExitStatus, printed: &str) -> Output {
        if let Some(panic) = stack::panic(printed) {
            return Output::Panicked(panic);
        }
        let logged = self.last_log.as_ref().map(Frame::text).unwrap_or_default();
        Output::Exited(match logged.lines().next() {
            Some(line) => format!("{status}, after it logged: {line}"),
            None => status.to_string(),
        })
    }
}

fn content<'a>(body: &'a Bytes, headers: &'a http::HeaderMap) -> impl Iterator<Item = &'a [u8]> {
    let headers = headers.iter().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
    std::iter::once(&body[..]).chain(headers)
}

fn stood_in(frame: &Frame) -> StoodIn {
    if frame.number == 0 {
        return Err(frame.text());
    }
    let answer = frame.response(1).zip(Json::parse(frame.text().as_bytes()).ok());
    answer.ok_or_else(|| "gave a response that is not valid HTTP".into())
}

impl Driver for Life {
    fn send(&mut self, input: Input) {
        match input {
            Input::Reply(id, response) => self.send_head(Sent::Reply, id, &response),
            Input::Open(id, head) => self.send_head(Sent::Open, id, &head),
            Input::Chunk(id, bytes) => {
                wire::encode(&mut self.unsent, Sent::Chunk, id, 0, &[&bytes])
            }
            Input::End(id) => wire::encode(&mut self.unsent, Sent::End, id, 0, &[]),
            Input::Break(id) => wire::encode(&mut self.unsent, Sent::Break, id, 0, &[]),
            Input::Review(id, request) => self.send_request(Sent::Review, id, &[], &request),
            Input::StandIn { name, request, state } => {
                self.send_request(Sent::StandIn, 0, &[name.as_bytes(), &state.to_vec()], &request)
            }
        }
    }

    fn run(&mut self, now: Millis, outputs: &mut Vec<Output>) -> Option<Millis> {
        if !self.unsent.is_empty() || self.next_timer.is_some_and(|at| at <= now) {
            self.exchange(now, 0);
        }
        outputs.append(&mut self.said);
        self.next_timer
    }

    fn coast(&mut self, from: Millis, until: Millis) -> Option<Millis> {
        let stopped = self.exchange(from, (until - 1 - from).try_into().unwrap_or(u32::MAX));
        if self.said.is_empty() { self.next_timer } else { Some(stopped) }
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        let Some(mut template) = self.template.take() else { return };
        self.unsent.clear();
        wire::encode(&mut self.unsent, Sent::Quit, 0, 0, &[]);
        template.write(&self.unsent);
        self.spares.put(template);
    }
}
