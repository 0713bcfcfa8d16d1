//! HTTP in, HTTP out.

mod body;
mod format;
mod query;
mod repeats;
mod route;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT, WARNING};
use http::{HeaderValue, Method, Response, StatusCode};

pub use format::Format;
pub use route::Route;

use super::call::Call;
use super::kind::api_version;
use super::resource::Resource;
use super::schema::built_ins;
use super::{Answer, Error, Key, PatchType, Request, Revision, Server, Verb, Watch, names};
use crate::json::{Json, Text};
use query::Query;
use route::header;

/// What the real server says, in plain text, of a path that none of its groups has.
const NO_SUCH_PAGE: &str = "404 page not found\n";

/// Who sends an HTTP request.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// Becomes the writer of each change. The field manager still comes from the `User-Agent`.
    pub name: Text,
    /// Reads that accept any version are answered as of this revision, as a lagging server would.
    pub lagging_at: Option<Revision>,
}

/// An HTTP request, served.
#[derive(Debug)]
pub struct Exchange {
    /// The request as understood, if it named a known resource and could be read.
    pub request: Option<Request>,
    /// `Ok(None)` for a watch, and for paths that name no resource.
    pub answer: Result<Option<Answer>, Error>,
    /// For a watch, the head alone.
    pub response: http::Response<Bytes>,
    pub watch: Option<Watch>,
}

impl Exchange {
    fn refusing(request: Option<Request>, error: Error) -> Exchange {
        Exchange { request, response: error.to_response(), answer: Err(error), watch: None }
    }
}

impl Server {
    /// Answers an HTTP request.
    pub fn serve(&mut self, http: &http::Request<Bytes>, caller: &Caller) -> Exchange {
        if let Some(response) = self.openapi(http.uri().path(), header(http, ACCEPT)) {
            return Exchange { request: None, answer: Ok(None), response, watch: None };
        }
        let Some(route) = Route::of(http) else {
            return match self.discovery(http) {
                Some(response) => {
                    Exchange { request: None, answer: Ok(None), response, watch: None }
                }
                None => Exchange::refusing(None, unrouted(http)),
            };
        };
        let (request, format) = match self.understand(http, route, caller) {
            Ok(understood) => understood,
            Err(error) => return Exchange::refusing(None, error),
        };
        let mut exchange = match Call::new(self, &request) {
            Ok(call) => {
                Call { lagging_at: caller.lagging_at, measures: true, ..call }.exchange(format)
            }
            Err(error) => Exchange::refusing(None, error),
        };
        exchange.request = Some(request);
        exchange
    }

    fn understand(
        &self,
        http: &http::Request<Bytes>,
        route: Route,
        caller: &Caller,
    ) -> Result<(Request, Format), Error> {
        let resource = self.resource_at(&route)?;
        let Route { verb, group, version, namespace, name, subresource, .. } = route;
        let query = Query::of(http);
        let format = Format::negotiate(header(http, ACCEPT), verb, query.text("includeObject"))?;
        let mut request = Request {
            version: if group == resource.kind.group {
                version
            } else {
                api_version(&group, &version)
            },
            subresource,
            options: query.options(verb, header(http, USER_AGENT))?,
            ..Request::new(caller.name.clone(), verb, Key::new(resource.kind.id, namespace, name))
        };
        match verb {
            Verb::Create | Verb::Update => request.body = body::object(http, &resource)?,
            Verb::Patch(patch_type) => {
                // The real server reads a patch only once it has found the object.
                let is_moot = patch_type != PatchType::Apply && self.get(&request.key).is_none();
                request.body = body::patch(http, &resource).or_else(|it| {
                    if is_moot && it.code == 400 { Ok(Json::Null) } else { Err(it) }
                })?;
            }
            Verb::Delete | Verb::DeleteCollection => {
                let in_query = http.body().is_empty();
                let given =
                    if in_query { query.delete_options() } else { body::delete_options(http) };
                request.options.read_delete_options(&given?)?;
            }
            Verb::Watch if !request.key.name.is_empty() => {
                request.options.fields.require_name(&request.key.name);
            }
            Verb::Get | Verb::List | Verb::Watch => {}
        }
        if request.options.strict {
            request.options.repeated_fields = repeats::repeated_fields(http.body());
        }
        Ok((request, format))
    }

    /// The resource at a path, if the path suits its scope and the verb.
    fn resource_at(&self, route: &Route) -> Result<Resource, Error> {
        let Route { verb, group, version, plural, namespace, name, subresource } = route;
        let unknown = || unknown_in(group);
        let api_version = api_version(group, version);
        let kind = self.kind_at(group, plural).filter(|kind| {
            kind.versions.iter().any(|it| it.served && it.api_version == api_version)
        });
        let resource = Resource::new(kind.ok_or_else(unknown)?, &api_version)?;
        let spans_namespaces = resource.kind.namespaced && namespace.is_empty();
        let lacks_subresource = !subresource.is_empty() && !resource.version.has(subresource);
        if !resource.kind.namespaced && !namespace.is_empty()
            || spans_namespaces && (!name.is_empty() || resource.kind.is_custom() && verb.writes())
            || lacks_subresource && !resource.kind.is_custom()
        {
            return Err(unknown());
        }
        if let Some(fault) = names::path_segment(name).first() {
            return Err(Error::bad_request(format!("Name parameter invalid: {name:?}: {fault}")));
        }
        let fits = match verb {
            Verb::Create => !spans_namespaces && name.is_empty() == subresource.is_empty(),
            Verb::DeleteCollection => !spans_namespaces,
            Verb::Update | Verb::Patch(_) => !name.is_empty(),
            Verb::Get | Verb::List | Verb::Watch | Verb::Delete => true,
        };
        if fits { Ok(resource) } else { Err(Error::method_not_allowed()) }
    }
}

/// The refusal of a path that names nothing in `group`.
fn unknown_in(group: &str) -> Error {
    if built_ins().iter().any(|kind| kind.group == group) {
        Error::no_such_resource()
    } else {
        Error::new(404, "NotFound", NO_SUCH_PAGE)
    }
}

fn unrouted(http: &http::Request<Bytes>) -> Error {
    if ![Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE]
        .contains(http.method())
    {
        return Error::method_not_allowed();
    }
    match Vec::from_iter(http.uri().path().split('/').take(3))[..] {
        ["", "api", _] => unknown_in(""),
        ["", "apis", group] => unknown_in(group),
        _ => Error::new(404, "NotFound", NO_SUCH_PAGE),
    }
}

impl Call<'_> {
    fn exchange(mut self, format: Format) -> Exchange {
        self.warnings.extend(self.resource.deprecation());
        let served = match self.request.verb {
            Verb::Watch => self.watch(format).map(|watch| (None, Some(watch))),
            _ => self.answer().map(|answer| (Some(answer), None)),
        };
        let mut exchange = match served {
            Ok((answer, watch)) => {
                let (code, body) =
                    answer.as_ref().map_or((200, Bytes::new()), |it| self.render(it, format));
                Exchange {
                    request: None,
                    answer: Ok(answer),
                    response: response(code, body),
                    watch,
                }
            }
            Err(error) => Exchange::refusing(None, error),
        };
        for warning in self.warnings.iter().take(super::limits::WARNINGS_MAX) {
            if let Ok(value) = HeaderValue::try_from(format!("299 - {warning:?}")) {
                exchange.response.headers_mut().append(WARNING, value);
            }
        }
        exchange
    }

    fn render(&self, answer: &Answer, format: Format) -> (u16, Bytes) {
        match answer {
            Answer::Object { object, created } => {
                let is_pending =
                    self.request.options.reports_pending && self.server.get(object.key()).is_some();
                let code = if *created {
                    201
                } else if is_pending {
                    202
                } else {
                    200
                };
                (code, format.object(self.server, &self.resource, object))
            }
            Answer::List { items, revision, rest } => {
                (200, format.list(self.server, &self.resource, items, *revision, rest.as_ref()))
            }
            Answer::Other { code, body } => (*code, body.to_vec().into()),
        }
    }
}

fn response(code: u16, body: Bytes) -> Response<Bytes> {
    let mut response = Response::new(body);
    *response.status_mut() =
        StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

impl Error {
    pub fn to_response(&self) -> Response<Bytes> {
        if self.message == NO_SUCH_PAGE {
            let mut page = response(self.code, Bytes::from_static(NO_SUCH_PAGE.as_bytes()));
            page.headers_mut()
                .insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
            return page;
        }
        let mut response = response(self.code, self.to_status().to_vec().into());
        if let Some(seconds) = self.details["retryAfterSeconds"].as_i64() {
            response.headers_mut().insert(RETRY_AFTER, seconds.into());
        }
        response
    }
}
