//! Objects, named as kubectl names them.

use crate::api::{Key, Object, Server};

/// Such as `cloneset/web`, `pods -l app=web -n shop` or `pods -A`.
#[derive(Clone, Debug)]
pub struct Target {}

#[allow(unused_variables)]
impl Target {
    pub fn parse(text: &str) -> Result<Target, String> {
        todo!()
    }

    /// The objects that it names now. An unknown kind is an error that suggests known ones.
    pub fn find<'a>(&self, server: &'a Server) -> Result<Vec<&'a Object>, String> {
        todo!()
    }

    pub fn matches(&self, server: &Server, object: &Object) -> bool {
        todo!()
    }

    /// As `matches`, by kind, namespace and name alone. Parts that `key` leaves empty match.
    pub fn covers(&self, server: &Server, key: &Key) -> bool {
        todo!()
    }
}
