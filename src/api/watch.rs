//! Watches: cursors into the server's history, which hold no queue of their own.

use bytes::Bytes;
use jiff::Timestamp;

use super::{KindId, Object, Server};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EventType {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

#[derive(Clone, Debug)]
pub struct WatchEvent {
    pub event_type: EventType,
    /// The object that the event carries; none for a bookmark or an error.
    pub object: Option<Object>,
    /// What goes on the wire, with its closing newline.
    pub line: Bytes,
}

#[derive(Debug)]
pub struct Watch {}

#[allow(unused_variables)]
impl Watch {
    pub fn kind(&self) -> KindId {
        todo!()
    }

    /// The next event, if there is one yet. Cheap when there is none.
    pub fn next(&mut self, server: &Server) -> Option<WatchEvent> {
        todo!()
    }

    /// Whether the server has ended the watch: after an error event, or with its kind gone.
    pub fn is_over(&self) -> bool {
        todo!()
    }

    /// When the server closes it.
    pub fn deadline(&self) -> Timestamp {
        todo!()
    }

    /// A bookmark for where the watch stands, if the client allows them.
    pub fn bookmark(&self, server: &Server) -> Option<WatchEvent> {
        todo!()
    }

    /// Ends the watch with the 410 event of a history that was compacted away.
    pub fn expire(&mut self, server: &Server) -> WatchEvent {
        todo!()
    }
}
