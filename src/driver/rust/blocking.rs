//! `spawn_blocking`, made to take turns with the controller's tasks.

use std::cell::RefCell;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::runtime::Builder;

use super::inside::Inside;
use super::seams;
use super::tenant::Tenant;
use crate::driver::Millis;

/// How long, in real time, blocking work may take before the run goes on beside it. It may be
/// waiting for one of the controller's tasks.
const PATIENCE: Duration = Duration::from_secs(2);

/// Holds the blocking thread until the runtime is idle, and then the runtime until that thread ends.
#[derive(Default)]
pub struct Turnstile {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    spawned: u64,
    admitted: u64,
    ended: u64,
    now: Millis,
}

thread_local! {
    static INSIDE: RefCell<Option<Inside>> = const { RefCell::new(None) };
}

impl Turnstile {
    pub fn install(builder: &mut Builder, tenant: &Arc<Tenant>, entropy: u64) -> Arc<Turnstile> {
        let turnstile = Arc::new(Turnstile::default());
        let (spawning, starting, stopping) =
            (turnstile.clone(), turnstile.clone(), turnstile.clone());
        let tenant = tenant.clone();
        builder
            .max_blocking_threads(1)
            .thread_keep_alive(Duration::ZERO)
            // The one hook that tokio calls on the spawning thread.
            .thread_name_fn(move || {
                spawning.state().spawned += 1;
                seams::claim_next_thread();
                "blocking".into()
            })
            .on_thread_start(move || {
                let state = starting
                    .changed
                    .wait_while(starting.state(), |state| state.admitted < state.spawned);
                let state = state.unwrap_or_else(PoisonError::into_inner);
                seams::seed_thread(entropy.wrapping_add(state.spawned));
                INSIDE.set(Some(Inside::enter(&tenant, state.now)));
                seams::allow_real_waits();
            })
            .on_thread_stop(move || {
                INSIDE.set(None);
                stopping.state().ended += 1;
                stopping.changed.notify_all();
            });
        turnstile
    }

    /// Runs the blocking work that is waiting. False if there was none.
    pub fn let_through(&self, now: Millis) -> bool {
        let mut state = self.state();
        if state.admitted == state.spawned {
            return false;
        }
        (state.admitted, state.now) = (state.spawned, now);
        self.changed.notify_all();
        drop(self.changed.wait_timeout_while(state, PATIENCE, |state| state.ended < state.spawned));
        true
    }

    /// Lets a thread that is still held go, to find its runtime gone.
    pub fn open(&self) {
        self.state().admitted = u64::MAX;
        self.changed.notify_all();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
