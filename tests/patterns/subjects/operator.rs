//! kube-runtime's `Controller`, instantiated once for all subjects.

use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, LocalBoxFuture, ready};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};
use kube::api::DynamicObject;
use kube::runtime::controller::Action;
use kube::runtime::reflector::store::Writer;
use kube::runtime::{Controller, WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use kube_settle::Context;
use serde_json::{Value, json};

use super::client::Cx;
use super::objects::{APP, Kind, is_terminating};

pub type Outcome = kube::Result<Action>;
type Reconciler = Box<dyn Fn(Cx, Value) -> BoxFuture<'static, Outcome>>;
type Events = BoxStream<'static, watcher::Result<watcher::Event<DynamicObject>>>;

pub fn done() -> Outcome {
    Ok(Action::await_change())
}

pub fn after(seconds: u64) -> Outcome {
    Ok(Action::requeue(Duration::from_secs(seconds)))
}

/// Lists accept any version, as those of client-go's informers do. kube asks for that only without pages.
pub fn stale_lists() -> watcher::Config {
    watcher::Config { page_size: None, ..watcher::Config::default().any_semantic() }
}

pub struct Operator {
    controller: Controller<DynamicObject>,
    pub cx: Cx,
    config: watcher::Config,
    sees_deletion: bool,
}

impl Operator {
    /// Reconciles apps.
    pub fn new(context: Context) -> Operator {
        Operator::of(APP, context, watcher::Config::default())
    }

    pub fn of(kind: Kind, context: Context, config: watcher::Config) -> Operator {
        let cx = Cx {
            client: context.client(),
            name: context.name().into(),
            fixed: context.variant() == "fixed",
            namespace: "default".into(),
            cache: None,
            memory: Arc::default(),
        };
        let controller = Controller::new_with(all(&cx, kind), config.clone(), kind.resource());
        Operator { controller, cx, config, sees_deletion: false }
    }

    pub fn owns(self, kind: Kind) -> Operator {
        let (api, config) = (all(&self.cx, kind), self.config.clone());
        Operator { controller: self.controller.owns_with(api, kind.resource(), config), ..self }
    }

    /// Keeps a kind for [`Cx::cached`], and reconciles whenever it changes.
    pub fn caches(mut self, kind: Kind) -> Operator {
        let writer = Writer::new(kind.resource());
        self.cx.cache = Some(writer.as_reader());
        let changes = self.watch(kind).reflect(writer).map(drop).boxed();
        self.wakes_on(changes)
    }

    pub fn watch(&self, kind: Kind) -> Events {
        watcher(all(&self.cx, kind), self.config.clone()).default_backoff().boxed()
    }

    pub fn wakes_on(self, changes: BoxStream<'static, ()>) -> Operator {
        Operator { controller: self.controller.reconcile_all_on(changes), ..self }
    }

    /// Without this, objects that are being deleted are left alone.
    pub fn sees_deletion(self) -> Operator {
        Operator { sees_deletion: true, ..self }
    }

    pub fn run<F>(self, reconcile: fn(Cx, Value) -> F) -> LocalBoxFuture<'static, ()>
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        self.run_boxed(Box::new(move |cx, object| reconcile(cx, object).boxed()))
    }

    fn run_boxed(self, reconcile: Reconciler) -> LocalBoxFuture<'static, ()> {
        let reconciler = move |object: Arc<DynamicObject>, cx: Arc<Cx>| {
            let cx = Cx { namespace: object.namespace().unwrap(), ..Cx::clone(&cx) };
            match json!(*object) {
                object if is_terminating(&object) && !self.sees_deletion => ready(done()).boxed(),
                object => reconcile(cx, object),
            }
        };
        let retry = |_, _: &kube::Error, _| Action::requeue(Duration::from_secs(15));
        self.controller
            .run(reconciler, retry, Arc::new(self.cx))
            .for_each(|_| ready(()))
            .boxed_local()
    }
}

fn all(cx: &Cx, kind: Kind) -> Api<DynamicObject> {
    Api::all_with(cx.client.clone(), &kind.resource())
}
