//! What the cluster does with objects, in process and under virtual time.

mod deletion;
mod kubelet;
mod nodes;
mod quotas;
mod scheduler;
mod volumes;
mod workloads;
mod world;
