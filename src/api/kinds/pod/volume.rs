//! The validation of a pod's volumes, and of the uses that its containers make of them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::container::{check_field_selector, check_resource_selector};
use crate::api::kinds::check::Check::{self, *};
use crate::api::kinds::check::{Checks, descending, no_backsteps};
use crate::api::kinds::storage;
use crate::api::{Field, Quantity, names};
use crate::json::Json;

const MODE: Check = Range(0, 0o777, "must be a number between 0 and 0777 (octal), both inclusive");
const FILE: Checks = &[("path", Required), ("path", Spelled(file_path)), ("mode", MODE)];
const KEYS: Check = Each(&[("key", Required), ("", In(FILE))]);

const SOURCES: &[(&str, Checks)] = &[
    (
        "emptyDir",
        &[(
            "sizeLimit",
            With(|size| {
                size.forbidden_if(
                    Quantity::of(&size).is_negative(),
                    "SizeLimit field must be a valid resource quantity",
                );
            }),
        )],
    ),
    ("hostPath", storage::HOST_PATH),
    ("gitRepo", &[("repository", Required), ("directory", Form(descending))]),
    ("secret", &[("secretName", Required), ("defaultMode", MODE), ("items", KEYS)]),
    ("nfs", storage::NFS),
    ("persistentVolumeClaim", &[("claimName", Required)]),
    ("downwardAPI", &[("defaultMode", MODE), ("", With(downward_files))]),
    ("configMap", &[("name", Required), ("defaultMode", MODE), ("items", KEYS)]),
    ("projected", &[("defaultMode", MODE), ("", With(projections))]),
    ("csi", &[("driver", storage::DRIVER)]),
    (
        "ephemeral",
        &[
            ("volumeClaimTemplate", Required),
            (
                "volumeClaimTemplate",
                In(&[
                    ("metadata.annotations", With(|annotations| annotations.annotations())),
                    ("metadata.labels", Labels),
                    ("metadata.name", Forbidden("cannot be set")),
                    ("spec", In(storage::CLAIM_SPEC)),
                ]),
            ),
        ],
    ),
];

/// The sound volumes of a pod by name, and whether each is a claim.
pub struct Volumes<'a>(FxHashMap<&'a str, bool>);

impl<'a> Volumes<'a> {
    /// Checks a list of volumes.
    pub fn check(list: Field<'a>) -> Volumes<'a> {
        let mut sound = FxHashMap::default();
        for (volume, json) in list.each().zip(list.json().items()) {
            let faults_before = volume.fault_count();
            if storage::VENDOR_SOURCES.iter().all(|source| volume.get(source).is_none()) {
                volume.one_variant("volume", SOURCES);
            }
            volume.check(&[("name", Name(names::dns_label))]);
            if sound.contains_key(json["name"].str()) {
                volume.at("name").duplicate();
            }
            if volume.fault_count() == faults_before {
                sound.insert(
                    json["name"].str(),
                    json.get("persistentVolumeClaim").or(json.get("ephemeral")).is_some(),
                );
            }
        }
        Volumes(sound)
    }

    /// Checks the mounts and devices of a container.
    pub fn check_uses(&self, container: Field<'_>) {
        let (mounts, devices) = (container.at("volumeMounts"), container.at("volumeDevices"));
        self.check_places((mounts, "mountPath"), (&devices, "devicePath"), "volumeDevices");
        for mount in mounts.each() {
            check_mount_options(
                mounts,
                mount,
                container["securityContext"]["privileged"].is_true(),
            );
        }
        self.check_places((devices, "devicePath"), (&mounts, "mountPath"), "volumeMounts");
        for device in devices.each() {
            let fault = "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode";
            device.at("name").invalid_if(self.0.get(device["name"].str()) == Some(&false), fault);
            device.check(&[("devicePath", Form(no_backsteps))]);
        }
    }

    /// Requires each use to name a volume and a path of its own, which none of the `others` has.
    fn check_places(
        &self,
        (uses, place): (Field<'_>, &str),
        (others, other_place): (&Json, &str),
        others_name: &str,
    ) {
        let mut paths = FxHashSet::default();
        for one in uses.each() {
            let (name, path) = (one.at("name"), one.at(place));
            name.require();
            if !self.0.contains_key(name.str()) {
                name.not_found();
            }
            path.require();
            path.invalid_if(!paths.insert(path.text()), "must be unique");
            name.invalid_if(
                !others.find("name", name.str()).is_null(),
                format_args!("must not already exist in {others_name}"),
            );
            let taken = !others.find(other_place, path.str()).is_null();
            path.invalid_if(
                taken,
                format_args!("must not already exist as a path in {others_name}"),
            );
        }
    }
}

fn check_mount_options(list: Field<'_>, mount: Field<'_>, privileged: bool) {
    let both = mount.get("subPath").and(mount.get("subPathExpr")).is_some();
    mount.at("subPathExpr").invalid_if(both, "subPathExpr and subPath are mutually exclusive");
    // The real server leaves the index out of these paths.
    let mount = list.with(mount.json());
    mount.check(&[
        ("subPath", Form(descending)),
        ("subPathExpr", Form(descending)),
        ("mountPropagation", OneOf(&["Bidirectional", "HostToContainer", "None"])),
        ("recursiveReadOnly", OneOf(&["Disabled", "Enabled", "IfPossible"])),
    ]);
    let (propagation, recursive) = (mount.at("mountPropagation"), mount.at("recursiveReadOnly"));
    let fault = "Bidirectional mount propagation is available only to privileged containers";
    propagation.forbidden_if(*propagation == "Bidirectional" && !privileged, fault);
    if matches!(recursive.str(), "Enabled" | "IfPossible") {
        recursive.forbidden_if(
            !mount["readOnly"].is_true(),
            "may only be specified when readOnly is true",
        );
        let propagates = !propagation.is_null() && *propagation != "None";
        recursive.forbidden_if(
            propagates,
            "may only be specified when mountPropagation is None or not specified",
        );
    }
}

/// Checks the names of the claims that will be made for the ephemeral volumes of `pod`.
pub fn check_own_claims(volumes: Field<'_>, pod: &str) {
    let mut claims = Vec::new();
    for volume in volumes.each().filter(|it| it.get("ephemeral").is_some() && !pod.is_empty()) {
        let (name, claim) = (volume.at("name"), format!("{pod}-{}", volume["name"].str()));
        for fault in names::dns_subdomain(&claim) {
            name.invalid_if(!name.is_blank(), format_args!("PVC name {claim:?}: {fault}"));
        }
        claims.push(Json::from(claim));
    }
    for volume in volumes.each().filter(|_| !claims.is_empty()) {
        let claim = volume.at("persistentVolumeClaim.claimName");
        claim.invalid_if(
            claims.contains(&claim),
            "must not reference a PVC that gets created for an ephemeral volume",
        );
    }
}

fn file_path(path: &str) -> Vec<String> {
    let reserved = path.starts_with("..") && !path.starts_with("../");
    [descending(path), names::faults([(reserved, "must not start with '..'")])].concat()
}

fn downward_files(source: Field<'_>) {
    const FIELDS: &[&str] = &[
        "metadata.annotations",
        "metadata.labels",
        "metadata.name",
        "metadata.namespace",
        "metadata.uid",
    ];
    for file in source.json()["items"].items().iter().map(|file| source.with(file)) {
        file.check(FILE);
        match (file.child("fieldRef"), file.child("resourceFieldRef")) {
            (Some(selector), resource) => {
                check_field_selector(selector, FIELDS);
                file.invalid_if(
                    resource.is_some(),
                    "fieldRef and resourceFieldRef can not be specified simultaneously",
                );
            }
            (None, Some(selector)) if selector.at("containerName").require() => {
                check_resource_selector(selector)
            }
            (None, Some(_)) => {}
            (None, None) => file.required("one of fieldRef and resourceFieldRef is required"),
        }
    }
}

fn projections(volume: Field<'_>) {
    const NAMED: Checks = &[("name", Required), ("items", KEYS)];
    let mut paths = FxHashSet::default();
    for source in volume.at("sources").each() {
        source.check(&[
            ("secret", In(NAMED)),
            ("configMap", In(NAMED)),
            ("downwardAPI", With(downward_files)),
            (
                "serviceAccountToken.expirationSeconds",
                Range(600, i64::MAX, "may not specify a duration less than 10 minutes"),
            ),
        ]);
        if let Some(token) = source.get("serviceAccountToken") {
            volume.with(token).check(&[("path", Name(file_path))]);
        }
        for path in source
            .entries()
            .iter()
            .flat_map(|(_, files)| files["items"].items())
            .map(|file| &file["path"])
        {
            volume.with(path).invalid_if(
                *path != "" && !paths.insert(path.text()),
                "conflicting duplicate paths",
            );
        }
        source.forbidden_if(
            source.entries().len() > 1,
            "may not specify more than 1 volume type per source",
        );
    }
}
