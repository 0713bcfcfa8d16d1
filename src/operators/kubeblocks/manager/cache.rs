//! One watch and one store for each kind.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use futures::StreamExt;
use kube::Api;
use kube::core::ObjectMeta;
use kube::runtime::WatchStreamExt;
use kube::runtime::reflector::{Store, store};
use kube::runtime::watcher::{self, Event, watcher};

use super::object::Untyped;
use super::{Context, Error, Key, Kind, Meta, Object, Result, Spec, Subscription};

/// What the watch on one kind has delivered so far. It may lag behind the operator's own writes.
pub struct Cache<S> {
    store: Store<Untyped>,
    spec: PhantomData<S>,
}

impl<S: Spec> Cache<S> {
    /// `namespace` is empty for a kind that has none.
    pub fn get(&self, namespace: &str, name: &str) -> Result<Arc<Object<S>>> {
        let object = self.store.get(&S::KIND.reference(namespace, name));
        let missing = || Error::NotFound { kind: S::KIND.name, name: name.to_owned() };
        object.map(|object| object.typed()).ok_or_else(missing)
    }

    /// In order of namespace and name.
    pub fn list(&self, wanted: impl Fn(&ObjectMeta) -> bool) -> Vec<Arc<Object<S>>> {
        sorted(&self.store, &wanted).iter().map(|object| object.typed()).collect()
    }

    pub fn keys(&self) -> Vec<Key> {
        self.store.state().iter().map(|object| object.metadata.key()).collect()
    }

    pub(super) fn store(&self) -> Store<Untyped> {
        self.store.clone()
    }
}

fn sorted(store: &Store<Untyped>, wanted: &dyn Fn(&ObjectMeta) -> bool) -> Vec<Arc<Untyped>> {
    let mut objects = store.state_filter(|object| wanted(&object.metadata));
    objects.sort_by_cached_key(|object| object.metadata.key());
    objects
}

/// Fills a [`Cache`], and then tells the controllers.
pub(super) struct Informer {
    pub kind: &'static Kind,
    pub subscriptions: Vec<Subscription>,
    writer: store::Writer<Untyped>,
    decode: fn(&mut Untyped) -> serde_json::Result<Arc<dyn Any + Send + Sync>>,
}

impl Informer {
    pub fn new<S: Spec>() -> (Informer, Cache<S>) {
        let informer = Informer {
            kind: S::KIND,
            subscriptions: Vec::new(),
            writer: store::Writer::new(S::KIND),
            decode: |object| Ok(Arc::new(Object::<S>::decode(object)?)),
        };
        let cache = Cache { store: informer.store(), spec: PhantomData };
        (informer, cache)
    }

    pub fn store(&self) -> Store<Untyped> {
        self.writer.as_reader()
    }

    pub async fn run(mut self, client: kube::Client, cx: Arc<Context>) {
        let api = Api::<Untyped>::all_with(client, &self.kind);
        let mut events = watcher(api, watcher::Config::default()).default_backoff().boxed();
        while let Some(event) = events.next().await {
            match event {
                Ok(event) => self.handle(event, &cx),
                Err(error) => tracing::warn!(kind = self.kind.name, %error, "the watch failed"),
            }
        }
    }

    fn handle(&mut self, mut event: Event<Untyped>, cx: &Context) {
        if let Event::Apply(object) | Event::InitApply(object) = &mut event {
            match (self.decode)(object) {
                Ok(decoded) => object.decoded = Some(decoded),
                Err(error) => {
                    let name = object.metadata.name();
                    return tracing::warn!(kind = self.kind.name, name, %error, "unreadable object");
                }
            }
        }
        let store = self.store();
        match &event {
            Event::Apply(object) | Event::Delete(object) => {
                let new = &object.metadata;
                let old = store.get(&self.kind.reference(new.namespace(), new.name()));
                self.writer.apply_watcher_event(&event);
                self.notify(cx, &[new, old.as_ref().map_or(new, |old| &old.metadata)]);
            }
            Event::Init | Event::InitApply(_) => self.writer.apply_watcher_event(&event),
            // What the list no longer has was deleted while nobody watched, and is news too.
            Event::InitDone => {
                let before = sorted(&store, &|_| true);
                self.writer.apply_watcher_event(&event);
                for object in before.iter().chain(&sorted(&store, &|_| true)) {
                    self.notify(cx, &[&object.metadata]);
                }
            }
        }
    }

    fn notify(&self, cx: &Context, versions: &[&ObjectMeta]) {
        let changed = self.kind.reference(versions[0].namespace(), versions[0].name());
        for subscription in &self.subscriptions {
            subscription.notify(cx, &changed, versions);
        }
    }
}
