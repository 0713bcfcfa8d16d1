//! A correct operator with other such habits: lists that may be stale, a Lease, a heartbeat, a
//! CronJob, names that it draws itself, a choice that follows the pods' pace, and a slow retry.

use super::prelude::*;

pub fn sim() -> Sim {
    scenario(
        r#"steps: [
            Apply("{APP, spec: {image: v1, replicas: 2, storage: 1Gi}}"),
            Settle,
            Set("app/web", "spec.image", "v2"),
            Set("app/web", "spec.replicas", 1),
            Set("app/web", "spec.replicas", 3),
        ]"#,
    )
    .controller("operator", |context| {
        Operator::of(APP, context, stale_lists()).owns(STATEFUL_SET).run(reconcile)
    })
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    sync(&cx, &app).await.or_else(|_| after(1800))
}

async fn sync(cx: &Cx, app: &Value) -> Outcome {
    let now = jiff::Timestamp::now();
    let lease = json!({"holderIdentity": cx.name, "renewTime": format!("{now:.6}")});
    cx.apply(LEASE, app, "", json!({"spec": lease})).await?;
    let mut set = workload_with_volumes(app);
    set["spec"]["podManagementPolicy"] = "Parallel".into();
    cx.apply(STATEFUL_SET, app, "", set).await?;
    let mut backup = json!({"spec": pod(app)["spec"]});
    backup["spec"]["restartPolicy"] = "Never".into();
    let hourly = json!({"schedule": "0 * * * *", "jobTemplate": {"spec": {"template": backup}}});
    cx.apply(CRON_JOB, app, "-backup", json!({"spec": hourly})).await?;
    let key = match cx.list(SECRET, app).await?.pop() {
        Some(key) => key,
        None => {
            let suffix: String = std::iter::repeat_with(fastrand::lowercase).take(6).collect();
            let key = SECRET.of(app, &format!("-{suffix}"), json!({}));
            cx.create(SECRET, &key).await?;
            key
        }
    };
    let mut status = json!({
        "keys": {name(&key): "active"},
        "health": format!("checked in minute {}", now.as_second() / 60),
    });
    if app["status"]["primary"].is_null() {
        let pods = cx.list(POD, app).await?;
        let first_up = pods.iter().find(|pod| pod["status"]["phase"] == "Running");
        status["primary"] = json!(first_up.map(name));
    }
    cx.report(app, status).await?;
    after(300)
}
