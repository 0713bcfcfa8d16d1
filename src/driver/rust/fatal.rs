//! What a controller can do that its process does not survive.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

/// Sets how many real seconds a controller may run without going idle. 0 is for ever.
pub const PATIENCE_VARIABLE: &str = "SETTLE_HANG_SECONDS";
const PATIENCE_SECONDS: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Fatal {
    #[error("a controller called process::exit")]
    Exit,
    #[error("a controller aborted its process, as a stack overflow does")]
    Abort,
    #[error(
        "a controller spins or blocks without ever awaiting (if it is only slow, raise {PATIENCE_VARIABLE})"
    )]
    Hang,
}

static LAST_WORDS: OnceLock<fn(Fatal)> = OnceLock::new();

/// Sets what is done just before the process ends. The first call stands.
pub fn on_fatal(last_words: fn(Fatal)) {
    let _ = LAST_WORDS.set(last_words);
}

pub(super) fn end(fatal: Fatal) -> ! {
    use std::io::Write;
    // Several runs may come here at once. The first decides, and the others wait for the end.
    static ENDING: Mutex<()> = Mutex::new(());
    let _alone = ENDING.lock();
    if let Some(last_words) = LAST_WORDS.get() {
        last_words(fatal);
    }
    let _ = writeln!(std::io::stderr(), "{fatal}");
    super::seams::exit_at_once(101)
}

thread_local! {
    /// Counts entries into controllers and returns from them, and so is odd while one runs.
    static CROSSINGS: RefCell<Option<Arc<AtomicU64>>> = const { RefCell::new(None) };
}

pub(super) fn cross_boundary() {
    let _ = CROSSINGS.try_with(|count| {
        count.borrow().as_ref().map(|count| count.fetch_add(1, Ordering::Relaxed))
    });
}

pub(super) struct Watchdog(Arc<AtomicU64>, Receiver<()>, u32);

pub(super) struct Watched(Arc<AtomicU64>, Sender<()>);

impl Watchdog {
    pub fn new() -> (Watchdog, Watched) {
        let (crossings, (alive, ended)) = (Arc::<AtomicU64>::default(), mpsc::channel());
        (Watchdog(crossings.clone(), ended, patience_seconds()), Watched(crossings, alive))
    }

    /// Returns when the watched thread ends. It counts its own waits, not the clock, so that a
    /// stop in a debugger is no hang.
    pub fn watch(self) {
        let (mut last, mut stuck_for) = (0, 0);
        while self.1.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
            let crossings = self.0.load(Ordering::Relaxed);
            stuck_for = if crossings % 2 == 1 && crossings == last { stuck_for + 1 } else { 0 };
            last = crossings;
            if stuck_for > 0 && stuck_for == self.2 {
                end(Fatal::Hang);
            }
        }
    }
}

impl Watched {
    /// The watch lasts until the result is dropped.
    pub fn on_this_thread(self) -> impl Sized {
        CROSSINGS.set(Some(self.0));
        self.1
    }
}

pub fn patience_seconds() -> u32 {
    std::env::var(PATIENCE_VARIABLE)
        .ok()
        .and_then(|seconds| seconds.parse().ok())
        .unwrap_or(PATIENCE_SECONDS)
}
