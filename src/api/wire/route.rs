//! What the path of a request names.

use http::Method;
use percent_encoding::percent_decode_str;

use super::query::Query;
use crate::api::{PatchType, Verb};
use crate::json::Text;

/// What the method, path and query of a request for a resource say, before any server is asked.
#[derive(Clone, Debug)]
pub struct Route {
    pub verb: Verb,
    pub group: Text,
    pub version: Text,
    pub plural: Text,
    pub namespace: Text,
    pub name: Text,
    pub subresource: Text,
}

pub const PATCH_TYPES: [(&str, PatchType); 4] = [
    ("application/json-patch+json", PatchType::Json),
    ("application/merge-patch+json", PatchType::Merge),
    ("application/apply-patch+yaml", PatchType::Apply),
    ("application/strategic-merge-patch+json", PatchType::Strategic),
];

impl Route {
    /// `None` for discovery and other paths that name no resource.
    pub fn of<B>(request: &http::Request<B>) -> Option<Route> {
        let path = percent_decode_str(request.uri().path()).decode_utf8_lossy();
        let parts: Vec<&str> = path.trim_matches('/').split('/').collect();
        let (group, version, parts) = match &parts[..] {
            ["api", version, rest @ ..] => ("", *version, rest),
            ["apis", group, version, rest @ ..] if !group.is_empty() => (*group, *version, rest),
            _ => return None,
        };
        let (is_watch_path, parts) = match parts {
            ["watch", rest @ ..] => (true, rest),
            _ => (false, parts),
        };
        let (namespace, parts) = match parts {
            ["namespaces", _] | ["namespaces", _, "status" | "finalize"] => ("", parts),
            ["namespaces", namespace, rest @ ..] => (*namespace, rest),
            _ => ("", parts),
        };
        let (plural, name, subresource) = match parts {
            [plural] => (*plural, "", ""),
            [plural, name] => (*plural, *name, ""),
            [plural, name, subresource] | [plural, name, subresource @ "proxy", ..] => {
                (*plural, *name, *subresource)
            }
            _ => return None,
        };
        let verb = match *request.method() {
            Method::GET if is_watch_path => Verb::Watch,
            _ if is_watch_path => return None,
            Method::GET if !name.is_empty() => Verb::Get,
            Method::GET if Query::of(request).flag("watch") == Some(true) => Verb::Watch,
            Method::GET => Verb::List,
            Method::POST => Verb::Create,
            Method::PUT => Verb::Update,
            Method::PATCH => Verb::Patch(patch_type(request).unwrap_or(PatchType::Merge)),
            Method::DELETE if name.is_empty() => Verb::DeleteCollection,
            Method::DELETE => Verb::Delete,
            _ => return None,
        };
        Some(Route {
            verb,
            group: group.into(),
            version: version.into(),
            plural: plural.into(),
            namespace: namespace.into(),
            name: name.into(),
            subresource: subresource.into(),
        })
    }
}

pub fn header<B>(request: &http::Request<B>, name: http::HeaderName) -> &str {
    request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// The `Content-Type` without its parameters.
pub fn media_type<B>(request: &http::Request<B>) -> &str {
    header(request, http::header::CONTENT_TYPE).split(';').next().unwrap_or_default().trim()
}

pub fn patch_type<B>(request: &http::Request<B>) -> Option<PatchType> {
    let media_type = media_type(request);
    PATCH_TYPES.iter().find(|(name, _)| *name == media_type).map(|(_, patch_type)| *patch_type)
}
