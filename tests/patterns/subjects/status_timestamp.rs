//! Each pass writes the time to the status, and that write starts the next pass.
//! <https://github.com/kube-rs/kube/issues/354>

use super::prelude::*;

pub const PATTERN: Pattern = Pattern { name: "status_timestamp", check: "quiet", sim };

fn sim() -> Sim {
    scenario(r#"steps: [Apply("{APP}")]"#)
        .controller("operator", |context| Operator::new(context).run(reconcile))
}

async fn reconcile(cx: Cx, app: Value) -> Outcome {
    if !cx.fixed || app["status"]["phase"] != "Ready" {
        let now = jiff::Timestamp::now().to_string();
        cx.report(&app, json!({"phase": "Ready", "updatedAt": now})).await?;
    }
    after(300)
}
