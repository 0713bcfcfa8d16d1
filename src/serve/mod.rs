//! An API server that other processes can reach.
//!
//! [`Front`] is the HTTPS side, and takes any function as what answers. [`Live`] is the answerer
//! of `settle serve`: a server and its cluster in real time.

mod body;
mod front;
mod kubeconfig;
mod live;
mod retention;
mod tls;

use std::io;
use std::path::PathBuf;

pub use body::Body;
pub use front::Front;
pub use kubeconfig::Kubeconfig;
pub use live::Live;

/// Why serving could not start.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on 127.0.0.1:{port}: {source}")]
    Listen { port: u16, source: io::Error },
    #[error("cannot make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
    #[error(
        "{0} exists and is not a kubeconfig as settle wrote it; remove it or name another file"
    )]
    ForeignFile(PathBuf),
    #[error("cannot write {path}: {source}")]
    Write { path: PathBuf, source: io::Error },
}
