//! The Go module that controllers import, which travels inside this binary.

use std::io;
use std::path::Path;

use super::overlay::write_if_changed;

pub const PATH: &str = "kube-settle/settle";

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../../go/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = &embed![
    "settle.go",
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
pub fn write(folder: &Path) -> io::Result<()> {
    write_if_changed(&folder.join("go.mod"), &format!("module {PATH}\n\ngo 1.20\n"))?;
    FILES.iter().try_for_each(|(name, text)| write_if_changed(&folder.join(name), text))
}
