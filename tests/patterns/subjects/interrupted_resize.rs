//! The StatefulSet, which is the only record of the old size, is deleted before the claims grow.
//! <https://github.com/rabbitmq/cluster-operator/issues/782>

use kube::api::DeleteParams;

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "interrupted_resize", check: "same end", sim };

pub const STEPS: &str = r#"steps: [
    Apply("{APP, spec: {image: queue, storage: 1Gi}}"),
    Settle,
    Set("app/web", "spec.storage", "2Gi"),
]"#;

fn sim() -> Sim {
    scenario(STEPS)
        .controller("operator", |context| Operator::new(context).owns(STATEFUL_SET).run(reconcile))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let Some(set) = cx.get(STATEFUL_SET, name(&app)).await? else {
        cx.create(STATEFUL_SET, &STATEFUL_SET.of(&app, "", workload_with_volumes(&app))).await?;
        return done();
    };
    let size = &set["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"];
    if is_terminating(&set) {
        // A watch that expires now never tells of the deletion.
        return after(5);
    }
    if *size == app["spec"]["storage"] {
        return done();
    }
    if cx.fixed {
        grow_claims(&cx, &app).await?;
        cx.delete_with(STATEFUL_SET, &set, &DeleteParams::orphan()).await?;
    } else {
        cx.delete_with(STATEFUL_SET, &set, &DeleteParams::orphan()).await?;
        grow_claims(&cx, &app).await?;
    }
    after(5)
}

pub async fn grow_claims(cx: &Cx, app: &Value) -> kube::Result<()> {
    let patch = json!({"spec": {"resources": {"requests": {"storage": app["spec"]["storage"]}}}});
    for claim in cx.list(CLAIM, app).await? {
        cx.merge(CLAIM, name(&claim), patch.clone()).await?;
    }
    Ok(())
}
