//! The `settle` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    #[cfg(feature = "operators")]
    let suite = kube_settle::Suite::reference();
    #[cfg(not(feature = "operators"))]
    let suite = kube_settle::Suite::new();
    suite.installed_main()
}
