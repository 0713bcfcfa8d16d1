//! Runs many controllers on one watch for each kind, as controller-runtime's manager does.
//!
//! `kube::runtime::Controller` opens watches of its own unless an unstable feature is on. So each
//! controller here is the [`applier`] that `Controller` wraps, fed from the shared watches.

mod cache;
mod error;
mod object;
mod writer;

use std::convert::Infallible;
use std::sync::Arc;

use futures::channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures::future::{self, BoxFuture};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, TryFutureExt};
use kube::core::ObjectMeta;
use kube::runtime::controller::{Action, ReconcileReason, ReconcileRequest};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::runtime::{Config, applier};

use super::Context;
use crate::operators::common::{Backoff, controller_of};
pub use cache::Cache;
use cache::Informer;
pub use error::{Error, Result};
pub use object::{Key, Kind, Meta, Object, Spec};
use object::{Untyped, UntypedRef};
pub use writer::Writer;

/// The end of a pass that sets no timer.
pub const DONE: Result<Action> = Ok(Action::await_change());

/// Names the objects to reconcile when a watched one changes. It sees both versions in turn.
type Mapper = Box<dyn Fn(&Context, &ObjectMeta) -> Vec<Key> + Send + Sync>;
type Pass = BoxFuture<'static, Result<Action>>;
type Reconciler = Box<dyn Fn(&Untyped, Arc<Context>) -> Pass + Send + Sync>;
type Request = ReconcileRequest<Untyped>;

/// A reconciler, and the changes that wake it.
pub struct Controller {
    kind: &'static Kind,
    store: Store<Untyped>,
    reconcile: Reconciler,
    watches: Vec<(&'static Kind, Mapper)>,
}

impl Controller {
    pub fn new<S: Spec, F>(
        primary: &Cache<S>,
        reconcile: fn(Arc<Object<S>>, Arc<Context>) -> F,
    ) -> Controller
    where
        F: Future<Output = Result<Action>> + Send + 'static,
    {
        let controller = Controller {
            kind: S::KIND,
            store: primary.store(),
            reconcile: Box::new(move |object, cx| reconcile(object.typed(), cx).boxed()),
            watches: Vec::new(),
        };
        controller.watches(primary, |_, object| vec![object.key()])
    }

    pub fn owns<S: Spec>(self, children: &Cache<S>) -> Controller {
        let kind = self.kind.name;
        self.watches(children, move |_, child| {
            let owner = controller_of(child).filter(|owner| owner.kind == kind);
            owner.map(|owner| child.sibling(&owner.name)).into_iter().collect()
        })
    }

    pub fn watches<S: Spec>(
        mut self,
        _: &Cache<S>,
        mapper: impl Fn(&Context, &ObjectMeta) -> Vec<Key> + Send + Sync + 'static,
    ) -> Controller {
        self.watches.push((S::KIND, Box::new(mapper)));
        self
    }

    async fn run(self, queue: UnboundedReceiver<Request>, cx: Arc<Context>) {
        let Controller { kind, store, reconcile, .. } = self;
        let backoff = &Backoff::default();
        let pass = |object: Arc<Untyped>, cx| {
            reconcile(&object, cx).inspect_ok(move |_| backoff.succeeded(&object.metadata))
        };
        let retry = |object: Arc<Untyped>, error: &Error, _| {
            tracing::debug!(kind = kind.name, name = object.metadata.name(), %error, "will retry");
            backoff.failed(&object.metadata)
        };
        let queue = queue.map(Ok::<_, Infallible>);
        applier(pass, retry, cx, store, queue, Config::default()).for_each(|_| async {}).await;
    }
}

/// One controller's interest in one kind.
struct Subscription {
    primary: &'static Kind,
    mapper: Mapper,
    queue: UnboundedSender<Request>,
}

impl Subscription {
    fn notify(&self, cx: &Context, changed: &UntypedRef, versions: &[&ObjectMeta]) {
        let mut keys: Vec<Key> = versions.iter().flat_map(|meta| (self.mapper)(cx, meta)).collect();
        keys.sort();
        keys.dedup();
        for key in keys {
            let obj_ref = self.primary.reference(&key.namespace, &key.name);
            let reason = if obj_ref == *changed {
                ReconcileReason::ObjectUpdated
            } else {
                ReconcileReason::RelatedObjectUpdated {
                    obj_ref: Box::new(ObjectRef::erase(changed.clone())),
                }
            };
            // The queue closes only when the whole manager is dropped.
            self.queue.unbounded_send(ReconcileRequest { obj_ref, reason }).ok();
        }
    }
}

pub struct Manager {
    client: kube::Client,
    informers: Vec<Informer>,
}

impl Manager {
    pub fn new(client: kube::Client) -> Manager {
        Manager { client, informers: Vec::new() }
    }

    /// A cache of every object of one kind, filled once the manager runs.
    pub fn cache<S: Spec>(&mut self) -> Cache<S> {
        let (informer, cache) = Informer::new();
        self.informers.push(informer);
        cache
    }

    /// No controller starts before every cache has been filled.
    pub async fn run(mut self, cx: Context, controllers: Vec<Controller>) {
        let cx = Arc::new(cx);
        let workers = FuturesUnordered::new();
        for mut controller in controllers {
            let (sender, queue) = mpsc::unbounded();
            for (kind, mapper) in controller.watches.drain(..) {
                let informer = self.informers.iter_mut().find(|informer| informer.kind == kind);
                let subscription =
                    Subscription { primary: controller.kind, mapper, queue: sender.clone() };
                informer.expect("every cache has an informer").subscriptions.push(subscription);
            }
            workers.push(controller.run(queue, cx.clone()));
        }
        let stores: Vec<_> = self.informers.iter().map(Informer::store).collect();
        let mut watches = FuturesUnordered::new();
        watches.extend(
            self.informers
                .into_iter()
                .map(|informer| informer.run(self.client.clone(), cx.clone())),
        );
        let work = async {
            for store in stores {
                store.wait_until_ready().await.expect("informers never end");
            }
            workers.collect::<()>().await;
        };
        future::join(watches.collect::<()>(), work).await;
    }
}
