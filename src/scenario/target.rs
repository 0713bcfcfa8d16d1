//! Objects, named as kubectl names them.

use std::fmt;
use std::sync::Arc;

use super::FieldPath;
use super::field::reads_as;
use crate::api::{Key, Kind, LabelSelector, Object, Server};
use crate::cluster::PodMatch;
use crate::expr::suggest;
use crate::json::Text;

const FLAGS: [&str; 5] =
    ["--namespace", "--all-namespaces", "--selector", "--field-selector", "--limit"];

/// Such as `deploy/web`, `pods -l app=web -n shop` or `pods -A`.
#[derive(Clone, Debug, Default)]
pub struct Target {
    text: Text,
    kind: Text,
    /// Empty for any.
    name: Text,
    /// Empty for any.
    namespace: Text,
    labels: LabelSelector,
    fields: Vec<FieldTest>,
    limit: Option<usize>,
}

#[derive(Clone, Debug)]
struct FieldTest {
    path: FieldPath,
    value: Text,
    equal: bool,
}

/// A flag's long name, and its value.
pub(super) type Flag = (String, String);

impl Target {
    pub fn parse(text: &str) -> Result<Target, String> {
        Target::parse_with(text, &[]).map(|(target, _)| target)
    }

    /// As [`Target::parse`], and hands back the flags among `others`.
    pub(super) fn parse_with(text: &str, others: &[&str]) -> Result<(Target, Vec<Flag>), String> {
        let mut target =
            Target { text: text.trim().into(), namespace: "default".into(), ..Target::default() };
        let (words, flags) = split(text);
        let (handed_back, own): (Vec<_>, _) =
            flags.into_iter().partition(|(flag, _)| others.contains(&flag.as_str()));
        target
            .take_words(&words)
            .and_then(|()| own.iter().try_for_each(|flag| target.take_flag(flag, others)))
            .map_err(|cause| format!("bad target `{text}`: {cause}"))?;
        Ok((target, handed_back))
    }

    fn take_words(&mut self, words: &[&str]) -> Result<(), String> {
        let parts: Vec<&str> = words.iter().flat_map(|word| word.split('/')).collect();
        (self.kind, self.name) = match parts[..] {
            [kind] if !kind.contains(['=', ',']) => (kind.into(), Text::default()),
            [kind, name] if !kind.is_empty() && !name.is_empty() && !name.contains('=') => {
                (kind.into(), name.into())
            }
            _ => {
                return Err(
                    "expected a form such as `pod/web-0 -n shop` or `pods -l app=web`".into()
                );
            }
        };
        Ok(())
    }

    fn take_flag(&mut self, (flag, value): &Flag, others: &[&str]) -> Result<(), String> {
        match flag.as_str() {
            "--all-namespaces" => self.namespace = Text::default(),
            "--all" => {}
            _ if !FLAGS.contains(&flag.as_str()) => {
                return Err(format!(
                    "unknown flag `{flag}`{}",
                    suggest(flag, FLAGS.iter().chain(others))
                ));
            }
            _ if value.is_empty() => return Err(format!("`{flag}` needs a value")),
            "--namespace" => self.namespace = value.into(),
            _ if !self.name.is_empty() => return Err(format!("`{flag}` cannot go with a name")),
            "--selector" => {
                self.labels = LabelSelector::parse(value).map_err(|error| error.message)?
            }
            "--limit" => {
                self.limit = Some(value.parse().map_err(|_| "`--limit` needs a whole number")?)
            }
            _ => self.fields = value.split(',').map(FieldTest::parse).collect::<Result<_, _>>()?,
        }
        Ok(())
    }

    /// The kind. An unknown one is an error that suggests known ones.
    pub fn kind<'a>(&self, server: &'a Server) -> Result<&'a Arc<Kind>, String> {
        self.known_kind(server).ok_or_else(|| {
            let names = server.kinds().flat_map(|kind| [&kind.singular, &kind.plural]);
            format!("unknown kind `{}`{}", self.kind, suggest_kind(&self.kind, names))
        })
    }

    pub(super) fn known_kind<'a>(&self, server: &'a Server) -> Option<&'a Arc<Kind>> {
        server.kind_named(&self.kind)
    }

    /// The kind, after making sure that it has the fields which the target selects by.
    pub(super) fn check<'a>(&self, server: &'a Server) -> Result<&'a Arc<Kind>, String> {
        let kind = self.kind(server)?;
        self.fields.iter().try_for_each(|test| test.path.follow(kind.schema()).map(drop))?;
        Ok(kind)
    }

    /// The objects that it names now. An unknown kind is an error that suggests known ones.
    pub fn find<'a>(&self, server: &'a Server) -> Result<Vec<&'a Object>, String> {
        self.kind(server).map(|kind| self.find_among(server, kind))
    }

    pub(super) fn find_among<'a>(&self, server: &'a Server, kind: &Kind) -> Vec<&'a Object> {
        if let Some(key) = self.key(kind) {
            return server.get(&key).into_iter().collect();
        }
        let mut found: Vec<_> =
            server.list(kind.id, self.scope(kind)).filter(|object| self.selects(object)).collect();
        if let Some(limit) = self.limit {
            found.sort_by_key(|object| object.json()["metadata"]["creationTimestamp"].str());
            found.truncate(limit);
        }
        found
    }

    /// Where the object would be, if the target names exactly one.
    pub(super) fn key(&self, kind: &Kind) -> Option<Key> {
        let is_one = !self.name.is_empty() && (!kind.namespaced || !self.namespace.is_empty());
        is_one.then(|| Key::new(kind.id, self.scope(kind), self.name.clone()))
    }

    fn scope(&self, kind: &Kind) -> &str {
        if kind.namespaced { &self.namespace } else { "" }
    }

    /// Whether `object` is among those named, leaving `--limit` aside.
    pub fn matches(&self, server: &Server, object: &Object) -> bool {
        self.covers(server, object.key()) && self.selects(object)
    }

    /// As `matches`, by kind, namespace and name alone. Parts that `key` leaves empty match.
    pub fn covers(&self, server: &Server, key: &Key) -> bool {
        let agree =
            |wanted: &str, actual: &str| wanted.is_empty() || actual.is_empty() || wanted == actual;
        agree(&self.name, &key.name)
            && agree(&self.namespace, &key.namespace)
            && self.may_mean(server.kind(key.kind))
            && self.known_kind(server).is_some_and(|kind| kind.id == key.kind)
    }

    /// Rules out most kinds without the search that tells which one is meant.
    fn may_mean(&self, kind: &Kind) -> bool {
        let word = self.kind.split('.').next().unwrap_or_default();
        let mut names =
            [&kind.plural, &kind.singular, &kind.name].into_iter().chain(&kind.short_names);
        names.any(|name| name.eq_ignore_ascii_case(word))
    }

    /// As `matches`, by name, labels and fields alone.
    pub(super) fn selects(&self, object: &Object) -> bool {
        (self.name.is_empty() || self.name == *object.name())
            && self.labels.matches(object.labels())
            && self
                .fields
                .iter()
                .all(|test| reads_as(test.path.get(object), &test.value) == test.equal)
    }

    /// The same pods, present and future, as the kubelet matches them.
    pub(super) fn into_pods(self) -> Result<PodMatch, String> {
        if !["po", "pod", "pods"].contains(&self.kind.to_lowercase().as_str()) {
            return Err(format!("`{self}` does not name pods"));
        }
        if self.limit.is_some() || !self.fields.is_empty() {
            return Err(
                "behaviour goes by name or labels; label the pods with a `Patch` first".into()
            );
        }
        Ok(PodMatch::Pods { namespace: self.namespace, name: self.name, labels: self.labels })
    }
}

impl FieldTest {
    fn parse(text: &str) -> Result<FieldTest, String> {
        let (path, value) = text
            .rsplit_once('=')
            .ok_or("`--field-selector` needs `field=value` or `field!=value`")?;
        let equal = !path.ends_with('!');
        Ok(FieldTest {
            path: FieldPath::parse(path.trim_end_matches(['!', '=']))?,
            value: value.trim().into(),
            equal,
        })
    }
}

/// The end of a message about a kind that is not served.
pub(super) fn suggest_kind<'a>(name: &str, known: impl Iterator<Item = &'a Text>) -> String {
    let hint = Some(suggest(name, known)).filter(|hint| !hint.is_empty());
    hint.unwrap_or_else(|| "; apply its CustomResourceDefinition in `setup`".into())
}

/// The plain words and the flags of a command line.
fn split(text: &str) -> (Vec<&str>, Vec<Flag>) {
    let (mut words, mut flags) = (Vec::new(), Vec::new());
    let mut tokens = text.split_whitespace().peekable();
    while let Some(token) = tokens.next() {
        let short = [("-n", "--namespace"), ("-A", "--all-namespaces"), ("-l", "--selector")]
            .into_iter()
            .find_map(|(short, long)| {
                Some((long, token.strip_prefix(short)?.trim_start_matches('=')))
            });
        let long = token.starts_with('-').then(|| token.split_once('=').unwrap_or((token, "")));
        let Some((flag, attached)) = short.or(long) else {
            words.push(token);
            continue;
        };
        let most = match flag {
            "--selector" | "--field-selector" => usize::MAX,
            "--all-namespaces" | "--all" | "--now" => 0,
            _ => usize::from(attached.is_empty()),
        };
        let following =
            std::iter::from_fn(|| tokens.next_if(|next| !next.starts_with('-'))).take(most);
        let value = std::iter::once(attached).chain(following).collect::<Vec<_>>().join(" ");
        flags.push((flag.into(), value.trim().trim_matches(['\'', '"']).into()));
    }
    (words, flags)
}

/// As it was written.
impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
