//! Every scenario and variant under `scenarios/`, with its snapshot.

fn main() -> std::process::ExitCode {
    kube_settle::Suite::reference().test("scenarios")
}
