//! The environment of a controller: what its scenario gives it, and little of the user's.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::LazyLock;

use super::Boot;

pub type Variables = BTreeMap<OsString, OsString>;

/// What programs need to start and to log. No list of the names of credentials could be whole, so
/// all else is left out.
const INHERITED: &[&str] = &[
    "PATH",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "TMPDIR",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "JAVA_HOME",
    "DOTNET_ROOT",
    "NODE_PATH",
    "PYTHONPATH",
    "PYENV_VERSION",
    "VIRTUAL_ENV",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "RUST_MIN_STACK",
    "LLVM_PROFILE_FILE",
    "GOCOVERDIR",
];

/// The variables of one life. `own` are the driver's, which the scenario's override.
pub fn of(boot: &Boot, own: &[(&str, &std::ffi::OsStr)]) -> Variables {
    static OF_USER: LazyLock<Variables> = LazyLock::new(|| {
        INHERITED.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?))).collect()
    });
    let mut variables = OF_USER.clone();
    variables.insert("SETTLE_VARIANT".into(), boot.variant.as_str().into());
    variables.extend(own.iter().map(|(name, value)| (name.into(), value.into())));
    variables.extend(boot.env.iter().map(|(name, value)| (name.into(), value.into())));
    variables
}
