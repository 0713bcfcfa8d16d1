//! The same request is not refused in the same way for ever.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::api::{Key, KindId, Verb};
use crate::driver::{Activity, Millis, RETRY};
use crate::engine::{Entry, Failure, Observer, SCENARIO, Served, View, What};
use crate::json::Text;
use crate::scenario::InputError;

pub const NAME: &str = "no stuck error";

/// Fewer refusals than this are not yet a habit.
const REPEATS: u32 = 3;
/// A refusal this soon after the user's last change may still be about the state before it.
const AFTERMATH: Millis = 60_000;

#[derive(Default)]
pub struct NoStuckError {
    /// By writer, verb and what the request is for.
    refused: IndexMap<(Text, Verb, Text), Refusals, FxBuildHasher>,
    retries: FxHashSet<u32>,
    user_acted_at: Millis,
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
    /// If it is a refusal that controllers often expect, the reconcile that met it.
    expected_in: Option<u32>,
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
            // A standby asks for a lease for ever, and a dry run is a question.
            _ if is_for(served, KindId::LEASE) => false,
            _ if served.uri.query().is_some_and(|query| query.contains("dryRun=")) => false,
            _ if is_expected(served) => self.retries.contains(&served.reconcile),
            _ => true,
        }
    }

    fn count(&mut self, entry: &Entry, served: &Served) {
        let stuck = self.is_stuck(served);
        if served.injected || (!stuck && self.refused.is_empty()) {
            return;
        }
        // A reconcile that goes on to more than reporting did not mind the refusal.
        if served.subresource != "status" && !is_for(served, KindId::EVENT) {
            self.refused.retain(|_, refusals| refusals.expected_in != Some(served.reconcile));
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
            let (count, last) = (count + 1, entry.at);
            let expected_in = is_expected(served).then_some(served.reconcile);
            let refusals = Refusals { count, first, last, gap, code, message, key, expected_in };
            self.refused.insert(request, refusals);
        }
    }
}

fn is_for(served: &Served, kind: KindId) -> bool {
    served.key.as_ref().is_some_and(|key| key.kind == kind)
}

/// Making sure that something is there, or is not, is fine unless the controller minds the answer.
fn is_expected(served: &Served) -> bool {
    served.refusal.as_ref().is_some_and(|refusal| match served.verb {
        Verb::Create => refusal.reason == "AlreadyExists",
        _ => refusal.reason == "NotFound",
    })
}

impl Observer for NoStuckError {
    fn see(&mut self, entry: &Entry, _: &mut View<'_>) -> Result<(), InputError> {
        match &entry.what {
            What::Request(served) => self.count(entry, served),
            What::Did(Activity::Began { reconcile, reason, .. }) if reason == RETRY => {
                _ = self.retries.insert(*reconcile)
            }
            What::Did(Activity::Ended { reconcile }) => _ = self.retries.remove(reconcile),
            What::Script(_) | What::Write if entry.actor == SCENARIO => {
                self.user_acted_at = entry.at
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, view: &mut View<'_>) {
        let quiet = view.setup.scenario.settling.quiet.as_millis() as Millis;
        for ((writer, verb, path), refusals) in &self.refused {
            // A backoff at most doubles, so after a longer silence the controller has moved on.
            let ongoing = view.now - refusals.last <= 2 * refusals.gap + 1000
                && refusals.last >= self.user_acted_at + AFTERMATH.min(quiet / 3);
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
