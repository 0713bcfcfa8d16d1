//! The fields that a write cannot come to own.

use std::sync::LazyLock;

use super::{Manager, set};
use crate::json::Json;

/// `fields` without those that name the object or belong to the server.
pub fn without_bookkeeping(fields: &Json) -> Json {
    static BOOKKEEPING: LazyLock<Json> = LazyLock::new(|| {
        let metadata = [
            "creationTimestamp",
            "generation",
            "managedFields",
            "name",
            "namespace",
            "resourceVersion",
            "selfLink",
            "uid",
        ];
        let paths = metadata.map(|name| set::of_path(&["metadata", name]));
        let tops = ["apiVersion", "kind", "metadata"].map(|name| set::of_path(&[name]));
        paths.iter().chain(&tops).fold(Json::Null, |all, path| set::union(&all, path))
    });
    set::difference(fields, &BOOKKEEPING)
}

impl Manager<'_> {
    /// `fields` without those that this subresource is declared to leave as they were.
    pub(super) fn without_reset(&self, fields: Json) -> Json {
        self.reset_paths().iter().fold(fields, |fields, path| set::without(&fields, path))
    }

    /// Upstream declares these for each kind, and not always in line with what it then resets.
    fn reset_paths(&self) -> &'static [&'static [&'static str]] {
        const SPEC: &[&str] = &["f:spec"];
        const STATUS: &[&str] = &["f:status"];
        match (self.schema.struct_name(), self.subresource.as_str()) {
            ("ServiceCIDR", _) => &[],
            ("CertificateSigningRequest", "") => &[SPEC, STATUS],
            ("CertificateSigningRequest", "status") => &[SPEC, &["f:status", "f:conditions"]],
            ("CertificateSigningRequest", "approval") => &[SPEC, &["f:status", "f:certificate"]],
            ("Deployment", "status") => &[SPEC, &["f:metadata", "f:labels"]],
            ("Pod", "status") => &[
                SPEC,
                &["f:metadata", "f:deletionTimestamp"],
                &["f:metadata", "f:ownerReferences"],
            ],
            (
                "APIService"
                | "CustomResourceDefinition"
                | "FlowSchema"
                | "PriorityLevelConfiguration"
                | "ValidatingAdmissionPolicy"
                | "VolumeAttachment",
                "status",
            ) => &[SPEC, &["f:metadata"]],
            (_, "status") => &[SPEC],
            (_, "" | "finalize") if self.has_status => &[STATUS],
            _ => &[],
        }
    }
}
