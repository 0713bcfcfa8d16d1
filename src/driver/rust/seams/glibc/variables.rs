//! Each controller has an environment of its own, and so have the programs that it starts.

use std::cell::Cell;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;

use super::super::environment::{Environment, environ};
use crate::driver::environment::Variables;
use crate::driver::rust::inside::tenant;

type List = *const *mut c_char;

/// The entries of a list that is null or ends in null.
unsafe fn entries<'a>(list: List) -> impl Iterator<Item = &'a [u8]> {
    // SAFETY: nothing is read past the null, and each entry before it is a C string.
    unsafe {
        let places = (0..).map_while(move |index| list.wrapping_add(index).as_ref());
        let entries = places.take_while(|entry| !entry.is_null());
        entries.map(|entry| CStr::from_ptr(*entry).to_bytes())
    }
}

unsafe fn text<'a>(text: *const c_char) -> &'a OsStr {
    // SAFETY: the caller gives a C string.
    OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes())
}

/// Allocators call this as they start, so it does not look for glibc's own, which may allocate.
#[unsafe(no_mangle)]
unsafe extern "C" fn getenv(name: *const c_char) -> *mut c_char {
    // SAFETY: the caller gives a C string, as glibc requires too. Both lists end in null.
    unsafe {
        let list = tenant().map_or(environ, |tenant| tenant.environment().as_ptr());
        let name = text(name).as_bytes();
        let value = entries(list).find_map(|entry| entry.strip_prefix(name)?.strip_prefix(b"="));
        value.map_or(std::ptr::null_mut(), |value| value.as_ptr().cast_mut().cast())
    }
}

/// Edits the environment of the controller that this thread belongs to, if there is one.
fn edit(change: impl FnOnce(&mut Variables)) -> Option<c_int> {
    let tenant = tenant()?;
    let mut environment = tenant.environment();
    let mut variables = environment.variables.clone();
    change(&mut variables);
    *environment = Environment::of(variables);
    Some(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn setenv(name: *const c_char, value: *const c_char, replace: c_int) -> c_int {
    type Setenv = unsafe extern "C" fn(*const c_char, *const c_char, c_int) -> c_int;
    // SAFETY: the caller gives C strings, as glibc requires too.
    unsafe {
        let edited = edit(|variables| {
            if replace != 0 || !variables.contains_key(text(name)) {
                variables.insert(text(name).into(), text(value).into());
            }
        });
        edited.unwrap_or_else(|| real!(c"setenv" as Setenv)(name, value, replace))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn unsetenv(name: *const c_char) -> c_int {
    type Unsetenv = unsafe extern "C" fn(*const c_char) -> c_int;
    // SAFETY: the caller gives a C string, as glibc requires too.
    unsafe {
        let edited = edit(|variables| drop(variables.remove(text(name))));
        edited.unwrap_or_else(|| real!(c"unsetenv" as Unsetenv)(name))
    }
}

/// `std::process::Command` hands on this process's variables. The controller's take their place.
#[unsafe(no_mangle)]
unsafe extern "C" fn posix_spawnp(
    id: *mut libc::pid_t,
    file: *const c_char,
    actions: *const c_void,
    attributes: *const c_void,
    arguments: List,
    variables: List,
) -> c_int {
    type Spawn = unsafe extern "C" fn(
        *mut libc::pid_t,
        *const c_char,
        *const c_void,
        *const c_void,
        List,
        List,
    ) -> c_int;
    // SAFETY: all lists end in null, and the new one outlives the call. The rest passes unchanged.
    unsafe {
        let own = tenant().map(|tenant| tenant.environment().as_ptr());
        let replaced =
            own.filter(|own| *own != environ).map(|own| replace_ours(variables, environ, own));
        let variables = replaced.as_ref().map_or(variables, Vec::as_ptr);
        real!(c"posix_spawnp" as Spawn)(id, file, actions, attributes, arguments, variables)
    }
}

thread_local! {
    /// In the child of a controller's fork: its parent's variables, and the controller's.
    static AT_FORK: Cell<Option<[List; 2]>> = const { Cell::new(None) };
}

/// For some options std forks instead, and points `environ` at the program's variables.
#[unsafe(no_mangle)]
unsafe extern "C" fn fork() -> libc::pid_t {
    // SAFETY: `environ` is only read, and `fork` takes nothing.
    unsafe {
        let own = tenant().map(|tenant| tenant.environment().as_ptr());
        AT_FORK.set(
            own.filter(|own| *own != environ).map(|own| [environ.cast_const(), own.cast_const()]),
        );
        let id = real!(c"fork" as unsafe extern "C" fn() -> libc::pid_t)();
        AT_FORK.set(AT_FORK.get().filter(|_| id == 0));
        id
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn execvp(file: *const c_char, arguments: List) -> c_int {
    // SAFETY: all lists end in null, and the new one outlives the call. glibc can allocate after a fork.
    unsafe {
        let replaced = AT_FORK.get().map(|[ours, own]| replace_ours(environ, ours, own));
        let variables = replaced.as_ref().map_or(environ.cast_const(), Vec::as_ptr);
        libc::execvpe(file, arguments.cast(), variables.cast())
    }
}

/// `given`, with what it inherited from `ours` exchanged for `own`.
unsafe fn replace_ours(given: List, ours: List, own: List) -> Vec<*mut c_char> {
    fn name(entry: &[u8]) -> Option<&[u8]> {
        entry.split(|byte| *byte == b'=').next()
    }
    // SAFETY: the caller gives lists that end in null.
    unsafe {
        let is_ours = |entry: &&[u8]| entries(ours).any(|ours| ours == *entry);
        let added: Vec<&[u8]> = entries(given).filter(|entry| !is_ours(entry)).collect();
        let rest = entries(own).filter(|own| added.iter().all(|added| name(added) != name(own)));
        let all = rest.chain(added.iter().copied()).map(|entry| entry.as_ptr().cast_mut().cast());
        all.chain([std::ptr::null_mut()]).collect()
    }
}
