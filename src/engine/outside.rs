//! A controller's calls that the API server does not answer: to stand-ins, and into pods.

use bytes::Bytes;

use super::agenda::Life;
use super::requests::Call;
use super::{Called, Halt, Run, What};
use crate::api::Key;
use crate::choice::{Site, Stage, Twist};
use crate::json::Text;

/// What a call is for.
pub struct Errand<'a> {
    /// The verb that scripted faults know it by.
    pub action: &'a str,
    pub object: Text,
    pub key: Option<&'a Key>,
    pub stage: Stage,
    /// How reports tell of it.
    pub text: String,
}

impl Run<'_> {
    /// Takes a call as a step, with the faults that a request to the API server can meet.
    pub(super) fn run_errand(
        &mut self,
        (life, call, asked): (Life, Box<Call>, Option<Site>),
        Errand { action, object, key, stage, text }: Errand<'_>,
        answer: impl FnOnce(&mut Self, &Call) -> Result<Option<http::Response<Bytes>>, Halt>,
    ) -> Result<(), Halt> {
        let (site, twist) = match asked {
            Some(site) => (site, None),
            None => {
                let site =
                    self.choices.site(&self.name_of(life.controller), action, object.clone());
                let twist =
                    self.ask_or_inject(&site, stage, (action, key), |it| it != Twist::Conflict)?;
                (site, twist)
            }
        };
        let Some(call) = self.waylay(life, call, &site, twist)? else { return Ok(()) };
        let response = match twist {
            Some(Twist::Refuse(code)) => refusal(code),
            // None if the controller has died of it.
            _ => match answer(self, &call)? {
                Some(response) => response,
                None => return Ok(()),
            },
        };
        let code = response.status().as_u16();
        let called = Called {
            text: if code == 101 { text } else { format!("{text}: {code}") },
            object,
            is_notable: stage == Stage::Write || (code >= 400 && code != 404),
            code,
            reconcile: call.reconcile,
        };
        let point = self.is_open().then(|| (site.clone(), stage));
        self.record(site.actor.clone(), What::Call(Box::new(called)), point)?;
        self.dispatch_reply(life, (call.id, response, None), site, twist)
    }
}

/// What a proxy in front of the service would say.
fn refusal(code: u16) -> http::Response<Bytes> {
    let status =
        http::StatusCode::from_u16(code).unwrap_or(http::StatusCode::INTERNAL_SERVER_ERROR);
    plain(status, status.canonical_reason().unwrap_or_default().to_owned())
}

pub fn plain(status: http::StatusCode, text: String) -> http::Response<Bytes> {
    let mut response = http::Response::new(text.into());
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static("text/plain"));
    response
}
