//! Amounts of CPU, memory and the like: what a node has, and what a pod asks for.

use super::conditions::condition;
use super::pods::is_sidecar;
use crate::api::Quantity;
use crate::json::{Json, Text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resources {
    pub pods: i64,
    pub cpu_millis: i64,
    pub memory: i64,
    others: Vec<(Text, i64)>,
}

impl Resources {
    /// Reads a map such as `{cpu: 100m, memory: 1Gi}`.
    pub fn of(amounts: &Json) -> Resources {
        let mut resources = Resources::default();
        for (name, amount) in amounts.entries() {
            let amount = Quantity::of(amount);
            *resources.entry(name) =
                if name == "cpu" { amount.milli_value() } else { amount.value() };
        }
        resources
    }

    /// What `pod` holds on its node. In the midst of a resize that is the greater of old and new.
    pub fn requested_by(pod: &Json) -> Resources {
        let resized = pod["metadata"]["generation"].int() > 1;
        let infeasible = resized && condition(pod, "PodResizePending")["reason"] == "Infeasible";
        Resources::of_pod(pod, |container| {
            let wanted = Resources::wanted_by(container);
            match resized.then(|| Resources::in_use_by(pod, container)).flatten() {
                Some(in_use) if infeasible => in_use,
                Some(in_use) => wanted.max(&in_use),
                None => wanted,
            }
        })
    }

    /// What the spec of `container` requests.
    pub fn wanted_by(container: &Json) -> Resources {
        Resources::of(&container["resources"]["requests"])
    }

    /// What the kubelet has given to a container of `pod`, if it has said so.
    pub fn in_use_by(pod: &Json, container: &Json) -> Option<Resources> {
        let resources = super::pods::container_status(pod, container).get("resources")?;
        Some(Resources::of(&resources["requests"]))
    }

    /// The most that a pod needs at any time, given what each of its containers needs.
    pub fn of_pod(pod: &Json, needs: impl Fn(&Json) -> Resources) -> Resources {
        let spec = &pod["spec"];
        let (mut running, mut peak) = (Resources::default(), Resources::default());
        for container in spec["initContainers"].items() {
            let mut with_it = needs(container);
            with_it.add(&running, 1);
            peak = peak.max(&with_it);
            if is_sidecar(container) {
                running = with_it;
            }
        }
        for container in spec["containers"].items() {
            running.add(&needs(container), 1);
        }
        let mut total = running.max(&peak);
        for (name, amount) in Resources::of(&spec["resources"]["requests"]).amounts() {
            *total.entry(name) = amount;
        }
        total.add(&Resources::of(&spec["overhead"]), 1);
        Resources { pods: 1, ..total }
    }

    /// Adds `other` for a `sign` of 1, and takes it away for -1.
    pub fn add(&mut self, other: &Resources, sign: i64) {
        for (name, amount) in other.amounts() {
            let sum = self.entry(name);
            *sum = sum.saturating_add(amount.saturating_mul(sign));
        }
    }

    /// The resources of which `self` asks for more than `room` has left beside `used`.
    pub fn exceeding<'a>(
        &'a self,
        room: &'a Resources,
        used: &'a Resources,
    ) -> impl Iterator<Item = &'a str> {
        self.amounts()
            .filter(|(name, amount)| *amount > room.get(name) - used.get(name))
            .map(|(name, _)| name)
    }

    /// Whether nothing is [`Resources::exceeding`]. The scheduler asks this of every node.
    pub fn fits(&self, room: &Resources, used: &Resources) -> bool {
        let fits = |amount: i64, left: i64| amount == 0 || amount <= left;
        fits(self.pods, room.pods - used.pods)
            && fits(self.cpu_millis, room.cpu_millis - used.cpu_millis)
            && fits(self.memory, room.memory - used.memory)
            && self
                .others
                .iter()
                .all(|(name, amount)| fits(*amount, room.get(name) - used.get(name)))
    }

    pub fn get(&self, name: &str) -> i64 {
        self.amounts().find(|(known, _)| *known == name).map_or(0, |(_, amount)| amount)
    }

    fn max(mut self, other: &Resources) -> Resources {
        for (name, amount) in other.amounts() {
            let greater = self.entry(name);
            *greater = amount.max(*greater);
        }
        self
    }

    /// The amounts that are not zero.
    fn amounts(&self) -> impl Iterator<Item = (&str, i64)> {
        let usual = [("pods", self.pods), ("cpu", self.cpu_millis), ("memory", self.memory)];
        let others = self.others.iter().map(|(name, amount)| (name.as_str(), *amount));
        usual.into_iter().chain(others).filter(|(_, amount)| *amount != 0)
    }

    fn entry(&mut self, name: &str) -> &mut i64 {
        match name {
            "pods" => &mut self.pods,
            "cpu" => &mut self.cpu_millis,
            "memory" => &mut self.memory,
            _ => {
                let at =
                    self.others.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
                        self.others.push((name.into(), 0));
                        self.others.len() - 1
                    });
                &mut self.others[at].1
            }
        }
    }
}
