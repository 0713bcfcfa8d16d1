//! The cluster addresses of services. The cluster has one family, IPv4, and the range 10.96.0.0/16.

use std::net::{IpAddr, Ipv4Addr};

use rustc_hash::FxHashSet;

use super::{Allocation, internal_error, is_alias, is_headless};
use crate::api::kinds::check::Check::*;
use crate::api::kinds::check::{address, ip, one_per_family};
use crate::api::kinds::fill::or;
use crate::api::{Error, Field};
use crate::json::Json;

const RANGE_START: u32 = Ipv4Addr::new(10, 96, 0, 0).to_bits();
const RANGE_SIZE: u32 = 1 << 16;
/// The lowest addresses are left to those who ask for one by number.
const RESERVED: u32 = 257;

fn family(text: &Json) -> &'static str {
    if text.str().contains(':') { "IPv6" } else { "IPv4" }
}

/// A headless service without a selector needs no address, so it may claim any family.
fn is_bare(spec: &Json) -> bool {
    spec["clusterIP"] == "None" && spec["selector"].is_null()
}

impl Allocation<'_> {
    pub fn assign_address(&self, spec: &mut Json) -> Result<(), Error> {
        self.reconcile_lists(spec);
        if is_alias(spec) {
            return Ok(());
        }
        self.assign_families(spec)?;
        let had_one = self.write.old.is_some() && !is_alias(self.old);
        if had_one || is_headless(spec) {
            return Ok(());
        }
        let taken: FxHashSet<IpAddr> =
            self.others().filter_map(|other| address(other["clusterIP"].str())).collect();
        let at = |offset: u32| IpAddr::from(Ipv4Addr::from_bits(RANGE_START + offset));
        let Some(wanted) = address(spec["clusterIP"].str()) else {
            let free = self
                .pick(RANGE_SIZE - RESERVED - 1, |offset| !taken.contains(&at(RESERVED + offset)));
            let free = free
                .ok_or_else(|| internal_error("failed to allocate a serviceIP: range is full"))?;
            let free = at(if self.write.dry_run { 0 } else { RESERVED + free });
            spec.set("clusterIP", free.to_string());
            spec.set("clusterIPs", list![free.to_string()]);
            return Ok(());
        };
        let fault = match wanted {
            _ if taken.contains(&wanted) => "provided IP is already allocated",
            _ if !(at(1)..at(RANGE_SIZE - 1)).contains(&wanted) => {
                "the provided network does not match the current range"
            }
            _ => return Ok(()),
        };
        self.require(spec, |spec| {
            spec.at("clusterIPs").invalid(format_args!("failed to allocate IP {wanted}: {fault}"))
        })
    }

    /// Keeps `clusterIP` and `clusterIPs` in step for writers that know one, or neither.
    fn reconcile_lists(&self, spec: &mut Json) {
        let old = self.old;
        if !is_alias(spec) && !is_alias(old) {
            or(spec, "clusterIP", &old["clusterIP"]);
            or(spec, "clusterIPs", &old["clusterIPs"]);
        }
        if spec["clusterIP"] == old["clusterIP"] {
            or(spec, "clusterIPs", &old["clusterIPs"]);
        } else if spec["clusterIPs"] == old["clusterIPs"] {
            spec.set("clusterIPs", spec.get("clusterIP").map(|only| list![only]));
        }
    }

    fn assign_families(&self, spec: &mut Json) -> Result<(), Error> {
        or(spec, "ipFamilyPolicy", &self.old["ipFamilyPolicy"]);
        or(spec, "ipFamilyPolicy", if is_bare(spec) { "RequireDualStack" } else { "SingleStack" });
        self.require(spec, check)?;
        let single = spec["ipFamilyPolicy"] == "SingleStack";
        if single
            && spec["ipFamilies"] == self.old["ipFamilies"]
            && spec["ipFamilies"].items().len() > 1
        {
            spec["ipFamilies"].list_mut().truncate(1);
        }
        self.require(spec, |spec| check_count(spec, self.old))?;
        or(spec, "ipFamilies", list!["IPv4"]);
        if !is_bare(spec) {
            return self.require(spec, |spec| {
                let policy = spec.at("ipFamilyPolicy");
                policy.invalid_if(
                    *policy == "RequireDualStack",
                    "this cluster is not configured for dual-stack services",
                );
                spec.at("ipFamilies").each().for_each(|family| {
                    family.invalid_if(*family != "IPv4", "not configured on this cluster")
                });
            });
        }
        if !single && spec["ipFamilies"].items().len() == 1 {
            let other = if spec["ipFamilies"][0] == "IPv4" { "IPv6" } else { "IPv4" };
            spec["ipFamilies"].list_mut().push(other.into());
        }
        Ok(())
    }
}

/// Requires the policy to allow as many addresses and families as there are.
fn check_count(spec: Field<'_>, old: &Json) {
    let policy = spec.at("ipFamilyPolicy");
    for (name, one, many) in
        [("clusterIPs", "cluster IP", "cluster IPs"), ("ipFamilies", "IP family", "IP families")]
    {
        match spec[name].items().len() {
            2 if *policy == "SingleStack" => {
                policy.invalid(format_args!("must be 'RequireDualStack' or 'PreferDualStack' when multiple {many} are specified"));
            }
            1 if *policy != "SingleStack" && old[name].items().len() == 2 => {
                policy
                    .invalid(format_args!("must be 'SingleStack' to release the secondary {one}"));
            }
            _ => {}
        }
    }
    for address in spec.at("clusterIPs").each().skip(spec["ipFamilies"].items().len()) {
        address
            .with(&spec["clusterIPs"])
            .invalid_if(family(&address) == "IPv6", "IPv6 is not configured on this cluster");
    }
}

/// Requires the addresses and families to be sound and to agree.
pub fn check(spec: Field<'_>) {
    if is_alias(&spec) {
        return;
    }
    let (list, families) = (spec.at("clusterIPs"), spec.at("ipFamilies"));
    match spec.get("clusterIP") {
        Some(_) if list.is_null() => list.required(""),
        Some(first) => list.invalid_if(list[0] != *first, "first value must match `clusterIP`"),
        None => list.invalid_if(!list.is_null(), "must be empty when `clusterIP` is not specified"),
    }
    let mut seen = FxHashSet::default();
    for family in families.each() {
        family.one_of(&["IPv4", "IPv6"]);
        family.unique(&mut seen, family.text());
    }
    spec.check(&[(
        "ipFamilyPolicy",
        OneOf(&["PreferDualStack", "RequireDualStack", "SingleStack"]),
    )]);
    let headless = list[0] == "None";
    list.invalid_if(headless && list.items().len() > 1, "'None' must be the first and only value");
    list.each().skip(headless.into()).for_each(|entry| entry.follows(ip));
    list.invalid_if(list.items().len() > 2, "may only hold up to 2 values");
    let addresses = Vec::from_iter(list.items().iter().map(|entry| address(entry.str())));
    if addresses.iter().all(Option::is_some) {
        one_per_family(list, "IP", &addresses);
        for (index, (entry, wanted)) in list.each().zip(families.items()).enumerate() {
            let differs = matches!(wanted.str(), "IPv4" | "IPv6") && *wanted != family(&entry);
            entry.invalid_if(
                differs,
                format_args!(
                    "expected an {} value as indicated by `ipFamilies[{index}]`",
                    wanted.str()
                ),
            );
        }
    }
}

pub fn check_update(spec: Field<'_>, old: &Json) {
    if !is_alias(&spec) && !old["clusterIPs"].is_null() {
        let list = spec.at("clusterIPs");
        list.item(0)
            .with(list.json())
            .invalid_if(list[0] != old["clusterIPs"][0], "may not change once set");
    }
}
