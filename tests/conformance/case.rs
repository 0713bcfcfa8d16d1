//! The format of `cases/*.json`, and how a case is played.

use std::sync::LazyLock;
use std::time::Duration;

use kube_settle::{Json, Map};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::support::{Api, Call, Normaliser, Reply, Result, differences};

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([A-Za-z0-9_.]+)\}").unwrap());

const RETRY_AFTER: Duration = Duration::from_millis(50);
const RETRIES_MAX: usize = 200;

/// Requests that run in order, in a new namespace `${ns}`. `${group}` is the case's own CRD group.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Case {
    pub name: String,
    /// Compares `managedFields` too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    managed_fields: bool,
    #[serde(skip_serializing)]
    steps: Vec<Step>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Step {
    method: String,
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    accept: Option<String>,
    /// Sends this saved answer, with `body` merge-patched over it.
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    /// A string is sent as it is.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    body: Json,
    /// Saves the answer, for later steps to use as in `${id.metadata.uid}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    /// Reads this many events.
    #[serde(skip_serializing_if = "Option::is_none")]
    watch: Option<usize>,
    /// Repeats the request until it gets this status code.
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<u16>,
    /// Compares only the status code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    setup: bool,
    /// The real server's answer, normalised. Recorded, never written by hand.
    #[serde(default, skip_serializing)]
    expect: Json,
}

impl Case {
    /// Fails at the first answer that is not the recorded one.
    pub fn check(&self, api: &mut dyn Api) -> Result<()> {
        self.play(api, |step, reply, answer| {
            if answer == step.expect {
                return Ok(());
            }
            let mut report =
                format!("differs from the recording\n{}", differences(&step.expect, &answer));
            if let Some(message) = reply.body["message"].as_str() {
                report += &format!("  the server said: {message}");
            }
            Err(report.into())
        })
    }

    /// The case, with the answers of `api` as the ones to expect.
    pub fn record(&self, api: &mut dyn Api) -> Result<Case> {
        let mut steps = Vec::new();
        self.play(api, |step, _, expect| {
            steps.push(Step { expect, ..step.clone() });
            Ok(())
        })?;
        Ok(Case { steps, ..self.clone() })
    }

    /// Shows `judge` each reply, and the normalised answer that it makes.
    pub fn play(
        &self,
        api: &mut dyn Api,
        mut judge: impl FnMut(&Step, &Reply, Json) -> Result<()>,
    ) -> Result<()> {
        let namespace = format!("conform-{:010x}", fastrand::u64(..1 << 40));
        let mut saved =
            Json::from(json!({"ns": namespace, "group": format!("{namespace}.example.com")}));
        let mut normaliser = Normaliser::new(&namespace, self.managed_fields);
        self.steps.iter().for_each(|step| normaliser.keep(&step.body));
        let body = json!({"metadata": {"name": namespace}});
        let created = api.send(&Call::new("POST", "/api/v1/namespaces").body(body))?;
        if created.code != 201 {
            return Err(format!("cannot create a namespace: {}", created.body).into());
        }
        for (number, step) in (1..).zip(&self.steps) {
            let place = |error| format!("step {number}, {} {}: {error}", step.method, step.path);
            let reply = step.send(api, &saved).map_err(place)?;
            let answer = match step.setup {
                true => json!({"code": reply.code}).into(),
                false => normaliser.reply(&step.path, &reply),
            };
            judge(step, &reply, answer).map_err(place)?;
            if let Some(id) = &step.id {
                saved[id.as_str()] = reply.body;
            }
        }
        Ok(())
    }
}

impl Step {
    fn send(&self, api: &mut dyn Api, saved: &Json) -> Result<Reply> {
        let escape = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let mut body = substitute(&self.body, saved)?;
        if let Some(id) = &self.from {
            let mut base = serde_json::Value::from(look_up(id, saved)?);
            if !body.is_null() {
                json_patch::merge(&mut base, &(&body).into());
            }
            body = base.into();
        }
        let mut call = Call::new(&self.method, &expand(&self.path, saved, escape)?).body(body);
        call.events = self.watch;
        call.accept = self.accept.clone().unwrap_or(call.accept);
        call.content_type = self.content_type.clone().unwrap_or(call.content_type);
        for _ in 0..RETRIES_MAX {
            let reply = api.send(&call)?;
            if self.until.is_none_or(|code| code == reply.code) {
                return Ok(reply);
            }
            api.wait(RETRY_AFTER);
        }
        Err("never got the status code that it waits for".into())
    }
}

/// Expands each `${id.path.to.field}`. A string that is one reference takes the value's type.
fn substitute(value: &Json, saved: &Json) -> Result<Json> {
    Ok(match value {
        Json::Map(map) => {
            let entries = map.entries().iter().map(|(key, value)| {
                Ok((expand(key, saved, str::to_owned)?, substitute(value, saved)?))
            });
            entries.collect::<Result<Map>>()?.into()
        }
        Json::List(items) => {
            items.iter().map(|item| substitute(item, saved)).collect::<Result<_>>()?
        }
        Json::Str(text) => match REFERENCE.captures(text).filter(|found| found[0] == **text) {
            Some(whole) => look_up(&whole[1], saved)?.clone(),
            None => expand(text, saved, str::to_owned)?.into(),
        },
        _ => value.clone(),
    })
}

fn expand(text: &str, saved: &Json, escape: impl Fn(&str) -> String) -> Result<String> {
    if !text.contains('$') {
        return Ok(text.to_owned());
    }
    REFERENCE.captures_iter(text).try_fold(text.to_owned(), |text, reference| {
        let value = look_up(&reference[1], saved)?;
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Ok(text.replace(&reference[0], &escape(&value)))
    })
}

fn look_up<'a>(path: &str, saved: &'a Json) -> Result<&'a Json> {
    let found = path.split('.').try_fold(saved, |found, part| match found.as_list() {
        Some(items) => items.get(part.parse::<usize>().ok()?),
        None => found.get(part),
    });
    Ok(found.ok_or_else(|| format!("no saved answer has {path}"))?)
}

/// A file of cases, with one line for each request and one for its answer.
pub fn render(cases: &[Case]) -> String {
    fn unclosed(value: &impl Serialize) -> String {
        let mut text = serde_json::to_string(value).unwrap();
        text.pop();
        text
    }
    let step = |step: &Step| format!("  {},\n   \"expect\":{}}}", unclosed(step), step.expect);
    let case = |case: &Case| {
        let steps: Vec<_> = case.steps.iter().map(step).collect();
        format!("{},\"steps\":[\n{}\n]}}", unclosed(case), steps.join(",\n"))
    };
    format!("[\n{}\n]\n", cases.iter().map(case).collect::<Vec<_>>().join(",\n\n"))
}
