//! What services outside the cluster hold, kept as objects so that conditions and checks see it.
//!
//! Such a kind is not served: no request reaches it, and discovery does not list it.

use std::sync::Arc;

use smol_str::format_smolstr;

use super::schema::Schema;
use super::{Key, Kind, KindId, Object, Server, Version};
use crate::json::{Json, Text};

impl Kind {
    pub fn is_outside(&self) -> bool {
        self.stored().verbs.is_empty()
    }
}

impl Server {
    /// The kind that targets call `collection.service`, which is made if need be.
    pub fn outside_kind(&mut self, service: &Text, collection: &Text) -> KindId {
        let name = format_smolstr!("{collection}.{service}");
        if let Some(kind) = self.registry.of_resource(service, &name) {
            return kind.id;
        }
        let id =
            self.registry.id_for(service, &name).expect("a scenario's collections are limited");
        let version = Version {
            group: service.clone(),
            name: Text::default(),
            api_version: service.clone(),
            served: false,
            schema: Schema::any().clone(),
            verbs: &[],
            subresources: Vec::new(),
            definition: Json::Null,
            constraints: None,
        };
        Arc::make_mut(&mut self.registry).put(Kind {
            id,
            group: service.clone(),
            version: Text::default(),
            name: name.clone(),
            list_name: name.clone(),
            singular: name.clone(),
            plural: name,
            // As a short name it gives way to a custom resource that is called the same.
            short_names: vec![collection.clone()],
            categories: Vec::new(),
            namespaced: false,
            versions: vec![Arc::new(version)],
            definition: Json::Null,
            defined_at: 0,
        });
        id
    }

    /// Leaves the kind with one object for each entry of `items`, whose `spec` is the entry's value.
    pub fn mirror(&mut self, kind: KindId, items: &Json, writer: &Text) {
        let gone = self.list(kind, "").filter(|old| items.get(old.name()).is_none());
        for old in Vec::from_iter(gone.cloned()) {
            self.store.record(writer.clone(), Some(old), None);
        }
        for (name, spec) in items.entries() {
            let key = Key::new(kind, "", name.clone());
            let old = self.get(&key).cloned();
            let metadata = match &old {
                Some(old) if old["spec"] == *spec => continue,
                Some(old) => old["metadata"].clone(),
                None => {
                    map! {"name" => name, "uid" => self.new_uid(), "creationTimestamp" => self.now}
                }
            };
            let json = map! {"metadata" => metadata, "spec" => spec};
            let new = Object::stamped(key, self.revision() + 1, json, false);
            self.store.record(writer.clone(), old, Some(new));
        }
    }
}
