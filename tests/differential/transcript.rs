//! What a server answered to a sequence, and a folder that keeps the real server's answers.

use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::LazyLock;

use jiff::Timestamp;
use kube_settle::Json;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::support::{Client, Reply, Result};

/// How often a sequence is begun before the real server is given up on.
const ATTEMPTS: usize = 5;
/// The answers of a server that cannot keep up.
const OVERLOADED: [u16; 3] = [429, 503, 504];

static NAMESPACE_OR_UID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("conform-[0-9a-f]{10}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").unwrap()
});

#[derive(Clone, Deserialize, Serialize)]
pub struct Answer {
    /// The code and the body, as a recorded case expects them.
    pub normalised: Json,
    /// The message of a refusal.
    pub message: String,
}

impl Answer {
    pub fn new(reply: &Reply, normalised: Json) -> Answer {
        let message = if reply.code < 400 { "" } else { reply.body["message"].str() };
        Answer { normalised, message: NAMESPACE_OR_UID.replace_all(message, "_").into_owned() }
    }

    pub fn code(&self) -> i64 {
        self.normalised["code"].int()
    }

    pub fn body(&self) -> &Json {
        &self.normalised["body"]
    }
}

/// The real server's answers, each with the second at which it came. They end early if a request
/// made the server panic.
#[derive(Default, Deserialize, Serialize)]
pub struct Transcript {
    pub answers: Vec<Answer>,
    pub seconds: Vec<i64>,
    #[serde(skip)]
    hung_up: bool,
}

impl Transcript {
    /// Plays the case, from the start again if the server is too slow or too busy. It also hangs up
    /// on an idle connection, so only a second hang-up at the same request is taken for a panic.
    pub fn take(case: &Case, real: &mut Client) -> Result<Transcript> {
        let mut last = Transcript::attempt(case, real);
        for _ in 1..ATTEMPTS {
            let hung_up_after = match &last {
                Ok(transcript) if !transcript.hung_up => return last,
                taken => taken.as_ref().ok().map(|transcript| transcript.answers.len()),
            };
            last = Transcript::attempt(case, real);
            if last.as_ref().is_ok_and(|again| Some(again.answers.len()) == hung_up_after) {
                break;
            }
        }
        last
    }

    pub fn attempt(case: &Case, real: &mut Client) -> Result<Transcript> {
        let mut transcript = Transcript::default();
        let played = case.play(real, |_, reply, normalised| {
            if OVERLOADED.contains(&reply.code) {
                return Err(format!("the real server is overloaded: {}", reply.body).into());
            }
            let date = jiff::fmt::rfc2822::parse(reply.headers["date"].to_str()?)?;
            transcript.seconds.push(Timestamp::from(date).as_second());
            transcript.answers.push(Answer::new(reply, normalised));
            Ok(())
        });
        match played {
            Err(error) if !error.to_string().ends_with("closed before message completed") => {
                Err(error)
            }
            played => Ok(Transcript { hung_up: played.is_err(), ..transcript }),
        }
    }
}

/// A folder of transcripts, if one is wanted. They are filed by their requests.
pub struct Archive(pub Option<PathBuf>);

impl Archive {
    pub fn find(&self, steps: &[Json]) -> Option<Transcript> {
        serde_json::from_slice(&std::fs::read(self.file(steps)?).ok()?).ok()
    }

    pub fn keep(&self, steps: &[Json], transcript: &Transcript) -> Result<()> {
        let Some(file) = self.file(steps) else { return Ok(()) };
        Ok(std::fs::write(file, serde_json::to_vec(transcript)?)?)
    }

    fn file(&self, steps: &[Json]) -> Option<PathBuf> {
        let folder = self.0.as_ref()?;
        let digest = rustc_hash::FxBuildHasher.hash_one(Json::from(steps.to_vec()).to_vec());
        Some(folder.join(format!("{digest:016x}.json")))
    }
}
