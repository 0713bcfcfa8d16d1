//! The options in a request's query, and the `DeleteOptions` in its body.

use std::borrow::Cow;

use crate::api::{
    Causes, Error, Field, FieldSelector, Freshness, LabelSelector, Options, PatchType, Propagation,
    Revision, Verb,
};
use crate::json::{Json, Text};

const MANAGER_BYTES_MAX: usize = 128;

pub struct Query<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Query<'a> {
    pub fn of<B>(request: &'a http::Request<B>) -> Query<'a> {
        Query(
            form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()).collect(),
        )
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_ref())
    }

    /// The first value, or `""`.
    pub fn text(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    /// Any value but `0` and `false` is true.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.all(name).next().map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    fn number(&self, name: &str) -> Result<Option<i64>, Error> {
        let parse = |text: &str| {
            let fault = |_| format!("strconv.ParseInt: parsing {text:?}: invalid syntax");
            text.parse().map_err(fault).map_err(Error::bad_request)
        };
        self.all(name).next().map(parse).transpose()
    }

    fn dry_run(&self) -> Json {
        self.all("dryRun").map(Json::from).collect()
    }

    /// All options but those of a delete, which may come in the body instead.
    pub fn options(&self, verb: Verb, user_agent: &str) -> Result<Options, Error> {
        match verb {
            Verb::Get => Ok(Options { freshness: self.freshness(verb)?, ..Options::default() }),
            Verb::List | Verb::Watch | Verb::DeleteCollection => self.list_options(verb),
            Verb::Create => self.write_options(verb, "CreateOptions", user_agent),
            Verb::Update => self.write_options(verb, "UpdateOptions", user_agent),
            Verb::Patch(_) => self.write_options(verb, "PatchOptions", user_agent),
            Verb::Delete => Ok(Options::default()),
        }
    }

    /// The `DeleteOptions` of a request that has no body.
    pub fn delete_options(&self) -> Result<Json, Error> {
        let text = |name| self.all(name).next();
        Ok(map! {
            "dryRun" => self.dry_run(),
            "gracePeriodSeconds" => self.number("gracePeriodSeconds")?,
            "orphanDependents" => self.flag("orphanDependents"),
            "propagationPolicy" => text("propagationPolicy"),
            "preconditions" => map! {"uid" => text("uid"), "resourceVersion" => text("resourceVersion")},
        })
    }

    fn write_options(&self, verb: Verb, kind: &str, user_agent: &str) -> Result<Options, Error> {
        let (manager, validation) = (self.text("fieldManager"), self.text("fieldValidation"));
        let (causes, dry_run) = (Causes::default(), self.dry_run());
        let root = causes.root(&Json::Null);
        match verb {
            Verb::Patch(PatchType::Apply) if manager.is_empty() => {
                root.at("fieldManager").required("is required for apply patch");
            }
            Verb::Patch(PatchType::Apply) => {}
            Verb::Patch(_) if self.flag("force").is_some() => {
                root.at("force").forbidden("may not be specified for non-apply patch");
            }
            _ => {}
        }
        if manager.len() > MANAGER_BYTES_MAX {
            root.at("fieldManager").too_long(MANAGER_BYTES_MAX);
        }
        for (at, character) in manager.char_indices().filter(|(_, it)| it.is_control()) {
            let detail =
                format_args!("invalid character U+{:04X} (at position {at})", u32::from(character));
            root.at("fieldManager").invalid_value(manager, detail);
        }
        check_dry_run(root.named("dryRun", &dry_run));
        if !["", "Ignore", "Strict", "Warn"].contains(&validation) {
            let supported = ["", "Ignore", "Strict", "Warn"];
            root.named("fieldValidation", &validation.into()).not_supported(&supported);
        }
        causes.into_result("meta.k8s.io", kind, "")?;
        let agent = user_agent.split('/').next().unwrap_or_default();
        let manager =
            if manager.is_empty() { &agent[..agent.len().min(MANAGER_BYTES_MAX)] } else { manager };
        Ok(Options {
            field_manager: Some(if manager.is_empty() { "unknown" } else { manager }.into()),
            force: self.flag("force") == Some(true),
            dry_run: !dry_run.items().is_empty(),
            strict: validation == "Strict",
            lenient: validation == "Ignore",
            ..Options::default()
        })
    }

    fn list_options(&self, verb: Verb) -> Result<Options, Error> {
        let token = self.text("continue");
        let mut options = Options {
            labels: LabelSelector::parse(self.text("labelSelector"))?,
            fields: FieldSelector::parse(self.text("fieldSelector"))?,
            limit: self
                .number("limit")?
                .and_then(|it| usize::try_from(it).ok())
                .filter(|it| *it > 0),
            continue_token: (!token.is_empty()).then(|| token.into()),
            timeout_seconds: self.number("timeoutSeconds")?,
            allow_bookmarks: self.flag("allowWatchBookmarks") == Some(true),
            send_initial_events: self.flag("sendInitialEvents"),
            ..Options::default()
        };
        self.check_version_match(verb)?;
        options.freshness = match self.freshness(verb)? {
            Freshness::NotOlderThan(_) if verb != Verb::Watch && !token.is_empty() => {
                let message = "specifying resource version is not allowed when using continue";
                return Err(Error::bad_request(message));
            }
            Freshness::NotOlderThan(revision) => match self.text("resourceVersionMatch") {
                "Exact" => Freshness::Exactly(revision),
                "" if verb != Verb::Watch && options.limit.is_some() => {
                    Freshness::Exactly(revision)
                }
                _ => Freshness::NotOlderThan(revision),
            },
            freshness => freshness,
        };
        Ok(options)
    }

    fn freshness(&self, verb: Verb) -> Result<Freshness, Error> {
        let text = self.text("resourceVersion");
        match text.parse::<Revision>() {
            _ if text.is_empty() => Ok(Freshness::Latest),
            Ok(0) => Ok(Freshness::Any),
            Ok(revision) => Ok(Freshness::NotOlderThan(revision)),
            Err(_) => {
                let fault = format!(
                    "resourceVersion: Invalid value: {text:?}: strconv.ParseUint: parsing {text:?}: invalid syntax"
                );
                Err(match verb {
                    Verb::List => Error::bad_request(format!("invalid resource version: {fault}")),
                    _ => Error::plain(fault),
                })
            }
        }
    }

    fn check_version_match(&self, verb: Verb) -> Result<(), Error> {
        let (causes, value) = (Causes::default(), Json::from(self.text("resourceVersionMatch")));
        let root = causes.root(&Json::Null);
        let (field, is_set) = (root.named("resourceVersionMatch", &value), value != "");
        let announces = self.flag("sendInitialEvents").is_some();
        if is_set && !self.text("continue").is_empty() {
            field.forbidden("resourceVersionMatch is forbidden when continue is provided");
        }
        if verb == Verb::Watch {
            if announces && value != "NotOlderThan" {
                field.forbidden(
                    "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan",
                );
            }
            if is_set && !announces {
                field.forbidden("resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided");
            }
            if is_set {
                field.one_of(&["NotOlderThan"]);
            }
        } else {
            field.one_of(&["Exact", "NotOlderThan", ""]);
            match self.text("resourceVersion") {
                "" if is_set => field.forbidden(
                    "resourceVersionMatch is forbidden unless resourceVersion is provided",
                ),
                "0" if value == "Exact" => field.forbidden(
                    "resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"",
                ),
                _ => {}
            }
            if announces {
                root.at("sendInitialEvents").forbidden("sendInitialEvents is forbidden for list");
            }
        }
        causes.into_result("meta.k8s.io", "ListOptions", "")
    }
}

fn check_dry_run(values: Field<'_>) {
    if values.items().iter().any(|value| value != "All") {
        values.not_supported(&["All"]);
    }
}

impl Options {
    /// Takes over what a decoded `DeleteOptions` says.
    pub(in crate::api) fn read_delete_options(&mut self, given: &Json) -> Result<(), Error> {
        let causes = Causes::default();
        let root = causes.root(given);
        let (policy, orphans) = (root.at("propagationPolicy"), given["orphanDependents"].as_bool());
        if orphans.is_some() && !policy.is_null() {
            policy.invalid("orphanDependents and deletionPropagation cannot be both set");
        }
        self.propagation = match policy.as_str() {
            None => {
                orphans.map(|it| if it { Propagation::Orphan } else { Propagation::Background })
            }
            Some("Foreground") => Some(Propagation::Foreground),
            Some("Background") => Some(Propagation::Background),
            Some("Orphan") => Some(Propagation::Orphan),
            Some(_) => {
                policy.not_supported(&["Foreground", "Background", "Orphan", "nil"]);
                None
            }
        };
        check_dry_run(root.at("dryRun"));
        self.dry_run |= !given["dryRun"].items().is_empty();
        self.grace_period_seconds = given["gracePeriodSeconds"].as_i64();
        self.precondition_uid = given["preconditions"]["uid"].as_str().map(Text::from);
        self.precondition_version =
            given["preconditions"]["resourceVersion"].as_str().map(Text::from);
        self.reports_pending = orphans == Some(false);
        causes.into_result("meta.k8s.io", "DeleteOptions", "")
    }
}
