//! Whether threads that we do not schedule have work to do, as Linux tells it.
//!
//! A thread that waits for a core counts as busy, so a loaded machine makes a run slower, and
//! leaves its verdict alone. Where there is no `/proc`, nothing is ever seen to be busy.

use std::path::Path;
use std::time::Duration;

const PAUSE: Duration = Duration::from_micros(500);
/// About two seconds' worth.
const LOOKS: u32 = 3000;

/// Whether the thread with this folder in `/proc` is running or about to. None if it is gone.
pub fn is_busy(thread: &Path) -> Option<bool> {
    let stat = std::fs::read(thread.join("stat")).ok()?;
    // The state follows the name, which is in brackets and may hold anything.
    let name_end = stat.iter().rposition(|byte| *byte == b')')?;
    Some(matches!(stat.get(name_end + 2), Some(b'R' | b'D')))
}

/// Waits for threads to rest, but not again and again for one that never does.
#[derive(Default)]
pub struct Patience {
    spent: bool,
}

impl Patience {
    pub fn wait_while(&mut self, mut busy: impl FnMut() -> bool) {
        let mut looks_left = if self.spent { 0 } else { LOOKS };
        self.spent = busy();
        while self.spent && looks_left > 0 {
            std::thread::sleep(PAUSE);
            (self.spent, looks_left) = (busy(), looks_left - 1);
        }
    }
}
