//! Two copies of a controller that share a Lease, with the timings of client-go's election.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::api::{Api, Patch, PatchParams};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::watcher;
use kube::{Client, ResourceExt};
use kube_settle::{Context, Sim};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

const DURATION: Duration = Duration::from_secs(15);
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(2);

struct Candidate {
    leases: Api<Lease>,
    name: String,
    /// The version of the Lease that it last saw, and since when.
    seen: (Option<String>, Instant),
}

impl Candidate {
    async fn claim(&mut self) -> kube::Result<bool> {
        let old = self.leases.get_opt("copier").await?;
        let version = old.as_ref().and_then(Lease::resource_version);
        if version != self.seen.0 {
            self.seen = (version.clone(), Instant::now());
        }
        let holder = old.and_then(|lease| lease.spec?.holder_identity);
        if holder.is_some_and(|holder| holder != self.name) && self.seen.1.elapsed() < DURATION {
            return Ok(false);
        }
        let new = json!({
            "metadata": {"name": "copier", "resourceVersion": version},
            "spec": {"holderIdentity": self.name, "renewTime": format!("{:.6}", jiff::Timestamp::now())},
        });
        let (new, params) = (serde_json::from_value(new).unwrap(), Default::default());
        match version {
            Some(_) => self.leases.replace("copier", &params, &new).await.map(|_| true),
            None => self.leases.create(&params, &new).await.map(|_| true),
        }
    }

    async fn win(&mut self) {
        while !self.claim().await.unwrap_or_default() {
            sleep(RETRY).await;
        }
    }

    async fn hold(&mut self) {
        while timeout(RENEW_DEADLINE, self.win()).await.is_ok() {
            sleep(RETRY).await;
        }
    }
}

async fn copy(client: Client) {
    let reconcile = |map: Arc<ConfigMap>, secrets: Arc<Api<Secret>>| async move {
        let copy = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": map.name_any()}, "stringData": map.data});
        secrets.patch(&map.name_any(), &PatchParams::apply("copier"), &Patch::Apply(copy)).await?;
        kube::Result::Ok(Action::await_change())
    };
    let secrets = Arc::new(Api::default_namespaced(client.clone()));
    Controller::new(Api::default_namespaced(client), watcher::Config::default().labels("bucket"))
        .run(reconcile, |_, _: &kube::Error, _| Action::requeue(RETRY), secrets)
        .for_each(|_| async {})
        .await;
}

async fn lead(cx: Context) -> Result<(), &'static str> {
    let leases = Api::default_namespaced(cx.client());
    let mut candidate = Candidate { leases, name: cx.name().into(), seen: (None, Instant::now()) };
    candidate.win().await;
    futures::future::select(Box::pin(candidate.hold()), Box::pin(copy(cx.client()))).await;
    Err("it lost the lease")
}

fn election() -> Sim {
    crate::file("election")
}

#[test]
fn the_standby_takes_over_and_no_fault_raises_an_alarm() {
    election().controller("copier", lead).fuzz(100);
}

#[test]
fn a_standby_that_does_not_stand_by_is_caught() {
    let eager = |cx: Context| futures::future::join(copy(cx.client()), lead(cx));
    let report =
        election().controller("copier", move |cx| async move { eager(cx).await.1 }).try_run();
    assert_eq!(report.unwrap().failed_checks(), ["only the leader writes"]);
}
