//! The `binding` and `eviction` subresources of pods.

use jiff::Timestamp;

use super::call::Call;
use super::server::SELF;
use super::write::check_uid;
use super::{Answer, Causes, Error, Key, KindId, LabelSelector, Object, Request, Subject, Verb};
use crate::json::{Json, Text};

impl Call<'_> {
    pub fn bind(&mut self) -> Result<Answer, Error> {
        let mut binding = self.decode_as(&Text::new_static("v1"), "Binding")?;
        let key = self.pod_named_in(&binding)?;
        self.call_webhooks(None, &mut binding)?;
        self.check_policies(None, &binding)?;
        validate_target(&binding)?;
        let subject = Subject { group: "", resource: "pods", name: &key.name };
        let live = self.server.get(&key).cloned().ok_or_else(|| subject.not_found())?;
        check_uid(subject, &key.namespace, &binding["metadata"]["uid"].text(), live.uid())?;
        let version = &binding["metadata"]["resourceVersion"];
        if !version.is_null() && *version != live["metadata"]["resourceVersion"] {
            return Err(subject.conflict("Precondition failed: the pod has been modified"));
        }
        if let Some(obstacle) = obstacle_to_binding(&live) {
            let subject = Subject { resource: "pods/binding", ..subject };
            return Err(subject.conflict(format_args!("pod {} {obstacle}", key.name)));
        }
        let mut pod = live.json().clone();
        pod["spec"]["nodeName"] = binding["target"]["name"].clone();
        for (name, value) in binding["metadata"]["annotations"].entries() {
            pod["metadata"]["annotations"].set(name, value);
        }
        set_condition(
            &mut pod,
            map! {"type" => "PodScheduled", "status" => "True"},
            self.server.now(),
        );
        self.commit(&key, Some(&live), pod)?;
        Ok(Answer::success(201, Json::Null))
    }

    pub fn evict(&mut self) -> Result<Answer, Error> {
        let beta = self.request.body["apiVersion"] == "policy/v1beta1";
        let mut request = self.request.clone();
        if beta {
            request.body["apiVersion"] = "policy/v1".into();
        }
        let mut eviction = Call::new(self.server, &request)?
            .decode_as(&Text::new_static("policy/v1"), "Eviction")?;
        self.pod_named_in(&eviction)?;
        self.call_webhooks(None, &mut eviction)?;
        self.check_policies(None, &eviction)?;
        request.options.read_delete_options(&eviction["deleteOptions"])?;
        let mut deletion = Call::new(self.server, &request)?;
        let mut pod = deletion.live()?;
        deletion.spend_budget(&pod)?;
        deletion.check_preconditions(&pod)?;
        if !request.options.dry_run {
            let mut marked = pod.json().clone();
            let condition = map! {
                "type" => "DisruptionTarget",
                "status" => "True",
                "reason" => "EvictionByEvictionAPI",
                "message" => "Eviction API: evicting",
            };
            set_condition(&mut marked, condition, deletion.server.now());
            pod = deletion.commit(pod.key(), Some(&pod), marked)?;
        }
        request.options.precondition_version = None;
        Call::new(self.server, &request)?.delete_object(&pod)?;
        Ok(Answer::success(201, Json::Null))
    }

    /// The pod that a `Binding` or an `Eviction` is about.
    fn pod_named_in(&self, body: &Json) -> Result<Key, Error> {
        let (path, name) = (&self.request.key, body["metadata"]["name"].text());
        self.admit_to_namespace(&name, true)?;
        if path.kind == KindId::POD && path.name != name {
            let kind = body["kind"].str();
            return Err(Error::bad_request(format!(
                "name in URL does not match name in {kind} object"
            )));
        }
        Ok(Key::new(KindId::POD, path.namespace.clone(), name))
    }

    /// Takes one disruption from the budget that covers `pod`, if its loss would be one.
    fn spend_budget(&mut self, pod: &Object) -> Result<(), Error> {
        if pod.is_terminating()
            || matches!(pod["status"]["phase"].str(), "Succeeded" | "Failed" | "Pending")
        {
            return Ok(());
        }
        let covers = |budget: &&Object| {
            LabelSelector::from_json(&budget["spec"]["selector"])
                .is_ok_and(|it| it.matches(pod.labels()))
        };
        let budgets =
            self.server.list(KindId::POD_DISRUPTION_BUDGET, pod.namespace()).filter(covers);
        let budget = match &Vec::from_iter(budgets.cloned())[..] {
            [] => return Ok(()),
            [budget] => budget.clone(),
            _ => {
                return Err(Error::plain(
                    "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
                ));
            }
        };
        if is_free_to_evict(pod, &budget) {
            return Ok(());
        }
        check_budget(&budget)?;
        let body = spent(&budget, pod.name(), self.server.now());
        let mut update =
            Request::new(SELF, Verb::Update, budget.key().clone()).subresource("status").body(body);
        update.options.dry_run = self.request.options.dry_run;
        self.server.call(&update).map(drop)
    }
}

fn validate_target(binding: &Json) -> Result<(), Error> {
    let causes = Causes::default();
    let root = causes.root(binding);
    if !matches!(binding["target"]["kind"].str(), "" | "Node") {
        root.at("target.kind").not_supported(&["Node", "<empty>"]);
    }
    root.at("target.name").require();
    // The real server passes these on as a plain error.
    let faults =
        Vec::from_iter(causes.into_vec().iter().map(|it| format!("{}: {}", it.field, it.message)));
    if faults.is_empty() { Ok(()) } else { Err(Error::plain(faults.join(", "))) }
}

fn obstacle_to_binding(pod: &Object) -> Option<String> {
    let spec = &pod["spec"];
    if pod.is_terminating() {
        Some("is being deleted, cannot be assigned to a host".to_owned())
    } else if !spec["nodeName"].str().is_empty() {
        Some(format!("is already assigned to node {}", spec["nodeName"]))
    } else {
        (!spec["schedulingGates"].items().is_empty())
            .then(|| "has non-empty .spec.schedulingGates".to_owned())
    }
}

/// Whether the pod is not ready, and the budget does not count on it becoming so.
fn is_free_to_evict(pod: &Json, budget: &Json) -> bool {
    let (healthy, desired) =
        (budget["status"]["currentHealthy"].int(), budget["status"]["desiredHealthy"].int());
    pod["status"]["conditions"].find("type", "Ready")["status"] != "True"
        && (budget["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow"
            || healthy >= desired && desired > 0)
}

fn check_budget(budget: &Object) -> Result<(), Error> {
    let (name, status) = (budget.name(), &budget["status"]);
    let (cause, retry_seconds) = if status["observedGeneration"].int()
        < budget["metadata"]["generation"].int()
    {
        (format!("The disruption budget {name} is still being processed by the server."), Some(10))
    } else if status["disruptionsAllowed"].int() <= 0 {
        let (desired, healthy) = (status["desiredHealthy"].int(), status["currentHealthy"].int());
        (
            format!(
                "The disruption budget {name} needs {desired} healthy pods and has {healthy} currently"
            ),
            None,
        )
    } else {
        return Ok(());
    };
    let causes = list![map! {"reason" => "DisruptionBudget", "message" => cause}];
    let message = "Cannot evict pod as it would violate the pod's disruption budget.";
    Err(Error::new(429, "TooManyRequests", message)
        .with_details(map! {"causes" => causes, "retryAfterSeconds" => retry_seconds}))
}

/// The budget with one disruption fewer to allow.
fn spent(budget: &Json, pod: &str, now: Timestamp) -> Json {
    let mut budget = budget.clone();
    let left = budget["status"]["disruptionsAllowed"].int() - 1;
    budget["status"]["disruptionsAllowed"] = left.into();
    budget["status"]["disruptedPods"][pod] = now.into();
    if left == 0 {
        let condition = map! {
            "type" => "DisruptionAllowed",
            "status" => "False",
            "reason" => "InsufficientPods",
            "observedGeneration" => &budget["status"]["observedGeneration"],
        };
        super::condition::set(&mut budget, condition, now);
    }
    budget
}

/// Sets a pod's condition, with the probe time that Go always writes.
fn set_condition(pod: &mut Json, mut condition: Json, now: Timestamp) {
    condition["lastProbeTime"] = Json::Null;
    super::condition::set(pod, condition, now);
}
