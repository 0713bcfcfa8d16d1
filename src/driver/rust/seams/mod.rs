//! Where a controller would meet the real world: entropy, clocks, signals, the environment and
//! the network.
//!
//! All of the crate's `unsafe` is here. A thread is *armed* while a controller's tasks run on it.
//! A thread that a controller starts has real time and entropy, but its environment and its lack of
//! a network. Every other thread gets the real thing.

mod environment;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc;

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicUsize, Ordering};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub use self::environment::{Environment, dedicate_process};
use super::fatal::{self, Fatal};
use super::inside::disown;
use crate::driver::Millis;

/// Whether libc's clocks and entropy are ours. Elsewhere only tokio's clock is virtual.
pub const OWNS_CLOCK: bool = cfg!(all(target_os = "linux", target_env = "gnu"));

// None of these has a destructor, so libc can read them at any point of a thread's life.
thread_local! {
    /// The virtual time, on an armed thread.
    static NOW: Cell<Option<Millis>> = const { Cell::new(None) };
    static ENTROPY: RefCell<Option<ChaCha8Rng>> = const { RefCell::new(None) };
    static PARKED_FOR: Cell<Option<Option<Millis>>> = const { Cell::new(None) };
    static REAL_WAITS: Cell<bool> = const { Cell::new(false) };
    static NEXT_THREAD_IS_OURS: Cell<bool> = const { Cell::new(false) };
}

pub fn arm(now: Option<Millis>) {
    NOW.set(now);
}

/// Leaves this thread the real monotonic clock, against which the kernel measures timed waits.
pub fn allow_real_waits() {
    REAL_WAITS.set(true);
}

/// Says that the thread which this one is about to start is not one of the controller's own.
pub fn claim_next_thread() {
    NEXT_THREAD_IS_OURS.set(true);
}

/// If the runtime has run out of work: how long it would sleep, unless that is for ever.
pub fn parked_for() -> Option<Option<Millis>> {
    PARKED_FOR.get()
}

pub fn forget_park() {
    PARKED_FOR.set(None);
}

/// Seeds all that a controller on this thread can draw from. The thread must be new.
pub fn seed_thread(entropy: u64) {
    let mut source = ChaCha8Rng::seed_from_u64(entropy);
    fastrand::seed(source.next_u64());
    ENTROPY.set(Some(source));
    // Has std draw its map keys now, before the simulator makes a map while unarmed.
    arm(Some(0));
    let _ = std::hash::RandomState::new();
    arm(None);
}

/// Fills `bytes` from the run's entropy. False on a thread that is not armed.
fn draw(bytes: &mut [u8]) -> bool {
    NOW.get().is_some()
        && ENTROPY.with_borrow_mut(|source| {
            source.as_mut().map(|source| source.fill_bytes(bytes)).is_some()
        })
}

/// Sets up what is process-wide.
pub fn prepare() {
    fix_ahash();
    // SAFETY: the handlers are plain functions that live as long as the process.
    unsafe {
        libc::atexit(on_exit);
        libc::signal(libc::SIGABRT, on_abort as extern "C" fn(libc::c_int) as libc::sighandler_t);
    }
}

/// kube's stores hash with ahash, which mixes process-wide keys with a counter based on addresses.
extern "C" fn fix_ahash() {
    struct Source(AtomicUsize);

    impl ahash::random_state::RandomSource for Source {
        fn gen_hasher_seed(&self) -> usize {
            let mut bytes = [0; size_of::<usize>()];
            if draw(&mut bytes) {
                usize::from_le_bytes(bytes)
            } else {
                self.0.fetch_add(1, Ordering::Relaxed)
            }
        }
    }

    // Fails if it was set before, by this function or by the user; divergence is then detected.
    let _ = ahash::random_state::set_random_source(Source(AtomicUsize::new(0)));
    ENTROPY.set(Some(ChaCha8Rng::seed_from_u64(0)));
    arm(Some(0));
    let _ = ahash::RandomState::new();
    arm(None);
}

extern "C" fn on_exit() {
    if disown() {
        arm(None);
        fatal::end(Fatal::Exit);
    }
}

/// A stack overflow, a failed allocation and a panic that cannot unwind all come here.
extern "C" fn on_abort(_: libc::c_int) {
    if disown() {
        arm(None);
        fatal::end(Fatal::Abort);
    }
}

/// Ends the process from within an exit handler, where `process::exit` must not be called.
pub fn exit_at_once(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

/// Runs `work`, and then puts back the handlers that SIGINT and SIGTERM had.
pub fn keeping_signal_handlers(work: impl FnOnce()) {
    // SAFETY: a zeroed `sigaction` is valid, and each is handed back just as libc filled it in.
    unsafe {
        let saved = [libc::SIGINT, libc::SIGTERM].map(|signal| {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &raw mut action);
            (signal, action)
        });
        work();
        for (signal, action) in saved {
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    }
}
