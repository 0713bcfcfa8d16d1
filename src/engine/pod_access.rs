//! `exec` and logs, answered as the scenario has scripted them.

use bytes::Bytes;
use http::StatusCode;

use super::agenda::Life;
use super::outside::{Errand, plain};
use super::requests::Call;
use super::{Halt, Run, channels};
use crate::api::{Error, Key, Object, Subject};
use crate::choice::{Site, Stage};
use crate::json::{Json, Text};
use crate::scenario::{Printed, Scripted};

type Response = Result<http::Response<Bytes>, Error>;

struct Query(Vec<(String, String)>);

impl Query {
    fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    fn flag(&self, name: &str) -> bool {
        self.all(name).any(|value| matches!(value, "true" | "True" | "1"))
    }

    fn count(&self, name: &str) -> usize {
        self.all(name).find_map(|value| value.parse().ok()).unwrap_or(usize::MAX)
    }
}

impl Run<'_> {
    /// `subresource` is `exec` or `log`.
    pub(super) fn access_pod(
        &mut self,
        step: (Life, Box<Call>, Option<Site>),
        key: &Key,
        subresource: &str,
    ) -> Result<(), Halt> {
        let query = step.1.request.uri().query().unwrap_or_default();
        let query = Query(form_urlencoded::parse(query.as_bytes()).into_owned().collect());
        let command = Vec::from_iter(query.all("command")).join(" ");
        let object = self.names.of(&self.server, key);
        let (stage, text) = match subresource {
            "exec" => (Stage::Write, format!("exec {object} -- {command}")),
            _ => (Stage::Read, format!("log {object}")),
        };
        let errand = Errand { action: subresource, object, key: Some(key), stage, text };
        self.run_errand(step, errand, |run, call| {
            let response =
                run.container(key, &query).and_then(|(pod, container)| match subresource {
                    "exec" => run.exec(pod, &container, &command, &query, call.request.headers()),
                    _ => run.logs(pod, &container, &query),
                });
            Ok(Some(response.unwrap_or_else(|refusal| {
                if refusal.is_unsupported() {
                    run.ending.lacking.get_or_insert_with(|| refusal.message.clone());
                }
                refusal.to_response()
            })))
        })
    }

    fn container(&self, key: &Key, query: &Query) -> Result<(&Object, Text), Error> {
        let name = &key.name;
        let absent = || Subject { group: "", resource: "pods", name }.not_found();
        let pod = self.server.get(key).ok_or_else(absent)?;
        let names = |list: &str| {
            Vec::from_iter(pod["spec"][list].items().iter().map(|it| it["name"].text()))
        };
        let (regular, all) = (
            names("containers"),
            ["initContainers", "containers", "ephemeralContainers"].map(names).concat(),
        );
        match (query.all("container").find(|it| !it.is_empty()), &regular[..]) {
            (None, [only]) => Ok((pod, only.clone())),
            (None, _) => Err(Error::bad_request(format!(
                "a container name must be specified for pod {name}, choose one of: [{}]",
                all.join(" ")
            ))),
            (Some(given), _) if all.iter().any(|known| known == given) => Ok((pod, given.into())),
            (Some(given), _) => {
                Err(Error::bad_request(format!("container {given} is not valid for pod {name}")))
            }
        }
    }

    fn exec(
        &self,
        pod: &Object,
        container: &str,
        command: &str,
        query: &Query,
        headers: &http::HeaderMap,
    ) -> Response {
        if pod["spec"]["nodeName"].is_null() {
            return Err(Error::bad_request(format!(
                "pod {} does not have a host assigned",
                pod.name()
            )));
        }
        if state_of(pod, container)["running"].is_null() {
            return Err(Error::plain(format!(
                "unable to upgrade connection: container not found ({container:?})"
            )));
        }
        if let Some(webhook) = self.server.guard_of("exec") {
            return Err(Error::unsupported(format_args!(
                "webhooks for exec, and {webhook:?} must see it"
            )));
        }
        let Some(Printed { stdout, stderr, exit }) = self.scripted(pod, container, Some(command))
        else {
            return Err(unscripted(pod, |pods| {
                format!("OnExec({pods:?}, {command:?}, (stdout: \"\"))")
            }));
        };
        // A terminal has one stream for both.
        let both = if query.flag("tty") {
            [&format!("{stdout}{stderr}"), ""]
        } else {
            [stdout.as_str(), stderr]
        };
        let [stdout, stderr] = [("stdout", both[0]), ("stderr", both[1])]
            .map(|(stream, text)| if query.flag(stream) { text } else { "" });
        channels::switch(headers, stdout, stderr, *exit)
    }

    fn logs(&self, pod: &Object, container: &str, query: &Query) -> Response {
        if pod["spec"]["nodeName"].is_null() {
            return Ok(plain(StatusCode::NO_CONTENT, String::new()));
        }
        let (state, name) = (state_of(pod, container), pod.name());
        let has_ended = !status_of(pod, container)["lastState"]["terminated"].is_null();
        if query.flag("previous") && !has_ended {
            return Err(Error::bad_request(format!(
                "previous terminated container {container:?} in pod {name:?} not found"
            )));
        }
        if state["running"].is_null() && state["terminated"].is_null() && !has_ended {
            let reason = state["waiting"]["reason"].as_str().unwrap_or("ContainerCreating");
            return Err(Error::bad_request(format!(
                "container {container:?} in pod {name:?} is waiting to start: {reason}"
            )));
        }
        if query.flag("follow") && !state["running"].is_null() {
            return Err(Error::unsupported("following the logs of a running container"));
        }
        let printed = self.scripted(pod, container, None);
        let printed =
            printed.ok_or_else(|| unscripted(pod, |pods| format!("OnLogs({pods:?}, \"\")")))?;
        let lines = Vec::from_iter(printed.stdout.split_inclusive('\n'));
        let stamp = if query.flag("timestamps") {
            format!("{:.9} ", self.server.now())
        } else {
            String::new()
        };
        let tail = &lines[lines.len().saturating_sub(query.count("tailLines"))..];
        let mut text: String = tail.iter().flat_map(|line| [stamp.as_str(), line]).collect();
        text.truncate(text.floor_char_boundary(query.count("limitBytes")));
        Ok(plain(StatusCode::OK, text))
    }

    /// The latest answer that fits. No command stands for the logs.
    fn scripted(&self, pod: &Object, container: &str, command: Option<&str>) -> Option<&Printed> {
        let fits = |scripted: &&Scripted| scripted.fits(&self.server, pod, container, command);
        self.scripted.iter().rfind(fits).map(|scripted| &scripted.printed)
    }
}

fn status_of<'a>(pod: &'a Json, container: &str) -> &'a Json {
    let lists = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];
    let statuses = lists.map(|list| pod["status"][list].find("name", container));
    statuses.into_iter().find(|status| !status.is_null()).unwrap_or(statuses[0])
}

fn state_of<'a>(pod: &'a Json, container: &str) -> &'a Json {
    &status_of(pod, container)["state"]
}

/// Says which step would give the answer. `step` writes it, given a target for the pod.
fn unscripted(pod: &Object, step: impl FnOnce(&str) -> String) -> Error {
    let is_generated = !pod["metadata"]["generateName"].is_null();
    let mut pods = if is_generated { "pods".to_owned() } else { format!("pod/{}", pod.name()) };
    if pod.namespace() != "default" {
        pods = format!("{pods} -n {}", pod.namespace());
    }
    let message = format!(
        "a controller asks a pod for what the scenario does not say; add the step {}",
        step(&pods)
    );
    Error { message, ..Error::unsupported("") }
}
