//! One life of a Rust controller: its runtime, run until it is idle.

use std::cell::{Cell, RefCell};
use std::future::{Future, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::task::LocalSet;

use super::blocking::Turnstile;
use super::inside::Inside;
use super::tenant::Tenant;
use super::{Context, Main, seams, spans};
use crate::driver::activity::Patience;
use crate::driver::{Boot, Driver, Input, Millis, Output};

/// How often in a row a controller's tasks and its own threads may wake each other, at one moment.
const EXCHANGES: u32 = 4;

thread_local! {
    static AWAITING_IDLE: RefCell<Option<Waker>> = const { RefCell::new(None) };
    static IDLE: Cell<bool> = const { Cell::new(false) };
}

pub struct Life {
    /// The set holds the main future, which need not be `Send`. Taken only to be dropped.
    tasks: Option<(LocalSet, Runtime)>,
    tenant: Arc<Tenant>,
    patience: Patience,
    blocking: Arc<Turnstile>,
    now: Millis,
    /// When it last heard or said anything.
    active_at: Millis,
    spoken_to: bool,
    logs: bool,
}

impl Life {
    pub fn new(boot: &Boot, start: impl FnOnce(Context) -> Main) -> std::io::Result<Life> {
        let tenant = Tenant::new(boot);
        let _inside = Inside::enter(&tenant, boot.now);
        let mut builder = Builder::new_current_thread();
        builder.enable_all();
        if seams::OWNS_CLOCK {
            builder
                .on_thread_unpark(|| seams::parked_for().into_iter().for_each(|_| declare_idle()));
        } else {
            builder.start_paused(true).on_thread_park(declare_idle);
        }
        let blocking = Turnstile::install(&mut builder, &tenant, boot.entropy);
        let runtime = builder.build()?;
        let (local, wire) = (LocalSet::new(), tenant.service.clone());
        let main = start(Context { boot: boot.clone(), service: wire.clone() });
        local.spawn_local(async move {
            if let Err(error) = main.await {
                wire.report(Output::Exited(error));
            }
        });
        let (now, logs) = (boot.now, boot.logs);
        Ok(Life {
            tasks: Some((local, runtime)),
            tenant,
            patience: Patience::default(),
            blocking,
            now,
            active_at: now,
            spoken_to: true,
            logs,
        })
    }

    fn run_until_idle(&self, elapsed: Duration) {
        let Some((local, runtime)) = &self.tasks else { return };
        let _inside = Inside::enter(&self.tenant, self.now);
        spans::keep_logs(self.logs);
        IDLE.set(false);
        seams::forget_park();
        let mut catch_up = pin!(async {
            if !seams::OWNS_CLOCK {
                tokio::time::advance(elapsed).await;
            }
        });
        let mut caught_up = false;
        let idle = poll_fn(|context| {
            caught_up = caught_up || catch_up.as_mut().poll(context).is_ready();
            if IDLE.get() {
                return Poll::Ready(());
            }
            AWAITING_IDLE.set(Some(context.waker().clone()));
            Poll::Pending
        });
        runtime.block_on(local.run_until(idle));
    }

    fn run_with_blocking_work(&self, elapsed: Duration) {
        self.run_until_idle(elapsed);
        while self.blocking.let_through(self.now) {
            self.run_until_idle(Duration::ZERO);
        }
    }

    /// Virtual hours pass in an instant, so the threads that it started get their work done first.
    fn keep_up_with_threads(&mut self) {
        let mut exchanges = 0;
        while exchanges < EXCHANGES && self.tenant.has_threads() {
            let started = self.tenant.threads_started();
            self.patience.wait_while(|| self.tenant.has_busy_thread());
            self.run_with_blocking_work(Duration::ZERO);
            exchanges = if self.tenant.threads_started() == started { exchanges + 1 } else { 0 };
        }
    }
}

impl Driver for Life {
    fn send(&mut self, input: Input) {
        self.spoken_to = true;
        self.tenant.service.deliver(input);
    }

    fn run(&mut self, now: Millis, outputs: &mut Vec<Output>) -> Option<Millis> {
        let elapsed = Duration::from_millis(now - std::mem::replace(&mut self.now, now));
        let _environment = self.tenant.environment().impose();
        self.run_with_blocking_work(elapsed);
        self.keep_up_with_threads();
        self.tenant.service.drain(outputs);
        if std::mem::take(&mut self.spoken_to) || !outputs.is_empty() {
            self.active_at = now;
        }
        if seams::OWNS_CLOCK {
            seams::parked_for().flatten().map(|wait| now + wait)
        } else {
            // Tokio does not tell its next timer, so look again after a growing share of the quiet.
            Some(now + 1 + (now - self.active_at) / 64)
        }
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        let Some((local, runtime)) = self.tasks.take() else { return };
        let _inside = Inside::enter(&self.tenant, self.now);
        // A real crash runs no destructors, so neither their panics nor their requests count.
        let _ = catch_unwind(AssertUnwindSafe(|| {
            let _context = runtime.enter();
            drop(local);
        }));
        runtime.shutdown_background();
        self.blocking.open();
    }
}

fn declare_idle() {
    if let Some(waker) = AWAITING_IDLE.take() {
        IDLE.set(true);
        waker.wake();
    }
}

/// Has tokio set up its process-wide signal tables, so that no run is the one to do it.
///
/// `shutdown_on_signal` then works in a controller, yet Ctrl-C still ends the process.
pub fn prime_signals() {
    if let Ok(runtime) = Builder::new_current_thread().enable_all().build() {
        use tokio::signal::unix::{SignalKind, signal};
        let _context = runtime.enter();
        seams::keeping_signal_handlers(|| {
            drop([SignalKind::interrupt(), SignalKind::terminate()].map(signal))
        });
    }
}
