//! A Secret that could not be read is taken for empty, so the pods roll without their variables.
//! <https://github.com/zalando/postgres-operator/issues/2031>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "failed_read", check: "no extra harm", sim };

fn sim() -> Sim {
    scenario(
        r#"steps: [
            Apply("{apiVersion: v1, kind: Secret, metadata: {name: env}, stringData: {TOKEN: t}}"),
            Apply("{APP, spec: {image: db}}"),
        ]"#,
    )
    .controller("operator", |context| Operator::new(context).owns(STATEFUL_SET).run(reconcile))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let read = cx.get(SECRET, "env").await;
    let secret = if cx.fixed { read? } else { read.unwrap_or_default() }.unwrap_or_default();
    let keys = secret["data"].as_object().into_iter().flat_map(|data| data.keys());
    let variable =
        |key| json!({"name": key, "valueFrom": {"secretKeyRef": {"name": "env", "key": key}}});
    let mut set = workload(&app);
    set["spec"]["template"]["spec"]["containers"][0]["env"] = keys.map(variable).collect();
    cx.apply(STATEFUL_SET, &app, "", set).await?;
    after(300)
}
