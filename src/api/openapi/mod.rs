//! The OpenAPI documents under `/openapi`, which kubectl and helm validate, explain and patch by.
//! Built-in kinds have no descriptions in them.

mod gnostic;
mod paths;

use bytes::Bytes;
use http::Response;
use http::header::CONTENT_TYPE;

use super::schema::{Definitions, Dialect};
use super::{Server, Version};
use crate::json::{Json, Map};

const JSON: &str = "application/json";
/// Clients may also spell it with `v2@v1.0`.
const V2_PROTOBUF: &str = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";

impl Server {
    /// The document at `path`, if there is one.
    pub(super) fn openapi(&self, path: &str, accept: &str) -> Option<Response<Bytes>> {
        let (content_type, body) = match path.strip_prefix("/openapi/")?.trim_end_matches('/') {
            "v2" if accept.replace('@', ".").contains(V2_PROTOBUF) => {
                (V2_PROTOBUF, gnostic::encode(&self.openapi_v2()))
            }
            "v2" => (JSON, self.openapi_v2().to_vec()),
            "v3" => (JSON, self.openapi_index().to_vec()),
            rest => (JSON, self.openapi_v3(rest.strip_prefix("v3/")?)?.to_vec()),
        };
        Response::builder().header(CONTENT_TYPE, content_type).body(body.into()).ok()
    }

    fn openapi_index(&self) -> Json {
        let versions =
            self.kinds().flat_map(|kind| &kind.versions).filter(|version| version.served);
        let link = |root: String| {
            let url = format!("/openapi/v3/{root}");
            (root, map! {"serverRelativeURL" => url})
        };
        map! {"paths" => versions.map(|version| link(root_of(version))).collect::<Map>()}
    }

    fn openapi_v2(&self) -> Json {
        let (paths, definitions) = self.describe(Dialect::V2, |_| true);
        map! {"swagger" => "2.0", "info" => info(), "paths" => paths, "definitions" => definitions}
    }

    fn openapi_v3(&self, root: &str) -> Option<Json> {
        let (paths, schemas) = self.describe(Dialect::V3, |version| root_of(version) == root);
        (!paths.is_empty()).then(|| {
            let components = map! {"schemas" => schemas};
            map! {"openapi" => "3.0.0", "info" => info(), "paths" => paths, "components" => components}
        })
    }

    fn describe(&self, dialect: Dialect, wanted: impl Fn(&Version) -> bool) -> (Map, Json) {
        let mut definitions = Definitions::new(dialect);
        let mut all = Vec::new();
        for kind in self.kinds() {
            for version in kind.versions.iter().filter(|version| version.served && wanted(version))
            {
                all.extend(paths::of(kind, version, dialect, &mut definitions));
            }
        }
        (all.into(), definitions.into_json())
    }
}

fn info() -> Json {
    map! {"title" => "Kubernetes", "version" => "1.34"}
}

/// Such as `apis/apps/v1`.
fn root_of(version: &Version) -> String {
    let prefix = if version.group.is_empty() { "api" } else { "apis" };
    format!("{prefix}/{}", version.api_version)
}
