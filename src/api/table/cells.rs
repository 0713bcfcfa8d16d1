//! The cells that take more than a look-up.

use super::Row;
use crate::api::LabelSelector;
use crate::json::Json;

pub const NONE: &str = "<none>";
pub const UNSET: &str = "<unset>";

/// How many of a long list's items are shown.
const SHOWN_MAX: usize = 3;

impl<'a> Row<'a> {
    /// The field at a dotted path.
    pub fn at(self, path: &str) -> &'a Json {
        path.split('.').fold(self.object, |value, field| &value[field])
    }

    pub fn since(self, time: &Json) -> String {
        time.as_time()
            .map_or("<unknown>".into(), |time| duration(self.now.duration_since(time).as_secs()))
    }

    pub fn holds(self, condition: &str) -> bool {
        self.at("status.conditions").find("type", condition)["status"] == "True"
    }

    pub fn is_terminating(self) -> bool {
        !self.at("metadata.deletionTimestamp").is_null()
    }

    /// A field of each item of a list.
    pub fn each(self, path: &str, field: &'a str) -> impl Iterator<Item = String> + use<'a> {
        self.at(path).items().iter().map(move |item| text(&item[field]))
    }
}

/// In two or three significant figures, as in `95s`, `4m10s` and `3d4h`.
pub fn duration(seconds: i64) -> String {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;
    const YEAR: i64 = 365 * DAY;
    let units = [(1, "s"), (MINUTE, "m"), (HOUR, "h"), (DAY, "d"), (YEAR, "y")];
    // For each unit but the first: from when it is used, and until when the one below it is too.
    let spans =
        [(2 * MINUTE, 10 * MINUTE), (3 * HOUR, 8 * HOUR), (2 * DAY, 8 * DAY), (2 * YEAR, 8 * YEAR)];
    let Some(at) = spans.iter().rposition(|(from, _)| seconds >= *from) else {
        return if seconds < -1 { "<invalid>".into() } else { format!("{}s", seconds.max(0)) };
    };
    let ((small, small_name), (large, large_name)) = (units[at], units[at + 1]);
    match seconds % large / small {
        rest if rest > 0 && seconds < spans[at].1 => {
            format!("{}{large_name}{rest}{small_name}", seconds / large)
        }
        _ => format!("{}{large_name}", seconds / large),
    }
}

pub fn text(value: &Json) -> String {
    match value {
        Json::Null | Json::Str(_) => value.str().into(),
        other => other.to_string(),
    }
}

/// With commas between them, or `absent` if there are none.
pub fn joined(items: impl IntoIterator<Item = String>, absent: &str) -> String {
    let items: Vec<_> = items.into_iter().filter(|item| !item.is_empty()).collect();
    if items.is_empty() { absent.into() } else { items.join(",") }
}

pub fn shortened(items: impl Iterator<Item = String>, absent: &str) -> String {
    let mut items = items.fuse();
    let shown = joined(items.by_ref().take(SHOWN_MAX), absent);
    match items.count() {
        0 => shown,
        more => format!("{shown} + {more} more..."),
    }
}

pub fn labels(map: &Json) -> String {
    joined(map.entries().iter().map(|(key, value)| format!("{key}={}", value.str())), NONE)
}

pub fn selector(selector: &Json) -> String {
    joined(
        LabelSelector::from_json(selector)
            .ok()
            .filter(|_| !selector.is_null())
            .map(|it| it.to_string()),
        NONE,
    )
}

pub fn access_modes(modes: &Json) -> String {
    let known = [
        ("ReadWriteOnce", "RWO"),
        ("ReadOnlyMany", "ROX"),
        ("ReadWriteMany", "RWX"),
        ("ReadWriteOncePod", "RWOP"),
    ];
    let held = known.into_iter().filter(|(mode, _)| modes.items().iter().any(|held| held == mode));
    joined(held.map(|(_, short)| short.into()), "")
}

pub fn volume_status(row: Row<'_>) -> String {
    if row.is_terminating() { "Terminating".into() } else { text(row.at("status.phase")) }
}

pub fn balancer_addresses(row: Row<'_>) -> impl Iterator<Item = String> {
    let ingress = row.at("status.loadBalancer.ingress").items().iter();
    ingress.map(|entry| text(entry.get("ip").unwrap_or(&entry["hostname"])))
}

pub fn external_addresses(row: Row<'_>) -> String {
    let given = row.at("spec.externalIPs").items().iter().map(text);
    match row.at("spec.type").str() {
        "ExternalName" => text(row.at("spec.externalName")),
        "LoadBalancer" => joined(balancer_addresses(row).chain(given), "<pending>"),
        _ => joined(given, NONE),
    }
}

pub fn service_ports(row: Row<'_>) -> String {
    let ports = row.at("spec.ports").items().iter().map(|port| {
        let on_nodes = port.get("nodePort").map(|number| format!(":{number}")).unwrap_or_default();
        format!("{}{on_nodes}/{}", port["port"], port["protocol"].str())
    });
    joined(ports, NONE)
}

pub fn endpoints(row: Row<'_>) -> String {
    let subsets = row.at("subsets").items();
    let addresses = subsets.iter().flat_map(|subset| {
        let ports = subset["ports"].items().iter().map(|port| format!(":{}", port["port"]));
        let ports = ports.chain(subset["ports"].items().is_empty().then(String::new));
        ports.flat_map(|port| {
            subset["addresses"].items().iter().map(move |it| format!("{}{port}", it["ip"].str()))
        })
    });
    shortened(addresses, if subsets.is_empty() { NONE } else { "" })
}

pub fn node_status(row: Row<'_>) -> String {
    let status = match row.at("status.conditions").find("type", "Ready")["status"].as_str() {
        Some("True") => "Ready",
        Some(_) => "NotReady",
        None => "Unknown",
    };
    format!(
        "{status}{}",
        if row.at("spec.unschedulable").is_true() { ",SchedulingDisabled" } else { "" }
    )
}

pub fn node_roles(row: Row<'_>) -> String {
    let roles =
        row.at("metadata.labels").entries().iter().filter_map(|(key, value)| match key.as_str() {
            "kubernetes.io/role" => value.as_str(),
            key => key.strip_prefix("node-role.kubernetes.io/"),
        });
    joined(roles.map(String::from), NONE)
}

pub fn job_status(row: Row<'_>) -> &'static str {
    let holding = |names: &[&'static str]| names.iter().copied().find(|name| row.holds(name));
    holding(&["Complete", "Failed"])
        .or(row.is_terminating().then_some("Terminating"))
        .or_else(|| holding(&["Suspended", "FailureTarget", "SuccessCriteriaMet"]))
        .unwrap_or("Running")
}

pub fn job_completions(row: Row<'_>) -> String {
    let succeeded = row.at("status.succeeded").int();
    match (row.at("spec.completions").as_i64(), row.at("spec.parallelism").int()) {
        (None, parallelism @ 2..) => format!("{succeeded}/1 of {parallelism}"),
        (completions, _) => format!("{succeeded}/{}", completions.unwrap_or(1)),
    }
}

pub fn job_duration(row: Row<'_>) -> String {
    let end = row.at("status.completionTime").as_time().unwrap_or(row.now);
    row.at("status.startTime")
        .as_time()
        .map(|start| duration(end.duration_since(start).as_secs()))
        .unwrap_or_default()
}

/// The age by the first of `paths` that holds a time.
pub fn first_age(row: Row<'_>, paths: &[&str]) -> String {
    row.since(
        paths.iter().map(|path| row.at(path)).find(|time| !time.is_null()).unwrap_or(&Json::Null),
    )
}

pub fn event_source(row: Row<'_>) -> String {
    let either = |old: &str, new: &str| {
        text(Some(row.at(old)).filter(|it| !it.str().is_empty()).unwrap_or(row.at(new)))
    };
    joined(
        [
            either("source.component", "reportingComponent"),
            either("source.host", "reportingInstance"),
        ],
        "",
    )
    .replacen(',', ", ", 1)
}

/// Those that a role binding names, of one kind.
pub fn subjects(row: Row<'_>, kind: &str) -> String {
    let subjects = row.at("subjects").items().iter().filter(|subject| subject["kind"] == kind);
    let names = subjects.map(|subject| match kind {
        "ServiceAccount" => format!("{}/{}", subject["namespace"].str(), subject["name"].str()),
        _ => text(&subject["name"]),
    });
    names.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_age_loses_its_smaller_unit_as_it_grows() {
        let seconds =
            [-5, 119, 120, 250, 610, 10_799, 11_100, 30_000, 180_000, 700_000, 64_000_000];
        let shown = [
            "<invalid>",
            "119s",
            "2m",
            "4m10s",
            "10m",
            "179m",
            "3h5m",
            "8h",
            "2d2h",
            "8d",
            "2y10d",
        ];
        assert_eq!(seconds.map(super::duration), shown);
    }
}
