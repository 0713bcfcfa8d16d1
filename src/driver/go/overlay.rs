//! The files that `go build -overlay` reads in place of the real ones.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const EDITS: &str = include_str!("overlay/edits.ron");
const ADDED: [(&str, &str); 5] = [
    ("runtime", include_str!("overlay/runtime.go")),
    ("net", include_str!("overlay/net.go")),
    ("time", include_str!("overlay/time.go")),
    ("os/exec", include_str!("overlay/exec.go")),
    ("crypto/internal/sysrand", include_str!("overlay/sysrand.go")),
];

/// The release that the edits are known to fit.
const KNOWN: &str = "1.27";

/// The text of each file, by the path at which Go is to see it.
#[derive(Default)]
pub struct Overlay(BTreeMap<PathBuf, String>);

impl Overlay {
    pub fn add(&mut self, path: PathBuf, text: String) {
        self.0.insert(path, text);
    }

    /// In `replacement`, `$0` is the anchor.
    fn edit(&mut self, path: PathBuf, anchor: &str, replacement: &str) -> Result<(), String> {
        let text = self.0.remove(&path).map_or_else(|| std::fs::read_to_string(&path), Ok);
        let text = text.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let count = text.matches(anchor).count();
        if count != 1 {
            return Err(format!("{} has `{anchor}` {count} times, not once", path.display()));
        }
        self.add(path, text.replace(anchor, &replacement.replace("$0", anchor)));
        Ok(())
    }

    pub fn edit_standard_library(&mut self, goroot: &Path, version: &str) -> Result<(), String> {
        let source = goroot.join("src");
        let edits: Vec<(String, String, String)> = ron::from_str(EDITS).expect("they are valid");
        for (file, anchor, replacement) in edits {
            self.edit(source.join(file), &anchor, &replacement).map_err(|cause| {
                format!(
                    "settle cannot run {version} in lockstep. It knows Go {KNOWN}; \
                     choose that with GOTOOLCHAIN ({cause})"
                )
            })?;
        }
        for (package, text) in ADDED {
            self.add(source.join(package).join("settle.go"), text.into());
        }
        Ok(())
    }

    /// Has controller-runtime, whose internal controller package this is, tell of each reconcile.
    pub fn mark_reconciles(&mut self, package: &Path) {
        const CALL: &str = "c.Do.Reconcile(ctx, req)";
        let marked = format!(
            "func() (_ reconcile.Result, err error) \
             {{ defer settleBegin(c.Name, req)(&err); return {CALL} }}()"
        );
        // Old versions have the call twice. One that lacks it runs as a client-go controller does.
        let file = package.join("controller.go");
        if let Ok(text) = std::fs::read_to_string(&file) {
            self.add(file, text.replace(CALL, &marked));
            self.add(package.join("settle.go"), include_str!("overlay/controller.go").into());
        }
    }

    /// Writes the files into `folder`, and returns the one to name in `-overlay`.
    pub fn write(&self, folder: &Path) -> io::Result<PathBuf> {
        let store = |text: &str| {
            let file = folder.join(digest(text));
            write_if_changed(&file, text).map(|()| file)
        };
        let files = self.0.iter().map(|(path, text)| Ok((path, store(text)?)));
        let files = files.collect::<io::Result<BTreeMap<_, _>>>()?;
        store(&serde_json::to_string(&BTreeMap::from([("Replace", files)]))?)
    }
}

pub fn digest(value: impl Hash) -> String {
    format!("{:016x}", rustc_hash::FxBuildHasher.hash_one(value))
}

/// Other processes may be reading or writing the same file.
pub fn write_if_changed(file: &Path, text: &str) -> io::Result<()> {
    if std::fs::read(file).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder)?;
    let readable = std::os::unix::fs::PermissionsExt::from_mode(0o644);
    let mut draft = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.persist(file).map(drop).map_err(io::Error::from)
}
