//! The resource is declared ready while its pods are still being replaced. Only the user knows
//! what ready promises, so this one needs an invariant.
//! <https://github.com/VictoriaMetrics/operator/pull/1152>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "early_ready", check: "ready means rolled out", sim };

fn sim() -> Sim {
    scenario(
        r#"steps: [
            Apply("{APP, spec: {image: v1}}"),
            Settle,
            Set("app/web", "spec.image", "v2"),
        ],
        always: {"ready means rolled out": "!condition('app/web', 'Ready') || list('pods').all(p,
            has(p.metadata.deletionTimestamp)
                || p.spec.containers[0].image == get('app/web').spec.image)"}"#,
    )
    .controller("operator", |context| Operator::new(context).owns(DEPLOYMENT).run(reconcile))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let deployment = cx.apply(DEPLOYMENT, &app, "", workload(&app)).await?;
    let is_available = deployment["status"]["availableReplicas"].as_i64() > Some(0);
    let is_ready = if cx.fixed { has_rolled_out(&deployment) } else { is_available };
    let ready = json!({
        "type": "Ready",
        "status": if is_ready { "True" } else { "False" },
        "observedGeneration": app["metadata"]["generation"],
    });
    cx.report(&app, json!({"conditions": [ready]})).await?;
    done()
}
