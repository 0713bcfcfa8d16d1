//! Roles and their bindings. They are stored and checked, and grant nothing: every caller may do all.

use super::check::Check::*;
use super::fill::Fill;
use super::{PLAIN, Rules};
use crate::api::{Field, names};
use crate::json::Json;

const GROUP: &str = "rbac.authorization.k8s.io";
const ACCESS: Rules = Rules {
    name: names::path_segment,
    create_on_update: true,
    metadata_passes: (2, 1),
    rechecks: true,
    ..PLAIN
};

pub static ROLE: Rules = Rules {
    checks: &[(
        "",
        With(|role| {
            role.at("rules").each().for_each(|rule| check_rule(rule, role["kind"] == "Role"))
        }),
    )],
    ..ACCESS
};

pub static BINDING: Rules = Rules {
    defaults: &[
        (
            "roleRef",
            Fill::With(|role| {
                if role["apiGroup"].str().is_empty() {
                    role.set("apiGroup", GROUP);
                }
            }),
        ),
        (
            "subjects",
            Fill::In(&[(
                "",
                Fill::With(|subject| {
                    super::fill::or(subject, "apiGroup", is_person(subject).then_some(GROUP))
                }),
            )]),
        ),
    ],
    checks: &[("", With(check_binding))],
    validate: |binding, write| {
        binding.at("roleRef").invalid_if(
            write.old.is_some_and(|old| old["roleRef"] != binding["roleRef"]),
            "cannot change roleRef",
        );
    },
    ..ACCESS
};

fn check_binding(binding: Field<'_>) {
    let (role, namespaced) = (binding.at("roleRef"), binding["kind"] == "RoleBinding");
    role.at("apiGroup").one_of(&[GROUP]);
    role.at("kind").one_of(if namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] });
    role.check(&[("name", Name(names::path_segment))]);
    binding.at("subjects").each().for_each(|subject| check_subject(subject, namespaced));
}

fn is_person(subject: &Json) -> bool {
    matches!(subject["kind"].str(), "User" | "Group")
}

fn check_rule(rule: Field<'_>, namespaced: bool) {
    rule.check(&[("verbs", Needed("verbs must contain at least one value"))]);
    let Some(urls) = rule.child("nonResourceURLs") else {
        return rule.check(&[
            ("apiGroups", Needed("resource rules must supply at least one api group")),
            ("resources", Needed("resource rules must supply at least one resource")),
        ]);
    };
    urls.invalid_if(namespaced, "namespaced rules cannot apply to non-resource URLs");
    let mixed =
        ["apiGroups", "resources", "resourceNames"].iter().any(|name| rule.get(name).is_some());
    urls.invalid_if(mixed, "rules cannot apply to both regular resources and non-resource URLs");
}

fn check_subject(subject: Field<'_>, namespaced: bool) {
    if subject["kind"] == "ServiceAccount" {
        subject.check(&[("name", Name(names::dns_subdomain)), ("apiGroup", Among(&[""]))]);
        subject.at("namespace").required_if(!namespaced && subject["namespace"].is_null(), "");
    } else if is_person(&subject) {
        subject.check(&[("name", Required), ("apiGroup", Among(&[GROUP]))]);
    } else {
        subject.check(&[("name", Required), ("kind", Among(&["ServiceAccount", "User", "Group"]))]);
    }
}
