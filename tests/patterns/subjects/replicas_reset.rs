//! A full update leaves out the replica count, so the server's default undoes the autoscaler.
//! <https://github.com/apache/superset-kubernetes-operator/issues/151>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "replicas_reset", check: "quiet", sim };

fn sim() -> Sim {
    scenario(r#"steps: [Apply("{APP, spec: {image: web}}")]"#)
        .controller("operator", |context| Operator::new(context).owns(DEPLOYMENT).run(reconcile))
        .controller("autoscaler", |context| Operator::new(context).run(scale))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let mut wanted = DEPLOYMENT.of(&app, "", workload(&app));
    wanted["spec"]["replicas"] = Value::Null;
    let Some(stored) = cx.get(DEPLOYMENT, name(&app)).await? else {
        cx.create(DEPLOYMENT, &wanted).await?;
        return done();
    };
    wanted["metadata"] = stored["metadata"].clone();
    if cx.fixed {
        wanted["spec"]["replicas"] = stored["spec"]["replicas"].clone();
    }
    cx.replace(DEPLOYMENT, &wanted).await?;
    done()
}

async fn scale(cx: Cx, app: Value) -> Outcome {
    let path = format!("{}/scale", name(&app));
    cx.merge(DEPLOYMENT, &path, json!({"spec": {"replicas": 2}})).await?;
    after(300)
}
