//! The kinds of departure, as users turn them on and off.

use serde::{Deserialize, Serialize};

macro_rules! faults {
    ($($fault:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Fault {
            $(#[serde(rename = $name)] $fault,)*
        }

        impl Fault {
            pub const ALL: &[Fault] = &[$(Fault::$fault),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Fault::$fault => $name,)*
                }
            }
        }
    };
}

faults! {
    Lag "lag",
    Batch "batch",
    SlowRequest "slow-request",
    SlowCluster "slow-cluster",
    UserTiming "user-timing",
    Placement "placement",
    Errors "errors",
    LostReply "lost-reply",
    Conflict "conflict",
    Crash "crash",
    StaleRestart "stale-restart",
    CloseWatch "close-watch",
    ExpireWatch "expire-watch",
    SilentWatch "silent-watch",
    ObjectLoss "object-loss",
    NodeLoss "node-loss",
    Recreate "recreate",
}

/// A set of faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Faults(u32);

impl Faults {
    /// Orderings, and the faults with these names.
    pub fn named(names: impl IntoIterator<Item: AsRef<str>>) -> Result<Faults, String> {
        names.into_iter().try_fold(Faults::ORDERINGS, |faults, name| faults.with(name.as_ref()))
    }

    /// Nothing fails; only the order of steps varies. Part of every search.
    pub const ORDERINGS: Faults = Faults::up_to(Fault::Placement);
    /// The rest outlast a run's allowance of delay or destroy state, so that a correct controller
    /// can miss what its scenario expects.
    pub const DEFAULT: Faults = Faults::up_to(Fault::ExpireWatch);
    pub const ALL: Faults = Faults::up_to(Fault::Recreate);

    const fn up_to(last: Fault) -> Faults {
        Faults((2 << last as u32) - 1)
    }

    pub fn has(self, fault: Fault) -> bool {
        self.0 & (1 << fault as u32) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Fault> {
        Fault::ALL.iter().copied().filter(move |fault| self.has(*fault))
    }

    /// Adds one fault, or a group of them, by name.
    pub fn with(self, name: &str) -> Result<Faults, String> {
        let added = match name {
            "none" => Faults::ORDERINGS,
            "default" => Faults::DEFAULT,
            "all" => Faults::ALL,
            _ => Faults::ALL.iter().filter(|fault| fault.name() == name).collect(),
        };
        if added.0 == 0 {
            let known: Vec<&str> = Faults::ALL.iter().map(Fault::name).collect();
            return Err(format!(
                "`{name}` is not a fault (known: none, default, all, {})",
                known.join(", ")
            ));
        }
        Ok(Faults(self.0 | added.0))
    }
}

impl FromIterator<Fault> for Faults {
    fn from_iter<I: IntoIterator<Item = Fault>>(faults: I) -> Faults {
        Faults(faults.into_iter().fold(0, |set, fault| set | 1 << fault as u32))
    }
}
