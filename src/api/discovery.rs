//! What the server says about itself: its version, its health, and the resources that it serves.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderValue, Request, Response};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::kind::api_version;
use super::schema::built_ins;
use super::{Kind, Server, Version};
use crate::json::Json;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// The served versions of a group, the preferred one first, each with its resources.
type Group<'a> = BTreeMap<(Preference, &'a str), Vec<Served<'a>>>;
type Preference = Reverse<Option<(u8, u32, u32)>>;

#[derive(Clone, Copy)]
struct Served<'a> {
    kind: &'a Kind,
    version: &'a Version,
}

struct Subresource<'a> {
    name: &'a str,
    /// The group, version and kind of what it takes and gives.
    takes: [&'a str; 3],
    verbs: &'a [&'a str],
}

impl Server {
    /// The answer to a request for one of the paths that describe the server.
    pub(super) fn discovery<B>(&self, request: &Request<B>) -> Option<Response<Bytes>> {
        (request.method() == http::Method::GET).then_some(())?;
        let path: Vec<_> = request.uri().path().trim_matches('/').split('/').collect();
        let accept = request.headers().get(ACCEPT).and_then(|accept| accept.to_str().ok());
        let aggregated = accept.is_some_and(wants_aggregated);
        let mut groups = self.groups();
        let document = match path[..] {
            ["healthz" | "livez" | "readyz"]
            | ["healthz" | "livez" | "readyz", "ping" | "etcd"] => {
                return Some(page("text/plain; charset=utf-8", "ok".into()));
            }
            ["version"] => version(),
            [root @ ("api" | "apis")] if aggregated => {
                groups.retain(|name, _| name.is_empty() == (root == "api"));
                return Some(page(AGGREGATED, aggregate(&groups).to_vec().into()));
            }
            ["api"] => {
                map! {"kind" => "APIVersions", "versions" => list!["v1"], "serverAddressByClientCIDRs" => list![]}
            }
            ["apis"] => {
                let named = groups.iter().filter(|(name, _)| !name.is_empty());
                typed(
                    "APIGroupList",
                    map! {"groups" => Json::from_iter(named.map(|(name, it)| group(name, it)))},
                )
            }
            ["api", version] => resource_list(groups.get("")?, "", version)?,
            ["apis", "", ..] => return None,
            ["apis", name] => typed("APIGroup", group(name, groups.get(name)?)),
            ["apis", name, version] => resource_list(groups.get(name)?, name, version)?,
            [""] => paths(&groups),
            _ => return None,
        };
        Some(page("application/json", document.to_vec().into()))
    }

    /// Built-in groups come first, as clients settle a clash of names by this order.
    fn groups(&self) -> IndexMap<&str, Group<'_>, FxBuildHasher> {
        let versions = self
            .kinds()
            .flat_map(|kind| kind.versions.iter().map(|version| Served { kind, version }));
        let mut served: Vec<_> = versions.filter(|it| it.version.served).collect();
        served.sort_by_key(|it| (it.kind.is_custom(), &it.version.group, &it.kind.plural));
        let mut groups = IndexMap::<_, Group<'_>, _>::default();
        for resource in served {
            let Version { group, name, .. } = resource.version;
            groups
                .entry(group.as_str())
                .or_default()
                .entry((preference(name), name))
                .or_default()
                .push(resource);
        }
        groups
    }
}

fn wants_aggregated(accept: &str) -> bool {
    accept.split(',').any(|choice| {
        let has = |wanted| choice.split(';').any(|part| part.trim() == wanted);
        AGGREGATED.split(';').all(has)
    })
}

/// Stable before beta before alpha, the higher numbers first, and then names of any other form.
fn preference(version: &str) -> Preference {
    let rank = |numbers: &str| {
        let staged = [(0, "alpha"), (1, "beta")]
            .into_iter()
            .find_map(|(stage, word)| Some((stage, numbers.split_once(word)?)));
        let (stage, (major, minor)) = staged.unwrap_or((2, (numbers, "0")));
        Some((stage, major.parse().ok()?, minor.parse().ok()?))
    };
    Reverse(version.strip_prefix('v').and_then(rank))
}

fn version() -> Json {
    map! {
        "major" => "1",
        "minor" => "34",
        "emulationMajor" => "1",
        "emulationMinor" => "34",
        "minCompatibilityMajor" => "1",
        "minCompatibilityMinor" => "33",
        "gitVersion" => "v1.34.3+settle",
        // Typed clients require these, though they describe a build of the real server.
        "gitCommit" => "",
        "gitTreeState" => "clean",
        "buildDate" => "1970-01-01T00:00:00Z",
        "goVersion" => "",
        "compiler" => "rustc",
        "platform" => "linux/amd64",
    }
}

fn paths(groups: &IndexMap<&str, Group<'_>, FxBuildHasher>) -> Json {
    let fixed = [
        "/api",
        "/api/v1",
        "/apis",
        "/healthz",
        "/livez",
        "/openapi/v2",
        "/openapi/v3",
        "/readyz",
        "/version",
    ];
    let mut paths = Vec::from(fixed.map(String::from));
    for (name, versions) in groups.iter().filter(|(name, _)| !name.is_empty()) {
        paths.push(format!("/apis/{name}"));
        paths.extend(versions.keys().map(|(_, version)| format!("/apis/{name}/{version}")));
    }
    paths.sort();
    map! {"paths" => strings(&paths)}
}

fn group(name: &str, group: &Group<'_>) -> Json {
    let versions = group.keys().map(
        |(_, version)| map! {"groupVersion" => api_version(name, version), "version" => *version},
    );
    let versions: Json = versions.collect();
    map! {"name" => name, "preferredVersion" => &versions[0], "versions" => versions}
}

fn resource_list(group: &Group<'_>, name: &str, version: &str) -> Option<Json> {
    let (_, served) = group.iter().find(|((_, known), _)| *known == version)?;
    let resources: Json = served.iter().flat_map(Served::plain).collect();
    Some(typed(
        "APIResourceList",
        map! {"groupVersion" => api_version(name, version), "resources" => resources},
    ))
}

fn aggregate(groups: &IndexMap<&str, Group<'_>, FxBuildHasher>) -> Json {
    let items = groups.iter().map(|(name, group)| {
        let versions = group.iter().map(|((_, version), served)| {
            map! {"version" => *version, "freshness" => "Current", "resources" => Json::from_iter(served.iter().map(Served::aggregated))}
        });
        map! {"metadata" => map! {"name" => (!name.is_empty()).then_some(*name)}, "versions" => Json::from_iter(versions)}
    });
    map! {"apiVersion" => "apidiscovery.k8s.io/v2", "kind" => "APIGroupDiscoveryList", "metadata" => map! {}, "items" => Json::from_iter(items)}
}

impl<'a> Served<'a> {
    /// The entries of the resource and of its subresources.
    fn plain(&self) -> impl Iterator<Item = Json> {
        let Served { kind, version } = *self;
        let whole = map! {
            "name" => &kind.plural,
            "singularName" => &kind.singular,
            "namespaced" => kind.namespaced,
            "kind" => &kind.name,
            "verbs" => strings(version.verbs),
            "shortNames" => strings(&kind.short_names),
            "categories" => strings(&kind.categories),
        };
        let parts =
            self.subresources().into_iter().map(move |Subresource { name, takes, verbs }| {
                let foreign = takes[..2] != [&version.group, &version.name];
                map! {
                    "name" => format!("{}/{name}", kind.plural),
                    "singularName" => "",
                    "namespaced" => kind.namespaced,
                    "group" => foreign.then_some(takes[0]),
                    "version" => foreign.then_some(takes[1]),
                    "kind" => takes[2],
                    "verbs" => strings(verbs),
                }
            });
        std::iter::once(whole).chain(parts)
    }

    fn aggregated(&self) -> Json {
        let response_kind = |[group, version, kind]: [&str; 3]| map! {"group" => group, "version" => version, "kind" => kind};
        let parts = self.subresources().into_iter().map(|Subresource { name, takes, verbs }| {
            map! {"subresource" => name, "responseKind" => response_kind(takes), "verbs" => strings(verbs)}
        });
        let parts: Vec<Json> = parts.collect();
        map! {
            "resource" => &self.kind.plural,
            "singularResource" => &self.kind.singular,
            "responseKind" => response_kind(self.own_type()),
            "scope" => if self.kind.namespaced { "Namespaced" } else { "Cluster" },
            "verbs" => strings(self.version.verbs),
            "shortNames" => strings(&self.kind.short_names),
            "categories" => strings(&self.kind.categories),
            "subresources" => (!parts.is_empty()).then_some(parts),
        }
    }

    fn subresources(&self) -> Vec<Subresource<'a>> {
        let Served { kind, version } = *self;
        if kind.is_custom() {
            let takes = |name| {
                if name == "scale" { ["autoscaling", "v1", "Scale"] } else { self.own_type() }
            };
            let custom =
                |name| Subresource { name, takes: takes(name), verbs: &["get", "patch", "update"] };
            return version.subresources.iter().copied().map(custom).collect();
        }
        let entries = built_ins().iter().filter(|it| {
            it.id == kind.id && it.group == version.group && it.version == version.name
        });
        let parts = entries.flat_map(|entry| &entry.subresources);
        parts
            .map(|it| Subresource {
                name: it.name,
                takes: [it.group, it.version, it.kind],
                verbs: &it.verbs,
            })
            .collect()
    }

    fn own_type(&self) -> [&'a str; 3] {
        [&self.version.group, &self.version.name, &self.kind.name]
    }
}

fn typed(kind: &str, mut document: Json) -> Json {
    document.set("apiVersion", "v1");
    document.set("kind", kind);
    document
}

/// An empty list is left out.
fn strings(items: &[impl AsRef<str>]) -> Json {
    (!items.is_empty())
        .then(|| Json::from_iter(items.iter().map(|item| Json::from(item.as_ref()))))
        .into()
}

fn page(content_type: &'static str, body: Bytes) -> Response<Bytes> {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
