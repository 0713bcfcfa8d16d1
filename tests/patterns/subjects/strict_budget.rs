//! The disruption budget of a single pod lets it never be evicted, so draining its node hangs.
//! <https://github.com/DataDog/datadog-operator/issues/401>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "strict_budget", check: "drainable", sim };

fn sim() -> Sim {
    scenario(r#"checks: ["drainable"], steps: [Apply("{APP, spec: {image: agent}}")]"#)
        .controller("operator", |context| Operator::new(context).owns(DEPLOYMENT).run(reconcile))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let bound = if cx.fixed { "maxUnavailable" } else { "minAvailable" };
    let budget = json!({"spec": {bound: 1, "selector": {"matchLabels": {"app": name(&app)}}}});
    cx.apply(DEPLOYMENT, &app, "", workload(&app)).await?;
    cx.apply(BUDGET, &app, "", budget).await?;
    done()
}
