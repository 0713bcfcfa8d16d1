//! The Go module that controllers import, which travels inside this binary.

use std::io;
use std::path::Path;
use std::process::Command;

use super::overlay::write_if_changed;

pub const PATH: &str = "kube-settle/settle";

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../../go/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = &embed![
    "outside.go",
    "settle.go",
    "settletest/settletest.go",
    "internal/lockstep/deadlock.go",
    "spdy/spdy.go",
    "internal/lockstep/authority.go",
    "internal/lockstep/gateway.go",
    "internal/lockstep/handlers.go",
    "internal/lockstep/life.go",
    "internal/lockstep/network.go",
    "internal/lockstep/reconcile.go",
    "internal/lockstep/template_linux.go",
    "internal/lockstep/template_other.go",
    "internal/lockstep/transport.go",
    "internal/lockstep/wire.go",
];

/// Names this version of the module.
pub(super) fn digest() -> String {
    super::overlay::digest(FILES)
}

/// The copy requires nothing, so it takes whatever client-go the controller has.
pub(super) fn write(folder: &Path) -> io::Result<()> {
    write_if_changed(&folder.join("go.mod"), &format!("module {PATH}\n\ngo 1.20\n"))?;
    FILES.iter().try_for_each(|(name, text)| write_if_changed(&folder.join(name), text))
}

/// Copies it into the Go module in the working directory, and returns where.
pub fn install() -> Result<&'static str, String> {
    const FOLDER: &str = "./third_party/settle";
    if !Path::new("go.mod").is_file() {
        return Err("there is no go.mod here".into());
    }
    let manifest = std::fs::read_to_string(Path::new(FOLDER).join("go.mod")).unwrap_or_default();
    if Path::new(FOLDER).exists() && !manifest.contains(PATH) {
        return Err(format!("{FOLDER} holds something else"));
    }
    write(FOLDER.as_ref()).map_err(|error| format!("cannot write {FOLDER}: {error}"))?;
    let edits = [format!("-require={PATH}@v0.0.0"), format!("-replace={PATH}={FOLDER}")];
    super::build::output(Command::new("go").args(["mod", "edit"]).args(edits)).map(|_| FOLDER)
}
