//! The server's state, and the ways to read it.

use std::sync::Arc;

use jiff::Timestamp;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::call::Call;
use super::registry::Registry;
use super::store::Store;
use super::{Answer, Change, Error, Hearing, Key, Kind, KindId, Object, Request, Revision, Verb};
use crate::json::{Json, Text};

/// The name under which the server makes its own writes.
pub const SELF: &str = "kube-apiserver";

/// An API server. A clone shares the objects and schemas, and then goes its own way.
#[derive(Clone)]
pub struct Server {
    pub(super) store: Store,
    pub(super) registry: Arc<Registry>,
    /// The first refusal of something that the real server would have done.
    pub(super) lacked: Option<Error>,
    /// Set during an attempt. Without one, no webhook can be called.
    pub(super) hearing: Option<Box<Hearing>>,
    pub(super) now: Timestamp,
    pub(super) random: ChaCha8Rng,
}

impl Server {
    /// A server with what the real one starts with: its namespaces, and so on.
    pub fn new(now: Timestamp, seed: u64) -> Server {
        let random = ChaCha8Rng::seed_from_u64(seed);
        let mut server = Server {
            store: Store::new(),
            registry: Registry::built_in(),
            lacked: None,
            hearing: None,
            now,
            random,
        };
        for (kind, object) in first_objects() {
            let key = Key::new(kind, object["metadata"]["namespace"].text(), "");
            let request = Request::new(SELF, Verb::Create, key).body(object);
            server.call(&request).expect("the first objects are valid");
        }
        server
    }

    /// Starts the stream of uids, generated names and allocations afresh.
    pub fn reseed(&mut self, seed: u64) {
        self.random = ChaCha8Rng::seed_from_u64(seed);
        // The same seed again must not hand out the uids that stored objects have.
        self.random.set_stream(self.revision());
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    pub fn set_now(&mut self, now: Timestamp) {
        self.now = now;
    }

    /// Answers any request but a watch.
    pub fn call(&mut self, request: &Request) -> Result<Answer, Error> {
        Call::new(self, request)?.answer()
    }

    /// Gives an object a new resourceVersion, as a write that changes only who owns a field does.
    pub fn touch(&mut self, key: &Key, writer: &str) {
        if let Some(old) = self.get(key).cloned() {
            let new = old.at(self.revision() + 1);
            self.store.record(writer.into(), Some(old), Some(new));
        }
    }

    /// The first request for a resource that was refused only because this server lacks something.
    pub fn lacked(&self) -> Option<&Error> {
        self.lacked.as_ref()
    }

    /// The revision of the latest change.
    pub fn revision(&self) -> Revision {
        self.store.revision()
    }

    /// The change that made `revision`, unless it is yet to come or was compacted away.
    /// Revisions have no gaps.
    pub fn change(&self, revision: Revision) -> Option<&Change> {
        self.store.change(revision)
    }

    /// Forgets the changes up to `revision`. Watches and pages from before it get 410 Gone.
    pub fn compact(&mut self, revision: Revision) {
        self.store.compact(revision);
    }

    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.store.table(key.kind).get(key)
    }

    /// The objects of a kind in one namespace, or in all for `""`, in the order of a list.
    pub fn list<'a>(
        &'a self,
        kind: KindId,
        namespace: &str,
    ) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.store.table(kind).scan(namespace, None)
    }

    /// Every stored object.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.store.objects()
    }

    /// Still answers for a kind whose definition was deleted.
    pub fn kind(&self, id: KindId) -> &Arc<Kind> {
        self.registry.get(id)
    }

    /// The kinds that are served.
    pub fn kinds(&self) -> impl Iterator<Item = &Arc<Kind>> {
        self.registry.served()
    }

    /// The kind that a manifest or an owner reference names.
    pub fn kind_of(&self, api_version: &str, kind: &str) -> Option<&Arc<Kind>> {
        self.registry.of_manifest(api_version, kind)
    }

    /// The kind that a path names.
    pub fn kind_at(&self, group: &str, plural: &str) -> Option<&Arc<Kind>> {
        self.registry.of_resource(group, plural).filter(|kind| kind.is_served())
    }

    /// The kind that kubectl would take `name` for: `po`, `Pod`, `pods`, `deployments.apps`.
    pub fn kind_named(&self, name: &str) -> Option<&Arc<Kind>> {
        self.registry.named(name)
    }

    /// A random UUID.
    pub(super) fn new_uid(&mut self) -> Text {
        let (high, low) = (self.random.next_u64(), self.random.next_u64());
        let (first, second, third) = (high >> 32, high >> 16 & 0xffff, high & 0xfff);
        let (fourth, fifth) = (0x8000 | low >> 50, low & 0xffff_ffff_ffff);
        format!("{first:08x}-{second:04x}-4{third:03x}-{fourth:04x}-{fifth:012x}").into()
    }

    /// `prefix`, cut to leave room, and five random characters that cannot spell a word.
    pub(super) fn new_name(&mut self, prefix: &str) -> Text {
        const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
        let suffix = (0..5).map(|_| ALPHABET[self.random.next_u32() as usize % ALPHABET.len()]);
        prefix[..prefix.floor_char_boundary(58)].chars().chain(suffix.map(char::from)).collect()
    }
}

fn first_objects() -> [(KindId, Json); 7] {
    let namespace = |name| (KindId::NAMESPACE, map! {"metadata" => map! {"name" => name}});
    let priority = |name, value: i64, description| {
        let metadata = map! {"name" => name};
        let class = map! {"metadata" => metadata, "value" => value, "description" => description};
        (KindId::PRIORITY_CLASS, class)
    };
    let service = map! {
        "metadata" => map! {
            "name" => "kubernetes",
            "namespace" => "default",
            "labels" => map! {"component" => "apiserver", "provider" => "kubernetes"},
        },
        "spec" => map! {
            "clusterIP" => "10.96.0.1",
            "ports" => list![map! {"name" => "https", "port" => 443, "targetPort" => 6443}],
        },
    };
    [
        namespace("kube-system"),
        namespace("kube-public"),
        namespace("kube-node-lease"),
        namespace("default"),
        priority("system-node-critical", 2_000_001_000, "For pods that must stay on their node."),
        priority("system-cluster-critical", 2_000_000_000, "For pods that the cluster needs."),
        (KindId::SERVICE, service),
    ]
}
