//! The file format, as it is written. `docs/scenarios.md` is its reference.
//!
//! Values stay raw until they are needed, so that each knows where it stands and can have
//! parameters put in.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};

use crate::choice::Twist;

pub const VERSION: u32 = 1;

pub type Raw<'a> = &'a ron::value::RawValue;

/// The entries of a map, in order and with repeated keys.
#[derive(Default)]
pub struct Entries<'a>(pub Vec<(Raw<'a>, Raw<'a>)>);

/// What can be read of a file of any version.
#[derive(Deserialize)]
pub struct Head<'a> {
    #[serde(borrow)]
    pub version: Option<Raw<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub struct Scenario<'a> {
    #[serde(rename = "version")]
    _version: u32,
    pub include: Vec<Raw<'a>>,
    pub parameters: Entries<'a>,
    pub cases: Entries<'a>,
    pub controllers: Vec<Raw<'a>>,
    pub nodes: Option<Raw<'a>>,
    pub images: Entries<'a>,
    pub stand_ins: Entries<'a>,
    pub setup: Vec<Raw<'a>>,
    pub steps: Option<Vec<Raw<'a>>>,
    pub always: Entries<'a>,
    pub requests: Entries<'a>,
    pub variants: Entries<'a>,
    pub settling: Settling<'a>,
    pub faults: Option<Vec<Raw<'a>>>,
    pub checks: Vec<Raw<'a>>,
    pub waive: Entries<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub struct Case<'a> {
    pub with: Entries<'a>,
    pub variants: Entries<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub struct Settling<'a> {
    pub quiet: Option<Raw<'a>>,
    pub horizon: Option<Raw<'a>>,
    pub delay: Option<Raw<'a>>,
    pub ignore: Entries<'a>,
    pub standing: Vec<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub enum Controller<'a> {
    Rust(Raw<'a>),
    Go(Raw<'a>),
    Process(Vec<Raw<'a>>),
    #[serde(rename = "Controller")]
    Configured {
        run: Raw<'a>,
        name: Option<Raw<'a>>,
        #[serde(default)]
        args: Vec<Raw<'a>>,
        #[serde(default)]
        env: Entries<'a>,
        #[serde(default)]
        pass_env: Vec<Raw<'a>>,
        variant: Option<Raw<'a>>,
        #[serde(default)]
        variants: Entries<'a>,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub struct Launch<'a> {
    pub args: Vec<Raw<'a>>,
    pub env: Entries<'a>,
    pub pass_env: Vec<Raw<'a>>,
    pub variant: Option<Raw<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub struct StandIn<'a> {
    pub hosts: Vec<Raw<'a>>,
    pub collections: Vec<Raw<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, bound(deserialize = "'de: 'a"))]
pub struct Printed<'a> {
    pub stdout: Option<Raw<'a>>,
    pub stderr: Option<Raw<'a>>,
    pub exit: Option<Raw<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub enum Outcome<'a> {
    Passes,
    Fails(Raw<'a>),
    FailsUnderSearch(Raw<'a>),
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub enum Behaviour<'a> {
    Ready,
    ReadyAfter(Raw<'a>),
    NeverReady,
    CrashLoop,
    PullFailure,
    Succeeds(Raw<'a>),
    Fails(Raw<'a>),
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub enum Containers<'a> {
    Image(Raw<'a>),
    Pods(Raw<'a>),
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub enum Step<'a> {
    Apply(Raw<'a>),
    Restore(Raw<'a>),
    Patch(Raw<'a>, Raw<'a>),
    Set(Raw<'a>, Raw<'a>, Raw<'a>),
    Delete(Raw<'a>),
    Refused(Raw<'a>, Raw<'a>, #[serde(default)] Option<Raw<'a>>),
    Settle,
    Wait(Raw<'a>),
    Until(Raw<'a>, Raw<'a>),
    Eventually(Raw<'a>, Raw<'a>),
    Expect(Raw<'a>, Raw<'a>),
    Remember(Raw<'a>, Raw<'a>),
    Repeat(Raw<'a>, Vec<Raw<'a>>),
    Every(Raw<'a>, Raw<'a>, Vec<Raw<'a>>),
    Pause(Raw<'a>),
    Resume(Raw<'a>),
    Stop(Raw<'a>),
    Start(Raw<'a>),
    Restart(Raw<'a>),
    Upgrade(Raw<'a>, Raw<'a>),
    Inject(Raw<'a>, Raw<'a>, Raw<'a>, Twist),
    Behave(Containers<'a>, Raw<'a>),
    OnExec(Raw<'a>, Raw<'a>, #[serde(default)] Printed<'a>),
    OnLogs(Raw<'a>, Raw<'a>),
    Alter(Raw<'a>, Raw<'a>),
    Cordon(Raw<'a>),
    Uncordon(Raw<'a>),
    Drain(Raw<'a>),
    LoseNode(Raw<'a>),
    RecoverNode(Raw<'a>),
}

impl<'de: 'a, 'a> Deserialize<'de> for Entries<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| access.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Entries)
    }
}
