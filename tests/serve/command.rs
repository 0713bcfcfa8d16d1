//! Starting, stopping, and the kubeconfig.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};

use kube_settle::Json;
use tempfile::TempDir;

use crate::DEPLOYMENT;
use crate::support::{Api, Call, Client, Process, Served, eventually};

fn serve(kubeconfig: &Path, flags: &[&str]) -> Process {
    let mut command = Command::new(env!("CARGO_BIN_EXE_settle"));
    command.args(["serve", "--bare", "--kubeconfig"]).arg(kubeconfig).args(flags);
    Process::spawn(command.stdout(Stdio::null()).stderr(Stdio::piped()))
}

/// What a start that must fail says.
fn refusal(kubeconfig: &Path, flags: &[&str]) -> String {
    let Process(child) = &mut serve(kubeconfig, flags);
    assert_eq!(eventually("it exits", || child.try_wait().unwrap()).code(), Some(2));
    std::io::read_to_string(child.stderr.take().unwrap()).unwrap()
}

#[test]
fn a_signal_ends_it_cleanly_and_takes_the_kubeconfig_away() {
    for signal in ["-INT", "-TERM"] {
        let mut served = Served::start(&[]);
        assert_eq!(served.kubeconfig().metadata().unwrap().permissions().mode() & 0o777, 0o600);
        Command::new("kill").args([signal, &served.process.0.id().to_string()]).status().unwrap();
        assert!(eventually("it exits", || served.process.0.try_wait().unwrap()).success());
        assert!(!served.kubeconfig().exists());
    }
}

#[test]
fn it_replaces_the_kubeconfig_of_a_server_that_was_killed() {
    let mut first = Served::start(&["--bare"]);
    let old_token = first.client().token;
    first.process.0.kill().unwrap();
    let _second = serve(&first.kubeconfig(), &[]);
    let renewed =
        || Client::from_kubeconfig(&first.kubeconfig()).ok().filter(|it| it.token != old_token);
    let mut client = eventually("the file is replaced", renewed);
    assert!(client.address.starts_with("127.0.0.1:"));
    assert_eq!(client.ok(&Call::new("GET", "/readyz")), "ok");
}

#[test]
fn it_leaves_any_other_file_alone() {
    let served = Served::start(&["--bare"]);
    let mut extended = Json::parse(&fs::read(served.kubeconfig()).unwrap()).unwrap();
    extended["users"].list_mut().push(serde_json::json!({"name": "mine"}).into());
    let folder = TempDir::new().unwrap();
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    for content in ["", "apiVersion: v1\nkind: Config\n", &extended.to_string()] {
        fs::write(&file, content).unwrap();
        assert!(refusal(&file, &[]).contains("is not a kubeconfig as settle wrote it"));
        assert_eq!(fs::read_to_string(&file).unwrap(), content);
    }
    symlink(served.kubeconfig(), &link).unwrap();
    refusal(&link, &[]);
    assert!(link.is_symlink());
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn a_taken_port_or_a_missing_folder_is_named() {
    let folder = TempDir::new().unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    assert!(
        refusal(&folder.path().join("config"), &["--port", &port])
            .contains(&format!("127.0.0.1:{port}"))
    );
    assert!(refusal(&folder.path().join("missing/config"), &[]).contains("missing/config"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn unless_bare_it_has_nodes_that_run_pods() {
    let nodes = Call::new("GET", "/api/v1/nodes");
    assert_eq!(Served::start(&["--bare"]).client().ok(&nodes)["items"].items().len(), 0);
    let served = Served::start(&["--nodes", "2"]);
    let (mut client, deployments) =
        (served.client(), "/apis/apps/v1/namespaces/default/deployments");
    assert_eq!(client.ok(&nodes)["items"].items().len(), 2);
    client.ok(&Call::new("POST", deployments).body(DEPLOYMENT));
    let list = Call::new("GET", deployments);
    eventually("the pods are ready", || {
        (client.ok(&list)["items"][0]["status"]["readyReplicas"] == 2).then_some(())
    });
}
