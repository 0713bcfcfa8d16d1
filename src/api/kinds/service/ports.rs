//! The ports that services open on every node.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Allocation, has_health_check, internal_error, is_balanced, is_on_nodes};
use crate::api::Error;
use crate::api::kinds::fill::{edit_each, or};
use crate::json::Json;

const RANGE: RangeInclusive<i64> = 30000..=32767;
/// The lowest ports are left to those who ask for one by number.
const RESERVED: i64 = 86;

pub fn node_ports(spec: &Json) -> FxHashSet<i64> {
    spec["ports"].items().iter().filter_map(|port| port["nodePort"].as_i64()).collect()
}

/// Whether a port that asks for no node port gets one.
fn allocates(spec: &Json) -> bool {
    is_on_nodes(spec) && !(is_balanced(spec) && spec["allocateLoadBalancerNodePorts"] == false)
}

impl Allocation<'_> {
    pub fn assign_node_ports(&self, spec: &mut Json) -> Result<(), Error> {
        if !is_on_nodes(spec) {
            return Ok(());
        }
        self.keep_node_ports(spec);
        let others = self.others().filter(|other| is_on_nodes(other));
        let mut taken: FxHashSet<i64> = others
            .flat_map(|other| {
                node_ports(other).into_iter().chain(other["healthCheckNodePort"].as_i64())
            })
            .collect();
        taken.extend(self.old["healthCheckNodePort"].as_i64());
        let held = node_ports(self.old);
        taken.extend(&held);
        match self.write.old {
            Some(_) => self.assign_added(spec, &mut taken, held)?,
            None => self.assign_first(spec, &mut taken)?,
        }
        if has_health_check(spec) && !has_health_check(self.old) {
            let wanted = spec["healthCheckNodePort"].as_i64();
            let refused = |fault| {
                internal_error(format_args!(
                    "failed to allocate requested HealthCheck NodePort {}: {fault}",
                    wanted.unwrap_or_default()
                ))
            };
            spec.set("healthCheckNodePort", self.take(wanted, &mut taken).map_err(refused)?);
        }
        Ok(())
    }

    /// A writer that leaves out the ports which it was given keeps them.
    fn keep_node_ports(&self, spec: &mut Json) {
        if allocates(spec) && allocates(self.old) {
            let used = node_ports(spec);
            edit_each(spec, "ports", |_, port| {
                let before =
                    self.old["ports"].items().iter().find(|old| old["name"] == port["name"]);
                or(
                    port,
                    "nodePort",
                    before
                        .and_then(|old| old["nodePort"].as_i64())
                        .filter(|number| !used.contains(number)),
                );
            });
        }
        if has_health_check(spec) && has_health_check(self.old) {
            or(spec, "healthCheckNodePort", &self.old["healthCheckNodePort"]);
        }
    }

    /// In a new service, the protocols of one port share a node port.
    fn assign_first(&self, spec: &mut Json, taken: &mut FxHashSet<i64>) -> Result<(), Error> {
        let (ports, mut shared) = (spec["ports"].clone(), FxHashMap::default());
        for (index, port) in ports.items().iter().enumerate() {
            let wanted = port["nodePort"].as_i64();
            let number = match shared.get(&port["port"].int()) {
                _ if wanted.is_none() && !allocates(spec) => continue,
                Some(number) if wanted.is_none_or(|wanted| wanted == *number) => *number,
                Some(_) => self.take_for(spec, index, wanted, taken)?,
                None => {
                    let mut twins =
                        ports.items().iter().filter(|twin| twin["port"] == port["port"]);
                    self.take_for(
                        spec,
                        index,
                        twins.find_map(|twin| twin["nodePort"].as_i64()),
                        taken,
                    )?
                }
            };
            shared.entry(port["port"].int()).or_insert(number);
            spec["ports"].list_mut()[index].set("nodePort", number);
        }
        Ok(())
    }

    fn assign_added(
        &self,
        spec: &mut Json,
        taken: &mut FxHashSet<i64>,
        mut held: FxHashSet<i64>,
    ) -> Result<(), Error> {
        let mut sockets = FxHashSet::default();
        for (index, port) in spec["ports"].clone().items().iter().enumerate() {
            let number = match port["nodePort"].as_i64() {
                None if !allocates(spec) => continue,
                Some(number) if !held.insert(number) => number,
                wanted => self.take_for(spec, index, wanted, taken)?,
            };
            if !sockets.insert((port["protocol"].text(), number)) {
                return Err(Error::new(
                    500,
                    "",
                    format!("duplicate nodePort: {{{} {number}}}", port["protocol"].str()),
                ));
            }
            spec["ports"].list_mut()[index].set("nodePort", number);
        }
        Ok(())
    }

    fn take_for(
        &self,
        spec: &Json,
        index: usize,
        wanted: Option<i64>,
        taken: &mut FxHashSet<i64>,
    ) -> Result<i64, Error> {
        self.take(wanted, taken).or_else(|fault| {
            if wanted.is_some() {
                self.require(spec, |spec| {
                    spec.at("ports").item(index).at("nodePort").invalid_value(wanted, fault)
                })?;
            }
            Err(internal_error(format_args!("failed to allocate a nodePort: {fault}")))
        })
    }

    /// Takes the port that is wanted, or any.
    fn take(&self, wanted: Option<i64>, taken: &mut FxHashSet<i64>) -> Result<i64, &'static str> {
        if self.write.dry_run && wanted.is_none() {
            // A dry run makes up numbers beyond the range.
            return (RANGE.end() + 2..).find(|port| taken.insert(*port)).ok_or("range is full");
        }
        let first = RANGE.start() + RESERVED;
        let any = || {
            self.pick((RANGE.end() - first + 1) as u32, |offset| {
                !taken.contains(&(first + i64::from(offset)))
            })
        };
        match wanted.or_else(|| any().map(|offset| first + i64::from(offset))) {
            None => Err("range is full"),
            Some(port) if !RANGE.contains(&port) && !self.write.dry_run => Err(
                "provided port is not in the valid range. The range of valid ports is 30000-32767",
            ),
            Some(port) if !taken.insert(port) => Err("provided port is already allocated"),
            Some(port) => Ok(port),
        }
    }
}
