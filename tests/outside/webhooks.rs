//! Admission webhooks that Rust controllers serve. The wording is that of kube-apiserver 1.34.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::Engine;
use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::api::{DynamicObject, PostParams};
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use kube::runtime::{reflector, watcher};
use kube::{Api, ResourceExt};
use kube_settle::{Context, Sim, Verdict};
use serde_json::{Value, json};

use crate::{apply, assert_says, file};

async fn inject(review: AdmissionReview<Pod>) -> AdmissionReview<DynamicObject> {
    let request: AdmissionRequest<Pod> = review.try_into().unwrap();
    let response = AdmissionResponse::from(&request);
    if request.object.unwrap().owner_references().is_empty() {
        return response.deny("a pod needs an owner").into_review();
    }
    let proxy = json!({"name": "proxy", "image": "proxy"});
    let patch = json!([{"op": "add", "path": "/spec/containers/-", "value": proxy}]);
    response.with_patch(serde_json::from_value(patch).unwrap()).unwrap().into_review()
}

fn injector() -> Sim {
    file("injection").controller("injector", |cx| async move {
        cx.webhook("/inject", inject);
    })
}

#[test]
fn a_replica_sets_pods_are_mutated_whatever_befalls_the_webhook() {
    injector().fuzz(60);
}

/// A configuration of one webhook, served at `/name`. `fields` replace those of its entry.
fn hook(kind: &str, name: &str, fields: Value) -> String {
    let mut webhook = json!({
        "name": format!("{name}.example.com"), "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"namespace": "system", "name": "hooks", "path": format!("/{name}")}},
        "rules": rules("", &["configmaps"]),
    });
    webhook.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    apply(json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": format!("{kind}WebhookConfiguration"),
        "metadata": {"name": name}, "webhooks": [webhook],
    }))
}

fn rules(group: &str, resources: &[&str]) -> Value {
    json!([{"operations": ["*"], "apiGroups": [group], "apiVersions": ["v1"], "resources": resources}])
}

fn map(name: &str) -> String {
    apply(format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}}}, data: {{trail: ''}}}}"
    ))
}

fn scenario(steps: &[&str]) -> Sim {
    Sim::from_ron(format!("Scenario(steps: [Settle, {}])", steps.join(", ")))
}

fn refused(step: &str, message: &str) -> String {
    format!("Refused(\"refused\", {step}, {message:?})")
}

fn answer(review: &Value, mut response: Value) -> Value {
    response.as_object_mut().unwrap().entry("uid").or_insert(review["request"]["uid"].clone());
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
}

fn patching(patch: Value) -> Value {
    let patch = base64::prelude::BASE64_STANDARD.encode(patch.to_string());
    json!({"allowed": true, "patchType": "JSONPatch", "patch": patch})
}

/// Serves each of `names` with the response that `respond` makes of the name and the request.
fn serving(
    sim: Sim,
    names: &'static [&'static str],
    respond: impl Fn(&str, &Value) -> Value + Clone + Send + Sync + 'static,
) -> Sim {
    sim.controller("hooks", move |cx| {
        for name in names {
            let respond = respond.clone();
            cx.webhook(&format!("/{name}"), move |review: Value| {
                std::future::ready(answer(&review, respond(name, &review["request"])))
            });
        }
        async {}
    })
}

/// The requests that the webhook `w` gets.
fn requests_in(steps: &[&str]) -> Vec<Value> {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    serving(scenario(steps), &["w"], move |_, request| {
        log.lock().unwrap().push(request.clone());
        json!({"allowed": true})
    })
    .drive(|_| {});
    std::mem::take(&mut seen.lock().unwrap())
}

fn summaries(requests: &[Value], fields: &[&str]) -> Vec<String> {
    let summary = |request: &Value| {
        let values = fields.iter().filter_map(|field| request.pointer(field)?.as_str());
        Vec::from_iter(values).join(" ")
    };
    requests.iter().map(summary).collect()
}

#[test]
fn refusals_are_worded_as_the_real_server_words_them() {
    const DENIED: &str = r#"admission webhook "w.example.com" denied the request"#;
    const INVALID: &str = r#"Internal error occurred: failed calling webhook "w.example.com": received invalid webhook response"#;
    let number = patching(json!([{"op": "add", "path": "/data/x", "value": 1}]));
    for (kind, response, message) in [
        ("Validating", json!({}), format!("{DENIED} without explanation")),
        ("Mutating", json!({"status": {"message": "no"}}), format!("{DENIED}: no")),
        ("Validating", json!({"status": {"reason": "Why"}}), format!("{DENIED}: Why")),
        ("Validating", json!({"uid": "x"}), format!("{INVALID}: expected response.uid=")),
        (
            "Validating",
            number.clone(),
            format!("{INVALID}: validating webhook may not return response.patch"),
        ),
        (
            "Mutating",
            json!({"patch": "W10="}),
            format!("{INVALID}: webhook returned response.patch but not"),
        ),
        ("Mutating", number, "Internal error occurred: json: cannot unmarshal number".into()),
    ] {
        let sim = scenario(&[&hook(kind, "w", json!({})), &refused(&map("a"), &message)]);
        serving(sim, &["w"], move |_, _| response.clone()).run();
    }
}

#[test]
fn webhooks_go_by_name_and_are_called_again_only_if_they_ask() {
    let sim = scenario(&[
        &hook("Mutating", "c", json!({"reinvocationPolicy": "IfNeeded"})),
        &hook("Mutating", "b", json!({})),
        &hook("Mutating", "a", json!({"reinvocationPolicy": "IfNeeded"})),
        &map("m"),
        r#"Expect("in order", "get('cm/m').data.trail == 'abcac'")"#,
    ]);
    serving(sim, &["a", "b", "c"], |name, request| {
        let trail = format!("{}{name}", request["object"]["data"]["trail"].as_str().unwrap());
        patching(json!([{"op": "replace", "path": "/data/trail", "value": trail}]))
    })
    .run();
}

#[test]
fn what_a_webhook_adds_gets_defaults_and_is_validated_as_it_will_be_stored() {
    let pods = json!({"rules": rules("", &["pods"])});
    let pod = apply(
        "{apiVersion: v1, kind: Pod, metadata: {generateName: p-}, spec: {containers: [{name: a, image: a}]}}",
    );
    let sim =
        scenario(&[&hook("Mutating", "m", pods.clone()), &hook("Validating", "v", pods), &pod]);
    let seen = Arc::new(Mutex::new(Value::Null));
    let log = seen.clone();
    serving(sim, &["m", "v"], move |name, request| match name {
        "m" => patching(json!([{"op": "add", "path": "/spec/containers/-", "value": {"name": "b", "image": "b:1"}}])),
        _ => {
            *log.lock().unwrap() = request["object"].clone();
            json!({"allowed": true})
        }
    })
    .drive(|cluster| {
        let (stored, seen) = (Value::from(&cluster.get("pods").unwrap()), seen.lock().unwrap());
        assert_eq!(seen["spec"]["containers"][1]["imagePullPolicy"], "IfNotPresent");
        for field in ["/metadata/name", "/metadata/uid", "/spec/containers"] {
            assert_eq!(stored.pointer(field), seen.pointer(field));
        }
    });
}

#[test]
fn subresources_and_deletions_are_reviewed_under_their_real_users() {
    let deployment = include_str!("scenarios/web.yaml").replace("replicas: 2", "replicas: 1");
    let watched = json!({"rules": rules("", &["pods", "pods/binding", "pods/eviction"])});
    let requests = requests_in(&[
        &hook("Validating", "w", watched),
        r#"Cordon("node-2"), Cordon("node-3")"#,
        &apply(deployment),
        r#"Settle, Patch("deploy/web", "spec: {paused: true}"), Drain("node-1")"#,
    ]);
    let fields =
        ["/operation", "/subResource", "/object/kind", "/oldObject/kind", "/userInfo/username"];
    assert_eq!(
        summaries(&requests, &fields),
        [
            "CREATE Pod system:serviceaccount:kube-system:replicaset-controller",
            "CREATE binding Binding system:kube-scheduler",
            "CREATE eviction Eviction admin",
            "CREATE Pod system:serviceaccount:kube-system:replicaset-controller",
            "DELETE Pod system:node:node-1",
        ]
    );
}

#[test]
fn selectors_and_conditions_choose_the_requests() {
    let condition = "!object.metadata.name.startsWith('skip') && request.operation == 'CREATE'";
    let filters = json!({
        "objectSelector": {"matchLabels": {"hooked": "yes"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "default"}},
        "matchConditions": [{"name": "c", "expression": condition}],
    });
    let labelled = |name: &str, namespace: &str| {
        let metadata = json!({"name": name, "namespace": namespace, "labels": {"hooked": "yes"}});
        apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))
    };
    let requests = requests_in(&[
        &hook("Mutating", "w", filters),
        &map("plain"),
        &labelled("elsewhere", "kube-system"),
        &labelled("skipped", "default"),
        &labelled("chosen", "default"),
        r#"Patch("cm/chosen", "data: {a: b}")"#,
    ]);
    assert_eq!(summaries(&requests, &["/name"]), ["chosen"]);
}

#[test]
fn a_custom_resource_is_shown_in_the_version_that_the_webhook_knows() {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = |name: &str| json!({"name": name, "served": true, "storage": name == "v2", "schema": schema});
    let definition = apply(json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "things.example.com"},
        "spec": {"group": "example.com", "scope": "Cluster", "names": {"plural": "things", "kind": "Thing"},
            "versions": [version("v1"), version("v2")]},
    }));
    let thing = apply("{apiVersion: example.com/v2, kind: Thing, metadata: {name: t}}");
    let seen = |policy: &str| {
        let hook = hook(
            "Mutating",
            "w",
            json!({"rules": rules("example.com", &["*"]), "matchPolicy": policy}),
        );
        let fields = ["/object/apiVersion", "/kind/version", "/requestKind/version"];
        summaries(&requests_in(&[&definition, &hook, &thing]), &fields)
    };
    assert_eq!(seen("Equivalent"), ["example.com/v1 v1 v2"]);
    assert!(seen("Exact").is_empty());
}

#[test]
fn the_failure_policy_decides_while_the_controller_is_down_or_slow() {
    let post = r#"failed to call webhook: Post "https://hooks.system.svc:443/w?timeout=10s": "#;
    let denying = |steps: &[&str]| serving(scenario(steps), &["w"], |_, _| json!({})).run();
    for (outage, cause) in [
        ("Stop", r#"no endpoints available for service "hooks""#),
        ("Pause", "context deadline exceeded"),
    ] {
        let outage = format!("{outage}(\"hooks\")");
        denying(&[
            &hook("Validating", "w", json!({})),
            &outage,
            &refused(&map("a"), &format!("{post}{cause}")),
        ]);
        denying(&[
            &hook("Validating", "w", json!({"failurePolicy": "Ignore"})),
            &outage,
            &map("a"),
        ]);
    }
}

#[test]
fn a_webhook_that_nobody_serves_is_named() {
    let sim = scenario(&[&hook("Validating", "other", json!({})), &map("a")]);
    let report = serving(sim, &["w"], |_, _| json!({})).try_run().unwrap();
    assert_says(
        &report,
        Verdict::Inconclusive,
        r#"serves the admission webhook "other.example.com""#,
    );
}

/// Admits a ConfigMap only if `parent` is both in its cache and on the server, and notes each review.
async fn looks_up_parent(cx: Context) {
    let api = Api::<ConfigMap>::default_namespaced(cx.client());
    let (cache, writer) = reflector::store();
    let watch = reflector(writer, watcher(api.clone(), watcher::Config::default()));
    cx.webhook("/w", move |review: Value| {
        let (api, cache) = (api.clone(), cache.clone());
        async move {
            let cached = cache.find(|map| map.name_any() == "parent").is_some();
            let allowed =
                review["request"]["name"] == "parent" || api.get("parent").await.is_ok() && cached;
            answer(&review, json!({"allowed": allowed, "status": {"message": "no parent"}}))
        }
    });
    kube::runtime::WatchStreamExt::default_backoff(watch).for_each(|_| async {}).await;
}

#[test]
fn a_handler_may_use_the_api_and_faults_on_its_way_raise_no_alarm() {
    let guard = hook("Validating", "w", json!({}));
    scenario(&[&guard, &refused(&map("child"), "no parent"), &map("parent"), &map("child")])
        .controller("hooks", looks_up_parent)
        .fuzz(150);
}

#[test]
fn a_crash_during_a_review_fails_the_call() {
    let crash = r#"Inject("hooks", "get", "cm/parent", CrashBefore)"#;
    scenario(&[&hook("Validating", "w", json!({})), crash, &refused(&map("child"), ": EOF")])
        .controller("hooks", looks_up_parent)
        .run();
}

#[test]
fn a_controllers_own_dry_run_is_reviewed_by_its_tower_service_and_gets_the_warnings() {
    let service = |request: http::Request<kube_settle::Body>| async {
        let body = http_body_util::BodyExt::collect(request.into_body()).await?.to_bytes();
        let review: Value = serde_json::from_slice(&body).unwrap();
        let warnings = [format!("dry run: {}", review["request"]["dryRun"])];
        let answer = answer(&review, json!({"allowed": true, "warnings": warnings}));
        Ok::<_, Infallible>(http::Response::new(answer.to_string()))
    };
    scenario(&[
        &hook("Mutating", "w", json!({})),
        r#"Settle, Expect("nothing is stored", "!exists('cm/a')")"#,
        r#"Until("it is warned", "exists('secret/warned')")"#,
    ])
    .controller("own", move |cx| async move {
        cx.webhooks(ServiceFn(service));
        tokio::time::sleep(Duration::from_secs(3000)).await;
        let dry = PostParams { dry_run: true, ..PostParams::default() };
        let path = kube::core::Request::new("/api/v1/namespaces/default/configmaps");
        let create = path.create(&dry, br#"{"metadata": {"name": "a"}}"#.into()).unwrap();
        let response = cx.client().send(create.map(Into::into)).await?;
        assert_eq!(
            (response.status().as_u16(), &response.headers()["warning"]),
            (201, &r#"299 - "dry run: true""#.parse().unwrap())
        );
        let secret: k8s_openapi::api::core::v1::Secret =
            serde_json::from_value(json!({"metadata": {"name": "warned"}})).unwrap();
        Api::default_namespaced(cx.client()).create(&PostParams::default(), &secret).await
    })
    .run();
}

#[derive(Clone)]
struct ServiceFn<F>(F);

impl<Q, R, F: Fn(Q) -> P, P> tower_service::Service<Q> for ServiceFn<F>
where
    P: Future<Output = Result<R, Infallible>>,
{
    type Response = R;
    type Error = Infallible;
    type Future = P;

    fn poll_ready(
        &mut self,
        _: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Result<(), Infallible>> {
        Ok(()).into()
    }

    fn call(&mut self, request: Q) -> P {
        self.0(request)
    }
}

#[test]
fn a_patch_is_reviewed_again_if_its_object_changes_meanwhile() {
    let sim = scenario(&[
        &map("m"),
        &hook("Mutating", "w", json!({})),
        r#"Patch("cm/m", "data: {user: here}")"#,
        r#"Expect("both are kept", "get('cm/m').data == {'trail': 'handler', 'user': 'here'}")"#,
    ]);
    sim.controller("hooks", |cx| async move {
        let api = Api::<ConfigMap>::default_namespaced(cx.client());
        cx.webhook("/w", move |review: Value| {
            let (api, is_first) = (api.clone(), review["request"]["object"]["data"]["trail"] == "");
            async move {
                if is_first {
                    let patch = kube::api::Patch::Merge(json!({"data": {"trail": "handler"}}));
                    api.patch("m", &Default::default(), &patch).await.unwrap();
                }
            }
            .map(move |()| answer(&review, json!({"allowed": true})))
        });
    })
    .run();
}

#[test]
fn a_restored_dump_is_not_reviewed_again_and_keeps_its_owners() {
    let dump = "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a, uid: x}},
        {apiVersion: v1, kind: ConfigMap, metadata: {name: b, uid: z,
            ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: a, uid: x}]}}]}";
    let restore = format!(r#"Restore({dump:?}), Settle, Expect("kept", "exists('cm/b')")"#);
    assert!(requests_in(&[&hook("Mutating", "w", json!({})), &restore]).is_empty());
}

#[test]
fn a_change_of_scale_is_reviewed_as_a_scale() {
    let sim = scenario(&[
        &hook("Mutating", "w", json!({"rules": rules("apps", &["deployments/scale"])})),
        &apply(include_str!("scenarios/web.yaml")),
        r#"Until("capped", "get('deploy/web').spec.replicas == 3")"#,
    ]);
    serving(sim, &["w"], |_, request| {
        assert_eq!([&request["kind"]["kind"], &request["oldObject"]["kind"]], ["Scale"; 2]);
        patching(json!([{"op": "replace", "path": "/spec/replicas", "value": 3}]))
    })
    .controller("scaler", |cx| async move {
        tokio::time::sleep(Duration::from_secs(2000)).await;
        let nine = kube::api::Patch::Merge(json!({"spec": {"replicas": 9}}));
        let api = Api::<k8s_openapi::api::apps::v1::Deployment>::default_namespaced(cx.client());
        api.patch_scale("web", &Default::default(), &nine).await
    })
    .run();
}

#[test]
fn a_bypass_while_the_controller_is_down_is_found() {
    let pods = json!({"rules": rules("", &["pods"]), "failurePolicy": "Ignore"});
    let sim = scenario(&[&hook("Mutating", "w", pods), &apply(include_str!("scenarios/web.yaml"))]);
    let sim = sim.controller("hooks", |cx| async move {
        let label = json!([{"op": "add", "path": "/metadata/labels/seen", "value": "yes"}]);
        cx.webhook("/w", move |review: Value| {
            std::future::ready(answer(&review, patching(label.clone())))
        });
        let deployments =
            Api::<k8s_openapi::api::apps::v1::Deployment>::default_namespaced(cx.client());
        let watch = kube::runtime::WatchStreamExt::default_backoff(watcher(
            deployments,
            Default::default(),
        ));
        watch.for_each(|_| async {}).await;
    });
    let report = sim.faults(&["crash"]).fail_fast().try_fuzz(100).unwrap();
    assert_says(&report, Verdict::Fail, "metadata.labels.seen of pod/web-");
    assert_says(&report, Verdict::Fail, "no endpoints available");
}
