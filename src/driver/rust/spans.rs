//! Sees reconciles and log lines, through the tracing that kube-runtime and controllers emit.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Write};
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smol_str::format_smolstr;
use tracing::dispatcher::DefaultGuard;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::Interest;
use tracing::{Dispatch, Event, Level, Metadata, Subscriber};
use tracing_core::span::Current;

use super::inside::report;
use crate::driver::{Activity, Output};
use crate::json::Text;

/// The span that kube-runtime opens around each reconcile.
const RECONCILE_SPAN: &str = "reconciling object";

#[derive(Default)]
struct Spans {
    made: u32,
    /// The handles to each open span.
    open: FxHashMap<u32, (u32, &'static Metadata<'static>)>,
    entered: Vec<u32>,
}

thread_local! {
    static SPANS: RefCell<Spans> = RefCell::default();
    static KEEP_LOGS: Cell<bool> = const { Cell::new(false) };
}

/// Listens on this thread until the guard is dropped.
pub fn listen() -> DefaultGuard {
    // With only one dispatcher alive, tracing disables a callsite that another thread reaches first.
    static LISTENERS: LazyLock<[Dispatch; 2]> =
        LazyLock::new(|| [Listener, Listener].map(Dispatch::new));
    tracing::dispatcher::set_default(&LISTENERS[0])
}

pub fn keep_logs(keep: bool) {
    KEEP_LOGS.set(keep);
}

/// The reconcile whose code is running, or 0.
pub fn current_reconcile() -> u32 {
    SPANS.with_borrow(|spans| spans.entered.last().copied().unwrap_or_default())
}

struct Listener;

fn number(id: &Id) -> u32 {
    id.into_u64() as u32
}

impl Subscriber for Listener {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        let wanted = if metadata.is_span() {
            metadata.name() == RECONCILE_SPAN
        } else {
            *metadata.level() <= Level::INFO
        };
        if wanted { Interest::sometimes() } else { Interest::never() }
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        if metadata.is_span() {
            metadata.name() == RECONCILE_SPAN
        } else {
            KEEP_LOGS.get() && *metadata.level() <= Level::INFO
        }
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let reconcile = SPANS.with_borrow_mut(|spans| {
            spans.made += 1;
            spans.open.insert(spans.made, (1, attributes.metadata()));
            spans.made
        });
        let (mut object, mut reason) = (Text::default(), Text::default());
        attributes.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "object.ref" => object = format_smolstr!("{value:?}"),
            "object.reason" => reason = format_smolstr!("{value:?}"),
            _ => {}
        });
        report(|| Output::Did(Activity::Began { reconcile, object, reason }));
        Id::from_u64(reconcile.into())
    }

    fn event(&self, event: &Event<'_>) {
        if !self.enabled(event.metadata()) {
            return;
        }
        let mut line = event.metadata().level().to_string();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(line, " {value:?}"),
                name => write!(line, " {name}={value:?}"),
            };
        });
        report(|| Output::Did(Activity::Log { reconcile: current_reconcile(), line }));
    }

    fn enter(&self, id: &Id) {
        SPANS.with_borrow_mut(|spans| spans.entered.push(number(id)));
    }

    fn exit(&self, _: &Id) {
        SPANS.with_borrow_mut(|spans| spans.entered.pop());
    }

    fn current_span(&self) -> Current {
        let reconcile = current_reconcile();
        let metadata =
            SPANS.with_borrow(|spans| spans.open.get(&reconcile).map(|(_, metadata)| *metadata));
        metadata.map_or_else(Current::none, |metadata| {
            Current::new(Id::from_u64(reconcile.into()), metadata)
        })
    }

    fn clone_span(&self, id: &Id) -> Id {
        SPANS.with_borrow_mut(|spans| {
            spans.open.get_mut(&number(id)).map(|(handles, _)| *handles += 1)
        });
        id.clone()
    }

    fn try_close(&self, id: Id) -> bool {
        let reconcile = number(&id);
        let closed = SPANS.with_borrow_mut(|spans| {
            let Some((handles, _)) = spans.open.get_mut(&reconcile) else { return false };
            *handles -= 1;
            *handles == 0 && spans.open.remove(&reconcile).is_some()
        });
        closed && report(|| Output::Did(Activity::Ended { reconcile }))
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}
}
