//! The network and the environment of a Rust controller, which shares its process with the test.

use std::io::ErrorKind;
use std::net::{TcpListener, TcpStream, ToSocketAddrs, UdpSocket};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;

use k8s_openapi::api::core::v1::ConfigMap;
use kube_settle::{Context, Sim, Verdict};

/// Cargo sets it for each test, so it stands for anything in the user's environment.
const OF_USER: &str = "CARGO_PKG_NAME";

/// A controller that does `work` on a thread of a thread of its own, and does not wait for it.
fn detached(work: impl Fn() + Copy + Send + Sync + 'static) -> Sim {
    Sim::new().controller("threads", move |_| async move {
        std::thread::spawn(move || std::thread::spawn(work));
    })
}

#[track_caller]
fn assert_refused(sim: Sim, address: impl std::fmt::Display) {
    let report = sim.try_run().unwrap();
    assert_eq!(report.verdict(), Verdict::Inconclusive, "{report}");
    assert!(report.to_string().contains(&format!("tried to reach {address}")), "{report}");
}

#[test]
fn a_connection_from_a_controllers_own_thread_is_refused_and_reported() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    assert_refused(detached(move || drop(TcpStream::connect(address))), address);
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    TcpStream::connect(address).expect("the test keeps its own network");
}

#[test]
fn a_connection_to_a_unix_socket_is_refused_and_reported() {
    let folder = tempfile::tempdir().unwrap();
    let path: &'static std::path::Path = Box::leak(folder.path().join("docker.sock").into());
    let listener = UnixListener::bind(path).unwrap();
    assert_refused(detached(move || drop(UnixStream::connect(path))), path.display());
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_datagram_is_refused_and_reported() {
    let listener = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let send = move || drop(UdpSocket::bind("127.0.0.1:0").unwrap().send_to(b"up:1|c", address));
    assert_refused(detached(send), address);
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.recv(&mut [0; 8]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn no_name_but_localhost_is_looked_up() {
    // Without the seam, this spelling would be found in the hosts file.
    let look_up = || {
        assert!("localhost:80".to_socket_addrs().is_ok());
        assert!("LOCALHOST:80".to_socket_addrs().is_err());
    };
    assert_refused(detached(look_up), "LOCALHOST");
}

#[test]
fn a_listener_gets_a_free_port_in_place_of_the_one_that_it_asks_for() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let serve = move |_| async move {
        std::thread::spawn(move || TcpListener::bind(address).unwrap());
        let listener = tokio::net::TcpListener::bind(address).await.unwrap();
        listener.accept().await
    };
    assert_eq!(Sim::new().controller("metrics", serve).fuzz(8).verdict(), Verdict::Pass);
}

#[test]
fn exiting_because_the_first_list_fails_is_no_finding_but_aborting_is() {
    let search = |give_up: fn()| {
        let main = move |cx: Context| async move {
            let maps = kube::Api::<ConfigMap>::all(cx.client());
            maps.list(&Default::default()).await.inspect_err(|_| give_up())
        };
        let sim = Sim::new().controller("wary", main).faults(&["errors"]).isolated();
        sim.exhaustive(1).try_fuzz(20).unwrap().verdict()
    };
    assert_eq!(search(|| std::process::exit(1)), Verdict::Pass);
    assert_eq!(search(|| std::process::abort()), Verdict::Fail);
}

/// Two controllers, which have `MODE` set to their name and variant, and check it with `sees`.
fn with_modes(sees: fn(&str) -> Option<String>) -> Sim {
    let scenario = r#"Scenario(
        controllers: [
            Controller(name: "a", run: Rust("env"), args: ["-v"], env: {"MODE": "a plain -v"},
                variants: {"fast": (args: ["-f"], env: {"MODE": "a fast -v -f"})}),
            Controller(name: "b", run: Rust("env"), variant: "plain", env: {"MODE": "b plain "},
                pass_env: ["CARGO_PKG_NAME"]),
        ],
        steps: [], variants: {"plain": Passes, "fast": Passes})"#;
    Sim::from_ron(scenario).controller("env", move |cx: Context| async move {
        let mode = format!("{} {} {}", cx.name(), cx.variant(), cx.args().join(" "));
        assert_eq!(sees("MODE"), Some(mode));
        assert_eq!(sees(OF_USER).is_some(), cx.name() == "b");
        assert_eq!(sees("KUBECONFIG").unwrap(), "/dev/null");
        assert_eq!(sees("HOME").unwrap(), "/nonexistent");
    })
}

#[test]
fn each_controller_and_variant_has_an_environment_of_its_own() {
    let report = with_modes(|name| std::env::var(name).ok()).run();
    assert_eq!(report.verdict(), Verdict::Pass);
    assert!(std::env::var(OF_USER).is_ok() && std::env::var("MODE").is_err());
}

#[test]
fn its_threads_have_that_environment() {
    let sees = |name: &str| {
        std::thread::scope(|scope| scope.spawn(|| std::env::var(name).ok()).join().unwrap())
    };
    assert_eq!(with_modes(sees).run().verdict(), Verdict::Pass);
}

#[test]
fn the_programs_that_it_starts_have_that_environment() {
    fn printed(printenv: &mut Command, name: &str) -> Option<String> {
        let output = printenv.args(["ADDED", name]).env("ADDED", "1").output();
        let output = String::from_utf8(output.unwrap().stdout).unwrap();
        output.strip_prefix("1\n").unwrap().strip_suffix('\n').map(str::to_owned)
    }
    let spawned = |name: &str| printed(&mut Command::new("printenv"), name);
    // With a PATH of its own, std forks.
    let forked = |name: &str| printed(Command::new("printenv").env("PATH", "/usr/bin:/bin"), name);
    for sees in [spawned, forked] {
        assert_eq!(with_modes(sees).run().verdict(), Verdict::Pass);
    }
}

#[test]
fn in_a_process_of_its_own_a_controller_lists_only_that_environment() {
    let sees = |name: &str| std::env::vars().find(|(key, _)| key == name).map(|(_, value)| value);
    assert_eq!(with_modes(sees).isolated().run().verdict(), Verdict::Pass);
}
