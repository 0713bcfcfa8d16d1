//! The names of a workload's pods.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use super::types::{Assigned, Layout, OrdinalRange, Ordinals};

/// The name of the template that takes the replicas which the others leave.
pub const DEFAULT: &str = "";

/// The template of each pod.
pub type Instances = BTreeMap<String, String>;

/// The instances of a workload, by the builder that its layout asks for.
pub fn instances(
    workload: &str,
    layout: &Layout,
    assigned: &Assigned,
) -> Result<Instances, String> {
    if !layout.flat_instance_ordinal {
        return default_names(workload, layout);
    }
    let mut instances = Instances::new();
    for (template, ordinals) in flat_ordinals(layout, assigned)? {
        instances.extend(
            ordinals.discrete.iter().map(|n| (format!("{workload}-{n}"), template.clone())),
        );
    }
    Ok(instances)
}

/// Each template counts for itself, so the names follow from the spec alone.
pub fn default_names(workload: &str, layout: &Layout) -> Result<Instances, String> {
    let mut instances = Instances::new();
    for Template { name, replicas, pool } in templates(layout)? {
        let prefix =
            if name == DEFAULT { workload.to_owned() } else { format!("{workload}-{name}") };
        let pool = if pool.is_empty() { Pool::unlimited() } else { pool };
        let online =
            pool.iter().map(|n| format!("{prefix}-{n}")).filter(|pod| !layout.is_offline(pod));
        let pods: Vec<_> = online.take(replicas).collect();
        if pods.len() < replicas {
            return Err(too_few_ordinals(name, replicas));
        }
        instances.extend(pods.into_iter().map(|pod| (pod, name.to_owned())));
    }
    Ok(instances)
}

/// All templates share one sequence and survivors keep their numbers, so the result depends on what
/// is `assigned` already. A template whose pool another still occupies gets too few.
pub fn flat_ordinals(layout: &Layout, assigned: &Assigned) -> Result<Assigned, String> {
    let templates = templates(layout)?;
    let offline: BTreeSet<u32> =
        layout.offline_instances.iter().filter_map(|pod| ordinal(pod)).collect();
    check_pools(&templates, &offline)?;
    let reserved =
        |n: u32| offline.contains(&n) || templates.iter().any(|other| other.pool.contains(n));
    let holders: BTreeMap<u32, &str> = assigned
        .iter()
        .flat_map(|(template, ordinals)| {
            ordinals.discrete.iter().map(move |n| (*n, template.as_str()))
        })
        .collect();
    let mut used: BTreeSet<u32> = holders.keys().copied().collect();
    let mut result = Assigned::new();
    for Template { name, replicas, pool } in &templates {
        let allowed = |n: &u32| match pool.is_empty() {
            true => !reserved(*n),
            false => pool.contains(*n) && !offline.contains(n),
        };
        let held = holders.iter().filter(|(_, holder)| *holder == name).map(|(n, _)| *n);
        let mut ordinals: Vec<u32> = held.filter(allowed).take(*replicas).collect();
        // A pool's members change hands between the default template and a named one.
        let yielded = |n: &u32| {
            !pool.is_empty()
                && holders.get(n).is_some_and(|holder| (*holder == DEFAULT) != (*name == DEFAULT))
        };
        let candidates = if pool.is_empty() { &Pool::unlimited() } else { pool };
        let free = candidates.iter().filter(|n| allowed(n) && (!used.contains(n) || yielded(n)));
        ordinals.extend(free.take(replicas - ordinals.len()));
        ordinals.sort_unstable();
        used.extend(&ordinals);
        if !ordinals.is_empty() {
            result.insert((*name).to_owned(), Ordinals { discrete: ordinals, ranges: Vec::new() });
        }
    }
    Ok(result)
}

/// The number after a pod name's last dash.
pub fn ordinal(pod: &str) -> Option<u32> {
    pod.rsplit_once('-')?.1.parse().ok()
}

/// Orders pods by the rest of their names, and then by ordinal.
pub fn rank(pod: &str) -> (&str, Option<u32>) {
    (pod.rsplit_once('-').map_or(pod, |(parent, _)| parent), ordinal(pod))
}

/// The template that a pod's name spells out. Every flat name reads as the default template's.
pub fn template_in_name<'a>(workload: &str, pod: &'a str) -> &'a str {
    rank(pod).0.strip_prefix(workload).and_then(|rest| rest.strip_prefix('-')).unwrap_or(DEFAULT)
}

/// Whether `instances` has as many of each template as `layout` asks for.
pub fn fills(layout: &Layout, instances: &Instances) -> bool {
    let count = |template: &str| instances.values().filter(|name| *name == template).count();
    instances.len() == layout.replicas as usize
        && templates(layout)
            .is_ok_and(|all| all.iter().all(|template| count(template.name) == template.replicas))
}

struct Template<'a> {
    name: &'a str,
    replicas: usize,
    pool: Pool,
}

/// In order of name, so the default template comes first if there is one.
fn templates(layout: &Layout) -> Result<Vec<Template<'_>>, String> {
    let mut templates = Vec::new();
    let mut rest = layout.replicas;
    for template in &layout.instances {
        rest = rest.checked_sub(template.replicas).ok_or_else(|| {
            format!("the instance templates have more replicas than the {} in all", layout.replicas)
        })?;
        let pool = Pool::new(&template.ordinals)?;
        templates.push(Template {
            name: &template.name,
            replicas: template.replicas as usize,
            pool,
        });
    }
    if rest > 0 {
        templates.push(Template {
            name: DEFAULT,
            replicas: rest as usize,
            pool: Pool::new(&layout.ordinals)?,
        });
    }
    templates.sort_by_key(|template| template.name);
    match templates.windows(2).find(|pair| pair[0].name == pair[1].name) {
        Some(pair) => Err(format!("two instance templates are called \"{}\"", pair[0].name)),
        None => Ok(templates),
    }
}

fn check_pools(templates: &[Template], offline: &BTreeSet<u32>) -> Result<(), String> {
    for (index, Template { name, replicas, pool }) in templates.iter().enumerate() {
        if let Some(other) = templates[..index].iter().find(|other| other.pool.overlaps(pool)) {
            return Err(format!(
                "the ordinals of templates \"{}\" and \"{name}\" overlap",
                other.name
            ));
        }
        let online = pool.iter().filter(|n| !offline.contains(n));
        if !pool.is_empty() && online.take(*replicas).count() < *replicas {
            return Err(too_few_ordinals(name, *replicas));
        }
    }
    Ok(())
}

fn too_few_ordinals(template: &str, replicas: usize) -> String {
    format!("template \"{template}\" has too few ordinals for {replicas} replicas")
}

/// The ordinals that a template may use, as sorted and disjoint ranges, since one can be vast.
struct Pool(Vec<(u32, u32)>);

impl Pool {
    fn new(ordinals: &Ordinals) -> Result<Pool, String> {
        if let Some(OrdinalRange { start, end }) =
            ordinals.ranges.iter().find(|range| range.start > range.end)
        {
            return Err(format!("the ordinal range {start}-{end} is reversed"));
        }
        let mut ranges: Vec<_> =
            ordinals.ranges.iter().map(|range| (range.start, range.end)).collect();
        ranges.extend(ordinals.discrete.iter().map(|n| (*n, *n)));
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let joins = next.0 <= kept.1;
            if joins {
                kept.1 = kept.1.max(next.1);
            }
            joins
        });
        Ok(Pool(ranges))
    }

    fn unlimited() -> Pool {
        Pool(vec![(0, u32::MAX)])
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|(start, end)| *start..=*end)
    }

    fn contains(&self, n: u32) -> bool {
        self.0.iter().any(|(start, end)| (*start..=*end).contains(&n))
    }

    fn overlaps(&self, other: &Pool) -> bool {
        let starts_in = |a: &Pool, b: &Pool| a.0.iter().any(|(start, _)| b.contains(*start));
        starts_in(self, other) || starts_in(other, self)
    }
}
