//! The `AdmissionReview` that a webhook is sent, and what its reply means.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};

use super::Attempt;
use crate::api::call::Call;
use crate::api::resource::Resource;
use crate::api::schema::split_api_version;
use crate::api::{Error, Key, KindId, Options};
use crate::json::{Json, Text};

const V1: &str = "admission.k8s.io/v1";
const DENIED: &str = "admission webhook ";
const FAILED: &str = "failed calling webhook ";

/// The reasons that clients tell refusals apart by.
const REASONS: [&str; 13] = [
    "AlreadyExists",
    "BadRequest",
    "Conflict",
    "Forbidden",
    "Gone",
    "InternalError",
    "Invalid",
    "MethodNotAllowed",
    "NotFound",
    "ServiceUnavailable",
    "Timeout",
    "TooManyRequests",
    "Unauthorized",
];

/// A webhook's response, or why there is none.
pub type Reply = Result<http::Response<Bytes>, String>;

/// One call of one webhook.
#[derive(Clone, PartialEq)]
pub struct Question {
    /// The object that it is about.
    pub key: Key,
    /// The entry of the configuration.
    webhook: Json,
    mutates: bool,
    review: Json,
}

#[derive(Default)]
pub struct Verdict {
    pub refusal: Option<Error>,
    pub patch: Json,
    pub warnings: Vec<String>,
}

impl Call<'_> {
    pub(super) fn question(
        &mut self,
        webhook: Json,
        resource: &Resource,
        attempt: Attempt<'_>,
        mutates: bool,
    ) -> Question {
        let mut request = self.admission_request(resource, attempt);
        request.set("uid", self.server.new_uid());
        let mut versions = webhook["admissionReviewVersions"].items().iter().map(Json::str);
        let version = versions.find(|it| matches!(*it, "v1" | "v1beta1")).unwrap_or("v1");
        let review = map! {
            "apiVersion" => format!("admission.k8s.io/{version}"),
            "kind" => "AdmissionReview",
            "request" => request,
        };
        let key =
            Key { name: attempt.object()["metadata"]["name"].text(), ..self.request.key.clone() };
        Question { key, webhook, mutates, review }
    }

    pub fn admission_request(&self, resource: &Resource, attempt: Attempt<'_>) -> Json {
        let (call, object) = (self.request, attempt.object());
        let filled = |text: &Text| (!text.is_empty()).then(|| text.clone());
        let kind_in = |Resource { version, .. }: &Resource| {
            let own = self.is_own(object).then_some(version.api_version.as_str());
            let (group, version) = split_api_version(own.unwrap_or(object["apiVersion"].str()));
            map! {"group" => group, "version" => version, "kind" => &object["kind"]}
        };
        let resource_in = |Resource { kind, version }: &Resource| {
            map! {"group" => &version.group, "version" => &version.name, "resource" => &kind.plural}
        };
        let name = object["metadata"]["name"].text();
        let namespace =
            if call.key.kind == KindId::NAMESPACE { &name } else { &call.key.namespace };
        let mut request = map! {
            "kind" => kind_in(resource),
            "resource" => resource_in(resource),
            "subResource" => filled(&call.subresource),
            "requestKind" => kind_in(&self.resource),
            "requestResource" => resource_in(&self.resource),
            "requestSubResource" => filled(&call.subresource),
            "name" => filled(&name),
            "namespace" => filled(namespace),
            "operation" => attempt.operation(),
            "userInfo" => self.server.hearing.as_ref().map_or(map! {}, |it| it.user.clone()),
            "dryRun" => call.options.dry_run,
            "options" => options(&call.options, attempt.operation()),
        };
        request["object"] = self.as_seen(attempt.new, resource);
        request["oldObject"] = self.as_seen(attempt.old, resource);
        request
    }
}

fn options(options: &Options, operation: &str) -> Json {
    let mut json = match operation {
        "DELETE" => map! {
            "kind" => "DeleteOptions",
            "gracePeriodSeconds" => options.grace_period_seconds,
            "propagationPolicy" => options.propagation.map(|policy| format!("{policy:?}")),
        },
        _ => map! {
            "kind" => if operation == "CREATE" { "CreateOptions" } else { "UpdateOptions" },
            "fieldManager" => options.field_manager.clone(),
            "fieldValidation" => options.strict.then_some("Strict"),
        },
    };
    json.set("apiVersion", "meta.k8s.io/v1");
    json.set("dryRun", options.dry_run.then(|| list!["All"]));
    json
}

impl Question {
    pub fn webhook(&self) -> &str {
        self.webhook["name"].str()
    }

    /// The Service that it is behind, or `""` if it has a URL.
    pub fn service(&self) -> &str {
        self.webhook["clientConfig"]["service"]["name"].str()
    }

    /// Whether the request goes on if the call fails.
    pub fn may_fail(&self) -> bool {
        self.webhook["failurePolicy"] == "Ignore"
    }

    pub fn timeout_seconds(&self) -> u64 {
        self.webhook["timeoutSeconds"].int().unsigned_abs()
    }

    pub fn url(&self) -> String {
        let config = &self.webhook["clientConfig"];
        let (service, timeout) = (&config["service"], self.timeout_seconds());
        let base = config["url"].as_str().map(str::to_owned).unwrap_or_else(|| {
            let (namespace, path) =
                (service["namespace"].str(), service["path"].as_str().unwrap_or("/"));
            format!("https://{}.{namespace}.svc:{}{path}", self.service(), service["port"])
        });
        format!("{base}?timeout={timeout}s")
    }

    pub fn request(&self) -> Result<http::Request<Bytes>, http::Error> {
        http::Request::post(self.url())
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, */*")
            .body(self.review.to_vec().into())
    }

    /// Such as `CREATE`.
    pub fn operation(&self) -> &str {
        self.review["request"]["operation"].str()
    }

    /// What the reply says, or how the call failed.
    pub fn verdict(&self, reply: &Reply) -> Result<Verdict, Error> {
        let review = match reply {
            Ok(response) => body_of(response),
            Err(cause) => Err(format!("Post {:?}: {cause}", self.url())),
        };
        let review = review.map_err(|cause| format!("failed to call webhook: {cause}"));
        let verdict = review.and_then(|review| {
            self.check(&review)
                .map_err(|fault| format!("received invalid webhook response: {fault}"))?;
            let response = &review["response"];
            let refusal =
                (!response["allowed"].is_true()).then(|| self.denial(&response["status"]));
            Ok(Verdict {
                patch: if refusal.is_none() && self.mutates {
                    patch_of(response)?
                } else {
                    Json::Null
                },
                refusal,
                warnings: response["warnings"]
                    .items()
                    .iter()
                    .map(|it| it.str().to_owned())
                    .collect(),
            })
        });
        verdict
            .map_err(|cause| Error::internal(format_args!("{FAILED}{:?}: {cause}", self.webhook())))
    }

    fn check(&self, review: &Json) -> Result<(), String> {
        let (response, uid) = (&review["response"], &self.review["request"]["uid"]);
        let has =
            |field: &str| !(response[field].str().is_empty() && response[field].items().is_empty());
        Err(match (has("patch"), has("patchType")) {
            _ if response.is_null() => "webhook response was absent".into(),
            _ if self.review["apiVersion"] != V1 => return Ok(()),
            _ if response["uid"] != *uid => {
                format!("expected response.uid={uid}, got {:?}", response["uid"].str())
            }
            _ if review["apiVersion"] != V1 || review["kind"] != "AdmissionReview" => format!(
                "expected webhook response of {V1}, Kind=AdmissionReview, got {}, Kind={}",
                review["apiVersion"].as_str().unwrap_or("/"),
                review["kind"].str()
            ),
            (true, _) if !self.mutates => "validating webhook may not return response.patch".into(),
            (_, true) if !self.mutates => {
                "validating webhook may not return response.patchType".into()
            }
            (true, false) => "webhook returned response.patch but not response.patchType".into(),
            (false, true) => "webhook returned response.patchType but not response.patch".into(),
            _ => return Ok(()),
        })
    }

    fn denial(&self, status: &Json) -> Error {
        let explanation = match [status["message"].str(), status["reason"].str()] {
            ["", ""] => " without explanation".to_owned(),
            ["", text] | [text, _] => format!(": {text}"),
        };
        let code = u16::try_from(status["code"].int()).unwrap_or_default().max(400);
        let reason =
            REASONS.into_iter().find(|known| status["reason"] == *known).unwrap_or_default();
        let message = format!("{DENIED}{:?} denied the request{explanation}", self.webhook());
        Error::new(code, reason, message).with_details(status["details"].clone())
    }
}

fn body_of(response: &http::Response<Bytes>) -> Result<Json, String> {
    if !response.status().is_success() {
        let text = String::from_utf8_lossy(response.body());
        return Err(format!(
            "an error on the server ({:?}) has prevented the request from succeeding",
            text.trim()
        ));
    }
    Json::parse(response.body())
        .map_err(|error| format!("couldn't get version/kind; json parse error: {error}"))
}

fn patch_of(response: &Json) -> Result<Json, String> {
    // A patch is bytes: base64 as Go writes them, or a list of numbers as serde does.
    let bytes = match &response["patch"] {
        Json::List(numbers) => Some(numbers.iter().map(|it| it.int() as u8).collect()),
        text => BASE64_STANDARD.decode(text.str()).ok(),
    };
    match (bytes.as_deref(), response["patchType"].as_str()) {
        (Some([]), _) => Ok(Json::Null),
        (_, Some(other)) if other != "JSONPatch" => {
            Err(format!("unsupported patch type {other:?}"))
        }
        _ => (bytes.and_then(|bytes| Json::parse(&bytes).ok()))
            .filter(|patch| patch.is_null() || patch.as_list().is_some())
            .ok_or_else(|| "received undecodable patch in webhook response".into()),
    }
}

impl Error {
    /// Whether a webhook denied the request, or could not be called.
    pub fn is_of_webhook(&self) -> bool {
        self.message.starts_with(DENIED) || self.message.contains(FAILED)
    }
}
