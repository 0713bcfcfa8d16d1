//! The Pod Security Standards, as the `enforce` label of a namespace asks for them.

use std::collections::BTreeSet;

use crate::api::kinds::admission::forbidden;
use crate::api::kinds::{Write, lookup};
use crate::api::{Error, Key, KindId};
use crate::json::Json;

const LEVEL: &str = "pod-security.kubernetes.io/enforce";
const VERSION: &str = "pod-security.kubernetes.io/enforce-version";

const CAPABILITIES: &str = "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE \
    SETFCAP SETGID SETPCAP SETUID SYS_CHROOT";
const SYSCTLS: &str = "kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.tcp_syncookies \
    net.ipv4.ping_group_range net.ipv4.ip_unprivileged_port_start net.ipv4.ip_local_reserved_ports \
    net.ipv4.tcp_keepalive_time net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl \
    net.ipv4.tcp_keepalive_probes net.ipv4.tcp_rmem net.ipv4.tcp_wmem";
const SELINUX_TYPES: &str = "container_t container_init_t container_kvm_t container_engine_t";
const VOLUME_FIELDS: &str = "name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret";

pub fn review(write: Write<'_>, pod: &Json) -> Result<(), Error> {
    if write.old.is_some_and(|old| old["spec"].shares(&pod["spec"]) || images(old).eq(images(pod)))
    {
        return Ok(());
    }
    let key = Key::new(KindId::NAMESPACE, "", pod["metadata"]["namespace"].text());
    let labels = write.server.get(&key).map_or(&Json::Null, |namespace| namespace.labels());
    let Some(level) = labels[LEVEL].as_str().filter(|level| *level != "privileged") else {
        return Ok(());
    };
    let version = labels[VERSION].as_str().unwrap_or("latest");
    let minor =
        version.strip_prefix("v1.").and_then(|minor| minor.parse().ok()).unwrap_or(u32::MAX);
    let mut audit = Audit { pod, minor, is_restricted: level != "baseline", breaches: Vec::new() };
    audit.baseline();
    if audit.is_restricted {
        audit.restricted();
    }
    if audit.breaches.is_empty() {
        return Ok(());
    }
    let breaches = audit.breaches.join(", ");
    Err(forbidden(
        write,
        pod,
        format_args!("violates PodSecurity \"{level}:{version}\": {breaches}"),
    ))
}

fn containers(pod: &Json) -> impl Iterator<Item = &Json> {
    ["initContainers", "containers", "ephemeralContainers"]
        .into_iter()
        .flat_map(|list| pod["spec"][list].items())
}

fn images(pod: &Json) -> impl Iterator<Item = &Json> {
    containers(pod).map(|container| &container["image"])
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn setting<'a>(holder: &'a Json, path: &str) -> &'a Json {
    lookup(&holder["securityContext"], path)
}

/// Such as `volume "a"`, or `volumes "a", "b"`.
fn named<'a>(noun: &str, items: impl Iterator<Item = &'a Json>) -> Option<String> {
    let names = Vec::from_iter(items.map(|item| item["name"].to_string()));
    let plural = if names.len() > 1 { "s" } else { "" };
    (!names.is_empty()).then(|| format!("{noun}{plural} {}", names.join(", ")))
}

struct Audit<'a> {
    pod: &'a Json,
    /// Of the Kubernetes version whose standards hold.
    minor: u32,
    is_restricted: bool,
    breaches: Vec<String>,
}

impl Audit<'_> {
    fn baseline(&mut self) {
        let spec = &self.pod["spec"];
        self.forbid("forbidden AppArmor profile", "appArmorProfile.type", |it| it == "Unconfined");
        if !self.restricts_since(22) {
            self.report("non-default capabilities", self.added_capabilities(CAPABILITIES));
        }
        let shared =
            ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|name| spec[*name].is_true());
        self.report(
            "host namespaces",
            Some(Vec::from_iter(shared.map(|name| format!("{name}=true"))).join(", ")),
        );
        if !self.is_restricted {
            let on_host = spec["volumes"].items().iter().filter(|it| it.get("hostPath").is_some());
            self.report("hostPath volumes", named("volume", on_host));
        }
        self.require("hostPort", "must not use a hostPort", |container| {
            container["ports"].items().iter().all(|port| port["hostPort"].is_null())
        });
        if self.minor >= 34 {
            self.require("probe or lifecycle host", "must not name a host", |container| {
                let probes = [
                    "livenessProbe",
                    "readinessProbe",
                    "startupProbe",
                    "lifecycle.postStart",
                    "lifecycle.preStop",
                ];
                let mut actions =
                    probes.iter().flat_map(|probe| lookup(container, probe).entries());
                actions.all(|(_, action)| action["host"].is_null())
            });
        }
        self.forbid("privileged", "privileged", Json::is_true);
        self.forbid("procMount", "procMount", |mount| mount != "Default");
        self.forbid("seLinuxOptions", "seLinuxOptions", |options| {
            options.entries().iter().any(|(name, value)| {
                name != "level" && (name != "type" || !is_among(SELINUX_TYPES, value.str()))
            })
        });
        if !self.restricts_since(19) {
            self.forbid("seccompProfile", "seccompProfile.type", |it| it == "Unconfined");
        }
        let sysctls = setting(spec, "sysctls").items().iter().map(|sysctl| sysctl["name"].str());
        let unsafe_ones = Vec::from_iter(sysctls.filter(|name| !is_among(SYSCTLS, name)));
        self.report("forbidden sysctls", Some(unsafe_ones.join(", ")));
        self.forbid("hostProcess", "windowsOptions.hostProcess", Json::is_true);
    }

    fn restricted(&mut self) {
        let spec = &self.pod["spec"];
        if self.restricts_since(8) {
            let duty = "must set securityContext.allowPrivilegeEscalation=false";
            self.require("allowPrivilegeEscalation != false", duty, |container| {
                *setting(container, "allowPrivilegeEscalation") == false
            });
        }
        if self.restricts_since(22) {
            let keeping = self
                .containers(|it| !setting(it, "capabilities.drop").items().contains(&"ALL".into()));
            let keeping = keeping
                .map(|who| format!("{who} must set securityContext.capabilities.drop=[\"ALL\"]"));
            let faults = Vec::from_iter(
                keeping.into_iter().chain(self.added_capabilities("NET_BIND_SERVICE")),
            );
            self.report("unrestricted capabilities", Some(faults.join("; ")));
        }
        let is_foreign = |volume: &&Json| {
            volume.entries().iter().any(|(field, _)| !is_among(VOLUME_FIELDS, field))
        };
        self.report(
            "restricted volume types",
            named("volume", spec["volumes"].items().iter().filter(is_foreign)),
        );
        self.inherit("runAsNonRoot != true", "runAsNonRoot", "=true", Json::is_true);
        if self.minor >= 23 {
            self.forbid("runAsUser=0", "runAsUser", |user| *user == 0);
        }
        if self.restricts_since(19) {
            let wanted = " to \"RuntimeDefault\" or \"Localhost\"";
            self.inherit("seccompProfile", "seccompProfile.type", wanted, |it| it != "Unconfined");
        }
    }

    /// Whether a restriction on Linux pods that came with this version holds.
    fn restricts_since(&self, minor: u32) -> bool {
        self.is_restricted && self.minor >= minor && self.pod["spec"]["os"]["name"] != "windows"
    }

    fn report(&mut self, check: &str, detail: Option<String>) {
        self.breaches
            .extend(detail.filter(|it| !it.is_empty()).map(|it| format!("{check} ({it})")));
    }

    fn containers(&self, test: impl Fn(&Json) -> bool) -> Option<String> {
        named("container", containers(self.pod).filter(|container| test(container)))
    }

    fn require(&mut self, check: &str, duty: &str, is_met: impl Fn(&Json) -> bool) {
        self.report(check, self.containers(|it| !is_met(it)).map(|who| format!("{who} {duty}")));
    }

    /// Refuses a setting of the pod or of a container, and says whether there was one.
    fn forbid(&mut self, check: &str, path: &str, is_bad: impl Fn(&Json) -> bool) -> bool {
        let bad = |holder| Some(setting(holder, path)).filter(|it| !it.is_null() && is_bad(it));
        let spec = &self.pod["spec"];
        let Some(value) = std::iter::once(spec).chain(containers(self.pod)).find_map(bad) else {
            return false;
        };
        let others = named("container", containers(self.pod).filter(|it| bad(it).is_some()));
        let who = Vec::from_iter(bad(spec).map(|_| "pod".to_owned()).into_iter().chain(others));
        self.report(
            check,
            Some(format!("{} must not set securityContext.{path}={value}", who.join(" and "))),
        );
        true
    }

    /// Requires a setting of each container, which it may take from the pod.
    fn inherit(&mut self, check: &str, path: &str, wanted: &str, is_good: impl Fn(&Json) -> bool) {
        if !self.forbid(check, path, |it| !is_good(it))
            && setting(&self.pod["spec"], path).is_null()
        {
            let lacking = self.containers(|container| setting(container, path).is_null());
            self.report(
                check,
                lacking.map(|who| format!("pod or {who} must set securityContext.{path}{wanted}")),
            );
        }
    }

    fn added_capabilities(&self, allowed: &str) -> Option<String> {
        let excess = |container: &Json| {
            let added = setting(container, "capabilities.add").items().iter();
            Vec::from_iter(added.filter(|it| !is_among(allowed, it.str())).map(Json::to_string))
        };
        let who = self.containers(|container| !excess(container).is_empty())?;
        let all = Vec::from_iter(BTreeSet::from_iter(containers(self.pod).flat_map(excess)));
        Some(format!(
            "{who} must not include {} in securityContext.capabilities.add",
            all.join(", ")
        ))
    }
}
