//! A cache that reports what changed in it, as a client-go informer does.

use std::fmt::Debug;
use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt};
use kube::runtime::reflector::{self, ObjectRef, Store, store::Writer};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;

/// Something that has just happened to a cache.
pub struct Change<K> {
    pub object: Arc<K>,
    /// The object has left the cache. Otherwise it was added or updated.
    pub deleted: bool,
}

/// Fills a cache, and returns it with the stream of later changes, which keeps it fresh for as
/// long as it is polled. Changes that a broken watch missed are made up from the next list.
pub async fn informer<K>(api: Api<K>) -> (Store<K>, BoxStream<'static, Change<K>>)
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let (store, mut writer) = reflector::store();
    let mut events = watcher(api, watcher::Config::default())
        .default_backoff()
        .inspect(|event| {
            if let Err(error) = event {
                tracing::warn!(%error, "watch failed");
            }
        })
        .filter_map(|event| std::future::ready(event.ok()))
        .boxed();
    while let Some(event) = events.next().await {
        writer.apply_watcher_event(&event);
        if matches!(event, watcher::Event::InitDone) {
            break;
        }
    }
    (store, events.flat_map(move |event| stream::iter(apply(&mut writer, event))).boxed())
}

fn apply<K>(writer: &mut Writer<K>, event: watcher::Event<K>) -> Vec<Change<K>>
where
    K: Resource<DynamicType = ()> + Clone,
{
    let store = writer.as_reader();
    let before = matches!(event, watcher::Event::InitDone).then(|| store.state());
    writer.apply_watcher_event(&event);
    match event {
        watcher::Event::Apply(object) => vec![Change { object: Arc::new(object), deleted: false }],
        watcher::Event::Delete(object) => vec![Change { object: Arc::new(object), deleted: true }],
        _ => before.map_or_else(Vec::new, |before| relisted(before, &store)),
    }
}

/// Deletes what a new list lacks, and updates all that it has.
fn relisted<K>(before: Vec<Arc<K>>, store: &Store<K>) -> Vec<Change<K>>
where
    K: Resource<DynamicType = ()> + Clone,
{
    let is_gone = |old: &Arc<K>| {
        store.get(&ObjectRef::from_obj(old)).is_none_or(|new| new.meta().uid != old.meta().uid)
    };
    let gone = before.into_iter().filter(is_gone).map(|object| Change { object, deleted: true });
    let present = store.state().into_iter().map(|object| Change { object, deleted: false });
    let mut changes: Vec<_> = gone.chain(present).collect();
    changes.sort_by_cached_key(|change| (change.object.namespace(), change.object.name_any()));
    changes
}
