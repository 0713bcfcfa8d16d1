//! A thread that a controller starts belongs to that controller.

use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use super::super::NEXT_THREAD_IS_OURS;
use crate::driver::rust::inside::{belong_to, tenant};
use crate::driver::rust::tenant::Tenant;

/// `pthread_exit` unwinds through it.
type Start = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create =
    unsafe extern "C" fn(*mut libc::pthread_t, *const c_void, Start, *mut c_void) -> c_int;

struct Birth {
    tenant: Arc<Tenant>,
    id: Arc<AtomicI32>,
    start: Start,
    argument: *mut c_void,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut libc::pthread_t,
    attributes: *const c_void,
    start: Start,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: the new thread takes the box back, or we do if there is none. The rest passes unchanged.
    unsafe {
        let create = real!(c"pthread_create" as Create);
        let is_ours = NEXT_THREAD_IS_OURS.replace(false);
        let Some(tenant) = tenant().filter(|_| !is_ours) else {
            return create(thread, attributes, start, argument);
        };
        let id = Arc::<AtomicI32>::default();
        let birth = Birth { tenant: tenant.clone(), id: id.clone(), start, argument };
        let birth = Box::into_raw(Box::new(birth));
        let error = create(thread, attributes, begin, birth.cast());
        if error == 0 {
            tenant.add_thread(id)
        } else {
            drop(Box::from_raw(birth))
        }
        error
    }
}

unsafe extern "C-unwind" fn begin(birth: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` made the box for this thread alone. Nothing is left to drop when
    // the thread's own function is called.
    unsafe {
        let (start, argument) = Box::from_raw(birth.cast::<Birth>()).move_in();
        start(argument)
    }
}

impl Birth {
    fn move_in(self) -> (Start, *mut c_void) {
        belong_to(Some(self.tenant));
        // SAFETY: this call has no arguments, and cannot fail.
        self.id.store(unsafe { libc::syscall(libc::SYS_gettid) } as i32, Ordering::Relaxed);
        (self.start, self.argument)
    }
}
