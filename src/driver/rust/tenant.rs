//! What all threads of one life of a controller share.

use std::path::Path;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Service;
use super::seams::Environment;
use crate::driver::{Boot, activity, environment};

pub struct Tenant {
    pub service: Service,
    environment: Mutex<&'static Environment>,
    /// The threads that it has started itself, by their ids, which are 0 until they run.
    threads: Mutex<Vec<Arc<AtomicI32>>>,
    threads_started: AtomicUsize,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Tenant {
    pub fn new(boot: &Boot) -> Arc<Tenant> {
        // Whatever looks for a kubeconfig, or for a cloud's credentials, finds none.
        let own = [("HOME", "/nonexistent".as_ref()), ("KUBECONFIG", "/dev/null".as_ref())];
        Arc::new(Tenant {
            service: Service::default(),
            environment: Mutex::new(Environment::of(environment::of(boot, &own))),
            threads: Mutex::default(),
            threads_started: AtomicUsize::new(0),
        })
    }

    pub fn environment(&self) -> MutexGuard<'_, &'static Environment> {
        lock(&self.environment)
    }

    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    pub fn add_thread(&self, id: Arc<AtomicI32>) {
        lock(&self.threads).push(id);
        self.threads_started.fetch_add(1, Ordering::Relaxed);
    }

    pub fn threads_started(&self) -> usize {
        self.threads_started.load(Ordering::Relaxed)
    }

    pub fn has_threads(&self) -> bool {
        !lock(&self.threads).is_empty()
    }

    pub fn has_busy_thread(&self) -> bool {
        let mut any = false;
        lock(&self.threads).retain(|id| {
            let busy = match id.load(Ordering::Relaxed) {
                0 => Some(true),
                id => activity::is_busy(Path::new(&format!("/proc/self/task/{id}"))),
            };
            any |= busy == Some(true);
            busy.is_some()
        });
        any
    }
}
