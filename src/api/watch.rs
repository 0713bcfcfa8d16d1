//! Watches: cursors into the server's history, which hold no queue of their own.

use std::sync::Arc;

use bytes::Bytes;
use jiff::{SignedDuration, Timestamp};

use super::call::Call;
use super::resource::Resource;
use super::wire::Format;
use super::{Change, Error, Freshness, KindId, Object, Options, Revision, Server};
use crate::json::{Json, Text};

/// The shortest that the real server lets a watch last, unless the client asks otherwise.
const TIMEOUT_SECONDS: i64 = 1800;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EventType {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

impl EventType {
    /// As it goes on the wire.
    pub fn name(self) -> &'static str {
        match self {
            EventType::Added => "ADDED",
            EventType::Modified => "MODIFIED",
            EventType::Deleted => "DELETED",
            EventType::Bookmark => "BOOKMARK",
            EventType::Error => "ERROR",
        }
    }
}

#[derive(Clone, Debug)]
pub struct WatchEvent {
    pub event_type: EventType,
    /// The object that the event carries; none for a bookmark or an error.
    pub object: Option<Object>,
    /// What goes on the wire, with its closing newline.
    pub line: Bytes,
}

impl WatchEvent {
    fn new(event_type: EventType, object: Option<Object>, text: &[u8]) -> WatchEvent {
        let parts: [&[u8]; 5] =
            [b"{\"type\":\"", event_type.name().as_bytes(), b"\",\"object\":", text, b"}\n"];
        WatchEvent { event_type, object, line: parts.concat().into() }
    }
}

#[derive(Debug)]
pub struct Watch {
    resource: Resource,
    namespace: Text,
    options: Options,
    format: Format,
    /// The objects that were there at the start and are still to be announced.
    initial: std::vec::IntoIter<Object>,
    owes_initial_bookmark: bool,
    /// The last change that was looked at.
    revision: Revision,
    deadline: Timestamp,
    over: bool,
}

impl Call<'_> {
    pub fn watch(&self, format: Format) -> Result<Watch, Error> {
        let (key, options) = (&self.request.key, &self.request.options);
        if !self.resource.version.verbs.contains(&"watch") {
            return Err(Error::method_not_allowed());
        }
        options.fields.check(&self.resource)?;
        let (revision, announces) = match (options.freshness, options.send_initial_events) {
            (Freshness::NotOlderThan(revision), None | Some(false)) => (revision, false),
            (_, announces) => (self.read_revision()?, announces.unwrap_or(true)),
        };
        let mut initial = Vec::new();
        if announces {
            let table = self.server.store.table_at(key.kind, revision);
            let objects = table.scan(&key.namespace, None);
            initial.extend(objects.filter(|it| options.selects(&self.resource, it)).cloned());
        }
        let seconds = options.timeout_seconds.filter(|it| *it > 0).unwrap_or(TIMEOUT_SECONDS);
        let deadline = self.server.now().checked_add(SignedDuration::from_secs(seconds));
        Ok(Watch {
            resource: self.resource.clone(),
            namespace: key.namespace.clone(),
            options: options.clone(),
            format,
            initial: initial.into_iter(),
            owes_initial_bookmark: options.send_initial_events == Some(true)
                && options.allow_bookmarks,
            revision,
            deadline: deadline.unwrap_or(Timestamp::MAX),
            over: false,
        })
    }
}

impl Watch {
    pub fn kind(&self) -> KindId {
        self.resource.kind.id
    }

    /// The last change that the watch has passed. It needs the history after this.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// The next event, if there is one yet. Cheap when there is none.
    pub fn next(&mut self, server: &Server) -> Option<WatchEvent> {
        if self.over {
            return None;
        }
        if let Some(object) = self.initial.next() {
            return Some(self.event(server, EventType::Added, &object));
        }
        if std::mem::take(&mut self.owes_initial_bookmark) {
            return Some(self.bookmark_with(server, map! {"k8s.io/initial-events-end" => "true"}));
        }
        if self.revision < server.store.oldest() {
            return Some(self.expire(server));
        }
        let kind = server.kind(self.kind());
        // A changed definition ends the watches that were opened under the old one.
        let end = (!Arc::ptr_eq(kind, &self.resource.kind)).then_some(kind.defined_at);
        while end.is_none_or(|end| self.revision < end) {
            let change = server.change(self.revision.checked_add(1)?)?;
            self.revision = change.revision;
            if let Some(event) = self.event_of(server, change) {
                return Some(event);
            }
        }
        self.over = true;
        None
    }

    /// Whether the server has ended the watch: after an error event, or with its kind gone.
    pub fn is_over(&self) -> bool {
        self.over
    }

    /// When the server closes it.
    pub fn deadline(&self) -> Timestamp {
        self.deadline
    }

    /// A bookmark for where the watch stands, if the client allows them.
    pub fn bookmark(&self, server: &Server) -> Option<WatchEvent> {
        let is_announcing = self.initial.len() > 0 || self.owes_initial_bookmark;
        (self.options.allow_bookmarks && !is_announcing && !self.over)
            .then(|| self.bookmark_with(server, Json::Null))
    }

    /// Ends the watch with the 410 event of a history that was compacted away.
    pub fn expire(&mut self, server: &Server) -> WatchEvent {
        self.over = true;
        let oldest = server.store.oldest().max(self.revision.saturating_add(1));
        let error =
            Error::expired(format!("too old resource version: {} ({oldest})", self.revision));
        WatchEvent::new(EventType::Error, None, &error.to_status().to_vec())
    }

    /// An object that enters or leaves the selection is added or deleted in the watcher's eyes.
    fn event_of(&self, server: &Server, change: &Change) -> Option<WatchEvent> {
        let key = change.key();
        if key.kind != self.kind()
            || !(self.namespace.is_empty() || key.namespace == self.namespace)
        {
            return None;
        }
        let selects = |object: &&Object| self.options.selects(&self.resource, object);
        Some(match (change.old.as_ref().filter(selects), change.new.as_ref().filter(selects)) {
            (None, None) => return None,
            (None, Some(new)) => self.event(server, EventType::Added, new),
            (Some(_), Some(new)) => self.event(server, EventType::Modified, new),
            (Some(old), None) => self.event(server, EventType::Deleted, &old.at(change.revision)),
        })
    }

    fn event(&self, server: &Server, event_type: EventType, object: &Object) -> WatchEvent {
        let object = self.resource.show(object);
        let text = self.format.object(server, &self.resource, &object);
        WatchEvent::new(event_type, Some(object), &text)
    }

    fn bookmark_with(&self, server: &Server, annotations: Json) -> WatchEvent {
        let Resource { kind, version } = &self.resource;
        let mut empty = map! {
            "apiVersion" => &version.api_version,
            "kind" => &kind.name,
            "metadata" => map! {"annotations" => annotations},
        };
        if !kind.is_custom() {
            // Go writes out the empty structs of a built-in kind. There is nothing here to refuse.
            let _ = version.schema.decode(&mut empty, &Json::Null);
        }
        let empty = Object::stamped(super::Key::new(kind.id, "", ""), self.revision, empty, false);
        WatchEvent::new(
            EventType::Bookmark,
            None,
            &self.format.object(server, &self.resource, &empty),
        )
    }
}
