//! Only what the spec lists is applied, so a role that is taken out of it keeps running.
//! <https://github.com/stackabletech/hbase-operator/issues/154>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "forgotten_role", check: "no history", sim };

fn sim() -> Sim {
    scenario(
        r#"checks: ["no history"], steps: [
            Apply("{APP, spec: {image: db, roles: [master, rest]}}"),
            Settle,
            Patch("app/web", "spec: {roles: [master]}"),
        ]"#,
    )
    .controller("operator", |context| Operator::new(context).owns(STATEFUL_SET).run(reconcile))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let mut applied = Vec::new();
    for role in app["spec"]["roles"].as_array().unwrap().iter().filter_map(Value::as_str) {
        let mut set = workload(&app);
        set["spec"]["selector"]["matchLabels"]["role"] = role.into();
        set["spec"]["template"]["metadata"]["labels"]["role"] = role.into();
        applied.push(cx.apply(STATEFUL_SET, &app, &format!("-{role}"), set).await?);
    }
    if cx.fixed {
        for set in cx.list(STATEFUL_SET, &app).await? {
            if applied.iter().all(|kept| name(kept) != name(&set)) {
                cx.delete(STATEFUL_SET, &set).await?;
            }
        }
    }
    done()
}
