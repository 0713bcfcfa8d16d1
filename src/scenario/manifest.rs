//! The objects in manifests.

use std::path::{Path, PathBuf};

use super::yaml::{self, Document};
use super::{InputError, Place, text};
use crate::json::Json;

/// An object, and where it is written.
pub(super) type Manifest = (Json, Place);

/// The objects of a file or a folder that is named at `place`. `fill` puts parameters into a text.
pub(super) fn load(
    path: &Path,
    place: &Place,
    fill: &dyn Fn(&str) -> String,
) -> Result<Vec<Manifest>, InputError> {
    let files = text::files(path, &["yaml", "yml", "json"], place)?;
    for file in &files {
        let command = match file.file_stem().and_then(|stem| stem.to_str()) {
            Some("kustomization") => "kustomize build",
            Some("Chart") => "helm template",
            _ => continue,
        };
        return Err(place.error(format!(
            "{} is not a manifest; apply the output of `{command}`",
            file.display()
        )));
    }
    let mut objects = Vec::new();
    for file in &files {
        objects.extend(parse(&fill(&text::read(file, place)?), &Place::start(file))?);
    }
    Ok(objects)
}

/// Each YAML file below `folder` that is a manifest, with its objects.
pub fn manifests_below(folder: &Path) -> Result<Vec<(PathBuf, Vec<Json>)>, InputError> {
    let place = Place::file(folder);
    let files = text::files(folder, &["yaml", "yml"], &place)?.into_iter().filter_map(|file| {
        let objects = load(&file, &place, &str::to_owned).ok()?;
        Some((file, objects.into_iter().map(|(object, _)| object).collect()))
    });
    Ok(files.collect())
}

/// The objects of `text`, which begins at `start`.
pub(super) fn parse(text: &str, start: &Place) -> Result<Vec<Manifest>, InputError> {
    let mut objects = Vec::new();
    for document in yaml::documents(&text::normalize(text), start)? {
        collect(document, &mut objects)?;
    }
    Ok(objects)
}

/// Puts what other objects need first, and keeps the order otherwise.
pub(super) fn definitions_first(objects: &mut [Manifest]) {
    objects.sort_by_key(|(object, _)| !comes_first(object));
}

pub(super) fn comes_first(object: &Json) -> bool {
    is_definition(object) || object["kind"] == "Namespace"
}

pub(super) fn is_definition(object: &Json) -> bool {
    object["kind"] == "CustomResourceDefinition"
}

/// Such as `deployment/web`.
pub(super) fn label(object: &Json) -> String {
    let metadata = &object["metadata"];
    let name = metadata["name"].as_str().unwrap_or(metadata["generateName"].str());
    format!("{}/{name}", object["kind"].str().to_lowercase())
}

fn collect(
    Document { json, place, items }: Document,
    objects: &mut Vec<Manifest>,
) -> Result<(), InputError> {
    let item_kind = json["kind"].str().strip_suffix("List");
    let Some(item_kind) = item_kind.filter(|kind| kind.is_empty() || json.get("items").is_some())
    else {
        identify(&json).map_err(|cause| place.error(cause))?;
        objects.push((json, place));
        return Ok(());
    };
    for (index, item) in json["items"].items().iter().enumerate() {
        let mut item = item.clone();
        // The server leaves the kind off the items of a `PodList`.
        if item.as_map().is_some() && item["kind"].is_null() && !item_kind.is_empty() {
            item.set("kind", item_kind);
            item.set("apiVersion", &json["apiVersion"]);
        }
        let place = items.get(index).unwrap_or(&place).clone();
        collect(Document { json: item, place, items: Vec::new() }, objects)?;
    }
    Ok(())
}

/// Requires what says where an object goes.
fn identify(object: &Json) -> Result<(), String> {
    if object.as_map().is_none() {
        return Err("expected an object with `apiVersion`, `kind` and `metadata`".into());
    }
    let metadata = &object["metadata"];
    let name =
        if metadata["name"].is_null() { &metadata["generateName"] } else { &metadata["name"] };
    for (path, value, required) in [
        ("apiVersion", &object["apiVersion"], true),
        ("kind", &object["kind"], true),
        ("metadata.name", name, true),
        ("metadata.namespace", &metadata["namespace"], false),
    ] {
        if !value.is_null() && value.as_str().is_none() {
            return Err(format!("`{path}` reads as {value}, not as a string; put it in quotes"));
        }
        if required && value.str().is_empty() {
            return Err(format!("the object has no `{path}`"));
        }
    }
    Ok(())
}
