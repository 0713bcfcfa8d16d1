//! A pod that the cache does not show yet is taken for lost, and the application fails for good.
//! <https://github.com/kubeflow/spark-operator/issues/2302>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "missing_pod", check: "same end", sim };

fn sim() -> Sim {
    scenario(r#"steps: [Apply("{APP, spec: {image: driver}}")]"#)
        .controller("operator", |context| Operator::new(context).caches(POD).run(reconcile))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let phase = match app["status"]["phase"].as_str() {
        None => {
            cx.create(POD, &POD.of(&app, "", pod(&app))).await?;
            "Submitted"
        }
        Some("Failed") => return done(),
        Some(_) => match find_driver(&cx, &app).await? {
            None => "Failed",
            Some(driver) if driver["status"]["phase"] == "Running" => "Running",
            Some(_) => "Submitted",
        },
    };
    cx.report(&app, json!({"phase": phase})).await?;
    done()
}

async fn find_driver(cx: &Cx, app: &Value) -> kube::Result<Option<Value>> {
    match cx.cached().await.into_iter().find(|pod| name(pod) == name(app)) {
        None if cx.fixed => cx.get(POD, name(app)).await,
        cached => Ok(cached),
    }
}
