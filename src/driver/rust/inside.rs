//! The boundary between simulator and controller, on the thread that they share.

use std::cell::{Cell, RefCell};
use std::panic;
use std::sync::{Arc, Once};

use super::fatal::{self, Watchdog};
use super::tenant::Tenant;
use super::{seams, spans};
use crate::driver::{Millis, Output};

/// As much as a process's main thread, on which a controller's main future would run.
const STACK_BYTES: usize = 16 << 20;

thread_local! {
    static CURRENT: RefCell<Option<Arc<Tenant>>> = const { RefCell::new(None) };
    /// Whether there is one. This has no destructor, so libc can read it at any point of a thread's life.
    static BELONGS: Cell<bool> = const { Cell::new(false) };
}

/// Runs `run` on a new thread whose randomness all comes from `entropy`.
///
/// The thread must be new, because std and `rand` seed their thread-local state only once.
pub fn on_fresh_thread<T: Send>(entropy: u64, run: impl FnOnce() -> T + Send) -> T {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        report_panics();
        seams::prepare();
        crate::aside::aside(super::runtime::prime_signals);
    });
    let (watchdog, watched) = Watchdog::new();
    let seeded = move || {
        let _watched = watched.on_this_thread();
        seams::seed_thread(entropy);
        let _spans = spans::listen();
        run()
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("simulation".into()).stack_size(STACK_BYTES);
        let thread = thread.spawn_scoped(scope, seeded).expect("the system has a thread to spare");
        watchdog.watch();
        thread.join()
    })
    .unwrap_or_else(|panic| panic::resume_unwind(panic))
}

/// While this lives, what runs on the thread is the controller `tenant`.
pub struct Inside(());

impl Inside {
    pub fn enter(tenant: &Arc<Tenant>, now: Millis) -> Inside {
        belong_to(Some(tenant.clone()));
        fatal::cross_boundary();
        seams::arm(Some(now));
        Inside(())
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        seams::arm(None);
        fatal::cross_boundary();
        belong_to(None);
    }
}

pub fn belong_to(tenant: Option<Arc<Tenant>>) {
    BELONGS.set(tenant.is_some());
    CURRENT.set(tenant);
}

/// Makes this thread the simulator's, even in an exit handler. True if it was a controller's.
pub fn disown() -> bool {
    BELONGS.replace(false)
}

/// The controller that is running on this thread.
pub fn tenant() -> Option<Arc<Tenant>> {
    BELONGS.get().then(|| CURRENT.try_with(|current| current.borrow().clone()).ok())??
}

/// Tells the engine, if a controller is running on this thread.
pub fn report(output: impl FnOnce() -> Output) -> bool {
    tenant().map(|tenant| tenant.service.report(output())).is_some()
}

/// A hook sees panics in detached tasks too, which tokio would swallow.
fn report_panics() {
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let reported = report(|| {
            let message = info.payload_as_str().unwrap_or("a value that is not text");
            let place = info.location().map(|place| format!(" (at {place})")).unwrap_or_default();
            Output::Panicked(format!("{message}{place}"))
        });
        if !reported {
            previous(info);
        }
    }));
}
