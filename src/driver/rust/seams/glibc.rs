//! Functions that stand in for glibc's own, in any binary that links this crate.

use std::cell::Cell;
use std::ffi::{c_int, c_long, c_uint, c_void};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::atomic::{AtomicPtr, Ordering};

use super::{NOW, PARKED_FOR, REAL_WAITS, draw};
use crate::driver::rust::inside::report;
use crate::driver::{EPOCH_SECONDS, Millis, Output};

/// ahash keeps the keys that it draws first, which could be before any run.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = super::fix_ahash;

/// glibc's own function of this name and type.
macro_rules! real {
    ($name:literal as $signature:ty) => {{
        static FOUND: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
        let mut function = FOUND.load(Ordering::Relaxed);
        if function.is_null() {
            function = libc::dlsym(libc::RTLD_NEXT, $name.as_ptr());
            FOUND.store(function, Ordering::Relaxed);
        }
        std::mem::transmute::<*mut c_void, $signature>(function)
    }};
}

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

/// A controller that loads a kubeconfig itself must not reach the cluster that it names.
#[unsafe(no_mangle)]
unsafe extern "C" fn connect(
    socket: c_int,
    address: *const libc::sockaddr,
    length: libc::socklen_t,
) -> c_int {
    // SAFETY: the caller gives an address of its family's type, as glibc requires too.
    unsafe {
        if let Some(address) = NOW.get().and_then(|_| internet_address(address)) {
            report(|| Output::Escaped(address.to_string()));
            *libc::__errno_location() = libc::ENETUNREACH;
            return -1;
        }
        real!(
            c"connect"
                as unsafe extern "C" fn(c_int, *const libc::sockaddr, libc::socklen_t) -> c_int
        )(socket, address, length)
    }
}

unsafe fn internet_address(address: *const libc::sockaddr) -> Option<SocketAddr> {
    // SAFETY: the family says which type of address this is.
    unsafe {
        match c_int::from(address.as_ref()?.sa_family) {
            libc::AF_INET => {
                let address = address.cast::<libc::sockaddr_in>().read_unaligned();
                Some(
                    (
                        Ipv4Addr::from(u32::from_be(address.sin_addr.s_addr)),
                        u16::from_be(address.sin_port),
                    )
                        .into(),
                )
            }
            libc::AF_INET6 => {
                let address = address.cast::<libc::sockaddr_in6>().read_unaligned();
                Some(
                    (Ipv6Addr::from(address.sin6_addr.s6_addr), u16::from_be(address.sin6_port))
                        .into(),
                )
            }
            _ => None,
        }
    }
}
