//! The same request is not refused in the same way for ever.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::api::{Key, Verb};
use crate::driver::Millis;
use crate::engine::{Entry, Failure, Observer, Served, View, What};
use crate::json::Text;
use crate::scenario::InputError;

pub const NAME: &str = "no stuck error";

/// The reason that kube-runtime gives for a reconcile that follows a failed one.
const RETRY: &str = "error policy requested retry";
/// Fewer refusals than this are not yet a habit.
const REPEATS: u32 = 3;

#[derive(Default)]
pub struct NoStuckError {
    /// By writer, verb and what the request is for.
    refused: IndexMap<(Text, Verb, Text), Refusals, FxBuildHasher>,
    retries: FxHashSet<u32>,
}

struct Refusals {
    count: u32,
    first: Millis,
    last: Millis,
    /// The longest wait between two of them.
    gap: Millis,
    code: u16,
    message: String,
    key: Option<Key>,
}

impl NoStuckError {
    fn is_stuck(&self, served: &Served) -> bool {
        let Some(refusal) =
            served.refusal.as_ref().filter(|refusal| (400..500).contains(&refusal.code))
        else {
            return false;
        };
        match (served.verb, refusal.reason) {
            (Verb::Get | Verb::List | Verb::Watch, "NotFound" | "Expired") => false,
            // Making sure that something is there, or is not, is fine unless the controller minds the answer.
            (Verb::Create, "AlreadyExists") | (Verb::Delete, "NotFound") => {
                self.retries.contains(&served.reconcile)
            }
            _ => true,
        }
    }

    fn count(&mut self, entry: &Entry, served: &Served) {
        let stuck = self.is_stuck(served);
        if served.injected || (!stuck && self.refused.is_empty()) {
            return;
        }
        let name = served.key.as_ref().map_or("", |key| key.name.as_str());
        let request = (
            entry.actor.clone(),
            served.verb,
            smol_str::format_smolstr!("{} {name}", served.uri.path()),
        );
        // A refused create may have another generated name each time, so it also counts by collection.
        let by_collection = (entry.actor.clone(), served.verb, Text::from(served.uri.path()));
        let Some(refusal) = served.refusal.as_ref().filter(|_| stuck) else {
            self.refused.swap_remove(&request);
            self.refused.swap_remove(&by_collection);
            return;
        };
        for request in [Some(request), (served.verb == Verb::Create).then_some(by_collection)]
            .into_iter()
            .flatten()
        {
            let before = self.refused.get(&request).filter(|before| before.code == refusal.code);
            let (count, first, gap) = before.map_or((0, entry.at, 0), |old| {
                (old.count, old.first, old.gap.max(entry.at - old.last))
            });
            let (code, message, key) = (refusal.code, refusal.message.clone(), served.key.clone());
            self.refused.insert(
                request,
                Refusals { count: count + 1, first, last: entry.at, gap, code, message, key },
            );
        }
    }
}

impl Observer for NoStuckError {
    fn see(&mut self, entry: &Entry, _: &mut View<'_>) -> Result<(), InputError> {
        match &entry.what {
            What::Request(served) => self.count(entry, served),
            What::ReconcileBegan { reconcile, reason, .. } if reason == RETRY => {
                _ = self.retries.insert(*reconcile)
            }
            What::ReconcileEnded { reconcile } => _ = self.retries.remove(reconcile),
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, view: &mut View<'_>) {
        let quiet = view.setup.scenario.settling.quiet.as_millis() as Millis;
        for ((writer, verb, path), refusals) in &self.refused {
            // A backoff at most doubles, so after a longer silence the controller has moved on.
            let ongoing = view.now - refusals.last <= 2 * refusals.gap + 1000;
            if refusals.count >= REPEATS && ongoing && refusals.last - refusals.first >= quiet / 3 {
                let target =
                    refusals.key.as_ref().map_or_else(|| path.clone(), |key| view.name(key));
                let Refusals { code, message, .. } = refusals;
                let message = format!(
                    "{writer} keeps trying to {} {target}, and is refused with {code}: {message}",
                    verb.name()
                );
                view.fail(Failure::new(NAME, message).about(refusals.key.clone()));
            }
        }
    }
}
