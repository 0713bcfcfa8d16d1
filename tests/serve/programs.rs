//! Real Kubernetes programs as clients.

use std::process::Stdio;

use crate::support::{Process, Served, eventually};
use crate::{DEPLOYMENT, WIDGETS};

impl Served {
    /// What a kubectl command that must succeed prints, with single spaces between its words.
    #[track_caller]
    fn kubectl(&self, arguments: &str) -> String {
        let output = self
            .command("kubectl")
            .args(arguments.split(' '))
            .output()
            .expect("kubectl is on PATH");
        assert!(
            output.status.success(),
            "kubectl {arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn shows(&self, arguments: &str, expected: &str) {
        let output = self.kubectl(arguments);
        assert!(
            output.contains(expected),
            "kubectl {arguments} printed {output:?}, without {expected:?}"
        );
    }

    #[track_caller]
    fn apply(&self, flags: &str, manifest: &str) -> String {
        let file = self.kubeconfig().with_file_name("manifest.json");
        std::fs::write(&file, manifest).unwrap();
        self.kubectl(&format!("apply --filename={}{flags}", file.display()))
    }
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_manages_a_deployment() {
    let served = Served::start(&[]);
    assert_eq!(served.apply("", DEPLOYMENT), "deployment.apps/web created");
    assert_eq!(served.apply("", DEPLOYMENT), "deployment.apps/web unchanged");
    served.shows("wait deploy/web --for=condition=Available --timeout=30s", "condition met");
    served.shows("get deploy", "NAME READY UP-TO-DATE AVAILABLE AGE web 2/2 2 2");
    assert_eq!(
        served.apply("", &DEPLOYMENT.replace("web:1", "web:2")),
        "deployment.apps/web configured"
    );
    served.shows("rollout status deploy/web --timeout=30s", "successfully rolled out");
    served.shows("rollout undo deploy/web", "rolled back");
    served.shows("scale deploy/web --replicas=3", "scaled");
    served.shows(r#"patch deploy/web -p {"spec":{"minReadySeconds":1}}"#, "patched");
    served.shows("rollout status deploy/web --timeout=30s", "successfully rolled out");
    served.shows("get pods -o wide", "1/1 Running 0");
    served.shows("describe deploy/web", "3 desired | 3 updated | 3 total | 3 available");
    served.shows("describe pods", "Image: web:1");
    served.shows("describe nodes", "Non-terminated Pods:");
    served.shows("delete deploy/web --cascade=foreground --timeout=60s", "deleted");
    assert_eq!(served.kubectl("get rs,pods"), "");
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_finds_explains_and_applies_any_kind() {
    let served = Served::start(&["--bare"]);
    let list =
        format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{WIDGETS}, {DEPLOYMENT}]}}"#);
    assert!(
        served
            .apply("", &list)
            .ends_with("widgets.example.com created deployment.apps/web created")
    );
    let widget = r#"{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "size": 3}"#;
    assert_eq!(served.apply(" --server-side", widget), "widget.example.com/a serverside-applied");
    assert_eq!(
        served.apply(" --server-side", DEPLOYMENT),
        "deployment.apps/web serverside-applied"
    );
    served.shows("get wd", "NAME SIZE a 3");
    served.shows("create configmap settings --from-literal=a=b", "created");
    served.shows("get cm,svc", "configmap/settings 1");
    served.shows("api-resources", "widgets wd example.com/v1 true Widget");
    served.shows("explain deploy.spec.replicas", "FIELD: replicas <integer>");
    served.shows("explain widget", "size <integer>");
    served.shows("version", "Server Version: v1.34");
    served.shows("auth whoami", "system:masters");
    served.shows("auth can-i --list", "*.*");
}

#[test]
#[ignore = "needs kubectl and kube-controller-manager"]
fn the_real_controller_manager_makes_pods_and_finishes_a_foreground_deletion() {
    let served = Served::start(&["--bare"]);
    let mut manager = served.command("kube-controller-manager");
    manager
        .arg("--kubeconfig")
        .arg(served.kubeconfig())
        .args(["--secure-port=0", "--flex-volume-plugin-dir"]);
    let _manager = Process::spawn(
        manager.arg(served.kubeconfig().with_file_name("flex")).stderr(Stdio::null()),
    );
    served.apply("", DEPLOYMENT);
    eventually("there are two pods", || {
        (served.kubectl("get pods -o name").split(' ').count() == 2).then_some(())
    });
    served.shows("delete deploy/web --cascade=foreground --timeout=60s", "deleted");
    assert_eq!(served.kubectl("get deploy,rs,pods"), "");
}
