//! The `main` of a test target, which is also a command line.

use std::panic::Location;
use std::path::Path;
use std::process::ExitCode;

use crate::Suite;
use crate::report::quoted;
use crate::sim::MARKER;

impl Suite {
    /// The `main` of a test target with `harness = false`.
    ///
    /// Each case and variant of each scenario in `folder` is a test. It must have its declared
    /// outcome and match its snapshot in `snapshots/`. Each saved finding in `findings/` is a test
    /// too, which fails if the finding is back.
    ///
    /// With the feature `cli`, `cargo test --test NAME -- settle fuzz ...` is the command line around
    /// these controllers. If the target is `tests/settle.rs`, the installed `settle` uses it by itself.
    #[track_caller]
    pub fn test(self, folder: impl AsRef<Path>) -> ExitCode {
        self.serve_if_worker();
        let source = Path::new(Location::caller().file());
        let target = source.parent().filter(|_| source.ends_with("main.rs")).unwrap_or(source);
        let target = quoted(&target.file_stem().unwrap_or_default().to_string_lossy());
        let cargo = format!("cargo test --test {target} --");
        let arguments: Vec<_> = std::env::args_os().skip(1).collect();
        // Alone, or before an option of the test harness, the marker is a filter of tests.
        let is_command = matches!(&arguments[..], [marker, command, ..]
            if marker == MARKER && (command == "--help" || !command.as_encoded_bytes().starts_with(b"-")));
        if !is_command {
            return self.harness(folder.as_ref(), cargo);
        }
        #[cfg(feature = "cli")]
        return self.command(format!("{cargo} {MARKER}"), arguments);
        #[cfg(not(feature = "cli"))]
        {
            eprintln!("error: the command line needs the feature `cli` of kube-settle");
            ExitCode::from(2)
        }
    }
}
