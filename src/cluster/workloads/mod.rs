//! The controllers that turn workloads into pods, and report on pods to others.

mod controller;
mod cron_job;
mod daemon_set;
mod deployment;
mod disruption;
mod endpoints;
mod history;
mod job;
mod owned;
mod replica_set;
mod selectors;
mod stateful_set;

use super::actor::Actor;
use controller::Workload;

pub fn actors() -> Vec<Box<dyn Actor>> {
    vec![
        // In this order, a ReplicaSet that was scaled down sheds its pods before the next step up.
        Box::<Workload<replica_set::ReplicaSets>>::default(),
        Box::<Workload<deployment::Deployments>>::default(),
        Box::<Workload<stateful_set::StatefulSets>>::default(),
        Box::<Workload<daemon_set::DaemonSets>>::default(),
        Box::<Workload<job::Jobs>>::default(),
        Box::<Workload<job::Expiry>>::default(),
        Box::<Workload<cron_job::CronJobs>>::default(),
        Box::<Workload<disruption::Budgets>>::default(),
        Box::<Workload<endpoints::Publisher<endpoints::Slices>>>::default(),
        Box::<Workload<endpoints::Publisher<endpoints::Endpoints>>>::default(),
    ]
}
