//! The ConfigMaps, Secrets and claims without which a pod cannot start.

use crate::api::{Key, KindId, Object, Server};
use crate::cluster::pods::claim_of;
use crate::json::Json;

/// An object that is missing or lacks something, and how the kubelet says so.
pub struct Lack {
    pub key: Key,
    pub message: String,
}

/// What keeps the volumes of `pod` from being mounted.
pub fn lack_of_volumes(pod: &Object, server: &Server) -> Option<Lack> {
    pod["spec"]["volumes"].items().iter().find_map(|volume| {
        let Lack { key, message } = match claim_of(pod, volume) {
            Some(claim) => unbound(claim, server),
            None => std::iter::once(volume)
                .chain(volume["projected"]["sources"].items())
                .find_map(|source| lack_of_files(pod, source, server)),
        }?;
        let name = volume["name"].str();
        Some(Lack {
            key,
            message: format!("MountVolume.SetUp failed for volume \"{name}\" : {message}"),
        })
    })
}

/// What keeps the environment of `container` from being put together.
pub fn lack_of_environment(pod: &Object, container: &Json, server: &Server) -> Option<Lack> {
    let whole =
        container["envFrom"].items().iter().map(|from| (&from["configMapRef"], &from["secretRef"]));
    let single = container["env"].items().iter().map(|variable| &variable["valueFrom"]);
    let single = single.map(|from| (&from["configMapKeyRef"], &from["secretKeyRef"]));
    whole.chain(single).find_map(|(config_map, secret)| {
        let (key, reference) = required(pod, config_map, secret)?;
        let Some(object) = server.get(&key) else { return Some(not_found(key)) };
        let entry = reference["key"].as_str().filter(|entry| !has_entry(object, entry))?;
        let kind = object["kind"].str();
        let message = format!("couldn't find key {entry} in {kind} {}/{}", key.namespace, key.name);
        Some(Lack { key, message })
    })
}

fn lack_of_files(pod: &Object, source: &Json, server: &Server) -> Option<Lack> {
    let (key, reference) = required(pod, &source["configMap"], &source["secret"])?;
    let Some(object) = server.get(&key) else { return Some(not_found(key)) };
    let mut entries = reference["items"].items().iter().map(|item| item["key"].str());
    let entry = entries.find(|entry| !has_entry(object, entry))?;
    let message = match key.kind {
        KindId::SECRET => format!("references non-existent secret key: {entry}"),
        _ => format!("configmap references non-existent config key: {entry}"),
    };
    Some(Lack { key, message })
}

/// Whichever of the two references is there, unless it is optional.
fn required<'a>(pod: &Object, config_map: &'a Json, secret: &'a Json) -> Option<(Key, &'a Json)> {
    let (kind, reference) = match (config_map, secret) {
        (Json::Null, Json::Null) => return None,
        (Json::Null, secret) => (KindId::SECRET, secret),
        (config_map, _) => (KindId::CONFIG_MAP, config_map),
    };
    let name = reference.get("secretName").unwrap_or(&reference["name"]).text();
    (!reference["optional"].is_true())
        .then(|| (Key::new(kind, pod.namespace().clone(), name), reference))
}

fn has_entry(object: &Json, entry: &str) -> bool {
    object["data"].get(entry).or(object["binaryData"].get(entry)).is_some()
}

fn not_found(key: Key) -> Lack {
    let kind = if key.kind == KindId::SECRET { "secret" } else { "configmap" };
    Lack { message: format!("{kind} \"{}\" not found", key.name), key }
}

fn unbound(key: Key, server: &Server) -> Option<Lack> {
    let message = match server.get(&key) {
        Some(claim) if claim["status"]["phase"] == "Bound" => return None,
        Some(_) => format!("PVC {}/{} is not bound", key.namespace, key.name),
        None => format!("persistentvolumeclaims \"{}\" not found", key.name),
    };
    Some(Lack { key, message })
}
