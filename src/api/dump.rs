//! All that a server holds, as plain data that can cross to another process.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::store::Store;
use super::{Key, KindId, Object, Revision, Server, crd, server};
use crate::json::{Json, Text};

#[derive(Clone, Serialize, Deserialize)]
pub struct Dump {
    revision: Revision,
    /// With the group and plural of its kind. Definitions come before their objects.
    objects: Vec<(Text, Text, Revision, Json)>,
}

impl Server {
    pub fn dump(&self) -> Dump {
        let objects = self.objects().map(|object| {
            let kind = self.kind(object.key().kind);
            (kind.group.clone(), kind.plural.clone(), object.revision(), object.json().clone())
        });
        Dump { revision: self.revision(), objects: objects.collect() }
    }

    /// A server with the very objects of `dump`, uids and versions included, and no history.
    pub fn from_dump(dump: Dump, now: Timestamp) -> Server {
        let mut server = Server::new(now, dump.revision);
        server.store = Store::at(dump.revision - dump.objects.len() as Revision);
        for (group, plural, revision, json) in dump.objects {
            let Some(kind) = server.registry.of_resource(&group, &plural) else { continue };
            let metadata = &json["metadata"];
            let key = Key::new(kind.id, metadata["namespace"].text(), metadata["name"].text());
            if key.kind == KindId::CUSTOM_RESOURCE_DEFINITION
                && json["status"]["conditions"].find("type", "Established")["status"] == "True"
            {
                crd::register(&mut server, &json);
            }
            server.store.record(server::SELF.into(), None, Some(Object::new(key, revision, json)));
        }
        server.compact(dump.revision);
        server
    }
}
