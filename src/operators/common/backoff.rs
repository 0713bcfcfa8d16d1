//! Retry delays that grow for each object, as controller-runtime's do.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::runtime::controller::Action;

const FIRST: Duration = Duration::from_millis(5);
const LONGEST: Duration = Duration::from_secs(1000);

/// The next delay of each object whose last reconcile failed, by UID.
#[derive(Default)]
pub struct Backoff(Mutex<BTreeMap<Option<String>, Duration>>);

impl Backoff {
    /// Retries after twice as long as the last time.
    pub fn failed(&self, object: &ObjectMeta) -> Action {
        let mut delays = self.0.lock().unwrap();
        let next = delays.entry(object.uid.clone()).or_insert(FIRST);
        Action::requeue(std::mem::replace(next, LONGEST.min(*next * 2)))
    }

    /// Starts the object's delays afresh.
    pub fn succeeded(&self, object: &ObjectMeta) {
        self.0.lock().unwrap().remove(&object.uid);
    }
}
