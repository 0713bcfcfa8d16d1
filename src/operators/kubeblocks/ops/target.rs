//! One component that a request is about, and the instances that the request takes it to have.

use std::sync::Arc;

use super::{Pass, rebuild};
use crate::operators::kubeblocks::manager::{Error, Meta, Result};
use crate::operators::kubeblocks::naming::{self, Instances};
use crate::operators::kubeblocks::types::*;
use crate::operators::kubeblocks::variant::NameSource;

/// The part of a request's payload that is for one component.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    Scale(&'a HorizontalScaling),
    Start,
    Stop,
    Resize(&'a VerticalScaling),
    Expand(&'a VolumeExpansion),
    Rebuild(&'a Rebuild),
    Restart,
    Reconfigure(&'a Reconfigure),
}

pub struct Target<'a> {
    pub(super) pass: Pass<'a>,
    pub name: &'a str,
    pub change: Change<'a>,
    /// What the Cluster asks of the component now.
    pub settings: &'a Settings,
    pub workload: String,
    pub set: Option<Arc<InstanceSet>>,
    /// Empty while the request is pending.
    pub last: LastComponent,
}

impl<'a> Pass<'a> {
    /// Fatal unless the payload names components of the Cluster.
    pub(super) fn targets(&self) -> Result<Vec<Target<'a>>> {
        let changes = self.changes();
        if changes.is_empty() {
            return Err(Error::Fatal(format!(
                "a {:?} request needs a component",
                self.request.spec.r#type
            )));
        }
        let target = |(name, change): (&'a String, Change<'a>)| {
            let unknown = || Error::Fatal(format!("the Cluster has no component \"{name}\""));
            let settings = self.cluster.spec.component(name).ok_or_else(unknown)?;
            let workload = workload_name(self.cluster.name(), name);
            let set = self.cx.instance_sets.get(self.cluster.namespace(), &workload).ok();
            let last = self
                .request
                .status
                .last_configuration
                .components
                .get(name)
                .cloned()
                .unwrap_or_default();
            Ok(Target { pass: *self, name, change, settings, workload, set, last })
        };
        changes.into_iter().map(target).collect()
    }

    fn changes(&self) -> Vec<(&'a String, Change<'a>)> {
        let spec = &self.request.spec;
        let named = |list: &'a [WholeComponent], change| {
            list.iter().map(|it| (&it.component_name, change)).collect()
        };
        let named_or_all = |list: &'a [WholeComponent], change| match list {
            [] => self.cluster.spec.component_specs.iter().map(|it| (&it.name, change)).collect(),
            list => named(list, change),
        };
        macro_rules! each {
            ($list:ident, $change:path) => {
                spec.$list.iter().map(|it| (&it.component_name, $change(it))).collect()
            };
        }
        match spec.r#type {
            OpsType::HorizontalScaling => each!(horizontal_scaling, Change::Scale),
            OpsType::Start => named_or_all(&spec.start, Change::Start),
            OpsType::Stop => named_or_all(&spec.stop, Change::Stop),
            OpsType::VerticalScaling => each!(vertical_scaling, Change::Resize),
            OpsType::VolumeExpansion => each!(volume_expansion, Change::Expand),
            OpsType::RebuildInstance => each!(rebuild_from, Change::Rebuild),
            OpsType::Restart => named(&spec.restart, Change::Restart),
            OpsType::Reconfiguring => each!(reconfigures, Change::Reconfigure),
        }
    }
}

impl Target<'_> {
    pub fn namespace(&self) -> &str {
        self.pass.cluster.namespace()
    }

    /// The component's part of a copy of the Cluster.
    pub fn settings_in<'c>(&self, copy: &'c mut Cluster) -> &'c mut Settings {
        copy.spec.component_mut(self.name).expect("a target is a component of the Cluster")
    }

    /// Whether names come from the InstanceSet, rather than from a builder.
    pub fn observes(&self) -> bool {
        self.pass.cx.variant.names == NameSource::Observed
    }

    /// What to save before acting. `None` while the InstanceSet has yet to report what is needed.
    pub fn snapshot(&self) -> Option<LastComponent> {
        let Layout { replicas, instances, offline_instances, .. } = self.settings.layout.clone();
        let resources = self.settings.resources.clone();
        let mut last = LastComponent {
            replicas,
            instances,
            offline_instances,
            resources,
            ..Default::default()
        };
        match self.change {
            Change::Rebuild(change) if change.in_place => {
                last.discarded = rebuild::uids(self, change)
            }
            Change::Scale(_) | Change::Rebuild(_) if self.observes() => {
                last.instance_templates = self.observed()?;
                last.instance_templates.extend(self.reported(DesiredState::Offline));
            }
            _ => {}
        }
        Some(last)
    }

    /// Today's settings, with all that was saved put back.
    pub fn last_settings(&self) -> Settings {
        let LastComponent { replicas, instances, offline_instances, resources, .. } =
            self.last.clone();
        let layout =
            Layout { replicas, instances, offline_instances, ..self.settings.layout.clone() };
        Settings { layout, resources, ..self.settings.clone() }
    }

    /// The instances that there were when the request started.
    pub fn instances_before(&self) -> Result<Instances> {
        let layout = self.last_settings().layout;
        self.predicted(&layout).unwrap_or_else(|| {
            let mut saved = self.last.instance_templates.clone();
            saved.retain(|pod, _| !layout.is_offline(pod));
            Ok(saved)
        })
    }

    /// The instances that `layout`, which is in the Cluster by now, leads to. `None` while the
    /// InstanceSet has yet to say.
    pub fn instances(&self, layout: &Layout) -> Result<Option<Instances>> {
        Ok(self.predicted(layout).transpose()?.or_else(|| self.observed()))
    }

    /// The template of an instance from before the request.
    pub fn template_of<'t>(&'t self, pod: &'t str) -> &'t str {
        let saved = self.last.instance_templates.get(pod);
        saved.map_or_else(|| naming::template_in_name(&self.workload, pod), String::as_str)
    }

    /// `None` in the variants that do not predict names.
    fn predicted(&self, layout: &Layout) -> Option<Result<Instances>> {
        let unassigned = Assigned::new();
        let names = match self.pass.cx.variant.names {
            NameSource::DefaultBuilder => naming::default_names(
                &self.workload,
                &Layout { ordinals: Ordinals::default(), ..layout.clone() },
            ),
            NameSource::SpecOnly => naming::instances(&self.workload, layout, &unassigned),
            NameSource::LiveStatus => {
                let assigned =
                    self.set.as_ref().map_or(&unassigned, |set| &set.status.assigned_ordinals);
                naming::instances(&self.workload, layout, assigned)
            }
            NameSource::Observed => return None,
        };
        Some(names.map_err(Error::Fatal))
    }

    /// The InstanceSet's own account. Its observed generation advances one pass before its list of
    /// instances does, so the list has to fit the Cluster's spec as well.
    fn observed(&self) -> Option<Instances> {
        let layout = &self.settings.layout;
        let set = self.set.as_ref()?;
        let mut instances =
            self.reported(if layout.stop { DesiredState::Offline } else { DesiredState::Active });
        instances.retain(|pod, _| !layout.is_offline(pod));
        let is_current =
            set.spec.layout == *layout && set.status.observed_generation == set.generation();
        (is_current && naming::fills(layout, &instances)).then_some(instances)
    }

    fn reported(&self, state: DesiredState) -> Instances {
        let all = self.set.iter().flat_map(|set| &set.status.instance_status);
        let wanted = all.filter(|instance| instance.desired_state == state);
        wanted.map(|instance| (instance.pod_name.clone(), instance.template_name.clone())).collect()
    }
}
