//! Volumes, the claims on them, and their classes.

use rustc_hash::FxHashSet;

use super::check::Check::{self, *};
use super::check::{Checks, SELECTOR, no_backsteps};
use super::fill::{AMOUNTS, Fill, Fills, edit, or};
use super::pod::placement::NODE_SELECTOR;
use super::{PLAIN, Rules, Write, admission, alike, alike_but_for, keep, pod};
use crate::api::{Error, Field, Quantity, names};
use crate::json::{Json, diff};

pub const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

pub static CLAIM: Rules = Rules {
    metadata_passes: (2, 1),
    rechecks: true,
    returns_deleted: true,
    defaults: CLAIM_DEFAULTS,
    defaults_on_read: CLAIM_DEFAULTS,
    admit: admission::admit_claim,
    first_status: Some(|_| map! {}),
    prepare: |write, claim| {
        edit(claim, "spec", |spec| pair_data_sources(spec, &write.before()["spec"]));
        Ok(())
    },
    checks: &[("spec", In(CLAIM_SPEC))],
    validate: |claim, write| {
        write.old.into_iter().for_each(|old| check_claim_update(claim, old, write))
    },
    validate_status: |claim, _| claim.at("status").check(CLAIM_STATUS),
    review: admission::review_claim,
    ..PLAIN
};

pub static VOLUME: Rules = Rules {
    metadata_passes: (2, 0),
    rechecks: true,
    returns_deleted: true,
    defaults: &[
        (
            "spec",
            Fill::In(&[
                ("capacity", AMOUNTS),
                ("persistentVolumeReclaimPolicy", Fill::Str("Retain")),
                ("volumeMode", Fill::Str("Filesystem")),
                ("", Fill::In(SOURCE_DEFAULTS)),
            ]),
        ),
        ("status", Fill::In(&[("phase", Fill::Str("Pending"))])),
    ],
    admit: |write, volume| admission::protect(write, volume, "kubernetes.io/pv-protection"),
    first_status: Some(|_| map! {"phase" => "Pending"}),
    prepare: stamp_phase,
    checks: &[("spec", In(VOLUME_SPEC))],
    validate: |volume, write| {
        write.old.into_iter().for_each(|old| check_volume_update(volume, &old["spec"]))
    },
    ..PLAIN
};

pub static CLASS: Rules = Rules {
    returns_deleted: true,
    defaults: &[
        ("reclaimPolicy", Fill::Str("Delete")),
        ("volumeBindingMode", Fill::Str("Immediate")),
    ],
    checks: &[
        ("provisioner", Name(|name| names::qualified_name(&name.to_lowercase()))),
        (
            "parameters",
            With(|parameters| {
                parameters.invalid_if(parameters.get("").is_some(), "field can not be empty.")
            }),
        ),
        (
            "reclaimPolicy",
            With(|policy| {
                if !policy.is_blank() {
                    policy.one_of(&["Delete", "Retain"]);
                }
            }),
        ),
        ("volumeBindingMode", Among(&["Immediate", "WaitForFirstConsumer"])),
        ("allowedTopologies", With(topologies)),
    ],
    validate: |class, write| {
        let Some(old) = write.old else { return };
        for name in ["parameters", "provisioner", "reclaimPolicy"] {
            class.at(name).forbidden_if(
                write.alters(&class, name),
                format_args!("updates to {name} are forbidden."),
            );
        }
        class.unchanged(old, &["volumeBindingMode"]);
    },
    ..PLAIN
};

pub const CLAIM_SPEC_DEFAULTS: Fills =
    &[("volumeMode", Fill::Str("Filesystem")), ("resources", Fill::In(pod::defaults::RESOURCES))];
pub const CLAIM_DEFAULTS: Fills = &[
    ("spec", Fill::In(CLAIM_SPEC_DEFAULTS)),
    (
        "status",
        Fill::In(&[
            ("phase", Fill::Str("Pending")),
            ("capacity", AMOUNTS),
            ("allocatedResources", AMOUNTS),
        ]),
    ),
];

/// The defaults of the sources that both a pod's volume and a persistent one can have.
pub const SOURCE_DEFAULTS: Fills = &[
    ("hostPath", Fill::In(&[("type", Fill::Str(""))])),
    ("iscsi", Fill::In(&[("iscsiInterface", Fill::Str("default"))])),
    (
        "rbd",
        Fill::In(&[
            ("pool", Fill::Str("rbd")),
            ("user", Fill::Str("admin")),
            ("keyring", Fill::Str("/etc/ceph/keyring")),
        ]),
    ),
    (
        "scaleIO",
        Fill::In(&[("storageMode", Fill::Str("ThinProvisioned")), ("fsType", Fill::Str("xfs"))]),
    ),
    (
        "azureDisk",
        Fill::In(&[
            ("cachingMode", Fill::Str("ReadWrite")),
            ("fsType", Fill::Str("ext4")),
            ("kind", Fill::Str("Shared")),
            ("readOnly", Fill::Bool(false)),
        ]),
    ),
];

/// The sources that are tied to one vendor's storage. Their fields are taken on trust.
pub const VENDOR_SOURCES: [&str; 18] = [
    "awsElasticBlockStore",
    "azureDisk",
    "azureFile",
    "cephfs",
    "cinder",
    "fc",
    "flexVolume",
    "flocker",
    "gcePersistentDisk",
    "glusterfs",
    "iscsi",
    "photonPersistentDisk",
    "portworxVolume",
    "quobyte",
    "rbd",
    "scaleIO",
    "storageos",
    "vsphereVolume",
];

pub const HOST_PATH: Checks = &[
    ("path", Name(no_backsteps)),
    (
        "",
        With(|source| {
            if source["path"] != "" {
                source.at("type").one_of(&[
                    "",
                    "BlockDevice",
                    "CharDevice",
                    "Directory",
                    "DirectoryOrCreate",
                    "File",
                    "FileOrCreate",
                    "Socket",
                ]);
            }
        }),
    ),
];
pub const NFS: Checks = &[
    ("server", Required),
    ("path", Required),
    ("path", Spelled(|path| names::faults([(!path.starts_with('/'), "must be an absolute path")]))),
];
pub const DRIVER: Check = Always(|driver| {
    driver.require();
    if driver.str().len() > 63 {
        driver.too_long(63);
    }
    driver.follows(|name| names::dns_subdomain(&name.to_lowercase()));
});

const SOURCES: &[(&str, Checks)] = &[
    ("hostPath", HOST_PATH),
    ("nfs", NFS),
    ("local", &[("path", Name(no_backsteps))]),
    ("csi", &[("driver", DRIVER), ("volumeHandle", Required)]),
];

const VOLUME_MODE: (&str, Check) = ("volumeMode", OneOf(&["Block", "Filesystem"]));
const CLASS_NAME: Check =
    Form(|name| if name.is_empty() { Vec::new() } else { names::dns_subdomain(name) });

const VOLUME_SPEC: Checks = &[
    ("accessModes", Required),
    ("accessModes", With(access_modes)),
    ("capacity", Required),
    ("capacity", Always(capacity)),
    ("persistentVolumeReclaimPolicy", OneOf(&["Delete", "Recycle", "Retain"])),
    (
        "nodeAffinity",
        In(&[
            ("required", Needed("must specify required node constraints")),
            ("required", In(NODE_SELECTOR)),
        ]),
    ),
    ("", With(volume_source)),
    ("storageClassName", CLASS_NAME),
    VOLUME_MODE,
];

pub const CLAIM_SPEC: Checks = &[
    ("accessModes", Needed("at least 1 access mode is required")),
    ("selector", In(SELECTOR)),
    ("accessModes", With(access_modes)),
    (
        "resources",
        Always(|resources| size(resources.key("storage").with(&resources["requests"]["storage"]))),
    ),
    ("storageClassName", CLASS_NAME),
    VOLUME_MODE,
    ("dataSource", With(data_source)),
    ("dataSourceRef", With(data_source)),
    (
        "",
        With(|spec| {
            let sources = spec.get("dataSource").zip(spec.get("dataSourceRef"));
            let differ =
                sources.is_some_and(|(plain, full)| !alike_but_for(full, plain, &["namespace"]));
            spec.invalid_if(differ, "must match dataSourceRef");
        }),
    ),
    ("volumeAttributesClassName", CLASS_NAME),
];

const CLAIM_STATUS: Checks = &[
    ("capacity", With(amounts)),
    ("allocatedResources", With(amounts)),
    (
        "allocatedResourceStatuses",
        With(|states| {
            for (resource, state) in states.entries() {
                if !resource.contains('/') {
                    states.with(&resource.into()).one_of(&["storage"]);
                }
                states.with(state).one_of(&[
                    "ControllerResizeInProgress",
                    "ControllerResizeInfeasible",
                    "NodeResizeInProgress",
                    "NodeResizeInfeasible",
                    "NodeResizePending",
                ]);
            }
        }),
    ),
];

fn access_modes(list: Field<'_>) {
    const MODES: [&str; 4] = ["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"];
    list.items().iter().for_each(|mode| list.with(mode).one_of(&MODES));
    let has = |modes: &[&str]| list.items().iter().any(|mode| modes.contains(&mode.str()));
    list.forbidden_if(
        has(&MODES[..3]) && has(&MODES[3..]),
        "may not use ReadWriteOncePod with other access modes",
    );
}

fn size(amount: Field<'_>) {
    amount.required_if(amount.is_null(), "");
    amount.invalid_if(
        !amount.is_null() && Quantity::of(&amount) <= Quantity::default(),
        "must be greater than zero",
    );
}

fn amounts(list: Field<'_>) {
    list.each_key().for_each(|(_, amount)| {
        amount.invalid_if(Quantity::of(&amount).is_negative(), "must be a valid resource quantity")
    });
}

fn capacity(list: Field<'_>) {
    if !matches!(list.entries(), [(only, _)] if only == "storage") {
        list.not_supported(&["storage"]);
    }
    amounts(list);
    list.each_key().for_each(|(_, amount)| size(amount));
}

fn volume_source(spec: Field<'_>) {
    if VENDOR_SOURCES.iter().all(|source| spec.get(source).is_none()) {
        spec.one_variant("volume", SOURCES);
    }
    if SOURCES
        .iter()
        .find(|(name, _)| spec.get(name).is_some())
        .is_some_and(|(name, _)| *name == "local")
    {
        spec.check(&[("nodeAffinity", Needed("Local volume requires node affinity"))]);
    }
    let policy = spec.at("persistentVolumeReclaimPolicy");
    policy.forbidden_if(
        *policy == "Recycle" && spec["hostPath"]["path"] == "/",
        "may not be 'recycle' for a hostPath mount of '/'",
    );
    if let Some(class) = spec.child("volumeAttributesClassName") {
        class.check(&[("", Name(names::dns_subdomain))]);
        spec.check(&[("csi", Needed("has to be specified when using volumeAttributesClassName"))]);
    }
}

fn data_source(source: Field<'_>) {
    source.check(&[("name", Required), ("kind", Required), ("apiGroup", CLASS_NAME)]);
    let foreign = source["apiGroup"].str().is_empty() && source["kind"] != "PersistentVolumeClaim";
    source.with(&source["kind"]).invalid_if(
        foreign,
        "must be 'PersistentVolumeClaim' when referencing the default apiGroup",
    );
}

fn topologies(terms: Field<'_>) {
    // The real server starts out having seen an empty term for each that there is.
    let mut seen = vec![Json::Null; terms.items().len()];
    for term in terms.each() {
        let expressions = term.at("matchLabelExpressions");
        topology(expressions);
        seen.iter()
            .filter(|earlier| **earlier == *expressions)
            .for_each(|_| expressions.duplicate());
        seen.push(expressions.json().clone());
    }
}

fn topology(expressions: Field<'_>) {
    let mut keys = FxHashSet::default();
    for expression in expressions.each() {
        expression.check(&[("values", Required), ("key", Spelled(names::qualified_name))]);
        let mut values = FxHashSet::default();
        expression.at("values").each().for_each(|value| value.unique(&mut values, value.text()));
        expression.at("key").unique(&mut keys, expression["key"].text());
    }
}

/// `dataSource` and `dataSourceRef` mirror each other. The older one drops what it cannot name.
fn pair_data_sources(spec: &mut Json, old: &Json) {
    if !spec["dataSourceRef"]["namespace"].str().is_empty() && old["dataSourceRef"].is_null() {
        spec.remove("dataSourceRef");
    }
    let source = &spec["dataSource"];
    let known = matches!(
        (source["apiGroup"].str(), source["kind"].str()),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    if !known && spec["dataSourceRef"].is_null() && old["dataSource"].is_null() {
        spec.remove("dataSource");
    }
    for (from, to) in [("dataSource", "dataSourceRef"), ("dataSourceRef", "dataSource")] {
        if let Some(source) = spec.get(from).filter(|_| spec[to].is_null()) {
            let mut copy = map! {"kind" => &source["kind"], "name" => &source["name"]};
            copy["apiGroup"] = source["apiGroup"].clone();
            spec.set(to, copy);
        }
    }
}

pub fn requested(claim: &Json) -> Quantity {
    Quantity::of(&claim["spec"]["resources"]["requests"]["storage"])
}

fn check_claim_update(claim: Field<'_>, old_claim: &Json, write: Write<'_>) {
    let (spec, old) = (claim.at("spec"), &old_claim["spec"]);

    let [annotation, old_annotation] =
        [claim.json(), old_claim].map(|claim| &claim["metadata"]["annotations"][CLASS_ANNOTATION]);
    let gains_class = old["storageClassName"].is_null()
        && (old_annotation.is_null() || *old_annotation == spec["storageClassName"]);
    if annotation.str() != old_annotation.str() && !(gains_class && annotation.is_null()) {
        claim
            .at("metadata.annotations")
            .named(CLASS_ANNOTATION, annotation)
            .invalid("field is immutable");
    }
    let mut rest = spec.json().clone();
    let bound = claim["status"]["phase"] == "Bound";
    for (name, free) in [
        ("volumeName", old["volumeName"].is_null()),
        ("storageClassName", gains_class),
        ("volumeAttributesClassName", bound),
    ] {
        if free {
            keep(&mut rest, old, &[name]);
        }
    }
    let is_sent_empty = write.respelled["spec"]["resources"]["requests"].is_true();
    if bound && (is_sent_empty || !spec["resources"]["requests"].is_null()) {
        keep(&mut rest["resources"]["requests"], &old["resources"]["requests"], &["storage"]);
    }
    if !alike(&rest, old) {
        let fault = "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims";
        spec.forbidden(format_args!("{fault}{}", pod::changes(old, &rest)));
    }
    let shrinks = requested(&claim) < requested(old_claim)
        && requested(&claim) <= Quantity::of(&old_claim["status"]["capacity"]["storage"]);
    spec.at("resources.requests.storage")
        .forbidden_if(shrinks, "field can not be less than status.capacity");
    spec.rooted("").unchanged(old, &["volumeMode"]);
    let class = spec.at("volumeAttributesClassName");
    if class.is_blank()
        && *class != old["volumeAttributesClassName"]
        && !old_claim["status"]["currentVolumeAttributesClassName"].is_null()
    {
        let what = if class.is_null() { "nil" } else { "empty string" };
        class.forbidden(format_args!(
            "update to {what} is forbidden when status.currentVolumeAttributesClassName is not nil"
        ));
    }
}

fn check_volume_update(volume: Field<'_>, old: &Json) {
    let spec = volume.at("spec");

    let same = |name: &str| match name {
        "csi" if old["csi"]["controllerExpandSecretRef"].is_null() => {
            alike_but_for(&spec[name], &old[name], &["controllerExpandSecretRef"])
        }
        _ => spec[name] == old[name],
    };
    let moved = !SOURCES.iter().map(|(name, _)| *name).chain(VENDOR_SOURCES).all(same);
    spec.at("persistentvolumesource")
        .forbidden_if(moved, "spec.persistentvolumesource is immutable after creation");
    spec.rooted("").unchanged(old, &["volumeMode"]);
    if let Some(affinity) = old.get("nodeAffinity") {
        let moves = diff(affinity, &spec["nodeAffinity"]).iter().any(|change| {
            !change.path.ends_with(".key") || change.new != stable_label(change.old.str())
        });
        spec.rooted("")
            .at("nodeAffinity")
            .invalid_if(moves, "field is immutable, except for updating from beta label to GA");
    }
    let class = spec.at("volumeAttributesClassName");
    class.forbidden_if(
        class.is_null() && !old["volumeAttributesClassName"].is_null(),
        "update from non-nil value to nil is forbidden",
    );
}

/// The label that has replaced a beta one. Like the real server, this gives `""` for any other.
fn stable_label(beta: &str) -> &'static str {
    match beta {
        "failure-domain.beta.kubernetes.io/zone" => "topology.kubernetes.io/zone",
        "failure-domain.beta.kubernetes.io/region" => "topology.kubernetes.io/region",
        "beta.kubernetes.io/os" => "kubernetes.io/os",
        "beta.kubernetes.io/arch" => "kubernetes.io/arch",
        "beta.kubernetes.io/instance-type" => "node.kubernetes.io/instance-type",
        _ => "",
    }
}

/// Notes when a volume enters a phase, unless the writer says when.
fn stamp_phase(write: Write<'_>, volume: &mut Json) -> Result<(), Error> {
    const TIME: &str = "lastPhaseTransitionTime";
    let old = &write.before()["status"];
    edit(volume, "status", |status| {
        or(status, TIME, &old[TIME]);
        if status["phase"] != old["phase"] && status[TIME] == old[TIME] {
            status.set(TIME, write.server.now());
        }
    });
    Ok(())
}
