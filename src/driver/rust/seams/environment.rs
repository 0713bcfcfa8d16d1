//! A controller's environment, in the form that libc hands out.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::driver::environment::Variables;

unsafe extern "C" {
    pub(super) static mut environ: *mut *mut c_char;
}

static ALONE: AtomicBool = AtomicBool::new(false);

/// Promises that this process makes one run at a time, and does nothing beside it.
pub fn dedicate_process() {
    ALONE.store(true, Ordering::Relaxed);
}

/// Each is made once and kept for ever, because C code may keep what `getenv` returns.
pub struct Environment {
    pub(super) variables: Variables,
    /// `NAME=value` for each, and then null.
    entries: Box<[AtomicPtr<c_char>]>,
}

impl Environment {
    pub fn of(variables: Variables) -> &'static Environment {
        static ALL: Mutex<BTreeMap<Variables, &Environment>> = Mutex::new(BTreeMap::new());
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        all.entry(variables).or_insert_with_key(|variables| {
            let entries = variables.iter().filter_map(|(name, value)| {
                CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()).ok()
            });
            let entries = entries.map(CString::into_raw).chain([std::ptr::null_mut()]);
            let entries = entries.map(AtomicPtr::new).collect();
            Box::leak(Box::new(Environment { variables: variables.clone(), entries }))
        })
    }

    pub(super) fn as_ptr(&self) -> *mut *mut c_char {
        self.entries.as_ptr().cast_mut().cast()
    }

    /// `std::env::vars` calls no function that we could stand in for. So in a dedicated process,
    /// this is the environment of all threads until the result is dropped.
    pub fn impose(&'static self) -> Option<Imposed> {
        // SAFETY: no other thread of a dedicated process changes the environment, and one that
        // reads it gets either of two lists that are never freed.
        let swap = || Imposed(unsafe { (&raw mut environ).replace(self.as_ptr()) });
        ALONE.load(Ordering::Relaxed).then(swap)
    }
}

pub struct Imposed(*mut *mut c_char);

impl Drop for Imposed {
    fn drop(&mut self) {
        // SAFETY: as in `impose`.
        unsafe { environ = self.0 }
    }
}
