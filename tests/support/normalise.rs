//! Replaces what is arbitrary in a server's answers, so that two servers can be compared.
//!
//! Uids, resourceVersions, generated suffixes, cluster IPs and node ports get labels in the order
//! of their first appearance, which keeps "unchanged" and "same as" visible. Whatever the requests
//! spell out is kept.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use kube_settle::{Json, Map};
use regex::Regex;

use super::Reply;

static UID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}").unwrap());
static TIMESTAMP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}Z$").unwrap());

const UID_LENGTH: usize = 36;
/// The longest `generateName` that the server keeps whole.
const PREFIX_MAX: usize = 58;

/// Normalises the answers of one conversation, in order.
#[derive(Default)]
pub struct Normaliser {
    keep_managed_fields: bool,
    sent: String,
    aliases: Vec<(String, String)>,
    labels: BTreeMap<&'static str, Vec<String>>,
    last_list_version: Option<u64>,
    continuing: bool,
}

impl Normaliser {
    /// `namespace` becomes `${ns}`.
    pub fn new(namespace: &str, keep_managed_fields: bool) -> Normaliser {
        let aliases = vec![(namespace.into(), "${ns}".into())];
        Normaliser { keep_managed_fields, aliases, ..Normaliser::default() }
    }

    /// From now on, the values that this request body spells out are kept.
    pub fn keep(&mut self, body: &Json) {
        self.sent += &format!("{body} ");
    }

    /// The answer to a request for `path`, as `{code, body}` or `{code, events}`.
    pub fn reply(&mut self, path: &str, reply: &Reply) -> Json {
        self.continuing = path.contains("continue=");
        self.value(&reply.to_json(), "")
    }

    /// Any value, found under `key`.
    pub fn value(&mut self, value: &Json, key: &str) -> Json {
        match (value, key) {
            (Json::Map(_), _) => self.map(value.clone()),
            (Json::List(items), _) => items.iter().map(|item| self.value(item, key)).collect(),
            (Json::Int(port @ 30000..=32767), "nodePort" | "healthCheckNodePort")
                if !self.spelled_out(&port.to_string()) =>
            {
                self.label("port", &port.to_string()).into()
            }
            (Json::Str(text), _) if !text.is_empty() => self.string(text, key).into(),
            _ => value.clone(),
        }
    }

    fn string(&mut self, text: &str, key: &str) -> String {
        let is_address = || text.parse::<std::net::Ipv4Addr>().is_ok();
        match key {
            "resourceVersion" if text.bytes().all(|b| b.is_ascii_digit()) => self.label("rv", text),
            "continue" => "<continue>".into(),
            "clusterIP" | "clusterIPs" if is_address() && !self.spelled_out(text) => {
                self.label("ip", text)
            }
            _ if text.ends_with('Z') && TIMESTAMP.is_match(text) && !self.spelled_out(text) => {
                "<time>".into()
            }
            _ => self.text(text),
        }
    }

    fn text(&mut self, text: &str) -> String {
        let aliases = self.aliases.iter().rev();
        let text =
            aliases.fold(text.to_owned(), |text, (actual, alias)| text.replace(actual, alias));
        if text.len() < UID_LENGTH {
            return text;
        }
        let label = |uid: &regex::Captures<'_>| match self.spelled_out(&uid[0]) {
            true => uid[0].to_owned(),
            false => self.label("uid", &uid[0]),
        };
        UID.replace_all(&text, label).into_owned()
    }

    fn map(&mut self, mut map: Json) -> Json {
        if map["kind"] == "Status" && map["status"] == "Failure" {
            map = without_prose(&map);
        }
        if map["type"] == "BOOKMARK"
            && !map["object"]["metadata"]["resourceVersion"].str().is_empty()
        {
            map["object"]["metadata"]["resourceVersion"] = "<bookmark-rv>".into();
        }
        if map.get("items").is_some()
            && map["kind"].str().ends_with("List")
            && let Some(version) = version_of(&map)
        {
            map["metadata"]["resourceVersion"] = self.list_version(version, &map["items"]).into();
        }
        if let Some(prefix) = map["generateName"].as_str() {
            self.alias_generated(prefix.get(..PREFIX_MAX).unwrap_or(prefix), map["name"].str());
        }
        if !self.keep_managed_fields {
            map.remove("managedFields");
        } else if !map["managedFields"].items().is_empty() {
            // The server's order depends on the clock.
            let order = ["manager", "operation", "subresource", "apiVersion"];
            map["managedFields"].list_mut().sort_by_key(|entry| order.map(|key| entry[key].text()));
        }
        let entries = map.entries().iter();
        entries.map(|(key, value)| (self.text(key), self.value(value, key))).collect::<Map>().into()
    }

    fn alias_generated(&mut self, prefix: &str, name: &str) {
        let random = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        let suffix = name.strip_prefix(prefix).unwrap_or_default();
        let known = self.aliases.iter().any(|(actual, _)| actual == name);
        if suffix.len() == 5 && suffix.bytes().all(random) && !known && !self.spelled_out(name) {
            let alias = format!("{prefix}{}", self.label("suffix", name));
            self.aliases.push((name.into(), alias));
        }
    }

    /// Any write on the server moves a list's version, so only its invariants are kept.
    fn list_version(&mut self, version: u64, items: &Json) -> &'static str {
        let previous = self.last_list_version.replace(version);
        if items.items().iter().any(|item| version_of(item) > Some(version)) {
            "<list-rv older than an item>"
        } else if self.continuing && previous == Some(version) {
            "<list-rv of previous page>"
        } else {
            "<list-rv>"
        }
    }

    fn label(&mut self, kind: &'static str, value: &str) -> String {
        let seen = self.labels.entry(kind).or_default();
        let index = seen.iter().position(|known| known == value).unwrap_or_else(|| {
            seen.push(value.into());
            seen.len() - 1
        });
        format!("<{kind}{}>", index + 1)
    }

    fn spelled_out(&self, value: &str) -> bool {
        let joins = |c: char| c.is_alphanumeric() || "_.-".contains(c);
        self.sent.match_indices(value).any(|(at, _)| {
            !self.sent[..at].ends_with(joins) && !self.sent[at + value.len()..].starts_with(joins)
        })
    }
}

fn version_of(object: &Json) -> Option<u64> {
    object["metadata"]["resourceVersion"].str().parse().ok()
}

fn without_prose(status: &Json) -> Json {
    let pick = |from: &Json, keys: &[&str]| -> Json {
        keys.iter().filter_map(|key| Some((*key, from.get(key)?.clone()))).collect::<Map>().into()
    };
    let mut details = pick(&status["details"], &["kind", "name"]);
    let causes = status["details"]["causes"].items().iter();
    let mut causes: Vec<Json> = causes.map(|cause| pick(cause, &["field", "reason"])).collect();
    causes.sort_by_cached_key(Json::to_string);
    details.set("causes", (!causes.is_empty()).then_some(causes));
    let mut summary = pick(status, &["apiVersion", "kind", "status", "code", "reason"]);
    summary.set("details", (!details.entries().is_empty()).then_some(details));
    summary
}
