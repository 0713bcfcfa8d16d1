//! What the scenario's user does to the cluster.

use super::agenda::Item;
use super::{FAULT, Failure, Halt, Run, SCENARIO, What, verdicts};
use crate::api::{Key, KindId, Object, PatchType, Request, Verb};
use crate::choice::{Stage, Twist};
use crate::driver::Millis;
use crate::json::Text;
use crate::scenario::{Action, Place, Step};

/// How often `kubectl drain` tries an eviction again.
const EVICTION_RETRY: Millis = 5_000;

/// A writer that repeats its actions until it is stopped.
pub struct Standing {
    pub name: Text,
    period: Millis,
    /// Empty once it is stopped.
    actions: Vec<Action>,
    place: Place,
    wrote: bool,
}

impl Standing {
    /// A warning, if it never changed anything.
    pub fn in_vain(&self) -> Option<String> {
        (!self.wrote).then(|| format!("{}: `{}` never changed anything", self.place, self.name))
    }
}

impl Run<'_> {
    pub(super) fn act(&mut self, step: &Step, action: &Action) -> Result<(), Halt> {
        let site = self.choices.site(&SCENARIO.into(), step.summary.clone(), Text::default());
        self.stillness.begin_phase(self.now);
        // Right after a wait, the time of an action is the scenario's to say.
        let (loose, applies) = (self.stirred, matches!(action, Action::Apply(_)));
        let twist =
            self.ask(
                &site,
                Stage::Script,
                |twist| if twist == Twist::Recreate { applies } else { loose },
            )?;
        match twist {
            Some(Twist::Early(steps)) => self.until_idle(steps)?,
            Some(Twist::Delay(delay)) => self.wait(delay.into())?,
            _ if loose => self.until_idle(u32::MAX)?,
            _ => {}
        }
        let mut done = self.carry_out(action, SCENARIO)?;
        if done.is_err() {
            // What it acts on may be a controller's to make, so a user would wait and try again.
            self.settle()?;
            done = self.carry_out(action, SCENARIO)?;
        }
        self.stillness.begin_phase(self.now);
        let point = (loose && self.is_open()).then_some((site, Stage::Script));
        self.record(SCENARIO.into(), What::Script(step.summary.clone()), point)?;
        self.stirred = true;
        match done {
            Ok(keys) if twist == Some(Twist::Recreate) => self.recreate(step, action, &keys),
            Ok(_) => Ok(()),
            Err(cause) => Err(self.cannot(step, &cause)),
        }
    }

    /// Sends the action's requests up to the first refusal. Returns what they were for.
    pub(super) fn carry_out(
        &mut self,
        action: &Action,
        writer: &str,
    ) -> Result<Result<Vec<Key>, String>, Halt> {
        let requests = match action.requests(&self.server, writer) {
            Ok(requests) => requests,
            Err(cause) => return Ok(Err(cause)),
        };
        Ok(match self.first_refusal(&requests, None)? {
            Some(refusal) => Err(refusal.message),
            None => Ok(requests.into_iter().map(|request| request.key).collect()),
        })
    }

    /// In the calm run a step that cannot be taken is the scenario's mistake. In any other, the
    /// calm run has shown that it is not.
    fn cannot(&mut self, step: &Step, cause: &str) -> Halt {
        let message = format!("cannot {}: {cause}", step.summary);
        if self.choices.departures.is_empty() {
            return step.place.error(message).into();
        }
        self.view().fail(Failure {
            place: Some(step.place.clone()),
            ..Failure::new(verdicts::STEPS_APPLY, message).overdue()
        });
        Halt::Failed
    }

    fn recreate(&mut self, step: &Step, action: &Action, keys: &[Key]) -> Result<(), Halt> {
        self.until_idle(u32::MAX)?;
        for key in keys {
            let _ = self.insist(&Request::new(FAULT, Verb::Delete, key.clone()), None)?;
        }
        self.record(FAULT.into(), What::Write, None)?;
        let gone = self.until(self.horizon(), |scope| {
            Ok(keys.iter().all(|key| scope.server.get(key).is_none()))
        })?;
        let done = if gone {
            self.carry_out(action, SCENARIO)?
        } else {
            Err("it was deleted, and never went away".into())
        };
        self.record(SCENARIO.into(), What::Script(step.summary.clone()), None)?;
        self.stirred = true;
        done.map(drop).map_err(|cause| self.cannot(step, &cause))
    }

    pub(super) fn expect_refusal(
        &mut self,
        step: &Step,
        name: &Text,
        action: &Action,
        wanted: &str,
    ) -> Result<(), Halt> {
        let requests =
            action.requests(&self.server, SCENARIO).map_err(|cause| self.cannot(step, &cause))?;
        let refusal = self.first_refusal(&requests, Some(wanted))?;
        self.record(SCENARIO.into(), What::Script(step.summary.clone()), None)?;
        let message = match refusal {
            Some(refusal) if refusal.message.contains(wanted) => {
                return self.note(SCENARIO.into(), What::Held(name.clone()));
            }
            Some(refusal) => format!("the refusal does not say {wanted:?}: {refusal}"),
            None => format!("the server accepted it: {}", step.summary),
        };
        let failure = Failure::new(name.clone(), message)
            .about(requests.into_iter().map(|request| request.key));
        self.view().fail(Failure { place: Some(step.place.clone()), ..failure });
        Err(Halt::Failed)
    }

    pub(super) fn begin_writer(
        &mut self,
        name: &Text,
        period: Millis,
        actions: &[Action],
        place: &Place,
    ) {
        self.stillness.excuse(name);
        self.agenda.push(Item::Tick(self.standing.len()));
        self.standing.push(Standing {
            name: name.clone(),
            period: period.max(1),
            actions: actions.to_vec(),
            place: place.clone(),
            wrote: false,
        });
    }

    /// False if there is no such writer.
    pub(super) fn end_writer(&mut self, name: &Text) -> bool {
        let named = self.standing.iter_mut().filter(|writer| writer.name == *name);
        named.map(|writer| writer.actions.clear()).count() > 0
    }

    pub(super) fn tick(&mut self, index: usize) -> Result<(), Halt> {
        let Standing { name, period, actions, .. } = &self.standing[index];
        let (name, period, actions) = (name.clone(), *period, actions.clone());
        if actions.is_empty() {
            return Ok(());
        }
        self.agenda.push_at(self.now + period, Item::Tick(index), None);
        for action in actions {
            // What it writes to may come and go, but a malformed write is the scenario's mistake.
            for request in action.requests(&self.server, &name).unwrap_or_default() {
                if let Err(refusal) = self.call(&request)?
                    && matches!(refusal.code, 400 | 422)
                    && !refusal.is_of_webhook()
                {
                    return Err(self.standing[index].place.error(refusal).into());
                }
            }
        }
        self.standing[index].wrote |= self.server.revision() > self.seen;
        self.record_writes(name)
    }

    /// As `kubectl drain --ignore-daemonsets --force` does it. `check` fails if it cannot be done.
    pub fn drain(&mut self, node: &Text, check: &str) -> Result<(), Halt> {
        let cordon = Request::new(
            SCENARIO,
            Verb::Patch(PatchType::Merge),
            Key::new(KindId::NODE, "", node.clone()),
        );
        let _ = self.insist(&cordon.body(map! {"spec" => map! {"unschedulable" => true}}), None)?;
        let movable = |pod: &&Object| {
            pod["spec"]["nodeName"] == node.as_str()
                && pod.controller().is_none_or(|owner| owner["kind"] != "DaemonSet")
        };
        let mut pods: Vec<Object> =
            self.server.list(KindId::POD, "").filter(movable).cloned().collect();
        let (horizon, mut evicted) = (self.horizon(), Vec::new());
        loop {
            let mut refusal = None;
            for pod in std::mem::take(&mut pods) {
                let eviction =
                    Request::new(SCENARIO, Verb::Create, pod.key().clone()).subresource("eviction");
                let body = map! {"apiVersion" => "policy/v1", "kind" => "Eviction", "metadata" => map! {"name" => pod.name()}};
                match self.call(&eviction.body(body))? {
                    Err(refused) if refused.code != 404 => {
                        refusal = Some(refused.message);
                        pods.push(pod);
                    }
                    _ => evicted.push(pod),
                }
            }
            self.record(SCENARIO.into(), What::Write, None)?;
            evicted.retain(|pod| {
                self.server.get(pod.key()).is_some_and(|stored| stored.uid() == pod.uid())
            });
            let Some(stuck) = pods.iter().chain(&evicted).next() else { return Ok(()) };
            if self.now >= horizon {
                let cause = refusal.unwrap_or_else(|| "it was evicted, and never went away".into());
                let message = format!(
                    "{node} cannot be drained of {}: {cause}",
                    self.names.of(&self.server, stuck.key())
                );
                self.view()
                    .fail(Failure::new(check, message).about([stuck.key().clone()]).overdue());
                return Err(Halt::Failed);
            }
            self.wait(EVICTION_RETRY)?;
        }
    }
}
