//! A first scenario for a project, from the definitions and samples that it has.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Error, Glue};
use crate::explore::relative;
use crate::json::Json;
use crate::scenario::manifests_below;

/// `folder` is where the scenario will be. The project is in the working folder.
pub fn draft(glue: &Glue, folder: &Path) -> Result<String, Error> {
    let mut files = manifests_below(".".as_ref())?;
    let is_under = |file: &Path, names: &[&str]| {
        file.iter().any(|part| names.iter().any(|name| part.to_string_lossy().starts_with(name)))
    };
    files.retain(|(file, _)| !is_under(file, &["vendor", "node_modules"]));
    // kubebuilder's folders are likelier to be up to date than a chart's or a test's copies.
    files.sort_by_key(|(file, _)| {
        (!is_under(file, &["config"]), !is_under(file, &["sample", "example"]), file.iter().count())
    });
    let apply = |file: &PathBuf| format!("Apply({:?}),", relative(file, folder));
    let (mut kinds, mut setup) = (BTreeSet::new(), Vec::new());
    for (file, objects) in &files {
        let defined: Option<Vec<&str>> = objects.iter().map(defined_kind).collect();
        if let Some(defined) = defined.filter(|new| new.iter().any(|kind| !kinds.contains(kind))) {
            kinds.extend(defined);
            setup.push(apply(file));
        }
    }
    if setup.is_empty() {
        setup.push(r#"// Apply("crds.yaml"),"#.into());
    }
    setup.extend(glue.webhooks.iter().map(apply));
    let sample = files.iter().find_map(|(file, objects)| {
        let object = objects.iter().find(|object| kinds.contains(object["kind"].str()))?;
        let (kind, metadata) = (object["kind"].str().to_lowercase(), &object["metadata"]);
        let namespace = metadata["namespace"].as_str().map(|name| format!(" -n {name}"));
        let target = format!("{kind}/{}{}", metadata["name"].str(), namespace.unwrap_or_default());
        Some((apply(file), target))
    });
    let (step, target) =
        sample.unwrap_or((r#"// Apply("sample.yaml"),"#.into(), "kind/name".into()));
    Ok(include_str!("scenario.ron.in")
        .replace("$controller", &glue.controller)
        .replace("$setup", &setup.join("\n        "))
        .replace("$step", &step)
        .replace("$target", &target))
}

fn defined_kind(object: &Json) -> Option<&str> {
    object["spec"]["names"]["kind"]
        .as_str()
        .filter(|_| object["kind"] == "CustomResourceDefinition")
}
