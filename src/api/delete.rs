//! Deletion: at once, after a grace period, or when the finalizers have gone.

use jiff::{SignedDuration, Timestamp};

use super::call::Call;
use super::{Answer, Error, Key, KindId, Object, Propagation, Subject, crd};
use crate::json::Json;

/// The finalizers that ask the garbage collector to release dependents, or to delete them first.
pub const ORPHAN: &str = "orphan";
pub const FOREGROUND: &str = "foregroundDeletion";

const LASTING_NAMESPACES: [&str; 3] = ["default", "kube-system", "kube-public"];

/// What a delete does to an object's grace period.
enum Grace {
    /// There is none, or none left.
    None,
    /// It is running, and this delete does not shorten it.
    Running,
    /// It was just set.
    Set,
}

impl Call<'_> {
    pub fn delete(&mut self) -> Result<Answer, Error> {
        let Key { kind, name, .. } = &self.request.key;
        if *kind == KindId::NAMESPACE && LASTING_NAMESPACES.contains(&name.as_str()) {
            return Err(self.subject().forbidden("this namespace may not be deleted"));
        }
        let live = self.live()?;
        self.admit_deletion(&live)?;
        self.delete_object(&live)
    }

    fn admit_deletion(&mut self, live: &Object) -> Result<(), Error> {
        let shown = self.resource.show(live);
        self.check_policies(Some(&shown), &Json::Null)?;
        self.call_webhooks(Some(&shown), &mut Json::Null)
    }

    /// Answers with the objects as they were before.
    pub fn delete_collection(&mut self) -> Result<Answer, Error> {
        let listed = self.list()?;
        if let Answer::List { items, .. } = &listed {
            items.iter().try_for_each(|item| self.admit_deletion(item))?;
            for item in items {
                if let Some(live) = self.server.get(item.key()).cloned() {
                    self.delete_object(&live)?;
                }
            }
        }
        Ok(listed)
    }

    pub fn delete_object(&mut self, live: &Object) -> Result<Answer, Error> {
        self.check_preconditions(live)?;
        if let Some(marked) = self.begin_emptying(live) {
            return self.commit(live.key(), Some(live), marked).map(Answer::of);
        }
        let mut object = live.json().clone();
        let grace = self.set_grace(&mut object);
        if matches!(grace, Grace::Running) {
            return Ok(self.deleted(live));
        }
        self.set_propagation_finalizer(&mut object);
        let is_held = !object["metadata"]["finalizers"].items().is_empty();
        let last = match grace {
            Grace::Set => self.commit(live.key(), Some(live), object)?,
            _ if is_held => {
                mark(&mut object, self.server.now(), 0);
                self.commit(live.key(), Some(live), object)?
            }
            _ => live.clone(),
        };
        if is_held || last["metadata"]["deletionGracePeriodSeconds"].int() > 0 {
            // The real server answers with it as it is stored.
            return Ok(Answer::of(self.resource.in_version(&last)));
        }
        let last = self.erase(&last);
        Ok(self.deleted(&last))
    }

    fn deleted(&self, object: &Object) -> Answer {
        if self.resource.rules().returns_deleted {
            return Answer::of(self.resource.show(object));
        }
        let mut details = self.resource.subject(object.name()).details();
        details.set("uid", object.uid());
        Answer::success(200, details)
    }

    pub fn check_preconditions(&self, live: &Object) -> Result<(), Error> {
        let (options, kind) = (&self.request.options, &self.resource.kind);
        let mut subject = self.resource.subject(live.name());
        if !matches!(kind.id, KindId::NAMESPACE | KindId::CUSTOM_RESOURCE_DEFINITION) {
            subject = Subject { resource: &kind.name, ..subject };
        }
        let preconditions = [
            (&options.precondition_uid, "uid", "UID", "deleted and then recreated"),
            (&options.precondition_version, "resourceVersion", "ResourceVersion", "modified"),
        ];
        for (wanted, field, label, fate) in preconditions {
            let actual = live["metadata"][field].str();
            if let Some(wanted) = wanted.as_ref().filter(|wanted| *wanted != actual) {
                return Err(subject.conflict(format_args!(
                    "the {label} in the precondition ({wanted}) does not match the {label} in record \
                     ({actual}). The object might have been {fate}"
                )));
            }
        }
        Ok(())
    }

    /// A namespace or a definition is only marked, and stays until what it holds has gone.
    fn begin_emptying(&self, live: &Object) -> Option<Json> {
        let mut object = live.json().clone();
        match live.key().kind {
            KindId::NAMESPACE if live.is_terminating() => {
                return (!live["spec"]["finalizers"].items().is_empty()).then_some(object);
            }
            KindId::NAMESPACE => {
                object["status"]["phase"] = "Terminating".into();
                self.set_propagation_finalizer(&mut object);
            }
            KindId::CUSTOM_RESOURCE_DEFINITION if !live.is_terminating() => {
                crd::begin_deletion(&mut object, self.server.now());
            }
            _ => return None,
        }
        object["metadata"]["deletionTimestamp"] = self.server.now().into();
        Some(object)
    }

    fn set_grace(&self, object: &mut Json) -> Grace {
        let now = self.server.now();
        let requested =
            self.request.options.grace_period_seconds.map(|it| if it < 0 { 1 } else { it });
        let Some(due) = object["metadata"]["deletionTimestamp"].as_time() else {
            let Some(seconds) = self.resource.rules().grace_period(object, requested) else {
                return Grace::None;
            };
            mark(object, after(now, seconds), seconds);
            return Grace::Set;
        };
        let running = object["metadata"]["deletionGracePeriodSeconds"].int();
        match requested {
            _ if running == 0 => Grace::None,
            Some(seconds) if seconds < running => {
                let due = after(due, seconds - running);
                let seconds = if due < now { seconds.min(1) } else { seconds };
                object["metadata"]["deletionTimestamp"] = due.max(now).into();
                object["metadata"]["deletionGracePeriodSeconds"] = seconds.into();
                Grace::Set
            }
            _ => Grace::Running,
        }
    }

    /// The request's policy wins, then a finalizer that is there, then the kind's default.
    fn set_propagation_finalizer(&self, object: &mut Json) {
        let kind = &self.resource.kind;
        let finalizers = object["metadata"]["finalizers"].items();
        let is_policy = |name: &&Json| *name == ORPHAN || *name == FOREGROUND;
        let present = finalizers.iter().find(is_policy).map(Json::str);
        let orphans =
            kind.id == KindId::JOB || kind.name == "ReplicationController" && !kind.is_custom();
        let wanted = match self.request.options.propagation {
            _ if kind.id == KindId::NAMESPACE && self.request.options.reports_pending => {
                Some(FOREGROUND)
            }
            _ if kind.id == KindId::EVENT => None,
            Some(Propagation::Orphan) => Some(ORPHAN),
            Some(Propagation::Foreground) => Some(FOREGROUND),
            Some(Propagation::Background) => None,
            None => present.or(orphans.then_some(ORPHAN)),
        };
        if wanted != present {
            let others = finalizers.iter().filter(|name| !is_policy(name)).cloned();
            let all: Vec<Json> = others.chain(wanted.map(Json::from)).collect();
            object["metadata"].set("finalizers", (!all.is_empty()).then_some(all));
        }
    }
}

/// Marks an object as due to go at `due`, or earlier if it was marked so already.
fn mark(object: &mut Json, due: Timestamp, grace_seconds: i64) {
    let metadata = &mut object["metadata"];
    let (marked, generation) =
        (metadata["deletionTimestamp"].as_time(), metadata["generation"].int());
    if marked.is_none() && generation > 0 {
        metadata.set("generation", generation.saturating_add(1));
    }
    metadata.set("deletionTimestamp", marked.map_or(due, |marked| marked.min(due)));
    metadata.set("deletionGracePeriodSeconds", grace_seconds);
}

fn after(time: Timestamp, seconds: i64) -> Timestamp {
    time.saturating_add(SignedDuration::from_secs(seconds)).expect("seconds are not calendar units")
}
