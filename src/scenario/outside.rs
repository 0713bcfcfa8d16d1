//! What a scenario says of the world beyond the API server: stand-ins, and what pods answer.

use super::format::{self, Entries, Raw};
use super::values::Values;
use super::{InputError, Place, Target};
use crate::api::{Object, Server};
use crate::expr::suggest;
use crate::json::{Json, Text};

const COLLECTIONS_MAX: usize = 100;
const STAND_INS_MAX: usize = 100;

/// Text in which `*` stands for anything.
#[derive(Clone, Debug)]
pub struct Wildcard(pub Text);

impl Wildcard {
    pub fn matches(&self, text: &str) -> bool {
        let mut parts = self.0.split('*');
        let rest = parts.next().and_then(|first| text.strip_prefix(first));
        let Some(last) = parts.next_back() else { return rest == Some("") };
        let rest =
            rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)));
        rest.is_some_and(|rest| rest.ends_with(last))
    }
}

#[derive(Clone)]
pub struct StandInSpec {
    pub name: Text,
    pub hosts: Vec<Wildcard>,
    /// The fields of its state that conditions and checks see.
    pub collections: Vec<Text>,
    pub place: Place,
}

impl StandInSpec {
    pub fn fault(&self, cause: String) -> InputError {
        self.place.error(format!("the stand-in `{}` {cause}", self.name))
    }

    /// A misspelt collection would otherwise pass for an empty one.
    pub fn require_collections(&self, state: &Json) -> Result<(), InputError> {
        let Some(missing) = self.collections.iter().find(|field| state.get(field).is_none()) else {
            return Ok(());
        };
        let hint = suggest(missing, state.entries().iter().map(|(field, _)| field));
        Err(self.fault(format!("has no `{missing}` in its state{hint}. An empty one must be there too, so in Go drop `omitempty`")))
    }

    pub fn serves(&self, uri: &http::Uri) -> bool {
        let host = uri.host().unwrap_or_default().to_ascii_lowercase();
        let port =
            uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
        let with_port = format!("{host}:{port}");
        self.hosts.iter().any(|pattern| pattern.matches(&host) || pattern.matches(&with_port))
    }
}

/// What some containers answer to a command, or have in their logs.
#[derive(Clone)]
pub struct Scripted {
    pods: Target,
    container: Option<String>,
    /// None for the logs.
    command: Option<Wildcard>,
    pub printed: Printed,
}

#[derive(Clone, Default)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
    pub exit: u8,
}

impl Scripted {
    pub fn fits(
        &self,
        server: &Server,
        pod: &Object,
        container: &str,
        command: Option<&str>,
    ) -> bool {
        let is_command = match (&self.command, command) {
            (Some(pattern), Some(command)) => pattern.matches(command),
            (pattern, command) => pattern.is_none() && command.is_none(),
        };
        is_command
            && self.container.as_ref().is_none_or(|it| it == container)
            && self.pods.matches(server, pod)
    }

    pub(super) fn read(
        values: &Values<'_>,
        pods: Raw<'_>,
        command: Option<Raw<'_>>,
        printed: format::Printed<'_>,
    ) -> Result<Scripted, InputError> {
        let (pods, mut flags) = values.parsed(pods, |text| {
            let (pods, flags) = Target::parse_with(text, &["-c", "--container"])?;
            pods.clone().into_pods().map(|_| (pods, flags))
        })?;
        let text = |raw: Option<Raw<'_>>| raw.map_or(Ok(String::new()), |raw| values.scalar(raw));
        let exit = printed.exit.map_or(Ok(0), |raw| values.count(raw, u8::MAX.into()))?;
        Ok(Scripted {
            pods,
            container: flags.pop().map(|(_, name)| name),
            command: command.map(|raw| values.name(raw).map(Wildcard)).transpose()?,
            printed: Printed {
                stdout: text(printed.stdout)?,
                stderr: text(printed.stderr)?,
                exit: exit as u8,
            },
        })
    }
}

/// Adds a file's stand-ins to those of the files that it includes, and replaces their namesakes.
pub(super) fn add_stand_ins(
    known: &mut Vec<StandInSpec>,
    values: &Values<'_>,
    entries: &Entries<'_>,
) -> Result<(), InputError> {
    let added = values.map(entries, |name, raw, place| {
        let format::StandIn { hosts, collections } = values.source.read(raw)?;
        if !name.chars().all(|sign| sign.is_ascii_alphanumeric() || matches!(sign, '-' | '_')) {
            return Err(
                place.error(format!("`{name}` must be made of letters, digits, `-` and `_`"))
            );
        }
        if hosts.is_empty() || collections.len() > COLLECTIONS_MAX {
            return Err(place.error(format!(
                "a stand-in has at least one host, and at most {COLLECTIONS_MAX} collections"
            )));
        }
        Ok(StandInSpec {
            name,
            hosts: hosts.iter().map(|raw| values.parsed(raw, host)).collect::<Result<_, _>>()?,
            collections: collections
                .iter()
                .map(|raw| values.identifier(raw))
                .collect::<Result<_, _>>()?,
            place,
        })
    })?;
    known.retain(|old| added.iter().all(|new| new.name != old.name));
    known.extend(added);
    let excess = known.get(STAND_INS_MAX);
    excess.map_or(Ok(()), |it| {
        Err(it.place.error(format!("there are more than {STAND_INS_MAX} stand-ins")))
    })
}

fn host(text: &str) -> Result<Wildcard, String> {
    if text.is_empty() || text.contains(['/', ' ']) {
        return Err(format!("`{text}` is not a host such as `api.example.com` or `*.db.svc:8123`"));
    }
    Ok(Wildcard(text.to_ascii_lowercase().into()))
}

#[cfg(test)]
mod tests {
    use super::Wildcard;

    #[test]
    fn a_star_stands_for_any_text_and_nothing_else_does() {
        let matches = |(pattern, text): (&str, &str)| Wildcard(pattern.into()).matches(text);
        assert!(
            [("a", "a"), ("*", ""), ("a*", "a b"), ("a*b*c", "abbc"), ("*b", "b\nb")]
                .into_iter()
                .all(matches)
        );
        assert!(
            ![("a", "ab"), ("a*a", "a"), ("a.c", "abc"), ("a*b*c", "acb")].into_iter().any(matches)
        );
    }
}
