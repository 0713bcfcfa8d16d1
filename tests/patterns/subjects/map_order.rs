//! Settings are rendered in hash-map order, so equal input gives other text and pods restart.
//! <https://github.com/stackabletech/airflow-operator/pull/372>

use std::collections::HashMap;

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "map_order", check: "no extra harm", sim };

fn sim() -> Sim {
    scenario(r#"steps: [Apply("{APP, spec: {image: web, env: {A: 1, B: 2, C: 3, D: 4, E: 5}}}")]"#)
        .controller("operator", |context| Operator::new(context).run(reconcile))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    let env: HashMap<&String, &Value> = app["spec"]["env"].as_object().unwrap().iter().collect();
    let mut lines: Vec<String> = env.iter().map(|(key, value)| format!("{key}={value}")).collect();
    if cx.fixed {
        lines.sort();
    }
    let config = json!({"data": {"env": lines.join("\n")}});
    let mut set = workload(&app);
    set["spec"]["template"]["metadata"]["annotations"]["config"] = checksum(&config).into();
    cx.apply(CONFIG_MAP, &app, "", config).await?;
    cx.apply(STATEFUL_SET, &app, "", set).await?;
    done()
}
