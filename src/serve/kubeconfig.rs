//! The file that leads clients to a front.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::Error;
use crate::json::Json;

/// Ours are about a kilobyte, so a file larger than this need not be read.
const BYTES_MAX: u64 = 16 << 10;

/// A kubeconfig on disk. Dropping it removes the file, which then leads nowhere.
#[derive(Debug)]
pub struct Kubeconfig {
    path: PathBuf,
    document: Json,
}

impl Kubeconfig {
    /// Writes the file whole or not at all, for its owner's eyes only, and replaces nothing but
    /// another of its kind.
    pub(super) fn write(path: &Path, document: Json) -> Result<Kubeconfig, Error> {
        let replaces = path.symlink_metadata().is_ok();
        if replaces && read_ours(path).is_none() {
            return Err(Error::ForeignFile(path.into()));
        }
        let write = || -> io::Result<_> {
            // A temporary file has mode 0600 from the start.
            let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            file.write_all(format!("{document:#}\n").as_bytes())?;
            Ok(if replaces { file.persist(path) } else { file.persist_noclobber(path) }?)
        };
        // The kind alone, as the rest of the message names the temporary file.
        write().map_err(|error| Error::Write { path: path.into(), source: error.kind().into() })?;
        Ok(Kubeconfig { path: path.into(), document })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Kubeconfig {
    fn drop(&mut self) {
        if read_ours(&self.path).as_ref() == Some(&self.document) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

/// `authority` is the CA certificate, as base64 of its PEM.
pub(super) fn document(url: &str, authority: &str, token: &str) -> Json {
    let entry = |kind: &str, value: Json| list![map! {"name" => "settle", kind => value}];
    map! {
        "apiVersion" => "v1",
        "kind" => "Config",
        "current-context" => "settle",
        "contexts" => entry("context", map! {"cluster" => "settle", "user" => "settle"}),
        "clusters" => entry("cluster", map! {"server" => url, "certificate-authority-data" => authority}),
        "users" => entry("user", map! {"token" => token}),
    }
}

/// The file's content, if it is a plain file that holds a [`document`] and nothing more.
fn read_ours(path: &Path) -> Option<Json> {
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() <= BYTES_MAX)?;
    let found = Json::parse(&std::fs::read(path).ok()?).ok()?;
    let (cluster, user) = (&found["clusters"][0]["cluster"], &found["users"][0]["user"]);
    let url = cluster["server"].as_str().filter(|url| url.starts_with("https://127.0.0.1:"))?;
    let ours = document(url, cluster["certificate-authority-data"].str(), user["token"].str());
    (found == ours).then_some(ours)
}
