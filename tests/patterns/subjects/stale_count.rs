//! Pods are counted in a cache that lacks the newest, so too many are made and some removed.
//! <https://github.com/ray-project/kuberay/issues/715>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "stale_count", check: "no extra harm", sim };

fn sim() -> Sim {
    scenario(r#"steps: [Apply("{APP, spec: {image: worker, replicas: 2}}")]"#)
        .controller("operator", |context| Operator::new(context).caches(POD).run(reconcile))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let mut pods = if cx.fixed { cx.list(POD, &app).await? } else { cx.cached().await };
    pods.retain(|pod| is_owned_by(pod, &app) && !is_terminating(pod));
    let wanted = app["spec"]["replicas"].as_u64().unwrap() as usize;
    for _ in pods.len()..wanted {
        cx.create(POD, &POD.of(&app, "-", pod(&app))).await?;
    }
    for surplus in pods.iter().skip(wanted) {
        cx.delete(POD, surplus).await?;
    }
    cx.report(&app, json!({"workers": wanted})).await?;
    done()
}
