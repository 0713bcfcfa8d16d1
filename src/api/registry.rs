//! Finds kinds by the names that paths, manifests and people give them.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::kind::api_version;
use super::schema::{BuiltIn, built_ins};
use super::{Kind, KindId, Version};
use crate::json::{Json, Text};

#[derive(Clone, Default)]
pub struct Registry {
    kinds: Vec<Arc<Kind>>,
    /// By group and plural. A definition that is deleted and made again gets its old id.
    by_resource: FxHashMap<(Text, Text), KindId>,
    /// By group and kind.
    by_name: FxHashMap<(Text, Text), KindId>,
}

static BUILT_IN: LazyLock<Arc<Registry>> = LazyLock::new(|| {
    let mut kinds: Vec<Kind> = Vec::new();
    for entry in built_ins() {
        if usize::from(entry.id.0) == kinds.len() {
            kinds.push(built_in_kind(entry));
        }
        kinds[usize::from(entry.id.0)].versions.push(Arc::new(built_in_version(entry)));
    }
    let mut registry = Registry::default();
    kinds.into_iter().for_each(|kind| registry.put(kind));
    Arc::new(registry)
});

fn built_in_kind(entry: &'static BuiltIn) -> Kind {
    let texts = |names: &[&'static str]| names.iter().copied().map(Text::new_static).collect();
    Kind {
        id: entry.id,
        group: Text::new_static(entry.group),
        version: entry.version.into(),
        name: Text::new_static(entry.kind),
        list_name: smol_str::format_smolstr!("{}List", entry.kind),
        singular: Text::new_static(entry.singular),
        plural: Text::new_static(entry.plural),
        short_names: texts(&entry.short_names),
        categories: texts(&entry.categories),
        namespaced: entry.namespaced,
        versions: Vec::new(),
        definition: Json::Null,
        defined_at: 0,
    }
}

fn built_in_version(entry: &'static BuiltIn) -> Version {
    Version {
        group: Text::new_static(entry.group),
        name: entry.version.into(),
        api_version: api_version(entry.group, entry.version),
        served: true,
        schema: entry.schema.clone(),
        verbs: &entry.verbs,
        subresources: entry.subresources.iter().map(|subresource| subresource.name).collect(),
        definition: Json::Null,
        constraints: None,
    }
}

impl Registry {
    pub fn built_in() -> Arc<Registry> {
        BUILT_IN.clone()
    }

    pub fn get(&self, id: KindId) -> &Arc<Kind> {
        &self.kinds[usize::from(id.0)]
    }

    pub fn served(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.kinds.iter().filter(|kind| kind.is_served())
    }

    /// The kind behind a path, even if it is no longer served.
    pub fn of_resource(&self, group: &str, plural: &str) -> Option<&Arc<Kind>> {
        self.by_resource.get(&(group.into(), plural.into())).map(|id| self.get(*id))
    }

    pub fn of_manifest(&self, api_version: &str, name: &str) -> Option<&Arc<Kind>> {
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        let kind = self.get(*self.by_name.get(&(group.into(), name.into()))?);
        let serves = |version: &Arc<Version>| version.served && version.api_version == api_version;
        (kind.name == name && kind.versions.iter().any(serves)).then_some(kind)
    }

    /// Full names win over short ones, and built-in kinds over custom ones.
    pub fn named(&self, text: &str) -> Option<&Arc<Kind>> {
        let (name, qualifier) = text.split_once('.').unwrap_or((text, ""));
        let is_qualified = |version: &Arc<Version>| {
            let versioned = qualifier.strip_prefix(version.name.as_str());
            qualifier.is_empty()
                || version.group == qualifier
                || versioned.and_then(|rest| rest.strip_prefix('.')) == Some(&version.group)
        };
        let is_name = |candidate: &Text| candidate.eq_ignore_ascii_case(name);
        let nameable = || self.kinds.iter().filter(|kind| kind.is_served() || kind.is_outside());
        let candidates = || nameable().filter(|kind| kind.versions.iter().any(is_qualified));
        candidates()
            .find(|kind| [&kind.plural, &kind.singular, &kind.name].into_iter().any(is_name))
            .or_else(|| candidates().find(|kind| kind.short_names.iter().any(is_name)))
    }

    /// The id that a kind of this group and plural has or would get, unless ids have run out.
    pub fn id_for(&self, group: &str, plural: &str) -> Option<KindId> {
        let known = self.of_resource(group, plural).map(|kind| kind.id);
        known.or_else(|| u16::try_from(self.kinds.len()).ok().map(KindId))
    }

    /// Adds a kind, or replaces the one with its id.
    pub fn put(&mut self, kind: Kind) {
        for version in kind.versions.iter().filter(|version| version.served) {
            self.by_resource.insert((version.group.clone(), kind.plural.clone()), kind.id);
            self.by_name.insert((version.group.clone(), kind.name.clone()), kind.id);
        }
        self.by_resource.insert((kind.group.clone(), kind.plural.clone()), kind.id);
        match self.kinds.get_mut(usize::from(kind.id.0)) {
            Some(known) => *known = Arc::new(kind),
            None => self.kinds.push(Arc::new(kind)),
        }
    }
}
