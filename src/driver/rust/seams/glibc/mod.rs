//! Functions that stand in for glibc's own, in any binary that links this crate.

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_uint, c_void};

use super::{NOW, PARKED_FOR, REAL_WAITS, draw};
use crate::driver::{EPOCH_SECONDS, Millis};

/// ahash keeps the keys that it draws first, which could be before any run.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = super::fix_ahash;

/// glibc's own function of this name and type.
macro_rules! real {
    ($name:literal as $signature:ty) => {{
        use std::sync::atomic::{AtomicPtr, Ordering};
        static FOUND: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        let mut function = FOUND.load(Ordering::Relaxed);
        if function.is_null() {
            function = libc::dlsym(libc::RTLD_NEXT, $name.as_ptr());
            FOUND.store(function, Ordering::Relaxed);
        }
        std::mem::transmute::<*mut c_void, $signature>(function)
    }};
}

mod network;
mod threads;
mod variables;

#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut c_void, length: usize, flags: c_uint) -> isize {
    // SAFETY: the caller gives a buffer of that length, as glibc requires too.
    unsafe {
        if !buffer.is_null() && draw(std::slice::from_raw_parts_mut(buffer.cast(), length)) {
            return length as isize;
        }
        real!(c"syscall" as unsafe extern "C" fn(c_long, ...) -> c_long)(
            libc::SYS_getrandom,
            buffer,
            length,
            flags,
        ) as isize
    }
}

/// getrandom 0.2, under rand 0.8, makes the system call itself, with no flags. So does mimalloc,
/// with a flag, whenever its heap grows: that must not take from the run's entropy.
///
/// Linux passes variadic integers as it does fixed ones.
#[unsafe(no_mangle)]
unsafe extern "C" fn syscall(
    number: c_long,
    a: c_long,
    b: c_long,
    c: c_long,
    d: c_long,
    e: c_long,
    f: c_long,
) -> c_long {
    // SAFETY: for this call `a` and `b` are a buffer and its length. All others pass unchanged.
    unsafe {
        if number == libc::SYS_getrandom
            && a != 0
            && c as c_uint == 0
            && draw(std::slice::from_raw_parts_mut(a as *mut u8, b as usize))
        {
            return b;
        }
        real!(c"syscall" as unsafe extern "C" fn(c_long, ...) -> c_long)(number, a, b, c, d, e, f)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: libc::clockid_t, time: *mut libc::timespec) -> c_int {
    let reading = NOW.get().and_then(|now| match clock {
        libc::CLOCK_REALTIME | libc::CLOCK_REALTIME_COARSE => {
            Some((EPOCH_SECONDS, now, count_reading()))
        }
        libc::CLOCK_MONOTONIC
        | libc::CLOCK_MONOTONIC_RAW
        | libc::CLOCK_MONOTONIC_COARSE
        | libc::CLOCK_BOOTTIME => (!REAL_WAITS.get()).then_some((0, now, 0)),
        _ => None,
    });
    // SAFETY: the caller gives a place for the time, as glibc requires too.
    unsafe {
        let Some((base, now, nanos)) = reading else {
            return real!(
                c"clock_gettime"
                    as unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> c_int
            )(clock, time);
        };
        (*time).tv_sec = (base + (now / 1000) as i64) as _;
        (*time).tv_nsec = (now % 1000 * 1_000_000 + nanos) as _;
    }
    0
}

/// Each reading of the wall clock is a nanosecond later than it would be, since names are made from it.
fn count_reading() -> u64 {
    thread_local! {
        static READINGS: Cell<u64> = const { Cell::new(0) };
    }
    READINGS.set((READINGS.get() + 1) % 1_000_000);
    READINGS.get()
}

/// Tokio parks here with the time to its next timer, which it tells in no other way.
#[unsafe(no_mangle)]
unsafe extern "C" fn epoll_wait(
    poller: c_int,
    events: *mut libc::epoll_event,
    most: c_int,
    timeout: c_int,
) -> c_int {
    if NOW.get().is_some() && !REAL_WAITS.get() {
        if timeout != 0 {
            PARKED_FOR.set(Some(Millis::try_from(timeout).ok()));
        }
        return 0;
    }
    // SAFETY: the arguments pass unchanged.
    unsafe {
        real!(
            c"epoll_wait"
                as unsafe extern "C" fn(c_int, *mut libc::epoll_event, c_int, c_int) -> c_int
        )(poller, events, most, timeout)
    }
}
