//! The reference operators are ordinary programs: they show the same bugs on a real API server.

#[path = "../support/mod.rs"]
mod support;

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use kube_settle::Json;
use support::{Api, Call, Client, Process, RealCluster, eventually};

const PODS: &str = "/api/v1/namespaces/default/pods";
const CLUSTER: &str = "/apis/apps.kubeblocks.io/v1/namespaces/default/clusters/db";
const REQUEST: &str =
    "/apis/operations.kubeblocks.io/v1alpha1/namespaces/default/opsrequests/scale-out";

#[test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
fn upstream_waits_for_a_pod_that_flat_ordinals_never_make() {
    let mut stage = Stage::scaled_out("upstream");
    stage.client.wait(Duration::from_secs(5));
    let status = stage.get(REQUEST)["status"].clone();
    assert_eq!((status["phase"].str(), status["progress"].str()), ("Running", "0/1"));
    assert_eq!(rows(&status), [("Pod/db-mysql-big-1", "Pending")]);
}

#[test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
fn the_fix_follows_the_pod_that_flat_ordinals_make() {
    let mut stage = Stage::scaled_out("fixed");
    let status = eventually("the request succeeds", || {
        Some(stage.get(REQUEST)["status"].clone()).filter(|status| status["phase"] == "Succeed")
    });
    assert_eq!(rows(&status), [("Pod/db-mysql-3", "Succeed")]);
}

fn rows(status: &Json) -> Vec<(&str, &str)> {
    let rows = status["components"]["mysql"]["progressDetails"].items().iter();
    rows.map(|row| (row["objectKey"].str(), row["status"].str())).collect()
}

/// A real API server and one variant of the operator. The test stands in for the kubelet.
struct Stage {
    _operator: Process,
    client: Client,
    cluster: RealCluster,
}

impl Stage {
    /// Plays `flat-ordinals.ron` as far as the point where the workload has grown.
    fn scaled_out(variant: &str) -> Stage {
        let mut stage = Stage::start(variant);
        stage.apply("definition.yaml");
        stage.apply("flat-cluster.yaml");
        stage.run_pods(&["db-mysql-0", "db-mysql-1", "db-mysql-2"]);
        stage.apply("scale-out-big.yaml");
        stage.run_pods(&["db-mysql-0", "db-mysql-1", "db-mysql-2", "db-mysql-3"]);
        stage
    }

    fn start(variant: &str) -> Stage {
        let program = example("operator");
        let cluster = RealCluster::up();
        let definitions = output(Command::new(&program).args(["crds", "kubeblocks"]), b"");
        kubectl(&cluster, &["apply", "--server-side", "-f", "-"], &definitions);
        kubectl(&cluster, &["wait", "--for=condition=Established", "crd", "--all"], b"");
        let mut command = Command::new(&program);
        command.args(["run", "kubeblocks", variant]).arg(cluster.kubeconfig());
        Stage { _operator: Process::spawn(&mut command), client: cluster.client(), cluster }
    }

    fn apply(&self, file: &str) {
        kubectl(
            &self.cluster,
            &["apply", "-f", &format!("scenarios/kubeblocks/setup/{file}")],
            b"",
        );
    }

    fn get(&mut self, path: &str) -> Json {
        self.client.ok(&Call::new("GET", path))
    }

    /// Makes every pod ready, until there are just these and the Cluster is running.
    fn run_pods(&mut self, names: &[&str]) {
        let ready = r#"{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}"#;
        eventually("the Cluster is running", || {
            let pods = self.get(PODS);
            let present: Vec<_> =
                pods["items"].items().iter().map(|pod| pod["metadata"]["name"].str()).collect();
            for name in &present {
                let patch = Call::new("PATCH", &format!("{PODS}/{name}/status"));
                self.client.ok(&patch.content_type("application/merge-patch+json").body(ready));
            }
            let cluster = self.get(CLUSTER);
            let status = &cluster["status"];
            let is_current = status["observedGeneration"] == cluster["metadata"]["generation"]
                && status["components"]["mysql"]["upToDate"] == true;
            (present == names && is_current && status["phase"] == "Running").then_some(())
        });
    }
}

/// The path of an example, which a plain `cargo test` has built.
fn example(name: &str) -> String {
    let path =
        std::path::Path::new(env!("CARGO_BIN_EXE_settle")).with_file_name("examples").join(name);
    assert!(path.exists(), "run `cargo build --example {name}` first");
    path.display().to_string()
}

fn kubectl(cluster: &RealCluster, arguments: &[&str], input: &[u8]) {
    let kubeconfig = cluster.kubeconfig();
    let mut command = Command::new("kubectl");
    command.env("HOME", kubeconfig.parent().unwrap()).env("KUBECONFIG", &kubeconfig);
    output(command.args(arguments), input);
}

/// Runs a command that must succeed.
fn output(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    output.stdout
}
