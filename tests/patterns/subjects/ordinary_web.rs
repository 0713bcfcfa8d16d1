//! A correct operator with habits that could pass for bugs: the finalizer helper, a generated
//! password, versions and hashes in annotations, and a status that tells of past errors. Its user
//! does not wait between steps.

use std::sync::Arc;

use kube::Api;
use kube::api::DynamicObject;
use kube::runtime::finalizer::{Event, finalizer};

use super::prelude::*;

pub fn sim() -> Sim {
    scenario(
        r#"steps: [
            Apply("{APP, spec: {image: v1, replicas: 2}}"),
            Set("app/web", "spec.image", "v2"),
            Wait("5s"),
            Set("app/web", "spec.replicas", 1),
            Settle,
            Delete("app/web"),
            Until("it is gone", "!exists('app/web')"),
            Apply("{APP, spec: {image: v3, replicas: 2}}"),
            Eventually("it is ready", "condition('app/web', 'Ready')"),
        ]"#,
    )
    .controller("operator", |context| {
        Operator::new(context).owns(DEPLOYMENT).owns(SERVICE).sees_deletion().run(reconcile)
    })
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let api =
        Api::<DynamicObject>::namespaced_with(cx.client.clone(), &cx.namespace, &APP.resource());
    let object = Arc::new(serde_json::from_value(app.clone()).unwrap());
    let (cx, app) = (&cx, &app);
    let handle = |event| async move {
        match event {
            Event::Apply(_) => apply(cx, app).await,
            Event::Cleanup(_) => done(),
        }
    };
    let error = match finalizer(&api, "example.com/web", object, handle).await {
        Ok(action) => return Ok(action),
        Err(error) => error.to_string(),
    };
    let failures = app["status"]["failures"].as_i64().unwrap_or_default() + 1;
    cx.report(app, json!({"failures": failures, "lastError": error})).await?;
    after(15)
}

async fn apply(cx: &Cx, app: &Value) -> Outcome {
    let password = json!({"stringData": {"password": uuid::Uuid::new_v4().simple().to_string()}});
    let secret = match cx.get(SECRET, name(app)).await? {
        Some(secret) if is_owned_by(&secret, app) => Some(secret),
        _ => cx.create(SECRET, &SECRET.of(app, "", password)).await?,
    };
    let Some(secret) = secret else { return after(5) };
    let config = cx.apply(CONFIG_MAP, app, "", json!({"data": {"mode": "fast"}})).await?;
    let mut deployment = workload(app);
    deployment["spec"]["template"]["metadata"]["annotations"] = json!({
        "password": checksum(&secret["data"]),
        "config": config["metadata"]["resourceVersion"],
    });
    let deployment = cx.apply(DEPLOYMENT, app, "", deployment).await?;
    let service = cx.apply(SERVICE, app, "", service(app)).await?;
    let mut conditions = vec![json!({
        "type": "Ready",
        "status": if has_rolled_out(&deployment) { "True" } else { "False" },
        "message": format!("version {} is live", deployment["metadata"]["generation"]),
        "observedGeneration": app["metadata"]["generation"],
    })];
    if !app["status"]["lastError"].is_null() {
        conditions.push(json!({"type": "Degraded", "status": "False", "reason": "Recovered"}));
    }
    let url = format!("http://{}", service["spec"]["clusterIP"].as_str().unwrap());
    cx.report(app, json!({"conditions": conditions, "url": url})).await?;
    after(300)
}
