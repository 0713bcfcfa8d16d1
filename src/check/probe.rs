//! Checks that do something to a settled cluster, to see what comes of it.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::baseline::{Baseline, Sample};
use super::outline::{Family, Field, Outline, PRESENCE, compared};
use super::same_end::unlike;
use super::{deletion_ends, is_on, no_leftovers};
use crate::api::{Key, KindId, Object, PatchType, Propagation, Request, Verb};
use crate::driver::Millis;
use crate::engine::{Failure, Halt, Run, SCENARIO, Setup, View};
use crate::json::Text;

pub const RESTART: &str = "restart is a no-op";
pub const REPAIR: &str = "repair";
pub const NO_HISTORY: &str = "no history";
pub const DRAINABLE: &str = "drainable";

/// Long enough to take over a lease and reconcile everything.
const RESTART_WITHIN: Millis = 240_000;
/// Sooner than the periodic requeues that hide a missed event.
const REPAIR_WITHIN: Millis = 20_000;
/// What Kubernetes and operators keep on purpose.
const KEEPSAKES: &[&str] = &["persistentvolumeclaim", "secret", "replicaset", "job"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Probe {
    /// Restarts the controllers.
    Restart,
    /// Deletes the owned object with this index.
    Repair(u32),
    /// Starts the controllers only after the scenario's last step.
    LateStart,
    /// Deletes the scenario's objects one by one.
    Delete(Propagation),
    /// Deletes their namespaces; or where Kubernetes forbids that, the objects, the oldest first.
    DeleteNamespace,
    /// Drains each node in turn.
    Drain,
}

impl Probe {
    /// The probes of the checks that are on, those that the scenario asked for first.
    pub fn all(setup: &Setup, calm: &Sample) -> Vec<Probe> {
        let deletes = [Propagation::Foreground, Propagation::Background, Propagation::Orphan]
            .map(Probe::Delete);
        let mut repairs = (0..calm.children).map(Probe::Repair);
        let likeliest = [Probe::LateStart, Probe::Drain].into_iter().chain(repairs.next());
        let all =
            likeliest.chain([Probe::Restart, Probe::DeleteNamespace]).chain(deletes).chain(repairs);
        all.filter(|probe| is_on(setup, probe.check()) && !setup.controllers.is_empty()).collect()
    }

    pub fn check(self) -> &'static str {
        match self {
            Probe::Restart => RESTART,
            Probe::Repair(_) => REPAIR,
            Probe::LateStart => NO_HISTORY,
            Probe::Delete(_) | Probe::DeleteNamespace => deletion_ends::NAME,
            Probe::Drain => DRAINABLE,
        }
    }

    /// Whether departures after the scenario's end can make a difference to it.
    pub fn is_searched(self) -> bool {
        matches!(self, Probe::Delete(_) | Probe::DeleteNamespace)
    }

    /// Whether it gives the controllers every chance to remove what they made.
    pub fn cleans_up(self) -> bool {
        matches!(self, Probe::Delete(Propagation::Background | Propagation::Foreground))
    }

    /// Plays the scenario, and then the probe.
    pub fn play(self, run: &mut Run<'_>, baseline: Option<&Baseline>) -> Result<(), Halt> {
        if self == Probe::LateStart {
            run.begin_probe(&self.to_string(), false)?;
            run.play_unattended()?;
            // With its webhooks down, the cluster has not been given the same objects.
            if let Some(baseline) = baseline.filter(|_| !run.server().has_webhooks()) {
                no_history(baseline, &mut run.view());
            }
            return Ok(());
        }
        run.play()?;
        if !run.failures().is_empty() || !run.view().all_running {
            return Ok(());
        }
        run.begin_probe(&self.to_string(), self.is_searched())?;
        match self {
            Probe::Restart => baseline.map_or(Ok(()), |baseline| restart(run, baseline)),
            Probe::Repair(index) => repair(run, index),
            Probe::Delete(policy) => delete_in_turn(run, policy),
            Probe::DeleteNamespace => delete_namespaces(run),
            Probe::Drain => drain(run),
            Probe::LateStart => Ok(()),
        }
    }
}

impl std::fmt::Display for Probe {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Probe::Restart => write!(formatter, "after the last step, the controllers restart"),
            Probe::Repair(_) => {
                write!(formatter, "after the last step, someone deletes an owned object")
            }
            Probe::LateStart => write!(formatter, "the controllers start only after the last step"),
            Probe::Delete(policy) => write!(
                formatter,
                "after the last step, the user deletes the scenario's objects ({policy:?})"
            ),
            Probe::DeleteNamespace => write!(
                formatter,
                "after the last step, the scenario's objects go as with their namespace"
            ),
            Probe::Drain => write!(formatter, "after the last step, each node is drained in turn"),
        }
    }
}

fn restart(run: &mut Run<'_>, baseline: &Baseline) -> Result<(), Halt> {
    let before = Outline::of(&run.view());
    let objects: Vec<Object> = compared(&run.view()).cloned().collect();
    run.restart_all()?;
    // The baseline knows what timers do in one quiet window, and no further.
    run.wait(RESTART_WITHIN.min(run.quiet_window()))?;
    let mut view = run.view();
    let after = Outline::of(&view);
    let is_telling = |(family, path): &Field| {
        let field = (baseline.group(family), path.clone());
        let is_note = path.starts_with("status") || path.starts_with("metadata.annotations");
        !(baseline.is_moving(&field) || (is_note && baseline.is_arbitrary(&field)))
    };
    let differences = after.differences(&before).into_iter().filter(|field| is_telling(field));
    let replaced = || {
        let old = objects.iter().find(|old| {
            view.server.get(old.key()).is_none_or(|new| new.uid() != old.uid())
                && is_telling(&(Family::of(old, &view), PRESENCE.into()))
        })?;
        let message = format!("a restart has {} deleted and made again", view.name(old.key()));
        Some(Failure::new(RESTART, message).about([old.key().clone()]))
    };
    let sides = ((&after, "after a restart"), (&before, "before a restart"));
    if let Some(failure) = unlike(RESTART, differences, sides.0, sides.1, &view).or_else(replaced) {
        // Time cannot undo that a restart has changed something.
        view.fail(Failure { overdue: false, ..failure });
        return Ok(());
    }
    run.wind_down()
}

/// The owned objects that the controllers made and left, oldest first.
pub fn children<'a>(view: &View<'a>) -> Vec<&'a Object> {
    let made = view
        .origins
        .iter()
        .filter(|(_, writer)| view.setup.is_controller(writer))
        .filter_map(|(key, _)| view.server.get(key));
    let is_history = |object: &Object| {
        matches!(object.key().kind, KindId::CONTROLLER_REVISION | KindId::JOB)
            || object["status"]["phase"] == "Succeeded"
    };
    made.filter(|object| {
        !object["metadata"]["ownerReferences"].items().is_empty()
            && !object.is_terminating()
            && !is_history(object)
    })
    .collect()
}

fn repair(run: &mut Run<'_>, index: u32) -> Result<(), Halt> {
    let Some(child) = children(&run.view()).get(index as usize).copied().cloned() else {
        return Ok(());
    };
    let (family, name) = (Family::of(&child, &run.view()), run.view().name(child.key()));
    let members = |view: &View<'_>| {
        view.server
            .list(child.key().kind, "")
            .filter(|other| !other.is_terminating() && Family::of(other, view) == family)
            .count()
    };
    let wanted = members(&run.view());
    run.intervene(&[Request::new(SCENARIO, Verb::Delete, child.key().clone())])?;
    // A claim that is in use stays, and a pod takes its time.
    if !run.until(run.horizon(), |scope| {
        Ok(scope.server.get(child.key()).is_none_or(|now| now.uid() != child.uid()))
    })? {
        return Ok(());
    }
    run.wait(REPAIR_WITHIN)?;
    if members(&run.view()) < wanted {
        run.settle()?;
        let outcome = if members(&run.view()) < wanted {
            "never comes back"
        } else {
            "comes back only when a timer fires"
        };
        run.view().fail(
            Failure::new(REPAIR, format!("once deleted, {name} {outcome}"))
                .about([child.key().clone()])
                .overdue(),
        );
    }
    Ok(())
}

fn no_history(baseline: &Baseline, view: &mut View<'_>) {
    let fresh = baseline.regroup(&Outline::of(view));
    // A status may rightly tell of the past.
    let telling = |field: &&Field| {
        let (family, path) = field;
        !baseline.is_arbitrary(field)
            && !KEEPSAKES.contains(&family.kind.as_str())
            && !path.starts_with("status")
            && !path.contains("nnotations")
            && !path.contains("revision")
    };
    let differences = baseline.end().differences(&fresh).into_iter().filter(telling);
    if let Some(failure) = unlike(
        NO_HISTORY,
        differences,
        (baseline.end(), "after the scenario"),
        (&fresh, "with its last state applied at once"),
        view,
    ) {
        view.fail(failure);
    }
}

/// What the scenario made and left, oldest first, less what stands for the cluster itself.
fn roots(view: &View<'_>) -> Vec<Key> {
    let of_cluster = |kind| {
        matches!(
            kind,
            KindId::NODE
                | KindId::NAMESPACE
                | KindId::CUSTOM_RESOURCE_DEFINITION
                | KindId::STORAGE_CLASS
                | KindId::PRIORITY_CLASS
                | KindId::MUTATING_WEBHOOK_CONFIGURATION
                | KindId::VALIDATING_WEBHOOK_CONFIGURATION
        ) || view.server.kind(kind).is_outside()
    };
    let made = view.origins.iter().filter(|(key, writer)| {
        *writer == SCENARIO && !of_cluster(key.kind) && view.server.get(key).is_some()
    });
    made.map(|(key, _)| key.clone()).collect()
}

/// As a careful user would: what may need cleaning up goes first, while all that it may need is there.
fn delete_in_turn(run: &mut Run<'_>, policy: Propagation) -> Result<(), Halt> {
    let mut roots = roots(&run.view());
    roots.reverse();
    roots.sort_by_key(|key| {
        run.server().get(key).is_none_or(|root| root["metadata"]["finalizers"].is_null())
    });
    for key in roots {
        delete(run, &[key], policy)?;
    }
    run.wind_down()?;
    let mut view = run.view();
    if Probe::Delete(policy).cleans_up() && view.is_sound() && self::roots(&view).is_empty() {
        no_leftovers::judge(&mut view);
    }
    Ok(())
}

fn delete_namespaces(run: &mut Run<'_>) -> Result<(), Halt> {
    let mut by_namespace: IndexMap<Text, Vec<Key>, FxBuildHasher> = IndexMap::default();
    for key in roots(&run.view()) {
        by_namespace.entry(key.namespace.clone()).or_default().push(key);
    }
    let cluster_wide = by_namespace.shift_remove("").unwrap_or_default();
    for (namespace, content) in by_namespace.into_iter().rev() {
        let keys = match namespace.as_str() {
            "default" | "kube-system" | "kube-public" => content,
            _ => vec![Key::new(KindId::NAMESPACE, "", namespace)],
        };
        delete(run, &keys, Propagation::Background)?;
    }
    for key in cluster_wide.into_iter().rev() {
        delete(run, &[key], Propagation::Background)?;
    }
    run.wind_down()
}

/// Deletes them at once, and gives them time to go.
fn delete(run: &mut Run<'_>, keys: &[Key], policy: Propagation) -> Result<(), Halt> {
    for key in keys {
        let mut request = Request::new(SCENARIO, Verb::Delete, key.clone());
        request.options.propagation = Some(policy);
        run.intervene(&[request])?;
    }
    let limit = run.view().now + run.quiet_window();
    while run.view().now < limit && keys.iter().any(|key| run.server().get(key).is_some()) {
        run.step(limit)?;
        // Rebuilding children is a loop too, and need not be reported twice.
        if !run.failures().is_empty() {
            return Err(Halt::Failed);
        }
    }
    Ok(())
}

fn drain(run: &mut Run<'_>) -> Result<(), Halt> {
    let nodes: Vec<Object> = run
        .server()
        .list(KindId::NODE, "")
        .filter(|node| !node["spec"]["unschedulable"].is_true())
        .cloned()
        .collect();
    for node in nodes {
        run.drain(node.name(), DRAINABLE)?;
        let uncordon = Request::new(SCENARIO, Verb::Patch(PatchType::Merge), node.key().clone());
        run.intervene(&[uncordon.body(map! {"spec" => map! {"unschedulable" => false}})])?;
        run.settle()?;
    }
    Ok(())
}
